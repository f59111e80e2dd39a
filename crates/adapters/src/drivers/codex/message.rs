//! The messages that Codex sends, as far as they are read.

use std::{borrow::Cow, path::Path};

use laneway_core::{Event, Timestamp, base::text, model::Usage};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, value::RawValue};

use super::{
    failure::{RpcError, TurnError},
    limits::Limits,
    requests::Question,
};
use crate::drivers::{excerpt, process::LongText, warm::IdleViolation};

/// A request has an id and a method, a notification only a method, and a reply only an id.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Envelope<'a> {
    pub id: Option<Value>,
    #[serde(borrow)]
    pub method: Option<Cow<'a, str>>,
    pub params: Option<&'a RawValue>,
    pub result: Option<&'a RawValue>,
    pub error: Option<RpcError>,
    pub emitted_at_ms: Option<u64>,
}

pub fn parse<'a, T: Deserialize<'a>>(json: Option<&'a RawValue>) -> serde_json::Result<T> {
    serde_json::from_str(json.map_or("{}", RawValue::get))
}

/// What a line shows Codex to be doing between jobs.
pub fn idle_violation(line: &str) -> Option<IdleViolation> {
    let message: Envelope<'_> = serde_json::from_str(line).ok()?;
    match &*message.method? {
        _ if message.id.is_some() => Some(IdleViolation::Request),
        "turn/started" => Some(IdleViolation::Turn),
        "item/started" => {
            // A subagent's end is reported as an item of the turn that started it.
            let item = parse::<Params<'_>>(message.params).ok()?.item.filter(|it| it.activity.is_none())?;
            item.call().map(|_| IdleViolation::ToolCall)
        }
        _ => None,
    }
}

/// Codex's version, from its reply to `initialize`. That has `laneway/VERSION (system)`.
pub fn version(greeting: &Value) -> Option<String> {
    greeting["userAgent"].as_str()?.split(['/', ' ']).nth(1).map(str::to_owned)
}

/// The fields of all the notifications, requests and replies that matter. Each has a few of them.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Params<'a> {
    pub thread_id: Option<String>,
    pub turn_id: Option<String>,
    pub item_id: Option<String>,
    pub turn: Option<TurnState>,
    #[serde(borrow)]
    pub item: Option<Item<'a>>,
    pub token_usage: Option<TokenUsage>,
    pub rate_limits: Option<Limits>,
    pub error: Option<TurnError>,
    pub will_retry: bool,
    pub message: Option<String>,
    pub to_model: Option<String>,
    pub server_name: Option<String>,
    pub permissions: Option<&'a RawValue>,
    pub questions: Vec<Question>,
    pub goal: Option<Goal>,
    pub run: Option<HookRun>,
    /// The commands that run in a thread's background.
    pub data: Vec<BackgroundCommand>,
}

#[derive(Deserialize)]
pub struct Goal {
    pub objective: String,
    status: String,
}

impl Goal {
    /// Whether Codex starts turns for it.
    pub fn is_active(&self) -> bool {
        self.status == "active"
    }

    /// The warning for one that has ended without being met.
    pub fn warning(&self) -> Option<String> {
        let Self { objective, status } = self;
        (!self.is_active() && status != "complete").then(|| format!("a goal was left {status}: {objective}"))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BackgroundCommand {
    pub item_id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HookRun {
    event_name: String,
    status: String,
    entries: Vec<HookOutput>,
}

#[derive(Deserialize)]
struct HookOutput {
    text: String,
}

impl HookRun {
    /// The hook's reason, if it kept a message from the model.
    pub fn objection(&self) -> Option<String> {
        let has_objected =
            self.event_name == "userPromptSubmit" && matches!(&*self.status, "blocked" | "stopped");
        has_objected.then(|| text::listed(self.entries.iter().map(|entry| &entry.text)))
    }
}

#[derive(Deserialize)]
pub struct TurnState {
    pub id: String,
    pub status: Option<String>,
    pub error: Option<TurnError>,
}

/// Codex names its counts as [`Usage`] does.
#[derive(Deserialize)]
pub struct TokenUsage {
    pub total: Usage,
    pub last: Usage,
}

/// One step of a turn.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Item<'a> {
    #[serde(rename = "type")]
    pub kind: String,
    pub id: String,
    pub text: LongText,
    pub phase: Option<String>,
    /// Set for a message that a tool sends while the model goes on.
    pub delivery: Option<String>,
    pub questions: Option<Vec<IgnoredAny>>,
    pub summary: Vec<String>,
    /// What a subagent did.
    #[serde(rename = "kind")]
    pub activity: Option<String>,
    pub agent_thread_id: Option<String>,
    pub agent_path: Option<String>,
    pub exit_code: Option<i64>,
    started_at_ms: Option<u64>,
    duration_ms: Option<u64>,
    status: Option<String>,
    command: Option<LongText>,
    aggregated_output: Option<LongText>,
    changes: Vec<Change>,
    server: Option<String>,
    tool: Option<String>,
    #[serde(alias = "path", alias = "prompt")]
    query: Option<String>,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
    result: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Change {
    path: String,
    #[serde(default)]
    kind: Value,
}

impl Item<'_> {
    /// The tool's name and its input, if this is a tool call.
    pub fn call(&self) -> Option<(String, String)> {
        let tool = || self.server.iter().chain(&self.tool).map(String::as_str).collect::<Vec<_>>().join(".");
        let input = self.arguments.map(RawValue::get).or(self.query.as_deref()).unwrap_or_default();
        Some(match &*self.kind {
            "commandExecution" => ("shell".into(), excerpt(&self.command.as_ref()?.0)),
            "fileChange" => ("edit".into(), text::listed(self.changes.iter().map(|change| &change.path))),
            "mcpToolCall" | "dynamicToolCall" | "collabAgentToolCall" => (tool(), excerpt(input)),
            "subAgentActivity" => {
                ("subagent".into(), format!("{} {}", self.agent_path.as_ref()?, self.activity.as_ref()?))
            }
            "webSearch" | "imageView" | "imageGeneration" => (self.kind.clone(), excerpt(input)),
            _ => return None,
        })
    }

    /// The files that an edit would write or remove.
    pub fn edited(&self) -> impl Iterator<Item = &Path> {
        let paths = self.changes.iter().flat_map(|it| [Some(&*it.path), it.kind["move_path"].as_str()]);
        paths.flatten().map(Path::new)
    }

    /// When a command exited, or else zero. Codex can be slow to report that.
    pub fn ended_at(&self) -> Timestamp {
        let ended = self.started_at_ms.zip(self.duration_ms).map(|(start, took)| start.saturating_add(took));
        Timestamp(ended.unwrap_or_default())
    }

    pub fn was_declined(&self) -> bool {
        self.status.as_deref() == Some("declined")
    }

    pub fn output(&self) -> &str {
        let structured = self.error.or(self.result).map(RawValue::get);
        self.aggregated_output.as_ref().map(|output| &*output.0).or(structured).unwrap_or_default()
    }

    pub fn tool_result(&self) -> Event {
        let failed = self.status.as_ref().is_some_and(|status| status != "completed");
        Event::ToolResult { id: self.id.clone(), output: excerpt(self.output()), failed }
    }
}

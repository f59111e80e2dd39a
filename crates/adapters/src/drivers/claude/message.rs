//! The lines that Claude Code prints, as far as they are read.

use std::{borrow::Cow, collections::BTreeMap};

use laneway_core::{Failure, FailureKind, Timestamp, model::Usage};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use super::tasks::Task;
use crate::drivers::{process::LongText, warm::IdleViolation};

pub fn control_request(request: Value) -> Value {
    json!({ "type": "control_request", "request_id": uuid::Uuid::new_v4().to_string(), "request": request })
}

/// What a line shows Claude Code to be doing between jobs.
pub fn idle_violation(line: &str) -> Option<IdleViolation> {
    match &*serde_json::from_str::<LineType<'_>>(line).ok()?.kind {
        "assistant" | "result" => Some(IdleViolation::Turn),
        "control_request" => Some(IdleViolation::Request),
        "system" => {
            let System { subtype, state, .. } = serde_json::from_str(line).ok()?;
            let is_running = subtype == "session_state_changed" && state == "running";
            (is_running || subtype == "init").then_some(IdleViolation::Turn)
        }
        _ => None,
    }
}

/// Whether a `user` line holds a plain text, such as a summary, and no blocks.
pub fn is_plain_text(line: &str) -> bool {
    serde_json::from_str::<Value>(line).is_ok_and(|line| line["message"]["content"].is_string())
}

/// Enough of any line to tell what else to read.
#[derive(Deserialize)]
pub struct LineType<'a> {
    #[serde(rename = "type", borrow)]
    pub kind: Cow<'a, str>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct System {
    pub subtype: String,
    // These three have other types in the subtypes that are not read.
    pub content: Value,
    pub error: Value,
    pub state: Value,
    pub tasks: Vec<Task>,
    pub prompt_submit_outcome: Option<PromptOutcome>,
    pub sandbox_enabled: Option<bool>,
    pub fast_mode_state: Option<String>,
}

/// How far one of our messages has got.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct SentMessageStatus {
    pub command_uuid: String,
    pub state: String,
}

/// What became of a message that did not reach the model.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PromptOutcome {
    kind: String,
    pub reason: Option<String>,
}

impl PromptOutcome {
    pub fn is_by_hook(&self) -> bool {
        self.kind.ends_with("_by_hook")
    }
}

/// An `assistant` or `user` line.
#[derive(Deserialize)]
pub struct ChatMessage<'a> {
    #[serde(borrow)]
    pub message: Message<'a>,
    /// Set when a subagent speaks.
    pub parent_tool_use_id: Option<String>,
    pub task_description: Option<String>,
    /// Set when this is no speech of the model's, but the API's failure.
    pub error: Option<String>,
}

#[derive(Deserialize)]
pub struct Message<'a> {
    pub id: Option<String>,
    pub model: Option<String>,
    #[serde(borrow)]
    pub content: Vec<Block<'a>>,
    pub usage: Option<Tokens>,
}

/// The tokens of one request, or of one model in a result. The two spell their fields differently.
#[derive(Clone, Copy, Deserialize)]
pub struct Tokens {
    #[serde(alias = "inputTokens")]
    input_tokens: Option<u64>,
    #[serde(alias = "outputTokens")]
    output_tokens: Option<u64>,
    #[serde(alias = "cacheReadInputTokens")]
    cache_read_input_tokens: Option<u64>,
    #[serde(alias = "cacheCreationInputTokens")]
    cache_creation_input_tokens: Option<u64>,
    #[serde(rename = "costUSD")]
    cost_usd: Option<f64>,
}

impl From<Tokens> for Usage {
    fn from(it: Tokens) -> Self {
        let input = [it.input_tokens, it.cache_read_input_tokens, it.cache_creation_input_tokens];
        Self {
            input_tokens: input.into_iter().flatten().fold(0, u64::saturating_add),
            cached_input_tokens: it.cache_read_input_tokens.unwrap_or_default(),
            output_tokens: it.output_tokens.unwrap_or_default(),
            cost_usd: it.cost_usd,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Block<'a> {
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(alias = "thinking")]
    pub text: LongText,
    #[serde(alias = "tool_use_id")]
    pub id: String,
    pub name: String,
    #[serde(borrow)]
    pub input: Option<&'a RawValue>,
    pub content: Option<&'a RawValue>,
    pub is_error: bool,
}

impl Block<'_> {
    /// A tool's result, which is a string or a list of blocks.
    pub fn output(&self) -> String {
        let json = self.content.map_or("", RawValue::get);
        serde_json::from_str(json).map(|LongText(text)| text).unwrap_or_else(|_| {
            let blocks: Vec<Block<'_>> = serde_json::from_str(json).unwrap_or_default();
            blocks.into_iter().map(|block| block.text.0).collect::<Vec<_>>().join("\n")
        })
    }
}

#[derive(Deserialize)]
pub struct ControlRequest {
    pub request_id: String,
    pub request: ToolUse,
}

/// A call that asks for permission, or was refused it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ToolUse {
    pub subtype: String,
    pub tool_name: String,
    pub tool_use_id: String,
    #[serde(alias = "tool_input")]
    pub input: Value,
}

impl ToolUse {
    pub fn file(&self) -> Option<&str> {
        self.input[if self.tool_name == "NotebookEdit" { "notebook_path" } else { "file_path" }].as_str()
    }

    pub fn target(&self) -> &str {
        let other = || ["command", "path", "url", "host"].iter().find_map(|key| self.input[key].as_str());
        self.file().or_else(other).unwrap_or_default()
    }
}

/// A `result` line.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct TurnResult {
    pub is_error: bool,
    pub result: Option<LongText>,
    pub user_message_uuids: Vec<String>,
    /// Set when something other than a message began the turn, such as the end of a background task.
    pub origin: Option<Value>,
    pub permission_denials: Vec<ToolUse>,
    pub prompt_ending: Option<PromptOutcome>,
    subtype: String,
    stop_reason: Option<String>,
    errors: Vec<String>,
    terminal_reason: Option<String>,
    startup_failure_reason: Option<String>,
    api_error: Option<String>,
    api_error_status: Option<u16>,
    /// The other totals on this line are cumulative, or leave out compaction.
    #[serde(rename = "model_usage_since_last_result")]
    pub usage: BTreeMap<String, Tokens>,
}

/// What earlier lines said about a failure that the result only hints at.
#[derive(Default)]
pub struct FailureCause {
    /// The `error` of the last assistant line.
    pub error: Option<String>,
    /// The reset of the limit that refused a request.
    pub limit_resets_at: Option<Timestamp>,
}

impl TurnResult {
    pub fn lacks_sandbox(&self) -> bool {
        self.startup_failure_reason.as_deref() == Some("sandbox_required_unavailable")
    }

    pub fn failure(&self, cause: &FailureCause) -> Option<Failure> {
        let kind = self.is_error.then(|| self.kind(cause))?;
        let message = match &self.result {
            Some(LongText(text)) if !text.is_empty() => text,
            _ if self.errors.is_empty() => &self.subtype,
            _ => &self.errors.join("\n"),
        };
        let retry_at = cause.limit_resets_at.filter(|_| kind == FailureKind::Quota);
        Some(Failure { retry_at, ..Failure::new(kind, message) })
    }

    fn kind(&self, cause: &FailureCause) -> FailureKind {
        match self.startup_failure_reason.as_deref() {
            Some("resume_target_not_found") => return FailureKind::ThreadLost,
            Some("session_held_by_background") => return FailureKind::ThreadLocked,
            Some(
                "org_signin_ended"
                | "gateway_signin_required"
                | "org_pin_mismatch"
                | "consumer_terms_review_in_terminal"
                | "consumer_terms_accept_on_web",
            ) => return FailureKind::NeedsLogin,
            Some(_) => return FailureKind::Config,
            None => {}
        }
        let is_spent =
            self.api_error.as_deref() == Some("usage_limit_reached") || cause.limit_resets_at.is_some();
        match (cause.error.as_deref().unwrap_or_default(), self.api_error_status) {
            _ if self.stop_reason.as_deref() == Some("refusal") => FailureKind::Refusal,
            _ if self.terminal_reason.as_deref() == Some("prompt_too_long") => FailureKind::Context,
            ("billing_error" | "oauth_org_not_allowed" | "account_on_hold", _) => FailureKind::Billing,
            ("authentication_failed" | "verification_required" | "cloud_credential_error", _)
            | (_, Some(401)) => FailureKind::NeedsLogin,
            ("rate_limit", _) | (_, Some(429)) if is_spent => FailureKind::Quota,
            ("rate_limit", _) | (_, Some(429)) => FailureKind::RateLimit,
            ("server_error" | "overloaded", _) | (_, Some(500..)) => FailureKind::Server,
            ("model_not_found", _) => FailureKind::Config,
            _ => FailureKind::Error,
        }
    }
}

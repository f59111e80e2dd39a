//! The messages of a host that owns sessions. `plugin/src/protocol.ts` is generated from them.
//!
//! Besides answers, a host gets lines with a `method` and no `id`: each is a [`Command`].

mod session;
mod subagent;

use std::time::Duration;

use laneway_core::{
    Authority, Status,
    base::text::one_line,
    model::{
        config::{self, ScopeMode},
        session::Nudge,
    },
    view::JobView,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::{
    session::{Approval, Briefing, Caller, Role},
    subagent::{Followed, Model, Resolved, Subagent, Turn},
};

/// What a host can ask, after `hello`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "method", content = "params")]
#[expect(missing_docs, reason = "each variant's comment covers its fields")]
pub enum HostRequest {
    /// Gives the `Catalogue`. From then on, even after an error, every change to it is pushed.
    #[serde(rename = "host.catalogue")]
    Catalogue,
    /// Has a session's notices delivered here, and gives its open jobs as `JobBrief`s.
    #[serde(rename = "host.attach")]
    Attach { session: String },
    /// Says that this host has notices only in memory, so that each stays in its inbox until `host.read` names it.
    #[serde(rename = "host.confirmsNotices")]
    #[cfg_attr(test, ts(skip))]
    ConfirmsNotices,
    /// Says that a session's model has been sent the notices with these ids.
    #[serde(rename = "host.read")]
    #[cfg_attr(test, ts(skip))]
    Read { session: String, notices: Vec<String> },
    /// Lets a session's notices wait again.
    #[serde(rename = "host.detach")]
    Detach { session: String },
    /// Runs a tool, and gives a `ToolReply`.
    #[serde(rename = "host.tool")]
    Tool(ToolCall),
    /// Gives an `Ending` once the job has ended.
    #[serde(rename = "host.ended")]
    Ended { job: String },
    /// Cancels a job from the host's own list.
    #[serde(rename = "host.cancel")]
    Cancel { job: String },
    /// Gives a few lines about a session's open jobs, or null if it has none.
    #[serde(rename = "host.rebrief")]
    Rebrief { session: String },
    /// Gives a session's `Briefing`. A host asks before each step.
    #[serde(rename = "host.briefing")]
    Briefing(Caller),
    /// Gives the `Approval` of a session's request to do `what`.
    #[serde(rename = "host.approval", rename_all = "camelCase")]
    Approval { caller: Caller, needs: Authority, what: String, request_id: String },
    /// Gives the text with which to wake a session whose turn has ended like this, or null.
    #[serde(rename = "host.nudge")]
    Nudge {
        caller: Caller,
        #[cfg_attr(test, ts(type = r#""blocked" | "open-todos""#))]
        nudge: Nudge,
    },
    /// Answers a command. Null means that it could not be carried out for now.
    #[serde(rename = "host.answer")]
    Answer {
        call: u32,
        #[cfg_attr(test, ts(type = "unknown"))]
        value: Value,
    },
    /// Stops waiting for an earlier request, which gets no answer. Its job goes on.
    #[serde(rename = "host.abandon")]
    Abandon { request: u32 },
}

/// What the daemon tells a host.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "method", content = "params", rename_all = "camelCase")]
#[expect(missing_docs, reason = "each variant's comment covers its fields")]
pub enum Command {
    /// The catalogue has changed.
    Catalogue(Catalogue),
    /// Give a session a notice, unless it has one with this `id` already, or a reply that covers it. Answer
    /// true once it has either for good.
    Deliver { call: u32, session: String, id: String, job: String, summary: String, text: String },
    /// Ask the person behind a session, with exactly these two options. Answer with their yes or no.
    Ask { call: u32, session: String, header: String, question: String, yes: String, no: String },
    /// Answer true once a session is not in a turn.
    Idle { call: u32, session: String },
    /// Answer with `Resolved`, without asking the model.
    Resolve { call: u32, model: Model },
    /// Follow a subagent's attempt to its end, and answer with `Followed`. Its prompt is sent at most once.
    Run { call: u32, subagent: Subagent },
    /// Add a message to a subagent's turn, once for each `id`. Answer whether it was in one.
    Steer { call: u32, session: String, id: String, text: String },
    /// Stop a subagent's turn, and answer true.
    Interrupt { call: u32, session: String },
    /// The answer to `call` is no longer needed.
    Withdraw { call: u32 },
}

/// The tools, and who gets them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Catalogue {
    /// The tools.
    pub tools: Vec<Tool>,
    /// Which sessions get them.
    pub scope: Scope,
}

/// A tool, as a model is shown it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Tool {
    /// The tool's name.
    pub name: String,
    /// What the tool does.
    pub description: String,
    /// A JSON Schema of its arguments.
    #[cfg_attr(test, ts(type = "Record<string, unknown>"))]
    pub parameters: Value,
    /// The sessions that get it.
    pub roles: Vec<Role>,
}

/// Which sessions get the tools: none unless it is enabled, and then all that no list names.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Scope {
    /// Whether any session does.
    pub enabled: bool,
    /// Agent presets.
    pub exclude_presets: Vec<String>,
    /// Directories. Letter case, the direction of slashes and a trailing slash do not count.
    pub exclude_workspaces: Vec<String>,
    /// Session ids.
    pub exclude_session_ids: Vec<String>,
}

/// A model's call of a tool.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct ToolCall {
    /// The tool.
    pub name: String,
    /// Whatever the model gave, unchecked.
    #[cfg_attr(test, ts(type = "unknown"))]
    pub args: Value,
    /// Unique to this call, and the same if it is sent again.
    pub request_id: String,
    /// The session that calls.
    #[serde(flatten)]
    pub caller: Caller,
    /// The session's last messages, oldest first: as many as the argument `transcript_messages` asks for.
    #[serde(default)]
    pub messages: Vec<String>,
    /// The session's open todos.
    #[serde(default)]
    pub todos: Vec<String>,
    /// How the session's host differs from DSH.
    #[serde(default)]
    #[cfg_attr(test, ts(skip))]
    pub defaults: Defaults,
}

/// What a host settles for all of its model's calls.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Defaults {
    /// Whether a job that is given no directory works in the workspace, instead of its lane's own.
    pub works_in_workspace: bool,
    /// How long after its start a call stops waiting for a job. The job goes on after that.
    pub max_wait: Duration,
}

impl Default for Defaults {
    fn default() -> Self {
        Self { works_in_workspace: false, max_wait: Duration::from_hours(1) }
    }
}

/// What a tool gives back.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ToolReply {
    /// What the model reads. A refusal is text too.
    pub text: String,
    /// The job that the call left open, for the host's own list.
    pub job: Option<JobBrief>,
    /// The id of a notice that says the same. It is delivered after this reply, and is to be shown only if the
    /// session has not kept the reply.
    pub covers: Option<String>,
}

/// A job, for a host's own list.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct JobBrief {
    /// The job's id.
    pub id: String,
    /// One line that names it.
    pub label: String,
}

/// How a job ended, for a host's own list.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Ending {
    /// The attempt's last status.
    pub status: Status,
    /// The job, for a model to read.
    pub text: String,
}

impl From<&config::Scope> for Scope {
    fn from(scope: &config::Scope) -> Self {
        match scope.mode {
            ScopeMode::Off => Self::default(),
            ScopeMode::Global => Self { enabled: true, ..Self::default() },
            ScopeMode::PerSession => Self {
                enabled: true,
                exclude_presets: scope.exclude_presets.clone(),
                exclude_workspaces: scope.exclude_workspaces.clone(),
                exclude_session_ids: scope.exclude_session_ids.clone(),
            },
        }
    }
}

impl From<&JobView> for JobBrief {
    fn from(job: &JobView) -> Self {
        let label = format!("{} ({}): {}", job.id, job.lane, one_line(&job.task, 80));
        Self { id: job.id.to_string(), label }
    }
}

//! The messages of a host that owns sessions. `plugin/src/protocol.ts` is generated from them.
//!
//! Besides answers, a host gets lines with a `method` and no `id`: each is a [`Command`].

mod connected;
mod subagent;

use std::time::Duration;

use laneway_core::{JobId, Status, base::text::one_line, model::SessionRole, view::JobView};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use self::connected::{ConnectedHost, NoticeHold};
pub use self::subagent::{HostModel, ModelAvailability, Subagent, SubagentOutcome, SubagentTurn};

methods! {
    /// Gives the catalogue. From then on, even after an error, every change to it is pushed.
    "host.catalogue" GetCatalogue {} -> Catalogue;
    /// Has a session's notices delivered here, and gives its open jobs.
    "host.attach" AttachSession { session: String } -> Vec<JobListEntry>;
    /// Lets a session's notices wait again.
    "host.detach" DetachSession { session: String } -> ();
    /// Says that this host has notices only in memory, so that each stays in its inbox until `host.read` names it.
    "host.confirmsNotices" EnableNoticeConfirmation {} -> ();
    /// Says that a session's model has been sent the notices with these ids.
    "host.read" ConfirmNotices { session: String, notices: Vec<String> } -> ();
    /// Runs a tool for the session that the request is from.
    "host.tool" CallTool {
        name: String,
        /// Whatever the model gave, unchecked.
        #[cfg_attr(test, ts(type = "unknown"))] args: Value,
        /// The session's last messages, oldest first: as many as the argument `transcript_messages` asks for.
        #[serde(default)] messages: Vec<String>,
        /// The session's open todos.
        #[serde(default)] todos: Vec<String>,
        /// How long the call waits for a job, instead of an hour. The job goes on after that.
        #[cfg_attr(test, ts(skip))] max_wait: Option<Duration>,
    } -> ToolReply;
    /// Says how a job ended, once it has.
    "host.ended" WaitForEnding { job: JobId } -> JobEnding;
    /// Answers a command. Null means that it could not be carried out for now.
    "host.answer" AnswerCommand { call: u32, #[cfg_attr(test, ts(type = "unknown"))] value: Value } -> ();
    /// Stops waiting for an earlier request, which gets no answer. Its job goes on.
    "host.abandon" Abandon { request: u64 } -> ();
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
    #[serde(rename = "idle")]
    WaitUntilIdle { call: u32, session: String },
    /// Answer with `ModelAvailability`, without asking the model.
    #[serde(rename = "resolve")]
    CheckModel { call: u32, model: HostModel },
    /// Follow a subagent's attempt to its end, and answer with `SubagentOutcome`. Its prompt is sent at most once.
    Run { call: u32, subagent: Subagent },
    /// Add a message to a subagent's turn, once for each `id`. Answer whether it was in one.
    Steer { call: u32, session: String, id: String, text: String },
    /// Stop a subagent's turn, and answer true.
    Interrupt { call: u32, session: String },
    /// The answer to `call` is no longer needed.
    Withdraw { call: u32 },
}

/// What a host offers its sessions.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Catalogue {
    /// The tools.
    pub tools: Vec<Tool>,
    /// Changes with the config's scope, so that a host knows when to ask again which sessions that includes.
    pub scope: String,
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
    /// The roles of the sessions that get the tool.
    pub roles: Vec<SessionRole>,
}

/// What a tool gives back.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ToolReply {
    /// What the model reads.
    pub text: String,
    /// Whether the call was refused, and the text says why.
    pub refused: bool,
    /// The job that the call left open, for the host's own list.
    pub job: Option<JobListEntry>,
    /// The id of a notice that says the same. It is delivered after this reply, and is to be shown only if the
    /// session has not kept the reply.
    #[serde(rename = "covers")]
    pub covered_notice: Option<String>,
}

/// A job, for a host's own list.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct JobListEntry {
    /// The job's id.
    pub id: JobId,
    /// One line that names the job.
    pub label: String,
}

/// How a job ended, for a host's own list.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct JobEnding {
    /// The job's last status.
    pub status: Status,
    /// The job, for a model to read.
    pub text: String,
}

impl From<&JobView> for JobListEntry {
    fn from(job: &JobView) -> Self {
        let label = format!("{} ({}): {}", job.id, job.lane, one_line(&job.task, 80));
        Self { id: job.id, label }
    }
}

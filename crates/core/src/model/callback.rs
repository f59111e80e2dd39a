//! What a worker can say to its job's owner during a turn: a report, a question, or a request to the ledger.
//!
//! Reports and questions are milestones of the attempt, so they need no supervisor at the time. An answer is a
//! steering message, which the keeper hands to the question that waits.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{LedgerRequest, ReportKind};
use crate::{
    Error, Result, Timestamp,
    base::{limits, text::fenced},
};

/// What workers call the MCP server that carries these.
pub const SERVER: &str = "laneway_job";
/// No question waits longer, whatever the config says.
const LONGEST_WAIT: Duration = Duration::from_hours(24);
/// A timeout for a product's calls to that server, which never comes before the keeper's own.
pub const CALL_TIMEOUT: Duration = Duration::from_hours(25);

/// One call from a worker. It names no job: that is the one which the worker is running.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Callback {
    /// News that needs no answer.
    Report(WorkerReport),
    /// A question, which waits for one.
    Question(String),
    /// Reading or writing the ledger.
    #[serde(rename = "errand")]
    Ledger(LedgerRequest),
}

/// What the worker reads next, or why its call was refused.
pub type CallbackResponse = Result<String, String>;

/// A worker's report.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct WorkerReport {
    /// `progress`, `result` or `blocked`.
    pub kind: ReportKind,
    /// What the report says.
    pub text: String,
}

/// A question that a worker is waiting on.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct WorkerQuestion {
    /// The worker's words.
    pub text: String,
    /// When the worker goes on without an answer.
    pub until: Timestamp,
}

/// What a job knows of its running attempt's calls.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CallbackState {
    /// The question that is open.
    pub question: Option<WorkerQuestion>,
    /// The number of the last question's entry, which tells it from the next question.
    #[serde(default)]
    pub(crate) question_seq: u64,
    /// The newest report.
    pub report: Option<WorkerReport>,
    /// The number of the last entry that was taken in. A keeper repeats them for each new supervisor.
    #[serde(rename = "heard")]
    pub(crate) last_seq: u64,
    /// Whether the last of them is worth a notice.
    pub(crate) is_news: bool,
}

impl Callback {
    /// Refuses a call that is blank or too large.
    pub fn check(&self) -> Result<()> {
        if let Self::Report(WorkerReport { text, .. }) | Self::Question(text) = self
            && text.trim().is_empty()
        {
            return Err(Error::Usage("the message is empty".into()));
        }
        let size = serde_json::to_vec(self).map_or(0, |json| json.len());
        if size <= limits::CALLBACK_BYTES {
            return Ok(());
        }
        let (size, limit) = (format!("{size} bytes"), format!("{} KiB", limits::CALLBACK_BYTES >> 10));
        let advice = "put the material in a file, and name that";
        Err(Error::TooLarge { what: "the call".into(), size, limit, advice })
    }
}

/// How long a question waits. It leaves the worker half of what is left of its timeout, to go on by itself.
pub fn question_wait(configured: Duration, time_left: Option<Duration>) -> Duration {
    configured.min(time_left.map_or(LONGEST_WAIT, |left| left / 2)).min(LONGEST_WAIT)
}

impl CallbackState {
    /// Whether there has been no call.
    pub fn is_empty(&self) -> bool {
        self.last_seq == 0
    }
}

impl WorkerQuestion {
    /// For a reader who must be able to tell the worker's words from ours.
    pub fn quoted(&self) -> String {
        format!("The worker asks:\n{}", fenced(&self.text))
    }
}

impl WorkerReport {
    /// For a reader who must be able to tell the worker's words from ours.
    pub fn quoted(&self) -> String {
        format!("The worker's last report ({}):\n{}", self.kind, fenced(&self.text))
    }
}

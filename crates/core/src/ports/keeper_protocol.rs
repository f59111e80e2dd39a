//! What the supervisor and a keeper say to each other.
//!
//! Every request can be repeated. That is all that recovery needs: connect again and ask again.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::driver::Launch;
use crate::{
    AttemptId, Entry,
    base::SteerRefusal,
    model::{
        Allowance, CallbackResponse, LedgerRequest, QuotaReading, Spending, SpendingPolicy, Turn, WorkdirSpec,
    },
};

/// Raised when a message changes in a way that an older keeper would misread.
pub const PROTOCOL: u32 = 1;

/// From the supervisor.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[expect(missing_docs, reason = "each variant's comment covers its fields")]
pub enum Request {
    /// Runs an attempt and sends its milestones. One that was already begun is only attached to.
    Start(Box<Attempt>),
    /// Sends the attempt's milestones that are numbered above `after`, up to its end.
    Events { attempt: AttemptId, after: u64 },
    /// Adds a message to the running turn, once for each `id`. If a question is open, it is the answer.
    Steer { attempt: AttemptId, id: String, text: String },
    /// Says what came of the ledger request with this id.
    #[serde(rename = "errand-done")]
    LedgerReply { attempt: AttemptId, id: u64, response: CallbackResponse },
    /// Ends the attempt and everything that it started.
    Cancel { attempt: AttemptId },
    /// Stops the turn as if it had used up its allowance, since other jobs have spent the budget that it shares.
    StopForBudget { attempt: AttemptId },
    /// Ends the keeper and its worker, as soon as no attempt is running.
    Retire,
}

/// From a keeper.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[expect(missing_docs, reason = "each variant's comment covers its fields")]
pub enum Reply {
    /// A milestone of the attempt that was asked for.
    Event(Entry),
    /// All that an attempt with an allowance has spent so far, with no payer named. Each connection gets the latest.
    Spent(Spending),
    /// The attempt that was asked for was never begun, so nothing of it has run.
    Unknown,
    /// The steering message with this id reached the worker, or why it did not.
    Steered { id: String, result: Result<(), SteerRefusal> },
    /// The worker wants this of the ledger. It is sent again on each connection, until it is done.
    #[serde(rename = "errand")]
    Ledger {
        id: u64,
        #[serde(rename = "errand")]
        ledger_request: LedgerRequest,
    },
    /// An attempt is running, and the keeper will retire after it.
    Busy,
}

/// All that a keeper needs to run an attempt with no supervisor there.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    /// Committed before it is sent.
    pub id: AttemptId,
    /// The worker to use.
    pub launch: Launch,
    /// The prompt and its settings.
    pub turn: Turn,
    /// The job's packet, when the prompt only refers to it.
    pub packet: Option<String>,
    /// What to do before and after the turn. A job that can write, or that has checks or a worktree, has one.
    #[serde(rename = "inspection")]
    pub workdir_spec: Option<Box<WorkdirSpec>>,
    /// The variables in the launch whose values must stay out of the log.
    #[serde(rename = "secrets")]
    pub secret_names: Vec<String>,
    /// What the job may spend, or `None` with the gate switched off.
    #[serde(rename = "allowance")]
    pub spending_policy: Option<SpendingPolicy>,
    /// What the job's budgets leave for this attempt, if it has any.
    #[serde(default, rename = "budget", skip_serializing_if = "Option::is_none")]
    pub allowance: Option<Allowance>,
    /// The last known reading, against which spent credits are measured.
    pub reading: Option<QuotaReading>,
    /// How long a streaming worker may stay silent.
    pub silence: Option<Duration>,
    /// How long a worker's question waits for its answer. Without it, the worker gets no callbacks.
    pub question_wait: Option<Duration>,
    /// How long the keeper waits for another job afterwards.
    pub warm_for: Duration,
}

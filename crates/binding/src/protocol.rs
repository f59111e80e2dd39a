//! The daemon's socket protocol: one JSON value on each line.
//!
//! A client sends `{"id", "method", "params"}` and gets `{"id", "result"}` or `{"id", "error"}`, in any order.
//! Its first request is `hello`. Methods that start with `host.` are in [`crate::host`], and those that
//! start with `panel.` in [`crate::panel`].
//!
//! Every request is safe to send again after a lost connection.

use std::{path::PathBuf, time::Duration};

use laneway_core::{
    Entry, Error, JobId,
    model::{
        callback::WorkerQuestion, config::TierEdit, environment::Vars, ladder::RouteRequest, quota::Consent,
        task::Task,
    },
    ports::Cursor,
    view::Filter,
};
use serde::{Deserialize, Serialize};

/// Raised when a message changes in a way that an older peer would misread.
pub const PROTOCOL: u32 = 1;

/// What a person's client can ask.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "method", content = "params", rename_all = "camelCase", rename_all_fields = "camelCase")]
#[expect(missing_docs, reason = "each variant's comment covers its fields")]
pub enum Request {
    /// Gives the client's directory and environment, which its jobs start from. Unless it is `quiet`, as before
    /// a cancellation, jobs that need a person look again whether they can start.
    Hello {
        cwd: PathBuf,
        env: Vars,
        #[serde(default)]
        quiet: bool,
    },
    /// Stores a job, and gives it.
    Submit(Box<Task>),
    /// Stores a job on each of the lanes, and gives them.
    SubmitEach { task: Box<Task>, lanes: Vec<String> },
    /// Gives a job's diff.
    Diff { job: JobId },
    /// Applies a job's worktree to its checkout, even refuted work with `force`, and gives what became of it.
    Apply {
        job: JobId,
        #[serde(default)]
        force: bool,
    },
    /// Deletes a job's worktree, and gives what became of it.
    Discard { job: JobId },
    /// Runs a job's checks again, or else these `checks`, and gives the job.
    Check { job: JobId, checks: Vec<String> },
    /// Moves a job's work onto its checkout as that is now, and gives the job to apply.
    Rebase { job: JobId, request_id: String },
    /// Takes back the change of a job in place, and gives the job.
    Undo { job: JobId },
    /// Runs checks in a fresh worktree of the client's directory, and gives what they found.
    TryChecks { checks: Vec<String> },
    /// Gives a job, whole.
    Job { job: JobId },
    /// Gives the newest jobs that match.
    Jobs(Filter),
    /// Gives a job once it has ended or needs a person.
    Wait { job: JobId },
    /// The same, or as soon as its worker's open question is no longer `seen`.
    Attend { job: JobId, seen: Option<WorkerQuestion> },
    /// Gives a [`LogEntries`].
    Log { job: JobId, cursor: Cursor, follow: bool },
    /// Adds a message to a job's running turn, and gives the job. It answers an open question.
    Steer { job: JobId, text: String, request_id: String },
    /// Frees a job's thread for a client that holds the job and its lane, and gives how to open it in a terminal.
    Attach { job: JobId },
    /// Cancels a job, and gives it.
    Cancel { job: JobId },
    /// Cancels every unfinished job, and gives their ids.
    CancelAll,
    /// Records a person's yes, and gives the job.
    Approve { job: JobId, consents: Vec<Consent> },
    /// Gives the lanes.
    Lanes,
    /// Gives the tiers of the ladder of the client's directory.
    Tiers,
    /// Gives where a task would go on it, and why.
    DryRun(RouteRequest),
    /// Changes it, and gives the tier's id.
    EditLadder {
        #[serde(flatten)]
        edit: TierEdit,
        request_id: String,
    },
    /// Lifts the mark or the cool-down of one tier, or of all.
    ClearTiers { id: Option<String> },
    /// Gives the models of one product, or of every installed one.
    Models { product: Option<String>, fresh: bool },
    /// Makes one real call for each route, and gives what each found.
    Pin { model: Option<String>, force: bool, request_id: String },
    /// The same for one tier, whatever is known of it.
    RetryTier { id: String, request_id: String },
    /// Gives a status of each product.
    Doctor,
    /// Gives what is known to be wrong with the store.
    Damage,
    /// Reads every record, and gives what is wrong with the store.
    CheckStore,
    /// Gives each product's plan.
    Quota,
    /// Gives the totals by day and lane.
    Stats,
    /// Gives a page of the store.
    Export { after: Option<String> },
    /// Adds exported lines, and gives what became of each.
    Import { lines: Vec<String> },
    /// Deletes old logs, and gives how many.
    PruneLogs { age: Option<Duration> },
    /// Deletes old jobs with their logs, and gives how many.
    PruneJobs { age: Duration },
    /// Gives a [`DaemonStatus`].
    Status,
    /// Stops the daemon. There is no answer: the connection closes once it has stopped.
    Stop,
}

/// A part of a job's log.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LogEntries {
    /// None means that there are no more.
    pub entries: Vec<Entry>,
    /// Where to go on from.
    pub cursor: Cursor,
}

/// A running daemon.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DaemonStatus {
    /// The daemon's process.
    pub pid: u32,
    /// The daemon's version.
    pub version: String,
    /// How many clients are connected, the one that asks included.
    pub clients: usize,
    /// How many jobs are unfinished.
    pub open_jobs: usize,
}

/// Why a request was refused.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[error("{message}")]
pub struct Refusal {
    /// The cause and the fix.
    pub message: String,
    /// Whether the request or the config is at fault.
    pub usage: bool,
}

/// A request's id, beside its method and parameters.
#[derive(Serialize)]
pub(crate) struct Numbered<T> {
    pub id: u64,
    #[serde(flatten)]
    pub body: T,
}

/// The answer to a request.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Outcome<T> {
    Result(T),
    Error(Refusal),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self { message: error.to_string(), usage: error.is_usage() }
    }
}

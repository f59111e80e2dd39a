//! What a job gathers as it runs.

use std::{path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{
    Failure, JobId, Status, Timestamp,
    job::text::Text,
    model::{Account, Callbacks, Change, Consent, Evidence, Progress, QuotaReading, Usage},
};

/// How far a job has got, and what it may do next.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct JobRun {
    /// How many attempts have been started.
    pub attempts: u32,
    /// The retries that the job has used.
    pub retries: Retries,
    /// How far the task has got, over all attempts.
    pub progress: Progress,
    /// Whose login its worker uses, as last seen.
    #[serde(default, skip_serializing_if = "Account::is_unknown")]
    pub account: Account,
    /// What a person has allowed.
    pub consents: Vec<Consent>,
    /// When a person last told it to try in spite of a spent plan.
    #[serde(rename = "urgedAt")]
    pub quota_override_at: Option<Timestamp>,
    /// The job has stayed queued through a stall of its product, and will stay queued through more.
    #[serde(rename = "kept")]
    pub survives_stall: bool,
    /// The job whose turn in their checkout it waits for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waits_for: Option<JobId>,
    /// Whether a person is attached to its lane, so that it cannot start.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lane_is_held: bool,
    /// What the job's running worker has asked and reported.
    #[serde(rename = "contact", default, skip_serializing_if = "Callbacks::is_empty")]
    pub callbacks: Callbacks,
    /// The thread that the job works in.
    #[serde(rename = "session")]
    pub thread: Option<String>,
    /// The thread that the job was first sent to, if it did not start one.
    #[serde(rename = "joined")]
    pub initial_thread: Option<String>,
    /// Whether the job's prompt carried a re-brief.
    pub rebriefed: bool,
    /// The jobs that wrote to its directory while it ran there.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_writers: Vec<JobId>,
    /// The reading that the job is held by, or else the last that it saw.
    pub quota: Option<QuotaReading>,
    /// The last worker's process.
    pub pid: Option<u32>,
    /// When the first attempt started.
    pub started_at: Option<Timestamp>,
    /// When the job ended.
    pub finished_at: Option<Timestamp>,
    /// The time that the job's finished attempts took.
    pub worked: Duration,
}

/// What has come of a job.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct JobOutput {
    /// The answer, whole or partial.
    pub result: Option<Text>,
    /// What the job's worker's last answer says that it is blocked by.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blockers: Option<String>,
    /// What the checks found in its last answer.
    #[serde(default)]
    pub evidence: Vec<Evidence>,
    /// Whether the job's worktree has changed since then.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_stale: bool,
    /// What the job has changed in its checkout, if it had no worktree.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change: Option<Box<Change>>,
    /// What the job has changed, in its worktree or in place, as a patch.
    #[serde(default)]
    pub diff: Option<Text>,
    /// Why the last attempt failed, or why none can start.
    pub failure: Option<Failure>,
    /// The files in the job's `out/`.
    pub artifacts: Vec<PathBuf>,
    /// Refused tool calls.
    pub denials: Vec<String>,
    /// What the job's user should know besides.
    pub warnings: Vec<String>,
    /// The model that really answered.
    pub actual_model: Option<String>,
    /// Tokens and cost, over all attempts.
    pub usage: Usage,
    /// The fall in the credit balance while it ran.
    pub credits_spent: f64,
    /// Whether any of it ran on credits or overage.
    pub on_credits: bool,
    /// How the last worker exited, if it did.
    pub exit_code: Option<i32>,
    /// The end of the job's stderr.
    pub stderr: String,
}

/// What a job's owner has been told.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Delivery {
    /// The status that the job's owner last heard of.
    pub announced: Option<Status>,
    /// How many notices it has caused.
    pub notices: u32,
}

/// How often a job has been tried again, by cause. Each has its own bound.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Retries {
    /// After the worker or the machine died.
    pub crashes: u32,
    /// After a rate limit, a server error or a locked thread.
    pub outages: u32,
    /// After the plan ran out.
    pub resets: u32,
    /// After the thread turned out to be gone.
    pub threads: u32,
    /// After its checks refuted its answer.
    #[serde(default)]
    pub repairs: u32,
    /// How often real work has set `crashes` and `outages` back to zero.
    #[serde(default)]
    pub renewals: u32,
}

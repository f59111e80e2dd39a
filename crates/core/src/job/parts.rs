//! The parts of a job that are stored side by side, in one flat record.
#![expect(missing_docs, reason = "`JobView` describes the other fields")]

use std::{path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};

use super::{Group, Job, JobSpec, State, TextHead};
use crate::{
    Authority, Failure, JobId, Status, Timestamp,
    model::{self, Account, CallbackState, Consent, Evidence, Progress, QuotaReading, Usage},
};

/// Declares each part, `in` its field of [`Job`], and `StoredJob`, through which a job is read in one pass.
/// Reading through `#[serde(flatten)]` buffers every value, so that a list of jobs takes half as long again.
macro_rules! parts {
    ($($(#[$doc:meta])* $vis:vis struct $Part:ident in $part:ident {
        $($(#[$attribute:meta])* pub $field:ident: $Field:ty,)*
    })*) => {
        $($(#[$doc])*
        #[derive(Debug, Clone, Default, PartialEq, Serialize)]
        #[serde(rename_all = "camelCase")]
        $vis struct $Part { $($(#[$attribute])* pub $field: $Field,)* })*

        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        pub(super) struct StoredJob {
            id: JobId,
            order: JobSpec,
            routing: Option<Box<model::Routing>>,
            worktree: Option<Box<model::Worktree>>,
            state: State,
            $($($(#[$attribute])* $field: $Field,)*)*
        }

        impl From<StoredJob> for Job {
            fn from(StoredJob { id, order, routing, worktree, state, $($($field,)*)* }: StoredJob) -> Self {
                Self { id, spec: order, routing, worktree, state, $($part: $Part { $($field,)* },)* }
            }
        }
    };
}

parts! {
    /// What a job was given to work on.
    pub struct JobInput in input {
        pub created_at: Timestamp,
        pub cwd: PathBuf,
        pub dir: PathBuf,
        /// The workspace of the session that owns it, whose ledger its worker shares.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub workspace: Option<PathBuf>,
        pub parent: Option<JobId>,
        pub authority: Authority,
        pub project: Option<Box<model::Project>>,
        #[serde(rename = "plan", default)]
        pub check_plan: Option<Box<model::CheckPlan>>,
        pub group: Option<Box<Group>>,
        pub task: TextHead,
        pub packet: TextHead,
    }

    /// How far a job has got, and what it may do next.
    pub struct JobRun in run {
        pub attempts: u32,
        pub retries: Retries,
        pub progress: Progress,
        /// Whose login its worker uses, as last seen.
        #[serde(default, skip_serializing_if = "Account::is_unknown")]
        pub account: Account,
        pub consents: Vec<Consent>,
        /// When a person last told it to try in spite of a spent plan.
        #[serde(rename = "urgedAt")]
        pub quota_override_at: Option<Timestamp>,
        /// The job has stayed queued through a stall of its product, and will stay queued through more.
        #[serde(rename = "kept")]
        pub waits_out_stall: bool,
        /// The job whose turn in their checkout it waits for.
        #[serde(default, skip_serializing_if = "Option::is_none", rename = "waitsFor")]
        pub checkout_taken_by: Option<JobId>,
        /// Whether a person is attached to its lane, so that it cannot start.
        #[serde(default, skip_serializing_if = "std::ops::Not::not", rename = "laneIsHeld")]
        pub lane_is_attached: bool,
        #[serde(rename = "contact", default, skip_serializing_if = "CallbackState::is_empty")]
        pub callbacks: CallbackState,
        #[serde(rename = "session")]
        pub thread: Option<String>,
        /// The thread that the job was first sent to, if it did not start one.
        #[serde(rename = "joined")]
        pub initial_thread: Option<String>,
        pub rebriefed: bool,
        /// The jobs that wrote to its directory while it ran there.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub other_writers: Vec<JobId>,
        /// The reading that the job is held by, or else the last that it saw.
        pub quota: Option<QuotaReading>,
        pub pid: Option<u32>,
        pub started_at: Option<Timestamp>,
        pub finished_at: Option<Timestamp>,
        /// The time that the job's finished attempts took.
        pub worked: Duration,
    }

    /// What has come of a job.
    pub struct JobOutput in output {
        pub result: Option<TextHead>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub blockers: Option<String>,
        #[serde(default)]
        pub evidence: Vec<Evidence>,
        /// Whether the job's worktree has changed since its checks ran.
        #[serde(default, skip_serializing_if = "std::ops::Not::not", rename = "isStale")]
        pub is_evidence_stale: bool,
        /// The later job in the same worktree whose work was applied in place of this one's.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub applied_follow_up: Option<JobId>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub change: Option<Box<model::InPlaceChange>>,
        pub diff: Option<TextHead>,
        pub failure: Option<Failure>,
        pub artifacts: Vec<PathBuf>,
        pub denials: Vec<String>,
        pub warnings: Vec<String>,
        pub actual_model: Option<String>,
        pub usage: Usage,
        pub credits_spent: f64,
        pub on_credits: bool,
        pub exit_code: Option<i32>,
        pub stderr: String,
    }

    /// What a job's owner has been told.
    pub(super) struct NoticeState in notice_state {
        /// The status that the job's owner last heard of.
        pub announced: Option<Status>,
        pub notices: u32,
    }
}

/// How often a job has been tried again, by cause. Each has its own bound.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Retries {
    /// After the worker or the machine died.
    pub crashes: u32,
    /// After a rate limit, a server error or a locked thread.
    pub outages: u32,
    /// After the plan ran out.
    #[serde(rename = "resets")]
    pub quota_waits: u32,
    /// After the thread turned out to be gone.
    pub threads: u32,
    /// After its checks refuted its answer.
    #[serde(default)]
    pub repairs: u32,
    /// How often real work has set `crashes` and `outages` back to zero.
    #[serde(default)]
    pub renewals: u32,
}

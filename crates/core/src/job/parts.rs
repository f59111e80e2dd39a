//! The parts of a job that are stored side by side, in one flat record.
#![expect(missing_docs, reason = "`JobView` describes the other fields")]

use std::{path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};

use super::{Group, Job, JobSpec, State, TextHead};
use crate::{
    Authority, Failure, JobId, LaneId, Status, Timestamp,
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
        /// The queue that it runs in, if not its lane's own.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub side_queue: Option<LaneId>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub after: Vec<JobId>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub reviewer: Option<Box<model::Reviewer>>,
        /// The work that it reads, if it is a review.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub reviewed: Option<Box<model::Reviewed>>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub onto: Option<Box<model::Onto>>,
        /// Whether its worktree's base is still to be taken, when it starts.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub has_late_base: bool,
        /// The fingerprint of the environment in which the supervisor runs git for it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub git_environment_id: Option<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub budgets: Vec<model::Budget>,
        /// Its parent's budgets, if a person has asked for it and so it only counts towards them.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub waived_budgets: Vec<model::Budget>,
        #[serde(default, skip_serializing_if = "Option::is_none", rename = "planTask")]
        pub plan: Option<Box<model::PlanTask>>,
        /// The job that an earlier run of its plan made for the same task.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub replaces: Option<JobId>,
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
        /// For each of the first jobs that it starts after, the job that has succeeded.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub after_done: Vec<JobId>,
        /// Why its worker has the work again, until it has answered.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub rework: Option<Rework>,
        #[serde(default, skip_serializing_if = "is_default")]
        pub landing: Box<model::LandingProgress>,
        /// Which limit of its budgets it has reached, in words.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub budget_reached: Option<String>,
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
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub review: Option<Box<model::Review>>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub landed: Option<String>,
        /// How its plan's longest window rose while it ran.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub rises: Vec<model::WindowRise>,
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
        /// The need that a person last heard of.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub told_need: Option<super::Need>,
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
    /// The repairs from before the work last went back to its author. Each return has its own.
    #[serde(default, skip_serializing_if = "is_default", rename = "earlierRepairs")]
    pub earlier_repairs: u32,
}

/// Why work that had passed its checks has gone back to its author.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rework {
    /// Its review asks for changes.
    Findings,
    /// It conflicts with what has landed on its branch.
    Conflicts,
    /// Its checks fail together with what has landed on its branch.
    FailsOnBranch,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

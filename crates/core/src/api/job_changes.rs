//! The work of a job: its diff, its checks, and bringing it into the checkout or out of it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{
    JobId,
    model::Evidence,
    rules::{Access, JobAccess},
    view::JobView,
};

operations! {
    /// Gives what a job has changed, as a patch for `git apply`. For an open worktree, that is what is in it now.
    "diff" Diff { job: JobId } -> String, for DELEGATORS, |op| Access::read(op.job);
    /// Gives what [`Diff`] gives, without recording it.
    "peekDiff" PeekDiff { job: JobId } -> String, for PERSON;
    /// Runs a job's checks again on its work as that is now, and gives the job with its new verdict. `checks`, if
    /// any, take the place of its own. A model's take only the place of those that could not run.
    "check" Check { job: JobId, checks: Vec<String> } -> JobView, for DELEGATORS_BUT_PAGE,
        |op| Access::job(op.job, JobAccess::Control);
    /// Tries `checks` as a job in a fresh worktree of the caller's directory would run them.
    "tryChecks" TryChecks { checks: Vec<String> } -> CheckResults, for PERSON;
    /// Writes all that is in a job's worktree to the checkout that it came from, or none of it, and deletes the
    /// worktree. Work that its checks refuted is refused.
    "apply" Apply { job: JobId } -> ClosedWorktree, for DELEGATORS,
        |op| Access::job(op.job, JobAccess::Checkout).needs_write_to("apply or discard a worktree");
    /// Applies a job's worktree whatever its checks found.
    "applyAnyway" ApplyAnyway { job: JobId } -> ClosedWorktree, for PERSON;
    /// Deletes a job's worktree with all that is in it. Its diff stays on record.
    "discard" Discard { job: JobId } -> ClosedWorktree, for DELEGATORS,
        |op| Access::job(op.job, JobAccess::Control).needs_write_to("apply or discard a worktree");
    /// Moves a job's work onto its checkout as that is now, and gives the job to apply. Without conflicts that is the
    /// same job, checked again. With them it is a follow-up, in which the worker has one turn to resolve them.
    "rebase" Rebase { job: JobId } -> JobView, for DELEGATORS_BUT_PAGE,
        |op| Access::job(op.job, JobAccess::Checkout);
    /// Takes the change of a job in place out of its checkout: all of it or none, and nothing else.
    "undo" Undo { job: JobId } -> JobView, for DELEGATORS_BUT_PAGE,
        |op| Access::job(op.job, JobAccess::Checkout).needs_write_to("undo a job");
}

/// A job whose worktree has been applied or discarded.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct ClosedWorktree {
    /// The job.
    #[serde(flatten)]
    pub job: JobView,
    /// The worktree, if it was not deleted because it holds more than the diff.
    pub kept: Option<PathBuf>,
    /// Why a copy of it is left on another machine, for each that is.
    pub left: Vec<String>,
}

/// What checks found in a fresh worktree that no worker had touched.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckResults {
    /// What each found.
    pub checks: Vec<Evidence>,
    /// What a job's user would be told of such a worktree.
    pub warnings: Vec<String>,
}

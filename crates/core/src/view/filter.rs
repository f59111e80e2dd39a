//! Which jobs to list.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use smart_default::SmartDefault;

use super::JobState;
use crate::{Job, JobId, LaneId, ProductId, Status};

/// Which jobs to list. They come newest first.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, SmartDefault)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(default, rename_all = "camelCase")]
pub struct Filter {
    /// Only this lane's.
    pub lane: Option<LaneId>,
    /// Only this product's.
    pub product: Option<ProductId>,
    /// Only those with this status.
    pub status: Option<Status>,
    /// Only those in this state.
    pub state: Option<JobState>,
    /// Only those that have not ended.
    pub unfinished: bool,
    /// Only the job to apply or discard for each open worktree.
    pub open: bool,
    /// Only those of the plan whose file has this real path, with their reviews.
    pub plan: Option<PathBuf>,
    /// Of that file's plans in several projects, only the one with this fingerprint. The default is the caller's.
    pub plan_id: Option<String>,
    /// Of a plan's, only the job that stands for each task of its last run, and those that are unfinished.
    pub current: bool,
    /// Only those whose work is meant for this real directory, or for one inside it.
    pub dir: Option<PathBuf>,
    /// Only this session's.
    pub owner: Option<String>,
    /// Only those older than this one, for paging.
    pub before: Option<JobId>,
    /// At most this many. The default is 25.
    #[default = 25]
    pub limit: usize,
}

impl Filter {
    /// This filter, for someone who waits. A plan has succeeded only if the tasks that have already ended have too, but
    /// elsewhere jobs that ended long ago must not count.
    #[must_use]
    pub fn for_waiting(self) -> Self {
        Self { unfinished: self.plan.is_none(), current: true, ..self }
    }

    /// Whether it asks for more than the entries of the indexes can tell.
    pub(crate) fn needs_records(&self) -> bool {
        self.state.is_some() || self.unfinished || self.open || self.plan.is_some() || self.dir.is_some()
    }

    /// Whether `job` has the status, the state and the directory that are asked for.
    pub(crate) fn matches_record(&self, job: &Job) -> bool {
        self.status.is_none_or(|status| status == job.status())
            && self.state.is_none_or(|state| state == JobState::of(job))
            && !(self.unfinished && job.has_ended())
            && self.dir.as_ref().is_none_or(|dir| job.source().starts_with(dir))
    }
}

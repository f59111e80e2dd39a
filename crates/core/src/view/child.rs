//! A child as its parent sees it.

use crate::{Job, JobId, Status, model::Child};
use serde::{Deserialize, Serialize};

/// A child at one moment.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ChildView {
    /// The child's record.
    #[serde(flatten)]
    pub child: Child,
    /// The child's newest job.
    pub job: JobId,
    /// The status of the child's newest job.
    pub status: Status,
    /// What the child's worker says that it is blocked by.
    pub blockers: Option<String>,
    /// Whether the child's newest job is over, so that the child is idle.
    pub idle: bool,
    /// The tier that the child is on.
    pub tier: Option<String>,
}

impl ChildView {
    /// The view of `child`, whose newest job is `job`.
    #[doc(hidden)]
    pub fn new(child: Child, job: &Job) -> Self {
        Self {
            child,
            job: job.id,
            status: job.status(),
            blockers: job.final_blockers().map(str::to_owned),
            idle: job.has_ended(),
            tier: job.tier().map(ToString::to_string),
        }
    }
}

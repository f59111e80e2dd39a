//! What users see. These are the shapes that `--json` prints.

mod job;
mod ladder;
mod lanes;
mod worktree;

pub(crate) use self::job::wish;
pub use self::{
    job::{Filter, JobOutcome, JobView},
    ladder::{ChildView, Probe, RouteStats, TierView, route_stats},
    lanes::{LaneState, LaneView, Model, ModelList, ProductStatus, QuotaView},
    worktree::WorktreeView,
};

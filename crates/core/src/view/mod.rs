//! What users see. These are the shapes that `--json` prints.

mod child;
mod job;
mod ladder;
mod lanes;
mod products;
mod worktree;

pub(crate) use self::job::describe_needs;
pub use self::{
    child::ChildView,
    job::{Filter, JobOutcome, JobView},
    ladder::{Probe, RouteStats, TierView, route_stats},
    lanes::{LaneState, LaneView},
    products::{Model, ModelList, ProductStatus, QuotaView},
    worktree::WorktreeView,
};

//! What users see. These are the shapes that `--json` prints.

mod child;
mod job;
mod ladder;
mod lanes;
mod outcome;
mod products;
mod worktree;

pub(crate) use self::job::wish;
pub use self::{
    child::ChildView,
    job::{Filter, JobView},
    ladder::route_stats,
    ladder::{Probe, RouteStats, TierView},
    lanes::{LaneState, LaneView},
    outcome::JobOutcome,
    products::{Model, ModelList, ProductStatus, QuotaView},
    worktree::WorktreeView,
};

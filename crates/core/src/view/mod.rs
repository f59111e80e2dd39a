//! What users see. These are the shapes that `--json` prints.

mod job;
mod roster;

pub use self::{
    job::{Filter, JobView},
    roster::{Checkup, LaneState, LaneView, Model, QuotaView},
};

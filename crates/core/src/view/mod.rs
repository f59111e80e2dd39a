//! What users see. These are the shapes that `--json` prints.

mod job;
mod roster;

pub use self::{
    job::{Filter, JobView, Verdict},
    roster::{Checkup, LaneState, LaneView, Model, QuotaView},
};

//! Running a file of tasks, and following its jobs.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::view::{PlanEvent, PlanView};

operations! {
    /// Stores a job for each task of a plan's `file` that is left to do: all of them, or none. A `dry_run` stores
    /// nothing. `until` is read in `time_zone`, such as `Europe/Paris` or `+02:00`, or else in the runtime's own.
    "submitPlan" SubmitPlan {
        file: PathBuf,
        #[serde(default)] dry_run: bool,
        time_zone: Option<String>,
    } -> PlanView, for PERSON;
    /// Gives a plan that has been submitted, once each of its tasks has ended or cannot go on without a person.
    "waitForPlan" WaitForPlan(PlanView) -> PlanView, for PERSON;
    /// Gives the news of a plan's jobs since `cursor`, and with `follow` waits for some. With no cursor, or one from
    /// before a restart, it gives where each task's newest job stands.
    "planNews" ReadPlanNews { plan: String, cursor: Option<PlanCursor>, follow: bool } -> PlanNews, for PERSON;
}

/// What has happened to the jobs of a plan.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlanNews {
    /// The events, oldest first.
    pub events: Vec<PlanEvent>,
    /// Where to go on from.
    pub cursor: PlanCursor,
}

/// A place in the news of plans.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct PlanCursor {
    /// Names one start of the runtime, which keeps the news only in memory.
    pub runtime: String,
    /// How many events there have been since that start.
    pub events: u64,
}

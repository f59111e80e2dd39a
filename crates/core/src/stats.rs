//! Running totals by lane and day. They are kept as jobs end, so they cost no scan and outlive pruning.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Job, LaneId, Status, event::Usage, time::millis};

/// The jobs that ended in one lane on one day.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Tally {
    /// The UTC date.
    pub day: String,
    /// The lane.
    pub lane: LaneId,
    /// How many there were.
    pub jobs: u64,
    /// How many ended with each status.
    pub statuses: BTreeMap<Status, u64>,
    /// The time that their attempts took.
    pub worked_ms: u64,
    /// Their tokens and cost.
    pub usage: Usage,
    /// The credits that they spent.
    pub credits_spent: f64,
}

impl Tally {
    /// The empty tally that `job`, which has ended, belongs to.
    pub fn for_job(job: &Job) -> Self {
        Self {
            day: job.finished_at.unwrap_or(job.created_at).day(),
            lane: job.order.lane.group(),
            jobs: 0,
            statuses: BTreeMap::new(),
            worked_ms: 0,
            usage: Usage::default(),
            credits_spent: 0.0,
        }
    }

    /// Counts a job that has ended.
    pub fn add(&mut self, job: &Job) {
        self.jobs += 1;
        *self.statuses.entry(job.status()).or_default() += 1;
        self.worked_ms = self.worked_ms.saturating_add(millis(job.worked));
        self.usage += job.usage;
        self.credits_spent += job.credits_spent;
    }
}

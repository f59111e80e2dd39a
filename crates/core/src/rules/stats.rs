//! Running totals by lane and day. They are kept as jobs end, so they cost no scan and outlive pruning.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{Job, LaneId, Status, Timestamp, base::time::millis, model::event::Usage};

/// The jobs that ended in one lane on one day.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct DailyStats {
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

impl DailyStats {
    /// The empty daily total that `job`, which has ended, belongs to.
    pub fn for_job(job: &Job) -> Self {
        Self::empty(job.finished_at.unwrap_or(job.created_at), &job.order.lane)
    }

    pub(crate) fn empty(at: Timestamp, lane: &LaneId) -> Self {
        Self {
            day: at.day(),
            lane: lane.group(),
            jobs: 0,
            statuses: BTreeMap::new(),
            worked_ms: 0,
            usage: Usage::default(),
            credits_spent: 0.0,
        }
    }

    /// Counts a job that has ended.
    pub fn add(&mut self, job: &Job) {
        self.count(job.status(), job.worked, job.usage);
        self.credits_spent += job.credits_spent;
    }

    pub(crate) fn count(&mut self, status: Status, worked: Duration, usage: Usage) {
        self.jobs += 1;
        *self.statuses.entry(status).or_default() += 1;
        self.worked_ms = self.worked_ms.saturating_add(millis(worked));
        self.usage += usage;
    }
}

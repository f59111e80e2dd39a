//! Running totals by lane and day. They are kept as jobs end, so they cost no scan and outlive pruning.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{Job, LaneId, Status, Timestamp, base::time::millis, model::Usage};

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
    /// The jobs' tokens and cost.
    pub usage: Usage,
    /// The credits that they spent.
    pub credits_spent: f64,
}

impl DailyStats {
    /// The empty daily total that `job`, which has ended, belongs to.
    pub(crate) fn for_job(job: &Job) -> Self {
        let lane = if job.routing().is_some() { LaneId::all_children() } else { job.spec().lane.clone() };
        Self::empty(job.run().finished_at.unwrap_or(job.input().created_at), lane)
    }

    pub(crate) fn empty(at: Timestamp, lane: LaneId) -> Self {
        Self {
            day: at.day(),
            lane,
            jobs: 0,
            statuses: BTreeMap::new(),
            worked_ms: 0,
            usage: Usage::default(),
            credits_spent: 0.0,
        }
    }

    /// Counts a job that has ended.
    pub(crate) fn add(&mut self, job: &Job) {
        self.count(job.status(), job.run().worked, job.output().usage);
        self.credits_spent += job.output().credits_spent;
    }

    /// Adds the totals of the same day and lane that were imported.
    pub(crate) fn merge(&mut self, other: Self) {
        self.jobs += other.jobs;
        for (status, count) in other.statuses {
            *self.statuses.entry(status).or_default() += count;
        }
        self.worked_ms = self.worked_ms.saturating_add(other.worked_ms);
        self.usage += other.usage;
        self.credits_spent += other.credits_spent;
    }

    pub(crate) fn count(&mut self, status: Status, worked: Duration, usage: Usage) {
        self.jobs += 1;
        *self.statuses.entry(status).or_default() += 1;
        self.worked_ms = self.worked_ms.saturating_add(millis(worked));
        self.usage += usage;
    }
}

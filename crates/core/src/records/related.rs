//! The jobs that belong together: in a plan, in a budget, or as one that goes on from another.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::{Records, Result, keys::*};
use crate::{Job, JobId, LaneId, model::Spending};

impl Records {
    /// The jobs that follow up `job`, or replace it, oldest first.
    pub fn successors(&self, job: JobId) -> Result<Vec<JobId>> {
        self.all(&successors_prefix(job))
    }

    /// The jobs of the plan with this fingerprint, oldest first.
    pub fn plan_ids(&self, plan: &str) -> Result<Vec<JobId>> {
        self.all(&plan_prefix(plan))
    }

    /// What each job of the budget with this id has spent.
    pub fn spendings(&self, budget: &str) -> Result<BTreeMap<JobId, Spending>> {
        let each = self.each::<Spending>(&spent_prefix(budget));
        each.filter_map_ok(|(key, spending)| Some((job_of(&key)?, spending))).collect()
    }

    /// The unfinished jobs that run beside their lanes' queues.
    pub fn live_side_jobs(&self) -> Result<Vec<Job>> {
        let mut jobs = self.jobs_by_id(self.all::<JobId>(&format!("live/{}", LaneId::SIDE_PREFIX))?)?;
        jobs.retain(|job| job.input().side_queue.is_some());
        Ok(jobs)
    }
}

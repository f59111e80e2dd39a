//! The jobs that belong together: in a plan, in a budget, or as one that goes on from another.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::{Records, Result, keys::*};
use crate::{Job, JobId, LaneId, model::Spending, rules::after};

impl Records {
    /// The jobs that follow up `job`, or replace it, oldest first.
    pub fn successors(&self, job: JobId) -> Result<Vec<JobId>> {
        self.all(&successors_prefix(job))
    }

    /// Whether `job` cannot go on until a person acts, and no news is on its way that says otherwise.
    pub fn is_stuck(&self, job: &Job) -> Result<bool> {
        let find = |id| self.batch().job(id);
        Ok(job.needs_person() && !after::is_about_to_go_on(job, find, |id| self.successors(id))?)
    }

    /// The jobs that unfinished ones start after, with all that could stand in for those.
    pub fn awaited_ids(&self) -> Result<BTreeSet<JobId>> {
        let mut unread: Vec<_> = self.live(None)?.iter().flat_map(|job| job.input().after.clone()).collect();
        let mut awaited = BTreeSet::new();
        while let Some(id) = unread.pop() {
            if awaited.insert(id) {
                unread.extend(self.successors(id)?);
            }
        }
        Ok(awaited)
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

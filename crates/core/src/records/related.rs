//! The jobs that belong together: in a plan, in a budget, or as one that goes on from another.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::{Records, Result, keys::*};
use crate::{
    Authority, Job, JobId, LaneId,
    model::{PlanTask, Spending, task_key},
    rules::causes::Causes,
};

impl Records {
    /// The jobs that follow up `job`, or replace it, oldest first.
    pub fn successors(&self, job: JobId) -> Result<Vec<JobId>> {
        self.all(&successors_prefix(job))
    }

    /// Whether `job` cannot go on until a person acts, and no news is on its way that says otherwise.
    pub fn is_stuck(&self, job: &Job) -> Result<bool> {
        Ok(job.needs_person() && Causes::new(self).of(job)?.is_some())
    }

    /// The jobs that unfinished ones need on record: those that they start after, with all that could stand in for
    /// those, and those of their plans and budgets.
    pub fn needed_ids(&self) -> Result<BTreeSet<JobId>> {
        let (live, mut needed) = (self.live(None)?, BTreeSet::new());
        let mut unread: Vec<_> = live.iter().flat_map(|job| job.input().after.clone()).collect();
        for plan in live.iter().filter_map(|job| Some(&job.input().plan.as_ref()?.id)).unique() {
            unread.extend(self.plan_ids(plan)?);
        }
        for budget in live.iter().flat_map(|job| &job.input().budgets).map(|budget| &budget.id).unique() {
            unread.extend(self.spendings(budget)?.into_keys());
        }
        while let Some(id) = unread.pop() {
            if needed.insert(id) {
                unread.extend(self.successors(id)?);
            }
        }
        Ok(needed)
    }

    /// `job`, or else the nearest job that it follows up which could write.
    pub fn last_writer(&self, job: &Job) -> Result<Job> {
        let mut earlier = job.clone();
        while earlier.input().authority == Authority::ReadOnly {
            let Some(parent) = self.jobs_by_id(earlier.input().parent)?.pop() else { return Ok(job.clone()) };
            earlier = parent;
        }
        Ok(earlier)
    }

    /// The job that a later run of the plan has made for the `task` of `job`, unless that has failed too.
    pub fn replacement(&self, job: &Job, task: &PlanTask) -> Result<Option<JobId>> {
        let later = self.jobs_by_id(self.plan_ids(&task.id)?.into_iter().filter(|id| *id > job.id))?;
        let is_same_task =
            |it: &&Job| it.input().plan.as_ref().is_some_and(|it| task_key(&it.name) == task_key(&task.name));
        let mut since_replaced =
            later.iter().filter(is_same_task).skip_while(|it| it.input().replaces.is_none());
        Ok(since_replaced.find(|it| !it.has_ended() || it.has_succeeded()).map(|it| it.id))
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

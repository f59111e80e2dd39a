//! Finds the end of a plan, and keeps what a person has been told of it. Each batch that adds a notice here must be
//! committed before the next is made.

use std::collections::BTreeSet;

use super::{Batch, Records, Result, keys::*};
use crate::{
    Job, JobId, Timestamp,
    job::Need,
    model::{OutgoingNotice, PersonNotice, PlanTask},
    ports::Direction,
    rules::plan_notices::{PlanEnd, PlanNotices},
};

impl Records {
    /// Whether `job` is a plan's, and no longer goes on by itself as its stored record does.
    pub fn has_just_stopped(&self, job: &Job) -> Result<bool> {
        let Some(key) = active_key(job).filter(|_| !job.goes_on_by_itself()) else { return Ok(false) };
        Ok(self.get::<JobId>(&key)?.is_some())
    }

    /// The [current jobs](PlanNotices::current_jobs) of the plan with this fingerprint.
    pub(super) fn current_jobs_of(&self, plan: &str) -> Result<Vec<Job>> {
        let told: PlanNotices = self.get(&plan_notices_key(plan))?.unwrap_or_default();
        Ok(told.current_jobs(self.jobs_by_id(self.plan_ids(plan)?)?))
    }
}

impl Batch {
    /// Notes the keys of the `tasks` that the file of `plan` has now.
    pub fn put_plan_tasks(&mut self, plan: &str, tasks: BTreeSet<String>) -> Result<()> {
        let key = plan_notices_key(plan);
        let mut told: PlanNotices = self.get(&key)?.unwrap_or_default();
        told.tasks = Some(tasks);
        self.put(key, &told);
        Ok(())
    }

    /// Adds the notice of a `need` in the plan of `task`, unless enough have told of that.
    pub fn put_plan_need(
        &mut self,
        task: &PlanTask,
        need: &Need,
        mut outgoing: OutgoingNotice,
    ) -> Result<()> {
        let key = plan_notices_key(&task.id);
        let mut told: PlanNotices = self.get(&key)?.unwrap_or_default();
        if !told.has_room_for(need) {
            return Ok(());
        }
        told.count(need);
        if !told.has_room_for(need) {
            outgoing.notice = outgoing.notice.into_last_in_plan();
        }
        self.put_outgoing(&outgoing);
        self.put(key, &told);
        Ok(())
    }

    /// Adds the notice that the plan of `task` has ended, if it has with this batch. Only then are its jobs read.
    pub fn put_plan_end_if_due(&mut self, task: &PlanTask, seq: u64, now: Timestamp) -> Result<()> {
        if self.has_key_under(&active_prefix(task))? {
            return Ok(());
        }
        let jobs = self.records.plan_ids(&task.id)?.into_iter().filter_map(|id| self.job(id).transpose());
        let key = plan_notices_key(&task.id);
        let mut told: PlanNotices = self.get(&key)?.unwrap_or_default();
        let end = PlanEnd::of(told.current_jobs(jobs.collect::<Result<_>>()?));
        if told.admit_end(&end) {
            self.put_outgoing(&OutgoingNotice::new(PersonNotice::about_plan(task, &end, seq, now), seq));
            self.put(key, &told);
        }
        Ok(())
    }

    /// Keeps `job` in the index of its plan's active jobs for as long as it goes on by itself.
    pub(super) fn index_activity(&mut self, job: &Job) {
        match active_key(job) {
            Some(key) if job.goes_on_by_itself() => self.put(key, &job.id),
            Some(key) => self.remove(key),
            None => {}
        }
    }

    /// Whether any key will start with `prefix`. It reads past only the keys that this batch removes.
    fn has_key_under(&self, prefix: &str) -> Result<bool> {
        if self.adds_key_in(super::under(prefix)) {
            return Ok(true);
        }
        for entry in self.records.entries(super::under(prefix), Direction::Forward, 2) {
            if !self.is_pending(&entry?.0) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

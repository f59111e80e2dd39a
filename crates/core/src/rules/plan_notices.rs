//! What a person is told of a plan, which can have a thousand jobs.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::person_notices::MOST_SEPARATE;
use crate::{
    Job,
    base::id::fingerprint,
    job::Need,
    model::{PlanCounts, task_key},
};

/// What a person has been told of one plan.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PlanNotices {
    /// The fingerprint of the last end that was told of.
    last_end: String,
    /// The need of each notice since that end.
    needs: Vec<Need>,
    /// The [keys](task_key) of the tasks that the file had at its last run. The others are not told of.
    pub tasks: Option<BTreeSet<String>>,
}

/// The [current jobs](PlanNotices::current_jobs) of a plan, by what has come of it.
#[derive(Debug, Default)]
pub struct PlanEnd {
    /// The jobs that have succeeded.
    pub succeeded: Vec<Job>,
    /// The jobs that have ended with no success.
    pub failed: Vec<Job>,
    /// The jobs that need a person, themselves or for their review.
    pub needs_person: Vec<Job>,
    /// The jobs that wait behind one of the others.
    pub behind: Vec<Job>,
}

impl PlanNotices {
    /// Those of the plan's `jobs`, oldest first, that its outcome depends on: one for each task, and all that are unfinished.
    pub fn current_jobs(&self, mut jobs: Vec<Job>) -> Vec<Job> {
        let mut by_task = HashMap::<_, &Job>::new();
        for job in &jobs {
            let Some(task) = job.input().plan.as_ref().map(|task| task_key(&task.name)) else { continue };
            // A follow-up that fails takes nothing back.
            let is_settled = job.input().parent.is_some()
                && by_task.get(&task).is_some_and(|it| it.has_succeeded() && !it.is_work_thrown_away());
            if !is_settled && self.tasks.as_ref().is_none_or(|tasks| tasks.contains(&task)) {
                by_task.insert(task, job);
            }
        }
        let current: HashSet<_> = by_task.values().map(|job| job.id).collect();
        jobs.retain(|job| current.contains(&job.id) || !job.has_ended());
        jobs
    }

    /// Whether one more notice may tell of `need`. A spent budget or a stall can stop every job of a plan, one by one.
    pub fn has_room_for(&self, need: &Need) -> bool {
        self.needs.iter().filter(|told| *told == need).count() < MOST_SEPARATE
    }

    /// Counts a notice that tells of `need`.
    pub fn count(&mut self, need: &Need) {
        self.needs.push(need.clone());
    }

    /// Whether `end` is news. Each new try of a stalled product ends in the same way.
    pub fn admit_end(&mut self, end: &PlanEnd) -> bool {
        let jobs = [&end.succeeded, &end.failed, &end.needs_person, &end.behind].into_iter().flatten();
        let states: Vec<_> =
            jobs.map(|job| format!("{} {} {:?}", job.id, job.status(), job.need())).collect();
        let last_end = fingerprint(states.iter().map(String::as_str));
        let is_news = last_end != self.last_end;
        if is_news {
            (self.last_end, self.needs) = (last_end, Vec::new());
        }
        is_news
    }
}

impl PlanEnd {
    /// The end of the plan that has these current `jobs`, none of which goes on by itself.
    pub fn of(jobs: Vec<Job>) -> Self {
        let mut end = Self::default();
        for job in jobs {
            if job.has_succeeded() {
                end.succeeded.push(job);
            } else if job.has_ended() {
                end.failed.push(job);
            } else if job.need().is_some() || job.is_finishing() {
                end.needs_person.push(job);
            } else {
                end.behind.push(job);
            }
        }
        end
    }

    /// How many tasks have each outcome.
    pub fn counts(&self) -> PlanCounts {
        let [succeeded, failed, needs_person, behind] =
            [&self.succeeded, &self.failed, &self.needs_person, &self.behind].map(Vec::len);
        PlanCounts {
            tasks: succeeded + failed + needs_person + behind,
            succeeded,
            failed,
            needs_person,
            behind,
        }
    }
}

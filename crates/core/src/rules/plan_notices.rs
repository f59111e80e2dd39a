//! What a person is told of a plan, which can have a thousand jobs.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::person_notices::MOST_SEPARATE;
use crate::{Job, base::id::fingerprint, job::Need, model::PlanCounts};

/// What a person has been told of one plan.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PlanNotices {
    /// The fingerprint of the last end that was told of.
    last_end: String,
    /// The need of each notice since that end.
    needs: Vec<Need>,
}

/// The newest job of each task of a plan, by what has come of it.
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
            *self = Self { last_end, needs: Vec::new() };
        }
        is_news
    }
}

impl PlanEnd {
    /// The end of the plan that has these `jobs`, oldest first, none of which goes on by itself.
    pub fn of(jobs: Vec<Job>) -> Self {
        let named = |job: Job| Some((job.input().plan.as_ref()?.name.clone(), job));
        let newest: BTreeMap<_, _> = jobs.into_iter().filter_map(named).collect();
        let mut newest: Vec<_> = newest.into_values().collect();
        newest.sort_by_key(|job| job.id);
        let mut end = Self::default();
        for job in newest {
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

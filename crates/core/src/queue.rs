//! One lane's unfinished jobs: which goes next, and which have changed since the last commit.

use std::collections::BTreeMap;

use crate::{
    Failure, Job, JobId, Status, Timestamp,
    job::{State, life::Readiness},
};

/// A lane's unfinished jobs, oldest first.
#[derive(Debug, Default)]
pub struct Queue {
    jobs: BTreeMap<JobId, Job>,
    /// The stored status of each job that has changed. A new job has none.
    changed: BTreeMap<JobId, Option<Status>>,
    running: Option<JobId>,
}

/// What a lane should do next.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Next {
    /// The job to start.
    pub start: Option<JobId>,
    /// When to look again.
    pub wake_at: Option<Timestamp>,
    /// Whether a job needs a person, so that whatever a person does is a reason to look again.
    pub is_parked: bool,
}

/// A job to commit.
#[derive(Debug)]
pub struct Change {
    /// Its status in the store, if it is there.
    pub was: Option<Status>,
    /// What it is now.
    pub job: Job,
    /// Whether its owner must be told.
    pub announce: bool,
}

impl Queue {
    /// A queue of jobs that are already stored.
    pub fn restore(jobs: Vec<Job>) -> Self {
        let running = jobs.iter().find_map(Job::running).map(|attempt| attempt.job);
        Self { jobs: jobs.into_iter().map(|job| (job.id, job)).collect(), changed: BTreeMap::new(), running }
    }

    /// Adds a new job.
    pub fn push(&mut self, job: Job) {
        self.changed.insert(job.id, None);
        self.jobs.insert(job.id, job);
    }

    /// How many jobs it has.
    pub fn len(&self) -> usize {
        self.jobs.len()
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.jobs.is_empty()
    }

    /// Its jobs, oldest first.
    pub fn iter(&self) -> impl Iterator<Item = &Job> {
        self.jobs.values()
    }

    /// A job, if it is here.
    pub fn get(&self, id: JobId) -> Option<&Job> {
        self.jobs.get(&id)
    }

    /// The job that has the lane.
    pub fn running(&self) -> Option<&Job> {
        self.get(self.running?)
    }

    /// Applies a transition to a job, if it is here.
    pub fn edit<T>(&mut self, id: JobId, transition: impl FnOnce(&mut Job) -> T) -> Option<T> {
        let job = self.jobs.get_mut(&id)?;
        self.changed.entry(id).or_insert(Some(job.status()));
        let result = transition(job);
        if job.running().is_some() {
            self.running = Some(id);
        } else if self.running == Some(id) {
            self.running = None;
        }
        Some(result)
    }

    /// Finds the oldest job that can start, asking `consider` about each in turn. Those that need a person
    /// are always asked about, so that none goes on saying so after the need has passed.
    pub fn next<E>(&mut self, mut consider: impl FnMut(&mut Job) -> Result<Readiness, E>) -> Result<Next, E> {
        let mut next = Next::default();
        let mut is_taken = self.running.is_some();
        for job in self.jobs.values_mut() {
            if job.has_ended() || (is_taken && !job.needs_person()) {
                continue;
            }
            let standing = |job: &Job| (job.state.clone(), job.quota.clone(), job.tier().cloned());
            let (was, before) = (job.status(), standing(job));
            let readiness = consider(job)?;
            if standing(job) != before {
                self.changed.entry(job.id).or_insert(Some(was));
            }
            let wake_at = match readiness {
                Readiness::Ready if is_taken => None,
                Readiness::Ready => {
                    (next.start, is_taken) = (Some(job.id), true);
                    None
                }
                Readiness::Later(time) => {
                    is_taken = true;
                    Some(time)
                }
                Readiness::Aside(time) => {
                    next.is_parked = true;
                    time
                }
            };
            next.wake_at = next.wake_at.into_iter().chain(wake_at).min();
        }
        Ok(next)
    }

    /// A kept job has shown that its product still needs a person. Callers who came since, and are waiting
    /// for an answer, get that one: a job of theirs that ran unwatched later would be a surprise.
    pub fn turn_away(&mut self, failure: &Failure, now: Timestamp) {
        let newcomers = self.jobs.values().filter(|job| job.state == State::Queued && job.order.foreground);
        for id in newcomers.filter(|job| !job.kept).map(|job| job.id).collect::<Vec<_>>() {
            self.edit(id, |job| job.give_up(failure.clone(), Status::Blocked, now));
        }
    }

    /// Hands over what must be committed, and lets go of the jobs that have ended.
    pub fn take_changes(&mut self) -> Vec<Change> {
        let take = |(id, was)| {
            let job = self.jobs.get_mut(&id)?;
            let announce = job.announce();
            let job = if job.has_ended() { self.jobs.remove(&id)? } else { job.clone() };
            Some(Change { was, job, announce })
        };
        std::mem::take(&mut self.changed).into_iter().filter_map(take).collect()
    }
}

//! One lane's unfinished jobs: which goes next, and which have changed since the last commit.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use crate::{
    Job, JobId, Status, Timestamp,
    job::{PersonNews, Readiness, State},
};

/// How often a lane that a person holds looks whether they have left. A process that is killed tells nobody.
const ATTACH_POLL: Duration = Duration::from_millis(250);

/// A lane's unfinished jobs, oldest first.
#[derive(Debug, Default)]
pub struct Queue {
    jobs: BTreeMap<JobId, Job>,
    /// The stored status of each job that has changed. A new job has none.
    changed: BTreeMap<JobId, Option<Status>>,
    running: Option<JobId>,
    /// The jobs whose work is still to be reviewed or landed.
    finishing: BTreeSet<JobId>,
    is_attached: bool,
    /// The jobs that were found to need a person, each with the time that might change that.
    parked: BTreeMap<JobId, Option<Timestamp>>,
}

/// What a lane should do next.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct NextStart {
    /// The job to start.
    pub start: Option<JobId>,
    /// When to look again.
    pub wake_at: Option<Timestamp>,
    /// Whether a job needs a person, so that whatever a person does is a reason to look again.
    pub is_parked: bool,
    /// Whether a job waits for another lane's.
    pub awaits_job: bool,
    /// The jobs whose work is to be landed.
    pub landing: Vec<JobId>,
}

/// A job to commit.
#[derive(Debug)]
pub struct ChangedJob {
    /// The job's status in the store, if it is there.
    pub was: Option<Status>,
    /// What the job is now.
    pub job: Job,
    /// Whether the job's owner must be told.
    pub announce: bool,
    /// What a person must be told.
    pub person_news: Option<PersonNews>,
}

impl Queue {
    /// A queue of jobs that are already stored.
    pub fn restore(jobs: Vec<Job>) -> Self {
        let running = jobs.iter().find_map(Job::running).map(|attempt| attempt.job);
        let finishing = jobs.iter().filter(|job| job.is_finishing()).map(|job| job.id).collect();
        Self {
            jobs: jobs.into_iter().map(|job| (job.id, job)).collect(),
            running,
            finishing,
            ..Self::default()
        }
    }

    /// Adds a new job.
    pub fn push(&mut self, job: Job) {
        self.changed.insert(job.id, None);
        self.jobs.insert(job.id, job);
    }

    /// Takes in a job that someone else has stored, unless it is here already or has ended.
    pub fn adopt(&mut self, job: Job) {
        if !job.has_ended() && !self.jobs.contains_key(&job.id) {
            self.jobs.insert(job.id, job);
        }
    }

    /// How many jobs it has.
    pub fn len(&self) -> usize {
        self.jobs.len()
    }

    /// Whether the queue has none.
    pub fn is_empty(&self) -> bool {
        self.jobs.is_empty()
    }

    /// The queue's jobs, oldest first.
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

    /// The job whose work is being reviewed or landed, unless that needs a person.
    pub fn finishing(&self) -> Option<&Job> {
        self.finishing.iter().filter_map(|id| self.get(*id)).find(|job| !job.needs_person())
    }

    /// Applies a transition to a job, if it is here.
    pub fn edit<T>(&mut self, id: JobId, transition: impl FnOnce(&mut Job) -> T) -> Option<T> {
        let job = self.jobs.get_mut(&id)?;
        self.changed.entry(id).or_insert(Some(job.status()));
        self.parked.remove(&id);
        let result = transition(job);
        _ = if job.is_finishing() { self.finishing.insert(id) } else { self.finishing.remove(&id) };
        if job.running().is_some() {
            self.running = Some(id);
        } else if self.running == Some(id) {
            self.running = None;
        }
        Some(result)
    }

    /// Notes whether a person is attached to the lane. No job starts while one is, and each says why.
    pub fn set_attached(&mut self, is_attached: bool) {
        self.is_attached = is_attached;
        for job in self.jobs.values_mut().filter(|job| job.run().lane_is_attached != is_attached) {
            self.changed.entry(job.id).or_insert(Some(job.status()));
            job.set_lane_attached(is_attached);
        }
    }

    /// Has the next search ask again about every job that needs a person, since conditions may have changed.
    pub fn recheck_parked(&mut self) {
        self.parked.clear();
    }

    /// Finds the oldest job that can start, asking `pass_gate` about each in turn. One that needs a person is
    /// asked about even while the lane is taken, but only once until the next [recheck](Self::recheck_parked).
    pub fn next<E>(
        &mut self,
        now: Timestamp,
        mut pass_gate: impl FnMut(&mut Job) -> Result<Readiness, E>,
    ) -> Result<NextStart, E> {
        let (mut next, mut aside) = (NextStart::default(), BTreeMap::new());
        next.wake_at = self.is_attached.then(|| now + ATTACH_POLL);
        // Another job could change the files that are being judged.
        let mut is_taken = self.running.is_some() || self.is_attached || self.finishing().is_some();
        for job in self.jobs.values_mut() {
            // Whether the job's parent needs a person, if that has been set aside.
            let behind = job.input().parent.and_then(|parent| aside.get(&parent).copied());
            next.awaits_job |= job.waits_for().is_some();
            next.landing.extend(job.is_landing().then_some(job.id));
            if job.is_finishing() && !job.needs_person() {
                continue;
            }
            if job.is_finishing() || matches!(job.state(), State::AwaitsJob { .. }) {
                aside.insert(job.id, job.needs_person());
                continue;
            }
            if behind == Some(false) && !job.has_ended() {
                if *job.state() == State::AwaitsEarlierJob {
                    self.changed.entry(job.id).or_insert(Some(job.status()));
                    job.queue_behind_earlier_job();
                }
                aside.insert(job.id, false);
                continue;
            }
            let is_behind = behind.is_some();
            if job.has_ended() || job.running().is_some() || (is_taken && !job.needs_person() && !is_behind) {
                continue;
            }
            let readiness = match self.parked.get(&job.id).filter(|time| time.is_none_or(|time| time > now)) {
                Some(time) if is_behind == (*job.state() == State::AwaitsEarlierJob) => {
                    Readiness::Skip(*time)
                }
                _ => {
                    let visible_state =
                        |job: &Job| (job.state().clone(), job.run().quota.clone(), job.tier().cloned());
                    let (was, before) = (job.status(), visible_state(job));
                    let readiness = if is_behind { job.await_earlier_job() } else { pass_gate(job)? };
                    if visible_state(job) != before {
                        self.changed.entry(job.id).or_insert(Some(was));
                    }
                    self.parked.remove(&job.id);
                    readiness
                }
            };
            let wake_at = match readiness {
                _ if job.has_ended() => None,
                Readiness::Ready => {
                    next.start = next.start.or((!is_taken).then_some(job.id));
                    is_taken = true;
                    None
                }
                Readiness::Later(time) => {
                    is_taken = true;
                    Some(time)
                }
                Readiness::Skip(time) => {
                    next.is_parked = true;
                    aside.insert(job.id, true);
                    self.parked.insert(job.id, time);
                    time
                }
            };
            next.wake_at = next.wake_at.into_iter().chain(wake_at).min();
        }
        Ok(next)
    }

    /// Hands over what must be committed, and lets go of the jobs that have ended.
    pub fn take_changes(&mut self) -> Vec<ChangedJob> {
        let take = |(id, was)| {
            let job = self.jobs.get_mut(&id)?;
            let (announce, person_news) = (job.take_due_notice(), job.take_person_news());
            let job = if job.has_ended() { self.jobs.remove(&id)? } else { job.clone() };
            Some(ChangedJob { was, job, announce, person_news })
        };
        std::mem::take(&mut self.changed).into_iter().filter_map(take).collect()
    }
}

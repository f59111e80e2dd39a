//! Which job a person has to deal with, so that one which waits behind it can go on.

use std::collections::HashMap;

use super::after::{self, WaitCause};
use crate::{
    Job, JobId, StoreResult, Timestamp,
    base::id::fingerprint,
    job::Standing,
    view::{JobRow, JobsProgress},
};

/// Where the jobs that belong to a job are looked up.
pub(crate) trait RelatedJobs {
    /// A job, unless it is absent or damaged.
    fn find(&self, id: JobId) -> StoreResult<Option<Job>>;

    /// The jobs that follow one up, or replace it.
    fn successors_of(&self, id: JobId) -> StoreResult<Vec<JobId>>;

    /// What has come of a job, with its follow-ups.
    fn standing(&self, id: JobId) -> StoreResult<Standing> {
        after::standing(id, |id| self.find(id), |id| self.successors_of(id))
    }
}

/// Finds causes, and remembers them, since a plan can be one long chain.
pub(crate) struct Causes<'a, R> {
    related: &'a R,
    known: HashMap<JobId, Option<JobId>>,
}

impl<'a, R: RelatedJobs> Causes<'a, R> {
    pub fn new(related: &'a R) -> Self {
        Self { related, known: HashMap::new() }
    }

    /// The job at the head of the line in which `job` is stuck, which may be itself. `None` if it goes on by itself.
    ///
    /// A job hears a moment later that the one before it has been approved or resumed, so its own word is not enough.
    pub fn of(&mut self, job: &Job) -> StoreResult<Option<JobId>> {
        let (mut line, mut job) = (Vec::new(), job.clone());
        let cause = loop {
            if let Some(known) = self.known.get(&job.id) {
                break *known;
            }
            // This also ends the search in records that wait for each other.
            self.known.insert(job.id, Some(job.id));
            line.push(job.id);
            if !job.has_ended() && !job.needs_person() {
                break None;
            }
            let related = self.related;
            let next = match after::wait_cause(&job, |id| related.find(id), |id| related.successors_of(id))? {
                WaitCause::Gone => break None,
                WaitCause::Job(next) => related.find(next)?,
                // A follow-up also waits for its parent, but only until that has ended.
                WaitCause::Own => match job.waits_for().map(|id| related.find(id)).transpose()?.flatten() {
                    Some(parent) if parent.has_ended() => break None,
                    parent => parent,
                },
            };
            match next {
                Some(next) => job = next,
                None => break Some(job.id),
            }
        };
        self.known.extend(line.into_iter().map(|id| (id, cause)));
        Ok(cause)
    }
}

/// How far `jobs` have got, for someone who waits for all of them.
pub(crate) fn progress(
    related: &impl RelatedJobs,
    jobs: &[Job],
    now: Timestamp,
) -> StoreResult<JobsProgress> {
    let (mut causes, mut is_settled) = (Causes::new(related), true);
    for job in jobs {
        is_settled = is_settled && causes.of(job)?.is_some();
    }
    let jobs: Vec<_> = jobs.iter().map(|job| JobRow::of(job, now)).collect();
    Ok(JobsProgress { version: fingerprint([format!("{is_settled} {jobs:?}").as_str()]), jobs, is_settled })
}

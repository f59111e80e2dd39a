//! Whether a plan has got as far as it can by itself.

use std::collections::HashSet;

use crate::{
    Job, JobId,
    job::{Standing, State},
};

/// A job among those of `tasks`, or among those that they wait for, that goes on with no person's help. A job that is
/// marked as stuck does if what it waits for has changed, and its lane has yet to hear of that.
pub fn job_that_goes_on<E>(
    tasks: &[Standing],
    mut find: impl FnMut(JobId) -> Result<Option<Job>, E>,
    mut standing: impl FnMut(JobId) -> Result<Standing, E>,
) -> Result<Option<JobId>, E> {
    let (mut unread, mut seen) = (Vec::new(), HashSet::new());
    for task in tasks {
        match *task {
            Standing::Succeeded(_) => {}
            Standing::Pending(job) => return Ok(Some(job)),
            Standing::Stuck(job) => unread.push(job),
        }
    }
    while let Some(id) = unread.pop() {
        if !seen.insert(id) {
            continue;
        }
        let Some(job) = find(id)?.filter(|job| job.has_succeeded() || !job.has_ended()) else { continue };
        let stuck_on = match (job.state(), job.awaited_jobs().first(), job.waits_for()) {
            _ if !job.needs_person() => None,
            (State::AwaitsJob { .. }, Some(first), _) => match standing(*first)? {
                Standing::Stuck(other) => Some(other),
                _ => None,
            },
            (.., Some(other)) => find(other)?.filter(Job::needs_person).map(|other| other.id),
            (.., None) => continue,
        };
        match stuck_on {
            Some(other) => unread.push(other),
            None => return Ok(Some(id)),
        }
    }
    Ok(None)
}

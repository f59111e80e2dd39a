//! Whether a plan has got as far as it can by itself.

use std::collections::HashSet;

use crate::{
    Job, JobId,
    job::Standing,
    rules::after::{WaitCause, wait_cause},
};

/// A job among those of `tasks`, or among those that they wait for, that goes on with no person's help. A job that is
/// marked as stuck does if what it waits for has changed, and its lane has yet to hear of that.
pub fn job_that_goes_on<E>(
    tasks: &[Standing],
    mut find: impl FnMut(JobId) -> Result<Option<Job>, E>,
    mut successors: impl FnMut(JobId) -> Result<Vec<JobId>, E>,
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
        if !job.needs_person() {
            return Ok(Some(id));
        }
        match wait_cause(&job, &mut find, &mut successors)? {
            WaitCause::Own => {}
            WaitCause::Job(cause) => unread.push(cause),
            WaitCause::Gone => return Ok(Some(id)),
        }
    }
    Ok(None)
}

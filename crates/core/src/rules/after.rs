//! Whether the job that another waits for has succeeded, itself or through a follow-up.

use crate::{
    Job, JobId,
    job::{Standing, State},
};

/// The standing of the job `id`. `find` gives a job, and `successors` the jobs that follow one up or replace it.
pub fn standing<E>(
    id: JobId,
    mut find: impl FnMut(JobId) -> Result<Option<Job>, E>,
    mut successors: impl FnMut(JobId) -> Result<Vec<JobId>, E>,
) -> Result<Standing, E> {
    let Some(named) = find(id)? else { return Ok(Standing::Stuck(id)) };
    let (mut pending, mut thrown_away, mut newest) = (None, None, id);
    // Each job comes with the task that it has to match, which a replacement or a person's follow-up sets anew.
    let mut unread = vec![(named.clone(), named)];
    while let Some((job, task)) = unread.pop() {
        let stands_in = job.stands_in_for(&task);
        if stands_in {
            if job.has_succeeded() && !job.is_work_thrown_away() {
                return Ok(Standing::Succeeded(job.id));
            }
            thrown_away = thrown_away.max(job.has_succeeded().then_some(job.id));
            pending = pending.or((!job.has_ended() && !job.needs_person()).then_some(job.id));
            newest = newest.max(job.id);
        }
        let task = if stands_in && job.spec().owner.is_none() { &job } else { &task };
        for next in successors(job.id)?.into_iter().filter(|next| *next > job.id) {
            unread.extend(find(next)?.map(|next| (next, task.clone())));
        }
    }
    // A success whose work was thrown away counts only until the task is taken up again.
    let ended =
        if thrown_away == Some(newest) { Standing::Succeeded(newest) } else { Standing::Stuck(newest) };
    Ok(pending.map_or(ended, Standing::Pending))
}

/// Why a job whose record says that it needs a person does.
pub(super) enum WaitCause {
    /// The job waits for no other.
    Own,
    /// The job waits for this one, which has failed or needs a person.
    Job(JobId),
    /// What the job waited for has changed, and its lane has yet to hear of that.
    Gone,
}

pub(super) fn wait_cause<E>(
    job: &Job,
    mut find: impl FnMut(JobId) -> Result<Option<Job>, E>,
    successors: impl FnMut(JobId) -> Result<Vec<JobId>, E>,
) -> Result<WaitCause, E> {
    Ok(match (job.state(), job.awaited_jobs()) {
        (State::InReview { job: review, .. }, _) => {
            find(*review)?.filter(Job::needs_person).map_or(WaitCause::Gone, |it| WaitCause::Job(it.id))
        }
        (State::AwaitsJob { .. }, [first, ..]) => match standing(*first, find, successors)? {
            Standing::Stuck(cause) => WaitCause::Job(cause),
            _ => WaitCause::Gone,
        },
        _ => WaitCause::Own,
    })
}

//! Whether the job that another waits for has succeeded, itself or through a follow-up.

use crate::{
    Job, JobId,
    job::{Standing, State},
};

/// How far a chain of jobs is followed to its cause. Without a bound, a look at each of them would be quadratic.
const LINKS_FOLLOWED: usize = 32;

/// The standing of the job `id`. `find` gives a job, and `successors` the jobs that follow one up or replace it.
pub fn standing<E>(
    id: JobId,
    mut find: impl FnMut(JobId) -> Result<Option<Job>, E>,
    mut successors: impl FnMut(JobId) -> Result<Vec<JobId>, E>,
) -> Result<Standing, E> {
    let Some(named) = find(id)? else { return Ok(Standing::Stuck(id)) };
    let (mut pending, mut newest) = (None, id);
    // Each job comes with the task that it has to match, which a replacement sets anew.
    let mut unread = vec![(named.clone(), named)];
    while let Some((job, task)) = unread.pop() {
        if job.stands_in_for(&task) {
            if job.has_succeeded() {
                return Ok(Standing::Succeeded(job.id));
            }
            pending = pending.or((!job.has_ended() && !job.needs_person()).then_some(job.id));
            newest = newest.max(job.id);
        }
        let task = if job.input().replaces.is_some() { &job } else { &task };
        for next in successors(job.id)?.into_iter().filter(|next| *next > job.id) {
            unread.extend(find(next)?.map(|next| (next, task.clone())));
        }
    }
    Ok(pending.map_or(Standing::Stuck(newest), Standing::Pending))
}

/// Whether `job`, whose record says that the job it waits for is stuck, will hear that this is no longer so. That news
/// takes a moment for each job on its way, and whoever has just mended the cause should not be told the old.
pub fn is_about_to_go_on<E>(
    job: &Job,
    mut find: impl FnMut(JobId) -> Result<Option<Job>, E>,
    mut successors: impl FnMut(JobId) -> Result<Vec<JobId>, E>,
) -> Result<bool, E> {
    let mut job = job.clone();
    for _ in 0..LINKS_FOLLOWED {
        let awaited = match (job.state(), job.awaited_jobs()) {
            (State::InReview { job: review, .. }, _) => {
                return Ok(find(*review)?.is_none_or(|it| !it.needs_person()));
            }
            (State::AwaitsJob { .. }, [first, ..]) => *first,
            _ => break,
        };
        let Standing::Stuck(cause) = standing(awaited, &mut find, &mut successors)? else { return Ok(true) };
        let Some(cause) = find(cause)? else { break };
        job = cause;
    }
    Ok(false)
}

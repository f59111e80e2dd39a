//! The jobs of a lane that wait for another job: one that they start after, or their review.

use laneway_core::{
    Error, Job, JobId, Result, StoreResult,
    job::{State, TextKind},
    prompt::review::{self, WorkUnderReview},
    records::Batch,
    rules::after,
};

use super::{LaneActor, Message};

/// How many of the earlier jobs in a worktree a review is told of.
const EARLIER_PACKETS: usize = 8;

impl LaneActor {
    /// Brings the jobs up to date whose awaited jobs may have changed, and has each looked at again when they next do.
    pub(super) fn look_at_awaited_jobs(&mut self, batch: &Batch) -> StoreResult<()> {
        for id in std::mem::take(&mut self.to_look_again) {
            let Some(known) = self.queue.get(id).filter(|job| job.waits_for().is_some()) else { continue };
            let mut job = known.clone();
            if let State::InReview { job: review, .. } = *job.state() {
                let review = self.find_and_watch(review, id)?;
                // A review's queue finds it in the store when it is first woken.
                if let Some(queue) =
                    review.as_ref().filter(|it| *it.state() == State::Queued).map(Job::address)
                {
                    let lanes = self.needs.lanes.clone();
                    tokio::spawn(async move { lanes.wake(&queue).await });
                }
                let answer =
                    review.as_ref().map(|review| batch.text(review, TextKind::Result)).transpose()?;
                job.take_review(review.as_ref(), &answer.flatten().unwrap_or_default(), self.now());
            }
            while let (State::AwaitsJob { .. }, Some(&first)) = (job.state(), job.awaited_jobs().first()) {
                let successors = |earlier| self.needs.records.successors(earlier);
                job.take_standing(after::standing(
                    first,
                    |other| self.find_and_watch(other, id),
                    successors,
                )?);
                if job.awaited_jobs().first() == Some(&first) {
                    break;
                }
            }
            if job != *known {
                self.queue.edit(id, |known| *known = job);
            }
        }
        Ok(())
    }

    /// Has a review cancelled whose `author` has ended first, since nobody would read it.
    pub(super) fn cancel_review_of(&self, author: &Job) {
        let last = author.output().review.as_ref().and_then(|review| review.jobs.last());
        let review = last.and_then(|id| self.needs.records.job(*id).ok().flatten());
        if let Some(review) = review.filter(|review| !review.has_ended()) {
            let lanes = self.needs.lanes.clone();
            tokio::spawn(async move { lanes.cancel(&review.address(), &[review.id]).await });
        }
    }

    /// The job `id` as it is stored. The watch begins before the read, so that no change is missed.
    fn find_and_watch(&self, id: JobId, waiter: JobId) -> StoreResult<Option<Job>> {
        let myself = self.myself.clone();
        self.needs
            .watchers
            .on_next_change(id, waiter, move || drop(myself.cast(Message::AwaitedChanged(waiter))));
        let job = self.needs.records.batch().job(id)?;
        if job.as_ref().is_some_and(|job| job.has_succeeded()) {
            self.needs.watchers.stop_waiting(id, waiter);
        }
        Ok(job)
    }

    /// Puts the review of the job `id` in `batch`, if one is due, so that it is stored with the wait for it.
    pub(super) fn add_review_if_due(&mut self, batch: &mut Batch, id: JobId) -> StoreResult<()> {
        let Some(author) = self.queue.get(id).filter(|job| *job.state() == State::ReviewDue) else {
            return Ok(());
        };
        let (review, now) = (self.make_review(batch, author), self.now());
        self.queue.edit(id, |job| job.begin_review(review, now));
        // This is handled after the commit, when the review is there to be watched.
        let _ = self.myself.cast(Message::AwaitedChanged(id));
        Ok(())
    }

    fn make_review(&self, batch: &mut Batch, author: &Job) -> Result<JobId> {
        let Some(reviewer) = &author.input().reviewer else { return Err(Error::Stopped) };
        reviewer.check_can_read(author.spec().executor.machine(), author.worktree().is_some())?;
        let work = WorkUnderReview {
            author,
            packets: self.packets_of_work(batch, author)?,
            answer: batch.text(author, TextKind::Result)?.unwrap_or_default(),
            diff: batch.text(author, TextKind::Diff)?,
        };
        let (id, dir) = self.job_factory().next_id(&reviewer.lane_directory)?;
        let mut review = author.review_job(reviewer, id, dir, self.now());
        let packet = batch.put_text(id, TextKind::Packet, &review::render(&review, reviewer, &work));
        review.set_texts(batch.put_text(id, TextKind::Task, &review::task(author)), packet);
        batch.put_job(None, &review);
        self.needs.secrets.keep(id, &self.needs.secrets.of(author.id));
        Ok(id)
    }

    /// The packets of `author` and of the jobs before it in its worktree, whose work its diff holds too.
    fn packets_of_work(&self, batch: &Batch, author: &Job) -> StoreResult<Vec<String>> {
        let sharers = author.worktree().map(|worktree| self.needs.records.sharers(worktree)).transpose()?;
        let earlier = sharers.iter().flatten().filter(|job| job.id < author.id).take(EARLIER_PACKETS);
        earlier.chain([author]).filter_map(|job| batch.text(job, TextKind::Packet).transpose()).collect()
    }
}

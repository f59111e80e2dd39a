//! How a lane's queue changes when there is news of an attempt.

use laneway_core::{
    AttemptId, Job, JobId, StoreResult, Timestamp,
    job::TextKind,
    model::{AttemptEnd, AttemptSummary, Ending, Exchange, QuotaReading, config, stall::stalled_products},
    records::Batch,
};

use super::LaneActor;
use crate::attempt::AttemptNews;

impl LaneActor {
    pub(super) async fn take_news(
        &mut self,
        batch: &mut Batch,
        attempt: AttemptId,
        news: AttemptNews,
    ) -> StoreResult<()> {
        if self.queue.running().and_then(Job::running) != Some(attempt) {
            return Ok(());
        }
        match news {
            AttemptNews::Progress(report) => {
                self.note_reading(batch, attempt, report.quota.clone())?;
                self.note_spending(attempt.job, &report)?;
                self.queue.edit(attempt.job, |job| job.note_pid_thread_warnings(&report));
                return Ok(());
            }
            AttemptNews::Callback(entry) => {
                let report = self.queue.edit(attempt.job, |job| job.take_callback(&entry)).flatten();
                return report.map_or(Ok(()), |(kind, text)| self.tell_parent(batch, kind, text));
            }
            // The lanes behind it would wait without a word, where they could be told or move to another tier.
            AttemptNews::OutOfReach => {
                self.permit = None;
                return Ok(());
            }
            AttemptNews::InReach => {
                let product = self.queue.running().map(|job| job.spec().executor.name());
                self.permit =
                    product.map(|it| self.needs.worker_limits.acquire_running(it.as_str(), &self.waker));
                return Ok(());
            }
            AttemptNews::Ended(end, at) => {
                self.note_reading(batch, attempt, end.summary.quota.clone())?;
                self.note_spending(attempt.job, &end.summary)?;
                self.finish(batch, attempt.job, *end, at).await?;
                self.add_review_if_due(batch, attempt.job)?;
            }
            AttemptNews::NeverBegun => {
                let now = self.now();
                self.queue.edit(attempt.job, |job| job.unstart(now));
            }
        }
        // The lane goes to the back of those that wait for its product, so that a long queue starves no other.
        // A job that lands keeps its place. The next then starts from its commit, and work does not pile up unlanded.
        self.attempt = None;
        self.permit.take_if(|_| !self.queue.get(attempt.job).is_some_and(Job::is_landing));
        Ok(())
    }

    async fn finish(
        &mut self,
        batch: &mut Batch,
        id: JobId,
        mut end: AttemptEnd,
        at: Timestamp,
    ) -> StoreResult<()> {
        if let Some(claim) = &self.claim {
            claim.end_writing();
        }
        if self.queue.get(id).and_then(|job| job.input().project.as_ref()).is_some_and(|it| it.is_checkout) {
            let others = batch.take_overlaps(id)?;
            self.queue.edit(id, |job| job.note_other_writers(&others));
        }
        let Some(job) = self.queue.get(id) else { return Ok(()) };
        let (product, account) = (job.spec().executor.product().cloned(), job.run().account.clone());
        let config = self.needs.config.last_valid();
        let settings = config.as_ref().ok().and_then(|config| config.product(product.as_ref()?));
        if let Some(session) = end.summary.thread.as_ref().filter(|_| end.ending == Ending::Answered)
            && let Some(product) = settings.filter(|product| product.traits.needs_history)
        {
            let prompt = self.brief(batch, job, &product.traits)?.prompt;
            batch.push_exchange(session, &Exchange { prompt, answer: end.answer.clone() })?;
        }
        let mut thread = batch.thread(job)?;
        thread.absorb(job, &end);
        batch.put_thread(job, &thread)?;
        end.answer = job.result_with_repair(batch.text(job, TextKind::Result)?.as_deref(), end.answer);
        let end = &end;
        batch.put_text(id, TextKind::Result, &end.answer);
        batch.put_text(id, TextKind::Diff, &end.diff);

        // This comes first, so that a child does not move to a tier that is stalled as well.
        match (&end.ending, &product) {
            (Ending::Failed(failure), Some(product)) => {
                let all = config.as_ref().map_or(&[][..], |config| &config.products);
                for stalled in stalled_products(product, failure, all) {
                    self.needs.products.set_stall(stalled, &account, failure);
                }
            }
            (Ending::Answered, Some(product)) if self.needs.products.clear_stall(product, &account) => {
                let lanes = self.needs.lanes.clone();
                tokio::spawn(async move { lanes.wake_parked().await });
            }
            _ => {}
        }

        let retry_delay =
            config.as_ref().map_or(config::Limits::DEFAULT_RETRY_DELAY, |config| config.limits.retry_delay);
        if self.is_child() {
            self.finish_routed(batch, id, end, retry_delay, at).await?;
        } else {
            self.queue.edit(id, |job| job.finish_attempt(end, retry_delay, at));
        }
        Ok(())
    }

    fn note_spending(&self, id: JobId, summary: &AttemptSummary) -> StoreResult<()> {
        let job = self.queue.get(id).filter(|job| !job.input().budgets.is_empty());
        job.map_or(Ok(()), |job| self.needs.budgets.note(job, &job.spending_with(summary)))
    }

    fn note_reading(&self, batch: &mut Batch, id: AttemptId, news: Option<QuotaReading>) -> StoreResult<()> {
        let Some(job) = news.as_ref().and(self.queue.get(id.job)) else { return Ok(()) };
        let (product, account) = (job.spec().executor.name(), &job.run().account);
        if let Some(known) = self.needs.products.merge_reading(&product, account, news)? {
            batch.put_reading(&product, account, &known);
        }
        Ok(())
    }
}

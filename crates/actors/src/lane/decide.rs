//! How a lane's queue changes when there is news of an attempt.

use std::sync::Arc;

use laneway_core::{
    AttemptId, FailureKind, Job, JobId, ProductId, StoreError, Timestamp,
    job::TextKind,
    model::{
        attempt::{AttemptEnd, Ending},
        config,
        quota::QuotaReading,
        turn::Exchange,
    },
    records::Batch,
};

use super::{Lane, wake_parked};
use crate::{attempt::News, checkouts::Claim, now};

impl Lane {
    pub(super) async fn hear(
        &mut self,
        batch: &mut Batch,
        attempt: AttemptId,
        news: News,
    ) -> Result<(), StoreError> {
        if self.queue.running().and_then(Job::running) != Some(attempt) {
            return Ok(());
        }
        match news {
            News::Progress(report) => {
                self.note_reading(batch, attempt, report.quota.clone())?;
                self.queue.edit(attempt.job, |job| job.observe(&report));
                return Ok(());
            }
            News::Callback(entry) => {
                let report = self.queue.edit(attempt.job, |job| job.hear(&entry)).flatten();
                return report.map_or(Ok(()), |(kind, text)| self.write_to_parent(batch, kind, text));
            }
            // The lanes behind it would wait without a word, where they could be told or move to another tier.
            News::OutOfReach => {
                self.ticket = None;
                return Ok(());
            }
            News::InReach => {
                let product = self.queue.running().map(|job| job.order.product.as_str());
                self.ticket = product.map(|product| self.context.workers.jump(product, &self.bell));
                return Ok(());
            }
            News::Ended(end, at) => {
                self.note_reading(batch, attempt, end.report.quota.clone())?;
                self.finish(batch, attempt.job, *end, at).await?;
            }
            News::NeverBegun => drop(self.queue.edit(attempt.job, |job| job.unstart(now()))),
        }
        // The lane goes to the back of its product's line, so that a long queue starves no other.
        (self.following, self.ticket) = (None, None);
        Ok(())
    }

    async fn finish(
        &mut self,
        batch: &mut Batch,
        id: JobId,
        mut end: AttemptEnd,
        at: Timestamp,
    ) -> Result<(), StoreError> {
        self.checkout.iter().for_each(Claim::end_writing);
        if self.queue.get(id).is_some_and(|job| job.project.as_ref().is_some_and(|it| it.is_checkout)) {
            let others = batch.take_overlaps(id)?;
            self.queue.edit(id, |job| job.note_other_writers(&others));
        }
        let Some(job) = self.queue.get(id) else { return Ok(()) };
        let (product, account) = (job.order.product.clone(), job.account.clone());
        let config = self.context.working_config();
        let settings = config.as_ref().ok().and_then(|config| config.product(&product));
        if let Some(session) = end.report.thread.as_ref().filter(|_| end.ending == Ending::Answered)
            && let Some(product) = settings.filter(|product| product.traits.needs_history)
        {
            let prompt = self.brief(batch, job, &product.traits)?.prompt;
            batch.push_exchange(session, &Exchange { prompt, answer: end.answer.clone() })?;
        }
        let mut thread = batch.thread(job)?;
        thread.absorb(job, &end);
        batch.put_thread(job, &thread)?;
        end.answer = job.result_after(batch.text(job, TextKind::Result)?.as_deref(), end.answer);
        let end = &end;
        batch.put_text(id, TextKind::Result, &end.answer);
        batch.put_text(id, TextKind::Diff, &end.diff);

        // This comes first, so that a child does not move to a tier that is stalled as well.
        match &end.ending {
            Ending::Failed(failure) if failure.kind.stalls_product() && product != ProductId::host() => {
                let all = config.iter().flat_map(|config| &config.products).map(|other| &other.id);
                let is_cut_off = |other: &&ProductId| {
                    failure.kind == FailureKind::Unreachable && other.machine() == product.machine()
                };
                all.filter(is_cut_off)
                    .chain([&product])
                    .for_each(|id| self.context.products.set_stall(id, &account, failure));
            }
            Ending::Answered if self.context.products.clear_stall(&product, &account) => {
                let context = Arc::clone(&self.context);
                tokio::spawn(async move { wake_parked(&context).await });
            }
            _ => {}
        }

        let retry_delay =
            config.as_ref().map_or(config::Limits::DEFAULT_RETRY_DELAY, |config| config.limits.retry_delay);
        if self.id.is_child() {
            self.finish_routed(batch, id, end, retry_delay, at).await?;
        } else {
            self.queue.edit(id, |job| job.finish(end, retry_delay, at));
        }
        Ok(())
    }

    fn note_reading(
        &self,
        batch: &mut Batch,
        attempt: AttemptId,
        reading: Option<QuotaReading>,
    ) -> Result<(), StoreError> {
        let Some(Job { order, account, .. }) = reading.as_ref().and(self.queue.get(attempt.job)) else {
            return Ok(());
        };
        if let Some(known) = self.context.products.reading(&order.product, account, reading)? {
            batch.put_reading(&order.product, account, &known);
        }
        Ok(())
    }
}

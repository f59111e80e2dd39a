//! How a lane's queue changes when a job arrives, and when there is news of an attempt.

use std::{path::PathBuf, sync::Arc, time::Duration};

use laneway_core::{
    AttemptId, Error, Job, JobId, ProductId, StoreError, Timestamp,
    admission::Admission,
    config::{self, Product},
    driver::Exchange,
    environment::{Environment, Vars},
    event::{End, Ending},
    job::TextKind,
    limits,
    packet::{self, Attachments},
    quota::Reading,
    records::Batch,
    supa::child::Child,
    task::Task,
};

use super::{Lane, wake_parked};
use crate::{attempt::News, now};

/// A burst of background submissions tries a stalled product no more often than this.
const STALL_REST: Duration = Duration::from_secs(5);

/// A checked task, with everything that had to be read for it.
pub(crate) struct Submission {
    pub task: Task,
    pub admission: Admission,
    /// Its lane and product, unless it is routed.
    pub worker: Option<(config::Lane, Product)>,
    /// The child that it spawns.
    pub child: Option<Child>,
    pub lane_directory: PathBuf,
    pub attachments: Attachments,
    /// Its environment for each product that it can go to, with the fingerprint.
    pub environments: Vec<(ProductId, String, Environment)>,
    pub secrets: Vars,
}

impl Lane {
    /// Queues a submission's job, unless it has one already. On an error the queue is as it was.
    pub(super) fn admit(&mut self, batch: &mut Batch, submission: &Submission) -> Result<JobId, Error> {
        let Submission { task, admission, .. } = submission;
        let (context, order) = (&self.context, &admission.order);
        if let Some(job) = context.records.submitted(&order.request)? {
            return Ok(job.id);
        }
        if self.queue.len() >= limits::QUEUE_JOBS {
            return Err(Error::QueueFull { lane: self.id.clone() });
        }
        let mut job = loop {
            let id = context.next_id();
            if let Some(dir) = context.ports.files.claim(&submission.lane_directory, id)? {
                break admission.job(id, dir, now());
            }
        };
        let worker = submission.worker.as_ref().map(|(lane, product)| (lane, product));
        let packet = packet::render(&job, task, worker, &submission.attachments);
        job.task = batch.put_text(job.id, TextKind::Task, &task.text);
        job.packet = batch.put_text(job.id, TextKind::Packet, &packet);
        for (_, fingerprint, environment) in &submission.environments {
            batch.put_environment(fingerprint, environment)?;
        }
        submission.child.iter().for_each(|child| batch.put_child(child));
        context.secrets.keep(job.id, &submission.secrets);
        // Whoever sends new work may well have just fixed what stalled the product.
        job.kept = context.products.stall(&order.product).is_some() && !order.foreground;
        if context.products.hasten(&order.product, if order.foreground { Duration::ZERO } else { STALL_REST })
        {
            self.queue.review();
        }
        let id = job.id;
        self.queue.push(job);
        Ok(id)
    }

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
            News::Ended(end, at) => {
                self.note_reading(batch, attempt, end.report.quota.clone())?;
                self.finish(batch, attempt.job, &end, at).await?;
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
        end: &End,
        at: Timestamp,
    ) -> Result<(), StoreError> {
        let Some(job) = self.queue.get(id) else { return Ok(()) };
        let product = job.order.product.clone();
        let mut thread = batch.thread(job)?;
        thread.absorb(job, end);
        batch.put_thread(job, &thread);
        batch.put_text(id, TextKind::Result, &end.answer);
        let config = self.context.working_config();
        let settings = config.as_ref().ok().and_then(|config| config.product(&product));
        if let Some(session) = end.report.thread.as_ref().filter(|_| end.ending == Ending::Answered)
            && settings.is_some_and(|product| product.protocol.needs_history())
        {
            let prompt = batch.text(job, TextKind::Packet)?.unwrap_or_default();
            batch.push_exchange(session, &Exchange { prompt, answer: end.answer.clone() })?;
        }

        let retry_delay =
            config.map_or(config::Limits::DEFAULT_RETRY_DELAY, |config| config.limits.retry_delay);
        if self.id.is_child() {
            self.finish_routed(batch, id, end, retry_delay, at).await?;
        } else {
            self.queue.edit(id, |job| job.finish(end, retry_delay, at));
        }
        match &end.ending {
            Ending::Failed(failure) if failure.kind.stalls_product() && product != ProductId::host() => {
                self.context.products.set_stall(&product, failure);
            }
            Ending::Answered if self.context.products.clear_stall(&product) => {
                let context = Arc::clone(&self.context);
                tokio::spawn(async move { wake_parked(&context).await });
            }
            _ => {}
        }
        Ok(())
    }

    fn note_reading(
        &self,
        batch: &mut Batch,
        attempt: AttemptId,
        reading: Option<Reading>,
    ) -> Result<(), StoreError> {
        let Some(product) = reading.as_ref().and(self.queue.get(attempt.job)).map(|job| &job.order.product)
        else {
            return Ok(());
        };
        self.context
            .products
            .reading(product, reading)?
            .iter()
            .for_each(|newest| batch.put_reading(product, newest));
        Ok(())
    }
}

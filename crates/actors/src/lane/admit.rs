//! How a submission becomes a job in a lane's queue.

use std::{path::PathBuf, time::Duration};

use laneway_core::{
    Error, Job, JobId, ProductId, StoreError,
    base::limits,
    job::TextKind,
    model::{
        child::Child,
        config::{self, Product},
        environment::{Environment, Vars},
        quota::Account,
        task::Task,
    },
    prompt::packet::{self, Attachments},
    records::Batch,
    rules::admission::Admission,
};

use super::Lane;
use crate::{context::Context, now};

/// A burst of background submissions tries a stalled product no more often than this.
const STALL_REST: Duration = Duration::from_secs(5);

/// A checked task, with everything that had to be read for it.
pub(crate) struct Submission {
    pub task: Task,
    pub admission: Admission,
    /// The job's lane and product, unless it is routed.
    pub worker: Option<(config::Lane, Product)>,
    /// The child that the job spawns.
    pub child: Option<Child>,
    pub lane_directory: PathBuf,
    pub attachments: Attachments,
    /// The job's environment for each product that it can go to, with the fingerprint.
    pub environments: Vec<(ProductId, String, Environment)>,
    pub secrets: Vars,
}

impl Submission {
    /// Makes the job's job for a lane that has `queued` others, and puts all but the job itself in `batch`.
    pub fn make_job(&self, context: &Context, batch: &mut Batch, queued: usize) -> Result<Job, Error> {
        let Self { task, admission, .. } = self;
        let order = &admission.order;
        if queued >= limits::QUEUE_JOBS {
            return Err(Error::QueueFull { lane: order.lane.clone() });
        }
        let mut job = loop {
            let id = context.next_id();
            if let Some(dir) = context.ports.files.claim(&self.lane_directory, id)? {
                break admission.job(id, dir, now());
            }
        };
        let worker = self.worker.as_ref().map(|(lane, product)| (lane, product));
        let packet = packet::render(&job, task, worker, &self.attachments);
        job.task = batch.put_text(job.id, TextKind::Task, &task.text);
        job.packet = batch.put_text(job.id, TextKind::Packet, &packet);
        for (_, fingerprint, environment) in &self.environments {
            batch.put_environment(fingerprint, environment)?;
        }
        self.child.iter().for_each(|child| batch.put_child(child));
        context.secrets.keep(job.id, &self.secrets);
        job.kept =
            context.products.stall(&order.product, &self.account(context)).is_some() && !order.foreground;
        Ok(job)
    }

    /// The account that the job's lane's worker would use.
    fn account(&self, context: &Context) -> Account {
        let Some(((_, product), (_, _, environment))) = self.worker.as_ref().zip(self.environments.first())
        else {
            return Account::default();
        };
        context
            .ports
            .products
            .account(product, &environment.complete(product, |name| self.secrets.0.get(name).cloned()))
    }
}

impl Lane {
    /// Queues a submission's job, unless it has one already. On an error the queue is as it was.
    pub(super) fn admit(&mut self, batch: &mut Batch, submission: &Submission) -> Result<JobId, Error> {
        if let Some(job) = self.context.records.submitted(&submission.admission.order.request)? {
            return Ok(job.id);
        }
        let job = submission.make_job(&self.context, batch, self.queue.len())?;
        let id = job.id;
        self.retry_product(&job);
        self.queue.push(job);
        Ok(id)
    }

    /// Queues a job that is stored already.
    pub(super) fn adopt(&mut self, id: JobId) -> Result<(), StoreError> {
        if let Some(job) = self.context.records.job(id)? {
            self.retry_product(&job);
            self.queue.adopt(job);
            // Its owner may have to be told that it is held.
            self.queue.edit(id, |_| ());
        }
        Ok(())
    }

    /// Whoever sends new work may well have just fixed what stalled the product.
    fn retry_product(&mut self, Job { order, .. }: &Job) {
        if self
            .context
            .products
            .retry_now(&order.product, if order.foreground { Duration::ZERO } else { STALL_REST })
        {
            self.queue.review();
        }
    }
}

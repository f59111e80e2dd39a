//! How a submission becomes a job in a lane's queue.

use std::path::{Path, PathBuf};

use laneway_core::{
    Error, Job, JobId, ProductId, Result, StoreResult, Timestamp,
    base::limits,
    job::TextKind,
    model::{Child, Environment, Product, StallRetryCause, Task, Vars, config},
    ports::Files,
    prompt::{Attachments, packet},
    records::Batch,
    rules::Admission,
};

use super::{LaneActor, Needs};
use crate::shared::{Ids, ProductStates, Secrets};

/// A checked task, with everything that had to be read for it.
#[derive(Clone)]
pub(crate) struct Submission {
    pub task: Task,
    pub admission: Admission,
    /// The job's lane and product, unless it is routed.
    pub fixed_lane: Option<(config::Lane, Product)>,
    /// The child that the job spawns.
    pub child: Option<Child>,
    pub lane_dir: PathBuf,
    pub attachments: Attachments,
    /// The job's environment for each product that it can go to, with the fingerprint.
    pub environments: Vec<(ProductId, String, Environment)>,
    pub secrets: Vars,
}

/// What it takes to make the job of a submission.
pub(crate) struct JobFactory<'a> {
    pub ids: &'a Ids,
    pub files: &'a dyn Files,
    pub products: &'a ProductStates,
    pub secrets: &'a Secrets,
    pub now: Timestamp,
}

impl JobFactory<'_> {
    /// A new job's id, with the directory that has been made for it in `lane_dir`.
    pub fn next_id(&self, lane_dir: &Path) -> Result<(JobId, PathBuf)> {
        loop {
            let id = self.ids.next_job();
            if let Some(dir) = self.files.create_job_dir(lane_dir, id)? {
                return Ok((id, dir));
            }
        }
    }

    /// Makes the job for a lane that has `queued` others, and puts all but the job itself in `batch`.
    pub fn make(&self, submission: &Submission, batch: &mut Batch, queued: usize) -> Result<Job> {
        let Submission { task, admission, fixed_lane, environments, secrets, .. } = submission;
        if queued >= limits::QUEUE_JOBS {
            return Err(Error::QueueFull { lane: admission.spec.lane.clone() });
        }
        let (id, dir) = self.next_id(&submission.lane_dir)?;
        let mut job = admission.job(id, dir, self.now);
        let fixed_lane = fixed_lane.as_ref().map(|(lane, product)| (lane, product));
        let packet = packet::render(&job, task, fixed_lane, &submission.attachments);
        let text = batch.put_text(job.id, TextKind::Task, &task.text);
        job.set_texts(text, batch.put_text(job.id, TextKind::Packet, &packet));
        for (_, fingerprint, environment) in environments {
            batch.put_environment(fingerprint, environment)?;
        }
        if let Some(child) = &submission.child {
            batch.put_child(child);
        }
        self.secrets.keep(job.id, secrets);
        if let Some(((_, product), (.., environment))) = fixed_lane.as_ref().zip(environments.first()) {
            let env = environment.for_worker(product, |name| secrets.0.get(name).cloned());
            if self.products.stall(&product.id, &self.products.port.account(product, &env)).is_some() {
                job.set_waits_out_stall();
            }
        }
        Ok(job)
    }
}

impl LaneActor {
    /// Queues a submission's job, unless it has one already. On an error the queue is as it was.
    pub(super) fn admit(&mut self, batch: &mut Batch, submission: &Submission) -> Result<JobId> {
        if let Some(job) = self.needs.records.submitted(&submission.admission.spec.request)? {
            return Ok(job.id);
        }
        let job = self.job_factory().make(submission, batch, self.queue.len())?;
        let id = job.id;
        self.to_look_again.insert(id);
        self.allow_product_retry(&job);
        self.queue.push(job);
        Ok(id)
    }

    pub(super) fn job_factory(&self) -> JobFactory<'_> {
        let Needs { ids, files, products, secrets, .. } = &*self.needs;
        JobFactory { ids, files: &**files, products, secrets, now: self.now() }
    }

    /// Queues a job that is stored already.
    pub(super) fn adopt(&mut self, id: JobId) -> StoreResult<()> {
        if let Some(job) = self.needs.records.job(id)? {
            self.allow_product_retry(&job);
            let has_owner = job.spec().owner.is_some();
            self.queue.adopt(job);
            self.to_look_again.insert(id);
            // Its owner may have to be told that it is held.
            if has_owner {
                self.queue.edit(id, |_| ());
            }
        }
        Ok(())
    }

    /// Whoever sends new work may well have just fixed what stalled the product.
    fn allow_product_retry(&mut self, job: &Job) {
        let cause = if job.spec().foreground { StallRetryCause::Asked } else { StallRetryCause::Queued };
        let product = job.spec().executor.product();
        if product.is_some_and(|product| self.needs.products.allow_stall_retry(product, cause)) {
            self.queue.recheck_parked();
        }
    }
}

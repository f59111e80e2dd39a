//! Wakes those who wait for a job, and nobody else.

use std::{collections::HashMap, sync::Arc};

use laneway_core::{Job, JobId};
use parking_lot::Mutex;
use tokio::sync::watch;

#[derive(Default)]
pub(crate) struct JobWatchers(Mutex<HashMap<JobId, watch::Sender<Option<Arc<Job>>>>>);

/// Sees every commit of a job from its making on, or at least the latest.
pub(crate) struct JobWatch<'a> {
    watchers: &'a JobWatchers,
    job: JobId,
    receiver: watch::Receiver<Option<Arc<Job>>>,
}

impl JobWatchers {
    pub fn watch(&self, job: JobId) -> JobWatch<'_> {
        JobWatch { watchers: self, job, receiver: self.0.lock().entry(job).or_default().subscribe() }
    }

    pub fn publish(&self, job: &Arc<Job>) {
        if let Some(sender) = self.0.lock().get(&job.id) {
            sender.send_replace(Some(Arc::clone(job)));
        }
    }
}

impl JobWatch<'_> {
    pub async fn next(&mut self) -> Arc<Job> {
        loop {
            // The sender stays for as long as any watch does.
            let _ = self.receiver.changed().await;
            if let Some(job) = self.receiver.borrow_and_update().clone() {
                return job;
            }
        }
    }
}

impl Drop for JobWatch<'_> {
    fn drop(&mut self) {
        let mut senders = self.watchers.0.lock();
        // The receiver is let go of under the lock, so that the last of several watches knows that it is.
        self.receiver = watch::channel(None).1;
        if senders.get(&self.job).is_some_and(watch::Sender::is_closed) {
            senders.remove(&self.job);
        }
    }
}

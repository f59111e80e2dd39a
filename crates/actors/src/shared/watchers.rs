//! Wakes those who wait for a job, and nobody else.

use std::{
    collections::{BTreeMap, HashMap, hash_map::Entry},
    sync::Arc,
};

use laneway_core::{Job, JobId};
use parking_lot::Mutex;
use tokio::sync::watch;

use super::RecentPlanNews;

pub(crate) struct JobWatchers {
    pub plans: RecentPlanNews,
    senders: Mutex<HashMap<JobId, watch::Sender<Option<Arc<Job>>>>>,
    /// For each job that others wait for, what wakes each of those.
    waiters: Mutex<HashMap<JobId, BTreeMap<JobId, Wake>>>,
}

type Wake = Box<dyn FnOnce() + Send>;

/// Sees every commit of a job from its making on, or at least the latest.
pub(crate) struct JobWatch<'a> {
    watchers: &'a JobWatchers,
    job: JobId,
    receiver: watch::Receiver<Option<Arc<Job>>>,
}

impl JobWatchers {
    pub fn new(plans: RecentPlanNews) -> Self {
        Self { plans, senders: Mutex::default(), waiters: Mutex::default() }
    }

    pub fn watch(&self, job: JobId) -> JobWatch<'_> {
        JobWatch { watchers: self, job, receiver: self.senders.lock().entry(job).or_default().subscribe() }
    }

    pub fn publish(&self, job: &Arc<Job>) {
        self.plans.note(job);
        if let Some(sender) = self.senders.lock().get(&job.id) {
            sender.send_replace(Some(Arc::clone(job)));
        }
        // A waiter that has seen a job running, or has yet to look, learns nothing from its progress.
        if job.running().is_some() && job.run().pid.is_some() {
            return;
        }
        // A new job that goes on from another is news of that one too.
        for id in [Some(job.id), job.input().parent, job.input().replaces].into_iter().flatten() {
            let waiters = self.waiters.lock().remove(&id);
            waiters.into_iter().flatten().for_each(|(_, wake)| wake());
        }
    }

    /// Calls `wake` once, when `job` or a job that goes on from it next changes in more than its progress.
    pub fn on_next_change(&self, job: JobId, waiter: JobId, wake: impl FnOnce() + Send + 'static) {
        self.waiters.lock().entry(job).or_default().insert(waiter, Box::new(wake));
    }

    /// Takes back what [`Self::on_next_change`] has noted.
    pub fn stop_waiting(&self, job: JobId, waiter: JobId) {
        let mut all = self.waiters.lock();
        if let Entry::Occupied(mut waiters) = all.entry(job)
            && waiters.get_mut().remove(&waiter).is_some()
            && waiters.get().is_empty()
        {
            waiters.remove();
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
        let mut senders = self.watchers.senders.lock();
        // The receiver is let go of under the lock, so that the last of several watches knows that it is.
        self.receiver = watch::channel(None).1;
        if senders.get(&self.job).is_some_and(watch::Sender::is_closed) {
            senders.remove(&self.job);
        }
    }
}

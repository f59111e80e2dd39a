//! One lock for the work of each job. The jobs that share a worktree share a lock.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use laneway_core::{Job, JobId};
use tokio::sync::{Mutex, OwnedMutexGuard};

#[derive(Default)]
pub(crate) struct Locks(parking_lot::Mutex<HashMap<JobId, Weak<Mutex<()>>>>);

pub(crate) type Guard = OwnedMutexGuard<()>;

impl Locks {
    pub async fn lock(&self, job: &Job) -> Guard {
        self.of(job).lock_owned().await
    }

    pub fn try_lock(&self, job: &Job) -> Option<Guard> {
        self.of(job).try_lock_owned().ok()
    }

    fn of(&self, job: &Job) -> Arc<Mutex<()>> {
        let (key, mut locks) =
            (job.worktree.as_ref().map_or(job.id, |worktree| worktree.opener), self.0.lock());
        locks.get(&key).and_then(Weak::upgrade).unwrap_or_else(|| {
            let lock = Arc::default();
            locks.retain(|_, lock| lock.strong_count() > 0);
            locks.insert(key, Arc::downgrade(&lock));
            lock
        })
    }
}

//! The locks that `laneway attach` takes on a job and its lane. The system releases them however their process ends.

use std::{
    fs::{File, TryLockError},
    path::{Path, PathBuf},
};

use laneway_core::{Error, JobId, LaneId, Result, rules::AttachLock};

use crate::home::Home;

/// The locks on a job and on its lane. Dropping this releases both.
#[must_use]
pub struct AttachLocks {
    // The job's is first, so that whoever gets the lane next finds it free.
    _job: File,
    _lane: File,
}

impl AttachLocks {
    /// Takes both locks for this process, unless another has the lane.
    pub fn take(home: &Home, lane: &LaneId, job: JobId) -> Result<Self> {
        let take = |lock| {
            let path = path(home, lock);
            let file = File::create(&path).map_err(Error::io("make", &path))?;
            loop {
                match file.try_lock() {
                    Ok(()) => return Ok(file),
                    Err(TryLockError::Error(error)) => return Err(Error::io("lock", &path)(error)),
                    Err(_) if is_lock_taken(home, lock) => {
                        return Err(Error::Attached { lane: lane.clone() });
                    }
                    // Someone was only looking whether it is held.
                    Err(_) => std::thread::yield_now(),
                }
            }
        };
        Ok(Self { _lane: take(AttachLock::Lane(lane))?, _job: take(AttachLock::Job(job))? })
    }
}

/// Whether any process has `lock`.
pub(crate) fn is_lock_taken(home: &Home, lock: AttachLock<'_>) -> bool {
    is_locked(&path(home, lock))
}

/// Whether any process has locked the file at `path` for itself.
pub(crate) fn is_locked(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

fn path(home: &Home, lock: AttachLock<'_>) -> PathBuf {
    home.run().join(match lock {
        AttachLock::Lane(lane) => format!("{lane}.lane-hold"),
        AttachLock::Job(job) => format!("{job}.job-hold"),
    })
}

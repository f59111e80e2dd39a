//! Gives out jobs' ids, and places in inboxes.

use std::sync::atomic::{AtomicU64, Ordering};

use laneway_core::{JobId, StoreResult, records::Records};

/// Actors that commit side by side can leave the stored place a little behind.
const SEQUENCE_SLACK: u64 = 100_000;

pub(crate) struct Ids {
    records: Records,
    highest_job: AtomicU64,
    highest_seq: AtomicU64,
    /// Held for reading from the choice of a job's id until its commit, and for writing by upkeep that a new job must
    /// not overtake.
    pub submission_lock: tokio::sync::RwLock<()>,
}

impl Ids {
    pub fn new(records: Records) -> StoreResult<Self> {
        let (highest_job, highest_seq, submission_lock) = Default::default();
        let ids = Self { records, highest_job, highest_seq, submission_lock };
        ids.skip_stored().map(|_| ids)
    }

    pub fn next_job(&self) -> JobId {
        JobId(self.highest_job.fetch_add(1, Ordering::Relaxed) + 1)
    }

    /// The next place in any inbox.
    pub fn next_seq(&self) -> u64 {
        self.highest_seq.fetch_add(1, Ordering::Relaxed) + 1
    }

    /// Makes sure that no id that the store knows of is given out again, and returns the highest.
    pub fn skip_stored(&self) -> StoreResult<JobId> {
        self.highest_seq.fetch_max(self.records.highest_sequence()? + SEQUENCE_SLACK, Ordering::Relaxed);
        let stored = self.records.highest_id()?;
        self.highest_job.fetch_max(stored.0, Ordering::Relaxed);
        Ok(stored)
    }
}

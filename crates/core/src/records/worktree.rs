//! The jobs that share a worktree, and what has become of it.

use super::{
    Batch, Records, Result,
    keys::{number, sharers_key},
};
use crate::{
    Job, JobId,
    worktree::{Fate, Worktree},
};

impl Records {
    /// The jobs in a worktree, oldest first.
    pub fn sharers(&self, worktree: &Worktree) -> Result<Vec<Job>> {
        self.jobs_by_id(self.all::<JobId>(&sharers_key(worktree.opener))?)
    }

    /// The jobs whose worktrees were being applied.
    pub fn applying(&self) -> Result<Vec<JobId>> {
        self.all("applying/")
    }
}

impl Batch {
    /// Stores the `fate` of the worktree of the job `id` on all of its `sharers`, which have ended.
    pub fn put_fate(&mut self, id: JobId, sharers: &mut [Job], fate: Fate) {
        for job in sharers {
            job.worktree.iter_mut().for_each(|worktree| worktree.fate = fate);
            self.put_job(Some(job.status()), job);
        }
        let key = format!("applying/{}", number(id));
        if fate == Fate::Applying { self.put(key, &id) } else { self.remove(key) }
    }
}

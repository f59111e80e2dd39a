//! The jobs that share a worktree, and what has become of it.

use super::{
    Batch, Records, Result,
    keys::{number, sharers_key},
};
use crate::{Job, JobId, worktree::Worktree};

impl Records {
    /// The jobs in a worktree, oldest first.
    pub fn sharers(&self, worktree: &Worktree) -> Result<Vec<Job>> {
        self.jobs_by_id(self.all::<JobId>(&sharers_key(worktree.opener))?)
    }

    /// The jobs whose worktrees were being applied, or whose changes were being undone.
    pub fn applying(&self) -> Result<Vec<JobId>> {
        self.all("applying/")
    }
}

impl Batch {
    /// Notes whether a job's change is being written to its checkout, or taken out of it.
    pub fn put_applying(&mut self, id: JobId, is_applying: bool) {
        let key = format!("applying/{}", number(id));
        if is_applying { self.put(key, &id) } else { self.remove(key) }
    }
}

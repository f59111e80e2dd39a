//! The jobs that share a worktree or a checkout, and what is being written there.

use super::{Batch, Records, Result, keys::*};
use crate::{Job, JobId, model::Worktree};

impl Records {
    /// The jobs in a worktree, oldest first.
    pub fn sharers(&self, worktree: &Worktree) -> Result<Vec<Job>> {
        self.jobs_by_id(self.all::<JobId>(&sharers_prefix(worktree.opener))?)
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

    /// Notes that `other` writes to the directory of `job` while that runs.
    pub fn put_overlap(&mut self, job: JobId, other: JobId) {
        self.put(format!("{}{}", overlaps_prefix(job), number(other)), &other);
    }

    /// Gives and forgets the jobs that have been noted so for `job`.
    pub fn take_overlaps(&mut self, job: JobId) -> Result<Vec<JobId>> {
        let found = self.records.each::<JobId>(&overlaps_prefix(job));
        let (keys, others): (Vec<_>, Vec<_>) = found.collect::<Result<_>>()?;
        keys.into_iter().for_each(|key| self.remove(key));
        Ok(others)
    }
}

fn overlaps_prefix(job: JobId) -> String {
    format!("overlap/{}/", number(job))
}

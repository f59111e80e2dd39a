//! Reads what a summary of the work needs, in a time that does not grow with the store's history.

use itertools::Itertools;

use super::{Batch, PAGE, Records, Result, keys::*};
use crate::{
    Job, JobId, Timestamp,
    model::{Budget, Spent},
    ports::Direction,
    rules::{
        causes::{self, RelatedJobs},
        status::StatusBuilder,
    },
    view::{JobsProgress, StatusView},
};

/// How many jobs of an earlier release are indexed in one commit.
const INDEX_PAGE: usize = 2000;

impl Records {
    /// The work `since` then, with at most `limit` entries in each list. `spent` gives what a budget has spent. The
    /// store must [be indexed](Self::has_summary_indexes).
    pub fn status(
        &self,
        since: Timestamp,
        limit: usize,
        now: Timestamp,
        spent: impl Fn(&Budget) -> Result<Spent>,
    ) -> Result<StatusView> {
        let mut status = StatusBuilder::new(self, since, limit, now);
        let mut unfinished = self.jobs_by_id(self.live_ids(None)?.into_iter().sorted())?;
        unfinished.retain(|job| !job.has_ended());
        status.add_unfinished(&unfinished)?;
        let first_key = ended_key(since, JobId(0));
        for entry in self.iter::<JobId>("ended/", None, Direction::Backward, PAGE) {
            let (key, id) = entry?;
            if key < first_key {
                break;
            }
            // A job that was checked again may have ended twice.
            let is_its_end = |job: &Job| job.run().finished_at.is_some_and(|at| ended_key(at, id) == key);
            if let Some(job) = self.find(id)?.filter(is_its_end) {
                status.add_ended(&job)?;
            }
        }
        let open = self.all::<JobId>("open/")?.into_iter().rev().map(|id| {
            let Some(job) = self.find(id)? else { return Ok(None) };
            Ok(self.sharers_if_last(&job)?.map(|sharers| (job, sharers)))
        });
        status.add_worktrees(open.flatten_ok())?;
        status.finish(self.highest_id()? > JobId(0), spent)
    }

    /// How far the jobs with these `ids` have got.
    pub fn progress(&self, ids: &[JobId], now: Timestamp) -> Result<JobsProgress> {
        causes::progress(self, &self.jobs_by_id(ids.iter().copied())?, now)
    }

    /// Whether every job is in the indexes of ends and of open worktrees, which earlier releases did not keep.
    pub fn has_summary_indexes(&self) -> Result<bool> {
        Ok(self.get::<bool>(INDEXED_KEY)?.is_some() || self.highest_id()? == JobId(0))
    }

    /// The writes that add some jobs `after` that one to those indexes, and the last of the jobs unless none is left.
    pub fn index_more(&self, after: Option<JobId>) -> Result<(Batch, Option<JobId>)> {
        let (mut batch, mut last) = (self.batch(), None);
        let from = after.map(job_key);
        for entry in self.iter::<Job>("job/", from.as_deref(), Direction::Forward, PAGE).take(INDEX_PAGE) {
            let (key, job) = entry?;
            // This only adds entries. One that is out of date by then is passed over by its readers.
            summary_keys(&job).for_each(|key| batch.put(key, &job.id));
            last = job_of(&key).or(last);
        }
        if last.is_none() {
            batch.put(INDEXED_KEY.into(), &true);
        }
        Ok((batch, last))
    }

    /// The jobs in the worktree of `job`, if that is open and idle, and `job` is the one to apply or discard.
    pub(super) fn sharers_if_last(&self, job: &Job) -> Result<Option<Vec<Job>>> {
        let Some(worktree) = job.open_worktree() else { return Ok(None) };
        let sharers = self.sharers(worktree)?;
        // Later jobs that never began are the newest too, and have no work to apply.
        let last = sharers.iter().find(|sharer| sharer.is_newest_and_idle(&sharers)).map(|last| last.id);
        Ok((last == Some(job.id)).then_some(sharers))
    }
}

impl Batch {
    /// Keeps the entries of `job` right in the indexes of ends and of open worktrees.
    pub(super) fn put_summary_keys(&mut self, job: &Job) {
        if job.id == JobId(1) && self.records.highest_id() == Ok(JobId(0)) {
            self.put(INDEXED_KEY.into(), &true);
        }
        if job.worktree().is_some() && job.open_worktree().is_none() {
            self.remove(open_key(job.id));
        }
        summary_keys(job).for_each(|key| self.put(key, &job.id));
    }
}

impl RelatedJobs for Records {
    fn find(&self, id: JobId) -> Result<Option<Job>> {
        self.get(&job_key(id))
    }

    fn successors_of(&self, id: JobId) -> Result<Vec<JobId>> {
        self.successors(id)
    }
}

//! A lane's part in landing: the tip that a job starts from, and its place in its branch's merge queue.

use std::time::Duration;

use laneway_core::{
    Error, Failure, FailureKind, Job, JobId, Result, StoreResult,
    job::{FinalStatus, State, TextKind},
    model::{LandingStep, RecordedDiff, Snapshot, worktree::no_checkout},
    records::Batch,
    rules::NextStart,
};

use super::LaneActor;
use crate::spawn_owned;

/// How often a job that could not land is tried again. A person who switches branches tells nobody.
const RETRY: Duration = Duration::from_secs(20);

impl LaneActor {
    /// Has the worktree of the job `id`, which is about to start, begin from its branch or its checkout as that is now.
    pub(super) async fn take_late_base(&mut self, batch: &Batch, id: JobId) -> StoreResult<()> {
        let Some(job) = self.queue.get(id) else { return Ok(()) };
        let (base, now) = (self.present_base(batch, job).await, self.now());
        match base {
            Ok(base) => self.queue.edit(id, |job| job.take_late_base(base)),
            Err(Error::Store(error @ laneway_core::StoreError::Unavailable(_))) => return Err(error),
            Err(error) => {
                let failure = Failure::new(FailureKind::Config, error.to_string());
                self.queue.edit(id, |job| job.give_up(failure, FinalStatus::Retryable, now))
            }
        };
        Ok(())
    }

    async fn present_base(&self, batch: &Batch, job: &Job) -> Result<Snapshot> {
        let env = batch.git_vars(job)?;
        let (workdirs, worktree, source) = (&self.needs.workdirs, job.require_worktree()?, job.source());
        // A job before this one may have begun in the worktree since this one was submitted.
        let sharers = self.needs.records.sharers(worktree)?;
        let mut earlier = sharers.iter().map(|sharer| self.queue.get(sharer.id).unwrap_or(sharer));
        if let Some(begun) = earlier.rfind(|it| !it.input().has_late_base).and_then(Job::worktree) {
            return Ok(begun.base.clone());
        }
        match &job.input().onto {
            Some(onto) => {
                let tip = workdirs.branch_tip(&worktree.base, onto, &env).await?;
                let is_built_on =
                    |id: &JobId| batch.job(*id).ok().flatten().is_some_and(|it| job.builds_on(&it));
                if !tip.exists && (onto.existed || job.run().after_done.iter().any(is_built_on)) {
                    tip.check_exists()?;
                }
                Ok(tip.base)
            }
            None => {
                workdirs.snapshot(&source, &[&worktree.name], &env).await?.ok_or_else(|| no_checkout(&source))
            }
        }
    }

    pub(super) fn take_landing_step(&mut self, batch: &mut Batch, id: JobId, step: LandingStep) {
        let Some(job) = self.queue.get(id).filter(|job| job.is_landing()) else { return };
        let (mut next, now) = (job.clone(), self.now());
        if let LandingStep::Rebased { recording: RecordedDiff { diff, .. }, .. }
        | LandingStep::Checked { recording: Some(RecordedDiff { diff, .. }), .. } = &step
        {
            batch.put_text(id, TextKind::Diff, diff);
        }
        next.take_landing_step(step, now);
        if next.has_landed_with_sharers_or_copies() {
            batch.put_applying(id, true);
        }
        // A job that stays blocked costs no commit each time that it is tried.
        if next != *job {
            self.queue.edit(id, |job| *job = next);
        }
    }

    /// Hands the jobs that are to land to their merge queues, and says when to do that again.
    pub(super) fn ask_to_land(&mut self, next: &mut NextStart) {
        self.landings.retain(|id, _| next.landing.contains(id));
        for job in next.landing.iter().filter_map(|id| self.queue.get(*id)) {
            next.is_parked |= *job.state() == State::CannotLand || !self.round.dispatch_enabled;
            next.wake_at = next.wake_at.into_iter().chain([self.now() + RETRY]).min();
            if self.round.dispatch_enabled && !self.landings.contains_key(&job.id) {
                let (merge_queues, job) = (self.needs.merge_queues.clone(), job.clone());
                let id = job.id;
                let land = async move {
                    if let Err(error) = merge_queues.land(&job).await {
                        tracing::warn!("{id} could not be landed, and is tried again: {error}");
                    }
                };
                self.landings.insert(id, spawn_owned(land));
            }
        }
    }
}

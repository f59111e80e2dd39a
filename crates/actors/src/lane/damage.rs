//! Keeps a damaged record from costing a lane more than the jobs that need it.

use laneway_core::{Failure, FailureKind, Job, StoreError, StoreResult, job::FinalStatus};

use super::LaneActor;

impl LaneActor {
    /// Stops the jobs that a repair of the store has found unfinished, and that may not be.
    pub(super) fn stop_jobs_uncertain_after_repair(&mut self) -> StoreResult<()> {
        let Some(highest) = self.needs.records.highest_uncertain_id()? else { return Ok(()) };
        let doubted: Vec<_> = self.queue.iter().map(|job| job.id).take_while(|id| *id <= highest).collect();
        let now = self.now();
        for id in doubted {
            self.queue.edit(id, |job| job.stop_after_store_repair(now));
        }
        Ok(())
    }

    /// Takes `step`. If it meets a damaged record, the jobs that need that record fail, and it is taken again.
    pub(super) fn retry_without_damaged_jobs<T>(
        &mut self,
        mut step: impl FnMut(&mut Self) -> StoreResult<T>,
    ) -> StoreResult<T> {
        loop {
            let error = match step(self) {
                Err(error @ StoreError::Damaged { .. }) => error,
                outcome => return outcome,
            };
            let meets_it = |job: &&Job| !job.has_ended() && self.errors_in_inputs(job).contains(&error);
            let failed: Vec<_> = self.queue.iter().filter(meets_it).map(|job| job.id).collect();
            if failed.is_empty() {
                return Err(error);
            }
            let failure = Failure::new(FailureKind::Error, format!("it cannot go on, since {error}"));
            let now = self.now();
            for id in failed {
                self.queue.edit(id, |job| job.give_up(failure.clone(), FinalStatus::Failed, now));
            }
        }
    }

    /// What fails of the reads that starting `job` takes, or finding its running attempt again.
    fn errors_in_inputs(&self, job: &Job) -> Vec<StoreError> {
        let batch = self.needs.records.batch();
        match job.running() {
            Some(_) if self.attempt.is_some() => Vec::new(),
            Some(_) => Vec::from_iter(self.reattach_target(job).err()),
            None => {
                let errors =
                    [batch.environment(job).err(), self.brief(&batch, job, &Default::default()).err()];
                errors.into_iter().flatten().collect()
            }
        }
    }
}

//! Writing a job's change to its checkout, throwing it away, or taking it back.

use std::collections::BTreeSet;

use laneway_core::{
    Error, Job, Result,
    model::{Vars, Worktree, WorktreeState},
    ports::{ApplySpec, Workdirs},
    records::Batch,
};

use super::WorktreeJobs;

/// How a worktree is closed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum WorktreeClosing {
    Apply,
    ApplyAnyway,
    Discard,
    /// The job has landed, which its worktree's other jobs and copies have yet to reflect.
    Landed,
}

impl WorktreeJobs<'_> {
    pub async fn close(mut self, closing: WorktreeClosing) -> Result<Vec<String>> {
        if closing == WorktreeClosing::Landed {
            self.set_state(self.needs.records.batch(), WorktreeState::Landed).await?;
            return self.remove_remote_copies(true).await;
        }
        let discards = closing == WorktreeClosing::Discard;
        let state = if discards { WorktreeState::Discarded } else { WorktreeState::Applied };
        if !self.job.check_needs_closing(state, &self.sharers)? {
            return Ok(Vec::new());
        }
        if closing == WorktreeClosing::Discard {
            let worktree = self.job.require_worktree()?;
            self.needs.workdirs.remove(worktree, &self.origin.env).await?;
            let state = if self.job.open_worktree().is_none() { worktree.state } else { state };
            self.set_state(self.needs.records.batch(), state).await?;
        } else {
            self.apply(closing).await?;
        }
        self.remove_remote_copies(state == WorktreeState::Applied).await
    }

    pub async fn undo(mut self) -> Result<()> {
        let (id, records) = (self.job.id, &self.needs.records);
        let Some(change) = self.job.change_to_undo()? else { return Ok(()) };
        let write = async {
            let mut batch = records.batch();
            let _writing = self.needs.checkout_claims.try_claim_for_apply(&mut batch, &self.job)?;
            batch.put_applying(id, true);
            batch.commit().await?;
            self.write(&change.capture.commit, &change.capture.parent()).await
        };
        let written = write.await;
        let mut batch = records.batch();
        batch.put_applying(id, false);
        if written.is_ok() {
            self.job.set_undone();
        }
        self.store(batch, self.job.status()).await?;
        written.map_err(|error| match error {
            Error::Conflict { files } => Error::ChangedSince { job: id, files },
            error => error,
        })
    }

    pub async fn resume_apply_or_undo(self) -> Result<()> {
        match self.job.worktree() {
            Some(_) if self.job.has_landed() => self.close(WorktreeClosing::Landed).await.map(drop),
            Some(_) => self.unattached()?.close(WorktreeClosing::Apply).await.map(drop),
            None => self.undo().await,
        }
    }

    async fn apply(&mut self, closing: WorktreeClosing) -> Result<()> {
        let Self { needs, origin, .. } = *self;
        // An apply that a crash cut short has been allowed already, for the files as they were then.
        if self.job.require_worktree()?.state != WorktreeState::Applying {
            self.update_capture().await?;
            if closing == WorktreeClosing::Apply {
                self.job.check_can_apply(&self.sharers)?;
            }
        }
        let (worktree, result) =
            (self.job.require_worktree()?.clone(), self.job.require_capture()?.commit.clone());
        let write = async {
            let mut batch = needs.records.batch();
            let _writing = needs.checkout_claims.try_claim_for_apply(&mut batch, &self.job)?;
            self.set_state(batch, WorktreeState::Applying).await?;
            self.write(&worktree.base.commit, &result).await
        };
        if let Err(error) = write.await {
            self.set_state(needs.records.batch(), WorktreeState::Open).await?;
            return Err(error);
        }
        remove_unless_dirty(&*needs.workdirs, &worktree, &origin.env).await;
        self.set_state(needs.records.batch(), WorktreeState::Applied).await
    }

    /// Merges the change between two commits into the checkout.
    async fn write(&self, from: &str, to: &str) -> Result<()> {
        let within = self.origin.caller.session().map(|session| &*session.workspace);
        let patch = ApplySpec { project: &self.job.project(), from, to, within };
        self.needs.workdirs.apply(patch, &self.origin.env).await
    }

    async fn set_state(&mut self, mut batch: Batch, state: WorktreeState) -> Result<()> {
        let id = self.job.id;
        batch.put_applying(id, state == WorktreeState::Applying);
        self.store_all(batch, |job| job.set_worktree_state(state, id)).await
    }

    /// Deletes the copies that other machines have of the worktree, and gives why for each that is left.
    async fn remove_remote_copies(&self, keep_if_dirty: bool) -> Result<Vec<String>> {
        let products: BTreeSet<_> = self.sharers.iter().flat_map(Job::remote_products).collect();
        let (lane, worktree, mut left) = (self.job.queue(), self.job.require_worktree()?, Vec::new());
        for product in products {
            if let Err(failure) =
                self.needs.keepers.remove_remote(lane, product, worktree, keep_if_dirty).await
            {
                left.push(format!("Its copy is left where {product} runs: {failure}"));
            }
        }
        Ok(left)
    }
}

/// Gives up a worktree whose work is where it belongs. One that holds more, or cannot be deleted, is only kept.
pub(crate) async fn remove_unless_dirty(workdirs: &dyn Workdirs, worktree: &Worktree, env: &Vars) {
    if workdirs.is_dirty(worktree, env).await == Ok(false) {
        let _ = workdirs.remove(worktree, env).await;
    }
}

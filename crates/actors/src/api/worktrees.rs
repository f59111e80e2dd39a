//! Giving a job a worktree, and finishing that: its diff is read, applied or discarded.

use std::{collections::BTreeSet, path::PathBuf, sync::Arc};

use laneway_core::{
    Error, Job, JobId,
    authority::Caller,
    environment::Vars,
    job::TextKind,
    task::Origin,
    view::JobView,
    worktree::{self, Fate, Isolation, Snapshot},
};
use serde::{Deserialize, Serialize};

use super::Supervisor;
use crate::{context::Context, lane::Submission, now};

/// A job whose worktree has been applied or discarded.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Finished {
    /// The job.
    #[serde(flatten)]
    pub job: JobView,
    /// The worktree, if it was not deleted because it holds more than the diff.
    pub kept: Option<PathBuf>,
    /// Why a copy of it is left on another machine, for each that is.
    pub left: Vec<String>,
}

impl Supervisor {
    /// What a job changed in its worktree, as a patch for `git apply`.
    pub fn diff(&self, id: JobId) -> Result<String, Error> {
        let job = self.record(id)?;
        job.own_worktree()?;
        let missing = || Error::Usage(format!("{id} is {}, and has no diff on record yet", job.status()));
        self.context.records.text(&job, TextKind::Diff)?.ok_or_else(missing)
    }

    /// Writes all of that to the checkout that the worktree came from, or none of it, and deletes the worktree.
    pub async fn apply(&self, origin: &Origin, id: JobId) -> Result<Finished, Error> {
        self.finish(origin, id, Fate::Applied).await
    }

    /// Deletes a job's worktree with all that is in it. Its diff stays on record.
    pub async fn discard(&self, origin: &Origin, id: JobId) -> Result<Finished, Error> {
        self.finish(origin, id, Fate::Discarded).await
    }

    async fn finish(&self, origin: &Origin, id: JobId, fate: Fate) -> Result<Finished, Error> {
        self.record(id)?;
        let (context, Origin { caller, env, .. }) = (Arc::clone(&self.context), origin.clone());
        // A caller that goes away must not leave a checkout half written.
        let finished = tokio::spawn(async move { finish(&context, &caller, &env, id, fate).await });
        let left = finished.await.unwrap_or(Err(Error::Stopped))?;
        let job = self.record(id)?;
        let kept =
            Some(job.own_worktree()?.path.clone()).filter(|path| self.context.ports.files.exists(path));
        Ok(Finished { job: JobView::brief(&job, now()), kept, left })
    }

    /// Settles the worktree of a submission that is to have one.
    pub(super) async fn isolate(&self, origin: &Origin, submission: &mut Submission) -> Result<(), Error> {
        let Submission { task, admission, .. } = submission;
        if !task.worktree {
            return Ok(());
        }
        let parent = task.continues.filter(|_| task.cwd.is_none()).map(|id| self.record(id)).transpose()?;
        admission.isolation = Some(match parent.as_ref().and_then(Job::open_worktree) {
            Some(worktree) => Isolation::Shared(worktree.clone()),
            None => Isolation::New(
                self.snapshot(origin, &admission.cwd)
                    .await?
                    .ok_or_else(|| worktree::no_checkout(&admission.cwd))?,
            ),
        });
        Ok(())
    }

    pub(super) async fn snapshot(
        &self,
        origin: &Origin,
        directory: &std::path::Path,
    ) -> Result<Option<Snapshot>, Error> {
        worktree::check_reach(&origin.caller, directory)?;
        self.context.ports.workbench.snapshot(directory, &origin.env).await
    }
}

impl Finished {
    /// What became of the worktree, for whoever asked.
    pub fn describe(&self) -> String {
        let id = self.job.id;
        let kept = self.kept.as_ref().map(|path| {
            format!(
                "\n{} holds more than that diff, so it was kept; discard {id} to delete it.",
                path.display()
            )
        });
        let state = self.job.worktree.as_ref().and_then(|worktree| worktree.describe());
        format!(
            "{id} is finished. {}.{}",
            state.unwrap_or_else(|| "Worktree: discarded".into()),
            kept.into_iter().chain(self.left.iter().map(|line| format!("\n{line}"))).collect::<String>()
        )
    }
}

/// Finishes the applies that a crash cut short.
pub(super) async fn resume(context: Arc<Context>, env: Vars) {
    for id in context.records.applying().unwrap_or_default() {
        if let Err(error) = finish(&context, &Caller::Person, &env, id, Fate::Applied).await {
            tracing::warn!("the worktree of {id} was being applied, and that cannot be finished: {error}");
        }
    }
}

async fn finish(
    context: &Context,
    caller: &Caller,
    env: &Vars,
    id: JobId,
    fate: Fate,
) -> Result<Vec<String>, Error> {
    let turn = context.worktrees.lock().await;
    let (records, workbench) = (&context.records, &context.ports.workbench);
    let job = records.job(id)?.ok_or(Error::UnknownJob { job: id, newest: Vec::new() })?;
    let worktree = job.own_worktree()?;
    let sharers = records.sharers(worktree)?;
    if !job.may_finish(fate, &sharers, caller)? {
        return Ok(Vec::new());
    }
    let settle = async |fate| {
        let (mut batch, mut sharers) = (records.batch(), sharers.clone());
        batch.put_fate(id, &mut sharers, fate);
        batch.commit().await?;
        sharers.into_iter().for_each(|job| context.watchers.publish(&Arc::new(job)));
        Ok::<_, Error>(())
    };
    if fate == Fate::Discarded {
        workbench.remove(worktree, env).await?;
        settle(if worktree.fate == Fate::Applied { Fate::Applied } else { fate }).await?;
    } else {
        settle(Fate::Applying).await?;
        if let Err(error) = workbench.apply(worktree, env).await {
            settle(Fate::Open).await?;
            return Err(error);
        }
        // The changes are in. A worktree that cannot be deleted is only kept, which the caller is told.
        if workbench.is_dirty(worktree, env).await == Ok(false) {
            let _ = workbench.remove(worktree, env).await;
        }
        settle(Fate::Applied).await?;
    }
    // A machine that does not answer must not hold up other worktrees.
    drop(turn);
    let mut left = Vec::new();
    let products: BTreeSet<_> = sharers.iter().flat_map(Job::products).collect();
    for product in products.into_iter().filter(|product| product.machine().is_some()) {
        let removed = context
            .ports
            .keepers
            .remove_copy(&job.order.lane, product, worktree, fate == Fate::Applied)
            .await;
        left.extend(removed.err().map(|failure| format!("Its copy is left where {product} runs: {failure}")));
    }
    Ok(left)
}

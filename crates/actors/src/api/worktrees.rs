//! Giving a job a worktree, and finishing that: it is applied, discarded or rebased.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use laneway_core::{
    Error, Job, JobId,
    base::caller::Caller,
    model::{
        check::Verdict,
        environment::Vars,
        origin::Origin,
        task::Task,
        worktree::{self, Isolation, Snapshot, WorktreeState},
    },
    ports::Patch,
    prompt::retry,
    records::Batch,
    rules::access,
    view::JobView,
};
use serde::{Deserialize, Serialize};

use super::{
    Supervisor,
    submit::{Purpose, request_of},
    work::Work,
};
use crate::{lane::Submission, now};

/// What is asked for a worktree.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Finish {
    Apply,
    ApplyAnyway,
    Discard,
}

impl Supervisor {
    /// Writes all that is in a job's worktree to the checkout that it came from, or none of it, and deletes the
    /// worktree. Work that its checks refuted is refused.
    pub async fn apply(&self, origin: &Origin, id: JobId) -> Result<ClosedWorktree, Error> {
        self.uninterrupted(origin, async move |this, origin| this.finish(&origin, id, Finish::Apply).await)
            .await
    }

    /// Applies a worktree whatever its checks found. Never call this on a model's word.
    pub async fn apply_anyway(&self, origin: &Origin, id: JobId) -> Result<ClosedWorktree, Error> {
        self.uninterrupted(origin, async move |this, origin| {
            this.finish(&origin, id, Finish::ApplyAnyway).await
        })
        .await
    }

    /// Deletes a job's worktree with all that is in it. Its diff stays on record.
    pub async fn discard(&self, origin: &Origin, id: JobId) -> Result<ClosedWorktree, Error> {
        self.uninterrupted(origin, async move |this, origin| this.finish(&origin, id, Finish::Discard).await)
            .await
    }

    /// Moves a job's work onto its checkout as that is now, and gives the job to apply. Without conflicts that is
    /// the same job, checked again. With them it is a follow-up, in which its worker has one turn to resolve them.
    pub async fn rebase(
        &self,
        origin: &Origin,
        id: JobId,
        request_id: Option<String>,
    ) -> Result<JobView, Error> {
        self.uninterrupted(origin, async move |this, origin| this.move_work(&origin, id, request_id).await)
            .await
    }

    async fn move_work(
        &self,
        origin: &Origin,
        id: JobId,
        request_id: Option<String>,
    ) -> Result<JobView, Error> {
        let follow_up = Task { continues: Some(id), repairs: Some(0), request_id, ..Task::default() };
        let request = request_of(origin, &follow_up);
        let mut work = self.work(id).await?;
        if let Some(job) = self.context.records.submitted(&request)? {
            return self.view(&job);
        }
        work.job.may_rebase(&work.sharers, &origin.caller)?;
        self.refresh(&origin.env, &mut work).await?;
        let unresolved = work.job.own_capture()?.unresolved.clone();
        let conflicts = self.move_onto_checkout(origin, &mut work).await?.unwrap_or(unresolved);
        if !conflicts.is_empty() {
            // A person may resolve them before the follow-up starts, and must find the markers there.
            self.update_files(origin, &work).await?;
            let task = Task { text: retry::resolve_conflicts(&conflicts), ..follow_up };
            return self.view(&self.admit_new(origin, task, Purpose::Plain, request).await?);
        }
        if work.job.verdict() != Verdict::Verified {
            self.check_work(origin, &mut work, &[]).await?;
        }
        self.view(&work.job)
    }

    /// Gives the files that are in conflict, unless the checkout is still as the worktree began with.
    async fn move_onto_checkout(
        &self,
        origin: &Origin,
        work: &mut Work,
    ) -> Result<Option<Vec<String>>, Error> {
        let (worktree, source) = (work.job.own_worktree()?, work.job.source());
        let base =
            self.snapshot(origin, &source, &[]).await?.ok_or_else(|| worktree::no_checkout(&source))?;
        let rebased = self.context.ports.workdirs.rebase(worktree, &base, &origin.env).await?;
        let Some((rebased, recording)) = rebased else { return Ok(None) };
        let (mut batch, job) = (self.context.records.batch(), &mut work.job);
        job.renew_protection();
        self.take_recording(&mut batch, &origin.env, job, recording);
        // Whichever of them is followed up, the follow-up must find the worktree on its new base.
        let others = work.sharers.iter_mut().filter(|other| other.id != work.job.id).collect::<Vec<_>>();
        let mut jobs = Vec::new();
        for job in others.into_iter().chain([&mut work.job]) {
            if let Some(worktree) = &mut job.worktree {
                (worktree.base, worktree.rebased) = (base.clone(), Some(rebased.clone()));
            }
            jobs.push((job.status(), job.clone()));
        }
        self.context.revise(batch, jobs).await?;
        Ok(Some(rebased.conflicts))
    }

    async fn finish(&self, origin: &Origin, id: JobId, finish: Finish) -> Result<ClosedWorktree, Error> {
        let mut work = self.work(id).await?;
        let state = if finish == Finish::Discard { WorktreeState::Discarded } else { WorktreeState::Applied };
        let mut left = Vec::new();
        if work.job.may_finish(state, &work.sharers, &origin.caller)? {
            let worktree = work.job.own_worktree()?.clone();
            if finish == Finish::Discard {
                self.context.ports.workdirs.remove(&worktree, &origin.env).await?;
                self.settle(
                    &work.job,
                    if worktree.state == WorktreeState::Applied { WorktreeState::Applied } else { state },
                )
                .await?;
            } else {
                self.write_to_checkout(origin, &mut work, finish).await?;
            }
            left = self.remove_copies(&work, state).await;
        }
        let job = self.record(id)?;
        let kept =
            Some(job.own_worktree()?.path.clone()).filter(|path| self.context.ports.files.exists(path));
        Ok(ClosedWorktree { job: JobView::brief(&job, now()), kept, left })
    }

    async fn write_to_checkout(&self, origin: &Origin, work: &mut Work, finish: Finish) -> Result<(), Error> {
        let (env, workdirs) = (&origin.env, &self.context.ports.workdirs);
        // An apply that a crash cut short has been allowed already, for the files as they were then.
        if work.job.own_worktree()?.state != WorktreeState::Applying {
            self.refresh(env, work).await?;
            if finish == Finish::Apply {
                work.job.check_is_sound(&work.sharers)?;
            }
        }
        let (job, project) = (&work.job, work.job.project());
        let (worktree, within) =
            (job.own_worktree()?, origin.caller.session().map(|session| &*session.workspace));
        let patch =
            Patch { project: &project, from: &worktree.base.commit, to: &job.own_capture()?.commit, within };
        let write = async {
            let mut batch = self.context.records.batch();
            let _writing = self.context.checkouts.write_now(&mut batch, job)?;
            self.settle_with(batch, job, WorktreeState::Applying).await?;
            workdirs.apply(patch, env).await
        };
        if let Err(error) = write.await {
            self.settle(job, WorktreeState::Open).await?;
            return Err(error);
        }
        // The changes are in. A worktree that cannot be deleted is only kept, which the caller is told.
        if workdirs.is_dirty(worktree, env).await == Ok(false) {
            let _ = workdirs.remove(worktree, env).await;
        }
        self.settle(job, WorktreeState::Applied).await
    }

    /// Stores the `state` of the worktree of `job` on all of the jobs in it.
    async fn settle(&self, job: &Job, state: WorktreeState) -> Result<(), Error> {
        self.settle_with(self.context.records.batch(), job, state).await
    }

    async fn settle_with(&self, mut batch: Batch, job: &Job, state: WorktreeState) -> Result<(), Error> {
        let mut sharers = self.context.records.sharers(job.own_worktree()?)?;
        sharers.iter_mut().flat_map(|job| &mut job.worktree).for_each(|worktree| worktree.state = state);
        batch.put_applying(job.id, state == WorktreeState::Applying);
        Ok(self.context.revise(batch, sharers.into_iter().map(|job| (job.status(), job)).collect()).await?)
    }

    /// Deletes the copies that other machines have of a worktree, and gives why for each that is left.
    async fn remove_copies(&self, Work { job, sharers, .. }: &Work, state: WorktreeState) -> Vec<String> {
        let Some(worktree) = &job.worktree else { return Vec::new() };
        let products: BTreeSet<_> = sharers.iter().flat_map(Job::products).collect();
        let mut left = Vec::new();
        for product in products.into_iter().filter(|product| product.machine().is_some()) {
            let removed = self
                .context
                .ports
                .keepers
                .remove_copy(&job.order.lane, product, worktree, state == WorktreeState::Applied)
                .await;
            left.extend(
                removed.err().map(|failure| format!("Its copy is left where {product} runs: {failure}")),
            );
        }
        left
    }

    /// Finishes the applies and the undos that a crash cut short.
    pub(super) async fn resume_writing(self, env: Vars) {
        let origin = Origin { caller: Caller::Person, cwd: PathBuf::new(), env: env.into() };
        for id in self.context.records.applying().unwrap_or_default() {
            let finished = match self.record(id) {
                Ok(job) if job.worktree.is_none() => self.undo(&origin, id).await.map(drop),
                _ => self.apply(&origin, id).await.map(drop),
            };
            if let Err(error) = finished {
                tracing::warn!(
                    "the checkout of {id} was being written to, and that cannot be finished: {error}"
                );
            }
        }
    }

    /// Settles the worktree of a submission that is to have one.
    pub(super) async fn isolate(&self, origin: &Origin, submission: &mut Submission) -> Result<(), Error> {
        let Submission { task, admission, .. } = submission;
        if !task.worktree {
            return Ok(());
        }
        let parent = task.continues.filter(|_| task.cwd.is_none()).map(|id| self.record(id)).transpose()?;
        admission.isolation = Some(match parent.as_ref().and_then(Job::open_worktree) {
            Some(worktree) => Isolation::Shared(worktree.clone().into()),
            None => Isolation::New(
                self.snapshot(origin, &admission.cwd, &[&admission.order.request])
                    .await?
                    .ok_or_else(|| worktree::no_checkout(&admission.cwd))?,
            ),
        });
        Ok(())
    }

    /// The checkout of `directory` as it is now, which is kept for the worktrees with these `names`.
    pub(super) async fn snapshot(
        &self,
        origin: &Origin,
        directory: &Path,
        names: &[&str],
    ) -> Result<Option<Snapshot>, Error> {
        access::check_reach(&origin.caller, directory)?;
        self.context.ports.workdirs.snapshot(directory, names, &origin.env).await
    }
}

impl ClosedWorktree {
    /// What became of the worktree, for whoever asked.
    pub fn describe(&self) -> String {
        let id = self.job.id;
        let kept = self.kept.as_ref().map(|path| {
            format!(
                "{} holds more than that diff, so it was kept. Copy what you need from it, and then discard {id} to delete it.",
                path.display()
            )
        });
        let worktree = self.job.worktree.as_ref();
        let is_applied = worktree.is_some_and(|it| it.state == WorktreeState::Applied);
        let stale = (is_applied && self.job.verdict == Verdict::Stale)
            .then(|| "It had changed since its checks ran, so they say nothing of what was applied.".into());
        let blocked = self.job.checks.iter().filter(|check| is_applied && check.remedy.is_some());
        let blocked = blocked.map(|check| format!("It is unchecked: `{}` {}.", check.name, check.outcome));
        let state =
            worktree.and_then(|worktree| worktree.describe()).unwrap_or_else(|| "Worktree: discarded".into());
        let lines = [format!("{id} is finished. {state}.")]
            .into_iter()
            .chain(stale)
            .chain(blocked)
            .chain(kept)
            .chain(self.left.clone());
        lines.collect::<Vec<_>>().join("\n")
    }
}

//! The Checkout actor: the one writer of the jobs that have ended in one worktree, or of one job that worked in place.
//!
//! It does one thing at a time with their work, and finishes that even if whoever asked goes away.

mod apply;
mod checks;
mod worktree_jobs;

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::{Arc, Weak},
};

use laneway_core::{
    Job, JobId, Result, StoreResult,
    model::{Origin, Vars},
    ports::{Files, Keepers, Workdirs},
    records::Records,
    rules::TerminalCommand,
};
use parking_lot::Mutex;
use ractor::ActorRef;

use self::worktree_jobs::WorktreeJobs;
use crate::{
    lane::{LaneHandle, Submission},
    shared::{CheckoutClaims, CurrentConfig, DirectoryResolver, JobWatchers, ProductStates},
    tree::registry::{IdleStop, RegistryHandle, Reply, SupervisedActor},
};

pub(crate) use self::{
    apply::{WorktreeClosing, remove_unless_dirty},
    checks::check_work,
    worktree_jobs::redacted,
};

needs! {
    records: Records, config: Arc<CurrentConfig>, directories: DirectoryResolver, files: Arc<dyn Files>,
    keepers: Arc<dyn Keepers>, workdirs: Arc<dyn Workdirs>, products: Arc<ProductStates>,
    checkout_claims: CheckoutClaims, watchers: Arc<JobWatchers>, start_env: Arc<Vars>, lanes: LaneHandle,
}

pub(crate) struct CheckoutActor {
    needs: Arc<Needs>,
    idle: IdleStop,
}

#[derive(Clone)]
pub(crate) struct CheckoutHandle {
    pub address: RegistryHandle<CheckoutActor>,
    /// A token for each actor, which lives for as long as that has a request.
    pub in_use: Arc<Mutex<HashMap<JobId, Weak<()>>>>,
}

pub(crate) enum Message {
    /// A request about a job, with the token that marks its actor as in use.
    Request(Origin, JobId, Action, Arc<()>),
    /// Finishes the apply or the undo that a crash cut short.
    Resume(JobId),
    IdleCheck,
}

pub(crate) enum Action {
    UpdateCapture(Reply<()>),
    Check(Vec<String>, Reply<()>),
    Rebase(String, Reply<Option<Vec<String>>>),
    Close(WorktreeClosing, Reply<Vec<String>>),
    Undo(Reply<()>),
    Attach(Reply<TerminalCommand>),
    /// The flag says whether the follow-up resolves the conflicts of a rebase.
    FollowUp(Box<Submission>, bool, Reply<JobId>),
}

impl CheckoutHandle {
    /// Records what has changed in the worktree of `job` since its capture. While the actor has another request this
    /// does nothing: checks can take long, and the worktree then holds what they add too.
    pub async fn update_capture(&self, origin: &Origin, job: &Job) -> Result<()> {
        let is_idle = self.in_use.lock().get(&key_of(job)).is_none_or(|token| token.strong_count() == 0);
        if is_idle && job.has_ended() && job.open_worktree().is_some() {
            self.ask(origin, job, Action::UpdateCapture).await
        } else {
            Ok(())
        }
    }

    pub async fn check(&self, origin: &Origin, job: &Job, checks: &[String]) -> Result<()> {
        self.ask(origin, job, |reply| Action::Check(checks.to_vec(), reply)).await
    }

    /// Gives the files that are left in conflict, if any. Does nothing once `request` has made a follow-up.
    pub async fn rebase(&self, origin: &Origin, job: &Job, request: &str) -> Result<Option<Vec<String>>> {
        self.ask(origin, job, |reply| Action::Rebase(request.into(), reply)).await
    }

    /// Applies or discards the worktree, and says why for each copy of it that is left on another machine.
    pub async fn close(&self, origin: &Origin, job: &Job, closing: WorktreeClosing) -> Result<Vec<String>> {
        self.ask(origin, job, |reply| Action::Close(closing, reply)).await
    }

    pub async fn undo(&self, origin: &Origin, job: &Job) -> Result<()> {
        self.ask(origin, job, Action::Undo).await
    }

    /// Gets the job's directory ready for a person, and says how to open its thread there.
    pub async fn attach(&self, origin: &Origin, job: &Job) -> Result<TerminalCommand> {
        self.ask(origin, job, Action::Attach).await
    }

    /// Submits a follow-up of `job`, so that the worktree which it joins is not applied or discarded meanwhile.
    pub async fn follow_up(
        &self,
        origin: &Origin,
        job: &Job,
        submission: Submission,
        resolves_conflicts: bool,
    ) -> Result<JobId> {
        let action = |reply| Action::FollowUp(submission.clone().into(), resolves_conflicts, reply);
        self.ask(origin, job, action).await
    }

    async fn ask<T>(&self, origin: &Origin, job: &Job, action: impl Fn(Reply<T>) -> Action) -> Result<T> {
        let key = key_of(job);
        let request = |reply| Message::Request(origin.clone(), job.id, action(reply), self.in_use_token(key));
        self.address.ask(&key, request).await
    }

    fn in_use_token(&self, key: JobId) -> Arc<()> {
        let mut in_use = self.in_use.lock();
        in_use.retain(|_, token| token.strong_count() > 0);
        let token = in_use.get(&key).and_then(Weak::upgrade).unwrap_or_default();
        in_use.insert(key, Arc::downgrade(&token));
        token
    }
}

impl SupervisedActor for CheckoutActor {
    type Key = JobId;
    type Needs = Needs;
    type Message = Message;

    fn name(job: &JobId) -> String {
        format!("the work of {job}")
    }

    fn load(needs: Arc<Needs>, key: JobId, myself: ActorRef<Message>) -> StoreResult<Self> {
        let applying = needs.records.jobs_by_id(needs.records.applying()?)?;
        for job in applying.iter().filter(|job| key_of(job) == key) {
            let _ = myself.cast(Message::Resume(job.id));
        }
        Ok(Self { needs, idle: IdleStop::new(&myself, || Message::IdleCheck) })
    }

    async fn handle(&mut self, message: Message) -> StoreResult<()> {
        let Self { needs, idle } = self;
        idle.stop_if_idle(matches!(message, Message::IdleCheck));
        match message {
            Message::Request(origin, job, action, token) => {
                let work = WorktreeJobs::load(needs, &origin, job);
                match action {
                    Action::UpdateCapture(reply) => {
                        answer(token, reply, async { work?.update_capture().await }).await
                    }
                    Action::Check(checks, reply) => {
                        answer(token, reply, async { work?.unattached()?.check(&checks).await }).await
                    }
                    Action::Rebase(request, reply) => {
                        answer(token, reply, async { work?.unattached()?.rebase(&request).await }).await
                    }
                    Action::Close(closing, reply) => {
                        answer(token, reply, async { work?.unattached()?.close(closing).await }).await
                    }
                    Action::Undo(reply) => answer(token, reply, async { work?.undo().await }).await,
                    Action::Attach(reply) => {
                        answer(token, reply, async { work?.terminal_command().await }).await
                    }
                    Action::FollowUp(submission, resolves_conflicts, reply) => {
                        let follow_up = async { work?.follow_up(*submission, resolves_conflicts).await };
                        answer(token, reply, follow_up).await;
                    }
                }
            }
            Message::Resume(job) => {
                let origin = Origin::person(PathBuf::new(), Arc::clone(&needs.start_env));
                let resumed = async { WorktreeJobs::load(needs, &origin, job)?.resume_apply_or_undo().await };
                if let Err(error) = resumed.await {
                    tracing::warn!("the write to the checkout of {job} cannot be finished: {error}");
                }
            }
            Message::IdleCheck => {}
        }
        Ok(())
    }
}

/// The actors that a crash cut short while they wrote to a checkout.
pub(crate) fn with_unfinished_writes(needs: &Needs) -> StoreResult<Vec<JobId>> {
    Ok(needs.records.jobs_by_id(needs.records.applying()?)?.iter().map(key_of).collect())
}

/// The jobs that share a worktree share an actor.
fn key_of(job: &Job) -> JobId {
    job.worktree().map_or(job.id, |worktree| worktree.opener)
}

/// The token goes before the answer, so that the caller's next request finds the actor idle.
async fn answer<T>(token: Arc<()>, reply: Reply<T>, work: impl Future<Output = Result<T>>) {
    let result = work.await;
    drop(token);
    let _ = reply.send(result);
}

//! The MergeQueue actor: it lands the jobs of one branch, one at a time and in the order in which they came.
//!
//! Its mailbox is the queue, and it has no state. A job's lane commits each step before the next is taken, and asks
//! again after a restart. So a landing goes on from where it was, and the branch moves once.

use std::{path::PathBuf, sync::Arc};

use laneway_core::{
    Error, Failure, FailureKind, Job, JobId, Result, StoreResult,
    job::TextKind,
    model::{BranchMove, BranchTip, LandingStep, Onto, Origin, Product, RecordedDiff, Vars, WorkdirSpec},
    ports::{Keepers, Workdirs},
    records::Records,
};
use ractor::ActorRef;

use crate::{
    checkout::{self, CheckoutHandle, WorktreeClosing},
    lane::LaneHandle,
    shared::{CurrentConfig, JobWatchers, Secrets},
    tree::registry::{IdleStop, RegistryHandle, Reply, SupervisedActor},
};

needs! {
    records: Records, config: Arc<CurrentConfig>, secrets: Arc<Secrets>, watchers: Arc<JobWatchers>,
    keepers: Arc<dyn Keepers>, workdirs: Arc<dyn Workdirs>, lanes: LaneHandle, checkouts: CheckoutHandle,
}

pub(crate) struct MergeQueueActor {
    needs: Arc<Needs>,
    idle: IdleStop,
}

#[derive(Clone)]
pub(crate) struct MergeQueueHandle(pub RegistryHandle<MergeQueueActor>);

pub(crate) enum Message {
    Land(JobId, Reply<()>),
    IdleCheck,
}

impl MergeQueueHandle {
    /// Returns once `job` has landed, gone back to its author, ended, or been found unable to land.
    pub async fn land(&self, job: &Job) -> Result<()> {
        let (Some(onto), Some(worktree)) = (&job.input().onto, job.worktree()) else { return Ok(()) };
        let branch = (worktree.base.common_dir.clone(), onto.branch.clone());
        self.0.ask(&branch, |reply| Message::Land(job.id, reply)).await
    }
}

impl SupervisedActor for MergeQueueActor {
    /// A repository's git directory, and a branch in it.
    type Key = (PathBuf, String);
    type Needs = Needs;
    type Message = Message;

    fn name((repository, branch): &Self::Key) -> String {
        format!("the merge queue of `{branch}` in {}", repository.display())
    }

    fn load(needs: Arc<Needs>, _: Self::Key, myself: ActorRef<Message>) -> StoreResult<Self> {
        Ok(Self { needs, idle: IdleStop::new(&myself, || Message::IdleCheck) })
    }

    async fn handle(&mut self, message: Message) -> StoreResult<()> {
        self.idle.stop_if_idle(matches!(message, Message::IdleCheck));
        if let Message::Land(job, reply) = message {
            let _ = reply.send(land(&self.needs, job).await);
        }
        Ok(())
    }
}

async fn land(needs: &Needs, id: JobId) -> Result<()> {
    let Some(job) = needs.records.job(id)?.filter(Job::is_landing) else { return Ok(()) };
    let Some(onto) = job.input().onto.clone() else { return Ok(()) };
    let mut landing = Landing { needs, onto: *onto, env: Vars::default(), job };
    match landing.run().await {
        Err(error) if landing.job.is_landing() => {
            let failure = match error {
                Error::Product(failure) => failure,
                error => Failure::new(FailureKind::CannotLand, error.to_string()),
            };
            landing.take(LandingStep::Blocked(failure)).await
        }
        outcome => outcome,
    }
}

/// One job on its way onto its branch.
struct Landing<'a> {
    needs: &'a Needs,
    /// The job as its lane last committed it.
    job: Job,
    onto: Onto,
    /// The environment that git runs in.
    env: Vars,
}

impl Landing<'_> {
    async fn run(&mut self) -> Result<()> {
        let stored = self.needs.records.batch().git_environment(&self.job)?;
        self.env = stored.for_checks(&Product::no_worker(), |_| None).vars;
        // The branch can move during any step, so each begins with a new look at it.
        while self.job.is_landing() {
            let base = &self.job.require_worktree()?.base;
            let tip = self.needs.workdirs.branch_tip(base, &self.onto, &self.env).await?;
            self.take_next_step(tip).await?;
        }
        Ok(())
    }

    async fn take_next_step(&mut self, tip: BranchTip) -> Result<()> {
        let (workdirs, worktree) = (&self.needs.workdirs, self.job.require_worktree()?);
        if let Some(pending) = self.job.run().landing.pending.clone() {
            let is_unmade = tip.move_to(pending.to.clone()) == pending;
            if is_unmade && (tip.check_is_free().is_err() || self.job.run().landing.is_canceled) {
                return self.take(LandingStep::NotMoved).await;
            }
            return self.move_branch(pending).await;
        }
        let work = self.job.require_capture()?;
        if work.summary.is_empty() {
            return self.finish(None).await;
        }
        tip.check_is_free()?;
        if tip.base.commit != worktree.base.commit
            && let Some((work, recording)) = workdirs.rebase(worktree, &tip.base, &self.env).await?
        {
            let recording = self.redacted(recording);
            return self.take(LandingStep::Rebased { base: tip.base, work, recording }).await;
        }
        if self.job.needs_checks_again() {
            return self.check().await;
        }
        let commit =
            workdirs.commit(&tip.base, &self.onto, &work.commit, &self.message()?, &self.env).await?;
        let pending = tip.move_to(commit);
        self.take(LandingStep::Moving(pending.clone())).await?;
        // The lane has not taken the step if the job was cancelled first, or if its actor died.
        if self.job.run().landing.pending.as_ref() == Some(&pending) {
            self.move_branch(pending).await
        } else {
            Ok(())
        }
    }

    /// Runs the job's checks on its rebased work, unless it is cancelled first.
    async fn check(&mut self) -> Result<()> {
        let Self { needs, job, .. } = &*self;
        let mut watch = needs.watchers.watch(job.id);
        let ended = async {
            let mut is_landing = needs.records.job(job.id)?.is_some_and(|job| job.is_landing());
            while is_landing {
                is_landing = watch.next().await.is_landing();
            }
            Ok::<_, Error>(())
        };
        let step = tokio::select! {
            step = self.run_checks() => Some(step?),
            ended = ended => ended.map(|()| None)?,
        };
        drop(watch);
        match step {
            Some(step) => self.take(step).await,
            None => self.reload(),
        }
    }

    async fn run_checks(&self) -> Result<LandingStep> {
        let Self { needs, job, .. } = self;
        let (config, stored) = (needs.config.last_valid()?, needs.records.batch().environment(job)?);
        let product = job.product(&config);
        let env = stored.for_checks(&product, |name| needs.secrets.get(job, &stored, name));
        // Checks that lacked a secret would blame the work.
        if let Some(name) = env.secrets.iter().find(|name| env.vars.get(name).is_none()) {
            return Err(job.missing_secret_failure(name).into());
        }
        let spec = WorkdirSpec::of(job, job.authority_on(&product), || env);
        let spec = spec.ok_or_else(|| job.no_diff())?;
        let (evidence, recording) =
            checkout::check_work(&*needs.workdirs, &*needs.keepers, job, &product, &spec).await?;
        Ok(LandingStep::Checked { evidence, recording: recording.map(|it| self.redacted(it)) })
    }

    async fn move_branch(&mut self, pending: BranchMove) -> Result<()> {
        let base = &self.job.require_worktree()?.base;
        if self.needs.workdirs.move_branch(base, &self.onto, &pending, &self.env).await? {
            self.finish(Some(pending.to)).await
        } else {
            self.take(LandingStep::NotMoved).await
        }
    }

    /// Gives the worktree up before the job ends, so that the next job finds its slot free.
    async fn finish(&mut self, commit: Option<String>) -> Result<()> {
        let (workdirs, worktree) = (&self.needs.workdirs, self.job.require_worktree()?);
        // The work has landed. A worktree that holds more, or cannot be deleted, is only kept.
        if workdirs.is_dirty(worktree, &self.env).await == Ok(false) {
            let _ = workdirs.remove(worktree, &self.env).await;
        }
        self.take(LandingStep::Landed(commit)).await?;
        if self.job.leaves_more_to_close() {
            let (checkouts, job) = (self.needs.checkouts.clone(), self.job.clone());
            let origin = Origin::person(PathBuf::new(), self.env.clone().into());
            tokio::spawn(async move { checkouts.close(&origin, &job, WorktreeClosing::Landed).await });
        }
        Ok(())
    }

    /// The commit holds the work of all the jobs in the worktree, so the first one's task describes it.
    fn message(&self) -> Result<String> {
        let records = &self.needs.records;
        let opener = records.job(self.job.require_worktree()?.opener)?;
        let task = records.text(opener.as_ref().unwrap_or(&self.job), TextKind::Task)?;
        Ok(self.job.commit_message(&task.unwrap_or_default()))
    }

    fn redacted(&self, RecordedDiff { capture, diff }: RecordedDiff) -> RecordedDiff {
        let secrets = self.needs.secrets.of(self.job.id);
        RecordedDiff { capture, diff: checkout::redacted(&self.needs.config, &secrets, &self.job, diff) }
    }

    /// Has the job's lane commit `step`.
    async fn take(&mut self, step: LandingStep) -> Result<()> {
        self.needs.lanes.take_landing_step(&self.job, step).await?;
        self.reload()
    }

    fn reload(&mut self) -> Result<()> {
        let id = self.job.id;
        self.job = self.needs.records.job(id)?.ok_or(Error::UnknownJob { job: id, newest: Vec::new() })?;
        Ok(())
    }
}

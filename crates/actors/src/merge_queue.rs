//! The MergeQueue actor: it lands the jobs of one branch, one at a time and in the order in which they came.
//!
//! Its mailbox is the queue, and it has no state. A job's lane commits each step before the next is taken, and asks
//! again after a restart. So a landing goes on from where it was, and the branch moves once.

use std::{path::PathBuf, sync::Arc};

use laneway_core::{
    Error, Failure, FailureKind, Job, JobId, Result, StoreResult,
    job::{LandingAction, TextKind},
    model::{
        BranchMove, BranchTip, CheckEnv, LandingStep, Onto, Origin, Product, RecordedDiff, Vars, WorkdirSpec,
    },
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
        self.env = self.needs.records.batch().git_vars(&self.job)?;
        // A tip that differs from the job's base only in its history.
        let mut same_files = None;
        // The branch can move during any step, so each begins with a new look at it.
        while self.job.is_landing() {
            let (workdirs, worktree) = (&self.needs.workdirs, self.job.require_worktree()?);
            let tip = workdirs.branch_tip(&worktree.base, &self.onto, &self.env).await?;
            let is_on_tip = tip.base.commit == worktree.base.commit || same_files.as_ref() == Some(&tip.base);
            match self.job.next_landing_action(&tip, is_on_tip)? {
                LandingAction::DropMove => self.take(LandingStep::NotMoved).await?,
                LandingAction::LandNothing => self.take(LandingStep::Landed(None)).await?,
                LandingAction::Rebase => match workdirs.rebase(worktree, &tip.base, &self.env).await? {
                    Some((work, recording)) => {
                        self.product_and_check_env()?;
                        let (base, recording) = (tip.base, self.redacted(recording));
                        same_files = None;
                        self.take(LandingStep::Rebased { base, work, recording }).await?;
                    }
                    None => same_files = Some(tip.base),
                },
                LandingAction::Check => self.check().await?,
                LandingAction::Commit(work) => self.commit(&tip, &work).await?,
                LandingAction::Move(pending) => self.move_branch(pending).await?,
            }
        }
        Ok(())
    }

    async fn commit(&mut self, tip: &BranchTip, work: &str) -> Result<()> {
        let commit =
            self.needs.workdirs.commit(&tip.base, &self.onto, work, &self.message()?, &self.env).await?;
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
        let (product, env) = self.product_and_check_env()?;
        let spec = WorkdirSpec::of(job, job.authority_on(&product), || env);
        let spec = spec.ok_or_else(|| job.no_diff())?;
        let (evidence, recording) =
            checkout::check_work(&*needs.workdirs, &*needs.keepers, job, &product, &spec).await?;
        Ok(LandingStep::Checked { evidence, recording: recording.map(|it| self.redacted(it)) })
    }

    /// This fails if a restart has lost one of the job's secrets. Checks that lacked it would blame the work, and it
    /// could not be taken out of a diff.
    fn product_and_check_env(&self) -> Result<(Product, CheckEnv)> {
        let Self { needs, job, .. } = self;
        let (product, stored) =
            (job.product(&*needs.config.last_valid()?), needs.records.batch().environment(job)?);
        let secret = |name: &str| needs.secrets.get(job, &stored, name);
        if let Some(name) = stored.needed_secrets(&product).find(|name| secret(name).is_none()) {
            return Err(job.missing_secret_failure(name).into());
        }
        let env = stored.for_checks(&product, secret);
        Ok((product, env))
    }

    async fn move_branch(&mut self, pending: BranchMove) -> Result<()> {
        let base = &self.job.require_worktree()?.base;
        let is_made = self.needs.workdirs.move_branch(base, &self.onto, &pending, &self.env).await?;
        self.take(if is_made { LandingStep::Landed(Some(pending.to)) } else { LandingStep::NotMoved }).await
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

    /// Has the job's lane commit `step`. Work that has landed also gives up its worktree.
    async fn take(&mut self, step: LandingStep) -> Result<()> {
        // This comes before the job's end, so that the next job finds the slot free.
        if matches!(step, LandingStep::Landed(_)) {
            checkout::remove_unless_dirty(&*self.needs.workdirs, self.job.require_worktree()?, &self.env)
                .await;
        }
        self.needs.lanes.take_landing_step(&self.job, step).await?;
        self.reload()?;
        if self.job.has_landed_with_sharers_or_copies() {
            let (checkouts, job) = (self.needs.checkouts.clone(), self.job.clone());
            let origin = Origin::person(PathBuf::new(), self.env.clone().into());
            tokio::spawn(async move { checkouts.close(&origin, &job, WorktreeClosing::Landed).await });
        }
        Ok(())
    }

    fn reload(&mut self) -> Result<()> {
        let id = self.job.id;
        self.job = self.needs.records.job(id)?.ok_or(Error::UnknownJob { job: id, newest: Vec::new() })?;
        Ok(())
    }
}

//! What is done around a worker's turn: its worktree is made, its change is recorded, and its answer is checked.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::{
    Authority, Error, Failure, Job, JobId, Timestamp,
    check::{Evidence, Plan},
    environment::{CheckEnv, Vars},
    event::End,
    project::Project,
    worktree::{Capture, Rebased, Snapshot, Worktree},
};

/// All that is needed for that, with no supervisor there.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Inspection {
    /// The job.
    pub job: JobId,
    /// Where its worker works.
    pub cwd: PathBuf,
    /// Where its deliverables go.
    pub out_dir: PathBuf,
    /// What its worker may change, and so its checks.
    pub authority: Authority,
    /// What its checks get. They run what the worker wrote, and have no use for its login.
    pub env: CheckEnv,
    /// Its project.
    pub project: Project,
    /// Its checks.
    pub plan: Option<Plan>,
    /// Its worktree.
    pub worktree: Option<Worktree>,
    /// Whether what it changes in its checkout is recorded, when it has no worktree.
    pub records_in_place: bool,
    /// Whether its worktree gets what has changed among the checkout's ignored files, such as a new package.
    pub renews_ignored: bool,
    /// The workspace of the session that owns it. A job inside that writes no output outside it.
    pub workspace: Option<PathBuf>,
}

/// What an inspection has found.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Findings {
    /// What the checks made of the answer.
    pub evidence: Vec<Evidence>,
    /// What has changed.
    pub recording: Option<Recording>,
    /// What the job's user should know besides.
    pub warnings: Vec<String>,
}

/// A job's files at one moment.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Recording {
    /// Their commit.
    pub capture: Capture,
    /// How they differ from what the job began with, as a patch.
    pub diff: String,
}

/// A change to write to a checkout, as the commits before and after it.
#[derive(Debug, Clone, Copy)]
pub struct Patch<'a> {
    /// The project of that checkout.
    pub project: &'a Project,
    /// The files before the change.
    pub from: &'a str,
    /// The files after it.
    pub to: &'a str,
    /// The directory that it must stay in, if its caller may not write to the whole checkout.
    pub within: Option<&'a Path>,
}

/// Git and checks, for the supervisor. A keeper does the same by itself for the workers that it runs.
#[async_trait]
pub trait Workbench: Send + Sync {
    /// The project that `directory` is part of. Its store is in `stores`.
    fn project(&self, directory: &Path, stores: &Path) -> Project;

    /// Gets ready for a turn, or for checks. It can be repeated, and does only what is left.
    async fn prepare(&self, inspection: &Inspection) -> Result<(), Failure>;

    /// Gets a job's worktree ready for a person, points `env` at it, and gives the real path of the job's directory.
    async fn enter(&self, inspection: &Inspection, env: &mut Vars) -> Result<PathBuf, Failure>;

    /// Runs the checks, if there is a plan, and records the change. Dropping this ends the check that is running.
    async fn inspect(&self, inspection: &Inspection) -> Result<Findings, Error>;

    /// Runs the checks in a fresh worktree of `base`, which is given up afterwards.
    async fn try_checks(&self, inspection: &Inspection, base: Snapshot) -> Result<Findings, Error>;

    /// The present state of the checkout that `directory` is part of, if it is part of one. Git keeps it until
    /// the worktrees with these `names` are removed.
    async fn snapshot(&self, directory: &Path, names: &[&str], env: &Vars)
    -> Result<Option<Snapshot>, Error>;

    /// A worktree as it is now, if this machine has it and it differs from its capture. This changes nothing.
    async fn survey(&self, worktree: &Worktree, env: &Vars) -> Result<Option<Recording>, Error>;

    /// Makes `capture` a worktree's result.
    async fn keep(&self, worktree: &Worktree, capture: &Capture, env: &Vars) -> Result<(), Error>;

    /// Merges a worktree's capture onto `base`, unless that has the same files as its own. The worktree's files
    /// follow when it is next [prepared](Self::prepare).
    async fn rebase(
        &self,
        worktree: &Worktree,
        base: &Snapshot,
        env: &Vars,
    ) -> Result<Option<(Rebased, Recording)>, Error>;

    /// Merges a patch into its checkout: all of it, or none. It can be repeated.
    async fn apply(&self, patch: Patch<'_>, env: &Vars) -> Result<(), Error>;

    /// Whether a worktree holds work that its capture does not.
    async fn is_dirty(&self, worktree: &Worktree, env: &Vars) -> Result<bool, Error>;

    /// Gives up a worktree, without waiting for its files to go. It can be repeated.
    async fn remove(&self, worktree: &Worktree, env: &Vars) -> Result<(), Error>;

    /// Deletes what the projects in `stores` have not used since `cutoff`, other than open worktrees.
    async fn trim(&self, stores: &Path, cutoff: Timestamp);
}

impl Inspection {
    /// The inspection of `job`, unless there is nothing to do. Its worker has `authority`.
    pub fn of(job: &Job, authority: Authority, env: impl FnOnce() -> CheckEnv) -> Option<Box<Self>> {
        let (project, can_write) = (job.project(), authority > Authority::ReadOnly);
        let mut plan = job.plan.as_deref().filter(|plan| !plan.is_carried).cloned();
        // A project's own checks are for jobs that can write, and a routed job learns that only on its tier.
        if let Some(plan) = plan.as_mut().filter(|_| !can_write) {
            plan.checks.retain(|check| check.directory.is_none());
        }
        let records_in_place = can_write && project.is_checkout && job.worktree.is_none();
        let has_commands = plan.is_some() || job.worktree.is_some() || records_in_place;
        (can_write || has_commands).then(|| {
            Box::new(Self {
                job: job.id,
                cwd: job.cwd.clone(),
                out_dir: job.out_dir(),
                authority,
                env: if has_commands { env() } else { CheckEnv::default() },
                project,
                plan,
                worktree: job.worktree.as_deref().cloned(),
                records_in_place,
                renews_ignored: false,
                workspace: job.workspace.clone(),
            })
        })
    }
}

impl Findings {
    /// Adds them to the end of the attempt that they are about.
    pub fn put_on(self, end: &mut End) {
        end.evidence = self.evidence;
        if let Some(Recording { capture, diff }) = self.recording {
            (end.capture, end.diff) = (Some(capture), diff);
        }
        self.warnings.iter().for_each(|text| end.report.warn(text));
    }
}

//! What is done around a worker's turn: its worktree is made and recorded, and its answer is checked.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::{
    Authority, Error, Failure, Job, JobId,
    check::{Evidence, Plan},
    environment::Vars,
    worktree::{Snapshot, Worktree},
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
    /// Its worker's environment without any secret, since checks run what the worker wrote.
    pub env: Vars,
    /// Its checks.
    pub plan: Option<Plan>,
    /// Its worktree.
    pub worktree: Option<Worktree>,
}

/// Git and checks, for the supervisor. A keeper does the same by itself for the workers that it runs.
#[async_trait]
pub trait Workbench: Send + Sync {
    /// Gets ready for a turn. It can be repeated, and takes note of the protected files only the first time.
    async fn prepare(&self, inspection: &Inspection) -> Result<(), Failure>;

    /// Checks an answer. Dropping this ends the check that is running.
    async fn check(&self, inspection: &Inspection) -> Vec<Evidence>;

    /// The present state of the checkout that `directory` is part of, if it is part of one.
    async fn snapshot(&self, directory: &Path, env: &Vars) -> Result<Option<Snapshot>, Error>;

    /// Writes all of a worktree's captured changes to its checkout, or none. It can be repeated.
    async fn apply(&self, worktree: &Worktree, env: &Vars) -> Result<(), Error>;

    /// Whether a worktree holds anything that its capture does not.
    async fn is_dirty(&self, worktree: &Worktree, env: &Vars) -> Result<bool, Error>;

    /// Deletes a worktree. It can be repeated.
    async fn remove(&self, worktree: &Worktree, env: &Vars) -> Result<(), Error>;
}

impl Inspection {
    /// The inspection of `job`, unless there is nothing to do. Its worker has `authority`, and `env` with the
    /// named `secrets` in it.
    pub fn of(job: &Job, authority: Authority, env: &Vars, secrets: &[String]) -> Option<Box<Self>> {
        (job.plan.is_some() || job.worktree.is_some()).then(|| {
            Box::new(Self {
                job: job.id,
                cwd: job.cwd.clone(),
                out_dir: job.out_dir(),
                authority,
                env: env.without(secrets),
                plan: job.plan.as_deref().cloned(),
                worktree: job.worktree.as_deref().cloned(),
            })
        })
    }
}

//! The port for git and checks.

use std::path::{Path, PathBuf};

use async_trait::async_trait;

use crate::{
    Failure, Result, Timestamp,
    model::{
        BranchMove, BranchTip, CapturedFiles, Config, Onto, Project, RebasedWork, RecordedDiff, Snapshot,
        Vars, WorkdirResults, WorkdirSpec, Worktree,
    },
};

/// A change to write to a checkout, as the commits before and after it.
#[derive(Debug, Clone, Copy)]
pub struct ApplySpec<'a> {
    /// The project whose checkout is written to.
    pub project: &'a Project,
    /// The files before the change.
    pub from: &'a str,
    /// The files after it.
    pub to: &'a str,
    /// The directory that the change must stay in, if the caller may not write to the whole checkout.
    pub within: Option<&'a Path>,
}

/// A worktree's work on a newer base, and its diff from that base.
pub type Rebase = (RebasedWork, RecordedDiff);

/// Git and checks, for the supervisor. A keeper does the same by itself for the workers that it runs.
#[async_trait]
pub trait Workdirs: Send + Sync {
    /// The project that `directory` is part of. Its data is in `projects_dir`. `config` and `env` say what it hides.
    fn project(&self, directory: &Path, projects_dir: &Path, config: &Config, env: &Vars) -> Project;

    /// Gets ready for a turn, or for checks. It can be repeated, and does only what is left.
    async fn prepare(&self, spec: &WorkdirSpec) -> Result<(), Failure>;

    /// Gets a job's worktree ready for a person, points `env` at it, and gives the real path of the job's directory.
    async fn open_for_attach(&self, spec: &WorkdirSpec, env: &mut Vars) -> Result<PathBuf, Failure>;

    /// Runs the checks, if there is a plan, and records the change. Dropping this ends the check that is running.
    async fn check_and_record(&self, spec: &WorkdirSpec) -> Result<WorkdirResults>;

    /// Runs the checks in a fresh worktree of `base`, which is given up afterwards.
    async fn try_checks(&self, spec: &WorkdirSpec, base: Snapshot) -> Result<WorkdirResults>;

    /// The present state of the checkout that `directory` is part of, if it is part of one. Git keeps it until
    /// the worktrees with these `names` are removed.
    async fn snapshot(&self, directory: &Path, names: &[&str], env: &Vars) -> Result<Option<Snapshot>>;

    /// A worktree as it is now, if this machine has it and it differs from its capture. This changes nothing.
    async fn read_changes(&self, worktree: &Worktree, env: &Vars) -> Result<Option<RecordedDiff>>;

    /// Makes `capture` a worktree's result.
    async fn save_capture(&self, worktree: &Worktree, capture: &CapturedFiles, env: &Vars) -> Result<()>;

    /// Merges a worktree's capture onto `base`, unless that has the same files as its own. The worktree's files
    /// follow when it is next [prepared](Self::prepare).
    async fn rebase(&self, worktree: &Worktree, base: &Snapshot, env: &Vars) -> Result<Option<Rebase>>;

    /// The branch `name` in the repository of `directory`, with the user's identity there. This changes nothing.
    async fn find_branch(&self, directory: &Path, name: &str, env: &Vars) -> Result<(Onto, BranchTip)>;

    /// A branch as it is now, in the repository that `base` is from.
    async fn branch_tip(&self, base: &Snapshot, onto: &Onto, env: &Vars) -> Result<BranchTip>;

    /// Makes the user's commit of the files of `work`, on top of `tip` and on no branch yet.
    async fn commit(
        &self,
        tip: &Snapshot,
        onto: &Onto,
        work: &str,
        message: &str,
        env: &Vars,
    ) -> Result<String>;

    /// Makes a move unless the branch has moved otherwise, and says whether the branch has its commit. It can be
    /// repeated, and returns once the move would survive a power cut.
    async fn move_branch(&self, base: &Snapshot, onto: &Onto, step: &BranchMove, env: &Vars) -> Result<bool>;

    /// Merges a patch into its checkout: all of it, or none. It can be repeated.
    async fn apply(&self, patch: ApplySpec<'_>, env: &Vars) -> Result<()>;

    /// Whether a worktree holds work that its capture does not.
    async fn is_dirty(&self, worktree: &Worktree, env: &Vars) -> Result<bool>;

    /// Gives up a worktree, without waiting for its files to go. It can be repeated.
    async fn remove(&self, worktree: &Worktree, env: &Vars) -> Result<()>;

    /// Deletes what the projects in `projects_dir` have not used since `cutoff`, other than open worktrees.
    async fn trim(&self, projects_dir: &Path, cutoff: Timestamp);
}

//! What happens around a worker's turn: worktrees, diffs, protected files and checks.

mod after_turn;
mod apply;
mod branch;
mod checkout;
mod file_kind;
mod git;
mod in_place;
mod job_workdir;
mod mount_at_checkout;
mod obstacle_cause;
mod prepare;
mod private_index;
mod protected_files;
mod python_bytecode;
mod record_diff;
mod ref_files;
mod shell;
pub(crate) mod transfer;
mod trim;
mod worktree;

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use laneway_core::{
    Error, Event, Failure, Result, Timestamp,
    model::{
        BranchMove, BranchTip, CapturedFiles, Config, Onto, Project, RecordedDiff, Snapshot, Vars,
        WorkdirResults, WorkdirSpec, Worktree,
    },
    ports::{ApplySpec, Rebase, Workdirs},
};

pub(crate) use self::{
    after_turn::AfterTurnWork, job_workdir::JobWorkdir, prepare::not_ready, protected_files::Baseline,
    record_diff::cut_warning, shell::end_checks,
};
use self::{
    branch::Branch,
    checkout::Checkout,
    git::Git,
    shell::CommandResult,
    worktree::{Relocation, WorktreeRef, WorktreeScan},
};
use crate::{
    authorship::WorkPeriod,
    disk::{blocking, delete},
    guards::SettingsWatch,
    home::Home,
};

/// This machine's git and shell, for a `home` that none of their commands can write to.
#[derive(Debug, Clone, derive_more::Constructor)]
pub struct LocalWorkdirs {
    home: Home,
}

#[async_trait]
impl Workdirs for LocalWorkdirs {
    fn project(&self, directory: &Path, projects_dir: &Path, config: &Config, env: &Vars) -> Project {
        checkout::project(directory, projects_dir, config, env)
    }

    async fn prepare(&self, spec: &WorkdirSpec) -> Result<(), Failure> {
        JobWorkdir::new(&self.home, spec).prepare_turn(&mut drop).await.map(drop)
    }

    async fn open_for_attach(&self, spec: &WorkdirSpec, env: &mut Vars) -> Result<PathBuf, Failure> {
        let workdir = JobWorkdir::new(&self.home, spec).open(&mut drop).await?;
        if let Some(worktree) = &spec.worktree {
            Relocation::new(&worktree.base.root, &workdir.top).env(env);
        }
        Ok(workdir.cwd)
    }

    async fn check_and_record(&self, spec: &WorkdirSpec) -> Result<WorkdirResults> {
        let mut undone = Vec::new();
        if spec.plan.is_some() {
            end_checks(&self.home, spec.job).await;
            undone = SettingsWatch::recover(&self.home, spec.job).await.warnings;
        }
        let note = landing_note(&self.home, spec)?;
        let mut after_turn = match &note {
            Some(note) => AfterTurnWork::begin_or_resume(&self.home, spec, note).await?,
            None => AfterTurnWork::begin(&self.home, spec).await?,
        };
        after_turn.check(&mut drop).await;
        after_turn.record().await;
        note.map_or(Ok(()), |note| delete(&note).map_err(Error::io("delete", &note)))?;
        let mut findings = after_turn.finish();
        // The checks may have changed the work, and only what has passed may land.
        if spec.is_landing && findings.recording.is_none() {
            return Err(Error::WrongState(findings.warnings.join("; ")));
        }
        findings.warnings.extend(undone);
        Ok(findings)
    }

    async fn try_checks(&self, spec: &WorkdirSpec, base: Snapshot) -> Result<WorkdirResults> {
        let checks = spec.plan.as_ref().map_or(&[][..], |plan| &plan.checks);
        let (mut warnings, _lock) = (Vec::new(), after_turn::wait_to_check(&spec.project).await);
        let mut log = |event| {
            if let Event::Warning { text } = event {
                warnings.push(text);
            }
        };
        let runs = JobWorkdir::new(&self.home, spec).try_checks(base, checks, &mut log).await?;
        let judge = |CommandResult { evidence, obstacles }| match obstacles.first() {
            Some(obstacle) => evidence.blocked(obstacle, obstacle.remedy(&spec.project, true)),
            None => evidence,
        };
        Ok(WorkdirResults { evidence: runs.into_iter().map(judge).collect(), warnings, ..Default::default() })
    }

    async fn snapshot(&self, directory: &Path, names: &[&str], env: &Vars) -> Result<Option<Snapshot>> {
        checkout::snapshot(&self.home, directory, names, env).await
    }

    async fn read_changes(&self, worktree: &Worktree, env: &Vars) -> Result<Option<RecordedDiff>> {
        let recorded = worktree.capture.as_ref().map(|capture| &*capture.commit);
        let scan = WorktreeScan::read_if_unlike(&self.home, worktree, env, recorded).await?;
        let Some(scan) = scan else { return Ok(None) };
        match recorded {
            Some(commit) if !scan.differs_from(commit).await? => Ok(None),
            _ => scan.describe().await.map(Some),
        }
    }

    async fn save_capture(&self, worktree: &Worktree, capture: &CapturedFiles, env: &Vars) -> Result<()> {
        let git = Git::in_repository(&Checkout::of(&worktree.base), &self.home, env)?;
        WorktreeRef::set_result(&git, worktree, &capture.commit).await
    }

    async fn rebase(&self, worktree: &Worktree, base: &Snapshot, env: &Vars) -> Result<Option<Rebase>> {
        worktree::rebase(Git::in_repository(&Checkout::of(base), &self.home, env)?, worktree, base).await
    }

    async fn find_branch(&self, directory: &Path, name: &str, env: &Vars) -> Result<(Onto, BranchTip)> {
        branch::find(directory, name, env).await
    }

    async fn branch_tip(&self, base: &Snapshot, onto: &Onto, env: &Vars) -> Result<BranchTip> {
        Branch::open(&self.home, base, onto, env)?.tip().await
    }

    async fn commit(
        &self,
        tip: &Snapshot,
        onto: &Onto,
        work: &str,
        message: &str,
        env: &Vars,
    ) -> Result<String> {
        Branch::open(&self.home, tip, onto, env)?.commit(work, message).await
    }

    async fn move_branch(&self, base: &Snapshot, onto: &Onto, step: &BranchMove, env: &Vars) -> Result<bool> {
        Branch::open(&self.home, base, onto, env)?.move_to(step).await
    }

    async fn apply(&self, patch: ApplySpec<'_>, env: &Vars) -> Result<()> {
        // What it writes is a worker's.
        let _period = WorkPeriod::begin(&self.home, &patch.project.root)?;
        apply::apply(&self.home, patch, env).await
    }

    async fn is_dirty(&self, worktree: &Worktree, env: &Vars) -> Result<bool> {
        WorktreeScan::is_dirty(&self.home, worktree, env).await
    }

    async fn remove(&self, worktree: &Worktree, env: &Vars) -> Result<()> {
        worktree::remove(&self.home, worktree, env).await
    }

    async fn trim(&self, projects_dir: &Path, cutoff: Timestamp) {
        let projects_dir = projects_dir.to_owned();
        let _ = blocking(move || trim::trim(&projects_dir, cutoff.into())).await;
    }
}

/// Puts the files of the job's worktree on the disk, if it has one.
pub(crate) async fn sync_worktree(home: &Home, spec: &WorkdirSpec) -> Result<()> {
    match JobWorkdir::of(home, spec)?.slot {
        Some(slot) => slot.sync().await,
        None => Ok(()),
    }
}

/// Where the checks of a job that is landing note which new files are its work. The note holds for that work only.
fn landing_note(home: &Home, spec: &WorkdirSpec) -> Result<Option<PathBuf>> {
    let work = spec.worktree.as_ref().filter(|_| spec.is_landing).and_then(|it| it.capture.as_ref());
    let Some(work) = work else { return Ok(None) };
    Ok(JobWorkdir::of(home, spec)?.slot.map(|slot| slot.meta_path(&format!("added-by-{}", work.commit))))
}

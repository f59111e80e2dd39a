//! What happens around a worker's turn: worktrees, diffs, protected files and checks.

mod after_turn;
mod apply;
mod blame;
mod bytecode;
mod checkout;
mod command_env;
mod disk;
mod generated;
mod git;
mod in_place;
mod overlay;
mod prepare;
mod protect;
mod record;
mod shell;
mod stage;
pub(crate) mod transfer;
mod trim;
mod try_checks;
mod worktree;

use std::{
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use async_trait::async_trait;
use laneway_core::{
    Error, Event, Failure, JobId, Timestamp,
    model::{
        changes::{CapturedFiles, RecordedDiff},
        environment::Vars,
        project::Project,
        workdir::{WorkdirResults, WorkdirSpec},
        worktree::{Rebased, Snapshot, Worktree},
    },
    ports::{Patch, Workdirs},
};

pub(crate) use self::{
    after_turn::{AfterTurnWork, Log},
    command_env::CommandEnv,
    protect::Baseline,
    record::cut_warning,
};
use self::{
    checkout::Checkout,
    disk::{blocking, delete, delete_later, in_parallel, lock, lock_now, open_lock},
    git::Git,
    shell::Run,
    worktree::{Mark, Relocation, Survey},
};
use crate::{authorship::WorkPeriod, guards::SettingsWatch, home::Home};

/// This machine's git and shell.
#[derive(Debug, Clone)]
pub struct LocalWorkdirs {
    home: Home,
}

impl LocalWorkdirs {
    /// Nothing that it runs can write to `home`.
    pub fn new(home: Home) -> Self {
        Self { home }
    }

    /// Laneway's home, which nothing that it runs can write to.
    pub(crate) fn home(&self) -> &Home {
        &self.home
    }

    /// Gets ready for a turn, tells `log` of each step, and gives where the turn takes place.
    pub(crate) async fn open<'a>(
        &'a self,
        workdir_spec: &'a WorkdirSpec,
        log: Log<'_>,
    ) -> Result<CommandEnv<'a>, Failure> {
        prepare::prepare(&self.home, workdir_spec, log).await
    }

    /// Begins to look at what a turn has done, or begins again after a crash. The file `note` tells which.
    pub(crate) async fn after_turn<'a>(
        &'a self,
        workdir_spec: &'a WorkdirSpec,
        note: &Path,
    ) -> Result<AfterTurnWork<'a>, Error> {
        Ok(AfterTurnWork::begin(&self.home, workdir_spec).await?.noting_in(note).await)
    }

    /// Ends whatever is left of checks that were cancelled, or whose keeper or daemon died.
    pub(crate) async fn end_checks(&self, job: JobId) {
        shell::Processes::of(&self.home, job).end().await;
    }
}

#[async_trait]
impl Workdirs for LocalWorkdirs {
    fn project(&self, directory: &Path, stores: &Path) -> Project {
        checkout::project(directory, stores)
    }

    async fn prepare(&self, workdir_spec: &WorkdirSpec) -> Result<(), Failure> {
        self.open(workdir_spec, &mut drop).await.map(drop)
    }

    async fn enter(&self, workdir_spec: &WorkdirSpec, env: &mut Vars) -> Result<PathBuf, Failure> {
        let place = prepare::open(&self.home, workdir_spec, &mut drop).await?;
        workdir_spec.worktree.iter().for_each(|it| Relocation::new(&it.base.root, &place.top).env(env));
        Ok(place.cwd)
    }

    async fn inspect(&self, workdir_spec: &WorkdirSpec) -> Result<WorkdirResults, Error> {
        let mut undone = Vec::new();
        if workdir_spec.plan.is_some() {
            self.end_checks(workdir_spec.job).await;
            undone = SettingsWatch::recover(&self.home, workdir_spec.job).await.warnings;
        }
        let mut after_turn = AfterTurnWork::begin(&self.home, workdir_spec).await?;
        after_turn.check(&mut drop).await;
        after_turn.record().await;
        let mut findings = after_turn.finish();
        findings.warnings.extend(undone);
        Ok(findings)
    }

    async fn try_checks(&self, workdir_spec: &WorkdirSpec, base: Snapshot) -> Result<WorkdirResults, Error> {
        let checks = workdir_spec.plan.as_ref().map_or(&[][..], |plan| &plan.checks);
        let (mut warnings, _turn) = (Vec::new(), after_turn::take_turn(&workdir_spec.project).await);
        let mut log = |event| {
            if let Event::Warning { text } = event {
                warnings.push(text);
            }
        };
        let runs = try_checks::run(&self.home, workdir_spec, base, checks, &mut log).await?;
        let judge = |Run { evidence, obstacles }| match obstacles.first() {
            Some(obstacle) => evidence.blocked(obstacle, obstacle.remedy(&workdir_spec.project, true)),
            None => evidence,
        };
        Ok(WorkdirResults { evidence: runs.into_iter().map(judge).collect(), recording: None, warnings })
    }

    async fn snapshot(
        &self,
        directory: &Path,
        names: &[&str],
        env: &Vars,
    ) -> Result<Option<Snapshot>, Error> {
        checkout::snapshot(&self.home, directory, names, env).await
    }

    async fn survey(&self, worktree: &Worktree, env: &Vars) -> Result<Option<RecordedDiff>, Error> {
        let Some(survey) = Survey::take(&self.home, worktree, env).await? else { return Ok(None) };
        match &worktree.capture {
            Some(capture) if !survey.differs_from(&capture.commit).await? => Ok(None),
            _ => survey.describe().await.map(Some),
        }
    }

    async fn keep(&self, worktree: &Worktree, capture: &CapturedFiles, env: &Vars) -> Result<(), Error> {
        let git = Git::in_repository(&Checkout::of(&worktree.base), &self.home, env)?;
        Mark::keep(&git, worktree, &capture.commit).await
    }

    async fn rebase(
        &self,
        worktree: &Worktree,
        base: &Snapshot,
        env: &Vars,
    ) -> Result<Option<(Rebased, RecordedDiff)>, Error> {
        worktree::rebase(&self.home, worktree, base, env).await
    }

    async fn apply(&self, patch: Patch<'_>, env: &Vars) -> Result<(), Error> {
        // What it writes is a worker's.
        let _period = WorkPeriod::begin(&self.home, &patch.project.root)?;
        apply::apply(&self.home, patch, env).await
    }

    async fn is_dirty(&self, worktree: &Worktree, env: &Vars) -> Result<bool, Error> {
        match Survey::take(&self.home, worktree, env).await? {
            Some(survey) => survey.is_dirty().await,
            None => Ok(false),
        }
    }

    async fn remove(&self, worktree: &Worktree, env: &Vars) -> Result<(), Error> {
        worktree::remove(&self.home, worktree, env).await
    }

    async fn trim(&self, stores: &Path, cutoff: Timestamp) {
        let (stores, cutoff) = (stores.to_owned(), SystemTime::UNIX_EPOCH + Duration::from_millis(cutoff.0));
        let _ = tokio::task::spawn_blocking(move || trim::trim(&stores, cutoff)).await;
    }
}

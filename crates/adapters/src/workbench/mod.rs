//! What happens around a worker's turn: worktrees, diffs, protected files and checks.

mod apply;
mod blame;
mod bytecode;
mod checkout;
mod disk;
mod generated;
mod git;
mod in_place;
mod inspector;
mod overlay;
mod prepare;
mod protect;
mod record;
mod shell;
mod stage;
pub(crate) mod transfer;
mod trial;
mod trim;
mod workplace;
mod worktree;

use std::{
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use async_trait::async_trait;
use laneway_core::{
    Error, Event, Failure, JobId, Timestamp,
    environment::Vars,
    inspection::{Findings, Inspection, Patch, Recording, Workbench},
    project::Project,
    worktree::{Capture, Rebased, Snapshot, Worktree},
};

use self::{
    checkout::Checkout,
    disk::{blocking, delete, delete_later, in_parallel, lock, lock_now, open_lock},
    git::Git,
    shell::Run,
    worktree::{Mark, Relocation, Survey},
};
pub(crate) use self::{
    inspector::{Inspector, Log},
    protect::Baseline,
    record::cut_warning,
    workplace::Workplace,
};
use crate::{authorship::WorkPeriod, guards::Watch, home::Home};

/// This machine's git and shell.
#[derive(Debug, Clone)]
pub struct LocalWorkbench {
    home: Home,
}

impl LocalWorkbench {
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
        inspection: &'a Inspection,
        log: Log<'_>,
    ) -> Result<Workplace<'a>, Failure> {
        prepare::prepare(&self.home, inspection, log).await
    }

    /// Begins to look at what a turn has done, or begins again after a crash. The file `note` tells which.
    pub(crate) async fn inspector<'a>(
        &'a self,
        inspection: &'a Inspection,
        note: &Path,
    ) -> Result<Inspector<'a>, Error> {
        Ok(Inspector::begin(&self.home, inspection).await?.noting_in(note).await)
    }

    /// Ends whatever is left of checks that were cancelled, or whose keeper or daemon died.
    pub(crate) async fn end_checks(&self, job: JobId) {
        shell::Processes::of(&self.home, job).end().await;
    }
}

#[async_trait]
impl Workbench for LocalWorkbench {
    fn project(&self, directory: &Path, stores: &Path) -> Project {
        checkout::project(directory, stores)
    }

    async fn prepare(&self, inspection: &Inspection) -> Result<(), Failure> {
        self.open(inspection, &mut drop).await.map(drop)
    }

    async fn enter(&self, inspection: &Inspection, env: &mut Vars) -> Result<PathBuf, Failure> {
        let place = prepare::open(&self.home, inspection, &mut drop).await?;
        inspection.worktree.iter().for_each(|it| Relocation::new(&it.base.root, &place.top).env(env));
        Ok(place.cwd)
    }

    async fn inspect(&self, inspection: &Inspection) -> Result<Findings, Error> {
        let mut undone = Vec::new();
        if inspection.plan.is_some() {
            self.end_checks(inspection.job).await;
            undone = Watch::recover(&self.home, inspection.job).await.warnings;
        }
        let mut inspector = Inspector::begin(&self.home, inspection).await?;
        inspector.check(&mut drop).await;
        inspector.record().await;
        let mut findings = inspector.finish();
        findings.warnings.extend(undone);
        Ok(findings)
    }

    async fn try_checks(&self, inspection: &Inspection, base: Snapshot) -> Result<Findings, Error> {
        let checks = inspection.plan.as_ref().map_or(&[][..], |plan| &plan.checks);
        let (mut warnings, _turn) = (Vec::new(), inspector::take_turn(&inspection.project).await);
        let mut log = |event| {
            if let Event::Warning { text } = event {
                warnings.push(text);
            }
        };
        let runs = trial::run(&self.home, inspection, base, checks, &mut log).await?;
        let judge = |Run { evidence, obstacles }| match obstacles.first() {
            Some(obstacle) => evidence.blocked(obstacle, obstacle.remedy(&inspection.project, true)),
            None => evidence,
        };
        Ok(Findings { evidence: runs.into_iter().map(judge).collect(), recording: None, warnings })
    }

    async fn snapshot(
        &self,
        directory: &Path,
        names: &[&str],
        env: &Vars,
    ) -> Result<Option<Snapshot>, Error> {
        checkout::snapshot(&self.home, directory, names, env).await
    }

    async fn survey(&self, worktree: &Worktree, env: &Vars) -> Result<Option<Recording>, Error> {
        let Some(survey) = Survey::take(&self.home, worktree, env).await? else { return Ok(None) };
        match &worktree.capture {
            Some(capture) if !survey.differs_from(&capture.commit).await? => Ok(None),
            _ => survey.describe().await.map(Some),
        }
    }

    async fn keep(&self, worktree: &Worktree, capture: &Capture, env: &Vars) -> Result<(), Error> {
        let git = Git::in_repository(&Checkout::of(&worktree.base), &self.home, env)?;
        Mark::keep(&git, worktree, &capture.commit).await
    }

    async fn rebase(
        &self,
        worktree: &Worktree,
        base: &Snapshot,
        env: &Vars,
    ) -> Result<Option<(Rebased, Recording)>, Error> {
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

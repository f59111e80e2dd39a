//! What happens around a worker's turn: git worktrees, protected files and checks.

mod apply;
mod checks;
mod git;
mod protect;
mod record;
pub(crate) mod transfer;
mod worktree;

use std::path::Path;

use async_trait::async_trait;
use laneway_core::{
    Error, Event, Failure, FailureKind, JobId,
    check::{self, Evidence},
    environment::Vars,
    inspection::{Inspection, Workbench},
    worktree::{Snapshot, Worktree},
};

pub(crate) use self::{
    protect::Baseline,
    record::{Recording, Survey},
};
use crate::home::Home;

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

    /// Checks an answer, and tells `log` of each step.
    pub(crate) async fn check_aloud(
        &self,
        inspection: &Inspection,
        mut log: impl FnMut(Event) + Send,
    ) -> Vec<Evidence> {
        let Some(plan) = &inspection.plan else { return Vec::new() };
        let mut found = Vec::new();
        let call = |id: usize, input: &str| Event::ToolCall {
            id: format!("check-{id}"),
            name: "check".into(),
            input: input.into(),
        };
        let result = |id: usize, Evidence { passed, outcome, output, .. }: &Evidence| Event::ToolResult {
            id: format!("check-{id}"),
            output: format!("{outcome}\n{output}"),
            failed: !passed,
        };
        let baseline = Baseline::of(&self.home, inspection);
        if let Some(baseline) = baseline.clone() {
            log(call(0, check::PROTECTION));
            let evidence = baseline.compare().await;
            log(result(0, &evidence));
            // Tests that have been tampered with prove nothing.
            if !evidence.passed {
                return vec![evidence];
            }
            found.push(evidence);
        }
        for check in &plan.checks {
            log(call(found.len(), &check.command));
            let evidence = checks::run(&self.home, inspection, check).await;
            log(result(found.len(), &evidence));
            found.push(evidence);
        }
        // The checks ran what the worker wrote, which may have done the tampering.
        if let Some(baseline) = baseline.filter(|_| !plan.checks.is_empty()) {
            found[0] = baseline.compare_after_checks().await;
        }
        found
    }

    /// Reads a worktree as it is now.
    pub(crate) async fn survey<'a>(&self, worktree: &'a Worktree, env: &Vars) -> Result<Survey<'a>, Error> {
        Survey::take(&self.home, worktree, env).await
    }

    /// Ends whatever is left of the checks of a keeper or a daemon that died.
    pub(crate) fn end_checks(&self, job: JobId) {
        drop(checks::Brood::of(&self.home, job));
    }
}

#[async_trait]
impl Workbench for LocalWorkbench {
    async fn prepare(&self, inspection: &Inspection) -> Result<(), Failure> {
        let unready = |error: Error| Failure::new(FailureKind::Config, error.to_string());
        if let Some(worktree) = &inspection.worktree {
            worktree::create(&self.home, worktree, &inspection.env).await.map_err(unready)?;
        }
        // A turn whose answer could not be checked is not worth paying for.
        if inspection.plan.as_ref().is_some_and(|plan| !plan.checks.is_empty()) {
            checks::fence(&self.home, inspection, &[])?;
        }
        match Baseline::of(&self.home, inspection) {
            Some(baseline) => baseline.take().await.map_err(unready),
            None => Ok(()),
        }
    }

    async fn check(&self, inspection: &Inspection) -> Vec<Evidence> {
        self.end_checks(inspection.job);
        self.check_aloud(inspection, drop).await
    }

    async fn snapshot(&self, directory: &Path, env: &Vars) -> Result<Option<Snapshot>, Error> {
        worktree::snapshot(&self.home, directory, env).await
    }

    async fn apply(&self, worktree: &Worktree, env: &Vars) -> Result<(), Error> {
        apply::apply(&self.home, worktree, env).await
    }

    async fn is_dirty(&self, worktree: &Worktree, env: &Vars) -> Result<bool, Error> {
        Ok(worktree.path.exists() && self.survey(worktree, env).await?.is_dirty().await?)
    }

    async fn remove(&self, worktree: &Worktree, env: &Vars) -> Result<(), Error> {
        worktree::remove(&self.home, worktree, env).await
    }
}

/// Whether `path` is a directory that tools fill by themselves, and would fill again.
fn is_cache(path: &Path) -> bool {
    const NAMES: [&str; 6] =
        ["__pycache__", ".gradle", ".mypy_cache", ".pytest_cache", ".ruff_cache", "node_modules"];
    NAMES.iter().any(|name| path.ends_with(name))
        || ["CACHEDIR.TAG", "pyvenv.cfg"].iter().any(|tag| path.join(tag).exists())
}

/// Runs file work that may take long away from the thread that answers requests.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|error| {
        Err(Error::Io { action: "work on", path: "a job's files".into(), reason: error.to_string() })
    })
}

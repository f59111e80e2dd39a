//! What comes before a turn: the worktree is made and set up, and what the job begins with is noted.

use std::time::Duration;

use laneway_core::{
    Authority, Error, Event, Failure, FailureKind,
    base::{layout, text::tail},
    model::{Check, Snapshot, WorkdirSpec, Worktree, WorktreeState},
};

use super::{
    after_turn::{EventLog, log_call, log_result},
    in_place::InPlace,
    job_workdir::JobWorkdir,
    protected_files::Baseline,
    shell::{self, CommandResult},
    worktree::{self, TRIAL},
};
use crate::{home::Home, os_sandbox::OsSandbox};

/// Installing a project's dependencies from nothing can take much longer than its tests.
const SETUP_TIME: Duration = Duration::from_mins(30);
/// How much of a failed `setup`'s output its message has. The log has more.
const SETUP_OUTPUT_BYTES: usize = 1000;

impl JobWorkdir<'_> {
    /// Gets ready for a turn, and tells `log` of each step.
    pub async fn prepare_turn(self, log: EventLog<'_>) -> Result<Self, Failure> {
        // A turn whose answer could not be checked is not worth paying for.
        if self.spec.plan.as_ref().is_some_and(|plan| !plan.checks.is_empty()) {
            OsSandbox::check(self.spec.authority)?;
        }
        let workdir = self.open(log).await?;
        if let Some(baseline) = Baseline::of(&workdir) {
            baseline.take().await.map_err(not_ready)?;
        }
        // The job can do its work without a diff.
        if workdir.spec.records_in_place
            && let Err(error) = async { InPlace::open(&workdir).await?.begin().await }.await
        {
            log(Event::Warning { text: format!("it will have no diff: {error}") });
        }
        Ok(workdir)
    }

    /// Makes the job's worktree and sets it up, if the job has one.
    pub(super) async fn open(self, log: EventLog<'_>) -> Result<Self, Failure> {
        let Some(worktree) = &self.spec.worktree else { return Ok(self) };
        let (slot, warnings) = worktree::open(&self, worktree).await.map_err(not_ready)?;
        warnings.into_iter().for_each(|text| log(Event::Warning { text }));
        let mut workdir = self.in_slot(slot, worktree);
        // An earlier turn may have put a link where its directory was, and nobody has allowed the job wherever that
        // leads.
        if !dunce::canonicalize(&workdir.cwd).is_ok_and(|real| real.starts_with(&workdir.top)) {
            return Err(not_ready(Error::io("open", &workdir.cwd)("it has become a link to another place")));
        }
        match set_up(&mut workdir, log).await {
            // Conflict markers can be the cause, so it is tried again before the checks.
            Err(_) if !worktree::conflicts(worktree).is_empty() => Ok(workdir),
            outcome => outcome.map(|_| workdir),
        }
    }

    /// Runs `checks` as the job would, but on `base`, in a worktree that no worker has touched.
    pub(super) async fn try_checks(
        &self,
        base: Snapshot,
        checks: &[Check],
        log: EventLog<'_>,
    ) -> Result<Vec<CommandResult>, Failure> {
        let name = format!("{TRIAL}{}", uuid::Uuid::new_v4().simple());
        let pool = self.spec.project.data_dir.join(layout::SLOTS);
        let (opener, path, state) = (self.spec.job, pool.join(&name), WorktreeState::Open);
        let worktree =
            Worktree { opener, path, name, pool: Some(pool), base, rebased: None, state, capture: None };
        let _release = SlotGuard { home: self.home, worktree: &worktree };
        let spec = WorkdirSpec { worktree: Some(worktree.clone()), ..self.spec.clone() };
        let trial = JobWorkdir::new(self.home, &spec).open(log).await?;
        let mut runs = Vec::new();
        for check in checks {
            runs.push(shell::run(&trial, check, spec.authority).await);
        }
        Ok(runs)
    }
}

/// Gives the trial's slot back, also when the trial is cancelled.
struct SlotGuard<'a> {
    home: &'a Home,
    worktree: &'a Worktree,
}

impl Drop for SlotGuard<'_> {
    fn drop(&mut self) {
        if let Err(error) = worktree::release(self.home, self.worktree) {
            tracing::warn!("a worktree that only tried checks is left: {error}");
        }
    }
}

/// Runs the project's `setup` if the worktree still needs that, and says whether it did.
pub(super) async fn set_up(workdir: &mut JobWorkdir<'_>, log: EventLog<'_>) -> Result<bool, Failure> {
    let slot = workdir.slot.clone().filter(|slot| !slot.state.is_set_up);
    let Some((mut slot, command)) = slot.zip(workdir.setup()) else { return Ok(false) };
    worktree::accept_changes_of(&slot, run_setup(workdir, command, log)).await.map_err(not_ready)??;
    slot.state.is_set_up = true;
    workdir.slot.insert(slot).save().map(|()| true).map_err(not_ready)
}

async fn run_setup(workdir: &JobWorkdir<'_>, command: &str, log: EventLog<'_>) -> Result<(), Failure> {
    let WorkdirSpec { project, authority, .. } = workdir.spec;
    let directory = project.repo.as_ref().map(|repo| repo.subdir.clone());
    let setup = Check { directory, ..Check::new(command, SETUP_TIME) };
    log_call(log, "setup", 0, command);
    // Even a job that only reads needs its copy set up.
    let CommandResult { evidence, obstacles } =
        shell::run(workdir, &setup, Authority::Workspace.max(*authority)).await;
    log_result(log, "setup", 0, &evidence);
    if evidence.passed {
        return Ok(());
    }
    let cause =
        obstacles.first().map(|obstacle| format!(", since {obstacle}. {}", obstacle.remedy(project, true)));
    let (outcome, output) = (&evidence.outcome, tail(evidence.output.trim_end(), SETUP_OUTPUT_BYTES));
    let message =
        format!("the project's `setup` ({command}) {outcome}{}\n{output}", cause.unwrap_or_default());
    Err(Failure::new(FailureKind::SetupCommand, message))
}

/// The failure of a job whose directory or files cannot be got ready.
pub(crate) fn not_ready(error: impl ToString) -> Failure {
    Failure::new(FailureKind::Config, error.to_string())
}

//! What comes before a turn: the worktree is made and set up, and what the job begins with is noted.

use std::time::Duration;

use laneway_core::{
    Authority, Error, Event, Failure, FailureKind,
    base::text::tail,
    model::{check::Check, workdir::WorkdirSpec},
};

use super::{
    after_turn::{Log, log_call, log_result},
    command_env::CommandEnv,
    in_place::InPlace,
    protect::Baseline,
    shell::{self, Run},
    worktree,
};
use crate::{home::Home, os_sandbox::OsSandbox};

/// Installing a project's dependencies from nothing can take much longer than its tests.
const SETUP_TIME: Duration = Duration::from_mins(30);
/// How much of a failed `setup`'s output its message has. The log has more.
const SETUP_OUTPUT_BYTES: usize = 1000;

pub(super) async fn prepare<'a>(
    home: &'a Home,
    workdir_spec: &'a WorkdirSpec,
    log: Log<'_>,
) -> Result<CommandEnv<'a>, Failure> {
    // A turn whose answer could not be checked is not worth paying for.
    if workdir_spec.plan.as_ref().is_some_and(|plan| !plan.checks.is_empty()) {
        OsSandbox::check(workdir_spec.authority)?;
    }
    let place = open(home, workdir_spec, log).await?;
    if let Some(baseline) = Baseline::of(home, workdir_spec, &place.cwd) {
        baseline.take().await.map_err(unready)?;
    }
    if workdir_spec.records_in_place {
        let begin = async { InPlace::open(&place).await?.begin().await };
        // The job can do its work without a diff.
        if let Err(error) = begin.await {
            log(Event::Warning { text: format!("it will have no diff: {error}") });
        }
    }
    Ok(place)
}

/// The job's place, with its worktree made and set up if it has one.
pub(super) async fn open<'a>(
    home: &'a Home,
    workdir_spec: &'a WorkdirSpec,
    log: Log<'_>,
) -> Result<CommandEnv<'a>, Failure> {
    let Some(worktree) = &workdir_spec.worktree else {
        return Ok(CommandEnv::with(home, workdir_spec, None));
    };
    let (slot, warnings) = worktree::open(home, workdir_spec, worktree).await.map_err(unready)?;
    warnings.into_iter().for_each(|text| log(Event::Warning { text }));
    let mut place = CommandEnv::with(home, workdir_spec, Some(slot));
    // An earlier turn may have put a link where its directory was, and nobody has allowed the job wherever that leads.
    if !dunce::canonicalize(&place.cwd).is_ok_and(|real| real.starts_with(&place.top)) {
        return Err(unready(Error::io("open", &place.cwd)("it has become a link to another place")));
    }
    match set_up(&mut place, log).await {
        // Conflict markers can be the cause, so it is tried again before the checks.
        Err(_) if !worktree::conflicts(worktree).is_empty() => Ok(place),
        outcome => outcome.map(|_| place),
    }
}

/// Runs the project's `setup` if the worktree still needs that, and says whether it did.
pub(super) async fn set_up(place: &mut CommandEnv<'_>, log: Log<'_>) -> Result<bool, Failure> {
    let slot = place.slot.clone().filter(|slot| !slot.state.is_set_up);
    let Some((mut slot, command)) = slot.zip(place.setup()) else { return Ok(false) };
    worktree::accept_around(&slot, run_setup(place, command, log)).await.map_err(unready)??;
    slot.state.is_set_up = true;
    place.slot.insert(slot).save().map(|()| true).map_err(unready)
}

async fn run_setup(place: &CommandEnv<'_>, command: &str, log: Log<'_>) -> Result<(), Failure> {
    let WorkdirSpec { project, authority, .. } = place.workdir_spec;
    let directory = project.repo.as_ref().map(|repo| repo.inner.clone());
    let setup = Check { directory, ..Check::new(command, SETUP_TIME) };
    log_call(log, "setup", 0, command);
    // Even a job that only reads needs its copy set up.
    let Run { evidence, obstacles } = shell::run(place, &setup, Authority::Workspace.max(*authority)).await;
    log_result(log, "setup", 0, &evidence);
    if evidence.passed {
        return Ok(());
    }
    let cause =
        obstacles.first().map(|obstacle| format!(", since {obstacle}. {}", obstacle.remedy(project, true)));
    let (outcome, output) = (&evidence.outcome, tail(evidence.output.trim_end(), SETUP_OUTPUT_BYTES));
    let message =
        format!("the project's `setup` ({command}) {outcome}{}\n{output}", cause.unwrap_or_default());
    Err(Failure::new(FailureKind::Setup, message))
}

fn unready(error: Error) -> Failure {
    Failure::new(FailureKind::Config, error.to_string())
}

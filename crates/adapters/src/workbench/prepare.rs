//! What comes before a turn: the worktree is made and set up, and what the job begins with is noted.

use std::time::Duration;

use laneway_core::{
    Authority, Error, Event, Failure, FailureKind, check::Check, inspection::Inspection, text::tail,
};

use super::{
    in_place::InPlace,
    inspector::{Log, log_call, log_result},
    protect::Baseline,
    shell::{self, Run},
    workplace::Workplace,
    worktree,
};
use crate::{fence::Fence, home::Home};

/// Installing a project's dependencies from nothing can take much longer than its tests.
const SETUP_TIME: Duration = Duration::from_mins(30);
/// How much of a failed `setup`'s output its message has. The log has more.
const SETUP_OUTPUT_BYTES: usize = 1000;

pub(super) async fn prepare<'a>(
    home: &'a Home,
    inspection: &'a Inspection,
    log: Log<'_>,
) -> Result<Workplace<'a>, Failure> {
    // A turn whose answer could not be checked is not worth paying for.
    if inspection.plan.as_ref().is_some_and(|plan| !plan.checks.is_empty()) {
        Fence::check(inspection.authority)?;
    }
    let place = open(home, inspection, log).await?;
    if let Some(baseline) = Baseline::of(home, inspection, &place.cwd) {
        baseline.take().await.map_err(unready)?;
    }
    if inspection.records_in_place {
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
    inspection: &'a Inspection,
    log: Log<'_>,
) -> Result<Workplace<'a>, Failure> {
    let Some(worktree) = &inspection.worktree else { return Ok(Workplace::with(home, inspection, None)) };
    let (mut slot, warnings) = worktree::open(home, inspection, worktree).await.map_err(unready)?;
    warnings.into_iter().for_each(|text| log(Event::Warning { text }));
    let place = Workplace::with(home, inspection, Some(slot.clone()));
    // An earlier turn may have put a link where its directory was, and nobody has allowed the job wherever that leads.
    if !dunce::canonicalize(&place.cwd).is_ok_and(|real| real.starts_with(&place.top)) {
        return Err(unready(Error::io("open", &place.cwd)("it has become a link to another place")));
    }
    if let Some(command) = place.setup().filter(|_| !slot.state.is_set_up) {
        worktree::accept_around(&slot, set_up(&place, command, log)).await.map_err(unready)??;
        slot.state.is_set_up = true;
        slot.save().map_err(unready)?;
    }
    Ok(place)
}

async fn set_up(place: &Workplace<'_>, command: &str, log: Log<'_>) -> Result<(), Failure> {
    let Inspection { project, authority, .. } = place.inspection;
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

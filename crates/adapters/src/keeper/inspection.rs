//! What comes before and after a worker's turn, with the supervisor's requests answered meanwhile.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    pin::pin,
};

use laneway_core::{
    AttemptId, Authority, Failure, FailureKind,
    driver::Launch,
    event::{End, Ending, Progress},
    inspection::Inspection,
    keeper::{Attempt, Reply, Request, SteerRefusal},
    packet,
};

use super::{denials::Refused, door::Door, journal::Journal};
use crate::{authorship::WorkPeriod, drivers::trust, paths, toolchains, workbench::LocalWorkbench};

/// Gets the attempt's place ready, and points the attempt at it. Gives the periods in which its worker can
/// write, or its ending if it cannot go on.
pub(super) async fn before_turn(
    bench: &LocalWorkbench,
    attempt: &mut Attempt,
    journal: &mut Journal,
    door: &mut Door,
) -> Result<Vec<WorkPeriod>, Ending> {
    let Attempt { id, launch, turn, packet, inspection, .. } = attempt;
    let refuse = |message: String| Ending::Failed(Failure::new(FailureKind::Config, message));
    // Whoever was allowed to work there was not allowed wherever a link now leads.
    let has_worktree = inspection.as_ref().is_some_and(|inspection| inspection.worktree.is_some());
    if !has_worktree && dunce::canonicalize(&turn.cwd).is_ok_and(|real| real != turn.cwd) {
        return Err(refuse(format!(
            "{} has become a link to another place; submit the job again",
            turn.cwd.display()
        )));
    }
    let Some(inspection) = inspection.as_deref() else {
        survey_settings(bench, launch, None);
        return Ok(Vec::new());
    };
    let mut log = |event| drop(journal.record(event));
    let mut steers = Vec::new();
    let place = attend(door, *id, Some(&mut steers), bench.open(inspection, &mut log)).await;
    door.defer(steers);
    let place = place.ok_or(Ending::Canceled)?;
    let place = place.map_err(Ending::Failed)?;
    survey_settings(bench, launch, has_worktree.then_some(&place.top));
    if launch.authority == Authority::Workspace {
        // This reads the user's own variables, before those of the project's caches replace them.
        let hosts = toolchains::registries(&launch.env).chain(inspection.project.network().iter().cloned());
        launch.network = hosts.collect::<BTreeSet<_>>().into_iter().collect();
    }
    if launch.authority > Authority::ReadOnly || has_worktree {
        let writable = place.equip(&place.cwd, launch.authority, &mut launch.env).await;
        launch.writable = writable.map_err(|error| refuse(error.to_string()))?;
    }
    if has_worktree {
        let renamed = [(std::mem::replace(&mut turn.cwd, place.cwd.clone()), place.cwd.clone())];
        packet.iter_mut().chain([&mut turn.prompt]).for_each(|text| *text = packet::rename(text, &renamed));
    }
    // No project's settings are among the caches.
    let is_elsewhere =
        |path: &&PathBuf| !path.starts_with(&place.top) && !path.starts_with(&inspection.project.store);
    let roots = launch.writable.iter().filter(is_elsewhere).filter_map(|path| paths::resolve(path));
    let roots = roots.chain([place.top.clone()]).filter(|_| launch.authority > Authority::ReadOnly);
    let periods = roots.map(|root| WorkPeriod::begin(bench.home(), &root));
    periods.collect::<Result<_, _>>().map_err(|error| refuse(error.to_string()))
}

fn survey_settings(bench: &LocalWorkbench, launch: &mut Launch, worktree: Option<&Path>) {
    if let Some(trust) = &mut launch.trust {
        trust::survey(trust, &launch.product.protocol, worktree, bench.home());
    }
}

/// Checks the answer in `end`, records the job's change, and adds what it finds to `end`.
pub(super) async fn after_turn(
    bench: &LocalWorkbench,
    attempt: &Attempt,
    inspection: &Inspection,
    end: &mut End,
    journal: &mut Journal,
    door: &mut Door,
) {
    if inspection.authority == Authority::Workspace {
        let (project, home) = (&inspection.project, bench.home().guarded());
        let refused = Refused { project, cwd: &attempt.turn.cwd, home, env: &attempt.launch.env };
        end.report.denials.iter_mut().for_each(|denial| refused.advise(denial));
    }
    if end.report.progress == Progress::Unsent && inspection.worktree.is_some() {
        return;
    }
    let mut inspector = match bench.inspector(inspection).await {
        Ok(inspector) => inspector,
        Err(error) => {
            return end.ending = Ending::Failed(Failure::new(FailureKind::Error, error.to_string()));
        }
    };
    let mut log = |event| drop(journal.record(event));
    if end.ending == Ending::Answered
        && inspection.plan.is_some()
        && attend(door, attempt.id, None, inspector.check(&mut log)).await.is_none()
    {
        end.ending = Ending::Canceled;
    }
    inspector.finish().await.put_on(end);
}

/// Answers the door until `work` is done. `None` means that the attempt was cancelled first. Steering messages are
/// refused, unless there is a turn to come for which they can be kept in `steers`.
async fn attend<T>(
    door: &mut Door,
    ours: AttemptId,
    mut steers: Option<&mut Vec<Request>>,
    work: impl Future<Output = T>,
) -> Option<T> {
    let mut work = pin!(work);
    loop {
        let request = tokio::select! {
            biased;
            request = door.next() => request,
            done = &mut work => return Some(done),
        };
        match request {
            Request::Start(attempt) if attempt.id == ours => door.catch_up(0),
            Request::Events { attempt, after } if attempt == ours => door.catch_up(after),
            Request::Start(_) | Request::Events { .. } => {
                door.hang_up();
                return None;
            }
            Request::Cancel { attempt } if attempt == ours => return None,
            Request::Steer { ref id, .. } => match &mut steers {
                Some(steers) => steers.push(request),
                None => door.reply(Reply::Steered { id: id.clone(), result: Err(SteerRefusal::NotRunning) }),
            },
            Request::Retire => door.reply(Reply::Busy),
            _ => {}
        }
    }
}

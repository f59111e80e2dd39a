//! What comes before and after a worker's turn, with the supervisor's requests answered meanwhile.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    pin::pin,
    time::Duration,
};

use laneway_core::{
    AttemptId, Authority, Failure, FailureKind,
    base::error::SteerRefusal,
    model::{
        attempt::{AttemptEnd, Ending, Progress},
        check::Evidence,
        workdir::WorkdirSpec,
    },
    ports::{
        driver::Launch,
        keeper_protocol::{Attempt, Reply, Request},
    },
    prompt::packet,
};
use tokio::time::timeout;

use super::{connection::SupervisorConnection, log_writer::LogWriter};
use crate::{authorship::WorkPeriod, drivers::trust, guards, paths, toolchains, workdir::LocalWorkdirs};

/// How long reading a worktree may go on once its job is cancelled or out of time. `diff` reads it again later.
const WORKTREE_GRACE: Duration = Duration::from_secs(5);
/// How long reading a checkout may go on then. A change that is not recorded now cannot be undone.
const CHECKOUT_GRACE: Duration = Duration::from_mins(1);

/// Gets the attempt's place ready, and points the attempt at it. Gives the periods in which its worker can
/// write, or its ending if it cannot go on.
pub(super) async fn before_turn(
    bench: &LocalWorkdirs,
    attempt: &mut Attempt,
    log_writer: &mut LogWriter,
    connection: &mut SupervisorConnection,
) -> Result<Vec<WorkPeriod>, Ending> {
    let Attempt { id, launch, turn, packet, workdir_spec, .. } = attempt;
    let refuse = |message: String| Ending::Failed(Failure::new(FailureKind::Config, message));
    // Whoever was allowed to work there was not allowed wherever a link now leads.
    let has_worktree = workdir_spec.as_ref().is_some_and(|workdir_spec| workdir_spec.worktree.is_some());
    if !has_worktree && dunce::canonicalize(&turn.cwd).is_ok_and(|real| real != turn.cwd) {
        return Err(refuse(format!(
            "{} has become a link to another place; submit the job again",
            turn.cwd.display()
        )));
    }
    let Some(workdir_spec) = workdir_spec.as_deref() else {
        survey_settings(bench, launch, None);
        return Ok(Vec::new());
    };
    let mut log = |event| drop(log_writer.record(event));
    let mut steers = Vec::new();
    let limit = turn.timeout.map_or(Duration::MAX, |limit| limit.max(grace(workdir_spec)));
    let place =
        serve_until(connection, *id, Some(&mut steers), timeout(limit, bench.open(workdir_spec, &mut log)))
            .await;
    connection.defer(steers);
    let place = match place {
        Some(Ok(place)) => place.map_err(Ending::Failed)?,
        unfinished => {
            bench.end_checks(id.job).await;
            let message = "its time ran out before its files were ready; resume it with a longer timeout";
            let failure = Failure::new(FailureKind::Timeout, message);
            return Err(unfinished.map_or(Ending::Canceled, |_| Ending::Failed(failure)));
        }
    };
    survey_settings(bench, launch, has_worktree.then_some(&place.top));
    if launch.authority == Authority::Workspace {
        // This reads the user's own variables, before those of the project's caches replace them.
        let hosts = toolchains::registries(&launch.env).chain(workdir_spec.project.network().iter().cloned());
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
        |path: &&PathBuf| !path.starts_with(&place.top) && !path.starts_with(&workdir_spec.project.store);
    let roots = launch.writable.iter().filter(is_elsewhere).filter_map(|path| paths::resolve(path));
    let roots = roots.chain([place.top.clone()]).filter(|_| launch.authority > Authority::ReadOnly);
    let periods = roots.map(|root| WorkPeriod::begin(bench.home(), &root));
    periods.collect::<Result<_, _>>().map_err(|error| refuse(error.to_string()))
}

fn survey_settings(bench: &LocalWorkdirs, launch: &mut Launch, worktree: Option<&Path>) {
    if let Some(trust) = &mut launch.trust {
        trust::survey(trust, &launch.product.traits, worktree, bench.home());
    }
    guards::hide(launch, worktree, bench.home());
}

/// Whether a turn that came to `end` leaves anything to check or to record.
pub(super) fn has_work(workdir_spec: &WorkdirSpec, end: &AttemptEnd) -> bool {
    end.report.progress > Progress::Unsent
        && (workdir_spec.plan.is_some() || workdir_spec.worktree.is_some() || workdir_spec.records_in_place)
}

/// What follows the turn of the attempt `id`.
pub(super) struct AfterTurn<'a> {
    pub id: AttemptId,
    pub workdir_spec: &'a WorkdirSpec,
    /// The attempt's time limit, which each reading of its files gets anew. Checks have their own.
    pub timeout: Option<Duration>,
    /// The file in which the work after the turn notes what the checks begin with.
    pub note: PathBuf,
}

impl AfterTurn<'_> {
    /// Checks the answer in `end`, records the job's change, and adds what it finds to `end`.
    pub async fn inspect(
        self,
        bench: &LocalWorkdirs,
        end: &mut AttemptEnd,
        log_writer: &mut LogWriter,
        connection: &mut SupervisorConnection,
    ) {
        const UNRECORDED: &str = "its diff could not be recorded: reading its files took too long";
        let Self { id, workdir_spec, .. } = self;
        if end.report.progress == Progress::Unsent && workdir_spec.worktree.is_some() {
            return;
        }
        let needs_checks = end.ending == Ending::Answered && workdir_spec.plan.is_some();
        let mut is_canceled = end.ending == Ending::Canceled;
        let after_turn =
            self.read(connection, &mut is_canceled, bench.after_turn(workdir_spec, &self.note)).await;
        let mut after_turn = match after_turn {
            Some(Ok(after_turn)) => after_turn,
            Some(Err(error)) => {
                return end.ending = Ending::Failed(Failure::new(FailureKind::Error, error.to_string()));
            }
            None => {
                if needs_checks && is_canceled {
                    end.ending = Ending::Canceled;
                } else if needs_checks {
                    end.evidence.push(Evidence::not_run(id.job, "reading the worktree took too long"));
                }
                return end.report.warn(UNRECORDED);
            }
        };
        if needs_checks {
            tracing::info!("checking");
            let mut log = |event| drop(log_writer.record(event));
            if is_canceled || serve_until(connection, id, None, after_turn.check(&mut log)).await.is_none() {
                (end.ending, is_canceled) = (Ending::Canceled, true);
                bench.end_checks(id.job).await;
            }
        }
        tracing::debug!("recording its change");
        if self.read(connection, &mut is_canceled, after_turn.record()).await.is_none() {
            end.report.warn(UNRECORDED);
        }
        after_turn.finish().put_on(end);
    }

    /// Does `reading` unless it takes too long. A cancelled job's change is wanted too, so that only shortens its time.
    async fn read<T>(
        &self,
        connection: &mut SupervisorConnection,
        is_canceled: &mut bool,
        reading: impl Future<Output = T>,
    ) -> Option<T> {
        let (grace, mut reading) = (grace(self.workdir_spec), pin!(reading));
        if !*is_canceled {
            let limit = self.timeout.map_or(Duration::MAX, |limit| limit.max(grace));
            match serve_until(connection, self.id, None, timeout(limit, &mut reading)).await {
                Some(read) => return read.ok(),
                None => *is_canceled = true,
            }
        }
        timeout(grace, reading).await.ok()
    }
}

fn grace(workdir_spec: &WorkdirSpec) -> Duration {
    if workdir_spec.worktree.is_some() { WORKTREE_GRACE } else { CHECKOUT_GRACE }
}

/// Answers the connection until `work` is done. `None` means that the attempt was cancelled first. Steering messages are
/// refused, unless there is a turn to come for which they can be kept in `steers`.
async fn serve_until<T>(
    connection: &mut SupervisorConnection,
    ours: AttemptId,
    mut steers: Option<&mut Vec<Request>>,
    work: impl Future<Output = T>,
) -> Option<T> {
    let mut work = pin!(work);
    loop {
        let request = tokio::select! {
            biased;
            request = connection.next() => request,
            done = &mut work => return Some(done),
        };
        match request {
            Request::Start(attempt) if attempt.id == ours => connection.catch_up(0),
            Request::Events { attempt, after } if attempt == ours => connection.catch_up(after),
            Request::Start(_) | Request::Events { .. } => {
                connection.hang_up();
                return None;
            }
            Request::Cancel { attempt } if attempt == ours => return None,
            Request::Steer { ref id, .. } => match &mut steers {
                Some(steers) => steers.push(request),
                None => {
                    connection.reply(Reply::Steered { id: id.clone(), result: Err(SteerRefusal::NotRunning) })
                }
            },
            Request::Retire => connection.reply(Reply::Busy),
            _ => {}
        }
    }
}

//! What comes before and after a worker's turn, with the supervisor's requests answered meanwhile.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    pin::pin,
    time::Duration,
};

use laneway_core::{
    AttemptId, Authority, Failure, FailureKind,
    model::{AttemptEnd, Ending, Evidence, Progress, WorkdirSpec},
    ports::{driver::Launch, keeper_protocol::Attempt},
    prompt::packet,
};
use tokio::time::timeout;

use super::{checkpoint::Checkpoint, connection::SupervisorConnection, log_writer::LogWriter};
use crate::{
    authorship::WorkPeriod,
    drivers::trust,
    guards,
    home::Home,
    logs::LogFiles,
    paths, toolchains,
    workdir::{AfterTurnWork, JobWorkdir, end_checks, not_ready},
};

/// How long reading a worktree may go on once its job is cancelled or out of time. `diff` reads it again later.
const WORKTREE_GRACE: Duration = Duration::from_secs(5);
/// How long reading a checkout may go on then. A change that is not recorded now cannot be undone.
const CHECKOUT_GRACE: Duration = Duration::from_mins(1);

/// Gets the attempt's directory ready, and points the attempt at it. Gives the periods in which its worker can
/// write, or its ending if it cannot go on.
pub(super) async fn before_turn(
    home: &Home,
    attempt: &mut Attempt,
    log: &mut LogWriter,
    connection: &mut SupervisorConnection,
) -> Result<Vec<WorkPeriod>, Ending> {
    let Attempt { id, launch, turn, packet, workdir_spec: spec, .. } = attempt;
    let refuse = |message: String| Ending::Failed(not_ready(message));
    // Whoever was allowed to work there was not allowed wherever a link now leads.
    let has_worktree = spec.as_ref().is_some_and(|spec| spec.worktree.is_some());
    if !has_worktree && dunce::canonicalize(&turn.cwd).is_ok_and(|real| real != turn.cwd) {
        let cwd = turn.cwd.display();
        return Err(refuse(format!("{cwd} has become a link to another place; submit the job again")));
    }
    let Some(spec) = spec.as_deref() else {
        restrict_launch(home, launch, None);
        return Ok(Vec::new());
    };
    let mut log = |event| _ = log.record(event);
    let mut steers = Vec::new();
    let limit = turn.timeout.map_or(Duration::MAX, |limit| limit.max(grace(spec)));
    let prepare = timeout(limit, JobWorkdir::new(home, spec).prepare_turn(&mut log));
    let workdir = connection.serve_until(*id, Some(&mut steers), prepare).await;
    connection.defer(steers);
    let workdir = match workdir {
        Some(Ok(workdir)) => workdir.map_err(Ending::Failed)?,
        unfinished => {
            end_checks(home, id.job).await;
            let message = "its time ran out before its files were ready; resume it with a longer timeout";
            let failure = Failure::new(FailureKind::Timeout, message);
            return Err(unfinished.map_or(Ending::Canceled, |_| Ending::Failed(failure)));
        }
    };
    restrict_launch(home, launch, has_worktree.then_some(&workdir.top));
    if launch.authority == Authority::Workspace {
        // This reads the user's own variables, before those of the project's caches replace them.
        let hosts = toolchains::registries(&launch.env).chain(spec.project.network().iter().cloned());
        launch.network = hosts.collect::<BTreeSet<_>>().into_iter().collect();
    }
    if launch.authority > Authority::ReadOnly || has_worktree {
        let writable = workdir.add_tools(&workdir.cwd, launch.authority, &mut launch.env).await;
        launch.writable = writable.map_err(|error| refuse(error.to_string()))?;
    }
    if has_worktree {
        let renamed = [(std::mem::replace(&mut turn.cwd, workdir.cwd.clone()), workdir.cwd.clone())];
        for text in packet.iter_mut().chain([&mut turn.prompt]) {
            *text = packet::replace_paths(text, &renamed);
        }
    }
    // No project's settings are among the caches.
    let is_elsewhere =
        |path: &&PathBuf| !path.starts_with(&workdir.top) && !path.starts_with(&spec.project.data_dir);
    let roots = launch.writable.iter().filter(is_elsewhere).filter_map(|path| paths::resolve(path));
    let roots = roots.chain([workdir.top.clone()]).filter(|_| launch.authority > Authority::ReadOnly);
    let periods = roots.map(|root| WorkPeriod::begin(home, &root));
    periods.collect::<Result<_, _>>().map_err(|error| refuse(error.to_string()))
}

/// Tells `launch` which of the project's settings to trust, and what its worker cannot read.
fn restrict_launch(home: &Home, launch: &mut Launch, worktree: Option<&Path>) {
    if let Some(trust) = &mut launch.trust {
        trust::scan_settings(trust, &launch.product.traits, worktree, home);
    }
    guards::hide_credentials(launch, worktree, home);
}

/// Whether a turn that came to `end` leaves anything to check or to record.
pub(super) fn needs_after_turn(spec: &WorkdirSpec, end: &AttemptEnd) -> bool {
    end.summary.progress > Progress::Unsent
        && (spec.plan.is_some() || spec.worktree.is_some() || spec.records_in_place)
}

/// What follows the turn of the attempt `id`.
pub(super) struct AfterTurn<'a> {
    pub id: AttemptId,
    pub spec: &'a WorkdirSpec,
    /// The attempt's time limit, which each reading of its files gets anew. Checks have their own.
    pub timeout: Option<Duration>,
    pub home: &'a Home,
    pub connection: &'a mut SupervisorConnection,
}

impl AfterTurn<'_> {
    /// Checks the answer in `end`, records the job's change, and adds what it finds to `end`.
    pub async fn run(mut self, end: &mut AttemptEnd, log: &mut LogWriter) {
        const UNRECORDED: &str = "its diff could not be recorded: reading its files took too long";
        let Self { id, spec, home, .. } = self;
        if end.summary.progress == Progress::Unsent && spec.worktree.is_some() {
            return;
        }
        let needs_checks = end.ending == Ending::Answered && spec.plan.is_some();
        let mut is_canceled = end.ending == Ending::Canceled;
        let note = Checkpoint::of(&LogFiles::new(home), id).added_files_path();
        let begin = AfterTurnWork::begin_or_resume(home, spec, &note);
        let Some(begun) = self.in_time(&mut is_canceled, begin).await else {
            if needs_checks && is_canceled {
                end.ending = Ending::Canceled;
            } else if needs_checks {
                end.evidence.push(Evidence::not_run(id.job, "reading the worktree took too long"));
            }
            return end.summary.warn(UNRECORDED);
        };
        let mut work = match begun {
            Ok(work) => work,
            Err(error) => {
                return end.ending = Ending::Failed(Failure::new(FailureKind::Error, error.to_string()));
            }
        };
        if needs_checks {
            tracing::info!("checking");
            let mut log = |event| _ = log.record(event);
            if is_canceled || self.connection.serve_until(id, None, work.check(&mut log)).await.is_none() {
                (end.ending, is_canceled) = (Ending::Canceled, true);
                end_checks(home, id.job).await;
            }
        }
        tracing::debug!("recording its change");
        if self.in_time(&mut is_canceled, work.record()).await.is_none() {
            end.summary.warn(UNRECORDED);
        }
        work.finish().put_on(end);
    }

    /// Does `work` unless it takes too long. A cancelled job's change is wanted too, so that only shortens its time.
    async fn in_time<T>(&mut self, is_canceled: &mut bool, work: impl Future<Output = T>) -> Option<T> {
        let (grace, mut work) = (grace(self.spec), pin!(work));
        if !*is_canceled {
            let limit = self.timeout.map_or(Duration::MAX, |limit| limit.max(grace));
            match self.connection.serve_until(self.id, None, timeout(limit, &mut work)).await {
                Some(read) => return read.ok(),
                None => *is_canceled = true,
            }
        }
        timeout(grace, work).await.ok()
    }
}

fn grace(spec: &WorkdirSpec) -> Duration {
    if spec.worktree.is_some() { WORKTREE_GRACE } else { CHECKOUT_GRACE }
}

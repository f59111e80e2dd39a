//! The keeper: runs one lane's driver and worker, and needs no supervisor to finish an attempt.
//!
//! It is the same code as a task inside an embedder ([`pool`]) and as a process of its own ([`process`]).

mod attempt;
mod denials;
mod desk;
mod door;
pub mod hatch;
mod idle;
mod inspection;
pub(crate) mod job_directory;
mod journal;
pub mod lineage;
mod marker;
pub mod pool;
pub mod process;

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use laneway_core::{
    AttemptId, Entry, Event, Failure, FailureKind,
    driver::{Driver, Launch, Worker},
    event::{End, Ending, Progress},
    id::fingerprint,
    keeper::{Attempt, Reply, Request, SteerRefusal},
};
use tokio::time::{Instant, timeout, timeout_at};

use self::{door::Door, hatch::Hatch, journal::Journal, marker::Marker};
use crate::{
    authorship::WorkPeriod, drivers::Placeholders, home::Home, logs::LogFiles, os::tree,
    workbench::LocalWorkbench,
};

/// How long a new keeper waits for its first request.
const FIRST_REQUEST: Duration = Duration::from_secs(30);
/// How long one with no warm worker waits for another job. Starting it again takes milliseconds.
const COLD_IDLE: Duration = Duration::from_secs(8);
/// How often a result that could not be logged is written again.
const LOG_RETRY: Duration = Duration::from_secs(2);
/// How long a worker gets to end in good order.
const RETIRE_GRACE: Duration = Duration::from_secs(1);

struct Keeper {
    driver: Arc<dyn Driver>,
    bench: LocalWorkbench,
    logs: LogFiles,
    hatch: Hatch,
    marker: Marker,
    /// Every process that this lane's workers start inherits it, so that none can get away.
    tag: String,
    /// Where a worker notes what its sandbox would leave in its directory if it were killed.
    placeholders: PathBuf,
    worker: Option<(Launch, Box<dyn Worker>)>,
    /// Why the worker was ended while it had no job, until a job has been told.
    warning: Option<String>,
    /// The end of the last attempt, if a full disk kept it out of the log.
    unlogged: Option<(AttemptId, Entry)>,
}

impl Keeper {
    /// The keeper called `name`, or `None` if there is one already.
    fn claim(home: &Home, name: &str, driver: Arc<dyn Driver>) -> io::Result<Option<Self>> {
        let Some(marker) = Marker::lock(home, name)? else { return Ok(None) };
        let tag = fingerprint([&*home.path().to_string_lossy(), name]);
        let (logs, placeholders) = (LogFiles::new(home), Placeholders::record(home.path(), &tag));
        let (bench, hatch) = (LocalWorkbench::new(home.clone()), Hatch::new(home, name));
        Ok(Some(Self {
            driver,
            bench,
            logs,
            hatch,
            marker,
            tag,
            placeholders,
            worker: None,
            warning: None,
            unlogged: None,
        }))
    }

    /// Serves requests until it is told to retire, or has been idle for long enough.
    async fn serve(&mut self, door: &mut Door) {
        self.take_requests(door).await;
        self.hatch.close().await;
    }

    async fn take_requests(&mut self, door: &mut Door) {
        let mut idle_until = Instant::now() + FIRST_REQUEST;
        loop {
            // A result that is only in memory would die with this keeper.
            let must_stay = self.log_again();
            if door.is_retiring() && !must_stay {
                return;
            }
            let until = if must_stay { Instant::now() + LOG_RETRY } else { idle_until };
            let next = timeout_at(until, door.next());
            let request = match idle::watch(&mut self.worker, &self.tag, &mut self.warning, next).await {
                Ok(request) => request,
                Err(_) if must_stay => continue,
                Err(_) => return,
            };
            match request {
                Request::Start(attempt) if !self.has_begun(attempt.id) => {
                    let warm_for = attempt.warm_for;
                    self.run(*attempt, door).await;
                    let is_warm = self.worker.as_ref().is_some_and(|(_, worker)| worker.stays_warm());
                    idle_until = Instant::now() + if is_warm { warm_for } else { warm_for.min(COLD_IDLE) };
                }
                Request::Start(attempt) => door.reply(self.recall(attempt.id).await),
                Request::Events { attempt, .. } => door.reply(self.recall(attempt).await),
                Request::Steer { id, .. } => {
                    door.reply(Reply::Steered { id, result: Err(SteerRefusal::NotRunning) })
                }
                Request::Retire if must_stay => door.reply(Reply::Busy),
                Request::Cancel { .. } | Request::ErrandDone { .. } | Request::Retire => {}
            }
        }
    }

    async fn run(&mut self, mut attempt: Attempt, door: &mut Door) {
        let begun = self.marker.begin(attempt.id);
        let mut journal = Journal::create(&self.logs, &attempt);
        let (mut end, periods) = match self.prepare(&mut attempt, begun, &mut journal, door).await {
            Ok(periods) => (self.take_turn(&mut attempt, &mut journal, door).await, periods),
            Err(ending) => (End::bare(ending, journal.report().clone()), Vec::new()),
        };
        // Whatever went wrong, the next job gets a clean process and this one leaves none behind. Nor may anything
        // go on running in a worktree while that is checked, or once it is another job's.
        let has_worktree =
            attempt.inspection.as_ref().is_some_and(|inspection| inspection.worktree.is_some());
        if end.ending != Ending::Answered || has_worktree {
            self.dismiss_worker().await;
        }
        if let Some(inspection) = &attempt.inspection {
            let checks =
                inspection::after_turn(&self.bench, &attempt, inspection, &mut end, &mut journal, door);
            idle::watch(&mut self.worker, &self.tag, &mut self.warning, checks).await;
            if let Some(text) = self.take_warning(&mut journal) {
                end.report.warn(&text);
            }
        }
        drop(periods);
        job_directory::list_artifacts(&attempt.turn.out_dir, &mut end);
        let entry = self.close(attempt.id, journal, end, door.is_watched());
        door.finish(entry);
    }

    /// Gives the attempt's ending if it cannot have its turn.
    async fn prepare(
        &mut self,
        attempt: &mut Attempt,
        begun: impl Future<Output = io::Result<()>>,
        journal: &mut Journal,
        door: &mut Door,
    ) -> Result<Vec<WorkPeriod>, Ending> {
        let preparing = inspection::before_turn(&self.bench, attempt, journal, door);
        let prepared = idle::watch(&mut self.worker, &self.tag, &mut self.warning, preparing).await;
        self.take_warning(journal);
        let written = job_directory::prepare(attempt);
        begun.await.and(written).map_err(|error| {
            Ending::Failed(Failure::new(
                FailureKind::Interrupted,
                format!("its files could not be written: {error}"),
            ))
        })?;
        prepared
    }

    async fn take_turn(&mut self, attempt: &mut Attempt, journal: &mut Journal, door: &mut Door) -> End {
        attempt.launch.env.0.insert(tree::TAG.into(), self.tag.clone());
        attempt.launch.binary.clone_from(&self.hatch.bridge);
        attempt.launch.callbacks = self.hatch.server(attempt).await;
        if self.worker.as_ref().is_some_and(|(launch, _)| *launch != attempt.launch) {
            self.dismiss_worker().await;
            attempt.launch.callbacks = self.hatch.server(attempt).await;
        }
        journal.hide_token(&attempt.launch);
        let launch = &attempt.launch;
        let (_, worker) = self.worker.get_or_insert_with(|| (launch.clone(), self.driver.worker(launch)));
        attempt::run(attempt, worker.as_mut(), journal, door, &self.hatch).await
    }

    /// If the worker was ended while it had no job, logs why, and voids its token.
    fn take_warning(&mut self, journal: &mut Journal) -> Option<String> {
        let text = self.warning.take()?;
        self.hatch.change_token();
        journal.record(Event::Warning { text: text.clone() });
        Some(text)
    }

    /// How an attempt that is not running ended. One that an earlier keeper left open ends now.
    async fn recall(&mut self, attempt: AttemptId) -> Reply {
        if let Some((_, entry)) = self.unlogged.as_ref().filter(|(id, _)| *id == attempt) {
            return Reply::Event(entry.clone());
        }
        if !self.has_begun(attempt) {
            return Reply::Unknown;
        }
        let journal = match Journal::reopen(&self.logs, attempt) {
            Ok(journal) => journal,
            Err(entry) => return Reply::Event(*entry),
        };
        // Its worker may have lived on, and must not run beside the one that resumes the thread.
        self.sweep().await;
        Placeholders::recover(&self.placeholders);
        self.bench.end_checks(attempt.job);
        let failure = Failure::new(FailureKind::Interrupted, "its keeper or the machine died");
        let mut end = End::bare(Ending::Failed(failure), journal.report().clone());
        // The log is not synced as it grows, so it cannot prove that nothing was done.
        end.report.progress = Progress::Underway;
        Reply::Event(self.close(attempt, journal, end, true))
    }

    fn close(&mut self, attempt: AttemptId, journal: Journal, end: End, is_watched: bool) -> Entry {
        // With nobody there to commit the result, the log is its only copy.
        let (entry, is_logged) = journal.close(Event::End(end.into()), !is_watched);
        self.unlogged = (!is_logged).then(|| (attempt, entry.clone()));
        entry
    }

    /// Tries to write the end that a full disk kept out of the log. Says whether it is still out.
    fn log_again(&mut self) -> bool {
        // With its directory gone, nobody will come for it.
        let unlogged = self
            .unlogged
            .take()
            .filter(|(attempt, _)| self.logs.path(*attempt).parent().is_some_and(Path::exists));
        if let Some((attempt, entry)) = unlogged
            && let Ok(journal) = Journal::reopen(&self.logs, attempt)
        {
            self.unlogged = (!journal.close(entry.event.clone(), true).1).then_some((attempt, entry));
        }
        self.unlogged.is_some()
    }

    fn has_begun(&self, attempt: AttemptId) -> bool {
        self.marker.is(attempt) || self.logs.path(attempt).exists()
    }

    async fn dismiss_worker(&mut self) {
        if let Some((_, mut worker)) = self.worker.take() {
            let _ = timeout(RETIRE_GRACE, worker.retire()).await;
            drop(worker);
            self.hatch.change_token();
            self.sweep().await;
        }
    }

    async fn sweep(&mut self) {
        let tag = self.tag.clone();
        let _ = tokio::task::spawn_blocking(move || tree::sweep(&tag)).await;
    }
}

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
mod notes;
pub(crate) mod ownership;
pub mod pool;
pub mod process;
mod recall;

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use laneway_core::{
    AttemptId, Entry, Event, Failure, FailureKind,
    driver::{Driver, Launch, Worker},
    event::{End, Ending},
    id::fingerprint,
    keeper::{Attempt, Reply, Request, SteerRefusal},
};
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tracing::{Instrument, Span};

use self::{
    door::Door,
    hatch::Hatch,
    inspection::AfterTurn,
    journal::Journal,
    marker::Marker,
    notes::{EndedTurn, Notes},
    ownership::{Conflict, Ownership, Step},
};
use crate::{
    authorship::WorkPeriod,
    drivers::Placeholders,
    guards::{self, Watch},
    home::Home,
    logs::LogFiles,
    os::tree,
    socket,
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
    /// Whether it was started beside a keeper of the same name, whose lock and socket had been deleted.
    is_surplus: bool,
}

impl Keeper {
    /// The keeper called `name`, or `None` if there is one already.
    fn claim(home: &Home, name: &str, driver: Arc<dyn Driver>) -> io::Result<Option<Self>> {
        let Some(marker) = Marker::lock(home, name)? else { return Ok(None) };
        let tag = tag(home, name);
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
            is_surplus: false,
        }))
    }

    /// Serves requests until it is told to retire, or has been idle for long enough.
    async fn serve(&mut self, door: &mut Door) {
        self.take_requests(door).await;
        self.hatch.close().await;
    }

    /// Ends its worker and lets go of its lock. Its connection must stay open until this returns.
    async fn end(mut self) {
        if self.marker.renew() {
            self.dismiss_worker().await;
        }
        // Otherwise only its own worker is dropped, since its successor's processes have the same tag.
        let is_surplus = self.is_surplus;
        drop(self);
        if is_surplus {
            // The supervisor connects again once the other keeper has had time to make its socket.
            sleep(2 * socket::MEND_POLL).await;
        }
    }

    fn give_way(&mut self) {
        tracing::warn!("another keeper of this lane is still running it");
        self.is_surplus = true;
    }

    async fn take_requests(&mut self, door: &mut Door) {
        let mut idle_until = Instant::now() + FIRST_REQUEST;
        loop {
            // A result that is only in memory would die with this keeper.
            let must_stay = self.log_again();
            if self.is_surplus || (door.is_retiring() && !must_stay) {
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
                    if !self.marker.renew() {
                        return;
                    }
                    let (warm_for, span) = (attempt.warm_for, span(attempt.id));
                    self.run(*attempt, door).instrument(span).await;
                    let is_warm = self.worker.as_ref().is_some_and(|(_, worker)| worker.stays_warm());
                    idle_until = Instant::now() + if is_warm { warm_for } else { warm_for.min(COLD_IDLE) };
                }
                Request::Start(attempt) => {
                    self.recall(attempt.id, Some(&attempt), door).instrument(span(attempt.id)).await
                }
                Request::Events { attempt, .. } => {
                    self.recall(attempt, None, door).instrument(span(attempt)).await
                }
                Request::Steer { id, .. } => {
                    door.reply(Reply::Steered { id, result: Err(SteerRefusal::NotRunning) })
                }
                Request::Retire if must_stay => door.reply(Reply::Busy),
                Request::Cancel { .. } | Request::ErrandDone { .. } | Request::Retire => {}
            }
        }
    }

    async fn run(&mut self, mut attempt: Attempt, door: &mut Door) {
        let (id, out_dir) = (attempt.id, attempt.turn.out_dir.clone());
        let ownership =
            match Ownership::take(self.bench.home(), &out_dir, Step::ended(id.number.saturating_sub(1))) {
                Ok(ownership) => ownership,
                Err(Conflict::OtherKeeper) => return self.give_way(),
                Err(conflict) => {
                    let mut end = End::bare(Ending::Canceled, Default::default());
                    conflict.put_on(&mut end, &out_dir);
                    return self.close(id, Journal::create(&self.logs, &attempt), end, None, door);
                }
            };
        tracing::info!(product = %attempt.launch.product.id, "preparing");
        let (marked, notes) = (self.marker.begin(id), Notes::of(&self.logs, id));
        // In this order, no power cut can make the home's own attempt look like another's.
        let begun = async { marked.await.map(|()| ownership.note(Step::begun(id.number))) };
        notes.save_out_dir(&out_dir);
        let mut journal = Journal::create(&self.logs, &attempt);
        let (mut end, periods, watch) = match self.prepare(&mut attempt, begun, &mut journal, door).await {
            Ok(periods) => {
                let watch = guards::watch_worker(&mut attempt, self.bench.home()).await;
                (self.take_turn(&mut attempt, &mut journal, door).await, periods, watch)
            }
            Err(ending) => (End::bare(ending, journal.report().clone()), Vec::new(), Watch::default()),
        };
        denials::advise(&attempt, self.bench.home().guarded(), &mut end.report.denials);
        if let Some(inspection) = attempt.inspection.as_deref().filter(|it| inspection::has_work(it, &end)) {
            journal.redact_end(&mut end);
            let turn = EndedTurn {
                end: end.clone(),
                inspection: inspection.clone(),
                roots: periods.iter().map(|period| period.root().to_owned()).collect(),
                timeout: attempt.turn.timeout,
                had_secrets: !attempt.launch.env.only(&attempt.secrets).0.is_empty(),
                deaths: 0,
            };
            notes.save_turn(turn).await;
        }
        // Whatever went wrong, the next job gets a clean process and this one leaves none behind. Nor may anything
        // go on running in a worktree while that is checked, or once it is another job's.
        let has_worktree =
            attempt.inspection.as_ref().is_some_and(|inspection| inspection.worktree.is_some());
        if end.ending != Ending::Answered || has_worktree {
            self.dismiss_worker().await;
        }
        let undone = watch.end().await;
        for text in &undone.warnings {
            end.report.warn(text);
            journal.record(Event::Warning { text: text.clone() });
        }
        if let Some(inspection) = &attempt.inspection {
            let after = AfterTurn { id, inspection, timeout: attempt.turn.timeout, note: notes.checks() };
            let checks = after.inspect(&self.bench, &mut end, &mut journal, door);
            idle::watch(&mut self.worker, &self.tag, &mut self.warning, checks).await;
            undone.excuse(inspection.plan.as_ref(), &mut end.evidence);
            if let Some(text) = self.take_warning(&mut journal) {
                end.report.warn(&text);
            }
        }
        drop(periods);
        job_directory::list_artifacts(&out_dir, &mut end);
        self.close(id, journal, end, Some(ownership), door);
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
        tracing::info!("the turn begins");
        let end = attempt::run(attempt, worker.as_mut(), journal, door, &self.hatch).await;
        tracing::info!(worker = end.report.pid, ending = %outline(&end.ending), "the turn has ended");
        end
    }

    /// If the worker was ended while it had no job, logs why, and voids its token.
    fn take_warning(&mut self, journal: &mut Journal) -> Option<String> {
        let text = self.warning.take()?;
        self.hatch.change_token();
        journal.record(Event::Warning { text: text.clone() });
        Some(text)
    }

    /// Logs the attempt's end, and tells the supervisor.
    fn close(
        &mut self,
        id: AttemptId,
        journal: Journal,
        end: End,
        ownership: Option<Ownership>,
        door: &mut Door,
    ) {
        tracing::info!(ending = %outline(&end.ending), "the attempt has ended");
        // With nobody there to commit the result, the log is its only copy.
        let (entry, is_logged) = journal.close(Event::End(end.into()), !door.is_watched());
        if is_logged {
            Notes::of(&self.logs, id).remove();
            if let Some(ownership) = &ownership {
                ownership.note(Step::ended(id.number));
            }
        }
        // The job's next attempt may be another keeper's.
        drop(ownership);
        self.unlogged = (!is_logged).then(|| (id, entry.clone()));
        door.finish(entry);
    }

    /// Tries to write the end that a full disk kept out of the log. Says whether it is still out.
    fn log_again(&mut self) -> bool {
        // With its directory gone, nobody will come for it.
        let unlogged = self
            .unlogged
            .take()
            .filter(|(attempt, _)| self.logs.path(*attempt).parent().is_some_and(Path::exists));
        if let Some((attempt, entry)) = unlogged
            && Journal::end_of(&self.logs, attempt).is_none()
        {
            let journal = Journal::reopen(&self.logs, attempt);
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
        sweep(self.tag.clone()).await;
    }
}

/// What marks the processes of the workers of the keeper called `name`.
fn tag(home: &Home, name: &str) -> String {
    fingerprint([&*home.path().to_string_lossy(), name])
}

async fn sweep(tag: String) {
    let _ = tokio::task::spawn_blocking(move || tree::sweep(&tag)).await;
}

/// Puts the job's id on every line that is traced within it, at any level.
fn span(attempt: AttemptId) -> Span {
    tracing::error_span!("job", id = %attempt.job, attempt = attempt.number)
}

/// An ending without its message, which may quote the task.
fn outline(ending: &Ending) -> String {
    match ending {
        Ending::Failed(failure) => failure.kind.to_string(),
        ending => format!("{ending:?}").to_lowercase(),
    }
}

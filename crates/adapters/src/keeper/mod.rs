//! The keeper: runs one lane's driver and worker, and needs no supervisor to finish an attempt.
//!
//! It is the same code as a task inside an embedder ([`pool`]) and as a process of its own ([`process`]).

pub mod ancestry;
mod attempt;
pub mod callback_server;
mod checkpoint;
mod connection;
mod denials;
mod idle;
pub(crate) mod job_directory;
mod lock_file;
mod log_writer;
pub(crate) mod ownership;
mod pending_callbacks;
pub mod pool;
pub mod process;
mod recovery;
mod workdir;

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use laneway_core::{
    AttemptId, Entry, Event, Failure, FailureKind,
    base::{error::SteerRefusal, id::fingerprint},
    model::attempt::{AttemptEnd, Ending},
    ports::{
        driver::{Driver, Launch, Worker},
        keeper_protocol::{Attempt, Reply, Request},
    },
};
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tracing::{Instrument, Span};

use self::{
    callback_server::CallbackServer,
    checkpoint::{Checkpoint, EndedTurn},
    connection::SupervisorConnection,
    lock_file::LockFile,
    log_writer::LogWriter,
    ownership::{Conflict, Ownership, Step},
    workdir::AfterTurn,
};
use crate::{
    authorship::WorkPeriod,
    drivers::Placeholders,
    guards::{self, SettingsWatch},
    home::Home,
    logs::LogFiles,
    os::tree,
    socket,
    workdir::LocalWorkdirs,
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
    bench: LocalWorkdirs,
    logs: LogFiles,
    callback_server: CallbackServer,
    lock_file: LockFile,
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
        let Some(lock_file) = LockFile::lock(home, name)? else { return Ok(None) };
        let tag = tag(home, name);
        let (logs, placeholders) = (LogFiles::new(home), Placeholders::record(home.path(), &tag));
        let (bench, callback_server) = (LocalWorkdirs::new(home.clone()), CallbackServer::new(home, name));
        Ok(Some(Self {
            driver,
            bench,
            logs,
            callback_server,
            lock_file,
            tag,
            placeholders,
            worker: None,
            warning: None,
            unlogged: None,
            is_surplus: false,
        }))
    }

    /// Serves requests until it is told to retire, or has been idle for long enough.
    async fn serve(&mut self, connection: &mut SupervisorConnection) {
        self.take_requests(connection).await;
        self.callback_server.close().await;
    }

    /// Ends its worker and lets go of its lock. Its connection must stay open until this returns.
    async fn end(mut self) {
        if self.lock_file.renew() {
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

    async fn take_requests(&mut self, connection: &mut SupervisorConnection) {
        let mut idle_until = Instant::now() + FIRST_REQUEST;
        loop {
            // A result that is only in memory would die with this keeper.
            let must_stay = self.log_again();
            if self.is_surplus || (connection.is_retiring() && !must_stay) {
                return;
            }
            let until = if must_stay { Instant::now() + LOG_RETRY } else { idle_until };
            let next = timeout_at(until, connection.next());
            let mut request = match idle::watch(&mut self.worker, &self.tag, &mut self.warning, next).await {
                Ok(request) => request,
                Err(_) if must_stay => continue,
                Err(_) => return,
            };
            if let Request::Start(attempt) = &mut request {
                // Traits are not sent, so that keepers and daemons of different releases understand each other.
                attempt.launch.product.traits = self.driver.traits(&attempt.launch.product);
            }
            match request {
                Request::Start(attempt) if !self.has_begun(attempt.id) => {
                    if !self.lock_file.renew() {
                        return;
                    }
                    let (warm_for, span) = (attempt.warm_for, span(attempt.id));
                    self.run(*attempt, connection).instrument(span).await;
                    let is_warm = self.worker.as_ref().is_some_and(|(_, worker)| worker.stays_warm());
                    idle_until = Instant::now() + if is_warm { warm_for } else { warm_for.min(COLD_IDLE) };
                }
                Request::Start(attempt) => {
                    self.recovery(attempt.id, Some(&attempt), connection).instrument(span(attempt.id)).await
                }
                Request::Events { attempt, .. } => {
                    self.recovery(attempt, None, connection).instrument(span(attempt)).await
                }
                Request::Steer { id, .. } => {
                    connection.reply(Reply::Steered { id, result: Err(SteerRefusal::NotRunning) })
                }
                Request::Retire if must_stay => connection.reply(Reply::Busy),
                Request::Cancel { .. } | Request::LedgerReply { .. } | Request::Retire => {}
            }
        }
    }

    async fn run(&mut self, mut attempt: Attempt, connection: &mut SupervisorConnection) {
        let (id, out_dir) = (attempt.id, attempt.turn.out_dir.clone());
        let ownership =
            match Ownership::take(self.bench.home(), &out_dir, Step::ended(id.number.saturating_sub(1))) {
                Ok(ownership) => ownership,
                Err(Conflict::OtherKeeper) => return self.give_way(),
                Err(conflict) => {
                    let mut end = AttemptEnd::bare(Ending::Canceled, Default::default());
                    conflict.put_on(&mut end, &out_dir);
                    return self.close(id, LogWriter::create(&self.logs, &attempt), end, None, connection);
                }
            };
        tracing::info!(product = %attempt.launch.product.id, "preparing");
        let (marked, notes) = (self.lock_file.begin(id), Checkpoint::of(&self.logs, id));
        // In this order, no power cut can make the home's own attempt look like another's.
        let begun = async { marked.await.map(|()| ownership.note(Step::begun(id.number))) };
        notes.save_out_dir(&out_dir);
        let mut log_writer = LogWriter::create(&self.logs, &attempt);
        let (mut end, periods, watch) = match self
            .prepare(&mut attempt, begun, &mut log_writer, connection)
            .await
        {
            Ok(periods) => {
                let watch = guards::watch_worker(&mut attempt, self.bench.home()).await;
                (self.take_turn(&mut attempt, &mut log_writer, connection).await, periods, watch)
            }
            Err(ending) => {
                (AttemptEnd::bare(ending, log_writer.report().clone()), Vec::new(), SettingsWatch::default())
            }
        };
        denials::advise(&attempt, self.bench.home().guarded(), &mut end.report.denials);
        if let Some(workdir_spec) = attempt.workdir_spec.as_deref().filter(|it| workdir::has_work(it, &end)) {
            log_writer.redact_end(&mut end);
            let turn = EndedTurn {
                end: end.clone(),
                workdir_spec: workdir_spec.clone(),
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
            attempt.workdir_spec.as_ref().is_some_and(|workdir_spec| workdir_spec.worktree.is_some());
        if end.ending != Ending::Answered || has_worktree {
            self.dismiss_worker().await;
        }
        let undone = watch.end().await;
        for text in &undone.warnings {
            end.report.warn(text);
            log_writer.record(Event::Warning { text: text.clone() });
        }
        if let Some(workdir_spec) = &attempt.workdir_spec {
            let after = AfterTurn { id, workdir_spec, timeout: attempt.turn.timeout, note: notes.checks() };
            let checks = after.inspect(&self.bench, &mut end, &mut log_writer, connection);
            idle::watch(&mut self.worker, &self.tag, &mut self.warning, checks).await;
            undone.excuse(workdir_spec.plan.as_ref(), &mut end.evidence);
            if let Some(text) = self.take_warning(&mut log_writer) {
                end.report.warn(&text);
            }
        }
        drop(periods);
        job_directory::list_artifacts(&out_dir, &mut end);
        self.close(id, log_writer, end, Some(ownership), connection);
    }

    /// Gives the attempt's ending if it cannot have its turn.
    async fn prepare(
        &mut self,
        attempt: &mut Attempt,
        begun: impl Future<Output = io::Result<()>>,
        log_writer: &mut LogWriter,
        connection: &mut SupervisorConnection,
    ) -> Result<Vec<WorkPeriod>, Ending> {
        let preparing = workdir::before_turn(&self.bench, attempt, log_writer, connection);
        let prepared = idle::watch(&mut self.worker, &self.tag, &mut self.warning, preparing).await;
        self.take_warning(log_writer);
        let written = job_directory::prepare(attempt);
        begun.await.and(written).map_err(|error| {
            Ending::Failed(Failure::new(
                FailureKind::Interrupted,
                format!("its files could not be written: {error}"),
            ))
        })?;
        prepared
    }

    async fn take_turn(
        &mut self,
        attempt: &mut Attempt,
        log_writer: &mut LogWriter,
        connection: &mut SupervisorConnection,
    ) -> AttemptEnd {
        attempt.launch.env.0.insert(tree::TAG.into(), self.tag.clone());
        attempt.launch.binary.clone_from(&self.callback_server.bridge);
        attempt.launch.callbacks = self.callback_server.server(attempt).await;
        if self.worker.as_ref().is_some_and(|(launch, _)| *launch != attempt.launch) {
            self.dismiss_worker().await;
            attempt.launch.callbacks = self.callback_server.server(attempt).await;
        }
        log_writer.hide_token(&attempt.launch);
        let launch = &attempt.launch;
        let (_, worker) = self.worker.get_or_insert_with(|| (launch.clone(), self.driver.worker(launch)));
        tracing::info!("the turn begins");
        let end = attempt::run(attempt, worker.as_mut(), log_writer, connection, &self.callback_server).await;
        tracing::info!(worker = end.report.pid, ending = %outline(&end.ending), "the turn has ended");
        end
    }

    /// If the worker was ended while it had no job, logs why, and voids its token.
    fn take_warning(&mut self, log_writer: &mut LogWriter) -> Option<String> {
        let text = self.warning.take()?;
        self.callback_server.change_token();
        log_writer.record(Event::Warning { text: text.clone() });
        Some(text)
    }

    /// Logs the attempt's end, and tells the supervisor.
    fn close(
        &mut self,
        id: AttemptId,
        log_writer: LogWriter,
        end: AttemptEnd,
        ownership: Option<Ownership>,
        connection: &mut SupervisorConnection,
    ) {
        tracing::info!(ending = %outline(&end.ending), "the attempt has ended");
        // With nobody there to commit the result, the log is its only copy.
        let (entry, is_logged) = log_writer.close(Event::End(end.into()), !connection.is_watched());
        if is_logged {
            Checkpoint::of(&self.logs, id).remove();
            if let Some(ownership) = &ownership {
                ownership.note(Step::ended(id.number));
            }
        }
        // The job's next attempt may be another keeper's.
        drop(ownership);
        self.unlogged = (!is_logged).then(|| (id, entry.clone()));
        connection.finish(entry);
    }

    /// Tries to write the end that a full disk kept out of the log. Says whether it is still out.
    fn log_again(&mut self) -> bool {
        // With its directory gone, nobody will come for it.
        let unlogged = self
            .unlogged
            .take()
            .filter(|(attempt, _)| self.logs.path(*attempt).parent().is_some_and(Path::exists));
        if let Some((attempt, entry)) = unlogged
            && LogWriter::end_of(&self.logs, attempt).is_none()
        {
            let log_writer = LogWriter::reopen(&self.logs, attempt);
            self.unlogged = (!log_writer.close(entry.event.clone(), true).1).then_some((attempt, entry));
        }
        self.unlogged.is_some()
    }

    fn has_begun(&self, attempt: AttemptId) -> bool {
        self.lock_file.is(attempt) || self.logs.path(attempt).exists()
    }

    async fn dismiss_worker(&mut self) {
        if let Some((_, mut worker)) = self.worker.take() {
            let _ = timeout(RETIRE_GRACE, worker.retire()).await;
            drop(worker);
            self.callback_server.change_token();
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

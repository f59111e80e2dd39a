//! The keeper: runs one lane's driver and worker, and needs no supervisor to finish an attempt.
//!
//! It is the same code as a task inside an embedder ([`pool`]) and as a process of its own ([`process`]).

mod budget_watch;
pub mod callback_server;
mod checkpoint;
pub(crate) mod connection;
mod denial_advice;
pub(crate) mod job_directory;
mod kept_worker;
mod lock_file;
mod log_writer;
pub(crate) mod ownership;
mod pending_callbacks;
pub mod pool;
pub mod process;
mod recovery;
pub mod started_by_worker;
mod turn;
mod workdir;

use std::{io, path::PathBuf, sync::Arc, time::Duration};

use laneway_core::{
    AttemptId, Entry, Event, Failure, FailureKind,
    model::{AttemptEnd, Ending},
    ports::{
        driver::Driver,
        keeper_protocol::{Attempt, Reply, Request},
    },
};
use tokio::{
    sync::mpsc::UnboundedSender,
    time::{Instant, sleep, timeout, timeout_at},
};
use tracing::{Instrument, Span};

use self::{
    callback_server::CallbackServer,
    checkpoint::{Checkpoint, EndedTurn},
    connection::{KeeperEnd, SupervisorConnection},
    kept_worker::KeptWorker,
    lock_file::LockFile,
    log_writer::LogWriter,
    ownership::{JobProgress, Ownership, OwnershipConflict},
    workdir::AfterTurn,
};
use crate::{
    authorship::WorkPeriod,
    guards,
    home::Home,
    logs::LogFiles,
    os::tree,
    socket::{self, StartupStatus},
};

/// How long a new keeper waits for its first request.
const FIRST_REQUEST: Duration = Duration::from_secs(30);
/// How long a keeper with no warm worker waits for another job. Starting it again takes milliseconds.
const COLD_IDLE: Duration = Duration::from_secs(8);
/// How often a result that could not be logged is written again.
const LOG_RETRY: Duration = Duration::from_secs(2);
/// How long a worker gets to end in good order.
const RETIRE_GRACE: Duration = Duration::from_secs(1);

struct Keeper {
    driver: Arc<dyn Driver>,
    home: Home,
    logs: LogFiles,
    callback_server: CallbackServer,
    lock_file: LockFile,
    worker: KeptWorker,
    /// The end of the last attempt, if a full disk kept it out of the log.
    unlogged: Option<(AttemptId, Entry)>,
    /// Whether this keeper was started beside one of the same name, whose lock and socket had been deleted.
    is_duplicate: bool,
    connection: SupervisorConnection,
}

impl Keeper {
    /// Becomes the keeper called `name`, whose workers call back through the `laneway` at `binary`. Also gives where
    /// to send its new connections.
    fn claim(
        home: &Home,
        name: &str,
        driver: Arc<dyn Driver>,
        binary: Option<PathBuf>,
    ) -> Result<(Self, UnboundedSender<KeeperEnd>), StartupStatus> {
        let busy =
            || StartupStatus::Busy(format!("another process is the keeper of {name}, and does not answer"));
        let lock_file =
            LockFile::lock(home, name).map_err(|error| StartupStatus::Failed(error.to_string()))?;
        let (incoming, connection) = SupervisorConnection::new();
        let keeper = Self {
            driver,
            home: home.clone(),
            logs: LogFiles::new(home),
            callback_server: CallbackServer::new(home, name, binary),
            lock_file: lock_file.ok_or_else(busy)?,
            worker: KeptWorker { running: None, tag: home.unique_name(name), kill_reason: None },
            unlogged: None,
            is_duplicate: false,
            connection,
        };
        Ok((keeper, incoming))
    }

    /// Ends the worker and releases the lock, and only then closes the connection.
    async fn end(mut self) {
        self.callback_server.close().await;
        if self.lock_file.renew() {
            self.end_worker().await;
        }
        // Otherwise only its own worker is dropped, since its successor's processes have the same tag.
        let Self { is_duplicate, connection: _still_open, .. } = { self };
        if is_duplicate {
            // The supervisor connects again once the other keeper has had time to make its socket.
            sleep(2 * socket::REBIND_POLL).await;
        }
    }

    /// Has this keeper end, and leave the lane to the one that is running its job.
    fn yield_to_other_keeper(&mut self) {
        tracing::warn!("another keeper of this lane is still running it");
        self.is_duplicate = true;
    }

    /// Serves requests until it is told to retire, or has been idle for long enough.
    async fn serve(&mut self) {
        let mut idle_until = Instant::now() + FIRST_REQUEST;
        loop {
            // A result that is only in memory would die with this keeper.
            let must_stay = self.is_unlogged_on_retry();
            if self.is_duplicate || (self.connection.retiring && !must_stay) {
                return;
            }
            let until = if must_stay { Instant::now() + LOG_RETRY } else { idle_until };
            let next = timeout_at(until, self.connection.next());
            let mut request = match self.worker.kill_if_active_during(next).await {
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
                    let (warm_for, span) = (attempt.warm_for, job_span(attempt.id));
                    self.run(*attempt).instrument(span).await;
                    let is_warm = self.worker.running.as_ref().is_some_and(|(_, worker)| worker.stays_warm());
                    idle_until = Instant::now() + if is_warm { warm_for } else { warm_for.min(COLD_IDLE) };
                }
                Request::Start(it) => self.recover(it.id, Some(&it)).instrument(job_span(it.id)).await,
                Request::Events { attempt: id, .. } => self.recover(id, None).instrument(job_span(id)).await,
                Request::Steer { id, .. } => self.connection.refuse_steer(id),
                Request::Retire if must_stay => self.connection.reply(Reply::Busy),
                Request::Cancel { .. }
                | Request::StopForBudget { .. }
                | Request::LedgerReply { .. }
                | Request::Retire => {}
            }
        }
    }

    async fn run(&mut self, mut attempt: Attempt) {
        let (id, out_dir) = (attempt.id, attempt.turn.out_dir.clone());
        let known = JobProgress::ended(id.number.saturating_sub(1));
        let ownership = match Ownership::take(&self.home, &out_dir, known) {
            Ok(ownership) => ownership,
            Err(OwnershipConflict::OtherKeeper) => return self.yield_to_other_keeper(),
            Err(conflict) => {
                let mut end = AttemptEnd::bare(Ending::Canceled, Default::default());
                conflict.apply_to(&mut end, &out_dir);
                return self.end_attempt(id, LogWriter::create(&self.logs, &attempt), end, None);
            }
        };
        tracing::info!(product = %attempt.launch.product.id, "preparing");
        let (synced, checkpoint) = (self.lock_file.record_begun(id), Checkpoint::of(&self.logs, id));
        // In this order, no power cut can make the home's own attempt look like another's.
        let begun = async { synced.await.map(|()| ownership.note(JobProgress::begun(id.number))) };
        checkpoint.save_out_dir(&out_dir);
        let mut log = LogWriter::create(&self.logs, &attempt);
        let (mut end, periods, watch) = match self.prepare(&mut attempt, begun, &mut log).await {
            Ok(periods) => {
                let watch = guards::watch_worker(&mut attempt, &self.home).await;
                (self.take_turn(&mut attempt, &mut log).await, periods, watch)
            }
            Err(ending) => (AttemptEnd::bare(ending, log.summary.clone()), Vec::new(), Default::default()),
        };
        denial_advice::add_advice(&attempt, self.home.outermost_home(), &mut end.summary.denials);
        if let Some(spec) = attempt.workdir_spec.as_deref().filter(|it| workdir::needs_after_turn(it, &end)) {
            log.redact_end(&mut end);
            // A turn that is saved as ended is not taken again, so its edits must be on the disk first.
            if let Err(error) = crate::workdir::sync_worktree(&self.home, spec).await {
                tracing::warn!("the turn's edits would not survive a power cut: {error}");
            }
            let turn = EndedTurn {
                end: end.clone(),
                spec: spec.clone(),
                roots: periods.iter().map(|period| period.root.clone()).collect(),
                timeout: attempt.turn.timeout,
                had_secrets: !attempt.launch.env.only(&attempt.secret_names).0.is_empty(),
                deaths: 0,
            };
            checkpoint.save_turn(turn).await;
        }
        // Whatever went wrong, the next job gets a clean process, and this one leaves none behind and has its `out/`
        // back. Nor may anything go on running in a worktree while that is checked, or once it is another job's.
        let has_worktree = attempt.workdir_spec.as_ref().is_some_and(|it| it.worktree.is_some());
        if end.ending != Ending::Answered || has_worktree {
            self.end_worker().await;
        }
        let undone = watch.end().await;
        for text in &undone.warnings {
            end.summary.warn(text);
            log.record(Event::Warning { text: text.clone() });
        }
        if let Some(spec) = &attempt.workdir_spec {
            let (timeout, home, connection) = (attempt.turn.timeout, &self.home, &mut self.connection);
            let after = AfterTurn { id, spec, timeout, home, connection };
            self.worker.kill_if_active_during(after.run(&mut end, &mut log)).await;
            undone.block_affected_checks(spec.plan.as_ref(), &mut end.evidence);
            if let Some(text) = self.note_idle_kill(&mut log) {
                end.summary.warn(&text);
            }
        }
        drop(periods);
        job_directory::list_artifacts(&out_dir, &mut end);
        self.end_attempt(id, log, end, Some(ownership));
    }

    /// Gives the attempt's ending if it cannot have its turn.
    async fn prepare(
        &mut self,
        attempt: &mut Attempt,
        begun: impl Future<Output = io::Result<()>>,
        log: &mut LogWriter,
    ) -> Result<Vec<WorkPeriod>, Ending> {
        let preparing = workdir::before_turn(&self.home, attempt, log, &mut self.connection);
        let prepared = self.worker.kill_if_active_during(preparing).await;
        self.note_idle_kill(log);
        let written = job_directory::prepare(attempt);
        if let Err(error) = begun.await.and(written) {
            let message = format!("its files could not be written: {error}");
            return Err(Ending::Failed(Failure::new(FailureKind::Interrupted, message)));
        }
        prepared
    }

    async fn take_turn(&mut self, attempt: &mut Attempt, log: &mut LogWriter) -> AttemptEnd {
        attempt.launch.env.0.insert(tree::TAG.into(), self.worker.tag.clone());
        attempt.launch.laneway_path.clone_from(&self.callback_server.binary);
        attempt.launch.callbacks = self.callback_server.mcp_server(attempt).await;
        if self.worker.running.as_ref().is_some_and(|(launch, _)| *launch != attempt.launch) {
            self.end_worker().await;
            attempt.launch.callbacks = self.callback_server.mcp_server(attempt).await;
        }
        log.hide_token(&attempt.launch);
        let launch = &attempt.launch;
        let (_, worker) =
            self.worker.running.get_or_insert_with(|| (launch.clone(), self.driver.worker(launch)));
        tracing::info!("the turn begins");
        let end = turn::run(attempt, worker.as_mut(), log, &mut self.connection, &self.callback_server).await;
        tracing::info!(worker = end.summary.pid, ending = %ending_kind(&end.ending), "the turn has ended");
        end
    }

    /// If the worker was ended while it had no job, logs why, and voids its token.
    fn note_idle_kill(&mut self, log: &mut LogWriter) -> Option<String> {
        let text = self.worker.kill_reason.take()?;
        self.callback_server.change_token();
        log.record(Event::Warning { text: text.clone() });
        Some(text)
    }

    /// Logs the attempt's end, and tells the supervisor.
    fn end_attempt(&mut self, id: AttemptId, log: LogWriter, end: AttemptEnd, ownership: Option<Ownership>) {
        tracing::info!(ending = %ending_kind(&end.ending), "the attempt has ended");
        // With nobody there to commit the result, the log is its only copy.
        let (entry, is_logged) = log.close(Event::End(end.into()), !self.connection.is_awaited());
        if is_logged {
            Checkpoint::of(&self.logs, id).remove();
            if let Some(ownership) = &ownership {
                ownership.note(JobProgress::ended(id.number));
            }
        }
        // The job's next attempt may be another keeper's.
        drop(ownership);
        self.unlogged = (!is_logged).then(|| (id, entry.clone()));
        self.connection.announce_end(entry);
    }

    /// Tries to write the end that a full disk kept out of the log. Says whether it is still out.
    fn is_unlogged_on_retry(&mut self) -> bool {
        // With its directory gone, nobody will come for it.
        if let Some((attempt, entry)) = self.unlogged.take()
            && self.home.logs().exists()
            && LogWriter::end_of(&self.logs, attempt).is_none()
        {
            let log = LogWriter::reopen(&self.logs, attempt);
            self.unlogged = (!log.close(entry.event.clone(), true).1).then_some((attempt, entry));
        }
        self.unlogged.is_some()
    }

    fn has_begun(&self, attempt: AttemptId) -> bool {
        self.lock_file.is_last_begun(attempt) || self.logs.path(attempt).exists()
    }

    async fn end_worker(&mut self) {
        if let Some((_, mut worker)) = self.worker.running.take() {
            let _ = timeout(RETIRE_GRACE, worker.retire()).await;
            drop(worker);
            self.callback_server.change_token();
            tree::kill_tagged(self.worker.tag.clone()).await;
        }
    }
}

/// Puts the job's id on every line that is traced within it, at any level.
fn job_span(attempt: AttemptId) -> Span {
    tracing::error_span!("job", id = %attempt.job, attempt = attempt.number)
}

/// An ending without its message, which may quote the task.
fn ending_kind(ending: &Ending) -> String {
    match ending {
        Ending::Failed(failure) => failure.kind.to_string(),
        Ending::QuotaStop => "gated".into(),
        ending => format!("{ending:?}").to_lowercase(),
    }
}

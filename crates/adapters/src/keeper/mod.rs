//! The keeper: runs one lane's driver and worker, and needs no supervisor to finish an attempt.
//!
//! It is the same code as a task inside an embedder ([`pool`]) and as a process of its own ([`process`]).

mod attempt;
mod door;
mod job_directory;
mod journal;
mod marker;
pub mod pool;
pub mod process;

use std::{io, path::PathBuf, sync::Arc, time::Duration};

use laneway_core::{
    AttemptId, Entry, Event, Failure, FailureKind,
    driver::{Driver, Launch, Worker},
    event::{End, Ending, Progress},
    id::fingerprint,
    keeper::{Attempt, Reply, Request, SteerRefusal},
};
use tokio::time::{Instant, timeout, timeout_at};

use self::{door::Door, journal::Journal, marker::Marker};
use crate::{drivers::Placeholders, home::Home, logs::LogFiles, os::tree};

/// How long a new keeper waits for its first request.
const FIRST_REQUEST: Duration = Duration::from_secs(30);
/// How long a worker gets to end in good order.
const RETIRE_GRACE: Duration = Duration::from_secs(1);

struct Keeper {
    driver: Arc<dyn Driver>,
    logs: LogFiles,
    marker: Marker,
    /// Every process that this lane's workers start inherits it, so that none can get away.
    tag: String,
    /// Where a worker notes what its sandbox would leave in its directory if it were killed.
    placeholders: PathBuf,
    worker: Option<(Launch, Box<dyn Worker>)>,
    /// The end of the last attempt, if a full disk kept it out of the log.
    unlogged: Option<(AttemptId, Entry)>,
}

impl Keeper {
    /// The keeper called `name`, or `None` if there is one already.
    fn claim(home: &Home, name: &str, driver: Arc<dyn Driver>) -> io::Result<Option<Self>> {
        let Some(marker) = Marker::lock(home, name)? else { return Ok(None) };
        let tag = fingerprint([&*home.path().to_string_lossy(), name]);
        let (logs, placeholders) = (LogFiles::new(home), Placeholders::record(home.path(), &tag));
        Ok(Some(Self { driver, logs, marker, tag, placeholders, worker: None, unlogged: None }))
    }

    /// Serves requests until it is told to retire, or has been idle for long enough.
    async fn serve(&mut self, door: &mut Door) {
        let mut idle_until = Instant::now() + FIRST_REQUEST;
        while !door.is_retiring() {
            let Ok(request) = timeout_at(idle_until, door.next()).await else { break };
            match request {
                Request::Start(attempt) if !self.has_begun(attempt.id) => {
                    let warm_for = attempt.warm_for;
                    self.run(*attempt, door).await;
                    idle_until = Instant::now() + warm_for;
                }
                Request::Start(attempt) => door.reply(self.recall(attempt.id).await),
                Request::Events { attempt, .. } => door.reply(self.recall(attempt).await),
                Request::Steer { id, .. } => {
                    door.reply(Reply::Steered { id, result: Err(SteerRefusal::NotRunning) })
                }
                Request::Cancel { .. } | Request::Retire => {}
            }
        }
    }

    async fn run(&mut self, mut attempt: Attempt, door: &mut Door) {
        attempt.launch.env.0.insert(tree::TAG.into(), self.tag.clone());
        if self.worker.as_ref().is_some_and(|(launch, _)| *launch != attempt.launch) {
            self.dismiss_worker().await;
        }
        let begun = self.marker.begin(attempt.id);
        let mut journal = Journal::create(&self.logs, &attempt);
        let mut end = match begun.and_then(|()| job_directory::prepare(&attempt)) {
            Ok(()) => {
                let launch = &attempt.launch;
                let (_, worker) =
                    self.worker.get_or_insert_with(|| (launch.clone(), self.driver.worker(launch)));
                attempt::run(&attempt, worker.as_mut(), &mut journal, door).await
            }
            Err(error) => interrupted(format!("its files could not be written: {error}"), &journal),
        };
        // Whatever went wrong, the next job gets a clean process and this one leaves none behind.
        if end.ending != Ending::Answered {
            self.dismiss_worker().await;
        }
        job_directory::list_artifacts(&attempt.turn.out_dir, &mut end);
        let entry = self.close(attempt.id, journal, end, door.is_watched());
        door.finish(entry);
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
        let mut end = interrupted("its keeper or the machine died".into(), &journal);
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

    fn has_begun(&self, attempt: AttemptId) -> bool {
        self.marker.is(attempt) || self.logs.path(attempt).exists()
    }

    async fn dismiss_worker(&mut self) {
        if let Some((_, mut worker)) = self.worker.take() {
            let _ = timeout(RETIRE_GRACE, worker.retire()).await;
            drop(worker);
            self.sweep().await;
        }
    }

    async fn sweep(&mut self) {
        let tag = self.tag.clone();
        let _ = tokio::task::spawn_blocking(move || tree::sweep(&tag)).await;
    }
}

fn interrupted(cause: String, journal: &Journal) -> End {
    End::bare(Ending::Failed(Failure::new(FailureKind::Interrupted, cause)), journal.report().clone())
}

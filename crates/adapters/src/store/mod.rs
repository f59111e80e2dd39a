//! The store, on sled. Nothing outside this module knows sled.
//!
//! sled 0.34 loses acknowledged writes in a power cut, unless three guards hold:
//!
//! 1. its `flush` stops short of a real sync, so each commit also syncs the `db` file;
//! 2. segments are 4 MiB, and
//! 3. values are at most 32 KiB, which together keep every page out of the blob files that it never syncs.
//!
//! `scripts/power-cut` tests this.
//!
//! sled also takes damage for the end of its log, and overwrites the rest. So commits are numbered, and each is
//! added to a `copy`. `verify` compares the two before sled opens its files, and `repair` makes those anew.

mod copy;
#[cfg(test)]
mod damage_tests;
mod database;
mod error;
mod files;
mod format;
mod large_values;
mod repair;
mod sled_log;
mod sled_pages;
#[cfg(test)]
mod tests;
mod verify;

use std::{
    collections::BTreeMap,
    fs::{File, TryLockError},
    io::{self, Write},
    mem,
    ops::Range,
    path::{Path, PathBuf},
    sync::{
        Arc,
        mpsc::{self, RecvTimeoutError},
    },
    thread::{self, JoinHandle},
    time::Duration,
};

use async_trait::async_trait;
use laneway_core::{
    StoreError, StoreResult,
    model::Repair,
    ports::{Direction, Store},
};
use parking_lot::{Mutex, RwLock};
use tokio::sync::oneshot;

use self::{
    database::{MergedWrites, Rows, Writes},
    error::DbError,
    files::OpenFiles,
};

/// sled's directory, inside the store's.
const SLED: &str = "sled";
/// Holds the number of the last commit. It is not UTF-8, so it lies beyond every range of records.
const COMMIT_KEY: &[u8] = b"\xffcommit";
/// The number of a store that has no such key.
const FIRST_COMMIT: u64 = 1;
/// How often files that could not be opened again are tried.
const REOPEN_PAUSE: Duration = Duration::from_secs(1);

/// Keys, and what sled holds for them.
type StoreContents = BTreeMap<Vec<u8>, Vec<u8>>;

/// A [`Store`] in a directory, which only one process can have open.
pub struct SledStore {
    shared: Arc<SharedState>,
    writer: Mutex<Option<Writer>>,
}

struct SharedState {
    directory: PathBuf,
    state: RwLock<FilesState>,
}

enum FilesState {
    Open(OpenFiles),
    /// After a failed write sled can show data that is not on disk. Reads get this error until the writer has
    /// opened it afresh.
    Failed(StoreError),
    Closed,
}

struct Writer {
    commits: mpsc::Sender<Commit>,
    thread: JoinHandle<()>,
    lock: File,
}

type Commit = (Writes, oneshot::Sender<StoreResult<()>>);

impl SledStore {
    /// Opens the store in `directory`, which must exist. A damaged one is repaired, and [`Store::repairs`] says so.
    pub fn open(directory: &Path) -> StoreResult<Self> {
        let lock = File::create(directory.join("lock")).map_err(DbError::Io)?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => StoreError::InUse { path: directory.to_owned() },
            TryLockError::Error(error) => DbError::Io(error).into(),
        })?;
        format::check_and_mark(directory)?;
        let state = RwLock::new(FilesState::Open(OpenFiles::open(directory)?));
        let shared = Arc::new(SharedState { directory: directory.to_owned(), state });
        let (commits, queue) = mpsc::channel();
        let for_writer = Arc::clone(&shared);
        let write = move || for_writer.write_until_closed(&queue);
        let thread = thread::Builder::new().name("laneway-store".into()).spawn(write).map_err(DbError::Io)?;
        Ok(Self { shared, writer: Mutex::new(Some(Writer { commits, thread, lock })) })
    }

    /// Finishes the commits that are under way, and lets another process open the directory.
    pub fn close(&self) {
        let Some(Writer { commits, thread, lock }) = self.writer.lock().take() else { return };
        drop(commits);
        let _ = thread.join();
        if let FilesState::Open(files) = mem::replace(&mut *self.shared.state.write(), FilesState::Closed) {
            files.close();
        }
        let _ = lock.unlock();
    }
}

#[async_trait]
impl Store for SledStore {
    fn get(&self, key: &str) -> StoreResult<Option<Vec<u8>>> {
        self.shared.with_repair(|files| files.database.get(key))
    }

    fn scan(&self, keys: Range<&str>, direction: Direction, limit: usize) -> StoreResult<Rows> {
        self.shared.with_repair(|files| files.database.scan(keys.clone(), direction, limit))
    }

    async fn commit(&self, writes: Writes) -> StoreResult<()> {
        let (done, outcome) = oneshot::channel();
        let _ = self.writer.lock().as_ref().ok_or_else(closed)?.commits.send((writes, done));
        outcome.await.unwrap_or_else(|_| Err(closed()))
    }

    async fn reopen(&self) {
        if self.shared.has_failed() {
            let _ = self.commit(Writes::new()).await;
        }
    }

    fn repairs(&self) -> Vec<Repair> {
        repair::reports(&self.shared.directory)
    }
}

impl Drop for SledStore {
    fn drop(&mut self) {
        self.close();
    }
}

impl SharedState {
    /// Group commit: all that has queued up during one sync shares the next.
    fn write_until_closed(&self, queue: &mpsc::Receiver<Commit>) {
        loop {
            if !self.has_failed()
                && let Err(error) = self.with_repair(OpenFiles::refresh_copy)
            {
                tracing::warn!("cannot write the store's copy: {error}");
            }
            let first = queue.recv_timeout(if self.has_failed() { REOPEN_PAUSE } else { Duration::MAX });
            if matches!(first, Err(RecvTimeoutError::Disconnected)) {
                return;
            }
            self.reopen();
            let (writes, waiting): (Vec<_>, Vec<_>) = first.into_iter().chain(queue.try_iter()).unzip();
            let outcome = self.commit(&writes.into_iter().flatten().collect());
            for done in waiting {
                let _ = done.send(outcome.clone());
            }
        }
    }

    fn commit(&self, writes: &MergedWrites) -> StoreResult<()> {
        let outcome = self.with_repair(|files| if writes.is_empty() { Ok(()) } else { files.commit(writes) });
        if let Err(error) = &outcome
            && !self.has_failed()
        {
            tracing::error!("{error}");
            // sled may take a while to close, so no reader is kept waiting for that.
            let failed = mem::replace(&mut *self.state.write(), FilesState::Failed(error.clone()));
            drop(failed);
            self.reopen();
        }
        outcome
    }

    /// Opens files that have failed again. Only the writer calls this, since it can take seconds.
    fn reopen(&self) {
        if self.has_failed() {
            let state = FilesState::of(OpenFiles::open(&self.directory));
            *self.state.write() = state;
        }
    }

    fn has_failed(&self) -> bool {
        matches!(*self.state.read(), FilesState::Failed(_))
    }

    /// If `action` meets damage, it is tried once more after a repair.
    fn with_repair<T>(&self, action: impl Fn(&OpenFiles) -> Result<T, DbError>) -> StoreResult<T> {
        match self.state.read().files().and_then(&action) {
            Err(DbError::Corrupt(_)) => {}
            outcome => return Ok(outcome?),
        }
        let mut state = self.state.write();
        // Another thread may have met the same damage, and repaired it.
        let cause = match state.files().and_then(&action) {
            Err(DbError::Corrupt(cause)) => cause,
            outcome => return Ok(outcome?),
        };
        if let FilesState::Open(files) = mem::replace(&mut *state, FilesState::Closed) {
            *state = FilesState::of(files.repair(cause));
        }
        Ok(state.files().and_then(action)?)
    }
}

impl FilesState {
    fn of(opened: Result<OpenFiles, DbError>) -> Self {
        opened.map_or_else(|error| Self::Failed(error.into()), Self::Open)
    }

    fn files(&self) -> Result<&OpenFiles, DbError> {
        match self {
            Self::Open(files) => Ok(files),
            Self::Failed(error) => Err(error.clone().into()),
            Self::Closed => Err(closed().into()),
        }
    }
}

fn commit_number(value: &[u8]) -> Option<u64> {
    value.try_into().ok().map(u64::from_le_bytes)
}

fn write_synced(path: &Path, contents: &[u8]) -> io::Result<()> {
    let mut file = File::create(path)?;
    file.write_all(contents)?;
    file.sync_all()
}

fn closed() -> StoreError {
    StoreError::Unavailable("it has been closed".into())
}

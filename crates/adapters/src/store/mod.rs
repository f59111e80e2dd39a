//! The store, on sled. Nothing outside this module knows sled.
//!
//! sled 0.34 loses acknowledged writes in a power cut, unless three guards hold:
//!
//! 1. its `flush` stops short of a real sync, so each commit also syncs the `db` file;
//! 2. segments are 4 MiB, and
//! 3. values are at most 32 KiB, which together keep every page out of the blob files that it never syncs.
//!
//! `scripts/power-cut` tests this.

mod database;
#[cfg(test)]
mod tests;

use std::{
    fs::{self, File, TryLockError},
    io,
    ops::Range,
    path::{Path, PathBuf},
    sync::{Arc, mpsc},
    thread::{self, JoinHandle},
};

use async_trait::async_trait;
use laneway_core::{
    StoreError,
    ports::{Direction, Store},
};
use parking_lot::{Mutex, RwLock};
use tokio::sync::oneshot;

use self::database::{Database, Writes};
use crate::os;

/// The layout of the store's directory.
const FORMAT: &str = "1";

/// A [`Store`] in a directory, which only one process can have open.
pub struct SledStore {
    shared: Arc<Shared>,
    writer: Mutex<Option<Writer>>,
}

struct Shared {
    directory: PathBuf,
    state: RwLock<State>,
}

enum State {
    Open(Database),
    /// After a failed write sled can show data that is not on disk, so it is opened afresh before any use.
    Failed,
    Closed,
}

struct Writer {
    commits: mpsc::Sender<Commit>,
    thread: JoinHandle<()>,
    lock: File,
}

type Commit = (Writes, oneshot::Sender<Result<(), StoreError>>);

impl SledStore {
    /// Opens the store in `directory`, which must exist.
    pub fn open(directory: &Path) -> Result<Self, StoreError> {
        let lock = File::create(directory.join("lock")).map_err(unavailable)?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => StoreError::InUse { path: directory.to_owned() },
            TryLockError::Error(error) => unavailable(error),
        })?;
        check_format(directory)?;
        let state = RwLock::new(State::Open(Database::open(directory).map_err(unavailable)?));
        let shared = Arc::new(Shared { directory: directory.to_owned(), state });
        let (commits, queue) = mpsc::channel();
        let write = {
            let shared = Arc::clone(&shared);
            move || shared.write_until_closed(&queue)
        };
        let thread = thread::Builder::new().name("laneway-store".into()).spawn(write).map_err(unavailable)?;
        Ok(Self { shared, writer: Mutex::new(Some(Writer { commits, thread, lock })) })
    }

    /// Finishes the commits that are under way, and lets another process open the directory.
    pub fn close(&self) {
        let Some(Writer { commits, thread, lock }) = self.writer.lock().take() else { return };
        drop(commits);
        let _ = thread.join();
        *self.shared.state.write() = State::Closed;
        let _ = lock.unlock();
    }
}

#[async_trait]
impl Store for SledStore {
    fn get(&self, key: &str) -> Result<Option<Vec<u8>>, StoreError> {
        self.shared.with(|database| database.get(key))
    }

    fn scan(
        &self,
        keys: Range<&str>,
        direction: Direction,
        limit: usize,
    ) -> Result<Vec<(String, Vec<u8>)>, StoreError> {
        self.shared.with(|database| database.scan(keys, direction, limit))
    }

    async fn commit(&self, writes: Writes) -> Result<(), StoreError> {
        let (done, outcome) = oneshot::channel();
        if let Some(writer) = &*self.writer.lock() {
            let _ = writer.commits.send((writes, done));
        } else {
            return Err(closed());
        }
        outcome.await.unwrap_or_else(|_| Err(closed()))
    }
}

impl Drop for SledStore {
    fn drop(&mut self) {
        self.close();
    }
}

impl Shared {
    /// Group commit: all that has queued up during one sync shares the next.
    fn write_until_closed(&self, queue: &mpsc::Receiver<Commit>) {
        while let Ok(first) = queue.recv() {
            let (writes, waiting): (Vec<_>, Vec<_>) = [first].into_iter().chain(queue.try_iter()).unzip();
            let outcome = self.with(|database| database.commit(writes.into_iter().flatten().collect()));
            if let Err(error) = &outcome {
                tracing::error!("{error}");
                *self.state.write() = State::Failed;
            }
            for done in waiting {
                let _ = done.send(outcome.clone());
            }
        }
    }

    fn with<T>(&self, action: impl FnOnce(&Database) -> io::Result<T>) -> Result<T, StoreError> {
        loop {
            match &*self.state.read() {
                State::Open(database) => return action(database).map_err(unavailable),
                State::Closed => return Err(closed()),
                State::Failed => {}
            }
            let mut state = self.state.write();
            if matches!(*state, State::Failed) {
                *state = State::Open(Database::open(&self.directory).map_err(unavailable)?);
            }
        }
    }
}

/// A later sled would open this one's files and find nothing in them, so the format is checked first.
fn check_format(directory: &Path) -> Result<(), StoreError> {
    let path = directory.join("format");
    match fs::read_to_string(&path) {
        Ok(found) if found.trim() == FORMAT => Ok(()),
        Ok(found) if !found.is_empty() => Err(StoreError::Newer { found: found.trim().to_owned() }),
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(unavailable(error)),
        _ => {
            database::write_synced(&path, FORMAT.as_bytes()).map_err(unavailable)?;
            directory.parent().map_or(Ok(()), os::sync_directory).map_err(unavailable)
        }
    }
}

fn unavailable(error: io::Error) -> StoreError {
    StoreError::Unavailable(error.to_string())
}

fn closed() -> StoreError {
    StoreError::Unavailable("it has been closed".into())
}

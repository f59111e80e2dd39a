//! One open sled database, with its guards. Readers see a write only once it is on disk.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io,
    ops::{Bound, Range},
    panic::{self, AssertUnwindSafe},
    path::Path,
    sync::atomic::{AtomicU64, Ordering},
    time::Duration,
};

use laneway_core::ports::Direction;
use parking_lot::RwLock;
use sled::IVec;

use super::{
    COMMIT_KEY, FIRST_COMMIT, StoreContents, commit_number,
    copy::{CommitHeader, CopyFile},
    error::DbError,
    large_values::LargeValues,
    sled_log::SEGMENT_BYTES,
};
use crate::{os, paths::entries};

pub(super) type Writes = Vec<(String, Option<Vec<u8>>)>;
/// The writes of one commit, with only the last to each key.
pub(super) type MergedWrites = BTreeMap<String, Option<Vec<u8>>>;
/// Keys and their values.
pub(super) type Rows = Vec<(String, Vec<u8>)>;

pub(super) struct Database {
    sled: sled::Db,
    /// Our own handle to sled's log, to sync it.
    log: File,
    large: LargeValues,
    last_commit: AtomicU64,
    /// What the keys of the commit under way held before it. Readers are given these.
    old_values: RwLock<BTreeMap<String, Option<IVec>>>,
}

impl Database {
    /// Opens sled in the directory `name` of the store's.
    pub fn open(store: &Path, name: &str) -> Result<Self, DbError> {
        let path = store.join(name);
        remove_half_written_files(&path)?;
        let opened = panic::catch_unwind(AssertUnwindSafe(|| open_sled(&path)));
        let sled = opened.map_err(|_| DbError::Corrupt("sled cannot open its own files".into()))??;
        let large = LargeValues::open(store)?;
        // A process that was killed may have left a write that is readable, and not yet on disk.
        let log = File::options().write(true).open(path.join("db"))?;
        log.sync_data()?;
        File::options().write(true).open(path.join("conf"))?.sync_all()?;
        os::sync_directory(&path)?;
        let last_commit =
            sled.get(COMMIT_KEY)?.and_then(|value| commit_number(&value)).unwrap_or(FIRST_COMMIT);
        Ok(Self { sled, log, large, last_commit: last_commit.into(), old_values: RwLock::default() })
    }

    /// The number of the last commit that is on disk.
    pub fn last_commit(&self) -> u64 {
        self.last_commit.load(Ordering::Relaxed)
    }

    /// The last commit and the log's length. Only the copy knows the size of the records.
    pub fn header(&self) -> io::Result<CommitHeader> {
        let log_bytes = self.log.metadata()?.len();
        Ok(CommitHeader { commit: self.last_commit(), log_bytes, record_bytes: 0 })
    }

    pub fn get(&self, key: &str) -> Result<Option<Vec<u8>>, DbError> {
        let old_values = self.old_values.read();
        let stored = old_values.get(key).cloned().map_or_else(|| self.sled.get(key), Ok)?;
        stored.map(|stored| self.large.unpack(key, &stored)).transpose()
    }

    pub fn scan(&self, keys: Range<&str>, direction: Direction, limit: usize) -> Result<Rows, DbError> {
        if keys.is_empty() {
            return Ok(Vec::new());
        }
        let old_values = self.old_values.read();
        let undone = old_values.range::<str, _>((Bound::Included(keys.start), Bound::Excluded(keys.end)));
        let mut entries = BTreeMap::new();
        let needed = limit.saturating_add(undone.clone().count());
        for entry in in_order(self.sled.range(keys), direction).take(needed) {
            let (key, stored) = entry?;
            entries.insert(String::from_utf8_lossy(&key).into_owned(), Some(stored));
        }
        entries.extend(undone.map(|(key, stored)| (key.clone(), stored.clone())));
        let present = entries.into_iter().filter_map(|(key, stored)| Some((key, stored?)));
        let unpack =
            |(key, stored): (String, IVec)| self.large.unpack(&key, &stored).map(|value| (key, value));
        in_order(present, direction).take(limit).map(unpack).collect()
    }

    /// Every record, as sled holds it. No commit may be under way.
    pub fn entries(&self) -> sled::Iter {
        self.sled.range(..COMMIT_KEY)
    }

    /// Commits `writes`, and adds them to `copy` before any reader sees them. After an error, the database must be
    /// opened again.
    pub fn commit(&self, writes: &MergedWrites, copy: Option<&mut CopyFile>) -> Result<(), DbError> {
        let mut batch = sled::Batch::default();
        let (mut old_values, mut packed, mut files) = (BTreeMap::new(), Writes::new(), Vec::new());
        for (key, value) in writes {
            let value = value.as_ref().map(|value| self.large.pack(value, &mut files)).transpose()?;
            match &value {
                Some(value) => batch.insert(key.as_str(), &value[..]),
                None => batch.remove(key.as_str()),
            }
            old_values.insert(key.clone(), self.sled.get(key)?);
            packed.push((key.clone(), value));
        }
        let number = self.last_commit() + 1;
        batch.insert(COMMIT_KEY, &number.to_le_bytes());
        // From here on the commit may be on disk even if it fails, so its files have to stay.
        self.large.keep(files)?;

        let replaced_bytes =
            old_values.iter().filter_map(|(key, old)| Some(key.len() + old.as_ref()?.len())).sum();
        *self.old_values.write() = old_values;
        self.sled.apply_batch(batch)?;
        self.sled.flush()?;
        self.log.sync_data()?;
        self.last_commit.store(number, Ordering::Relaxed);
        if let Some(copy) = copy {
            copy.append(self.header()?, &packed, replaced_bytes);
        }
        let replaced = std::mem::take(&mut *self.old_values.write());
        replaced.into_values().flatten().for_each(|stored| self.large.remove(&stored));
        Ok(())
    }

    /// Fills a new database with what another held.
    pub fn fill(&self, contents: StoreContents) -> Result<(), DbError> {
        for (key, stored) in contents {
            self.sled.insert(key, stored)?;
        }
        self.commit(&BTreeMap::new(), None)
    }
}

fn open_sled(path: &Path) -> sled::Result<sled::Db> {
    let config = sled::Config::new()
        .path(path)
        .segment_size(SEGMENT_BYTES as usize)
        .cache_capacity(16 << 20)
        .flush_every_ms(Some(5000));
    // sled's threads hold its lock for a moment after the last handle is dropped.
    let is_locked = |error: &sled::Error| error.to_string().contains("could not acquire lock");
    for _ in 0..400 {
        match config.open() {
            Err(error) if is_locked(&error) => std::thread::sleep(Duration::from_millis(5)),
            opened => return opened,
        }
    }
    config.open()
}

/// sled writes two files while it opens. If a kill or a full disk cuts either short, it refuses the whole store
/// as corrupt from then on, although neither holds anything that is not elsewhere.
fn remove_half_written_files(path: &Path) -> io::Result<()> {
    let has_data = path.join("db").metadata().is_ok_and(|log| log.len() > 0);
    for file in entries(path) {
        let is_snapshot_draft = file.extension().is_some_and(|extension| extension == "generating");
        if is_snapshot_draft || (!has_data && file.ends_with("conf")) {
            fs::remove_file(file)?;
        }
    }
    Ok(())
}

fn in_order<I: DoubleEndedIterator>(mut items: I, direction: Direction) -> impl Iterator<Item = I::Item> {
    std::iter::from_fn(move || match direction {
        Direction::Forward => items.next(),
        Direction::Backward => items.next_back(),
    })
}

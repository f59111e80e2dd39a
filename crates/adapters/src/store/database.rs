//! One open sled database, with its guards. Readers see a write only once it is on disk.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, Write},
    ops::{Bound, Range},
    path::{Path, PathBuf},
    time::Duration,
};

use laneway_core::ports::Direction;
use parking_lot::RwLock;
use sled::IVec;

use crate::os;

/// A larger value goes to a file of its own.
const INLINE_BYTES: usize = 32 * 1024;
/// The first byte of what sled holds says whether the rest is the value or the name of its file.
const INLINE: u8 = 0;
const IN_FILE: u8 = 1;

pub(super) type Writes = Vec<(String, Option<Vec<u8>>)>;

pub(super) struct Database {
    sled: sled::Db,
    /// Our own handle to sled's log, to sync it.
    log: File,
    large: PathBuf,
    /// What the keys of the commit under way held before it. Readers are given these.
    before: RwLock<BTreeMap<String, Option<IVec>>>,
}

impl Database {
    pub fn open(directory: &Path) -> io::Result<Self> {
        let (path, large) = (directory.join("sled"), directory.join("large"));
        remove_half_written_files(&path)?;
        let config = sled::Config::new()
            .path(&path)
            .segment_size(4 << 20)
            .cache_capacity(16 << 20)
            .flush_every_ms(Some(5000));
        // sled's threads hold its lock for a moment after the last handle is dropped.
        let is_locked = |error: &sled::Error| error.to_string().contains("could not acquire lock");
        let mut opened = config.open();
        for _ in 0..400 {
            if !opened.as_ref().is_err_and(is_locked) {
                break;
            }
            std::thread::sleep(Duration::from_millis(5));
            opened = config.open();
        }
        let sled = opened?;
        fs::create_dir_all(&large)?;
        // A process that was killed may have left a write that is readable, and not yet on disk.
        let log = File::options().write(true).open(path.join("db"))?;
        log.sync_data()?;
        File::options().write(true).open(path.join("conf"))?.sync_all()?;
        os::sync_directory(&path)?;
        os::sync_directory(directory)?;
        Ok(Self { sled, log, large, before: RwLock::default() })
    }

    pub fn get(&self, key: &str) -> io::Result<Option<Vec<u8>>> {
        let before = self.before.read();
        let stored = before.get(key).cloned().map_or_else(|| self.sled.get(key), Ok)?;
        stored.map(|stored| self.unpack(&stored)).transpose()
    }

    pub fn scan(
        &self,
        keys: Range<&str>,
        direction: Direction,
        limit: usize,
    ) -> io::Result<Vec<(String, Vec<u8>)>> {
        if keys.is_empty() {
            return Ok(Vec::new());
        }
        let before = self.before.read();
        let undone = before.range::<str, _>((Bound::Included(keys.start), Bound::Excluded(keys.end)));
        let mut entries = BTreeMap::new();
        for entry in take(self.sled.range(keys), direction, limit.saturating_add(undone.clone().count())) {
            let (key, stored) = entry?;
            entries.insert(String::from_utf8_lossy(&key).into_owned(), Some(stored));
        }
        entries.extend(undone.map(|(key, stored)| (key.clone(), stored.clone())));
        let present = entries.into_iter().filter_map(|(key, stored)| Some((key, stored?)));
        take(present, direction, limit).map(|(key, stored)| Ok((key, self.unpack(&stored)?))).collect()
    }

    /// After an error, the database must be opened again.
    pub fn commit(&self, writes: BTreeMap<String, Option<Vec<u8>>>) -> io::Result<()> {
        let mut batch = sled::Batch::default();
        let mut before = BTreeMap::new();
        let mut files = Vec::new();
        for (key, value) in writes {
            match value {
                Some(value) if value.len() > INLINE_BYTES => {
                    let file = self.write_large(&value)?;
                    batch.insert(
                        key.as_str(),
                        [&[IN_FILE], file.file_name().unwrap_or_default().as_encoded_bytes()].concat(),
                    );
                    files.push(file);
                }
                Some(value) => batch.insert(key.as_str(), [&[INLINE], &value[..]].concat()),
                None => batch.remove(key.as_str()),
            }
            let stored = self.sled.get(&key)?;
            before.insert(key, stored);
        }
        if !files.is_empty() {
            os::sync_directory(&self.large)?;
        }
        // From here on the commit may be on disk even if it fails, so its files have to stay.
        files.into_iter().try_for_each(|file| file.keep().map(drop))?;

        *self.before.write() = before;
        self.sled.apply_batch(batch)?;
        self.sled.flush()?;
        self.log.sync_data()?;
        let replaced = std::mem::take(&mut *self.before.write());
        for file in replaced.into_values().flatten().filter_map(|stored| self.file_of(&stored)) {
            let _ = fs::remove_file(file);
        }
        Ok(())
    }

    /// The file is deleted again unless it is kept.
    fn write_large(&self, value: &[u8]) -> io::Result<tempfile::TempPath> {
        let path =
            tempfile::TempPath::try_from_path(self.large.join(uuid::Uuid::new_v4().simple().to_string()))?;
        write_synced(&path, value)?;
        Ok(path)
    }

    fn unpack(&self, stored: &[u8]) -> io::Result<Vec<u8>> {
        self.file_of(stored).map_or_else(|| Ok(stored.get(1..).unwrap_or_default().to_vec()), fs::read)
    }

    fn file_of(&self, stored: &[u8]) -> Option<PathBuf> {
        stored.strip_prefix(&[IN_FILE]).map(|name| self.large.join(&*String::from_utf8_lossy(name)))
    }
}

/// sled writes two files while it opens. If a kill or a full disk cuts either short, it refuses the whole store
/// as corrupt from then on, although neither holds anything that is not elsewhere.
fn remove_half_written_files(path: &Path) -> io::Result<()> {
    let has_data = path.join("db").metadata().is_ok_and(|log| log.len() > 0);
    for file in fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path()) {
        let is_snapshot_draft = file.extension().is_some_and(|extension| extension == "generating");
        if is_snapshot_draft || (!has_data && file.ends_with("conf")) {
            fs::remove_file(file)?;
        }
    }
    Ok(())
}

pub(super) fn write_synced(path: &Path, contents: &[u8]) -> io::Result<()> {
    let mut file = File::create(path)?;
    file.write_all(contents)?;
    file.sync_all()
}

fn take<I: DoubleEndedIterator>(
    mut items: I,
    direction: Direction,
    limit: usize,
) -> impl Iterator<Item = I::Item> {
    let next = move || match direction {
        Direction::Forward => items.next(),
        Direction::Backward => items.next_back(),
    };
    std::iter::from_fn(next).take(limit)
}

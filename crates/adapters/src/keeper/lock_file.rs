//! A keeper's lock, and its one durable fact: the last attempt that it began.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Read, Seek, Write},
    path::PathBuf,
    sync::Arc,
};

use laneway_core::AttemptId;

use crate::{
    disk::blocking,
    home::Home,
    os::{self, FileStamp},
    paths::dir_entries,
};

const EXTENSION: &str = ".keeper";

pub(super) struct LockFile {
    path: PathBuf,
    file: Arc<File>,
    contents: String,
}

impl LockFile {
    /// Takes the lock of the keeper called `name`, or gives `None` if another has it.
    pub fn lock(home: &Home, name: &str) -> io::Result<Option<Self>> {
        Self::lock_at(home.run().join(format!("{name}{EXTENSION}")))
    }

    /// Takes the lock again if its file has been deleted. Says whether this keeper has it.
    pub fn renew(&mut self) -> bool {
        if self.file.metadata().is_ok_and(|file| FileStamp::at(&self.path) == Some(FileStamp::of(&file))) {
            return true;
        }
        let Ok(Some(renewed)) = Self::lock_at(self.path.clone()) else { return false };
        *self = renewed;
        true
    }

    fn lock_at(path: PathBuf) -> io::Result<Option<Self>> {
        let run = path.with_file_name("");
        // It may have been deleted since the home was opened.
        let _ = fs::create_dir(&run);
        let mut file = File::options().read(true).write(true).create(true).truncate(false).open(&path)?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(None),
            locked => locked?,
        }
        let mut contents = String::new();
        if file.read_to_string(&mut contents)? == 0 {
            os::sync_directory(&run)?;
        }
        Ok(Some(Self { path, file: file.into(), contents }))
    }

    /// Deletes the lock files of the keepers whose names `is_done` picks, unless they are alive.
    pub fn remove_unused(home: &Home, is_done: impl Fn(&String) -> bool) {
        for lock_file in Self::names(home).filter(is_done).filter_map(|name| Self::lock(home, &name).ok()?) {
            let _ = fs::remove_file(&lock_file.path);
        }
    }

    /// The names of the keepers that have a lock file in `home`.
    pub fn names(home: &Home) -> impl Iterator<Item = String> {
        let entries = dir_entries(&home.run());
        entries.filter_map(|entry| Some(entry.file_name().to_str()?.strip_suffix(EXTENSION)?.to_owned()))
    }

    pub fn is_last_begun(&self, attempt: AttemptId) -> bool {
        self.contents.trim_end() == attempt.to_string()
    }

    /// Resolves once no crash can make this attempt look as if it had not begun. The disk is at work from the
    /// call on, and keeps no other lane in this process waiting.
    pub fn record_begun(&mut self, attempt: AttemptId) -> impl Future<Output = io::Result<()>> + use<> {
        // At a fixed width the write changes no metadata, which makes the sync cheap.
        self.contents = format!("{:<47}\n", attempt.to_string());
        let (mut file, contents) = (Arc::clone(&self.file), self.contents.clone());
        let synced = blocking(move || {
            file.rewind()?;
            file.write_all(contents.as_bytes())?;
            file.sync_data()
        });
        async { synced.await.map_err(io::Error::other)? }
    }
}

//! The store's files while they are open: sled and its copy, examined before use and repaired if need be.

use std::{
    fs,
    path::{Path, PathBuf},
};

use parking_lot::Mutex;

use super::{
    SLED,
    copy::{CLOSED, CommitHeader, CopyFile},
    database::{Database, MergedWrites},
    error::DbError,
    repair,
    verify::verify,
};
use crate::{disk::if_found, os};

pub(super) struct OpenFiles {
    directory: PathBuf,
    pub database: Database,
    copy: Mutex<CopyFile>,
}

impl OpenFiles {
    pub fn open(directory: &Path) -> Result<Self, DbError> {
        repair::finish(directory)?;
        match Self::open_undamaged(directory) {
            Err(DbError::Corrupt(cause)) => {
                let last_commit =
                    CommitHeader::read_last(&directory.join(CLOSED)).map(|header| header.commit);
                repair::repair(directory, cause, last_commit)?;
                Self::open_undamaged(directory)
            }
            opened => opened,
        }
    }

    /// Repairs files that were found damaged while they were open.
    pub fn repair(self, cause: String) -> Result<Self, DbError> {
        let (directory, last_commit) = (self.directory.clone(), self.database.last_commit());
        drop(self);
        repair::repair(&directory, cause, Some(last_commit))?;
        Self::open_undamaged(&directory)
    }

    pub fn commit(&self, writes: &MergedWrites) -> Result<(), DbError> {
        self.database.commit(writes, Some(&mut self.copy.lock()))
    }

    /// Writes the copy anew if that is due. No commit may be under way.
    pub fn refresh_copy(&self) -> Result<(), DbError> {
        let mut copy = self.copy.lock();
        if copy.needs_rewrite(self.database.last_commit()) {
            copy.rewrite(self.database.header()?, self.database.entries())?;
        }
        Ok(())
    }

    /// Notes which commit was the last. Without that note, a repair can only be less sure.
    pub fn close(self) {
        if let Ok(header) = self.database.header() {
            let _ = fs::write(self.directory.join(CLOSED), header.frame(&[]));
        }
    }

    fn open_undamaged(directory: &Path) -> Result<Self, DbError> {
        let acknowledged = verify(directory)?;
        let database = Database::open(directory, SLED)?;
        if database.last_commit() < acknowledged {
            return Err(DbError::Corrupt("sled has lost its last commits".into()));
        }
        if_found(fs::remove_file(directory.join(CLOSED)))?;
        os::sync_directory(directory)?;
        let copy = Mutex::new(CopyFile::open(directory, database.last_commit()));
        Ok(Self { directory: directory.to_owned(), database, copy })
    }
}

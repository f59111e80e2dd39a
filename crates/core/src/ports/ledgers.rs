//! The port for the ledgers' files.

use std::{path::PathBuf, time::SystemTime};

use crate::{
    Result,
    model::{Config, ledger},
};

/// The ledgers' files.
pub trait Ledgers: Send + Sync {
    /// Something that changes whenever the file does, and `None` while there is no file.
    fn stamp(&self, at: &LedgerPath) -> Result<Option<LedgerStamp>>;

    /// The file's contents.
    fn read(&self, at: &LedgerPath) -> Result<Vec<u8>>;

    /// Adds a line for good, after any torn one. Gives its stamps from just before and just after.
    fn append(&self, at: &LedgerPath, line: &str) -> Result<(Option<LedgerStamp>, Option<LedgerStamp>)>;

    /// Replaces its contents in one step, unless it no longer has the stamp `unless_changed`. Says whether it did.
    fn replace(&self, at: &LedgerPath, contents: &[u8], unless_changed: Option<LedgerStamp>) -> Result<bool>;
}

/// A file's length, and when it was made and last written.
pub type LedgerStamp = (u64, Option<SystemTime>, Option<SystemTime>);

/// Where a ledger is.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct LedgerPath {
    /// The ledger's workspace. No link may lead out of it.
    pub workspace: PathBuf,
    /// The file, relative to `workspace`.
    pub file: PathBuf,
}

impl LedgerPath {
    /// The ledger of `workspace`.
    pub fn new(config: &Config, workspace: PathBuf) -> Self {
        Self { workspace, file: config.supa.ledger_dir.join(ledger::FILE) }
    }
}

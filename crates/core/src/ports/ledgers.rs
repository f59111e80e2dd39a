//! The port for the ledgers' files.

use crate::Result;
use std::{path::Path, time::SystemTime};

/// The ledgers' files. `file` is relative to `workspace`, and no link may lead out of that.
pub trait Ledgers: Send + Sync {
    /// Something that changes whenever the file does, and `None` while there is no file.
    fn stamp(&self, workspace: &Path, file: &Path) -> Result<Option<Stamp>>;

    /// The file's contents.
    fn read(&self, workspace: &Path, file: &Path) -> Result<Vec<u8>>;

    /// Adds a line for good, after any torn one. Gives its stamps from just before and just after.
    fn append(&self, workspace: &Path, file: &Path, line: &str) -> Result<(Option<Stamp>, Option<Stamp>)>;

    /// Replaces its contents in one step, unless it no longer has the stamp `unless_changed`. Says whether it did.
    fn replace(
        &self,
        workspace: &Path,
        file: &Path,
        contents: &[u8],
        unless_changed: Option<Stamp>,
    ) -> Result<bool>;
}

/// A file's length, and when it was made and last written.
pub type Stamp = (u64, Option<SystemTime>, Option<SystemTime>);

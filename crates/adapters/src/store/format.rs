//! The file that names the layout of the store's directory. A later sled would open this one's files and find
//! nothing in them, so it is read first.

use std::{fs, path::Path};

use laneway_core::StoreError;

use super::{error::DbError, write_synced};
use crate::{disk::if_found, os};

/// A later format must be a plain number. This one is not, so that no damage can make it look like a later one.
const CURRENT: &str = "1+copy";
/// The first format, which had no copy. A program that writes this format would leave the copy behind.
const FIRST: &str = "1";

/// Refuses a later format, and marks the store as this one's. The file holds no record, so a damaged one is
/// only written again.
pub(super) fn check_and_mark(directory: &Path) -> Result<(), DbError> {
    let path = directory.join("format");
    let found = if_found(fs::read(&path))?.unwrap_or_default();
    match String::from_utf8_lossy(&found).trim() {
        CURRENT => return Ok(()),
        FIRST | "" => {}
        later if later.parse::<u64>().is_ok() => return Err(StoreError::Newer { found: later.into() }.into()),
        damaged => tracing::warn!("{} is damaged, and is written again; it held {damaged:?}", path.display()),
    }
    write_synced(&path, CURRENT.as_bytes())?;
    Ok(directory.parent().map_or(Ok(()), os::sync_directory)?)
}

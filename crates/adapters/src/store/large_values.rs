//! How a value is held in sled: as it is, or as the name of a file if it is large.

use std::{
    fs,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use laneway_core::StoreError;
use tempfile::TempPath;

use super::{error::DbError, write_synced};
use crate::os;

/// A larger value goes to a file of its own.
const INLINE_BYTES: usize = 32 * 1024;
/// The first byte of what sled holds says whether the rest is the value or the name of its file.
const INLINE: u8 = 0;
const IN_FILE: u8 = 1;

/// The directory of large values. A file's extension is the checksum of its contents, except in older stores.
pub(super) struct LargeValues(PathBuf);

impl LargeValues {
    pub fn open(store: &Path) -> io::Result<Self> {
        let directory = store.join("large");
        fs::create_dir_all(&directory)?;
        Ok(Self(directory))
    }

    /// What sled is to hold of `value`. A new file joins `files`, and is deleted again unless they are kept.
    pub fn pack(&self, value: &[u8], files: &mut Vec<TempPath>) -> io::Result<Vec<u8>> {
        if value.len() <= INLINE_BYTES {
            return Ok([&[INLINE], value].concat());
        }
        let name = format!("{}.{}", uuid::Uuid::new_v4().simple(), checksum(value));
        let file = TempPath::try_from_path(self.0.join(&name))?;
        write_synced(&file, value)?;
        files.push(file);
        Ok([&[IN_FILE], name.as_bytes()].concat())
    }

    /// Makes sure that `files` survive a power cut.
    pub fn keep(&self, files: Vec<TempPath>) -> io::Result<()> {
        if !files.is_empty() {
            os::sync_directory(&self.0)?;
        }
        Ok(files.into_iter().try_for_each(|file| file.keep().map(drop))?)
    }

    /// The value of `key`, of which sled holds `stored`.
    pub fn unpack(&self, key: &str, stored: &[u8]) -> Result<Vec<u8>, DbError> {
        let Some(file) = self.file_of(stored) else { return Ok(stored.get(1..).unwrap_or(&[]).to_vec()) };
        let state = match fs::read(&file) {
            Ok(value) if file.extension().is_none_or(|sum| *sum == *checksum(&value)) => return Ok(value),
            Ok(_) => "has changed",
            Err(error) if error.kind() == ErrorKind::NotFound => "is missing",
            Err(error) => return Err(error.into()),
        };
        let reason = format!("its file {} {state}", file.display());
        Err(StoreError::Damaged { key: key.to_owned(), reason }.into())
    }

    /// Deletes the file of a value that has been replaced, if it has one.
    pub fn remove(&self, stored: &[u8]) {
        if let Some(file) = self.file_of(stored) {
            let _ = fs::remove_file(file);
        }
    }

    fn file_of(&self, stored: &[u8]) -> Option<PathBuf> {
        let name = String::from_utf8_lossy(stored.strip_prefix(&[IN_FILE])?);
        Some(self.0.join(Path::new(&*name).file_name()?))
    }
}

fn checksum(value: &[u8]) -> String {
    format!("{:08x}", crc32fast::hash(value))
}

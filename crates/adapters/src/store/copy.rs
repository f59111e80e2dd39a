//! A second copy of what sled holds, for repairs. A commit is added to it once sled has that on disk, so it is
//! never ahead of an undamaged store. It is never synced: a copy that a crash has left behind is written anew.
//!
//! The file is a row of frames, each `length, payload, checksum, length`, which can be read from either end. A
//! payload is a [`CommitHeader`] and then writes.

use std::{
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use tokio_util::bytes::{Buf, BufMut};

use super::{StoreContents, database::Writes, error::DbError};
use crate::disk::if_found;

/// The copy's name in the store's directory.
pub(super) const COPY: &str = "copy";
/// The file that holds the last commit's [`CommitHeader`] while the store is closed.
pub(super) const CLOSED: &str = "closed";

/// What a frame adds to its payload.
const FRAMING: usize = 12;
/// Stands for the length of a value that is removed.
const REMOVED: u32 = u32::MAX;
/// About how large the frames of a new copy are.
const FRAME_BYTES: usize = 64 << 10;
/// The copy is written anew once it is this many times the size of its records, and a little more.
const GROWTH: u64 = 3;
const SLACK_BYTES: u64 = 4 << 20;
/// A copy that could not be written is tried again after this many commits.
const RETRY_COMMITS: u64 = 256;

/// The state of the store after a commit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct CommitHeader {
    /// The commit's number. It is 0 in all frames but the last of a new copy.
    pub commit: u64,
    /// The length of sled's log.
    pub log_bytes: u64,
    /// The size of all keys and values.
    pub record_bytes: u64,
}

/// The copy of an open store.
pub(super) struct CopyFile {
    path: PathBuf,
    /// `None` while the copy lacks a commit.
    file: Option<File>,
    len: u64,
    record_bytes: u64,
    /// The copy is not written anew before this commit.
    not_before: u64,
}

/// What can be read of a copy.
#[derive(Default)]
pub(super) struct CopyContents {
    pub contents: StoreContents,
    /// The last commit in the copy.
    pub commit: u64,
    /// Whether all of the copy's file could be read.
    pub is_whole: bool,
}

impl CopyFile {
    /// Goes on with the copy in `directory`, if it ends with `commit`.
    pub fn open(directory: &Path, commit: u64) -> Self {
        let path = directory.join(COPY);
        let header = CommitHeader::read_last(&path).filter(|header| header.commit == commit);
        let file = header.and_then(|_| File::options().append(true).open(&path).ok());
        let len = path.metadata().map_or(0, |metadata| metadata.len());
        Self { path, file, len, record_bytes: header.map_or(0, |header| header.record_bytes), not_before: 0 }
    }

    /// Adds a commit whose `writes` took the place of `replaced_bytes` of keys and values.
    pub fn append(&mut self, header: CommitHeader, writes: &Writes, replaced_bytes: usize) {
        let Some(file) = &mut self.file else { return };
        let (mut encoded, mut added_bytes) = (Vec::new(), 0);
        for (key, value) in writes {
            added_bytes += encode(&mut encoded, key.as_bytes(), value.as_deref());
        }
        self.record_bytes = (self.record_bytes + added_bytes).saturating_sub(replaced_bytes as u64);
        let frame = CommitHeader { record_bytes: self.record_bytes, ..header }.frame(&encoded);
        self.len += frame.len() as u64;
        if let Err(error) = file.write_all(&frame) {
            tracing::warn!("cannot add to {}: {error}", self.path.display());
            self.file = None;
        }
    }

    /// Whether the copy lacks a commit, or holds too much that has been replaced.
    pub fn needs_rewrite(&self, commit: u64) -> bool {
        commit >= self.not_before
            && (self.file.is_none() || self.len > self.record_bytes * GROWTH + SLACK_BYTES)
    }

    /// Writes the copy anew from all of the store's `entries`. The old one stays until the new one is whole.
    pub fn rewrite(&mut self, header: CommitHeader, entries: sled::Iter) -> Result<(), DbError> {
        self.not_before = header.commit + RETRY_COMMITS;
        let draft = tempfile::TempPath::try_from_path(self.path.with_extension("draft"))?;
        let (mut file, mut encoded, mut record_bytes) = (File::create(&draft)?, Vec::new(), 0);
        for entry in entries {
            let (key, value) = entry?;
            record_bytes += encode(&mut encoded, &key, Some(&value));
            if encoded.len() > FRAME_BYTES {
                file.write_all(&CommitHeader::default().frame(&std::mem::take(&mut encoded)))?;
            }
        }
        file.write_all(&CommitHeader { record_bytes, ..header }.frame(&encoded))?;
        let len = file.stream_position()?;
        // Windows does not replace a file that is open.
        self.file = None;
        draft.persist(&self.path).map_err(io::Error::from)?;
        (self.file, self.len, self.record_bytes, self.not_before) = (Some(file), len, record_bytes, 0);
        Ok(())
    }
}

impl CopyContents {
    /// Reads the frames before any damage, and those after it.
    pub fn read(directory: &Path) -> io::Result<Self> {
        let Some(bytes) = if_found(fs::read(directory.join(COPY)))? else { return Ok(Self::default()) };
        let mut rest = &bytes[..];
        let before: Vec<_> = std::iter::from_fn(|| take_first_frame(&mut rest)).collect();
        let after: Vec<_> = std::iter::from_fn(|| take_last_frame(&mut rest)).collect();
        let mut copied = Self { is_whole: rest.is_empty(), ..Self::default() };
        for mut payload in before.into_iter().chain(after.into_iter().rev()) {
            copied.commit = CommitHeader::parse(&mut payload).map_or(0, |header| header.commit);
            while let Some((key, value)) = take_write(&mut payload) {
                match value {
                    Some(value) => copied.contents.insert(key.to_vec(), value.to_vec()),
                    None => copied.contents.remove(key),
                };
            }
        }
        Ok(copied)
    }
}

impl CommitHeader {
    /// The header of a file's last frame, if that is whole.
    pub fn read_last(path: &Path) -> Option<Self> {
        let (mut file, mut len, mut frame) = (File::open(path).ok()?, [0; 4], Vec::new());
        file.seek(SeekFrom::End(-4)).and_then(|_| file.read_exact(&mut len)).ok()?;
        let start = SeekFrom::End(-i64::from(u32::from_le_bytes(len)) - FRAMING as i64);
        file.seek(start).and_then(|_| file.read_to_end(&mut frame)).ok()?;
        Self::parse(&mut take_first_frame(&mut &frame[..])?)
    }

    /// A frame with this header and these encoded writes.
    pub fn frame(self, writes: &[u8]) -> Vec<u8> {
        let header = [self.commit, self.log_bytes, self.record_bytes].map(u64::to_le_bytes);
        let payload = [header.as_flattened(), writes].concat();
        let (len, checksum) = ((payload.len() as u32).to_le_bytes(), crc32fast::hash(&payload).to_le_bytes());
        [&len, &payload[..], &checksum, &len].concat()
    }

    fn parse(payload: &mut &[u8]) -> Option<Self> {
        let mut number = || payload.try_get_u64_le().ok();
        Some(Self { commit: number()?, log_bytes: number()?, record_bytes: number()? })
    }
}

/// Adds a write to `encoded`, and says how much it adds to the size of the records.
fn encode(encoded: &mut Vec<u8>, key: &[u8], value: Option<&[u8]>) -> u64 {
    encoded.put_u32_le(key.len() as u32);
    encoded.put_u32_le(value.map_or(REMOVED, |value| value.len() as u32));
    encoded.extend(key);
    encoded.extend(value.unwrap_or_default());
    value.map_or(0, |value| (key.len() + value.len()) as u64)
}

fn take_write<'a>(payload: &mut &'a [u8]) -> Option<(&'a [u8], Option<&'a [u8]>)> {
    let (key_len, value_len) = (payload.try_get_u32_le().ok()?, payload.try_get_u32_le().ok()?);
    let key = payload.split_off(..key_len as usize)?;
    let value = if value_len == REMOVED { None } else { Some(payload.split_off(..value_len as usize)?) };
    Some((key, value))
}

/// Takes a whole frame off the start of `bytes`, and gives its payload.
fn take_first_frame<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let mut rest = *bytes;
    let len = rest.try_get_u32_le().ok().filter(|len| *len > 0)?;
    let payload = rest.split_off(..len as usize)?;
    if rest.try_get_u32_le().ok()? != crc32fast::hash(payload) || rest.try_get_u32_le().ok()? != len {
        return None;
    }
    *bytes = rest;
    Some(payload)
}

/// Takes a whole frame off the end of `bytes`, and gives its payload.
fn take_last_frame<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let len = u32::from_le_bytes(*bytes.last_chunk()?) as usize;
    let (rest, mut frame) = bytes.split_at(bytes.len().checked_sub(len.checked_add(FRAMING)?)?);
    let payload = take_first_frame(&mut frame)?;
    *bytes = rest;
    Some(payload)
}

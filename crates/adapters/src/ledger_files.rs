//! The ledgers' files. They are in repositories, so no link in one may lead a write out of its workspace.

use std::{
    io::{self, Read, Seek, SeekFrom, Write},
    path::Path,
};

use cap_std::{
    ambient_authority,
    fs::{Dir, Metadata, OpenOptions},
};
use laneway_core::{
    Error, Result,
    base::{encoding, limits},
    ports::{LedgerPath, LedgerStamp, Ledgers},
};

use crate::{disk::if_found, os};

/// Ledgers on this machine's file system.
pub struct LedgerFiles;

impl Ledgers for LedgerFiles {
    fn stamp(&self, at: &LedgerPath) -> Result<Option<LedgerStamp>> {
        let stamp = within(at, "read", stamp)?;
        let size = stamp.map_or(0, |(size, ..)| size);
        let advice = "move its older lines to another file";
        Error::check_bytes(at.workspace.join(&at.file).display(), size, limits::LEDGER_BYTES, advice)?;
        Ok(stamp)
    }

    fn read(&self, at: &LedgerPath) -> Result<Vec<u8>> {
        within(at, "read", |workspace, file| match workspace.read(file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            // Its lines do not end in the byte of a line feed, so the next write converts it.
            Ok(bytes) if encoding::is_utf16(&bytes) => Ok(encoding::decode_lines(&bytes).into_bytes()),
            contents => contents,
        })
    }

    fn append(&self, at: &LedgerPath, line: &str) -> Result<(Option<LedgerStamp>, Option<LedgerStamp>)> {
        // Appending to UTF-16 would make a file that is neither one thing nor the other.
        while within(at, "read", is_utf16)? {
            let stamp = self.stamp(at)?;
            self.replace(at, &self.read(at)?, stamp)?;
        }
        within(at, "write", |workspace, file| {
            let before = stamp(workspace, file)?;
            let directory = file.parent().unwrap_or(file);
            if before.is_none() {
                workspace.create_dir_all(directory)?;
            }
            let mut ledger =
                workspace.open_with(file, OpenOptions::new().read(true).append(true).create(true))?;
            let mut last = *b"\n";
            if before.is_some_and(|(size, ..)| size > 0) {
                ledger.seek(SeekFrom::End(-1))?;
                ledger.read_exact(&mut last)?;
            }
            let text = format!("{}{line}", if last == *b"\n" { "" } else { "\n" });
            ledger.write_all(text.as_bytes())?;
            let after = stamp_of(&ledger.metadata()?);
            ledger.sync_data()?;
            if before.is_none() {
                directory.ancestors().try_for_each(|it| os::sync_directory(&at.workspace.join(it)))?;
            }
            // If someone else wrote meanwhile, no stamp stands for the notes that the caller knows of.
            let is_alone = after.0 == before.map_or(0, |(size, ..)| size) + text.len() as u64;
            Ok((before, is_alone.then_some(after)))
        })
    }

    fn replace(&self, at: &LedgerPath, contents: &[u8], unless_changed: Option<LedgerStamp>) -> Result<bool> {
        within(at, "write", |workspace, file| {
            let name = file.with_extension(format!("{}.draft", uuid::Uuid::new_v4().simple()));
            let mut draft = workspace.open_with(&name, OpenOptions::new().write(true).create_new(true))?;
            let mut replace = || {
                draft.write_all(contents)?;
                draft.sync_all()?;
                let is_unchanged = stamp(workspace, file)? == unless_changed;
                if is_unchanged {
                    workspace.rename(&name, workspace, file)?;
                }
                os::sync_directory(&at.workspace.join(file.parent().unwrap_or(file))).map(|()| is_unchanged)
            };
            let replaced = replace();
            let _ = workspace.remove_file(&name);
            replaced
        })
    }
}

fn within<T>(at: &LedgerPath, verb: &'static str, work: impl Fn(&Dir, &Path) -> io::Result<T>) -> Result<T> {
    let done = Dir::open_ambient_dir(&at.workspace, ambient_authority()).and_then(|it| work(&it, &at.file));
    done.map_err(Error::io(verb, &at.workspace.join(&at.file)))
}

fn is_utf16(workspace: &Dir, file: &Path) -> io::Result<bool> {
    let mut start = Vec::new();
    if stamp(workspace, file)?.is_some() {
        workspace.open(file)?.take(2).read_to_end(&mut start)?;
    }
    Ok(encoding::is_utf16(&start))
}

fn stamp(workspace: &Dir, file: &Path) -> io::Result<Option<LedgerStamp>> {
    match if_found(workspace.metadata(file))? {
        Some(metadata) if !metadata.is_file() => Err(io::Error::other("it is not a regular file")),
        found => Ok(found.as_ref().map(stamp_of)),
    }
}

fn stamp_of(metadata: &Metadata) -> LedgerStamp {
    let [created, modified] =
        [metadata.created(), metadata.modified()].map(|time| time.ok().map(|time| time.into_std()));
    (metadata.len(), created, modified)
}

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
    ports::{Ledgers, Stamp},
};

use crate::{disk::if_found, os};

/// Ledgers on this machine's file system.
pub struct LedgerFiles;

impl Ledgers for LedgerFiles {
    fn stamp(&self, workspace: &Path, file: &Path) -> Result<Option<Stamp>> {
        let stamp = within(workspace, file, "read", |workspace| stamp(workspace, file))?;
        let size = stamp.map_or(0, |(size, ..)| size);
        let advice = "move its older lines to another file";
        Error::check_bytes(workspace.join(file).display(), size, limits::LEDGER_BYTES, advice)?;
        Ok(stamp)
    }

    fn read(&self, workspace: &Path, file: &Path) -> Result<Vec<u8>> {
        within(workspace, file, "read", |workspace| match workspace.read(file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            // Its lines do not end in the byte of a line feed, so the next write converts it.
            Ok(bytes) if encoding::is_utf16(&bytes) => Ok(encoding::decode_lines(&bytes).into_bytes()),
            contents => contents,
        })
    }

    fn append(&self, root: &Path, file: &Path, line: &str) -> Result<(Option<Stamp>, Option<Stamp>)> {
        // Appending to UTF-16 would make a file that is neither one thing nor the other.
        while within(root, file, "read", |workspace| is_utf16(workspace, file))? {
            let stamp = self.stamp(root, file)?;
            self.replace(root, file, &self.read(root, file)?, stamp)?;
        }
        within(root, file, "write", |workspace| {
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
                directory.ancestors().try_for_each(|directory| os::sync_directory(&root.join(directory)))?;
            }
            // If someone else wrote meanwhile, no stamp stands for the notes that the caller knows of.
            let is_alone = after.0 == before.map_or(0, |(size, ..)| size) + text.len() as u64;
            Ok((before, is_alone.then_some(after)))
        })
    }

    fn replace(
        &self,
        root: &Path,
        file: &Path,
        contents: &[u8],
        unless_changed: Option<Stamp>,
    ) -> Result<bool> {
        within(root, file, "write", |workspace| {
            let name = file.with_extension(format!("{}.draft", uuid::Uuid::new_v4().simple()));
            let mut draft = workspace.open_with(&name, OpenOptions::new().write(true).create_new(true))?;
            let mut replace = || {
                draft.write_all(contents)?;
                draft.sync_all()?;
                let is_unchanged = stamp(workspace, file)? == unless_changed;
                if is_unchanged {
                    workspace.rename(&name, workspace, file)?;
                }
                os::sync_directory(&root.join(file.parent().unwrap_or(file))).map(|()| is_unchanged)
            };
            let replaced = replace();
            let _ = workspace.remove_file(&name);
            replaced
        })
    }
}

fn within<T>(
    workspace: &Path,
    file: &Path,
    action: &'static str,
    work: impl FnOnce(&Dir) -> io::Result<T>,
) -> Result<T> {
    let done = Dir::open_ambient_dir(workspace, ambient_authority()).and_then(|workspace| work(&workspace));
    done.map_err(Error::io(action, &workspace.join(file)))
}

fn is_utf16(workspace: &Dir, file: &Path) -> io::Result<bool> {
    let mut start = Vec::new();
    if stamp(workspace, file)?.is_some() {
        workspace.open(file)?.take(2).read_to_end(&mut start)?;
    }
    Ok(encoding::is_utf16(&start))
}

fn stamp(workspace: &Dir, file: &Path) -> io::Result<Option<Stamp>> {
    match if_found(workspace.metadata(file))? {
        Some(metadata) if !metadata.is_file() => Err(io::Error::other("it is not a regular file")),
        found => Ok(found.as_ref().map(stamp_of)),
    }
}

fn stamp_of(metadata: &Metadata) -> Stamp {
    let [created, modified] =
        [metadata.created(), metadata.modified()].map(|time| time.ok().map(|time| time.into_std()));
    (metadata.len(), created, modified)
}

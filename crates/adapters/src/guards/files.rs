//! Notes the files of a setting, and puts one back as it was.

use std::{
    collections::{BTreeMap, HashMap},
    ffi::OsString,
    fs::{self, Metadata},
    io::{self, Write},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::settings::{SettingsPath, first_link};
use crate::{
    drivers::trust::GENERATED_DIRS,
    os::{self, FileStamp},
    paths::{self, entries},
};

/// How much of one file, and of all, is kept to put back. A skill may come with large data.
const FILE_BYTES: u64 = 1 << 20;
pub(super) const ALL_BYTES: u64 = 8 << 20;

/// A file or link at one moment.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct SavedFile {
    pub stamp: FileStamp,
    pub content: FileContent,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum FileContent {
    File {
        bytes: Vec<u8>,
        mode: u32,
    },
    Link(PathBuf),
    /// The file is too large, or cannot be read.
    Unknown,
}

/// Remembers what is not there. Most settings are not, and many lie in one directory.
#[derive(Default)]
pub(super) struct MissingPaths(HashMap<OsString, bool>);

impl MissingPaths {
    /// Whether `owner` lacks the first part of the way to `path`.
    pub fn lacks(&mut self, owner: &Path, path: &Path) -> bool {
        let first = path.strip_prefix(owner).ok().and_then(|name| name.iter().next());
        first.is_some_and(|first| {
            let entry = self.0.entry(owner.join(first).into_os_string());
            // A directory that cannot be entered now may be opened up later.
            *entry.or_insert_with_key(|first| {
                fs::symlink_metadata(first).is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
            })
        })
    }
}

/// The files and links that `setting` has now. If the way to it has come to be a link, that is all.
pub(super) fn list(setting: &SettingsPath, missing: &mut MissingPaths) -> BTreeMap<PathBuf, Metadata> {
    let mut files = BTreeMap::new();
    if missing.lacks(&setting.owner, &setting.path) {
        return files;
    }
    let start = first_link(&setting.owner, &setting.path).unwrap_or_else(|| setting.path.clone());
    if start.symlink_metadata().is_err() || paths::resolve(&setting.owner).as_ref() != Some(&setting.owner) {
        return files;
    }
    let mut pending = vec![start];
    while let Some(path) = pending.pop() {
        let Ok(file) = path.symlink_metadata() else { continue };
        if file.is_dir() && !GENERATED_DIRS.iter().any(|name| path.ends_with(name)) {
            // Git can run a hook in a directory that cannot be listed.
            if fs::read_dir(&path).is_err() {
                let _ = os::files::grant_owner_access(&path, &file);
            }
            pending.extend(entries(&path));
        } else if file.is_symlink() || (file.is_file() && can_matter(&path, &file)) {
            files.insert(path, file);
        }
    }
    files
}

/// An empty file is a sandbox's placeholder, and git runs no sample.
fn can_matter(path: &Path, file: &Metadata) -> bool {
    file.len() > 0 && path.extension().is_none_or(|it| it != "sample" && it != "undone")
}

impl SavedFile {
    /// Reads `path`, and takes its size from `room`.
    pub fn read(path: &Path, file: &Metadata, room: &mut u64) -> Self {
        let content = if file.is_symlink() {
            fs::read_link(path).map(FileContent::Link)
        } else if file.len() <= FILE_BYTES.min(*room) {
            *room -= file.len();
            fs::read(path).map(|bytes| FileContent::File { bytes, mode: os::files::mode(file) })
        } else {
            Ok(FileContent::Unknown)
        };
        Self { stamp: FileStamp::of(file), content: content.unwrap_or(FileContent::Unknown) }
    }
}

impl FileContent {
    /// What the `file` at `path` holds.
    pub fn of(path: &Path, file: &Metadata) -> Self {
        SavedFile::read(path, file, &mut { FILE_BYTES }).content
    }

    /// Gives `path` this content, unless that would write through a link.
    pub fn write(&self, path: &Path) -> io::Result<()> {
        let directory = path.parent().unwrap_or(path);
        if paths::resolve(directory).is_none_or(|real| real != directory) {
            return Err(io::Error::other("its directory has become a link"));
        }
        fs::create_dir_all(directory)?;
        grant_access_to_parent(path);
        let clear = || fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
        match self {
            Self::File { bytes, mode } => {
                let mut draft = tempfile::NamedTempFile::new_in(directory)?;
                draft.write_all(bytes)?;
                os::files::set_mode(draft.path(), *mode)?;
                let Err(failed) = draft.persist(path) else { return Ok(()) };
                clear()?;
                Ok(failed.file.persist(path).map(drop)?)
            }
            Self::Link(target) => {
                let _ = clear();
                os::files::symlink(target, path)
            }
            Self::Unknown => Err(io::Error::other("it was too large to keep a copy of")),
        }
    }

    /// A file's text. Only a file of text has one.
    pub fn text(&self) -> Option<&str> {
        let Self::File { bytes, .. } = self else { return None };
        std::str::from_utf8(bytes).ok()
    }

    /// This file with its text changed. `None` if it is not text, or if no text is left.
    pub fn with_text(&self, change: impl Fn(&str) -> String) -> Option<Self> {
        let Self::File { mode, .. } = self else { return None };
        let text = change(self.text()?);
        (!text.is_empty()).then(|| Self::File { bytes: text.into(), mode: *mode })
    }
}

/// A job can take away the user's permission to change a directory, and the user can give it back.
pub(super) fn grant_access_to_parent(path: &Path) {
    if let Some((directory, Ok(metadata))) = path.parent().map(|it| (it, it.metadata())) {
        let _ = os::files::grant_owner_access(directory, &metadata);
    }
}

//! What each file of a worktree was when it was copied. That tells what has changed since, on either side,
//! without reading any file.

use std::{
    collections::{HashMap, HashSet},
    ffi::{OsStr, OsString},
    fs::{self, Metadata},
    io,
    path::{Path, PathBuf},
};

use laneway_core::{Error, Result};
use serde::{Deserialize, Serialize};

use super::{
    Slot,
    changes::Changes,
    wanted::{Blob, TrackedFile},
};
use crate::{
    os::FileStamp,
    paths,
    workdir::file_kind::{FileKind, kind_of},
};

const FILE: &str = "manifest";

/// What is in a directory now.
pub(super) type Entries = HashMap<OsString, Metadata>;

/// What is known of one directory.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Manifest {
    pub entries: HashMap<String, ManifestEntry>,
    /// The stamps of the directory itself, if it had just those names on each side that has a stamp. It need not be
    /// listed again while they hold.
    pub dir_stamps: Option<StampPair>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum ManifestEntry {
    #[serde(rename = "f")]
    File(StampPair),
    #[serde(rename = "d")]
    Directory(Manifest),
}

/// The stamps of one name, on both sides.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct StampPair {
    /// The stamp of the checkout's, if the copy is the same as that.
    pub original: Option<FileStamp>,
    pub copy: FileStamp,
    /// What the copy is to git, if git has written or compared it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blob: Option<Blob>,
}

/// A file that has been added, changed or deleted since it was copied. A new directory is one if it is empty, or
/// holds dependencies.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Difference {
    pub name: PathBuf,
    pub kind: FileKind,
}

impl StampPair {
    pub fn new(original: Option<FileStamp>, copy: FileStamp) -> Self {
        Self { original, copy, blob: None }
    }

    pub fn of(original: &Metadata, copy: &Metadata) -> Self {
        Self::new(Some(FileStamp::of(original)), FileStamp::of(copy))
    }
}

impl ManifestEntry {
    /// What is known of the entry's files, which is nothing if it was no directory.
    pub fn into_directory(self) -> Manifest {
        match self {
            Self::Directory(known) => known,
            Self::File(_) => Manifest::default(),
        }
    }

    /// What is at `path`, which is not from the checkout.
    fn from_disk(path: &Path, metadata: &Metadata) -> Self {
        if !metadata.is_dir() {
            return Self::File(StampPair::new(None, FileStamp::of(metadata)));
        }
        let inner = entries(path).unwrap_or_default().into_iter();
        let entries = inner.map(|(part, inner)| (key(&part), Self::from_disk(&path.join(part), &inner)));
        Self::Directory(Manifest { entries: entries.collect(), dir_stamps: None })
    }
}

impl Manifest {
    /// The manifest of `slot`. Without one, every file there counts as new.
    pub fn load(slot: &Slot) -> Self {
        rmp_serde::from_slice(&fs::read(slot.meta_path(FILE)).unwrap_or_default()).unwrap_or_default()
    }

    pub fn save(&self, slot: &Slot) -> Result<()> {
        let (file, draft) = (slot.meta_path(FILE), slot.meta_path("manifest.draft"));
        #[expect(clippy::disallowed_methods, reason = "the names of the fields would be most of it")]
        let bytes = rmp_serde::to_vec(self).map_err(Error::io("write", &file))?;
        fs::write(&draft, bytes).and_then(|()| fs::rename(draft, &file)).map_err(Error::io("write", &file))
    }

    /// What is known of `name`, if the worktree began with it.
    pub fn find(&self, name: &Path) -> Option<&ManifestEntry> {
        let holder =
            name.parent()?.iter().try_fold(self, |holder, part| match holder.entries.get(&key(part))? {
                ManifestEntry::Directory(inner) => Some(inner),
                ManifestEntry::File(_) => None,
            });
        holder?.entries.get(&key(name.file_name()?))
    }

    /// The stamp that the copy of the file `name` had, if the worktree began with it.
    pub fn stamp(&self, name: &Path) -> Option<FileStamp> {
        let ManifestEntry::File(stamps) = self.find(name)? else { return None };
        Some(stamps.copy)
    }

    /// Whether the file `name` in `top` is as it came from the checkout.
    pub fn is_unchanged(&self, top: &Path, name: &Path) -> bool {
        self.stamp(name).is_some_and(|stamp| FileStamp::at(&top.join(name)) == Some(stamp))
    }

    /// Has `name` in `top`, with all that is in it, count as unchanged as it is now, until the slot is next filled.
    pub fn mark_unchanged(&mut self, top: &Path, name: &Path) {
        let Some((holder, key)) = self.holder_of(name) else { return };
        let path = top.join(name);
        match path.symlink_metadata() {
            Ok(metadata) => holder.entries.insert(key, ManifestEntry::from_disk(&path, &metadata)),
            Err(_) => holder.entries.remove(&key),
        };
    }

    /// Notes that the file `name`, which is not from the checkout, is `blob` while it has the stamp `copy`.
    pub fn insert_blob(&mut self, name: &Path, blob: Blob, copy: FileStamp) {
        if let Some((holder, key)) = self.holder_of(name) {
            holder
                .entries
                .insert(key, ManifestEntry::File(StampPair { original: None, copy, blob: Some(blob) }));
        }
    }

    /// Notes that git has found the known file `name` to be `blob`.
    pub fn confirm_blob(&mut self, name: &Path, blob: Blob) {
        let entry = self.holder_of(name).and_then(|(holder, key)| holder.entries.get_mut(&key));
        if let Some(ManifestEntry::File(known)) = entry {
            known.blob = Some(blob);
        }
    }

    /// The blob that the file `part` of this directory is known to be.
    pub fn blob(&self, part: &str) -> Option<Blob> {
        let ManifestEntry::File(known) = self.entries.get(part)? else { return None };
        known.blob
    }

    /// Has git write each file again that it has written or compared.
    pub fn outdate_blobs(&mut self) {
        for known in self.entries.values_mut() {
            match known {
                ManifestEntry::Directory(inner) => inner.outdate_blobs(),
                ManifestEntry::File(file) => file.blob = file.blob.and(Some(Blob::OUTDATED)),
            }
        }
    }

    /// The blobs that are not known to be the same as the files in the checkout's `directory`.
    pub fn blobs_unlike(&self, directory: &Path) -> Vec<TrackedFile> {
        let mut found = Vec::new();
        for (part, known) in &self.entries {
            match known {
                ManifestEntry::Directory(inner) => {
                    let files = inner.blobs_unlike(&directory.join(part)).into_iter();
                    found.extend(files.map(|it| TrackedFile { name: Path::new(part).join(it.name), ..it }));
                }
                ManifestEntry::File(StampPair { original, blob: Some(blob), .. })
                    if original.is_none() || *original != FileStamp::at(&directory.join(part)) =>
                {
                    found.push(TrackedFile { name: part.into(), blob: *blob });
                }
                ManifestEntry::File(_) => {}
            }
        }
        found
    }

    /// What is known of the directory that `name` is in, and the key of `name` there.
    fn holder_of(&mut self, name: &Path) -> Option<(&mut Self, String)> {
        let holder = name.parent()?.iter().try_fold(self, |holder, part| {
            match holder.entries.entry(key(part)).or_insert_with(|| ManifestEntry::Directory(Self::default()))
            {
                ManifestEntry::Directory(inner) => Some(inner),
                ManifestEntry::File(_) => None,
            }
        });
        Some((holder?, key(name.file_name()?)))
    }

    /// What `directory` has under the names that this knows.
    pub fn stat_known_entries(&self, directory: &Path) -> Entries {
        let found = |part: &String| Some((part.into(), directory.join(part).symlink_metadata().ok()?));
        self.entries.keys().filter_map(found).collect()
    }

    /// Whether each of the manifest's names finds its file.
    pub fn has_only_utf8_names(&self) -> bool {
        !self.entries.keys().any(|part| is_lossy(part))
    }

    /// How the files in `top` differ from the manifest, less caches.
    pub fn differences(&self, top: &Path) -> Vec<Difference> {
        self.differences_among(top, &Changes::find(self, top))
    }

    /// What the `changes` in `top` amount to, less caches.
    pub fn differences_among(&self, top: &Path, changes: &Changes) -> Vec<Difference> {
        let mut differences = self.differences_in(top, Path::new(""), FileKind::Work, &changes.paths());
        differences.sort_unstable();
        differences
    }

    /// The differences in `directory`. Of the directories that it knows, it looks only into the `changed` ones.
    fn differences_in(
        &self,
        top: &Path,
        directory: &Path,
        outer: FileKind,
        changed: &HashSet<&Path>,
    ) -> Vec<Difference> {
        let entries = entries(&top.join(directory)).unwrap_or_default();
        let kind_at = |name: &Path, is_directory| outer.min(kind_of(&top.join(name), is_directory));
        let found = |name: PathBuf| {
            let kind = kind_at(&name, false);
            Vec::from_iter((kind != FileKind::Cache).then_some(Difference { name, kind }))
        };
        let compare = |(part, metadata): (&OsString, &Metadata)| {
            let known = self.entries.get(&key(part));
            let is_same =
                matches!(known, Some(ManifestEntry::File(it)) if it.copy == FileStamp::of(metadata));
            if part == ".git" || is_same {
                return Vec::new();
            }
            let name = directory.join(part);
            if !metadata.is_dir() {
                return found(name);
            }
            if known.is_some() && !changed.contains(&*name) {
                return Vec::new();
            }
            // A package may well have a directory that is named like a cache.
            let is_package = outer == FileKind::Dependency && !part.to_string_lossy().starts_with(['.', '_']);
            let kind = if is_package { outer } else { kind_at(&name, true) };
            match (known, kind) {
                (_, FileKind::Cache) => Vec::new(),
                (Some(ManifestEntry::Directory(inner)), _) => inner.differences_in(top, &name, kind, changed),
                // No diff holds an empty directory, and a check may need it.
                _ if paths::entries(&top.join(&name)).next().is_none() => Vec::from_iter(
                    (kind != FileKind::Dependency).then_some(Difference { name, kind: FileKind::Output }),
                ),
                (_, FileKind::Dependency) => vec![Difference { name, kind }],
                _ => Self::default().differences_in(top, &name, kind, changed),
            }
        };
        let mut differences: Vec<_> = entries.iter().flat_map(compare).collect();
        for (part, known) in self.entries.iter().filter(|(part, _)| !entries.contains_key(OsStr::new(part))) {
            let name = directory.join(part);
            differences.extend(match known {
                _ if is_lossy(part) => Vec::new(),
                ManifestEntry::File(_) => found(name),
                ManifestEntry::Directory(inner) => {
                    inner.differences_in(top, &name, kind_at(&name, true), changed)
                }
            });
        }
        differences
    }
}

/// The name under which a manifest knows a file.
pub(super) fn key(name: &OsStr) -> String {
    name.to_string_lossy().into_owned()
}

/// A name that is no text is known only by a lossy copy, which names no file.
pub(super) fn is_lossy(key: &str) -> bool {
    key.contains(char::REPLACEMENT_CHARACTER)
}

/// What is in a directory, without following links. What vanishes meanwhile is passed over.
pub(super) fn entries(directory: &Path) -> io::Result<Entries> {
    let entries = fs::read_dir(directory)?.flatten();
    Ok(entries.filter_map(|entry| Some((entry.file_name(), entry.metadata().ok()?))).collect())
}

//! Finds every name in a worktree whose stamp is not the manifest's. While that list stays the same, git has nothing
//! new to say of the worktree.

use std::{
    collections::HashSet,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
};

use laneway_core::base::id::fingerprint;
use rayon::prelude::*;

use super::manifest::{Manifest, ManifestEntry, is_lossy};
use crate::{
    os::FileStamp,
    paths::dir_entries,
    workdir::file_kind::{CARGO_TARGET_FILE, is_never_source},
};

/// Git compares each name with each path that it is asked about, so with more than these it is quicker asked about all.
const MAX_SCOPE: usize = 100;

/// A changed name. It has no stamp if it is gone, or is a directory whose files do not matter.
type Change = (PathBuf, Option<FileStamp>);

/// The changed names, in order.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Changes(Vec<Change>);

impl Changes {
    /// How the files in `top` differ from `manifest`.
    pub fn find(manifest: &Manifest, top: &Path) -> Self {
        // Without a manifest, nothing says that a tool's directory holds no tracked file.
        let walk = Walk { top, skips_tool_dirs: !manifest.entries.is_empty() };
        let mut changes = walk.directory(manifest, Path::new(""));
        changes.sort_unstable_by(|one, other| one.0.cmp(&other.0));
        Self(changes)
    }

    /// The changed names, and the directories that they are in.
    pub fn paths(&self) -> HashSet<&Path> {
        self.0.iter().flat_map(|(name, _)| name.ancestors()).collect()
    }

    /// The changed names and `more`, unless git is better asked about all files.
    pub fn few_names(&self, more: &HashSet<PathBuf>) -> Option<Vec<PathBuf>> {
        let names: HashSet<_> = self.0.iter().map(|(name, _)| name).chain(more).collect();
        let is_usable = names.len() <= MAX_SCOPE && !names.iter().any(|it| is_lossy(&it.to_string_lossy()));
        is_usable.then(|| names.into_iter().cloned().collect())
    }

    /// When the last of the changes was made, in nanoseconds since 1970.
    pub fn newest(&self) -> i64 {
        self.0.iter().filter_map(|(_, stamp)| Some(stamp.as_ref()?.changed_at)).max().unwrap_or_default()
    }

    pub fn fingerprint(&self) -> String {
        fingerprint(self.0.iter().map(|change| format!("{change:?}")))
    }
}

struct Walk<'a> {
    top: &'a Path,
    skips_tool_dirs: bool,
}

impl Walk<'_> {
    fn directory(&self, known: &Manifest, directory: &Path) -> Vec<Change> {
        let path = self.top.join(directory);
        let has_same_names = known.dir_stamps.is_some_and(|was| FileStamp::at(&path) == Some(was.copy));
        let Some(Ok(stamp_of)) = has_same_names.then(|| FileStamp::within(&path)) else {
            return self.list(known, directory);
        };
        let (mut changes, mut directories) = (Vec::new(), Vec::new());
        for (part, was) in &known.entries {
            let ManifestEntry::File(was) = was else {
                directories.push((part.into(), Some(was)));
                continue;
            };
            let stamp = stamp_of(part);
            if stamp != Some(was.copy) {
                changes.push((directory.join(part), stamp));
            }
        }
        changes.extend(self.subdirectories(directory, directories));
        changes
    }

    fn list(&self, known: &Manifest, directory: &Path) -> Vec<Change> {
        let (mut changes, mut directories) = (Vec::new(), Vec::new());
        let mut seen = HashSet::with_capacity(known.entries.len());
        for entry in dir_entries(&self.top.join(directory)) {
            let (part, Ok(kind)) = (entry.file_name(), entry.file_type()) else { continue };
            let was = known.entries.get_key_value(&*part.to_string_lossy()).map(|(key, was)| {
                seen.insert(key);
                was
            });
            if part == ".git" {
                continue;
            }
            if kind.is_dir() {
                directories.push((part, was));
                continue;
            }
            let stamp = entry.metadata().ok().map(|it| FileStamp::of(&it));
            if !matches!(was, Some(ManifestEntry::File(was)) if stamp == Some(was.copy)) {
                changes.push((directory.join(part), stamp));
            }
        }
        if seen.len() < known.entries.len() {
            let gone = known.entries.keys().filter(|part| !seen.contains(part));
            changes.extend(gone.map(|part| (directory.join(part), None)));
        }
        changes.extend(self.subdirectories(directory, directories));
        changes
    }

    fn subdirectories(
        &self,
        directory: &Path,
        parts: Vec<(OsString, Option<&ManifestEntry>)>,
    ) -> Vec<Change> {
        parts
            .into_par_iter()
            .flat_map_iter(|(part, was)| self.subdirectory(was, directory.join(part)))
            .collect()
    }

    fn subdirectory(&self, was: Option<&ManifestEntry>, name: PathBuf) -> Vec<Change> {
        let path = self.top.join(&name);
        match was {
            // The manifest has nothing of what Cargo builds.
            Some(ManifestEntry::Directory(known))
                if !known.entries.is_empty() || !path.join(CARGO_TARGET_FILE).exists() =>
            {
                self.directory(known, &name)
            }
            _ if self.skips_tool_dirs && is_never_source(&path) => vec![(name, None)],
            _ => {
                let mut changes = self.directory(&Manifest::default(), &name);
                if was.is_some() || fs::read_dir(&path).is_ok_and(|mut it| it.next().is_none()) {
                    changes.push((name, None));
                }
                changes
            }
        }
    }
}

//! Says what a slot should hold for a branch's tip, and clears it of everything else.

use std::{
    collections::HashMap,
    ffi::{OsStr, OsString},
    fs::Metadata,
    path::{Path, PathBuf},
};

use laneway_core::{Error, Result};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{
    manifest::{Manifest, ManifestEntry, StampPair, entries, key},
    mirror::{CopyRule, FillKind, Mirror, MirrorEntry, ParentDirFlags},
};
use crate::{
    disk::{delete, has_plain_parents},
    os::{FileStamp, files::path_of},
    paths::dir_entries,
};

/// A file's contents and kind, as git names them: the start of its object's id, and its mode.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Blob(u64, u32);

impl Blob {
    /// What a file is that git has to write again, whatever the branch has.
    pub const OUTDATED: Self = Self(0, 0);
}

const ATTRIBUTES_FILE: &str = ".gitattributes";
const SUBMODULE_MODE: u32 = 0o160_000;

/// An entry of the index.
#[derive(Debug)]
pub(super) struct TrackedFile {
    pub name: PathBuf,
    pub blob: Blob,
}

impl TrackedFile {
    /// Reads a line of `ls-files --stage`.
    pub fn parse(line: &[u8]) -> Option<Self> {
        let (fields, name) = line.split_at(memchr::memchr(b'\t', line)?);
        let (mode, object) = str::from_utf8(fields).ok()?.split_once(' ')?;
        let blob = Blob(u64::from_str_radix(object.get(..16)?, 16).ok()?, u32::from_str_radix(mode, 8).ok()?);
        Some(Self { name: path_of(&name[1..]), blob })
    }
}

/// What one directory should hold.
#[derive(Debug, Default)]
pub(super) struct WantedFiles(HashMap<OsString, Wanted>);

#[derive(Debug)]
enum Wanted {
    Tracked(Blob),
    Directory(WantedFiles),
    /// Whatever the checkout has under this name.
    FromCheckout,
}

impl WantedFiles {
    /// The `tracked` files, and beside them the submodules of the checkout at `root` and what `rules` take from it.
    pub fn new(tracked: &[TrackedFile], root: &Path, rules: &HashMap<PathBuf, CopyRule>) -> Self {
        let mut top = Self::default();
        for files in tracked.chunk_by(|one, next| one.name.parent() == next.name.parent()) {
            let Some(holder) = top.holder_of(&files[0].name) else { continue };
            for TrackedFile { name, blob } in files {
                let wanted = match blob {
                    Blob(_, SUBMODULE_MODE) if is_repository(root, name) => Wanted::FromCheckout,
                    Blob(_, SUBMODULE_MODE) => Wanted::Directory(Self::default()),
                    _ => Wanted::Tracked(*blob),
                };
                holder.0.extend(name.file_name().map(|part| (part.to_owned(), wanted)));
            }
        }
        let taken = rules.iter().filter(|(_, rule)| **rule != CopyRule::LeftOut);
        let mut ignored: Vec<_> = taken.map(|(name, _)| name).collect();
        ignored.sort_unstable();
        for name in ignored {
            if let Some((holder, part)) = top.holder_of(name).zip(name.file_name()) {
                holder.add_ignored(part, &root.join(name));
            }
        }
        top
    }

    /// The directory that `name` is in, unless something else has the place of that.
    fn holder_of(&mut self, name: &Path) -> Option<&mut Self> {
        name.parent()?.iter().try_fold(self, |holder, part| {
            match holder.0.entry(part.to_owned()).or_insert_with(|| Wanted::Directory(Self::default())) {
                Wanted::Directory(inner) => Some(inner),
                Wanted::Tracked(_) | Wanted::FromCheckout => None,
            }
        })
    }

    /// Adds what the checkout has at `path` as `part`, as far as the branch tracks nothing there.
    fn add_ignored(&mut self, part: &OsStr, path: &Path) {
        if let Wanted::Directory(inner) = self.0.entry(part.to_owned()).or_insert(Wanted::FromCheckout)
            && !path.is_symlink()
        {
            let entries = dir_entries(path).filter(|entry| entry.file_name() != ".git");
            entries.for_each(|entry| inner.add_ignored(&entry.file_name(), &entry.path()));
        }
    }
}

fn is_repository(root: &Path, name: &Path) -> bool {
    let git = name.join(".git");
    has_plain_parents(root, &git) && root.join(git).exists()
}

impl Mirror<'_> {
    /// Copies what is `wanted` from the checkout, and deletes what is not wanted. The report names the tracked files
    /// that git has yet to write or to look at. Gives the new manifest.
    pub fn keep_only(&self, wanted: &WantedFiles, known: Manifest) -> Result<Manifest> {
        self.wanted_directory(Path::new(""), None, wanted, known, ParentDirFlags::default())
    }

    fn wanted_directory(
        &self,
        name: &Path,
        stamp: Option<FileStamp>,
        WantedFiles(wanted): &WantedFiles,
        mut known: Manifest,
        mut scope: ParentDirFlags,
    ) -> Result<Manifest> {
        let path = self.copy.join(name);
        let mut copies = entries(&path).map_err(Error::io("list", &path))?;
        let listed = copies.len();
        if name.as_os_str().is_empty() {
            copies.remove(OsStr::new(".git"));
        }
        scope.is_in_cargo_package |= wanted.contains_key(OsStr::new("Cargo.toml"));
        scope = scope.under(self.rules.get(name).copied());

        // Line endings and filters decide how a blob is written.
        let attributes = match wanted.get(OsStr::new(ATTRIBUTES_FILE)) {
            Some(Wanted::Tracked(blob)) => Some(*blob),
            _ => None,
        };
        if attributes != known.blob(ATTRIBUTES_FILE) {
            known.outdate_blobs();
        }

        let (mut result, mut rest) = (Manifest::default(), Vec::new());
        result.entries.reserve(wanted.len());
        for (part, wanted) in wanted {
            let (copy, key) = (copies.remove(part), key(part));
            match (wanted, known.entries.remove(&key)) {
                (Wanted::Tracked(blob), Some(ManifestEntry::File(was)))
                    if was.blob == Some(*blob) && copy.as_ref().map(FileStamp::of) == Some(was.copy) =>
                {
                    result.entries.insert(key, ManifestEntry::File(was));
                }
                (_, known) => {
                    rest.push((key, Some(wanted), MirrorEntry { name: name.join(part), copy, known, scope }));
                }
            }
        }
        let unwanted = copies.into_iter().map(|(part, copy)| {
            let (key, copy) = (key(&part), Some(copy));
            let known = known.entries.remove(&key);
            (key, None, MirrorEntry { name: name.join(part), copy, known, scope })
        });
        let update = |(key, wanted, entry)| Ok(self.wanted_entry(wanted, entry)?.map(|known| (key, known)));
        // Where letter case does not count, an unwanted name can be in the way of a wanted one.
        for batch in [unwanted.collect(), rest] {
            let updated = batch.into_par_iter().map(update).filter_map(Result::transpose);
            result.entries.extend(updated.collect::<Result<Vec<_>>>()?);
        }
        // If a name has been added or deleted here, the stamp is out of date already.
        let is_complete = result.entries.len() == listed && result.has_only_utf8_names();
        let stamp = stamp.filter(|it| is_complete && it.is_settled(self.start_time));
        result.dir_stamps = stamp.map(|stamp| StampPair::new(None, stamp));
        Ok(result)
    }

    fn wanted_entry(&self, wanted: Option<&Wanted>, entry: MirrorEntry) -> Result<Option<ManifestEntry>> {
        match wanted {
            None => self.remove(entry),
            Some(Wanted::FromCheckout) => self.entry(self.original(&entry.name), entry),
            Some(Wanted::Tracked(blob)) => self.tracked_file(*blob, entry),
            Some(Wanted::Directory(wanted)) => {
                let MirrorEntry { name, copy, known, scope } = entry;
                self.make_directory(&name, copy.as_ref())?;
                let known = known.map(ManifestEntry::into_directory).unwrap_or_default();
                let stamp = copy.as_ref().map(FileStamp::of);
                Ok(Some(ManifestEntry::Directory(self.wanted_directory(&name, stamp, wanted, known, scope)?)))
            }
        }
    }

    /// Deals with a file that is not known to be `blob`. A copy of the checkout's may well be, and git would have to
    /// decrypt or download what it writes.
    fn tracked_file(&self, blob: Blob, mut entry: MirrorEntry) -> Result<Option<ManifestEntry>> {
        let (file, path) = (TrackedFile { name: entry.name.clone(), blob }, self.copy.join(&entry.name));
        let stamp = entry.copy.as_ref().map(FileStamp::of);
        entry.scope = ParentDirFlags::default();
        let candidate = match entry.known {
            // The user's own version would change how git compares the others.
            _ if file.name.ends_with(ATTRIBUTES_FILE) => None,
            Some(ManifestEntry::File(was)) if was.blob.is_none() && stamp == Some(was.copy) => entry.known,
            _ if self.pass == FillKind::First => {
                let source = self.original(&file.name).filter(|it| it.is_file() || it.is_symlink());
                source.map(|source| self.file(&source, entry)).transpose()?.flatten()
            }
            _ => None,
        };
        if candidate.is_some() {
            self.report.lock().unverified.push(file);
        } else {
            delete(&path).map_err(Error::io("delete", &path))?;
            self.report.lock().missing.push(file);
        }
        Ok(candidate)
    }

    fn original(&self, name: &Path) -> Option<Metadata> {
        self.source?.join(name).symlink_metadata().ok()
    }
}

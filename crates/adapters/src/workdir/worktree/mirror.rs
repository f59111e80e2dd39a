//! Makes a slot's files the same as the checkout's, copying only what has changed on either side.
//!
//! Files are copied as they are, not written by git. So ignored files, submodules, decrypted and large files and a
//! sparse checkout's gaps are all as the user has them, and a build tool sees the same times as in the checkout.

use std::{
    collections::HashMap,
    ffi::{OsStr, OsString},
    fs::{self, Metadata},
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use filetime::FileTime;
use laneway_core::{Error, Result};
use parking_lot::Mutex;
use rayon::prelude::*;

use super::{
    cargo,
    manifest::{Entries, Manifest, ManifestEntry, StampPair, entries, key},
    relocate::Relocation,
    wanted::TrackedFile,
};
use crate::{
    disk::delete,
    os::{self, FileStamp},
    workdir::file_kind::{CARGO_TARGET_FILE, VENV_FILE},
};

/// One pass over a checkout and its copy.
pub(super) struct Mirror<'a> {
    /// The checkout's top, unless this machine has none of its files.
    pub source: Option<&'a Path>,
    pub copy: &'a Path,
    pub rules: &'a HashMap<PathBuf, CopyRule>,
    pub pass: FillKind,
    /// When the worktree's base was taken, and when this pass began, in nanoseconds since 1970.
    pub base_time: i64,
    pub start_time: i64,
    pub report: Mutex<MirrorResult>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum FillKind {
    /// The slot is new.
    First,
    /// The slot was another worktree's, of which nothing may stay.
    Reuse,
    /// The worktree has a new base, and keeps its own changes to whatever has not changed in the checkout.
    Rebase,
}

/// What becomes of a path, with all that is in it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum CopyRule {
    /// Git ignores the path, and it is copied.
    Copied,
    /// Git ignores the path, and the worktree gets links to it.
    Linked,
    LeftOut,
}

/// What a pass has found. Names are relative to the top.
#[derive(Debug, Default)]
pub(super) struct MirrorResult {
    pub written: usize,
    /// Whether anything that git does not ignore has changed since the base was taken.
    pub is_after_base: bool,
    /// The files that have so changed.
    pub newer: Vec<PathBuf>,
    /// The directories that are repositories of their own, such as submodules.
    pub repositories: Vec<PathBuf>,
    pub unreadable: Vec<PathBuf>,
    /// Whether an ignored file was copied that the slot has not had in that version.
    pub has_new_ignored: bool,
    /// The files of a branch's tip that git has to write.
    pub missing: Vec<TrackedFile>,
    /// The files of a branch's tip for which the slot has a copy that git has to compare.
    pub unverified: Vec<TrackedFile>,
}

/// What holds for a file because of the directories around it.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct ParentDirFlags {
    is_ignored: bool,
    is_linked: bool,
    /// A directory around the file was renamed since the base was taken, which does not show on the files inside.
    is_renamed: bool,
    pub is_in_cargo_package: bool,
}

impl ParentDirFlags {
    /// What holds at and below a name that has `rule`.
    pub fn under(mut self, rule: Option<CopyRule>) -> Self {
        self.is_ignored |= matches!(rule, Some(CopyRule::Copied | CopyRule::Linked));
        self.is_linked |= rule == Some(CopyRule::Linked);
        self
    }
}

/// One name in a directory, as the copy has it.
pub(super) struct MirrorEntry {
    pub name: PathBuf,
    pub copy: Option<Metadata>,
    pub known: Option<ManifestEntry>,
    pub scope: ParentDirFlags,
}

impl Mirror<'_> {
    /// Gives the new manifest.
    pub fn run(&self, known: Manifest) -> Result<Manifest> {
        let top =
            self.source.map(|top| top.symlink_metadata().map_err(Error::io("open", top))).transpose()?;
        self.directory(Path::new(""), top.as_ref(), None, known, ParentDirFlags::default())
    }

    fn directory(
        &self,
        name: &Path,
        source: Option<&Metadata>,
        copy: Option<&Metadata>,
        mut known: Manifest,
        mut scope: ParentDirFlags,
    ) -> Result<Manifest> {
        let (from, to) = (source.and(self.source).map(|top| top.join(name)), self.copy.join(name));
        if let Some(stamp) = source.map(FileStamp::of).filter(|stamp| self.is_after_base(*stamp, scope)) {
            // A change inside a directory gives it one time for both, where moving it changes only the first.
            scope.is_renamed |= stamp.changed_at != stamp.written_at;
            self.report.lock().is_after_base = true;
        }
        let dir_stamps = source.zip(copy).map(|(source, copy)| StampPair::of(source, copy));
        let from_as_listed =
            from.as_deref().filter(|_| dir_stamps.is_some() && dir_stamps == known.dir_stamps);
        let unchanged =
            from_as_listed.and_then(|from| self.take_unchanged(name, [from, &to], &mut known, scope).ok());
        let (mut sources, mut copies) = match (&from, &unchanged) {
            (Some(from), Some(_)) => (known.stat_known_entries(from), known.stat_known_entries(&to)),
            _ => (
                from.as_ref().map(|from| self.or_note_unreadable(name, entries(from))).unwrap_or_default(),
                entries(&to).map_err(Error::io("list", &to))?,
            ),
        };
        let mut result = unchanged.unwrap_or_default();
        let has = |entries: &Entries, file: &str| {
            entries.contains_key(OsStr::new(file)) || result.entries.contains_key(file)
        };
        let is_built_here = has(&copies, CARGO_TARGET_FILE)
            && scope.is_in_cargo_package
            && sources.keys().all(|name| name == "CACHEDIR.TAG");
        if (has(&sources, CARGO_TARGET_FILE) || is_built_here) && (scope.is_ignored || from.is_none()) {
            cargo::prune_target(&to).map_err(Error::io("tidy", &to))?;
            return Ok(Manifest::default());
        }
        let is_top = name.as_os_str().is_empty();
        scope.is_ignored |= !is_top && has(&sources, VENV_FILE);
        scope.is_in_cargo_package |= has(&sources, "Cargo.toml");

        let (count, git) = (sources.len(), OsStr::new(".git"));
        let is_repository = sources.remove(git).is_some();
        if is_top {
            copies.remove(git);
        } else if is_repository {
            self.report.lock().repositories.push(name.to_owned());
        }
        let mut pair = |part: OsString, source, copy| {
            let key = key(&part);
            let known = known.entries.remove(&key);
            (source, MirrorEntry { name: name.join(part), copy, known, scope }, key)
        };
        let with_copy = |(part, source)| {
            let copy = copies.remove(&part);
            pair(part, Some(source), copy)
        };
        let mut pairs: Vec<_> = sources.into_iter().map(with_copy).collect();
        let had_more = !copies.is_empty();
        pairs.extend(copies.into_iter().map(|(part, copy)| pair(part, None, Some(copy))));
        let mirror = |(source, entry, key)| Ok(self.entry(source, entry)?.map(|known| (key, known)));
        let entries = pairs.into_par_iter().map(mirror);
        result.entries.extend(entries.filter_map(Result::transpose).collect::<Result<Vec<_>>>()?);
        let is_complete = count > 0 && !had_more && result.entries.len() == count;
        if result.dir_stamps.is_none() && is_complete && result.has_only_utf8_names() {
            result.dir_stamps = source.and_then(|source| self.dir_stamps(source, &to));
        }
        Ok(result)
    }

    /// Takes the files that need no further look out of what is `known` of the directory `name`, which is at `sides`.
    fn take_unchanged(
        &self,
        name: &Path,
        sides: [&Path; 2],
        known: &mut Manifest,
        scope: ParentDirFlags,
    ) -> io::Result<Manifest> {
        let (source, copy) = (FileStamp::within(sides[0])?, FileStamp::within(sides[1])?);
        let is_unchanged = |part: &str, recorded: &ManifestEntry| {
            let ManifestEntry::File(was) = recorded else { return false };
            was.original.is_some_and(|stamp| source(part) == Some(stamp) && !self.is_after_base(stamp, scope))
                && copy(part) == Some(was.copy)
                && !scope.is_linked
                && self.rules.get(&name.join(part)).is_none_or(|rule| *rule == CopyRule::Copied)
        };
        let rest = known.entries.extract_if(|part, it| !is_unchanged(part, it));
        let rest = Manifest { entries: rest.collect(), dir_stamps: None };
        Ok(std::mem::replace(known, rest))
    }

    /// The stamps of the directory `source` and of its finished `copy`, if any later change is sure to show in them.
    fn dir_stamps(&self, source: &Metadata, copy: &Path) -> Option<StampPair> {
        if self.pass == FillKind::First {
            filetime::set_file_mtime(copy, FileTime::from_last_modification_time(source)).ok()?;
        }
        let (original, copy) = (FileStamp::of(source), FileStamp::at(copy)?);
        let is_sure = self.is_old_enough(original.changed_at) && self.is_old_enough(copy.written_at);
        is_sure.then_some(StampPair::new(Some(original), copy))
    }

    fn is_old_enough(&self, time: i64) -> bool {
        FileStamp::is_old_enough(time, self.start_time)
    }

    pub fn entry(&self, source: Option<Metadata>, mut entry: MirrorEntry) -> Result<Option<ManifestEntry>> {
        let (rule, is_in_linked) = (self.rules.get(&entry.name).copied(), entry.scope.is_linked);
        entry.scope = entry.scope.under(rule);
        let is_left_out = rule == Some(CopyRule::LeftOut);
        // Sockets, pipes and devices are nobody's files.
        match source.filter(|it| !is_left_out && (it.is_file() || it.is_dir() || it.is_symlink())) {
            // A rule that ignores a directory would not match a link, so the links are inside a real one.
            Some(source) if source.is_dir() && !is_in_linked => {
                let MirrorEntry { name, copy, known, scope } = entry;
                self.make_directory(&name, copy.as_ref())?;
                let known = known.map(ManifestEntry::into_directory).unwrap_or_default();
                let manifest = self.directory(&name, Some(&source), copy.as_ref(), known, scope)?;
                Ok(Some(ManifestEntry::Directory(manifest)))
            }
            Some(source) => self.file(&source, entry),
            None => self.remove(entry),
        }
    }

    pub fn file(&self, source: &Metadata, entry: MirrorEntry) -> Result<Option<ManifestEntry>> {
        let MirrorEntry { ref name, copy, known, scope } = entry;
        if self.is_after_base(FileStamp::of(source), scope) {
            let mut report = self.report.lock();
            report.is_after_base = true;
            report.newer.push(name.to_owned());
        }
        // A link to a file stays right whatever becomes of that file.
        let stamp = if scope.is_linked { FileStamp::default() } else { FileStamp::of(source) };
        if let Some(ManifestEntry::File(was)) = known
            && was.original == Some(stamp)
            && (self.pass == FillKind::Rebase || copy.as_ref().map(FileStamp::of) == Some(was.copy))
        {
            return Ok(known);
        }
        let (Some(top), to) = (self.source, self.copy.join(name)) else { return Ok(None) };
        let is_same = source.is_file()
            && copy.as_ref().is_some_and(Metadata::is_file)
            && cargo::is_same_source(&top.join(name), &to);
        if copy.is_some() && !is_same {
            delete(&to).map_err(Error::io("delete", &to))?;
        }
        let written = if is_same { Ok(()) } else { self.write(top, name, source, scope) };
        match written.and_then(|()| to.symlink_metadata()) {
            Ok(copied) => {
                let is_new = !matches!(known, Some(ManifestEntry::File(was)) if was.original == Some(stamp));
                let mut report = self.report.lock();
                report.written += 1;
                report.has_new_ignored |= is_new && scope.is_ignored;
                let is_old_enough = scope.is_linked || self.is_old_enough(stamp.changed_at);
                let original = is_old_enough.then_some(stamp);
                Ok(Some(ManifestEntry::File(StampPair::new(original, FileStamp::of(&copied)))))
            }
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) => {
                Ok(self.or_note_unreadable(name, Err(error)))
            }
            Err(error) => Err(Error::io("copy", &top.join(name))(error)),
        }
    }

    fn write(&self, top: &Path, name: &Path, source: &Metadata, scope: ParentDirFlags) -> io::Result<()> {
        let (from, to) = (top.join(name), self.copy.join(name));
        if scope.is_linked {
            return os::files::symlink(from, to);
        }
        // What git tracks must stay as it is, or it would be in the diff.
        copy_file(top, self.copy, name, source, scope.is_ignored)?;
        let needs_new_mtime = match self.pass {
            FillKind::First => false,
            // The job's own build output may be newer than what has changed in the checkout.
            FillKind::Rebase if !scope.is_ignored => true,
            _ => cargo::needs_new_mtime(&to, scope.is_in_cargo_package, scope.is_ignored),
        };
        if source.is_file() && needs_new_mtime {
            filetime::set_file_mtime(&to, FileTime::now())?;
        }
        Ok(())
    }

    pub fn make_directory(&self, name: &Path, copy: Option<&Metadata>) -> Result<()> {
        let path = self.copy.join(name);
        let made = match copy {
            Some(copy) if copy.is_dir() => os::files::grant_owner_access(&path, copy),
            Some(_) => delete(&path).and_then(|()| fs::create_dir(&path)),
            None => fs::create_dir(&path),
        };
        made.map_err(Error::io("make", &path))
    }

    /// Deals with what only the copy has, and gives what is known of it if it stays.
    pub fn remove(&self, entry: MirrorEntry) -> Result<Option<ManifestEntry>> {
        let MirrorEntry { ref name, copy: Some(ref copy), known, scope } = entry else { return Ok(None) };
        let path = self.copy.join(name);
        match known {
            _ if copy.is_dir() && scope.is_in_cargo_package && path.join(CARGO_TARGET_FILE).exists() => {
                return self.directory(name, None, None, Manifest::default(), scope).map(|_| None);
            }
            _ if self.pass != FillKind::Rebase || name.ends_with(".git") => {}
            Some(ManifestEntry::Directory(known)) if copy.is_dir() => {
                let known = self.directory(name, None, None, known, scope)?;
                if fs::read_dir(&path).is_ok_and(|mut entries| entries.next().is_some()) {
                    return Ok(Some(ManifestEntry::Directory(known)));
                }
            }
            Some(ManifestEntry::File(was))
                if (was.original.is_some() || was.blob.is_some()) && was.copy == FileStamp::of(copy) => {}
            // It was never the checkout's, as with what `setup` made.
            Some(ManifestEntry::File(StampPair { original: None, .. })) => return Ok(known),
            _ => return Ok(None),
        }
        delete(&path).map(|()| None).map_err(Error::io("delete", &path))
    }

    /// The clock's slack does not matter here, since git takes longer than that to start on the base.
    fn is_after_base(&self, source: FileStamp, scope: ParentDirFlags) -> bool {
        !scope.is_ignored && (scope.is_renamed || source.changed_at >= self.base_time)
    }

    /// What was read, or nothing if the user cannot read it either, as with a container's files.
    fn or_note_unreadable<T: Default>(&self, name: &Path, read: io::Result<T>) -> T {
        read.unwrap_or_else(|error| {
            let mut report = self.report.lock();
            match error.kind() {
                ErrorKind::NotFound => report.is_after_base = true,
                _ => report.unreadable.push(name.to_owned()),
            }
            T::default()
        })
    }
}

/// Copies the file or link `name`, which is `source`, from the checkout `top` to its `copy`, with its time. If it
/// `is_relocated`, it names the copy wherever it named the checkout.
pub(super) fn copy_file(
    top: &Path,
    copy: &Path,
    name: &Path,
    source: &Metadata,
    is_relocated: bool,
) -> io::Result<()> {
    let (from, to) = (top.join(name), copy.join(name));
    let relocation = is_relocated.then(|| Relocation::new(top, copy));
    if source.is_symlink() {
        let target = from.read_link()?;
        return os::files::symlink(relocation.and_then(|it| it.link(name, &target)).unwrap_or(target), to);
    }
    match relocation.map(|it| it.file(name, source.len())).transpose()?.flatten() {
        Some(text) => fs::write(&to, text).and_then(|()| fs::set_permissions(&to, source.permissions()))?,
        None => _ = fs::copy(&from, &to)?,
    }
    filetime::set_file_mtime(&to, FileTime::from_last_modification_time(source))
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;

    use super::*;

    /// What is at a name: nothing, a link or a file.
    fn edits() -> impl Strategy<Value = Vec<(String, Option<(bool, String)>)>> {
        prop::collection::vec(("[ab](/[ab]){0,2}", prop::option::of((any::<bool>(), "[xy]"))), 0..6)
    }

    /// Waits until the clock that stamps files has moved on.
    fn tick() {
        let stamp = || FileStamp::of(&tempfile::tempfile().unwrap().metadata().unwrap()).changed_at;
        let (before, start) = (stamp(), std::time::Instant::now());
        while stamp() == before {
            assert!(start.elapsed().as_secs() < 10);
        }
    }

    fn edit(top: &Path, edits: &[(String, Option<(bool, String)>)]) {
        for (name, contents) in edits {
            let path = top.join(name);
            let mut above: Vec<_> = path.ancestors().skip(1).take_while(|it| *it != top).collect();
            while let Some(holder) = above.pop() {
                if !holder.symlink_metadata().is_ok_and(|it| it.is_dir()) {
                    delete(holder).and_then(|()| fs::create_dir(holder)).unwrap();
                }
            }
            // A file that is written in place leaves its directory as it was.
            if !matches!(contents, Some((false, _))) || !path.symlink_metadata().is_ok_and(|it| it.is_file())
            {
                delete(&path).unwrap();
            }
            match contents {
                Some((true, target)) => os::files::symlink(target, &path).unwrap(),
                Some((false, text)) => {
                    fs::write(&path, text).unwrap();
                    // With one size and one time for all, only the stamp tells two versions apart.
                    filetime::set_file_mtime(&path, FileTime::zero()).unwrap();
                }
                None => {}
            }
        }
    }

    fn contents(top: &Path) -> BTreeMap<PathBuf, (Option<PathBuf>, Option<String>)> {
        let paths = walkdir::WalkDir::new(top).into_iter().map(|entry| entry.unwrap().into_path());
        let read = |path: &Path| (path.read_link().ok(), fs::read_to_string(path).ok());
        paths.map(|path| (path.strip_prefix(top).unwrap().into(), read(&path))).collect()
    }

    proptest! {
        #![proptest_config(crate::fixed_cases(100))]

        #[test]
        fn whatever_changes_on_either_side_the_copy_is_the_same_again(rounds in prop::collection::vec((edits(), edits()), 1..4)) {
            let (source, copy) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
            let (mut manifest, rules) = (Manifest::default(), HashMap::new());
            for (in_source, in_copy) in rounds {
                tick();
                edit(source.path(), &in_source);
                edit(copy.path(), &in_copy);
                let mirror = Mirror {
                    source: Some(source.path()),
                    copy: copy.path(),
                    rules: &rules,
                    pass: FillKind::Reuse,
                    base_time: i64::MAX,
                    start_time: i64::MAX,
                    report: Mutex::default(),
                };
                manifest = mirror.run(manifest).unwrap();
                prop_assert_eq!(contents(copy.path()), contents(source.path()));
                prop_assert_eq!(manifest.differences(copy.path()), []);
                manifest = mirror.run(manifest).unwrap();
                let written = mirror.report.lock().written;
                manifest = mirror.run(manifest).unwrap();
                prop_assert_eq!(mirror.report.lock().written, written);
            }
        }
    }
}

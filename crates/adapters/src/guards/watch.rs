//! Undoes the changes to hooks and settings that no sandbox could prevent.
//!
//! Nothing says who made such a change. So one that a sandbox would have stopped is the user's, and stays. Any other is
//! undone, and what it wrote is kept in the job's directory.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    time::SystemTime,
};

use laneway_core::{JobId, id::fingerprint, text};
use serde::{Deserialize, Serialize};

use super::{
    files::{self, Content, Noted},
    git_config,
    settings::{Kind, Links, Reach, Setting},
};
use crate::{
    home::Home,
    keeper::job_directory,
    os::{self, Stamp},
    paths::{self, entries},
};

const EXTENSION: &str = "settings";
/// The directory in a job's that keeps what was undone.
const KEPT: &str = "undone";
/// How many files a warning names.
const NAMED: usize = 5;

/// What keeps a job's commands from changing the frozen paths.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hold {
    /// A product's own sandbox, which is set up for each command.
    Sandbox,
    /// The fence, where it has mounts. One on a file ends when the user replaces that file.
    Fence,
    Nothing,
}

/// The settings within a job's reach, as they were before its commands ran. Dropping it undoes their changes too.
#[derive(Default)]
pub(crate) struct Watch {
    before: Before,
    /// Where another keeper finds that if this one dies, and the lock which says that it has not.
    record: Option<(PathBuf, File)>,
}

#[derive(Default, Serialize, Deserialize)]
struct Before {
    reach: Reach,
    out_dir: PathBuf,
    /// In nanoseconds since 1970.
    began_at: i64,
    index: Option<Stamp>,
    settings: BTreeSet<Setting>,
    files: BTreeMap<PathBuf, Noted>,
    frozen: Vec<PathBuf>,
    /// Each frozen path, with a file or directory which shows that it still is, and what that was.
    held: Vec<(PathBuf, PathBuf, Identity)>,
}

/// An inode, and when it was made, since inodes are used again.
type Identity = (u64, Option<SystemTime>);

impl Watch {
    /// Begins to watch for the job that has this `out_dir`.
    pub async fn begin(home: &Home, job: JobId, out_dir: &Path, reach: Reach, hold: Hold) -> Self {
        if reach.is_empty() {
            return Self::default();
        }
        let (record, out_dir) = (record_of(home, job), out_dir.to_owned());
        let begin = move || {
            let before = Before::note(reach, out_dir, hold, &record);
            let lock = before
                .save(&record)
                .inspect_err(|error| tracing::warn!(?record, %error, "cannot note settings"));
            Self { before, record: lock.ok().map(|lock| (record, lock)) }
        };
        tokio::task::spawn_blocking(begin).await.unwrap_or_default()
    }

    /// What the job's sandbox must keep read-only.
    pub fn frozen(&self) -> &[PathBuf] {
        &self.before.frozen
    }

    /// Undoes what has changed, and gives the warnings for the job. Its commands must have ended.
    pub async fn end(mut self) -> Vec<String> {
        if self.before.reach.is_empty() {
            return Vec::new();
        }
        tokio::task::spawn_blocking(move || self.undo()).await.unwrap_or_default()
    }

    /// Ends the watch that a dead keeper or daemon had for `job`, if there is one.
    pub async fn recover(home: &Home, job: JobId) -> Vec<String> {
        let record = record_of(home, job);
        let Some((before, lock)) = Before::load(&record).filter(|(_, lock)| lock.try_lock().is_ok()) else {
            return Vec::new();
        };
        Self { before, record: Some((record, lock)) }.end().await
    }

    fn undo(&mut self) -> Vec<String> {
        let before = std::mem::take(&mut self.before);
        let warnings = if before.reach.is_empty() { Vec::new() } else { before.undo() };
        if let Some((record, _lock)) = self.record.take() {
            let _ = fs::remove_file(record);
        }
        warnings
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.undo().iter().for_each(|warning| tracing::warn!("{warning}"));
    }
}

impl Before {
    fn note(reach: Reach, out_dir: PathBuf, hold: Hold, record: &Path) -> Self {
        let began_at = i64::try_from(crate::now().0).unwrap_or_default().saturating_mul(1_000_000);
        let (mut near, index) = (reach.near(), Stamp::at(&reach.index()));
        let mut pending: Vec<_> =
            reach.nested(Links::Follow).into_iter().chain(near.iter().cloned()).collect();
        // Git's come first, while there is room.
        pending.sort_by_key(|setting| setting.owner.ends_with(".git"));
        let mut before = Self { reach, out_dir, began_at, index, ..Self::default() };
        let mut room = files::ALL_BYTES;
        while let Some(setting) = pending.pop() {
            if !before.settings.insert(setting.clone()) {
                continue;
            }
            for (path, file) in files::list(&setting) {
                if file.is_symlink() && path != setting.path {
                    let behind = before.reach.behind(&path);
                    if near.contains(&setting) {
                        near.extend(behind.iter().cloned());
                    }
                    pending.extend(behind);
                }
                before.files.entry(path).or_insert_with_key(|path| Noted::read(path, &file, &mut room));
            }
        }
        before.freeze(&near, hold);
        running_beside(record).for_each(|other| before.adopt(&other));
        before
    }

    /// Only the `near` settings are frozen, so that a job can still move or delete a directory further down.
    fn freeze(&mut self, near: &BTreeSet<Setting>, hold: Hold) {
        let has_files = |path: &Path| below(&self.files, path).next().is_some();
        let to_freeze = |Setting { path, owner, kind }: &Setting| {
            // The user's own Claude Code replaces a file in this directory whenever it is allowed something.
            let claude = owner.join(".claude");
            if path.starts_with(&claude) && has_files(path) && !self.reach.works_in(&claude) {
                return Some(claude);
            }
            // A sandbox has only so much time for each command, and a repository may have many of these.
            let is_inner = owner.ancestors().skip(1).any(|it| it.ends_with(".git"));
            let is_used = has_files(path) || (owner.ends_with(".git") && path.is_dir());
            (is_used && !is_inner && *kind != Kind::GitPointer).then(|| path.clone())
        };
        let mut frozen: Vec<_> = near.iter().filter_map(to_freeze).filter(|it| !it.is_symlink()).collect();
        frozen.sort();
        frozen.dedup_by(|inner, outer| inner.starts_with(outer));
        if hold == Hold::Sandbox || (hold == Hold::Fence && !frozen.is_empty() && os::confine::can_mount()) {
            let held = |path: &PathBuf| {
                let witness = path.parent().filter(|_| hold == Hold::Sandbox).unwrap_or(path);
                Some((path.clone(), witness.to_owned(), identity(witness)?))
            };
            self.held = frozen.iter().filter_map(held).collect();
        }
        self.frozen = frozen;
    }

    /// Takes over what an `other` job noted earlier. That job may have planted something since, which would
    /// otherwise be put back after it has been undone.
    fn adopt(&mut self, other: &Self) {
        for setting in
            other.settings.iter().filter(|it| self.reach.contains(&it.path) && !other.is_held(&it.path))
        {
            if self.settings.contains(setting) {
                self.files.retain(|path, _| !path.starts_with(&setting.path));
                self.files
                    .extend(below(&other.files, &setting.path).map(|(path, it)| (path.clone(), it.clone())));
            }
        }
    }

    fn is_held(&self, path: &Path) -> bool {
        self.held
            .iter()
            .any(|(frozen, witness, was)| path.starts_with(frozen) && identity(witness) == Some(*was))
    }

    fn undo(&self) -> Vec<String> {
        let mut undoing = Undoing { before: self, undone: BTreeSet::new(), problems: Vec::new() };
        self.settings.iter().for_each(|setting| undoing.undo(setting));
        // Git can be asked only now that its config is the user's again.
        let mut found = self.reach.nested(Links::Stop);
        if Stamp::at(&self.reach.index()) != self.index {
            found.extend(self.reach.of_submodules());
        }
        found.difference(&self.settings).for_each(|setting| undoing.undo(setting));
        undoing.warnings()
    }

    /// Whether the `file` at `path`, in `setting`, can run something that it could not before.
    fn has_changed(&self, setting: &Setting, path: &Path, file: &fs::Metadata) -> bool {
        let (was, stamp) = (self.files.get(path), Stamp::of(file));
        // A setting that was not found before may only have been moved, or been too far down.
        let is_old = !self.settings.contains(setting) && stamp.changed_at < self.began_at;
        if was.map_or(is_old, |was| was.stamp == stamp) {
            return false;
        }
        let now = Noted::read(path, file, &mut { files::ALL_BYTES }).content;
        match (setting.kind, was.map(|it| &it.content), now.text()) {
            (_, Some(was), _) if *was == now && now != Content::Unknown => false,
            (Kind::GitConfig, was, Some(now)) => {
                !was.map_or(Some(""), Content::text).is_some_and(|was| git_config::run_the_same(was, now))
            }
            (Kind::GitPointer, None, Some(now)) => !self.is_gits_own_pointer(&setting.owner, now.trim_end()),
            _ => true,
        }
    }

    /// Whether `pointer` is as git writes it for a new submodule or worktree, whose git directory is watched too.
    fn is_gits_own_pointer(&self, owner: &Path, pointer: &str) -> bool {
        let Some(named) = pointer.strip_prefix("gitdir: ") else {
            return pointer == "../.." && owner.parent().is_some_and(|it| it.ends_with("worktrees"));
        };
        let is_watched = |git: &Path| self.settings.iter().any(|it| it.owner == git && git.ends_with(".git"));
        dunce::canonicalize(owner.join(named)).is_ok_and(|real| {
            let is_in =
                |name| real.ancestors().any(|it| it.ends_with(name) && it.parent().is_some_and(is_watched));
            is_in("modules") || (is_in("worktrees") && real.join("commondir").is_file())
        })
    }

    fn save(&self, record: &Path) -> io::Result<File> {
        let mut file = File::create(record)?;
        file.lock_shared()?;
        file.write_all(&rmp_serde::to_vec_named(self).map_err(io::Error::other)?)?;
        Ok(file)
    }

    fn load(record: &Path) -> Option<(Self, File)> {
        Some((rmp_serde::from_slice(&fs::read(record).ok()?).ok()?, File::open(record).ok()?))
    }
}

struct Undoing<'a> {
    before: &'a Before,
    undone: BTreeSet<PathBuf>,
    problems: Vec<String>,
}

impl Undoing<'_> {
    fn undo(&mut self, setting: &Setting) {
        let before = self.before;
        if before.is_held(&setting.path) {
            return;
        }
        let mut now = files::list(setting);
        now.retain(|path, file| {
            let is_planted = !self.undone.contains(path) && before.has_changed(setting, path, file);
            if is_planted {
                self.note(path, self.take_away(path, file));
            }
            !is_planted
        });
        // A project or repository that is gone needs no settings.
        if setting.owner.symlink_metadata().is_ok_and(|it| it.is_dir()) {
            for (path, was) in
                below(&before.files, &setting.path).filter(|(path, _)| !now.contains_key(*path))
            {
                // Git takes a submodule or a worktree away by removing its pointer.
                if setting.kind != Kind::GitPointer || self.undone.contains(path) {
                    self.note(path, was.put_back(path));
                }
            }
        }
    }

    /// Moves a file to the job's directory, under a name which no program takes for a setting.
    fn take_away(&self, path: &Path, file: &fs::Metadata) -> io::Result<()> {
        let name = path.to_string_lossy().replace(['/', '\\', ':'], "%");
        let name = format!("{}{}", Stamp::of(file).changed_at, text::tail(&name, 200));
        let keep = || {
            let mut copy = job_directory::create_beside(&self.before.out_dir, &self.kept().join(name))?;
            if file.is_symlink() {
                return writeln!(copy, "A link to {}", fs::read_link(path)?.display());
            }
            io::copy(&mut File::open(path)?, &mut copy).and_then(|_| copy.sync_all())
        };
        files::open_directory_of(path);
        keep()
            .and_then(|()| fs::remove_file(path))
            .or_else(|_| fs::rename(path, path.with_added_extension(KEPT)))
    }

    fn kept(&self) -> PathBuf {
        self.before.out_dir.with_file_name(KEPT)
    }

    fn note(&mut self, path: &Path, outcome: io::Result<()>) {
        self.undone.insert(path.to_owned());
        if let Err(error) = outcome {
            self.problems
                .push(format!("{} could not be put back as it was: {error}; look at it", path.display()));
        }
    }

    fn warnings(mut self) -> Vec<String> {
        self.undone.retain(|path| !self.before.reach.is_worktrees_pointer(path));
        if self.undone.is_empty() && self.problems.is_empty() {
            return Vec::new();
        }
        // A long warning is cut, so the names have one of their own.
        let summary = format!(
            "a change to hooks or settings that your git or agent would run was undone. What was written is kept in \
             {}; if it is yours, copy it back. To let a job change such a file, name it with --allow-write",
            self.kept().display()
        );
        let names = text::listed(self.undone.iter().take(NAMED).map(|path| path.display()));
        [summary, format!("undone ({}): {names}", self.undone.len())]
            .into_iter()
            .chain(self.problems)
            .collect()
    }
}

/// The entries of `files` at or below `path`.
fn below<'a>(
    files: &'a BTreeMap<PathBuf, Noted>,
    path: &'a Path,
) -> impl Iterator<Item = (&'a PathBuf, &'a Noted)> {
    files.range(path.to_owned()..).take_while(move |(file, _)| file.starts_with(path))
}

fn identity(path: &Path) -> Option<Identity> {
    let file =
        path.symlink_metadata().ok().filter(|_| paths::resolve(path).is_some_and(|real| real == path))?;
    Some((os::files::inode(&file), file.created().ok()))
}

fn record_of(home: &Home, job: JobId) -> PathBuf {
    let name = fingerprint([&*home.path().to_string_lossy(), &job.to_string()]);
    home.guarded().join("run").join(name).with_extension(EXTENSION)
}

/// What the other watches that are running have noted, the oldest last.
fn running_beside(record: &Path) -> impl Iterator<Item = Before> {
    let records =
        entries(&record.with_file_name("")).filter(|it| it.extension() == record.extension() && it != record);
    let is_locked = |path: &PathBuf| File::open(path).is_ok_and(|file| file.try_lock().is_err());
    let mut running: Vec<_> = records.filter(is_locked).filter_map(|it| Some(Before::load(&it)?.0)).collect();
    running.sort_by_key(|before| std::cmp::Reverse(before.began_at));
    running.into_iter()
}

//! The settings that a job can write to, as they were before its commands ran, and those of them that it cannot change.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use laneway_core::model::Sandbox;
use serde::{Deserialize, Serialize};

use super::{
    files::{self, FileContent, SavedFile},
    git_config,
    settings::{LinkPolicy, SettingKind, SettingsPath, WritablePaths},
};
use crate::{
    os::{self, FileStamp},
    paths::{self, entries},
    toolchains::read_text,
};

/// Where a git directory names the newest entry of its stash.
pub(super) const STASH: &str = "refs/stash";

#[derive(Default, Serialize, Deserialize)]
pub(super) struct SettingsBefore {
    #[serde(rename = "reach")]
    pub writable: WritablePaths,
    pub out_dir: PathBuf,
    /// When the watch began, in nanoseconds since 1970.
    pub began_at: i64,
    pub index: Option<FileStamp>,
    /// The newest entry of git's stash.
    pub stash: String,
    pub settings: BTreeSet<SettingsPath>,
    files: BTreeMap<PathBuf, SavedFile>,
    pub frozen: Vec<PathBuf>,
    /// Each path that a sandbox really closes, and the directory that it is in, which a job could replace.
    #[serde(rename = "held")]
    enforced: Vec<(PathBuf, DirectoryId)>,
}

/// An inode, and when it was made, since inodes are used again.
type DirectoryId = (u64, Option<SystemTime>);

impl SettingsBefore {
    pub fn note(writable: WritablePaths, out_dir: PathBuf, sandbox: Sandbox) -> Self {
        let began_at = crate::nanoseconds(crate::now());
        let (index, stash) = (FileStamp::at(&writable.in_git("index")), read_text(&writable.in_git(STASH)));
        let mut nearby = writable.nearby();
        let mut pending: Vec<_> =
            writable.nested(LinkPolicy::Follow).into_iter().chain(nearby.iter().cloned()).collect();
        // Git's come first, while there is room.
        pending.sort_by_key(|setting| setting.owner.ends_with(".git"));
        let mut before = Self { writable, out_dir, began_at, index, stash, ..Self::default() };
        let (mut room, mut missing) = (files::ALL_BYTES, files::MissingPaths::default());
        while let Some(setting) = pending.pop() {
            if !before.settings.insert(setting.clone()) {
                continue;
            }
            for (path, file) in files::list(&setting, &mut missing) {
                if file.is_symlink() && path != setting.path {
                    let link_targets = before.writable.link_targets(&path);
                    if nearby.contains(&setting) {
                        nearby.extend(link_targets.iter().cloned());
                    }
                    pending.extend(link_targets);
                }
                before.files.entry(path).or_insert_with_key(|path| SavedFile::read(path, &file, &mut room));
            }
        }
        before.freeze(&nearby, sandbox);
        before
    }

    /// The files that were at or below `path`.
    pub fn below<'a>(&'a self, path: &'a Path) -> impl Iterator<Item = (&'a PathBuf, &'a SavedFile)> {
        self.files.range(path.to_owned()..).take_while(move |(file, _)| file.starts_with(path))
    }

    /// Only the `nearby` settings are frozen, so that a job can still move or delete a directory further down.
    fn freeze(&mut self, nearby: &BTreeSet<SettingsPath>, sandbox: Sandbox) {
        let mut frozen: Vec<_> = nearby.iter().flat_map(|setting| self.to_freeze(setting)).collect();
        if let Sandbox::Own(own) = sandbox {
            let is_setting = |path: &PathBuf| nearby.iter().any(|setting| setting.path.starts_with(path));
            let closed = own.unwritable.iter().map(|name| self.writable.cwd.join(name));
            frozen.extend(closed.filter(|path| is_setting(path) && !self.writable.needs_all_of(path)));
        }
        frozen.retain(|path| !path.is_symlink());
        paths::keep_outermost(&mut frozen);
        let is_enforced = match sandbox {
            Sandbox::Own(_) => true,
            Sandbox::Os => !frozen.is_empty() && os::confine::can_mount(),
            Sandbox::Nothing => false,
        };
        if is_enforced {
            self.enforced =
                frozen.iter().filter_map(|path| Some((path.clone(), identity(path.parent()?)?))).collect();
        }
        self.frozen = frozen;
    }

    fn to_freeze(&self, SettingsPath { path, owner, kind }: &SettingsPath) -> Vec<PathBuf> {
        let has_files = self.below(path).next().is_some();
        let is_used = has_files || (owner.ends_with(".git") && path.is_dir());
        // A sandbox has only so much time for each command, and a repository may have many of these.
        let is_inner = owner.ancestors().skip(1).any(|it| it.ends_with(".git"));
        let claude = owner.join(".claude");
        if path.starts_with(&claude) && has_files && !self.writable.needs_all_of(&claude) {
            // The user's own Claude Code replaces a file in this directory whenever it is allowed something.
            vec![claude]
        } else if !is_used || is_inner || *kind == SettingKind::GitPointer {
            Vec::new()
        } else if path.ends_with(".husky") {
            entries(path).filter(|entry| !is_huskys_own(entry)).collect()
        } else {
            vec![path.clone()]
        }
    }

    /// Takes over what an `other` job noted earlier. That job may have added a setting since, which would
    /// otherwise be put back after it has been undone.
    pub fn adopt(&mut self, other: &Self) {
        for SettingsPath { path, .. } in other.settings.intersection(&self.settings) {
            if other.below(path).chain(self.below(path)).next().is_none() || other.was_read_only(path) {
                continue;
            }
            self.files.retain(|file, _| !file.starts_with(path) || other.was_read_only(file));
            let unprotected = other.below(path).filter(|(file, _)| !other.was_read_only(file));
            self.files.extend(unprotected.map(|(file, noted)| (file.clone(), noted.clone())));
        }
    }

    /// Whether the job cannot have changed `path`.
    pub fn was_read_only(&self, path: &Path) -> bool {
        let is_in_place = |frozen: &Path, was| frozen.parent().and_then(identity) == Some(was);
        self.enforced.iter().any(|(frozen, was)| path.starts_with(frozen) && is_in_place(frozen, *was))
    }

    /// Whether the `file` at `path`, in `setting`, can run something that it could not before.
    pub fn has_changed(&self, setting: &SettingsPath, path: &Path, file: &fs::Metadata) -> bool {
        let (was, stamp) = (self.files.get(path), FileStamp::of(file));
        // A setting that was not found before may only have been moved, or been too far down.
        let is_old = !self.settings.contains(setting) && stamp.changed_at < self.began_at;
        if was.map_or(is_old, |was| was.stamp == stamp) {
            return false;
        }
        let now = FileContent::of(path, file);
        match (setting.kind, was.map(|it| &it.content), now.text()) {
            (_, Some(was), _) if *was == now && now != FileContent::Unknown => false,
            (SettingKind::GitConfig, was, Some(now)) => {
                !was.map_or(Some(""), FileContent::text).is_some_and(|was| git_config::run_the_same(was, now))
            }
            (SettingKind::GitPointer, None, Some(now)) => {
                !self.is_gits_own_pointer(&setting.owner, now.trim_end())
            }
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
}

/// Whether `path` is in the directory that husky writes again in each `npm install`.
pub(super) fn is_huskys_own(path: &Path) -> bool {
    path.ancestors().any(|it| it.ends_with(".husky/_"))
}

fn identity(path: &Path) -> Option<DirectoryId> {
    let file =
        path.symlink_metadata().ok().filter(|_| paths::resolve(path).is_some_and(|real| real == path))?;
    Some((os::files::inode(&file), file.created().ok()))
}

//! Writes in a directory that jobs can write too, without following their links out of it.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use cap_std::{
    ambient_authority,
    fs::{Dir, OpenOptions},
};
use laneway_core::model::check::is_inner_path;
use walkdir::DirEntry;

use crate::os;

/// A directory, in which every method takes a relative name.
///
/// A change that fails is only logged. Whatever a job has left in the way must not fail the jobs after it, and a
/// tool fetches what it misses or says so.
pub struct ToolDir {
    path: PathBuf,
    dir: Dir,
}

/// What [`ToolDir::mirror`] does with one of the user's files or directories.
#[derive(Clone, Copy)]
pub enum MirrorMode {
    /// Links to what a tool never changes, or replaces by renaming.
    Link,
    /// Copies a file that a tool writes to.
    Copy,
    /// Goes into a directory that a tool adds to.
    Enter,
    Skip,
}

impl ToolDir {
    pub fn open(path: &Path) -> io::Result<Self> {
        let path = dunce::canonicalize(path)?;
        Ok(Self { dir: Dir::open_ambient_dir(&path, ambient_authority())?, path })
    }

    pub fn create(path: &Path) -> io::Result<Self> {
        Self::open(path).or_else(|_| fs::create_dir_all(path).and_then(|()| Self::open(path)))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn join(&self, name: impl AsRef<Path>) -> PathBuf {
        self.path.join(name)
    }

    pub fn has(&self, name: &Path) -> bool {
        self.dir.symlink_metadata(name).is_ok()
    }

    pub fn is_as_new_as(&self, original: &Path, name: &Path) -> bool {
        let ours = self.dir.symlink_metadata(name).and_then(|ours| ours.modified());
        let theirs = fs::metadata(original).and_then(|theirs| theirs.modified());
        ours.is_ok_and(|ours| theirs.is_ok_and(|theirs| theirs <= ours.into_std()))
    }

    pub fn remove(&self, name: &Path) {
        let _ = self.dir.remove_file(name).or_else(|_| self.dir.remove_dir_all(name));
    }

    pub fn make_directory(&self, name: &Path) {
        self.try_creating_parents(name, || self.dir.create_dir_all(name));
    }

    /// Makes `name` a link to `original`, if that exists and the tool has nothing of its own there.
    pub fn link(&self, original: &Path, name: &Path) {
        let has_own = self.dir.symlink_metadata(name).is_ok_and(|it| !it.is_symlink());
        // A name can come from a lock file, and is joined to the user's directory as well as to ours.
        if is_inner_path(name) && !has_own {
            self.force_link(original, name);
        }
    }

    /// Makes `name` a link to `original` if that exists, and otherwise removes it.
    pub fn force_link(&self, original: &Path, name: &Path) {
        let is_wanted = original.exists();
        if is_wanted && self.dir.read_link_contents(name).is_ok_and(|target| target == original) {
            return;
        }
        self.remove(name);
        if is_wanted {
            self.try_creating_parents(name, || os::link_in(&self.dir, original, name));
        }
    }

    /// Copies the file `original` to `name`, unless that is newer.
    pub fn copy(&self, original: &Path, name: &Path) {
        let theirs = fs::metadata(original).ok().filter(|it| it.is_file() && is_inner_path(name));
        if let Some(theirs) = theirs.filter(|_| !self.is_as_new_as(original, name)) {
            let fill = |file: &mut fs::File| io::copy(&mut fs::File::open(original)?, file).map(drop);
            self.replace(name, Some(theirs.permissions()), fill);
        }
    }

    pub fn write(&self, name: &Path, text: &str) {
        self.write_like(&self.join(name), name, text);
    }

    /// Writes `text` to `name` with the permissions of the file `original`.
    pub fn write_like(&self, original: &Path, name: &Path, text: &str) {
        let permissions = fs::metadata(original).ok().map(|it| it.permissions());
        self.replace(name, permissions, |file| file.write_all(text.as_bytes()));
    }

    /// Brings what is in the user's directory `original` into `name`. `choose` says how.
    pub fn mirror(&self, original: &Path, name: &Path, choose: impl Fn(&DirEntry) -> MirrorMode) {
        let mut entries = walkdir::WalkDir::new(original).min_depth(1).into_iter();
        while let Some(entry) = entries.next() {
            let Ok(entry) = entry else { continue };
            let Ok(rest) = entry.path().strip_prefix(original) else { continue };
            match choose(&entry) {
                MirrorMode::Enter => continue,
                MirrorMode::Link => self.link(entry.path(), &name.join(rest)),
                MirrorMode::Copy => self.copy(entry.path(), &name.join(rest)),
                MirrorMode::Skip => {}
            }
            if entry.file_type().is_dir() {
                entries.skip_current_dir();
            }
        }
    }

    /// Makes the directories of `original` in `name`, and does `how` with each file.
    pub fn mirror_files(&self, original: &Path, name: &Path, how: MirrorMode) {
        self.mirror(original, name, |entry| if entry.file_type().is_dir() { MirrorMode::Enter } else { how });
    }

    /// Links to all that is `depth` directories deep in `original`, where 1 means its own entries.
    pub fn link_entries(&self, original: &Path, name: &Path, depth: usize) {
        let mode = |it: &DirEntry| if it.depth() < depth { MirrorMode::Enter } else { MirrorMode::Link };
        self.mirror(original, name, mode);
    }

    /// Makes `name` a directory like `original`, with a link for each file, whole or not at all.
    pub fn link_files(&self, original: &Path, name: &Path) {
        if self.has(name) {
            return;
        }
        let draft = draft_beside(name);
        self.mirror_files(original, &draft, MirrorMode::Link);
        if self.dir.rename(&draft, &self.dir, name).is_err() {
            self.remove(&draft);
        }
    }

    /// Renames a new file into place, since a tool may be reading the old one, or it may be a hard link.
    fn replace(
        &self,
        name: &Path,
        permissions: Option<fs::Permissions>,
        fill: impl Fn(&mut fs::File) -> io::Result<()>,
    ) {
        let draft = draft_beside(name);
        self.try_creating_parents(name, || {
            let mut file =
                self.dir.open_with(&draft, OpenOptions::new().write(true).create_new(true))?.into_std();
            let written = fill(&mut file)
                .and_then(|()| permissions.clone().map_or(Ok(()), |it| file.set_permissions(it)))
                .and_then(|()| self.dir.rename(&draft, &self.dir, name));
            if written.is_err() {
                self.remove(&draft);
            }
            written
        });
    }

    /// Tries `change`, and again with the directories above `name` if those are missing.
    fn try_creating_parents(&self, name: &Path, change: impl Fn() -> io::Result<()>) {
        let done = change().or_else(|error| {
            let parent = name.parent().filter(|_| error.kind() == io::ErrorKind::NotFound).ok_or(error)?;
            self.dir.create_dir_all(parent).and_then(|()| change())
        });
        if let Err(error) = done {
            tracing::debug!(path = ?self.join(name), %error, "a tool's file could not be prepared");
        }
    }
}

fn draft_beside(name: &Path) -> PathBuf {
    name.with_file_name(format!(".laneway-{}", uuid::Uuid::new_v4()))
}

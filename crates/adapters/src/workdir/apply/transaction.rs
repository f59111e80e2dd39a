//! Replaces a checkout's files together.
//!
//! The new files are written beside the checkout first, so a full disk stops it before anything has changed. Then
//! each old file is moved out and its successor in. The old ones are kept until the end, which shows whether
//! anybody saved one meanwhile, and lets a failure or a crash be taken back.

use std::{
    fs::{self, File},
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use filetime::FileTime;
use laneway_core::{Error, Result};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use tempfile::TempPath;

use crate::{
    disk::{delete, has_plain_parents, if_found, in_parallel, load_json, save_json},
    os::{self, files::path_of},
};

#[derive(Debug, PartialEq, Eq)]
pub(super) enum WriteOutcome {
    Written,
    /// Somebody changed one of the files, and nothing was written.
    SavedMeanwhile,
}

/// One replacement of files. It is saved as its own journal in Laneway's home, where no worker can forge one.
#[derive(Serialize, Deserialize)]
pub(super) struct Transaction {
    journal: PathBuf,
    root: PathBuf,
    /// Holds the new files and the old ones, on the checkout's own disk.
    directory: PathBuf,
    steps: Vec<FileStep>,
}

/// What happens to one name.
#[derive(Serialize, Deserialize)]
pub(super) struct FileStep {
    /// The name as bytes, since it need not be text.
    name: Vec<u8>,
    #[serde(rename = "has_successor")]
    writes_file: bool,
    old: Option<FileVersion>,
    new: Option<FileVersion>,
}

/// What tells a file from its other versions, and stays the same when it is moved.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
struct FileVersion {
    written: (i64, u32),
    size: u64,
    inode: u64,
}

impl FileStep {
    /// A step that replaces or deletes the file `name` in `root`, as that is now.
    pub fn new(root: &Path, name: &Path, writes_file: bool) -> Self {
        // What lies behind a link is not this name's file.
        let old = FileVersion::at(&root.join(name)).filter(|_| has_plain_parents(root, name));
        Self { name: name.as_os_str().as_encoded_bytes().into(), writes_file, old, new: None }
    }

    pub fn replaces_a_file(&self) -> bool {
        self.old.is_some()
    }
}

impl Transaction {
    pub fn begin(journal: &Path, root: &Path) -> Result<Self> {
        let holder = Some(root.join(".git")).filter(|git| git.is_dir()).unwrap_or_else(|| root.to_owned());
        let directory = holder.join(format!(".laneway-{}", uuid::Uuid::new_v4().simple()));
        let transaction = Self { journal: journal.into(), root: root.into(), directory, steps: Vec::new() };
        transaction.save()?;
        Ok(transaction)
    }

    /// Takes back the transaction that a crash left in `journal`, if there is one.
    pub fn recover(journal: &Path) -> Result<()> {
        if_found(load_json(journal)).map_err(Error::io("read", journal))?.map_or(Ok(()), Self::roll_back)
    }

    /// Where the successors must be written, under their names.
    pub fn new_files(&self) -> PathBuf {
        self.directory.join("new")
    }

    pub fn commit(mut self, steps: Vec<FileStep>) -> Result<WriteOutcome> {
        self.steps = steps;
        let outcome = self.sync_new_files().and_then(|()| self.swap());
        if outcome == Ok(WriteOutcome::Written) {
            self.end()?
        } else {
            self.roll_back()?
        }
        outcome
    }

    /// Puts every old file back that has been moved out.
    pub fn roll_back(self) -> Result<()> {
        for step in &self.steps {
            let path = self.path(step);
            if step.new.is_some() && FileVersion::at(&path) == step.new {
                fs::remove_file(&path).map_err(Error::io("take back", &path))?;
                self.remove_empty_parents(&path);
            }
        }
        for (index, step) in self.steps.iter().enumerate() {
            let (old, mut path) = (self.old_file(index), self.path(step));
            if old.symlink_metadata().is_err() {
                continue;
            }
            // Somebody has saved a file of that name since, and neither version may be lost.
            while path.symlink_metadata().is_ok() {
                path.as_mut_os_string().push(".orig");
            }
            move_in(&old, &path).map_err(Error::io("put back", &path))?;
        }
        self.end()
    }

    /// Makes the new files last, and notes them in the journal.
    fn sync_new_files(&mut self) -> Result<()> {
        let (new_files, root) = (self.new_files(), &self.root);
        let sync_one = |step: &mut FileStep| {
            let name = path_of(&step.name);
            let (new, old) = (new_files.join(&name), root.join(&name).symlink_metadata());
            let sync = || {
                let metadata = new.symlink_metadata()?;
                if metadata.is_file() {
                    let file = File::options().write(true).open(&new)?;
                    if let Some(old) = old.ok().filter(|old| old.is_file()) {
                        file.set_permissions(os::files::inherited_permissions(&old, &metadata))?;
                    }
                    file.sync_data()?;
                }
                Ok::<_, io::Error>(FileVersion::at(&new))
            };
            step.new = sync().map_err(Error::io("write", &root.join(&name)))?;
            Ok::<_, Error>(())
        };
        let steps = self.steps.par_iter_mut().filter(|step| step.writes_file);
        in_parallel(|| steps.try_for_each(sync_one))?;
        fs::create_dir_all(self.directory.join("old")).map_err(Error::io("make", &self.directory))?;
        self.save()
    }

    fn swap(&self) -> Result<WriteOutcome> {
        // Deletions go first, since a new file may need the name of a directory that they empty.
        let mut steps: Vec<_> = self.steps.iter().enumerate().collect();
        steps.sort_by_key(|(_, step)| step.writes_file);
        for &(index, step) in &steps {
            match self.swap_one(index, step) {
                Ok(()) => {}
                Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::AlreadyExists) => {
                    return Ok(WriteOutcome::SavedMeanwhile);
                }
                Err(error) => return Err(Error::io("write", &self.path(step))(error)),
            }
        }
        let is_intact = steps.iter().all(|(index, step)| FileVersion::at(&self.old_file(*index)) == step.old);
        Ok(if is_intact { WriteOutcome::Written } else { WriteOutcome::SavedMeanwhile })
    }

    fn swap_one(&self, index: usize, step: &FileStep) -> io::Result<()> {
        let (name, path) = (path_of(&step.name), self.path(step));
        if step.old.is_none() && !step.writes_file {
            return Ok(());
        }
        if !has_plain_parents(&self.root, &name) {
            return Err(ErrorKind::AlreadyExists.into());
        }
        if step.old.is_some() {
            fs::rename(&path, self.old_file(index))?;
        }
        if step.writes_file {
            return move_in(&self.new_files().join(name), &path);
        }
        self.remove_empty_parents(&path);
        Ok(())
    }

    fn remove_empty_parents(&self, path: &Path) {
        let mut parents = path.ancestors().skip(1).take_while(|parent| *parent != self.root);
        // The first that holds anything ends it.
        let _ = parents.try_for_each(fs::remove_dir);
    }

    fn end(&self) -> Result<()> {
        let sync = |()| os::sync_directory(&self.journal.with_file_name(""));
        fs::remove_file(&self.journal).and_then(sync).map_err(Error::io("delete", &self.journal))?;
        if let Err(error) = delete(&self.directory) {
            tracing::warn!("cannot delete {}: {error}", self.directory.display());
        }
        Ok(())
    }

    fn save(&self) -> Result<()> {
        save_json(&self.journal, self).map_err(Error::io("write", &self.journal))
    }

    fn path(&self, step: &FileStep) -> PathBuf {
        self.root.join(path_of(&step.name))
    }

    fn old_file(&self, index: usize) -> PathBuf {
        self.directory.join("old").join(index.to_string())
    }
}

impl FileVersion {
    /// The identity of the file or link at `path`, if there is one.
    fn at(path: &Path) -> Option<Self> {
        let file = path.symlink_metadata().ok().filter(|file| !file.is_dir())?;
        let time = FileTime::from_last_modification_time(&file);
        let written = (time.unix_seconds(), time.nanoseconds());
        Some(Self { written, size: file.len(), inode: os::files::inode(&file) })
    }
}

/// Moves a file to `to`, unless there is one already. A directory there gives way if it holds no file.
fn move_in(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to.with_file_name(""))?;
    let walk = walkdir::WalkDir::new(to).follow_root_links(false).contents_first(true);
    for directory in walk.into_iter().flatten().filter(|entry| entry.file_type().is_dir()) {
        fs::remove_dir(directory.path())?;
    }
    let mut file = TempPath::try_from_path(from)?;
    file.disable_cleanup(true);
    file.persist_noclobber(to).map_err(|error| error.error)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;

    use super::*;

    type Files = BTreeMap<String, String>;

    fn write(root: &Path, files: &Files) {
        for (name, text) in files {
            fs::create_dir_all(root.join(name).with_file_name("")).unwrap();
            fs::write(root.join(name), text).unwrap();
        }
    }

    fn read(root: &Path) -> Files {
        let files =
            walkdir::WalkDir::new(root).into_iter().flatten().filter(|entry| entry.file_type().is_file());
        let name = |path: &Path| path.strip_prefix(root).unwrap().display().to_string();
        files.map(|entry| (name(entry.path()), fs::read_to_string(entry.path()).unwrap())).collect()
    }

    /// Few names, so that files and directories often trade places.
    fn files() -> impl Strategy<Value = Files> {
        prop::collection::btree_map("[ab](/[ab]){0,2}", "[xy]{1,2}", 0..6).prop_map(|mut files| {
            let names: Vec<_> = files.keys().cloned().collect();
            files.retain(|name, _| !names.iter().any(|other| other.starts_with(&format!("{name}/"))));
            files
        })
    }

    proptest! {
        #![proptest_config(crate::fixed_cases(60))]

        #[test]
        fn a_crash_after_any_step_is_taken_back_and_no_crash_writes_all(
            old in files(),
            new in files(),
            crash in prop::option::of(0..8usize),
        ) {
            let scratch = tempfile::tempdir().unwrap();
            let (root, journal) = (scratch.path().join("root"), scratch.path().join("journal"));
            fs::create_dir(&root).unwrap();
            write(&root, &old);
            let names = old.keys().filter(|name| !new.contains_key(*name)).chain(new.keys());
            let steps: Vec<_> = names.map(|name| FileStep::new(&root, name.as_ref(), new.contains_key(name))).collect();
            let mut transaction = Transaction::begin(&journal, &root).unwrap();
            write(&transaction.new_files(), &new);
            if let Some(count) = crash {
                transaction.steps = steps;
                transaction.sync_new_files().unwrap();
                for (index, step) in transaction.steps.iter().enumerate().take(count) {
                    transaction.swap_one(index, step).unwrap();
                }
                Transaction::recover(&journal).unwrap();
                prop_assert_eq!(read(&root), old);
            } else {
                prop_assert_eq!(transaction.commit(steps), Ok(WriteOutcome::Written));
                prop_assert_eq!(read(&root), new);
            }
            prop_assert!(!journal.exists());
        }
    }

    #[test]
    fn a_file_that_was_saved_meanwhile_stays_and_nothing_else_changes() {
        let scratch = tempfile::tempdir().unwrap();
        let (root, journal) = (scratch.path().join("root"), scratch.path().join("journal"));
        let files = |a: &str, z: &str| Files::from([("a".into(), a.into()), ("z".into(), z.into())]);
        write(&root, &files("old", "old"));
        let steps = ["a", "z"].map(|name| FileStep::new(&root, name.as_ref(), true)).into();
        let transaction = Transaction::begin(&journal, &root).unwrap();
        write(&transaction.new_files(), &files("new", "new"));
        fs::write(root.join("z"), "the user's").unwrap();
        assert_eq!(transaction.commit(steps), Ok(WriteOutcome::SavedMeanwhile));
        assert_eq!(read(&root), files("old", "the user's"));
    }
}

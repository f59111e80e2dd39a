//! Sets aside the changes to a worktree that no diff holds, to see whether the checks pass without them.
//!
//! A verdict is about what `apply` brings to the checkout, and that is the diff alone.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use laneway_core::{Error, Result};

use super::{Slot, manifest::Manifest, mirror::copy_file};
use crate::{
    disk::{delete, has_plain_parents, if_found, load_json, lock_blocking, open_lock, save_json},
    os,
};

const DIRECTORY: &str = "aside";
/// Lists the names that are set aside, each with whether the worktree had anything there.
const LIST: &str = "list.json";

/// The lock that is held while files are aside, which tells that from a crash.
const LOCK: &str = "aside.lock";
/// The directory of the files that checks have added, until the slot's next worktree. A person may have saved one
/// meanwhile.
const ADDED_BY_CHECKS: &str = "added-during-checks";

/// Files that are aside. Dropping it puts them back.
pub(in crate::workdir) struct SetAsideFiles<'a> {
    pub names: Vec<PathBuf>,
    slot: &'a Slot,
    _lock: File,
}

impl Drop for SetAsideFiles<'_> {
    fn drop(&mut self) {
        // If that fails, it is tried again before the worktree is next read, and reported then.
        let _ = put_back(self.slot);
    }
}

/// Gives the worktree what the checkout at `root` has at `names`.
pub(super) fn set_aside<'a>(
    slot: &'a Slot,
    root: &Path,
    manifest: &Manifest,
    names: Vec<PathBuf>,
) -> Result<SetAsideFiles<'a>> {
    let guard = SetAsideFiles { names, slot, _lock: lock_blocking(&slot.meta_path(LOCK))? };
    let aside = slot.meta_path(DIRECTORY);
    let names = guard.names.iter().filter(|name| has_plain_parents(&slot.files, name));
    let list: Vec<_> = names.map(|name| (name, slot.files.join(name).symlink_metadata().is_ok())).collect();
    let set = || {
        fs::create_dir_all(&aside)?;
        let bytes: Vec<_> =
            list.iter().map(|(name, is_there)| (name.as_os_str().as_encoded_bytes(), is_there)).collect();
        save_json(&aside.join(LIST), &bytes)?;
        for (index, (name, _)) in list.iter().enumerate().filter(|(_, (_, is_there))| *is_there) {
            fs::rename(slot.files.join(name), aside.join(index.to_string()))?;
            for new in name.ancestors().skip(1).take_while(|parent| manifest.find(parent).is_none()) {
                // It stays if there is anything else in it.
                let _ = fs::remove_dir(slot.files.join(new));
            }
        }
        let mut known = list.iter().filter(|(name, _)| manifest.stamp(name).is_some());
        known.try_for_each(|(name, _)| copy_original(root, &slot.files, name))
    };
    set().map(|()| guard).map_err(Error::io("set files aside in", &slot.files))
}

/// Puts back what a crash or a failure has left aside.
pub(super) fn recover(slot: &Slot) -> Result<()> {
    if !slot.meta_path(DIRECTORY).exists() {
        return Ok(());
    }
    let lock = open_lock(&slot.meta_path(LOCK))?;
    lock.try_lock().map_or(Ok(()), |()| put_back(slot))
}

/// Takes the files `names`, which are no part of the work, out of the worktree.
pub(super) fn take_out<'a>(slot: &Slot, names: impl Iterator<Item = &'a PathBuf>) {
    for name in names.filter(|name| has_plain_parents(&slot.files, name)) {
        let kept = slot.meta_path(ADDED_BY_CHECKS).join(name);
        // One that stays is reported as the worker's, for all to see.
        if has_plain_parents(&slot.meta_path(ADDED_BY_CHECKS), name)
            && fs::create_dir_all(kept.with_file_name("")).is_ok()
        {
            let _ = fs::rename(slot.files.join(name), kept);
        }
    }
}

/// Undoes [`set_aside`], however far that had got. Does nothing if no files are aside.
fn put_back(slot: &Slot) -> Result<()> {
    let aside = slot.meta_path(DIRECTORY);
    let list = if_found(load_json::<Vec<(Vec<u8>, bool)>>(&aside.join(LIST)));
    let Some(list) = list.map_err(Error::io("read", &aside))? else { return Ok(()) };
    let put = || {
        for (index, (name, was_there)) in list.iter().enumerate() {
            let (name, kept) = (os::files::path_of(name), aside.join(index.to_string()));
            let (path, is_aside) = (slot.files.join(&name), kept.symlink_metadata().is_ok());
            if !has_plain_parents(&slot.files, &name) || (*was_there && !is_aside) {
                continue;
            }
            delete(&path)?;
            if is_aside {
                fs::create_dir_all(path.with_file_name("")).and_then(|()| fs::rename(kept, path))?;
            }
        }
        delete(&aside)
    };
    put().map_err(Error::io("put files back in", &slot.files))
}

/// Deletes what is left of the slot's last worktree.
pub(super) fn discard(slot: &Slot) -> Result<()> {
    let paths = [DIRECTORY, ADDED_BY_CHECKS].map(|name| slot.meta_path(name));
    paths.iter().try_for_each(|path| delete(path).map_err(Error::io("delete", path)))
}

fn copy_original(root: &Path, files: &Path, name: &Path) -> io::Result<()> {
    let source = root.join(name).symlink_metadata().ok();
    let Some(source) = source.filter(|it| !it.is_dir()) else { return Ok(()) };
    fs::create_dir_all(files.join(name).with_file_name(""))?;
    copy_file(root, files, name, &source, true)
}

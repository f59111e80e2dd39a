//! Sets aside the changes to a worktree that no diff holds, to see whether the checks pass without them.
//!
//! A verdict is about what `apply` brings to the checkout, and that is the diff alone.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use laneway_core::Error;

use super::{Slot, manifest::Manifest, mirror::copy_file};
use crate::{files, os, workbench::delete};

const DIRECTORY: &str = "aside";
/// Lists the names that are set aside, each with whether the worktree had anything there.
const LIST: &str = "list.json";

/// Gives the worktree what the checkout at `root` has at `names`, until [`put_back`].
pub(super) fn set_aside(
    slot: &Slot,
    root: &Path,
    manifest: &Manifest,
    names: &[PathBuf],
) -> Result<(), Error> {
    let aside = slot.note(DIRECTORY);
    let names = names.iter().filter(|name| is_real(&slot.files, name));
    let list: Vec<_> = names.map(|name| (name, slot.files.join(name).symlink_metadata().is_ok())).collect();
    let set = || {
        fs::create_dir_all(&aside)?;
        let bytes: Vec<_> =
            list.iter().map(|(name, is_there)| (name.as_os_str().as_encoded_bytes(), is_there)).collect();
        files::save_synced(&aside.join(LIST), &bytes)?;
        for (index, (name, _)) in list.iter().enumerate().filter(|(_, (_, is_there))| *is_there) {
            fs::rename(slot.files.join(name), aside.join(index.to_string()))?;
        }
        let mut known = list.iter().filter(|(name, _)| manifest.stamp(name).is_some());
        known.try_for_each(|(name, _)| restore(root, &slot.files, name))
    };
    set().map_err(Error::io("set files aside in", &slot.files))
}

/// Undoes [`set_aside`], however far that had got. Does nothing if no files are aside.
pub(super) fn put_back(slot: &Slot) -> Result<(), Error> {
    let aside = slot.note(DIRECTORY);
    let list: Vec<(Vec<u8>, bool)> = match files::load(&aside.join(LIST)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        loaded => loaded.map_err(Error::io("read", &aside))?,
    };
    let put = || {
        for (index, (name, was_there)) in list.iter().enumerate() {
            let (name, kept) = (os::files::path_of(name), aside.join(index.to_string()));
            let (path, is_aside) = (slot.files.join(&name), kept.symlink_metadata().is_ok());
            if !is_real(&slot.files, &name) || (*was_there && !is_aside) {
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

/// Deletes what a crash has left aside of the slot's last worktree.
pub(super) fn discard(slot: &Slot) -> Result<(), Error> {
    let aside = slot.note(DIRECTORY);
    delete(&aside).map_err(Error::io("delete", &aside))
}

fn restore(root: &Path, files: &Path, name: &Path) -> io::Result<()> {
    let Some(source) = root.join(name).symlink_metadata().ok().filter(|it| !it.is_dir()) else {
        return Ok(());
    };
    fs::create_dir_all(files.join(name).with_file_name(""))?;
    copy_file(root, files, name, &source, true)
}

/// Whether no link or file stands on the way to `name`. The job's commands could have put one there.
fn is_real(top: &Path, name: &Path) -> bool {
    let mut parents = name.ancestors().skip(1);
    parents.all(|parent| top.join(parent).symlink_metadata().map_or(true, |it| it.is_dir()))
}

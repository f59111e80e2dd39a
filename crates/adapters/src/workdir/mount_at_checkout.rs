//! Shows a check the worktree at the checkout's path.
//!
//! The worktree itself cannot be mounted there, since its git directory and its links to large files lead into the
//! checkout. So a directory of links to the worktree is, with those parts of the checkout mounted inside it.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use super::worktree::Slot;
use crate::{
    disk::delete,
    os::{self, Mount},
    paths::dir_entries,
};

/// Makes the directory of links for `slot` as it is now, and gives the mounts that put it over `checkout`.
pub(super) fn prepare(slot: &Slot, checkout: &Path) -> io::Result<Vec<Mount>> {
    let overlay = slot.meta_path("overlay");
    let shared: Vec<_> = slot.state.shared.iter().filter(|name| checkout.join(name).exists()).collect();
    delete(&overlay)?;
    link_entries(&slot.files, &overlay, Path::new(""), &shared)?;
    let mut mounts = Vec::new();
    for name in shared {
        let (from, to) = (checkout.join(name), overlay.join(name));
        fs::create_dir_all(to.with_file_name(""))?;
        if from.is_dir() {
            fs::create_dir(&to)?;
        } else {
            File::create_new(&to)?;
        }
        mounts.push(Mount::Bind { from, to });
    }
    mounts.push(Mount::Bind { from: overlay, to: checkout.to_owned() });
    Ok(mounts)
}

/// Links what is in the worktree's `directory`, and goes into those directories that hold anything `shared`.
fn link_entries(files: &Path, overlay: &Path, directory: &Path, shared: &[&PathBuf]) -> io::Result<()> {
    fs::create_dir_all(overlay.join(directory))?;
    for entry in dir_entries(&files.join(directory)) {
        let name = directory.join(entry.file_name());
        match shared.iter().find(|shared| shared.starts_with(&name)) {
            Some(shared) if **shared == name => {}
            Some(_) => link_entries(files, overlay, &name, shared)?,
            None => os::files::symlink(entry.path(), overlay.join(name))?,
        }
    }
    Ok(())
}

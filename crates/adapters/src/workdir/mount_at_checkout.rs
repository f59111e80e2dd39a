//! Shows a check the worktree at the checkout's path.
//!
//! The worktree itself cannot be mounted there, since its git directory and its links to large files lead into the
//! checkout. So a directory of links to the worktree is, with those parts of the checkout mounted inside it.

use std::{
    collections::HashSet,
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
    let mut missing: HashSet<_> =
        dir_entries(&files.join(directory)).map(|entry| entry.file_name()).collect();
    let holds_shared = |name: &Path| shared.iter().find(|shared| shared.starts_with(name));
    // Making a link takes ten times as long as reading one, so those of the last check stay if they are still right.
    for entry in dir_entries(&overlay.join(directory)) {
        let name = directory.join(entry.file_name());
        let is_right =
            holds_shared(&name).is_none() && entry.path().read_link().is_ok_and(|to| to == files.join(&name));
        if !(is_right && missing.remove(&entry.file_name())) {
            delete(&entry.path())?;
        }
    }
    for name in missing.iter().map(|part| directory.join(part)) {
        match holds_shared(&name) {
            Some(shared) if **shared == name => {}
            Some(_) => link_entries(files, overlay, &name, shared)?,
            None => os::files::symlink(files.join(&name), overlay.join(&name))?,
        }
    }
    Ok(())
}

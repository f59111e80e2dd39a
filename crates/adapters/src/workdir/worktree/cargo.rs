//! Keeps a slot's Cargo builds warm, and right.
//!
//! A target directory is the slot's own, where every other ignored file is reset to the checkout's. The checkout's
//! has its own paths compiled in, so none of that is copied. Cargo decides by the sources' times what to build
//! again, so those have to show what has changed.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use super::manifest::entries;
use crate::{
    disk::delete,
    workdir::file_kind::{CARGO_TARGET_FILE, is_binary},
};

/// The parts of a profile's directory that Cargo checks before it uses them. It links the rest from these.
const CARGO_VERIFIED: [&str; 5] = [".cargo-lock", ".fingerprint", "build", "deps", "incremental"];

/// Leaves in `target` only what Cargo checks.
pub(super) fn prune_target(target: &Path) -> io::Result<()> {
    split_verified(target, 0)?.1.iter().try_for_each(|path| delete(path))
}

/// Whether a file that has just been copied to `path`, in a slot that has been built in, must get the present time.
/// The checkout's may be older than the slot's last build of another version.
///
/// An ignored binary is some other build's output, and looking new would keep that from being built again.
pub(super) fn needs_new_mtime(path: &Path, is_in_package: bool, is_ignored: bool) -> bool {
    is_source(path) || (is_in_package && !(is_ignored && is_binary(path)))
}

/// Whether `copy` is Rust source that is the same as `original`, as once a job's work has been applied. It keeps
/// its time then, and what was built from it stays fresh.
pub(super) fn is_same_source(original: &Path, copy: &Path) -> bool {
    let read = |path: &Path| Some((path.metadata().ok()?.permissions(), fs::read(path).ok()?));
    is_source(copy) && read(original).is_some_and(|original| Some(original) == read(copy))
}

fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "rs")
}

/// What Cargo checks in a target directory, and the rest. Profiles are at its top, or under a platform's name.
fn split_verified(directory: &Path, depth: usize) -> io::Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    let (mut checked, mut rest) = (Vec::new(), Vec::new());
    let is_profile = directory.join(CARGO_VERIFIED[0]).exists();
    for (name, entry) in entries(directory)? {
        let path = directory.join(&name);
        let own: &[&str] = if is_profile { &CARGO_VERIFIED } else { &[CARGO_TARGET_FILE, "CACHEDIR.TAG"] };
        if own.iter().any(|own| name == *own) && !entry.is_symlink() {
            checked.push(path);
        } else if entry.is_dir() && !is_profile && depth < 2 {
            let (inner, inner_rest) = split_verified(&path, depth + 1)?;
            rest.extend(if inner.is_empty() { vec![path] } else { inner_rest });
            checked.extend(inner);
        } else {
            rest.push(path);
        }
    }
    Ok((checked, rest))
}

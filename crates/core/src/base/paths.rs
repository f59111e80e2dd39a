//! Paths, worked out without the file system.

use std::path::{Component, Path, PathBuf};

/// `path` with each `..` worked out, whatever the directory before it has become.
pub fn without_parents(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut path, part| {
        match part {
            Component::ParentDir => drop(path.pop()),
            _ => path.push(part),
        }
        path
    })
}

/// The path `inner` below `top`. Joining an empty path would add a slash.
pub fn below(top: &Path, inner: &Path) -> PathBuf {
    top.components().chain(inner.components()).collect()
}

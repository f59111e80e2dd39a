//! Paths, worked out without the file system.

use std::path::{Component, Path, PathBuf};

/// `path` with each `..` worked out, whatever the directory before it has become.
pub fn resolve_dot_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(plain.pop()),
            _ => plain.push(part),
        }
    }
    plain
}

/// The path `inner` below `top`. Joining an empty path would add a slash.
pub fn join_inner(top: &Path, inner: &Path) -> PathBuf {
    top.components().chain(inner.components()).collect()
}

//! A stand-in for a directory in which an agent keeps both its state and the user's settings.
//!
//! Agents make lock files and drafts right beside their settings, and an OS sandbox cannot allow the one without the
//! other. So a confined agent gets a directory of links to the real entries. It can do what it likes to the
//! links, which nothing else reads, and can write through only those that lead to state.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use super::agent::AgentHome;

use crate::paths::entries;

/// Builds the mirror of `real` at `mirror`, and gives the real paths that must be writable.
pub fn build(home: &AgentHome, real: &Path, mirror: &Path) -> io::Result<Vec<PathBuf>> {
    for directory in home.shared.iter().filter(|path| path.ends_with('/')) {
        fs::create_dir_all(real.join(directory))?;
    }

    let is_open = |inner: &Path| {
        let holds = |path: &str| Path::new(path).parent().is_some_and(|it| it.starts_with(inner));
        home.throwaway.iter().any(|path| inner == Path::new(path) || holds(path))
            || home.shared.iter().any(|it| holds(it))
    };
    link_entries(real, mirror, Path::new(""), &is_open)?;
    Ok(home.shared.iter().map(|path| real.join(path)).filter(|path| path.exists()).collect())
}

fn link_entries(real: &Path, mirror: &Path, inner: &Path, is_open: &dyn Fn(&Path) -> bool) -> io::Result<()> {
    fs::create_dir_all(mirror.join(inner))?;
    for entry in entries(&real.join(inner)) {
        let inner = inner.join(entry.file_name().unwrap_or_default());
        if is_open(&inner) && entry.is_dir() {
            link_entries(real, mirror, &inner, is_open)?;
        } else if entry.metadata().is_ok_and(|it| it.is_file() && (is_open(&inner) || it.len() == 0)) {
            // An empty file is a lock, which must be opened for writing.
            fs::copy(entry, mirror.join(inner))?;
        } else {
            #[expect(deprecated, reason = "it compiles everywhere, and only Linux comes here")]
            fs::soft_link(entry, mirror.join(inner))?;
        }
    }
    Ok(())
}

//! Turns "here, but not there" into a list of paths, since Landlock can only allow.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use crate::{home::HIDDEN_PREFIXES, paths::dir_entries};

/// The entries of `directory` that are no links.
fn real_entries(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = dir_entries(directory).filter(|it| it.file_type().is_ok_and(|kind| !kind.is_symlink()));
    entries.map(|entry| entry.path())
}

/// Paths that cover the whole system but for the real paths `hidden`.
pub(super) fn all_but(hidden: &[PathBuf]) -> Vec<PathBuf> {
    let on_the_way: BTreeSet<_> = hidden.iter().flat_map(|path| path.ancestors()).collect();
    let opened = on_the_way.iter().filter(|directory| !hidden.iter().any(|it| directory.starts_with(it)));
    opened.flat_map(|it| real_entries(it)).filter(|entry| !on_the_way.contains(&**entry)).collect()
}

/// Real paths, free of links, below which everything may be written.
pub(super) struct AllowedPaths {
    home: PathBuf,
    /// What stays out of any directory that is allowed from now on.
    pub guarded: Vec<PathBuf>,
    pub allowed: Vec<PathBuf>,
}

impl AllowedPaths {
    pub fn guarding(home: &Path) -> Self {
        Self { home: home.to_owned(), guarded: vec![home.to_owned()], allowed: Vec::new() }
    }

    /// Allows as much of `path` as is not guarded, and says whether that is all of it.
    pub fn allow(&mut self, path: &Path) -> bool {
        if self.allow_whole(path) {
            return true;
        }
        if self.guarded.iter().any(|guarded| guarded != path && guarded.starts_with(path)) {
            for entry in real_entries(path) {
                self.allow(&entry);
            }
        }
        false
    }

    /// Allows `path` if it exists and nothing in it is guarded, and says whether it did.
    pub fn allow_whole(&mut self, path: &Path) -> bool {
        // Any other directory in the home may be somebody's place of work.
        let is_free = |real: &PathBuf| {
            !self.guarded.iter().any(|guarded| guarded.starts_with(real))
                && !HIDDEN_PREFIXES.iter().chain(&["run"]).any(|name| real.starts_with(self.home.join(name)))
        };
        let Some(real) = dunce::canonicalize(path).ok().filter(is_free) else { return false };
        self.allowed.push(real);
        true
    }

    /// Allows `path`, unless the way to it has a link that an earlier worker could have put there.
    pub fn allow_unless_redirected(&mut self, path: &Path) {
        let links = path.ancestors().filter(|it| it.is_symlink());
        let mut holders = links.filter_map(|link| dunce::canonicalize(link.parent()?).ok());
        let is_redirected = holders.any(|holder| self.allowed.iter().any(|it| holder.starts_with(it)));
        if let Some(real) = dunce::canonicalize(path).ok().filter(|_| !is_redirected) {
            self.allow(&real);
        }
    }
}

//! Deletes what the projects' data directories have not used for a long time.

use std::{fs, path::Path, time::SystemTime};

use laneway_core::{Error, Result, base::layout};

use super::worktree;
use crate::{disk::delete_later, paths::entries};

/// Trims each data directory in `projects_dir`. One that cannot be trimmed keeps no other from it.
pub(super) fn trim(projects_dir: &Path, cutoff: SystemTime) {
    for dir in entries(projects_dir) {
        if let Err(error) = trim_data_dir(&dir, cutoff) {
            tracing::warn!("cannot trim {}: {error}", dir.display());
        }
    }
}

fn trim_data_dir(dir: &Path, cutoff: SystemTime) -> Result<()> {
    let has_worktrees = worktree::trim(&dir.join(layout::SLOTS), cutoff)?;
    let is_old = |entry: &walkdir::DirEntry| {
        entry.metadata().is_ok_and(|file| file.modified().is_ok_and(|written| written <= cutoff))
    };
    // Git gives an object the present time whenever it would have written it again.
    let records = [layout::OBJECTS, layout::START_STATES].map(|name| walkdir::WalkDir::new(dir.join(name)));
    let files = records.into_iter().flatten().flatten().filter(|entry| entry.file_type().is_file());
    for file in files.filter(|entry| is_old(entry) && entry.file_name() != "alternates") {
        fs::remove_file(file.path()).map_err(Error::io("delete", file.path()))?;
    }
    // Tools keep their caches in order themselves, so only those of a project that has seen no job at all go.
    let mut upper = walkdir::WalkDir::new(dir).min_depth(1).max_depth(4).into_iter().flatten();
    let is_unused = upper.all(|entry| entry.file_type().is_dir() || is_old(&entry));
    if is_unused && !has_worktrees { delete_later(&dir.join(layout::CACHES)) } else { Ok(()) }
}

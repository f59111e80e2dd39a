//! Keeps a check from running an earlier version of a Python file.
//!
//! Python takes its bytecode for current if the source has the same size and was written in the same second, and a
//! worker can edit a file twice in one.

use std::{fs, path::PathBuf};

use super::{in_place::InPlace, job_workdir::JobWorkdir, worktree::WorktreeScan};
use crate::{disk::has_plain_parents, paths::entries};

/// Deletes the bytecode of the files that the job has changed, as far as git can tell which those are.
pub(super) async fn delete_stale(workdir: &JobWorkdir<'_>, scan: Option<&WorktreeScan<'_>>) {
    let changed: Vec<PathBuf> = match scan {
        Some(scan) => scan.staged.iter().cloned().collect(),
        None if workdir.spec.project.is_checkout => {
            async { InPlace::open(workdir).await?.uncommitted().await }.await.unwrap_or_default()
        }
        None => return,
    };
    let top = &workdir.top;
    for source in changed.iter().filter(|name| name.extension().is_some_and(|it| it == "py")) {
        for file in entries(&top.join(source).with_file_name("__pycache__")) {
            let is_own = file.file_prefix() == source.file_stem() && file.extension() == Some("pyc".as_ref());
            if is_own && file.strip_prefix(top).is_ok_and(|name| has_plain_parents(top, name)) {
                let _ = fs::remove_file(file);
            }
        }
    }
}

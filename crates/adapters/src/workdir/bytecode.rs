//! Keeps a check from running an earlier version of a Python file.
//!
//! Python takes its bytecode for current if the source has the same size and was written in the same second, and a
//! worker can edit a file twice in one.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::{in_place::InPlace, job_workdir::JobWorkdir, worktree::WorktreeScan};
use crate::{disk::is_real, paths::entries};

/// Deletes the bytecode of the files that the job has changed, as far as git can tell which those are.
pub(super) async fn forget(workdir: &JobWorkdir<'_>, scan: Option<&WorktreeScan<'_>>) {
    let changed: Vec<PathBuf> = match scan {
        Some(scan) => scan.staged.iter().cloned().collect(),
        None if workdir.spec.project.is_checkout => {
            async { InPlace::open(workdir).await?.uncommitted().await }.await.unwrap_or_default()
        }
        None => return,
    };
    let sources = changed.iter().filter(|name| name.extension().is_some_and(|it| it == "py"));
    sources.for_each(|source| forget_one(&workdir.top, source));
}

fn forget_one(top: &Path, source: &Path) {
    let (cache, stem) = (source.with_file_name("__pycache__"), source.file_stem());
    for file in entries(&top.join(&cache)).filter(|file| file.file_prefix() == stem) {
        if file.strip_prefix(top).is_ok_and(|name| is_real(top, name))
            && file.extension().is_some_and(|it| it == "pyc")
        {
            let _ = fs::remove_file(file);
        }
    }
}

//! A job's own git worktree: where it came from, what was done in it, and what may become of that.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::CapturedFiles;
use crate::{Error, JobId, Timestamp, base::paths::join_inner};

/// Ends the name under which a rebase leaves a job's version of a file that can hold no conflict markers.
pub const JOB_COPY_SUFFIX: &str = "~job";

/// A checkout at one moment, uncommitted changes included.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot {
    /// The checkout's top directory.
    pub root: PathBuf,
    /// The directory that the caller named, relative to that.
    #[serde(rename = "inner")]
    pub subdir: PathBuf,
    /// The checkout's own git directory.
    pub git_dir: PathBuf,
    /// The one that all of the repository's worktrees share.
    pub common_dir: PathBuf,
    /// A commit of its files, less those that are ignored, and untracked ones that are large.
    pub commit: String,
    /// When the snapshot was begun. A file that has not changed since is as the commit has it.
    #[serde(default)]
    pub taken_at: Timestamp,
    /// The branch whose tip the commit is, if it is not of the checkout's own files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
}

/// A worktree, as one of the jobs that work in it knows it. Follow-ups share their parent's.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Worktree {
    /// The job that the worktree was made for.
    pub opener: JobId,
    /// The worktree's name among the repository's refs, which other homes share.
    pub name: String,
    /// The name of the worktree's top directory in its lane's. It is a link to where the files are.
    pub path: PathBuf,
    /// Where the worktree's project keeps the files of its worktrees, if not beside `path`.
    pub pool: Option<PathBuf>,
    /// What the worktree started from, or was last moved onto.
    pub base: Snapshot,
    /// The worktree's work as that move left it.
    pub rebased: Option<RebasedWork>,
    /// What has become of it.
    #[serde(rename = "fate")]
    pub state: WorktreeState,
    /// How this job left it.
    pub capture: Option<CapturedFiles>,
}

/// A worktree's work, merged onto a newer base.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RebasedWork {
    /// A commit of the result, on top of that base.
    pub commit: String,
    /// The files that could not be merged.
    pub conflicts: Vec<String>,
}

/// What has become of a worktree.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum WorktreeState {
    /// Nothing yet.
    Open,
    /// The worktree's changes are being written to the checkout. That is finished after a crash.
    Applying,
    /// The worktree's changes are in the checkout.
    Applied,
    /// The worktree's changes were thrown away.
    Discarded,
    /// The worktree's changes are on the branch of its last job.
    Landed,
}

/// Where a job that is isolated will work.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Isolation {
    /// In a worktree of its own.
    New(Snapshot),
    /// In that of the job that it follows up.
    Shared(Box<Worktree>),
}

impl Snapshot {
    /// The directory that the caller named.
    pub fn source(&self) -> PathBuf {
        join_inner(&self.root, &self.subdir)
    }
}

/// Why `directory` can have no worktree.
pub fn no_checkout(directory: &Path) -> Error {
    Error::Usage(format!(
        "{} is in no git checkout, or git ignores it, so it can have no worktree; name another directory, or run `git init`",
        directory.display()
    ))
}

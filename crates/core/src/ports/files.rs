//! The port for the user's files and the lanes' directories.

use std::path::{Path, PathBuf};

use crate::{
    JobId, LaneId, Result,
    model::{InlineLimits, Task, Vars},
    prompt::Attachments,
    rules::AttachLock,
};

/// The user's files, and the lanes' directories.
pub trait Files: Send + Sync {
    /// The real path of an existing directory that a caller at `base` named.
    fn directory(&self, path: &Path, base: &Path, env: &Vars) -> Result<PathBuf>;

    /// Whether there is anything at an absolute path.
    fn exists(&self, path: &Path) -> bool;

    /// Whether a person's process has `lock`. It is asked before every attempt, so it must be quick.
    fn is_lock_taken(&self, lock: AttachLock<'_>) -> bool;

    /// Reads what `task` attaches.
    fn gather(&self, task: &Task, base: &Path, env: &Vars, limits: InlineLimits) -> Result<Attachments>;

    /// The real path and the text of the plan's file that a caller at `base` named.
    fn read_plan(&self, path: &Path, base: &Path, env: &Vars) -> Result<(PathBuf, String)>;

    /// The time zone with this name or offset, or else this process's own.
    fn time_zone(&self, name: Option<&str>) -> Result<jiff::tz::TimeZone>;

    /// The real path of a lane's own directory, which is made if need be.
    fn lane_directory(&self, workspace_root: &str, lane: &LaneId) -> Result<PathBuf>;

    /// The real path of the directory that holds the projects' data directories, which is made if need be.
    fn projects_dir(&self, workspace_root: &str) -> Result<PathBuf>;

    /// Makes a job's directory. `None` means that the id has been used, by another home or an earlier store.
    fn create_job_dir(&self, lane_directory: &Path, job: JobId) -> Result<Option<PathBuf>>;

    /// Reads the regular file at `path`, unless that or a link on the way to it leaves `job_directory`.
    fn read_artifact(&self, job_directory: &Path, path: &Path) -> Result<Vec<u8>>;
}

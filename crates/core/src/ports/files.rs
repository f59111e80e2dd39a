//! The ports for the user's files, the lanes' directories, the ledgers and the config.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

use crate::{
    Error, JobId, LaneId,
    base::ConfigError,
    model::{Config, InlineLimits, Lane, LaneEdit, Task, TierEdit, Vars},
    prompt::Attachments,
    rules::AttachLock,
};

/// The user's files, and the lanes' directories.
pub trait Files: Send + Sync {
    /// The real path of an existing directory that a caller at `base` named.
    fn directory(&self, path: &Path, base: &Path, env: &Vars) -> Result<PathBuf, Error>;

    /// Whether there is anything at an absolute path.
    fn exists(&self, path: &Path) -> bool;

    /// Whether a person's process has `hold`. It is asked before every attempt, so it must be quick.
    fn is_held(&self, hold: AttachLock<'_>) -> bool;

    /// Reads what `task` attaches.
    fn gather(
        &self,
        task: &Task,
        base: &Path,
        env: &Vars,
        limits: InlineLimits,
    ) -> Result<Attachments, Error>;

    /// The real path of a lane's own directory, which is made if need be.
    fn lane_directory(&self, workspace_root: &str, lane: &LaneId) -> Result<PathBuf, Error>;

    /// The real path of the directory that holds the projects' stores, which is made if need be.
    fn stores(&self, workspace_root: &str) -> Result<PathBuf, Error>;

    /// Makes a job's directory. `None` means that the id has been used, by another home or an earlier store.
    fn claim(&self, lane_directory: &Path, job: JobId) -> Result<Option<PathBuf>, Error>;

    /// Reads the regular file at `path`, unless that or a link on the way to it leaves `job_directory`.
    fn read_artifact(&self, job_directory: &Path, path: &Path) -> Result<Vec<u8>, Error>;
}

/// The ledgers' files. `file` is relative to `workspace`, and no link may lead out of that.
pub trait Ledgers: Send + Sync {
    /// Something that changes whenever the file does, and `None` while there is no file.
    fn stamp(&self, workspace: &Path, file: &Path) -> Result<Option<Stamp>, Error>;

    /// The file's contents.
    fn read(&self, workspace: &Path, file: &Path) -> Result<Vec<u8>, Error>;

    /// Adds a line for good, after any torn one. Gives its stamps from just before and just after.
    fn append(
        &self,
        workspace: &Path,
        file: &Path,
        line: &str,
    ) -> Result<(Option<Stamp>, Option<Stamp>), Error>;

    /// Replaces its contents in one step, unless it no longer has the stamp `unless_changed`. Says whether it did.
    fn replace(
        &self,
        workspace: &Path,
        file: &Path,
        contents: &[u8],
        unless_changed: Option<Stamp>,
    ) -> Result<bool, Error>;
}

/// A file's length, and when it was made and last written.
pub type Stamp = (u64, Option<SystemTime>, Option<SystemTime>);

/// The config file.
pub trait Settings: Send + Sync {
    /// What the config says now. This is cheap while the file stays the same, and gives the same `Arc`.
    fn load(&self) -> Result<Arc<Config>, ConfigError>;

    /// Changes it, keeping its comments. `current` names the lanes to write out if it declares none yet.
    fn edit(&self, edit: &LaneEdit, current: &[Lane]) -> Result<(), Error>;

    /// Changes the ladder under the key `workspace`, or else the common one. With `copy`, it changes a copy of
    /// that under this new key instead. Gives the tier's id.
    fn edit_ladder(
        &self,
        edit: &TierEdit,
        workspace: Option<&str>,
        copy: Option<&str>,
    ) -> Result<String, Error>;
}

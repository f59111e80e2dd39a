//! What the runtime needs from the outside. A product's port is in [`crate::driver`].

use std::{
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::{
    Entry, Error, Failure, JobId, LaneId, ProductId, StoreError, Timestamp,
    config::{Config, ConfigError, InlineLimits, LaneEdit, Product},
    environment::Vars,
    keeper::{Reply, Request},
    notice::{Notice, Question},
    packet::Attachments,
    quota::Reading,
    task::Task,
    view::{Checkup, Model},
};

/// An ordered, durable map from keys to bytes.
#[async_trait]
pub trait Store: Send + Sync {
    /// One value.
    fn get(&self, key: &str) -> Result<Option<Vec<u8>>, StoreError>;

    /// The first `limit` entries of a range, taken in `direction`.
    fn scan(
        &self,
        keys: Range<&str>,
        direction: Direction,
        limit: usize,
    ) -> Result<Vec<(String, Vec<u8>)>, StoreError>;

    /// Applies all of `writes` or none, in order, and returns once they would survive a power cut. `None`
    /// removes a key. A value can be as large as a task.
    async fn commit(&self, writes: Vec<(String, Option<Vec<u8>>)>) -> Result<(), StoreError>;
}

/// The order of a scan.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// Lowest key first.
    Forward,
    /// Highest key first.
    Backward,
}

/// The config file.
pub trait Settings: Send + Sync {
    /// What it says now. This is cheap while the file stays the same, and gives the same `Arc`.
    fn load(&self) -> Result<Arc<Config>, ConfigError>;

    /// Changes it, keeping its comments. `current` names the lanes to write out if it declares none yet.
    fn edit(&self, edit: &LaneEdit, current: &[crate::config::Lane]) -> Result<(), Error>;
}

/// The keepers, one for each lane.
#[async_trait]
pub trait Keepers: Send + Sync {
    /// A line to the lane's keeper, which is started if there is none. It replaces any earlier line.
    async fn connect(&self, lane: &LaneId, product: &ProductId) -> Result<Box<dyn KeeperLine>, Failure>;

    /// Ends the idle keepers. Those that outlive this process go on with their attempts, and end after them.
    async fn retire(&self);
}

/// A connection to a keeper. Dropping it does not disturb the keeper.
#[async_trait]
pub trait KeeperLine: Send {
    /// Sends a request. If the keeper is gone, that shows in [`Self::receive`].
    fn send(&mut self, request: Request);

    /// The next reply, or `None` once the keeper is gone. Safe to use in `select!`.
    async fn receive(&mut self) -> Option<Reply>;

    /// Leaves the idle keeper for the lane's next job, as one of at most `warm_workers`.
    fn release(self: Box<Self>, warm_workers: usize);
}

/// What can be learnt about a product without giving it a job. `env` is what its worker would get.
#[async_trait]
pub trait Products: Send + Sync {
    /// Its program. A custom driver has none.
    fn locate(&self, product: &Product, env: &Vars) -> Result<Option<PathBuf>, Failure>;

    /// Whether it is installed, signed in and confined.
    async fn check(&self, product: &Product, env: &Vars) -> Checkup;

    /// The models that it offers. Asks no model.
    async fn models(&self, product: &Product, env: &Vars) -> Result<Vec<Model>, Failure>;

    /// The newest reading in the product's own files, which also shows use outside Laneway. It is asked
    /// before every attempt, so it must be quick.
    fn quota(&self, product: &Product, env: &Vars) -> Option<Reading>;
}

/// The user's files, and the lanes' directories.
pub trait Files: Send + Sync {
    /// The real path of an existing directory that a caller at `base` named.
    fn directory(&self, path: &Path, base: &Path, env: &Vars) -> Result<PathBuf, Error>;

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

    /// Makes a job's directory. `None` means that another home has used this id there.
    fn claim(&self, lane_directory: &Path, job: JobId) -> Result<Option<PathBuf>, Error>;
}

/// The attempts' logs.
pub trait Logs: Send + Sync {
    /// Some of a job's entries from `cursor` on, which is moved past them. None means that there are no more.
    fn read(&self, job: JobId, attempts: u32, cursor: &mut Cursor) -> Result<Vec<Entry>, Error>;

    /// Deletes the logs that were last written before `cutoff`, unless `keep` wants their job's. Says how many.
    fn trim(&self, cutoff: Timestamp, keep: &dyn Fn(JobId) -> bool) -> Result<usize, Error>;
}

/// A place in a job's logs. The default is their start.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cursor {
    /// How many attempts have been read to their end.
    pub attempts: u32,
    /// The position in the next one's log.
    pub offset: u64,
}

/// A connected client that owns sessions.
#[async_trait]
pub trait Host: Send + Sync {
    /// Hands a notice to its session, and returns once the session has it for good. The same notice can come
    /// again after a crash.
    async fn deliver(&self, notice: &Notice) -> Result<(), HostAway>;

    /// Asks the person behind a session. `None` if nobody could be asked, or they gave no clear answer.
    async fn ask(&self, session: &str, question: &Question) -> Option<bool>;
}

/// The host, or the session in it, is gone for now.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the session's host is away")]
pub struct HostAway;

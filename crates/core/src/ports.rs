//! What the runtime needs from the outside. A product's port is in [`crate::driver`].

use std::{
    collections::BTreeSet,
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::{
    AttemptId, Authority, Entry, Error, Failure, FailureKind, JobId, LaneId, ProductId, StoreError,
    Timestamp,
    attach::Hold,
    check::Evidence,
    config::{Config, ConfigError, InlineLimits, LaneEdit, Product, TierEdit},
    driver::Outcome,
    environment::Vars,
    event::Usage,
    inspection::Inspection,
    keeper::{Reply, Request},
    ladder::Route,
    notice::{Notice, Question},
    packet::Attachments,
    quota::{Account, Reading},
    records::Repair,
    task::Task,
    view::{Checkup, Model},
    worktree::Worktree,
};

/// An ordered, durable map from keys to bytes. A read that meets a value which is lost for good fails with
/// [`StoreError::Damaged`] and that value's key, and Laneway reads around it.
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

    /// If it is out of use after an error, tries at once to get back into use.
    async fn reopen(&self) {}

    /// The repairs of its files that people have yet to deal with. Every command asks, so it must be quick.
    fn repairs(&self) -> Vec<Repair> {
        Vec::new()
    }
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

    /// Changes the ladder under the key `workspace`, or else the common one. With `copy`, it changes a copy of
    /// that under this new key instead. Gives the tier's id.
    fn edit_ladder(
        &self,
        edit: &TierEdit,
        workspace: Option<&str>,
        copy: Option<&str>,
    ) -> Result<String, Error>;
}

/// The keepers, one for each lane.
#[async_trait]
pub trait Keepers: Send + Sync {
    /// A line to the lane's keeper, which is started if there is none. It replaces any earlier line. Another machine
    /// is reached with the ssh agent that the job's `env` names.
    async fn connect(
        &self,
        lane: &LaneId,
        product: &ProductId,
        env: &Vars,
    ) -> Result<Box<dyn KeeperLine>, Failure>;

    /// Takes note of a host that has connected, whose ssh agent serves where no other is at hand.
    fn meet(&self, _env: &Vars) {}

    /// Deletes the copy of a worktree that `product`'s machine has. With `spare_work`, it stays if it holds more
    /// than its capture.
    async fn remove_copy(
        &self,
        _: &LaneId,
        _: &ProductId,
        _: &Worktree,
        _spare_work: bool,
    ) -> Result<(), Failure> {
        Ok(())
    }

    /// Runs the checks of a job whose files are on `product`'s machine, with no turn.
    async fn check_copy(
        &self,
        _: &LaneId,
        product: &Product,
        _: &Inspection,
    ) -> Result<Vec<Evidence>, Failure> {
        Err(Failure::new(FailureKind::Unreachable, format!("there is no way to {}", product.id)))
    }

    /// Ends the keeper of a lane that runs nothing, if it has one, and returns once its worker is gone.
    async fn retire_one(&self, lane: &LaneId, product: &ProductId) -> Result<(), Failure>;

    /// Deletes what the keepers of children have left behind, except for those of the `busy` lanes. No job may be
    /// submitted meanwhile.
    async fn forget_children(&self, busy: BTreeSet<LaneId>);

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

    /// The arguments with which its terminal program gives a job's thread its user's own settings for `cwd`.
    async fn usual_settings(&self, product: &Product, env: &Vars, cwd: &Path)
    -> Result<Vec<String>, Failure>;

    /// Fails if its program, in `cwd` and without the `withheld` variables, would send its login to a gateway.
    fn check_gateway(
        &self,
        product: &Product,
        env: &Vars,
        withheld: &[String],
        cwd: Option<&Path>,
    ) -> Result<(), Failure>;

    /// Whose login its worker would use. It is asked before every attempt, so it must be quick.
    fn account(&self, product: &Product, env: &Vars) -> Account;

    /// The newest reading in the product's own files, which also shows use outside Laneway. It is asked
    /// before every attempt, so it must be quick.
    fn quota(&self, product: &Product, env: &Vars) -> Option<Reading>;
}

/// The user's files, and the lanes' directories.
pub trait Files: Send + Sync {
    /// The real path of an existing directory that a caller at `base` named.
    fn directory(&self, path: &Path, base: &Path, env: &Vars) -> Result<PathBuf, Error>;

    /// Whether there is anything at an absolute path.
    fn exists(&self, path: &Path) -> bool;

    /// Whether a person's process has `hold`. It is asked before every attempt, so it must be quick.
    fn is_held(&self, hold: Hold<'_>) -> bool;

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

/// The attempts' logs.
pub trait Logs: Send + Sync {
    /// Some of a job's entries from `cursor` on, which is moved past them. None means that there are no more.
    fn read(&self, job: JobId, attempts: u32, cursor: &mut Cursor) -> Result<Vec<Entry>, Error>;

    /// The last few of a job's entries within a range. It takes no longer for a long log.
    fn read_back(&self, job: JobId, within: Range<Cursor>) -> Result<Stretch, Error>;

    /// Deletes the logs that were last written before `cutoff`, unless `keep` wants that kind of their job's. Says
    /// how many.
    fn trim(&self, cutoff: Timestamp, keep: &dyn Fn(JobId, LogKind) -> bool) -> Result<usize, Error>;
}

/// What is logged of a job.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LogKind {
    /// What happened in an attempt.
    Events,
    /// What its protected paths held, which a follow-up is held to as well.
    Baseline,
}

/// A place in a job's logs. The default is their start.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Cursor {
    /// How many attempts have been read to their end.
    pub attempts: u32,
    /// The position in the next one's log.
    pub offset: u64,
}

/// A part of a job's logs.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Stretch {
    /// Oldest first.
    pub entries: Vec<Entry>,
    /// Where it starts.
    pub start: Cursor,
    /// Where it ends.
    pub end: Cursor,
}

/// A connected client that owns sessions.
#[async_trait]
pub trait Host: Send + Sync {
    /// Hands a notice to its session, and returns once the session has it: for good, if the host
    /// [keeps notices](Self::keeps_notices). The same notice can come again after a crash.
    async fn deliver(&self, notice: &Notice) -> Result<(), HostAway>;

    /// Whether a notice that it has taken outlasts it. If not, each stays in the inbox until the host says that its
    /// session has read it.
    fn keeps_notices(&self) -> bool {
        true
    }

    /// Asks the person behind a session. `None` if nobody could be asked, or they gave no clear answer.
    async fn ask(&self, session: &str, question: &Question) -> Option<bool>;

    /// Returns once a session is not in a turn.
    async fn idle(&self, session: &str) -> Result<(), HostAway>;

    /// Why the host cannot use a provider's route, if it cannot. Asks no model.
    async fn resolve(&self, route: &Route) -> Result<Option<String>, HostAway>;

    /// Follows a subagent's attempt to its end, after beginning it if it has a prompt and was never begun.
    /// `None` means that it has no prompt and was never begun. Dropping this does not disturb the subagent.
    async fn run_subagent(&self, subagent: &Subagent) -> Result<Option<SubagentEnd>, HostAway>;

    /// Adds a message to its running turn, once for each `id`. Says whether it was running.
    async fn steer_subagent(&self, subagent: &Subagent, id: &str, text: &str) -> Result<bool, HostAway>;

    /// Stops its running turn. Its thread stays.
    async fn interrupt_subagent(&self, subagent: &Subagent) -> Result<(), HostAway>;
}

/// One attempt of a child, as a subagent of its parent's host.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Subagent {
    /// The parent's session.
    pub parent: String,
    /// The host's id for the subagent. It is made if it does not exist, and followed up if it does.
    pub session: String,
    /// The attempt. Its prompt must be sent at most once.
    pub attempt: AttemptId,
    /// What to send. There is none for an attempt that an earlier daemon started.
    pub prompt: Option<String>,
    /// Its name for people.
    pub label: String,
    /// Its model.
    pub route: Route,
    /// What its tools may do.
    pub authority: Authority,
    /// The host's provider of subagents.
    pub provider: String,
    /// The host's preset for it, instead of its parent's.
    pub preset: Option<String>,
}

/// How a subagent's attempt ended.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct SubagentEnd {
    /// Its last message, and why it failed if it did. A turn that a crash cut short is `Interrupted`.
    pub outcome: Outcome,
    /// Whether it said or did anything.
    pub did_work: bool,
    /// Its tokens in this attempt.
    pub usage: Usage,
}

/// The ledgers' files. `file` is relative to `workspace`, and no link may lead out of that.
pub trait Ledgers: Send + Sync {
    /// Something that changes whenever the file does, and `None` while there is no file.
    fn stamp(&self, workspace: &Path, file: &Path) -> Result<Option<Stamp>, Error>;

    /// Its contents.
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

/// The host, or the session in it, is gone for now.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the session's host is away")]
pub struct HostAway;

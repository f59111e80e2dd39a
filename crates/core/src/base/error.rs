//! Why a request was refused. A job that ran and failed is not an error: it has a [`Failure`].

use derive_more::{Deref, Display};
use std::{
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

use serde::{Deserialize, Serialize};

use super::{BadId, text::listed};
use crate::{Failure, JobId, LaneId, ProductId};

/// What a request gives, or why it was refused.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What a read or a write of the store gives.
pub type StoreResult<T> = Result<T, StoreError>;

/// Why a request was refused. Each message names the cause and what to do next.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages say it")]
pub enum Error {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Plan(#[from] PlanError),
    #[error(transparent)]
    BadId(#[from] BadId),
    #[error("{0}")]
    Usage(String),
    #[error("{0}")]
    WrongState(String),
    #[error("there is no lane `{name}`; use one of {}, or add it to `lanes` in {}", listed(known), config.display())]
    UnknownLane { name: String, known: Vec<LaneId>, config: PathBuf },
    #[error("there is no product `{name}`; use one of {}", listed(known))]
    UnknownProduct { name: String, known: Vec<ProductId> },
    #[error("there is no job {job}; {}", suggest_jobs(newest))]
    UnknownJob { job: JobId, newest: Vec<JobId> },
    #[error("no agent CLI is installed, so there is no lane to use:{}", reasons.iter().map(|r| format!("\n  {r}")).collect::<String>())]
    NoLane { reasons: Vec<Failure> },
    #[error("cannot use {} as {role}: {reason}; check the path, or leave it out", path.display())]
    Path { path: PathBuf, role: &'static str, reason: String },
    #[error("{what} is {size}, over the limit of {limit}; {advice}")]
    TooLarge { what: String, size: String, limit: String, advice: &'static str },
    #[error(
        "lane `{lane}` has {} unfinished jobs, which is the limit; wait for some, or cancel them",
        crate::base::limits::QUEUE_JOBS
    )]
    QueueFull { lane: LaneId },
    #[error("lane `{lane}` is open in another `laneway attach`; quit that one first")]
    Attached { lane: LaneId },
    #[error("cannot steer {job}: {refusal}; resume the job to send a follow-up")]
    CannotSteer { job: JobId, refusal: SteerRefusal },
    #[error(
        "nothing was applied, since these differ in the checkout too: {}. Run `laneway rebase` on the job. If git ignores one of them, move that away instead",
        listed(files)
    )]
    Conflict { files: Vec<String> },
    #[error(
        "{job} was not undone, since these have changed again, in or next to its lines: {}. If later jobs did that, undo those first; otherwise take the change back by hand",
        listed(files)
    )]
    ChangedSince { job: JobId, files: Vec<String> },
    #[error("nothing was written, since {0}")]
    CheckoutBusy(String),
    #[error("{job} was not applied: {reason}")]
    Refuted { job: JobId, reason: String },
    #[error(
        "the branch `{branch}` is checked out in {}, so nothing can land on it; switch to another branch there",
        checkout.display()
    )]
    BranchCheckedOut { branch: String, checkout: PathBuf },
    #[error("git failed in {}: {reason}", path.display())]
    Git { path: PathBuf, reason: String },
    #[error("{0}")]
    Forbidden(String),
    #[error("the config's `scope` leaves this session out")]
    OutOfScope,
    #[error("{job} belongs to another workspace; a person can read it with `laneway show {job}`")]
    OtherWorkspace { job: JobId },
    #[error(
        "{name} crashed again and again, and is resting; its records are kept, and it is tried again in a few minutes. The first error was: {reason}"
    )]
    Degraded { name: String, reason: String },
    #[error("cannot {action} {}: {source}", path.display())]
    Io { action: &'static str, path: PathBuf, source: ErrorSource },
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Product(#[from] Failure),
    #[error("the runtime has stopped; open it again")]
    Stopped,
}

/// The sorts of [`Error`], by what a caller can do about each.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// The request is malformed, or over a limit.
    Invalid,
    /// The config has a mistake, or no lane that can be used.
    Config,
    /// The request names a job, lane or product that does not exist.
    NotFound,
    /// The job or its worktree is not in a state for this request.
    WrongState,
    /// The caller may not do this.
    Forbidden,
    /// Other work, a change in the checkout or a failed check is in the way.
    Conflict,
    /// A product, an actor or the runtime cannot serve the request for now.
    Unavailable,
    /// A file, git or the store has failed.
    Io,
}

impl ErrorKind {
    /// Whether the request or the config is at fault.
    pub fn is_usage(self) -> bool {
        matches!(self, Self::Invalid | Self::Config | Self::NotFound | Self::WrongState)
    }
}

/// The error of a library or of the system that is behind an [`Error`].
#[derive(Debug, Clone, Deref, Display)]
#[deref(forward)]
pub struct ErrorSource(Arc<AnyError>);

type AnyError = dyn std::error::Error + Send + Sync;

/// Why the store could not be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages say it")]
pub enum StoreError {
    #[error("{} is open in another process; stop that one (`laneway daemon stop`), or use another home", path.display())]
    InUse { path: PathBuf },
    #[error("the store was written by a newer Laneway (format {found}); upgrade this one")]
    Newer { found: String },
    #[error(
        "the store cannot be used: {0}. Once that is dealt with, try again; all that was acknowledged is kept"
    )]
    Unavailable(String),
    #[error(
        "the record `{key}` is damaged ({reason}); all else goes on, and `laneway import` brings it back from an earlier export"
    )]
    Damaged { key: String, reason: String },
}

impl Error {
    /// The sort of error that this is.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::BadId(_) | Self::Usage(_) | Self::Path { .. } | Self::TooLarge { .. } => ErrorKind::Invalid,
            Self::Plan(_) => ErrorKind::Invalid,
            Self::Config(_) | Self::NoLane { .. } => ErrorKind::Config,
            Self::UnknownLane { .. } | Self::UnknownProduct { .. } | Self::UnknownJob { .. } => {
                ErrorKind::NotFound
            }
            Self::WrongState(_) | Self::BranchCheckedOut { .. } => ErrorKind::WrongState,
            Self::Forbidden(_) | Self::OutOfScope | Self::OtherWorkspace { .. } => ErrorKind::Forbidden,
            Self::QueueFull { .. }
            | Self::Attached { .. }
            | Self::CannotSteer { .. }
            | Self::Conflict { .. }
            | Self::ChangedSince { .. }
            | Self::CheckoutBusy(_)
            | Self::Refuted { .. } => ErrorKind::Conflict,
            Self::Degraded { .. } | Self::Product(_) | Self::Stopped => ErrorKind::Unavailable,
            Self::Git { .. } | Self::Io { .. } | Self::Store(_) => ErrorKind::Io,
        }
    }

    /// Whether the request or the config is at fault, so that repeating it cannot help.
    pub fn is_usage(&self) -> bool {
        self.kind().is_usage()
    }

    /// For `map_err`: a file operation failed.
    #[doc(hidden)]
    pub fn io<E: Into<Box<AnyError>>>(action: &'static str, path: &Path) -> impl FnOnce(E) -> Self {
        move |error| Self::Io { action, path: path.to_owned(), source: ErrorSource(error.into().into()) }
    }

    /// Refuses more than `limit` bytes.
    #[doc(hidden)]
    pub fn check_bytes(what: impl ToString, size: u64, limit: u64, advice: &'static str) -> Result<(), Self> {
        if size <= limit {
            return Ok(());
        }
        let (size, limit) = (format!("{size} bytes"), format!("{} MiB", limit >> 20));
        Err(Self::TooLarge { what: what.to_string(), size, limit, advice })
    }
}

impl PartialEq for ErrorSource {
    fn eq(&self, other: &Self) -> bool {
        self.to_string() == other.to_string()
    }
}

fn suggest_jobs(newest: &[JobId]) -> String {
    match newest {
        [] => "no job has been run yet".into(),
        _ => format!("the newest are {}", listed(newest)),
    }
}

/// Why a message could not join a turn.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "kebab-case")]
pub enum SteerRefusal {
    /// The turn is over, or has not begun.
    #[error("it is not running")]
    NotRunning,
    /// The product reads one prompt and no more.
    #[error("its product takes no messages during a turn")]
    Unsupported,
}

/// One thing that is wrong in the config.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mistake {
    /// Where, such as `lanes[1].worker`.
    pub path: String,
    /// The rule that the value breaks.
    pub rule: String,
}

/// All that is wrong in a config file.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{} needs fixing:{}", path.display(), mistakes.iter().map(|m| format!("\n  {m}")).collect::<String>())]
pub struct ConfigError {
    /// The file.
    pub path: PathBuf,
    /// At least one.
    pub mistakes: Vec<Mistake>,
}

/// One thing that is wrong in a plan's file.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Display)]
#[display("line {line}: {message}")]
pub struct PlanMistake {
    /// The line, counted from 1.
    pub line: usize,
    /// What is wrong, and how to mend it.
    pub message: String,
}

/// All that is wrong in a plan's file.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{} needs fixing, and nothing was stored:{}", path.display(), mistakes.iter().map(|m| format!("\n  {m}")).collect::<String>())]
pub struct PlanError {
    /// The file.
    pub path: PathBuf,
    /// At least one, in the order of their lines.
    pub mistakes: Vec<PlanMistake>,
}

impl PlanError {
    /// `mistakes` as they are reported: in the order of their lines, and each once, however many tasks it concerns.
    #[doc(hidden)]
    pub fn in_order(mut mistakes: Vec<PlanMistake>) -> impl Iterator<Item = PlanMistake> {
        mistakes.sort_unstable();
        mistakes.dedup();
        mistakes.into_iter().take(super::limits::PLAN_MISTAKES)
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.path.is_empty() { f.write_str(&self.rule) } else { write!(f, "{}: {}", self.path, self.rule) }
    }
}

//! Why a request was refused. A job that ran and failed is not an error: it has a [`Failure`].

use std::path::PathBuf;

use crate::{
    Failure, JobId, LaneId, ProductId, config::ConfigError, id::BadId, keeper::SteerRefusal, text::listed,
};

/// Why a request was refused. Each message names the cause and what to do next.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages say it")]
pub enum Error {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    BadId(#[from] BadId),
    #[error("{0}")]
    Usage(String),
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
        crate::limits::QUEUE_JOBS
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
    #[error("cannot {action} {}: {reason}", path.display())]
    Io { action: &'static str, path: PathBuf, reason: String },
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Product(#[from] Failure),
    #[error("the runtime has stopped; open it again")]
    Stopped,
}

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
    /// Whether the request or the config is at fault, so that repeating it cannot help.
    pub fn is_usage(&self) -> bool {
        matches!(
            self,
            Self::Config(_)
                | Self::BadId(_)
                | Self::Usage(_)
                | Self::UnknownLane { .. }
                | Self::UnknownProduct { .. }
                | Self::UnknownJob { .. }
                | Self::NoLane { .. }
                | Self::Path { .. }
                | Self::TooLarge { .. }
        )
    }

    /// For `map_err`: a file operation failed.
    #[doc(hidden)]
    pub fn io<E: ToString>(action: &'static str, path: &std::path::Path) -> impl FnOnce(E) -> Self {
        move |error| Self::Io { action, path: path.to_owned(), reason: error.to_string() }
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

fn suggest_jobs(newest: &[JobId]) -> String {
    if newest.is_empty() {
        "no job has been run yet".into()
    } else {
        format!("the newest are {}", listed(newest))
    }
}

//! Where a job stands.

use serde::{Deserialize, Serialize};

use crate::{Status, Timestamp, model::Consent};

/// Where a job stands, in more detail than its [`Status`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    /// The job waits for its turn.
    Queued,
    /// The job stays in the queue while its product needs a person.
    Stalled,
    /// The job follows up a job that needs a person.
    Behind,
    /// The job waits for a host that has a secret that it was submitted with.
    NeedsSecret,
    /// The job waits for a person to allow each of these.
    Held(Vec<Consent>),
    /// The job goes on by itself at this time.
    Waiting(Timestamp),
    /// An attempt is running.
    Running,
    /// An attempt is running, and its keeper is being told to stop it.
    Canceling,
    /// The job is over, with this status.
    Ended(FinalStatus),
}

/// The statuses with which a job can end.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[expect(missing_docs, reason = "`Status` describes them")]
pub enum FinalStatus {
    Completed,
    Failed,
    Blocked,
    Retryable,
    Canceled,
}

impl State {
    /// The status that users see for this state.
    pub fn status(&self) -> Status {
        match self {
            Self::Queued | Self::Stalled | Self::Behind => Status::Queued,
            Self::Held(_) => Status::Held,
            Self::Waiting(_) => Status::Waiting,
            Self::Running | Self::Canceling => Status::Running,
            Self::Ended(FinalStatus::Completed) => Status::Completed,
            Self::Ended(FinalStatus::Failed) => Status::Failed,
            Self::NeedsSecret | Self::Ended(FinalStatus::Blocked) => Status::Blocked,
            Self::Ended(FinalStatus::Retryable) => Status::Retryable,
            Self::Ended(FinalStatus::Canceled) => Status::Canceled,
        }
    }
}

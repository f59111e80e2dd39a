//! Why an attempt gave no answer.

use serde::{Deserialize, Serialize};

use super::{limits, text};
use crate::Timestamp;

/// A failure's kind, which decides what follows, and its message, which says what to do.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[error("{message}")]
pub struct Failure {
    /// What sort of thing went wrong.
    pub kind: FailureKind,
    /// The cause and the fix, for people.
    pub message: String,
    /// When trying again can work, if the product says.
    pub retry_at: Option<Timestamp>,
}

/// The sorts of failure. Drivers take them from structured fields, never from the task's output.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum FailureKind {
    /// The product is not signed in, or its login was refused.
    NeedsLogin,
    /// The product's program was not found.
    CliMissing,
    /// The product is switched off in the config.
    Disabled,
    /// The lane's keeper could not be started or reached.
    NoKeeper,
    /// The other machine that the lane is on could not be reached.
    Unreachable,
    /// A secret that the job was submitted with is no longer in memory.
    NeedsSecret,
    /// A vendor's key or its address is withheld, and the other would be misused without it.
    KeyWithheld,
    /// The account's balance is empty.
    Billing,
    /// The plan's allowance is spent.
    Quota,
    /// A short rate limit.
    RateLimit,
    /// The vendor's server or the network failed.
    Server,
    /// The job's deadline passed, or the worker fell silent.
    Timeout,
    /// The worker, its keeper or the machine died mid-turn.
    Interrupted,
    /// The home was restored or copied, and the job has run under another copy of it, or is another's to run.
    RanElsewhere,
    /// The product no longer has the thread.
    ThreadLost,
    /// Another process holds the thread.
    ThreadLocked,
    /// The thread or the packet is too long for the model.
    Context,
    /// The model declined the task.
    Refusal,
    /// One of the user's hooks kept the prompt from the model.
    #[serde(rename = "prompt-blocked")]
    BlockedByHook,
    /// The product refused a flag, a model or another setting.
    Config,
    /// The project's `setup` command failed, so the prompt was not sent.
    #[serde(rename = "setup")]
    SetupCommand,
    /// There is an answer, but one of its checks could not run.
    CannotCheck,
    /// The work cannot be put on its branch.
    CannotLand,
    /// Anything else, an empty answer included.
    Error,
}

impl Failure {
    /// A failure whose message is cut to a length that fits a record.
    pub fn new(kind: FailureKind, message: impl AsRef<str>) -> Self {
        let message = text::clip_middle(message.as_ref().trim(), limits::ERROR_BYTES).into_owned();
        Self { kind, message, retry_at: None }
    }
}

impl FailureKind {
    /// Whether every job of the product would fail like this until a person acts.
    #[doc(hidden)]
    pub fn stalls_product(self) -> bool {
        matches!(
            self,
            Self::NeedsLogin
                | Self::CliMissing
                | Self::Disabled
                | Self::NoKeeper
                | Self::Unreachable
                | Self::Billing
        )
    }

    /// Whether a product fails like this instead of beginning a turn.
    #[doc(hidden)]
    pub fn precedes_work(self) -> bool {
        matches!(
            self,
            Self::NeedsLogin | Self::CliMissing | Self::Disabled | Self::ThreadLost | Self::ThreadLocked
        )
    }
}

display_as_serialized!(FailureKind);

//! The config's `notify`: where a person's notices go.

use std::{fmt, time::Duration};

/// The settings under `notify`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NotifyConfig {
    /// What gets each notice.
    pub target: NotifyTarget,
    /// How long one delivery may take.
    pub timeout: Duration,
}

/// What gets a person's notices. `Debug` leaves out the command and the URL, since either may hold a token.
#[derive(Clone, PartialEq, Eq)]
pub enum NotifyTarget {
    /// A line for the system's shell, which reads the notice from stdin.
    Command(String),
    /// An address to which the notice is posted.
    Url(String),
}

impl fmt::Debug for NotifyTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Command(_) => "Command",
            Self::Url(_) => "Url",
        })
    }
}

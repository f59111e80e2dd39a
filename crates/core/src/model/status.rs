//! A job's status, as users see it.

use std::str::FromStr;
use strum::VariantArray;

use serde::{Deserialize, Serialize};

use crate::{Error, Result, base::text::listed};

/// A job's status, as users see it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, VariantArray)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// The job waits for its turn.
    Queued,
    /// A worker has it.
    Running,
    /// The job waits for a person's yes.
    Held,
    /// The job goes on by itself at a known time.
    Waiting,
    /// The job has an answer.
    Completed,
    /// The job went wrong, and would go wrong again.
    Failed,
    /// A person must sign in, install something, supply a secret or let a check run.
    Blocked,
    /// The job was cut short. Resuming it may well work.
    Retryable,
    /// Someone cancelled it.
    Canceled,
}

impl Status {
    /// Every status.
    pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;

    /// The status in a sentence or a table, for a job whose worker reports these `blockers`.
    pub fn describe(self, blockers: Option<&str>) -> String {
        match (self, blockers) {
            (Self::Completed, Some(_)) => format!("{self} with blockers"),
            _ => self.to_string(),
        }
    }
}

display_as_serialized!(Status);

impl FromStr for Status {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let is_named = |status: &Self| status.to_string().eq_ignore_ascii_case(name.trim());
        let found = Self::ALL.iter().copied().find(is_named);
        let known = listed(Self::ALL);
        found.ok_or_else(|| Error::Usage(format!("`{name}` is not a status; use one of {known}")))
    }
}

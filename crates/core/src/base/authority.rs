//! What a worker may change.

use serde::{Deserialize, Serialize};

/// What a worker may change. Levels are ordered, and a job never has more than its caller.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum Authority {
    /// The worker may read, and write nothing.
    ReadOnly,
    /// The worker may edit and run commands in its directory, and write to its job's `out/`.
    #[default]
    Workspace,
    /// The worker may do whatever its user can.
    Full,
}

impl Authority {
    /// Each level under its name.
    pub const NAMES: [(&str, Self); 3] =
        [("read-only", Self::ReadOnly), ("workspace", Self::Workspace), ("full", Self::Full)];
}

display_as_serialized!(Authority);

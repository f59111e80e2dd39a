//! What a worker may change.

use std::fmt;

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

impl fmt::Display for Authority {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(Self::NAMES[*self as usize].0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::caller::{Caller, Session};

    #[test]
    fn a_model_never_gets_more_than_its_session_or_the_config() {
        let levels = Authority::NAMES.map(|(_, level)| level);
        for authority in levels {
            let model = Caller::Model(Session { authority, ..Session::default() });
            for configured in levels {
                assert_eq!(model.grant(configured, Some(Authority::Full)), authority.min(configured));
            }
        }
    }
}

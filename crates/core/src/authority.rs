//! What a worker may do, and who is asking for it.

use std::{fmt, path::PathBuf};

use serde::{Deserialize, Serialize};

/// What a worker may change. Levels are ordered, and a job never has more than its caller.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum Authority {
    /// It may read, and write nothing.
    ReadOnly,
    /// It may edit and run commands in its directory, and write to its job's `out/`.
    #[default]
    Workspace,
    /// It may do whatever its user can.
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

/// Who makes a request.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Caller {
    /// A person, or a program that acts as one. Its word counts as consent.
    Person,
    /// A model, through a tool call.
    Model(Session),
}

/// A host's conversation with a model.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Session {
    /// The host's id for it. It owns the jobs that it starts, and gets their notices.
    pub id: String,
    /// The most that its own tools may do.
    pub authority: Authority,
    /// The directory that it may write to.
    pub workspace: PathBuf,
    /// The host's preset for it.
    pub preset: Option<String>,
    /// Whether it is a subagent of another session.
    pub has_parent: bool,
    /// Whether its host cannot run a child as a subagent.
    pub lacks_subagents: bool,
}

impl Caller {
    /// The session behind a model's call.
    pub fn session(&self) -> Option<&Session> {
        match self {
            Self::Person => None,
            Self::Model(session) => Some(session),
        }
    }

    /// Refuses a read-only session that wants to `action`.
    pub fn check_writes(&self, action: &str) -> Result<(), crate::Error> {
        match self.session() {
            Some(Session { authority: Authority::ReadOnly, .. }) => {
                Err(crate::Error::Forbidden(format!("this session is read-only, so it cannot {action}")))
            }
            _ => Ok(()),
        }
    }

    /// The authority of a new job. Only a person can ask for more than the config gives.
    pub fn grant(&self, configured: Authority, asked: Option<Authority>) -> Authority {
        match self {
            Self::Person => asked.unwrap_or(configured),
            Self::Model(session) => asked.unwrap_or(configured).min(configured).min(session.authority),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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

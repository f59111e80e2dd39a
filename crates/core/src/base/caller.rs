//! Who makes a request.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::authority::Authority;
use crate::{Error, Result};

/// Who makes a request.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Caller {
    /// A person, or a program that acts as one. Its word counts as consent.
    Person,
    /// A person at a host's web page. Its word counts as consent, but it cannot choose a job's authority.
    Page {
        /// The session that the page has open, whose host can run subagents.
        session: Option<String>,
    },
    /// A model, through a tool call.
    Model(Session),
}

/// A host's conversation with a model.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename = "Caller"))]
#[serde(rename_all = "camelCase")]
pub struct Session {
    /// The host's id for it. It owns the jobs that it starts, and gets their notices.
    #[serde(rename = "session")]
    pub id: String,
    /// The most that the session's own tools may do.
    pub authority: Authority,
    /// The directory that the session may write to.
    pub workspace: PathBuf,
    /// The host's preset for it.
    pub preset: Option<String>,
    /// Whether the session is a subagent of another session.
    #[serde(default)]
    pub has_parent: bool,
    /// Whether the session's host cannot run a child as a subagent.
    #[serde(default)]
    #[cfg_attr(feature = "typescript", ts(skip))]
    pub lacks_subagents: bool,
    /// Whether a job that the session gives no directory works in its workspace, instead of the lane's own.
    #[serde(default)]
    #[cfg_attr(feature = "typescript", ts(skip))]
    #[serde(rename = "worksInWorkspace")]
    pub is_default_cwd: bool,
}

impl Caller {
    /// The session behind a model's call.
    pub fn session(&self) -> Option<&Session> {
        if let Self::Model(session) = self { Some(session) } else { None }
    }

    /// Whether the caller is in a host that can run a child as a subagent.
    pub fn has_subagents(&self) -> bool {
        matches!(self, Self::Page { .. } | Self::Model(Session { lacks_subagents: false, .. }))
    }

    /// The session whose host could run a subagent for this caller.
    pub fn host_session(&self) -> Option<&str> {
        match self {
            Self::Person => None,
            Self::Page { session } => session.as_deref(),
            Self::Model(session) => Some(&session.id),
        }
    }

    /// Refuses a read-only session that wants to `action`.
    pub fn refuse_if_read_only(&self, action: &str) -> Result<()> {
        match self.session() {
            Some(Session { authority: Authority::ReadOnly, .. }) => {
                Err(Error::Forbidden(format!("this session is read-only, so it cannot {action}")))
            }
            _ => Ok(()),
        }
    }

    /// The authority of a new job. Only a person can ask for more than the config gives.
    pub fn job_authority(&self, configured: Authority, asked: Option<Authority>) -> Authority {
        match self {
            Self::Person | Self::Page { .. } => asked.unwrap_or(configured),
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
                assert_eq!(model.job_authority(configured, Some(Authority::Full)), authority.min(configured));
            }
        }
    }
}

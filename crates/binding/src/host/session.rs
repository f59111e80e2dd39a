//! What a host says about a session, and is told about it.

use laneway_core::{Authority, base::caller::Session, model::session as core};
use serde::{Deserialize, Serialize};

/// A session, as it is at the time of a request.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Caller {
    /// The session's id. A subagent that is not one of our children gives that of its root.
    pub session: String,
    /// The directory that the session may write to.
    pub workspace: String,
    /// What the session's own tools may do.
    pub authority: Authority,
    /// The host's preset for it.
    pub preset: Option<String>,
    /// Whether the session is a subagent.
    #[serde(default)]
    pub has_parent: bool,
    /// Whether the session's host cannot run a child as a subagent. A call may come before that host has attached.
    #[serde(default)]
    #[cfg_attr(test, ts(skip))]
    pub lacks_subagents: bool,
}

/// What a session is to the ladder.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "core's `Role` describes them")]
pub enum Role {
    Outside,
    Off,
    Parent,
    Child,
}

/// What a host needs to know before a session's next step.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Briefing {
    /// Which tools it gets.
    pub role: Role,
    /// A section of its system prompt.
    pub charter: Option<String>,
    /// The newest notes of the session's ledger. Anyone may have written them.
    pub digest: Option<String>,
    /// What to tell it instead of letting it ask the user.
    pub refuse_questions: Option<String>,
    /// Whether the config's scope leaves it out, so that every tool would refuse it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[cfg_attr(test, ts(skip))]
    pub is_excluded: bool,
}

/// What becomes of a session's request for more than its sandbox allows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "core's `Approval` describes them")]
pub enum Approval {
    Grant,
    Park,
    Pass,
}

impl From<Caller> for Session {
    fn from(Caller { session, workspace, authority, preset, has_parent, lacks_subagents }: Caller) -> Self {
        Self { id: session, authority, workspace: workspace.into(), preset, has_parent, lacks_subagents }
    }
}

impl From<&core::Role> for Role {
    fn from(role: &core::Role) -> Self {
        match role {
            core::Role::Outside => Self::Outside,
            core::Role::Off => Self::Off,
            core::Role::Parent => Self::Parent,
            core::Role::Child(_) => Self::Child,
        }
    }
}

impl From<core::Briefing> for Briefing {
    fn from(core::Briefing { role, charter, digest, refuse_questions }: core::Briefing) -> Self {
        let [charter, refuse_questions] = [charter, refuse_questions].map(|text| text.map(str::to_owned));
        Self { role: Role::from(&role), charter, digest, refuse_questions, is_excluded: false }
    }
}

impl From<core::Approval> for Approval {
    fn from(approval: core::Approval) -> Self {
        match approval {
            core::Approval::Grant => Self::Grant,
            core::Approval::Park => Self::Park,
            core::Approval::Pass => Self::Pass,
        }
    }
}

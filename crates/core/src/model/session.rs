//! What a session is to the ladder, what it is told, and what is decided for it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{
    child::Child,
    config::{ChildrenConfig, Mode},
};
use crate::{Authority, Error, Timestamp, base::caller::Session};

/// What is remembered of a session. Only its Inbox actor changes it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionRecord {
    /// The host's id for it.
    pub id: String,
    /// The session's own choice, which beats the config's mode.
    pub opted_in: Option<bool>,
    /// The nudges that still count against it.
    pub nudges: Vec<(Nudge, Timestamp)>,
    /// When the session was last stored, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changed_at: Option<Timestamp>,
}

/// What a session is to the ladder.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Role {
    /// Nothing, since the config switches the ladder off, or its scope leaves the session out.
    Outside,
    /// The session could opt in.
    Off,
    /// The session can spawn children.
    Parent,
    /// The session works for a parent. It cannot spawn, so no tree is deeper than this.
    Child(Box<Child>),
}

/// What a host needs to know before a session's next step.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Briefing {
    /// Which tools it gets.
    pub role: Role,
    /// A section of its system prompt, which never changes.
    pub charter: Option<&'static str>,
    /// The newest notes of the session's ledger, and whether reports are pending. It changes only when those do.
    pub digest: Option<String>,
    /// What to tell it instead of letting it ask the user.
    pub refuse_questions: Option<&'static str>,
}

/// What becomes of a session's request for more than its sandbox allows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Approval {
    /// The request is granted once, and written to the ledger.
    Grant,
    /// The request is refused, and parked in the parent's inbox.
    Park,
    /// The host deals with it as it would anyway.
    Pass,
}

/// Why a turn that has ended is woken again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Nudge {
    /// The turn ended blocked.
    Blocked,
    /// The turn ended with open todos.
    OpenTodos,
}

/// At most `limit` nudges of a kind within `window`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct NudgeRule {
    /// Zero switches them off.
    pub limit: usize,
    /// How long one counts.
    pub window: Duration,
}

impl Role {
    /// The role of `session`. `child` is the child that it works for, if any.
    pub fn of(
        supa: &ChildrenConfig,
        session: &Session,
        record: &SessionRecord,
        child: Option<Child>,
    ) -> Self {
        let by_mode = match supa.mode {
            Mode::Session => false,
            Mode::All => true,
            Mode::Root => !session.has_parent,
            Mode::Preset => session.preset.as_ref().is_some_and(|preset| supa.presets.contains(preset)),
        };
        match child {
            // Switching off is a soft stop, so a child keeps its tools whatever happens to its parent.
            Some(child) => Self::Child(child.into()),
            None if !supa.enabled => Self::Outside,
            None if record.opted_in.unwrap_or(by_mode) => Self::Parent,
            None => Self::Off,
        }
    }

    /// Whether the session shares a ledger.
    pub fn is_active(&self) -> bool {
        matches!(self, Self::Parent | Self::Child(_))
    }

    /// Why the session may not do what only a parent, or only an active session, may.
    pub fn refusal(&self) -> Error {
        Error::Forbidden(String::from(match self {
            Self::Outside => "the ladder is switched off by `supa.enabled` or `scope` in the config",
            Self::Off => "this session has not opted in; call supa_session with action `enable` first",
            Self::Parent => "only a child can do that, and this session has no parent",
            Self::Child(_) => "a child cannot do that; ask your parent with supa_report",
        }))
    }

    /// The most that `session` can be granted, or can give a child.
    pub fn level(&self, supa: &ChildrenConfig, session: &Session) -> Authority {
        match self {
            // The config may have been lowered since.
            Self::Child(child) => child.level.min(child.parent_sandbox.max(supa.authority)),
            _ => session.authority.max(supa.authority),
        }
    }

    /// Decides on a request of `session` that needs `needs`.
    pub fn approval(&self, supa: &ChildrenConfig, session: &Session, needs: Authority) -> Approval {
        match (self, needs <= self.level(supa, session)) {
            (Self::Parent | Self::Child(_), true) if supa.auto_approve => Approval::Grant,
            (Self::Child(_), false) => Approval::Park,
            _ => Approval::Pass,
        }
    }
}

impl SessionRecord {
    /// Counts a nudge and gives its text, unless the session has had its share lately.
    pub fn nudge(&mut self, supa: &ChildrenConfig, nudge: Nudge, now: Timestamp) -> Option<&'static str> {
        let (rule, text) = match nudge {
            Nudge::Blocked => {
                (supa.blocked_nudges, "Your turn ended blocked. Find another way, or say what you need.")
            }
            Nudge::OpenTodos => {
                (supa.todo_nudges, "You still have open todos. Go on, or close those that no longer apply.")
            }
        };
        self.nudges.retain(|(_, at)| now.since(*at) < rule.window);
        let has_room = self.nudges.iter().filter(|(kind, _)| *kind == nudge).count() < rule.limit;
        self.nudges.extend(has_room.then_some((nudge, now)));
        has_room.then_some(text)
    }
}

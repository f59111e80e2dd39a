//! What a session is to the ladder, what it is told, and what is decided for it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::ChildrenConfig;
use crate::Timestamp;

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
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum SessionRole {
    /// The config switches the ladder off, or its scope leaves the session out.
    #[serde(rename = "outside")]
    LadderOff,
    /// The session could opt in.
    #[serde(rename = "off")]
    NotOptedIn,
    /// The session can spawn children.
    Parent,
    /// The session works for a parent. It cannot spawn, so no tree is deeper than this.
    Child,
}

/// What a host needs to know before a session's next step.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct SessionSetup {
    /// Which tools the session gets.
    pub role: SessionRole,
    /// A section of the session's system prompt, which never changes.
    #[serde(rename = "charter")]
    pub instructions: Option<String>,
    /// The newest notes of the session's ledger, and whether reports are pending. Anyone may have written the notes.
    #[serde(rename = "digest")]
    pub ledger_summary: Option<String>,
    /// What to tell the session instead of letting it ask the user.
    pub refuse_questions: Option<String>,
    /// Whether the config's scope leaves the session out, so that every tool would refuse it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[cfg_attr(feature = "typescript", ts(skip))]
    pub is_out_of_scope: bool,
}

/// What becomes of a session's request for more than its sandbox allows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum Approval {
    /// The request is granted once, and written to the ledger.
    Grant,
    /// The request is refused, and parked in the parent's inbox.
    #[serde(rename = "park")]
    RefuseAndReport,
    /// The host deals with it as it would anyway.
    #[serde(rename = "pass")]
    LeaveToHost,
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

impl Nudge {
    /// The nudge that is due after a turn which has ended for `reason`.
    pub fn after_turn(reason: &str, has_open_todos: bool) -> Option<Self> {
        match reason {
            "blocked" => Some(Self::Blocked),
            "completed" if has_open_todos => Some(Self::OpenTodos),
            _ => None,
        }
    }
}

/// At most `limit` nudges of a kind within `window`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct NudgeRule {
    /// Zero switches them off.
    pub limit: usize,
    /// How long one counts.
    pub window: Duration,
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

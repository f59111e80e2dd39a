//! A session's role, and the ledger that it shares.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{
    Authority,
    base::Session,
    model::{Approval, Child, FoundNotes, NoteDraft, NoteQuery, SessionRole, SessionSetup},
    rules::Access,
    view::JobView,
};

operations! {
    /// Gives what a host needs to know before a session's next step.
    "briefing" GetSessionSetup {} -> SessionSetup, for ALL_SESSIONS;
    /// Says whether the config's scope includes all of these sessions, so that they get the tools.
    "isInScope" IsInScope { sessions: Vec<Session> } -> bool, for PERSON;
    /// Gives the text with which to wake a session whose turn has ended for this `reason`, if it needs one.
    "nudge" GetNudge { reason: String, has_open_todos: bool } -> Option<String>, for ALL_SESSIONS;
    /// Decides on a session's request for something that `needs` more authority, and records the decision. `what` is
    /// the tool and its reason.
    "approval" RequestApproval { needs: Authority, what: String } -> Approval, for ALL_SESSIONS;
    /// Switches the ladder on or off for the session, for good. Children go on while it is off, and their reports wait.
    "optIn" OptIn { on: bool } -> (), for POSSIBLE_PARENTS;
    /// Does what [`OptIn`] does, at a person's word.
    "optInSession" OptInSession { session: Session, on: bool } -> (), for PERSON_OR_PAGE;
    /// Gives the session's role and settings.
    "sessionStatus" GetSessionStatus {} -> SessionStatus, for LADDER_ELIGIBLE;
    /// Gives up to `limit` jobs of a session: those that need a person, the other unfinished ones, and then the newest.
    "sessionJobs" GetSessionJobs { session: Session, limit: usize } -> SessionJobs, for PERSON_OR_PAGE;
    /// Writes a note in the session's ledger, and gives its id.
    "writeNote" WriteNote(NoteDraft) -> String, for PARENT_OR_CHILD, |_op| Access::default().needs_write_to("write in the ledger");
    /// Looks notes up in the session's ledger.
    "findNotes" FindNotes(NoteQuery) -> FoundNotes, for PARENT_OR_CHILD;
}

/// What a session is to the ladder, and the settings that bear on it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SessionStatus {
    /// The session's role.
    pub role: SessionRole,
    /// The child that the session works for, if any.
    pub child: Option<Child>,
    /// The config's `supa.mode`.
    pub mode: String,
    /// The file of the ledger that the session shares while it is a parent or a child.
    pub ledger: PathBuf,
    /// The config's `supa.autoApprove`.
    pub auto_approve: bool,
    /// The config's `supa.continueWhenBlocked`.
    pub continue_when_blocked: bool,
}

/// What is shown around a session's own conversation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct SessionJobs {
    /// The session's role.
    pub role: SessionRole,
    /// Whether the config's scope includes the session.
    #[serde(rename = "isInScope")]
    pub is_in_scope: bool,
    /// A few of the session's jobs.
    pub jobs: Vec<JobView>,
    /// How many of the session's jobs are unfinished.
    pub open: usize,
}

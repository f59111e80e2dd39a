//! What a session is to the ladder, and what that allows it.

use super::ReadScope;
use crate::{
    Authority, Job,
    base::Session,
    model::{Approval, AutoOptIn, Child, ChildrenConfig, SessionRecord, SessionRole},
};
use std::path::Path;

/// A session, with all that decides what it may do.
#[derive(Debug, Clone)]
#[expect(missing_docs, reason = "the types of the other fields say it")]
pub struct SessionRights {
    pub session: Session,
    pub role: SessionRole,
    /// The child that the session works for, if its role is [`SessionRole::Child`].
    pub child: Option<Child>,
    /// Which jobs the session reads, unless the config's scope leaves it out.
    pub scope: Option<ReadScope>,
}

impl SessionRights {
    /// The rights of `session`, of which `record` is remembered. `child` is the child that it works for, if any.
    pub fn new(
        config: &ChildrenConfig,
        session: Session,
        scope: Option<ReadScope>,
        record: &SessionRecord,
        child: Option<Child>,
    ) -> Self {
        let by_mode = match config.mode {
            AutoOptIn::Nobody => false,
            AutoOptIn::All => true,
            AutoOptIn::Root => !session.has_parent,
            AutoOptIn::Preset => {
                session.preset.as_ref().is_some_and(|preset| config.presets.contains(preset))
            }
        };
        // A probe, or a child that has been pruned, runs in a subagent that no parent leads. It has no rights.
        let scope = scope.filter(|_| child.is_some() || Child::id_in_subagent(&session.id).is_none());
        let child = child.filter(|_| scope.is_some());
        let role = match child {
            // Switching off is a soft stop, so a child keeps its tools whatever happens to its parent.
            Some(_) => SessionRole::Child,
            None if !config.enabled || scope.is_none() => SessionRole::LadderOff,
            None if record.opted_in.unwrap_or(by_mode) => SessionRole::Parent,
            None => SessionRole::NotOptedIn,
        };
        Self { session, role, child, scope }
    }

    /// Whether the session shares a ledger.
    pub fn has_ledger(&self) -> bool {
        matches!(self.role, SessionRole::Parent | SessionRole::Child)
    }

    /// The workspace whose ledger the session would share.
    pub fn ledger_workspace(&self) -> &Path {
        self.child.as_ref().map_or(&self.session.workspace, |child| &child.workspace)
    }

    /// The most that the session can be granted, or can give a child.
    pub fn level(&self, config: &ChildrenConfig) -> Authority {
        match &self.child {
            // The config may have been lowered since.
            Some(child) => child.level.min(child.parent_authority.max(config.authority)),
            None => self.session.authority.max(config.authority),
        }
    }

    /// Decides on a request that `needs` this authority. `last_job` is the one that a child works on, whose tier may
    /// keep it read-only.
    pub fn approval(&self, config: &ChildrenConfig, needs: Authority, last_job: Option<&Job>) -> Approval {
        let is_read_only = last_job.is_some_and(Job::is_kept_read_only);
        let level = if is_read_only { Authority::ReadOnly } else { self.level(config) };
        match (self.role, needs <= level) {
            (SessionRole::Parent | SessionRole::Child, true) if config.auto_approve => Approval::Grant,
            (SessionRole::Child, false) => Approval::RefuseAndReport,
            _ => Approval::LeaveToHost,
        }
    }
}

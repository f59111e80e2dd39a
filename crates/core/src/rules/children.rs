//! What a session is to the ladder, what that allows it, and what a parent may give a child.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use super::ReadScope;
use crate::{
    Authority, Error, Job,
    base::{Session, limits},
    model::{Approval, Child, ChildrenConfig, Mode, Role, SessionRecord, Task},
};

/// Refuses a new child of a parent that has `open` unfinished ones, and gives the level that `task` asks for.
pub fn check_spawn(
    parent: &SessionRights,
    config: &ChildrenConfig,
    open: usize,
    task: &Task,
) -> Result<Authority, Error> {
    let (asked, held, limit) =
        (task.authority.unwrap_or_default(), parent.level(config), limits::OPEN_CHILDREN);
    if open >= limit {
        let message = format!("this session has {limit} unfinished children; wait for some, or stop them");
        return Err(Error::Forbidden(message));
    }
    if asked > held {
        let message = format!("this session holds {held} authority, so it cannot give a child {asked}");
        return Err(Error::Forbidden(message));
    }
    Ok(asked)
}

/// Refuses to inline a file from outside the parent's workspace.
pub fn check_files<'a>(parent: &Session, files: impl IntoIterator<Item = &'a PathBuf>) -> Result<(), Error> {
    let Some(outside) = files.into_iter().find(|path| !path.starts_with(&parent.workspace)) else {
        return Ok(());
    };
    let path = outside.display();
    Err(Error::Forbidden(format!(
        "{path} is outside the workspace; put what the child needs of it in `extra`"
    )))
}

/// The first task of a child: routed, in its parent's workspace, and with the config's time for children.
pub fn first_task(task: Task, parent: &Session, config: &ChildrenConfig) -> Task {
    Task {
        wish: Some(task.wish.unwrap_or_default()),
        cwd: task.cwd.or(Some(parent.workspace.clone())),
        timeout: task.timeout.or(Some(config.cli_timeout.unwrap_or(Duration::ZERO))),
        ..task
    }
}

/// A later task of a child, which follows up its `last` job and has as much time.
pub fn next_task(task: Task, last: &Job) -> Task {
    let timeout = Some(last.spec().timeout.unwrap_or_default());
    Task { continues: Some(last.id), wish: None, timeout, ..task }
}

/// `child` with the level that its `parent` gives it by asking for `asked`.
pub fn authorized(child: Child, parent: &SessionRights, config: &ChildrenConfig, asked: Authority) -> Child {
    Child { level: asked.min(parent.level(config)), parent_sandbox: parent.session.authority, ..child }
}

/// A session, with all that decides what it may do.
#[derive(Debug, Clone)]
#[expect(missing_docs, reason = "the types of the other fields say it")]
pub struct SessionRights {
    pub session: Session,
    pub role: Role,
    /// The child that the session works for, if its role is [`Role::Child`].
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
            Mode::Session => false,
            Mode::All => true,
            Mode::Root => !session.has_parent,
            Mode::Preset => session.preset.as_ref().is_some_and(|preset| config.presets.contains(preset)),
        };
        let child = child.filter(|_| scope.is_some());
        let role = match child {
            // Switching off is a soft stop, so a child keeps its tools whatever happens to its parent.
            Some(_) => Role::Child,
            None if !config.enabled || scope.is_none() => Role::Outside,
            None if record.opted_in.unwrap_or(by_mode) => Role::Parent,
            None => Role::Off,
        };
        Self { session, role, child, scope }
    }

    /// Whether the session shares a ledger.
    pub fn has_ledger(&self) -> bool {
        matches!(self.role, Role::Parent | Role::Child)
    }

    /// The workspace whose ledger the session would share.
    pub fn ledger_workspace(&self) -> &Path {
        self.child.as_ref().map_or(&self.session.workspace, |child| &child.workspace)
    }

    /// The most that the session can be granted, or can give a child.
    pub fn level(&self, config: &ChildrenConfig) -> Authority {
        match &self.child {
            // The config may have been lowered since.
            Some(child) => child.level.min(child.parent_sandbox.max(config.authority)),
            None => self.session.authority.max(config.authority),
        }
    }

    /// Decides on a request that `needs` this authority. `last_job` is the one that a child works on, whose tier may
    /// keep it read-only.
    pub fn approval(&self, config: &ChildrenConfig, needs: Authority, last_job: Option<&Job>) -> Approval {
        let is_read_only = last_job.is_some_and(Job::is_kept_read_only);
        let level = if is_read_only { Authority::ReadOnly } else { self.level(config) };
        match (self.role, needs <= level) {
            (Role::Parent | Role::Child, true) if config.auto_approve => Approval::Grant,
            (Role::Child, false) => Approval::Park,
            _ => Approval::Pass,
        }
    }
}

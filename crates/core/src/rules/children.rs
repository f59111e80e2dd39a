//! What a parent may give a child.

use std::{path::PathBuf, time::Duration};

use super::role::SessionRights;
use crate::{
    Authority, Error, Job, Result,
    base::{Session, limits},
    model::{Child, ChildrenConfig, Task},
};

/// Refuses a new child of a parent that has `open` unfinished ones, and gives the level that `task` asks for.
pub fn check_spawn(
    parent: &SessionRights,
    config: &ChildrenConfig,
    open: usize,
    task: &Task,
) -> Result<Authority> {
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
pub fn check_files<'a>(parent: &Session, files: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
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
pub fn with_level(child: Child, parent: &SessionRights, config: &ChildrenConfig, asked: Authority) -> Child {
    Child { level: asked.min(parent.level(config)), parent_authority: parent.session.authority, ..child }
}

//! Second opinions: one task on several lanes at once.

use std::path::Path;

use super::Admission;
use crate::{
    Authority, Error, LaneId, Result,
    base::limits,
    model::{Config, Snapshot, Task, worktree},
};

/// The lanes that `task` is to run on, each once.
pub fn lanes(config: &Config, task: &Task, names: &[String]) -> Result<Vec<LaneId>> {
    if !(1..=limits::JOBS_PER_TASK).contains(&names.len()) {
        return Err(Error::Usage(format!("name from 1 to {} lanes", limits::JOBS_PER_TASK)));
    }
    if task.lane.is_some() || task.wish.is_some() || task.continues.is_some() {
        let rule = "a task for several lanes cannot also name one lane, a difficulty or a job to follow up";
        return Err(Error::Usage(rule.into()));
    }
    if task.onto.is_some() {
        let rule = "a task for several lanes cannot land on a branch, since each would do the same work";
        return Err(Error::Usage(rule.into()));
    }
    let mut lanes = Vec::new();
    for name in names {
        let lane = &config.find_lane(name)?.id;
        if lanes.contains(lane) {
            let message = format!("lane `{lane}` is named twice; add another lane for a second opinion");
            return Err(Error::Usage(message));
        }
        lanes.push(lane.clone());
    }
    Ok(lanes)
}

/// Sees to it that no two `writers` share `directory`, whose checkout is `base` if it has one. Gives what their user
/// must know of that.
pub fn isolate_writers(
    task: &Task,
    writers: Vec<&mut Admission>,
    directory: &Path,
    base: Option<Snapshot>,
) -> Result<Option<String>> {
    match base {
        Some(base) => writers.into_iter().for_each(|it| it.open_worktree(base.clone())),
        // Each has its own lane's directory.
        None if task.cwd.is_none() && !task.worktree => {}
        None if task.worktree || task.authority.is_some() => return Err(worktree::no_checkout(directory)),
        None => {
            writers.into_iter().for_each(|it| it.input.authority = Authority::ReadOnly);
            let directory = directory.display();
            return Ok(Some(format!("it is read-only, since {directory} is shared and is no git checkout")));
        }
    }
    Ok(None)
}

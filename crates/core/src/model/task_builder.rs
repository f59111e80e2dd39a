//! The builder methods of a [`Task`].

use std::{path::PathBuf, time::Duration};

use super::Task;
use crate::{Authority, JobId};

macro_rules! setters {
    ($task:ident: $($(#[$doc:meta])* $name:ident($($argument:ident: $type:ty)?) => $change:expr;)*) => {
        impl Task {$(
            $(#[$doc])*
            #[must_use]
            pub fn $name(self $(, $argument: $type)?) -> Self {
                let mut $task = self;
                $change;
                $task
            }
        )*}
    };
}

setters! { task:
    /// Runs the task in this lane.
    lane(lane: impl Into<String>) => task.lane = Some(lane.into());
    /// Follows up this job, in its lane, directory and thread.
    continues(job: JobId) => task.continues = Some(job);
    /// Has the ladder choose a tier for this difficulty, from 1 to 10.
    difficulty(difficulty: u8) => task.wish.get_or_insert_default().difficulty = Some(difficulty);
    /// Has the ladder prefer the tiers with this tag.
    needs(tag: impl Into<String>) => task.wish.get_or_insert_default().needs.push(tag.into());
    /// Asks for this model instead of the lane's.
    model(model: impl Into<String>) => task.tuning.model = Some(model.into());
    /// Works in this directory instead of the lane's own.
    cwd(directory: impl Into<PathBuf>) => task.cwd = Some(directory.into());
    /// Works in a git worktree, which leaves the checkout as it is until the job is applied.
    worktree() => task.worktree = true;
    /// Adds a file whose start is inlined, or a directory to list.
    file(path: impl Into<PathBuf>) => task.files.push(path.into());
    /// Adds a command, or the name of a check in the config, that must succeed once the worker has answered.
    check(command: impl Into<String>) => task.checks.push(command.into());
    /// Sets how often a refuted result goes back to the worker.
    repairs(repairs: u32) => task.repairs = Some(repairs);
    /// Limits the working time, over all attempts.
    timeout(timeout: Duration) => task.timeout = Some(timeout);
    /// Sets what the worker may change.
    authority(authority: Authority) => task.authority = Some(authority);
    /// Makes the submission safe to repeat: the same id always gives the same job.
    request_id(id: impl Into<String>) => task.request_id = Some(id.into());
}

//! Claude Code's background tasks: subagents, commands and monitors.

use serde::Deserialize;

/// How many turns tasks may start, besides one for the end of each. A monitor could keep the model busy for ever.
const SPARE_TURNS: usize = 20;

/// One entry of `background_tasks_changed`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Task {
    task_id: String,
    description: String,
    /// Set for Claude Code's own housekeeping.
    ambient: bool,
}

/// What goes on beside the model's turns, and whether another turn is to come.
#[derive(Default)]
pub struct Tasks {
    live: Vec<Task>,
    /// The tasks that ended between turns. Claude Code is about to start a turn that reports them.
    unreported: Vec<Task>,
    /// How many there have been, and how many turns they have started.
    ever_started: usize,
    turns: usize,
    pub is_in_turn: bool,
    /// Claude Code is idle only once its subagents have ended and it has no turn left to take.
    pub is_idle: bool,
    is_stopping: bool,
}

impl Tasks {
    pub fn replace(&mut self, mut live: Vec<Task>) {
        live.retain(|task| !task.ambient);
        self.ever_started +=
            live.iter().filter(|task| self.live.iter().all(|it| it.task_id != task.task_id)).count();
        let before = std::mem::replace(&mut self.live, live);
        if !self.is_in_turn && !self.is_stopping {
            let has_ended = |task: &Task| self.live.iter().all(|it| it.task_id != task.task_id);
            self.unreported.extend(before.into_iter().filter(has_ended));
        }
    }

    pub fn begin_turn(&mut self) {
        (self.is_in_turn, self.is_idle) = (true, false);
        self.unreported.clear();
    }

    /// Counts a turn that a task has started. Says whether that was the last which they may start.
    pub fn count_turn_hits_limit(&mut self) -> bool {
        self.turns += 1;
        !self.is_stopping && self.turns >= self.ever_started + SPARE_TURNS
    }

    /// A job without tasks does not wait for the state, which comes after the result.
    pub fn keep_model_busy(&self) -> bool {
        self.ever_started > 0 && !self.is_idle
    }

    pub fn names(&self) -> Vec<String> {
        self.live.iter().chain(&self.unreported).map(|task| task.description.clone()).collect()
    }

    /// Gives the ids of the tasks to stop. No turn reports a task that was stopped.
    pub fn stop(&mut self) -> impl Iterator<Item = &str> {
        self.is_stopping = true;
        self.unreported.clear();
        self.live.iter().map(|task| &*task.task_id)
    }
}

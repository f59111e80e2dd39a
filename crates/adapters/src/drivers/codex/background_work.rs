//! What Codex keeps going beside the turn that it was given: subagents, commands and goals.

use std::collections::BTreeMap;

use laneway_core::{Failure, base::text, ports::driver::Link};
use serde_json::json;

use super::{
    call,
    message::{Goal, Item},
};
use crate::drivers::warm::JsonPipe;

/// How much of a subagent's or a command's last words the model is told.
const NEWS_BYTES: usize = 4096;

#[derive(Default)]
pub struct BackgroundWork {
    /// By thread.
    subagents: BTreeMap<String, Subagent>,
    /// The commands that have not ended, by item.
    commands: BTreeMap<String, Command>,
    /// The objectives of the active goals, by thread.
    pub goals: BTreeMap<String, String>,
}

#[derive(Default)]
struct Subagent {
    path: String,
    is_working: bool,
    last_words: String,
}

struct Command {
    thread: String,
    line: String,
    /// Whether Codex has listed it after its turn. Any other may only be slow to report its end.
    is_in_background: bool,
}

impl BackgroundWork {
    /// Whether the model has more turns to take.
    pub fn keeps_model_busy(&self) -> bool {
        !self.goals.is_empty() || self.subagents.values().any(|it| it.is_working)
    }

    pub fn names(&self) -> Vec<String> {
        let subagents = self.subagents.values().filter(|it| it.is_working).map(Subagent::name);
        let goals = self.goals.values().map(|objective| format!("the goal \"{objective}\""));
        let commands = self.commands.values().filter(|it| it.is_in_background).map(|it| it.line.clone());
        subagents.chain(goals).chain(commands).collect()
    }

    /// Takes in a `subAgentActivity`, which comes before the subagent's first turn.
    pub fn note_subagent(&mut self, item: &Item<'_>) {
        let Some(thread) = item.agent_thread_id.clone() else { return };
        let is_new = !self.subagents.contains_key(&thread);
        let subagent = self.subagents.entry(thread).or_default();
        subagent.path = item.agent_path.clone().unwrap_or_default();
        match item.activity.as_deref() {
            Some("started") => subagent.is_working |= is_new,
            Some("interrupted") => subagent.is_working = false,
            _ => {}
        }
    }

    pub fn begin_subagent_turn(&mut self, thread: &str) {
        self.subagents.entry(thread.to_owned()).or_default().is_working = true;
    }

    /// Gives the subagent's name.
    pub fn hear_subagent(&mut self, thread: &str, words: &str) -> String {
        let subagent = self.subagents.entry(thread.to_owned()).or_default();
        subagent.last_words = text::clip_middle(words, NEWS_BYTES).into_owned();
        subagent.name()
    }

    /// Gives the news of it, if it was at work.
    pub fn end_subagent_turn(&mut self, thread: &str) -> Option<String> {
        let subagent = self.subagents.get_mut(thread).filter(|it| it.is_working)?;
        subagent.is_working = false;
        let words = text::fenced(&std::mem::take(&mut subagent.last_words));
        Some(format!("{} has ended, with these words:\n{words}", subagent.name()))
    }

    pub fn begin_command(&mut self, id: &str, thread: &str, line: &str) {
        let command = Command { thread: thread.to_owned(), line: line.to_owned(), is_in_background: false };
        self.commands.insert(id.to_owned(), command);
    }

    /// Gives the news of it, if it was known to run, and whether it had outlasted a turn.
    pub fn end_command(&mut self, item: &Item<'_>) -> Option<(String, bool)> {
        let Command { line, is_in_background, .. } = self.commands.remove(&item.id)?;
        let code = item.exit_code.map(|code| format!(" with code {code}")).unwrap_or_default();
        let output = text::fenced(text::tail(item.output(), NEWS_BYTES));
        Some((format!("`{line}` has exited{code}. The end of its output:\n{output}"), is_in_background))
    }

    pub fn has_commands_in(&self, thread: &str) -> bool {
        self.commands.values().any(|it| it.thread == thread)
    }

    /// Takes in Codex's list of the items that still run in `thread`.
    pub fn confirm_commands(&mut self, thread: &str, is_listed: impl Fn(&str) -> bool) {
        self.commands.retain(|id, command| {
            command.is_in_background |= command.thread == thread;
            command.thread != thread || is_listed(id)
        });
    }

    /// Forgets the commands, and gives the thread of each.
    pub fn take_commands(&mut self) -> impl Iterator<Item = String> + use<> {
        std::mem::take(&mut self.commands).into_values().map(|command| command.thread)
    }

    pub fn set_goal(&mut self, thread: String, goal: Option<Goal>) {
        match goal.filter(Goal::is_active) {
            Some(goal) => self.goals.insert(thread, goal.objective),
            None => self.goals.remove(&thread),
        };
    }
}

impl Subagent {
    fn name(&self) -> String {
        format!("subagent {}", self.path).trim_end().to_owned()
    }
}

/// Clears the active goal that a killed worker or a person has left in `thread`. Codex would take it up
/// as soon as the thread is resumed, outside any job and its directory.
pub async fn clear_old_goal(pipe: &mut JsonPipe, thread: &str, link: &dyn Link) -> Result<(), Failure> {
    // Codex refuses this if goals are switched off, or if it has no such thread.
    let reply = call(pipe, "thread/goal/get", json!({ "threadId": thread })).await.unwrap_or_default();
    let goal = serde_json::from_value(reply["goal"].clone()).ok();
    let Some(Goal { objective, .. }) = goal.filter(Goal::is_active) else { return Ok(()) };
    call(pipe, "thread/goal/clear", json!({ "threadId": thread })).await?;
    link.warn(format!("cleared a goal that was still active in the thread: {objective}"));
    Ok(())
}

//! The config's `supa`: the ladder, and the sessions that spawn children on it.

use std::{path::PathBuf, time::Duration};

use crate::{
    Authority,
    model::{NudgeRule, RoutingRules, Tier},
};

/// The settings under `supa`.
#[derive(Debug, Clone, PartialEq)]
pub struct ChildrenConfig {
    /// Whether sessions get the ladder's tools at all.
    pub enabled: bool,
    /// Which sessions are switched on without having asked.
    pub mode: Mode,
    /// The presets of [`Mode::Preset`].
    pub presets: Vec<String>,
    /// Where in a workspace its ledger is.
    pub ledger_dir: PathBuf,
    /// The ladder of every workspace that has none of its own.
    pub ladder: Vec<Tier>,
    /// The ladders of directories, as they are written.
    pub workspaces: Vec<(String, Vec<Tier>)>,
    /// How failures on a tier are dealt with.
    pub rules: RoutingRules,
    /// How many children of one parent run at once.
    pub max_children: usize,
    /// The host's provider of subagents.
    pub spawn_provider: String,
    /// The host's preset for subagents, instead of their parent's.
    pub child_preset: Option<String>,
    /// The working time of a child on one product.
    pub cli_timeout: Option<Duration>,
    /// How much of a child's answer goes into its parent's inbox.
    pub result_bytes: usize,
    /// How long reports gather before an idle parent is woken.
    pub coalesce: Duration,
    /// Whether a request within a session's level is granted without a person.
    pub auto_approve: bool,
    /// The level of a session that has no parent.
    pub authority: Authority,
    /// Whether the host's tool for asking the user is refused.
    pub deny_blocking_questions: bool,
    /// Waking a turn that ended blocked.
    pub blocked_nudges: NudgeRule,
    /// Waking a turn that ended with open todos.
    pub todo_nudges: NudgeRule,
    /// The size of a context pack.
    pub pack: PackLimits,
    /// How many notes the system prompt shows.
    pub digest_notes: usize,
}

/// Which sessions are switched on without having asked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// No session.
    Session,
    /// Every session.
    All,
    /// Sessions without a parent.
    Root,
    /// Sessions of certain presets.
    Preset,
}

/// The size of a context pack.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PackLimits {
    /// The whole pack. The brief and its acceptance criteria are never cut.
    pub bytes: usize,
    /// From the start of one file.
    pub file_bytes: usize,
    /// How many files are inlined.
    pub files: usize,
    /// How many of the parent's messages.
    pub messages: usize,
    /// From the start of one message.
    pub message_bytes: usize,
}

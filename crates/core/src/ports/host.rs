//! The port for hosts, such as DSH.

use std::time::Duration;

use async_trait::async_trait;

use crate::{
    AttemptId, Authority, Failure, FailureKind,
    model::{AttemptEnd, AttemptSummary, ConsentQuestion, Ending, Notice, Outcome, Progress, Route, Usage},
};

/// A connected client that owns sessions. The defaults are for one that has no person to ask and no subagents.
#[async_trait]
pub trait Host: Send + Sync {
    /// Hands a notice to its session, and returns once the session has it: for good, if the host
    /// [keeps notices](Self::keeps_notices). The same notice can come again after a crash.
    async fn deliver(&self, notice: &Notice) -> Result<(), HostAway>;

    /// Whether a notice that it has taken outlasts it. If not, each stays in the inbox until the host says that its
    /// session has read it.
    fn keeps_notices(&self) -> bool {
        true
    }

    /// Asks the person behind a session. `None` if nobody could be asked, or they gave no clear answer.
    async fn ask(&self, _session: &str, _question: &ConsentQuestion) -> Option<bool> {
        None
    }

    /// Returns once a session is not in a turn.
    async fn wait_until_idle(&self, _session: &str) -> Result<(), HostAway> {
        Ok(())
    }

    /// Why the host cannot use a provider's route, if it cannot. Asks no model.
    async fn why_route_unusable(&self, _route: &Route) -> Result<Option<String>, HostAway> {
        Ok(Some("it runs inside DSH".into()))
    }

    /// Follows a subagent's attempt to its end, after beginning it if it has a prompt and was never begun.
    /// `None` means that it has no prompt and was never begun. Dropping this does not disturb the subagent.
    async fn run_subagent(&self, _subagent: &Subagent) -> Result<Option<SubagentEnd>, HostAway> {
        let failure = Failure::new(FailureKind::Config, "no tier is usable, and the fallback needs DSH");
        Ok(Some(SubagentEnd { outcome: failure.into(), ..SubagentEnd::default() }))
    }

    /// Adds a message to its running turn, once for each `id`. Says whether it was running.
    async fn steer_subagent(&self, _subagent: &Subagent, _id: &str, _text: &str) -> Result<bool, HostAway> {
        Ok(false)
    }

    /// Stops its running turn. Its thread stays.
    async fn interrupt_subagent(&self, _subagent: &Subagent) -> Result<(), HostAway> {
        Ok(())
    }
}

/// One attempt of a child, as a subagent of its parent's host.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Subagent {
    /// The parent's session.
    pub parent: String,
    /// The host's id for the subagent. It is made if it does not exist, and followed up if it does.
    pub session: String,
    /// The attempt. Its prompt must be sent at most once.
    pub attempt: AttemptId,
    /// What to send. There is none for an attempt that an earlier daemon started.
    pub prompt: Option<String>,
    /// The subagent's name for people.
    pub label: String,
    /// The subagent's model.
    pub route: Route,
    /// What the subagent's tools may do.
    pub authority: Authority,
    /// The host's provider of subagents.
    pub provider: String,
    /// The host's preset for it, instead of its parent's.
    pub preset: Option<String>,
}

/// How a subagent's attempt ended.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct SubagentEnd {
    /// The subagent's last message, and why it failed if it did. A turn that a crash cut short is `Interrupted`.
    pub outcome: Outcome,
    /// Whether the subagent said or did anything.
    pub did_work: bool,
    /// The subagent's tokens in this attempt.
    pub usage: Usage,
}

/// The host, or the session in it, is gone for now.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the session's host is away")]
pub struct HostAway;

impl SubagentEnd {
    /// The end of the attempt, which has `worked` this long and may have been interrupted to end as `stop`.
    pub fn conclude(self, stop: Option<Ending>, worked: Duration) -> AttemptEnd {
        let Self { outcome, did_work, usage } = self;
        let has_answer = !outcome.answer.trim().is_empty();
        let silent = "the subagent ended its turn without an answer";
        let ending = match outcome.failure {
            None if has_answer => Ending::Answered,
            _ if let Some(ending) = stop => ending,
            Some(failure) => Ending::Failed(failure),
            None => Ending::Failed(Failure::new(FailureKind::Error, silent)),
        };
        let progress = if did_work || has_answer { Progress::Underway } else { Progress::Sent };
        let summary = AttemptSummary { progress, usage, worked, ..AttemptSummary::default() };
        AttemptEnd { answer: outcome.answer, ..AttemptEnd::bare(ending, summary) }
    }
}

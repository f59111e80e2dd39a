//! A child that runs inside its host, and how its turn ended there.

use laneway_core::{
    Authority, Failure, FailureKind,
    model::{Outcome, Route, RouteTarget, Usage},
    ports::{self, SubagentEnd},
};
use serde::{Deserialize, Serialize};

/// One attempt of a subagent.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Subagent {
    /// The parent's session.
    pub parent: String,
    /// The subagent's own session, which is made if it does not exist.
    pub session: String,
    /// The attempt's id.
    pub attempt: String,
    /// What to send, unless the attempt is only to be looked for.
    pub prompt: Option<String>,
    /// The subagent's name for people.
    pub label: String,
    /// The subagent's model, instead of its parent's.
    pub model: Option<HostModel>,
    /// What the subagent's tools may do.
    pub authority: Authority,
    /// The host's provider of subagents.
    pub provider: String,
    /// The subagent's preset, instead of its parent's.
    pub preset: Option<String>,
}

/// One of a host's models.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct HostModel {
    /// Who serves the model.
    pub provider: String,
    /// The model's id there.
    pub model: String,
    /// The model's reasoning effort, instead of its default.
    pub effort: Option<String>,
}

/// Whether a host can use a model.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ModelAvailability {
    /// Why the host cannot use the model, if it cannot.
    pub problem: Option<String>,
}

/// What became of an attempt.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct SubagentOutcome {
    /// The turn, or null if the attempt has no prompt and was never begun.
    pub turn: Option<SubagentTurn>,
}

/// A subagent's finished turn, in DSH's terms.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default, rename_all = "camelCase")]
pub struct SubagentTurn {
    /// Why the turn ended, such as `completed` or `error`. It is `unstarted` if the subagent could not be set up.
    pub reason: String,
    /// The error's code.
    pub code: Option<String>,
    /// The error's HTTP status.
    pub status: Option<u16>,
    /// The error's message.
    pub message: Option<String>,
    /// The last that the model said.
    pub answer: String,
    /// Whether the model said or did anything.
    pub did_work: bool,
    /// All input tokens, cached or not.
    pub input_tokens: u64,
    /// The part of the input that was read from a cache.
    pub cached_input_tokens: u64,
    /// All output tokens.
    pub output_tokens: u64,
}

impl HostModel {
    /// The model that `route` names, if it is a provider's.
    pub(crate) fn of(route: &Route) -> Option<Self> {
        let RouteTarget::Provider(provider) = &route.target else { return None };
        Some(Self { provider: provider.clone(), model: route.model.clone()?, effort: route.effort.clone() })
    }
}

impl SubagentTurn {
    fn failure(&self) -> Option<Failure> {
        let kind = match (self.reason.as_str(), self.code.as_deref().unwrap_or_default(), self.status) {
            ("completed", ..) => return None,
            ("unstarted", ..) => FailureKind::Config,
            ("interrupted" | "aborted", ..) => FailureKind::Interrupted,
            ("max-tokens", ..) | (_, "CONTEXT_WINDOW_EXCEEDED", _) => FailureKind::Context,
            ("refusal", ..) | (_, "CONTENT_FILTER" | "REFUSAL", _) => FailureKind::Refusal,
            (_, "QUOTA", _) | (.., Some(402)) => FailureKind::Quota,
            (_, "RATE_LIMIT", _) | (.., Some(429)) => FailureKind::RateLimit,
            (_, "SERVER" | "TRANSPORT" | "TIMEOUT" | "STREAM_CLOSED", _) | (.., Some(500..)) => {
                FailureKind::Server
            }
            _ => FailureKind::Error,
        };
        let unexplained = || format!("DSH ended the subagent's turn as `{}`", self.reason);
        Some(Failure::new(kind, self.message.clone().unwrap_or_else(unexplained)))
    }
}

impl From<&ports::Subagent> for Subagent {
    fn from(subagent: &ports::Subagent) -> Self {
        let ports::Subagent { parent, session, attempt, prompt, label, route, authority, provider, preset } =
            subagent.clone();
        let (attempt, model) = (attempt.to_string(), HostModel::of(&route));
        Self { parent, session, attempt, prompt, label, model, authority, provider, preset }
    }
}

impl From<SubagentTurn> for SubagentEnd {
    fn from(turn: SubagentTurn) -> Self {
        let failure = turn.failure();
        let SubagentTurn { answer, did_work, input_tokens, cached_input_tokens, output_tokens, .. } = turn;
        let usage = Usage { input_tokens, cached_input_tokens, output_tokens, cost_usd: None };
        Self { outcome: Outcome { answer, failure, ..Outcome::default() }, did_work, usage }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_s_kind_comes_from_its_fields_and_not_from_its_words() {
        for (reason, code, status, kind) in [
            ("completed", None, None, None),
            ("interrupted", None, None, Some(FailureKind::Interrupted)),
            ("aborted", None, None, Some(FailureKind::Interrupted)),
            ("max-tokens", None, None, Some(FailureKind::Context)),
            ("error", Some("CONTEXT_WINDOW_EXCEEDED"), Some(400), Some(FailureKind::Context)),
            ("error", Some("CONTENT_FILTER"), None, Some(FailureKind::Refusal)),
            ("error", Some("QUOTA"), Some(429), Some(FailureKind::Quota)),
            ("error", Some("HTTP_402"), Some(402), Some(FailureKind::Quota)),
            ("error", Some("RATE_LIMIT"), Some(429), Some(FailureKind::RateLimit)),
            ("error", Some("PI_AI_ERROR"), Some(503), Some(FailureKind::Server)),
            ("error", Some("TRANSPORT"), None, Some(FailureKind::Server)),
            ("error", Some("AUTH"), Some(401), Some(FailureKind::Error)),
            ("error", Some("HTTP_404"), Some(404), Some(FailureKind::Error)),
        ] {
            let (code, message) = (code.map(String::from), Some("429: quota".into()));
            let turn =
                SubagentTurn { reason: reason.into(), code, status, message, ..SubagentTurn::default() };
            assert_eq!(turn.failure().map(|failure| failure.kind), kind, "{turn:?}");
        }
    }
}

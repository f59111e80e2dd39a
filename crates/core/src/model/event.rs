//! What happens during an attempt, in words that are the same for every product.

use std::{fmt, ops::AddAssign};

use serde::{Deserialize, Serialize};

use super::{AttemptEnd, QuotaReading, WorkerQuestion, WorkerReport};
use crate::Timestamp;

/// One line of an attempt's log.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Entry {
    /// The attempt's number within its job.
    pub attempt: u32,
    /// Counted from 1 within the attempt.
    pub seq: u64,
    /// When the keeper saw it.
    pub at: Timestamp,
    /// What happened.
    #[serde(flatten)]
    pub event: Event,
}

/// Something that a worker did or reported.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "kebab-case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's comment covers its fields")]
pub enum Event {
    /// The process that does the work.
    Worker { pid: u32 },
    /// The prompt is about to be sent. Logged by the keeper.
    Prompt { text: String },
    /// A message joined the running turn. Logged by the keeper.
    Steer { text: String },
    /// The worker sent its owner news. Logged by the keeper.
    Report(WorkerReport),
    /// The worker waits for an answer. Logged by the keeper.
    Question(WorkerQuestion),
    /// The worker got this answer to its question, or went on without. Logged by the keeper.
    Answer { text: Option<String> },
    /// The product's id for the conversation, as soon as it is known.
    Thread { id: String },
    /// The model that really answers.
    Model { name: String },
    /// Something that the model said.
    Text { text: String },
    /// Something that the model thought.
    Reasoning { text: String },
    /// The model called a tool.
    ToolCall { id: String, name: String, input: String },
    /// The tool call with this id ended.
    ToolResult { id: String, output: String, failed: bool },
    /// A tool call was refused. The target is its command, path or address.
    Denied { tool: String, target: String },
    /// Tokens and cost since the last such event, never a running total.
    Usage(Usage),
    /// A reading of the plan.
    Quota { reading: QuotaReading },
    /// The product replaced the thread's history with a summary.
    Compacted,
    /// Something that the user should know, which did not end the turn.
    Warning { text: String },
    /// The attempt is over. Logged by the keeper, last.
    End(Box<AttemptEnd>),
}

/// Tokens and their price.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(default, rename_all = "camelCase")]
pub struct Usage {
    /// All input, cached or not.
    pub input_tokens: u64,
    /// The part of the input that was read from a cache.
    pub cached_input_tokens: u64,
    /// All output, reasoning included.
    pub output_tokens: u64,
    /// The list price, if the product reports one. A plan is not billed by it.
    pub cost_usd: Option<f64>,
}

impl Event {
    /// Whether the supervisor needs to hear of it. The rest is only for readers of the log.
    pub fn is_milestone(&self) -> bool {
        matches!(self, Self::Worker { .. } | Self::Thread { .. } | Self::Quota { .. } | Self::End(_))
            || self.is_callback()
    }

    /// Whether it is between the worker and its job's owner.
    pub fn is_callback(&self) -> bool {
        matches!(self, Self::Report(_) | Self::Question(_) | Self::Answer { .. })
    }

    /// The event's free text, which may be long or hold a secret.
    pub fn text_mut(&mut self) -> Option<&mut String> {
        match self {
            Self::Prompt { text }
            | Self::Steer { text }
            | Self::Report(WorkerReport { text, .. })
            | Self::Question(WorkerQuestion { text, .. })
            | Self::Answer { text: Some(text) }
            | Self::Text { text }
            | Self::Reasoning { text }
            | Self::Warning { text }
            | Self::ToolCall { input: text, .. }
            | Self::ToolResult { output: text, .. }
            | Self::Denied { target: text, .. } => Some(text),
            _ => None,
        }
    }
}

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { input_tokens, cached_input_tokens, output_tokens, .. } = self;
        write!(f, "{input_tokens} tokens in ({cached_input_tokens} cached), {output_tokens} out")?;
        self.cost_usd.map_or(Ok(()), |cost| write!(f, ", ${cost:.4} at list price"))
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.cached_input_tokens = self.cached_input_tokens.saturating_add(more.cached_input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
        self.cost_usd = self.cost_usd.into_iter().chain(more.cost_usd).reduce(|a, b| a + b);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::attempt::AttemptSummary;
    use crate::model::quota::{Credits, Window};

    fn balance(at: u64, balance: f64) -> Event {
        let windows = vec![Window { minutes: 300, used_percent: 100.0, ..Window::default() }];
        let credits = Credits { available: true, balance: Some(balance), read_at: None };
        Event::Quota {
            reading: QuotaReading { at: Timestamp(at), windows, credits, ..QuotaReading::default() },
        }
    }

    #[test]
    fn only_falls_in_the_balance_after_the_prompt_count_as_spent() {
        let prompt = Event::Prompt { text: String::new() };
        let mut report = AttemptSummary::default();
        for event in
            [balance(1, 90.0), balance(2, 50.0), prompt, balance(3, 48.0), balance(4, 99.0), balance(5, 98.5)]
        {
            report.absorb(&event);
        }
        assert_eq!((report.credits_spent, report.on_credits), (2.5, true));
    }
}

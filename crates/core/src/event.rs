//! What happens during an attempt, in words that are the same for every product.

use std::{fmt, ops::AddAssign, path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{
    Failure, Timestamp,
    callback::{Asked, Reported},
    check::Evidence,
    limits,
    quota::Reading,
    text,
    worktree::Capture,
};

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
    Report(Reported),
    /// The worker waits for an answer. Logged by the keeper.
    Question(Asked),
    /// It got this one, or went on without. Logged by the keeper.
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
    Quota { reading: Reading },
    /// The product replaced the thread's history with a summary.
    Compacted,
    /// Something that the user should know, which did not end the turn.
    Warning { text: String },
    /// The attempt is over. Logged by the keeper, last.
    End(Box<End>),
}

/// Tokens and their price.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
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

/// Everything that a job keeps of a finished attempt.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct End {
    /// How it ended.
    pub ending: Ending,
    /// The answer, or as much of one as there is.
    pub answer: String,
    /// The sum of its events.
    #[cfg_attr(feature = "typescript", ts(skip))]
    pub report: Report,
    /// The files in the job's `out/`.
    pub artifacts: Vec<PathBuf>,
    /// How the worker exited, if it did.
    pub exit_code: Option<i32>,
    /// The end of the worker's stderr.
    pub stderr: String,
    /// What the checks found in the answer.
    #[serde(default)]
    pub evidence: Vec<Evidence>,
    /// How the worker left the job's files, if they are in a worktree or a checkout.
    #[serde(default)]
    pub capture: Option<Capture>,
    /// That, as a patch.
    #[serde(default)]
    pub diff: String,
}

/// The ways in which an attempt ends.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename = "AttemptEnding"))]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    /// The worker finished its turn with an answer.
    Answered,
    /// It did not.
    Failed(Failure),
    /// Someone cancelled the job.
    Canceled,
    /// A new reading of the plan closed the gate, before the prompt or during the turn.
    Gated,
}

/// How far a task has got. It decides whether sending the packet again could repeat work.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Progress {
    /// No worker was given the packet.
    #[default]
    Unsent,
    /// A worker was given it, and is known to have done nothing.
    Sent,
    /// Work may have been done.
    Underway,
}

/// An attempt's events, summed up.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    /// How far the task got.
    pub progress: Progress,
    /// How long the attempt has run. Time that the machine spent switched off is not in it.
    pub worked: Duration,
    /// The worker's process.
    pub pid: Option<u32>,
    /// The thread that it worked in.
    pub thread: Option<String>,
    /// The model that answered last.
    pub model: Option<String>,
    /// Tokens and cost.
    pub usage: Usage,
    /// Refused tool calls, as `tool: target`.
    pub denials: Vec<String>,
    /// Warnings, each once.
    pub warnings: Vec<String>,
    /// Whether the product compacted the thread.
    pub compacted: bool,
    /// All that has been read of the plan.
    pub quota: Option<Reading>,
    /// The fall in the credit balance since the prompt.
    pub credits_spent: f64,
    /// Whether any of it ran on credits or overage.
    pub on_credits: bool,
}

impl End {
    /// An attempt that ended with nothing to show.
    pub fn bare(ending: Ending, report: Report) -> Self {
        Self {
            ending,
            report,
            answer: String::new(),
            artifacts: Vec::new(),
            exit_code: None,
            stderr: String::new(),
            evidence: Vec::new(),
            capture: None,
            diff: String::new(),
        }
    }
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

    /// The free text in it, which may be long or hold a secret.
    pub fn text_mut(&mut self) -> Option<&mut String> {
        match self {
            Self::Prompt { text }
            | Self::Steer { text }
            | Self::Report(Reported { text, .. })
            | Self::Question(Asked { text, .. })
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

impl Report {
    /// Takes one more event into account.
    pub fn absorb(&mut self, event: &Event) {
        match event {
            Event::Worker { pid } => self.pid = Some(*pid),
            Event::Prompt { .. } => self.progress = self.progress.max(Progress::Sent),
            Event::Thread { id } => self.thread = Some(id.clone()),
            Event::Model { name } => self.model = Some(text::one_line(name, limits::NAME_BYTES)),
            Event::Text { .. } | Event::Reasoning { .. } | Event::ToolCall { .. } => {
                self.progress = Progress::Underway;
            }
            Event::Report(_) | Event::Question(_) | Event::Answer { text: Some(_) } => {
                self.progress = Progress::Underway;
            }
            Event::Answer { text: None } => {
                remark(&mut self.warnings, "a question from the worker got no answer");
            }
            Event::Denied { tool, target } => {
                remark(&mut self.denials, &format!("{tool}: {}", text::one_line(target, 300)));
            }
            Event::Usage(usage) => self.usage += *usage,
            Event::Quota { reading } => self.absorb_reading(reading),
            Event::Compacted => self.compacted = true,
            Event::Warning { text } => remark(&mut self.warnings, text),
            Event::Steer { .. } | Event::ToolResult { .. } | Event::End(_) => {}
        }
    }

    /// Adds a warning that is in no log.
    pub fn warn(&mut self, text: &str) {
        remark(&mut self.warnings, text);
    }

    /// One worker's readings come in order, so each is dated as if it were the present.
    fn absorb_reading(&mut self, news: &Reading) {
        let plan = self.quota.get_or_insert_with(|| Reading::empty(news.at));
        let before = plan.credits.balance;
        plan.merge(news.clone(), news.at);
        // A reading from before the prompt is only the starting point.
        if self.progress > Progress::Unsent {
            if let Some((before, after)) = before.zip(plan.credits.balance) {
                self.credits_spent += (before - after).max(0.0);
            }
            self.on_credits |= plan.is_on_credits(news.at);
        }
    }
}

/// Adds a short remark to a bounded list, once.
pub(crate) fn remark(remarks: &mut Vec<String>, text: &str) {
    let line = text::one_line(text, 400);
    if remarks.len() < limits::REMARKS && !remarks.contains(&line) {
        remarks.push(line);
    }
}

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} tokens in ({} cached), {} out",
            self.input_tokens, self.cached_input_tokens, self.output_tokens
        )?;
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
    use crate::quota::{Credits, Window};

    fn balance(at: u64, balance: f64) -> Event {
        let windows = vec![Window { minutes: 300, used_percent: 100.0, ..Window::default() }];
        let credits = Credits { available: true, balance: Some(balance), read_at: None };
        Event::Quota { reading: Reading { at: Timestamp(at), windows, credits, ..Reading::default() } }
    }

    #[test]
    fn only_falls_in_the_balance_after_the_prompt_count_as_spent() {
        let prompt = Event::Prompt { text: String::new() };
        let mut report = Report::default();
        for event in
            [balance(1, 90.0), balance(2, 50.0), prompt, balance(3, 48.0), balance(4, 99.0), balance(5, 98.5)]
        {
            report.absorb(&event);
        }
        assert_eq!((report.credits_spent, report.on_credits), (2.5, true));
    }
}

//! What is known of an attempt, while it runs and once it has ended.

use std::{path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};

use super::{CapturedFiles, Evidence, Measures, QuotaReading, Spending, Usage, Window, WindowRise};
use crate::{
    Event, Failure, Timestamp,
    base::{limits, text},
};

/// How old a reading of the plan may be, for an attempt's rise to be measured from it.
const STARTING_POINT_AGE: Duration = Duration::from_mins(5);

/// Everything that a job keeps of a finished attempt.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct AttemptEnd {
    /// How the attempt ended.
    pub ending: Ending,
    /// The answer, or as much of one as there is.
    pub answer: String,
    /// The sum of the attempt's events.
    #[cfg_attr(feature = "typescript", ts(skip))]
    #[serde(rename = "report")]
    pub summary: AttemptSummary,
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
    pub capture: Option<CapturedFiles>,
    /// The job's changes, as a patch.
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
    /// The attempt ended without an answer, for this reason.
    Failed(Failure),
    /// Someone cancelled the job.
    Canceled,
    /// A new reading of the plan closed the gate, before the prompt or during the turn.
    #[serde(rename = "gated")]
    QuotaStop,
    /// The job's budget ran out, before the prompt or during the turn.
    BudgetStop,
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
pub struct AttemptSummary {
    /// How far the task got.
    pub progress: Progress,
    /// How long the attempt has run. Time that the machine spent switched off is not in it.
    pub worked: Duration,
    /// The worker's process.
    pub pid: Option<u32>,
    /// The thread that the attempt worked in.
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
    pub quota: Option<QuotaReading>,
    /// The fall in the credit balance since the prompt.
    pub credits_spent: f64,
    /// Whether any of it ran on credits or overage.
    pub on_credits: bool,
    /// How the plan's longest window has risen since the prompt.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rises: Vec<WindowRise>,
}

impl AttemptEnd {
    /// An attempt that ended with nothing to show.
    pub fn bare(ending: Ending, summary: AttemptSummary) -> Self {
        Self {
            ending,
            summary,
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

impl AttemptSummary {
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
                add_remark(&mut self.warnings, "a question from the worker got no answer");
            }
            Event::Denied { tool, target } => {
                add_remark(&mut self.denials, &format!("{tool}: {}", text::one_line(target, 300)));
            }
            Event::Usage(usage) => self.usage += *usage,
            Event::Quota { reading } => self.absorb_reading(reading),
            Event::Compacted => self.compacted = true,
            Event::Warning { text } => add_remark(&mut self.warnings, text),
            Event::Steer { .. } | Event::ToolResult { .. } | Event::End(_) => {}
        }
    }

    /// What the attempt has spent, of the plan of `payer`.
    pub fn spending(&self, payer: &str) -> Spending {
        let rises = self.rises.iter().map(|rise| WindowRise { payer: payer.into(), ..rise.clone() });
        Spending { usage: self.usage, rises: rises.collect() }
    }

    /// Called as the prompt is sent. Others may have used the plan since an old reading, so the attempt's rise is
    /// then measured from its own first one.
    pub fn forget_old_starting_point(&mut self, now: Timestamp) {
        let read_at = self.quota.as_ref().and_then(|plan| plan.longest_window()?.read_at);
        if read_at.is_none_or(|at| now.since(at) > STARTING_POINT_AGE) {
            self.rises.clear();
        }
    }

    /// The units in which the attempt has reported anything.
    pub fn measured(&self) -> Measures {
        Measures {
            tokens: self.usage.input_tokens > 0 || self.usage.output_tokens > 0,
            dollars: self.usage.cost_usd.is_some(),
            percent: self.quota.as_ref().is_some_and(|plan| plan.longest_window().is_some()),
        }
    }

    /// Adds a warning that is in no log.
    pub fn warn(&mut self, text: &str) {
        add_remark(&mut self.warnings, text);
    }

    /// One worker's readings come in order, so each is dated as if it were the present.
    fn absorb_reading(&mut self, news: &QuotaReading) {
        let plan = self.quota.get_or_insert_with(|| QuotaReading::empty(news.at));
        let before = plan.credits.balance;
        plan.merge(news.clone(), news.at);
        // A reading from before the prompt is only the starting point.
        if self.progress > Progress::Unsent {
            if let Some((before, after)) = before.zip(plan.credits.balance) {
                self.credits_spent += (before - after).max(0.0);
            }
            self.on_credits |= plan.is_on_credits(news.at);
        }
        let is_news = |window: &&Window| news.longest_window().is_some_and(|it| it.minutes == window.minutes);
        if let Some(window) = plan.longest_window().filter(is_news) {
            if self.progress == Progress::Unsent {
                self.rises.clear();
            }
            WindowRise::extend(&mut self.rises, window);
        }
    }
}

/// Adds a short remark to a bounded list, once.
pub(crate) fn add_remark(remarks: &mut Vec<String>, text: &str) {
    let line = text::one_line(text, 400);
    if remarks.len() < limits::WARNINGS_PER_JOB && !remarks.contains(&line) {
        remarks.push(line);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Spent;

    #[test]
    fn a_rise_is_measured_from_the_last_reading_before_the_prompt_unless_that_is_old() {
        let minute = |minute: u64| Timestamp::from_seconds(minute * 60);
        let reading = |at, minutes, used_percent| {
            let windows = vec![Window { minutes, used_percent, ..Window::default() }];
            Event::Quota { reading: QuotaReading { windows, ..QuotaReading::empty(minute(at)) } }
        };
        let rise_with_prompt_at = |at| {
            let mut summary = AttemptSummary::default();
            [reading(1, 10_080, 2.0), reading(2, 10_080, 10.0)].iter().for_each(|it| summary.absorb(it));
            summary.forget_old_starting_point(minute(at));
            summary.absorb(&Event::Prompt { text: String::new() });
            let during = [reading(61, 300, 90.0), reading(62, 10_080, 40.0), reading(63, 10_080, 43.0)];
            during.iter().for_each(|it| summary.absorb(it));
            Spent::of([&summary.spending("")]).percent
        };
        assert_eq!((rise_with_prompt_at(3), rise_with_prompt_at(60)), (33.0, 3.0));
    }
}

//! What a person who waits for a job is told meanwhile.

use std::{convert::Infallible, time::Duration};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use laneway_core::{
    Event, JobId,
    api::GetProgress,
    base::text::one_line,
    model::Ending,
    view::{JobRow, JobState, JobView},
};

use super::{Cli, CommandResult, question::SPINNERS, render::ending_of, tool_call};

/// A line on stderr that shows time passing, if that is a terminal. It goes when it is dropped.
pub(super) fn spinner(subject: String) -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {prefix} {elapsed} {wide_msg}");
    let spinner = SPINNERS.add(ProgressBar::new_spinner()).with_prefix(subject).with_message("queued");
    let spinner = spinner.with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
    let spinner = spinner.with_finish(ProgressFinish::AndClear);
    spinner.enable_steady_tick(Duration::from_millis(100));
    spinner
}

/// For someone who watches a job: a line that stays, and what the job is doing now.
pub(super) fn of_event(event: &Event) -> (Option<String>, Option<String>) {
    let step = |text: String| Some(one_line(&text, 110));
    match event {
        Event::Worker { .. } | Event::Prompt { .. } | Event::ToolResult { .. } => {
            (None, Some("working".into()))
        }
        Event::Text { text } | Event::Reasoning { text } => (None, Some(one_line(text, 200))),
        Event::ToolCall { name, input, .. } => {
            (step(tool_call::describe(name, input)), Some(format!("running {name}")))
        }
        Event::Denied { tool, target } => {
            (step(format!("refused {tool}: {}", tool_call::subject(target))), None)
        }
        Event::Report(report) => (step(format!("{}: {}", report.kind, report.text)), None),
        Event::Question(_) => (None, Some("waiting for an answer".into())),
        Event::Warning { text } => (step(format!("warning: {text}")), None),
        Event::End(end) if end.ending != Ending::Answered => {
            (None, Some(format!("waiting: {}", one_line(&ending_of(&end.ending), 200))))
        }
        _ => (None, None),
    }
}

impl Cli {
    /// Does `work`, and meanwhile calls `tell` each time that `job` goes into review or starts to land. Its log says
    /// nothing of that, since no attempt runs then.
    pub(super) async fn telling_of_stages<T>(
        mut self,
        job: &JobView,
        tell: impl Fn(&str),
        work: impl Future<Output = CommandResult<T>>,
    ) -> CommandResult<T> {
        if job.review.is_none() && job.onto.is_none() {
            return work.await;
        }
        tokio::select! {
            done = work => done,
            // Only the work decides how the command ends.
            Ok(never) = self.tell_of_stages(job.id, tell) => match never {},
        }
    }

    async fn tell_of_stages(&mut self, job: JobId, tell: impl Fn(&str)) -> CommandResult<Infallible> {
        let (mut seen, mut told) = (None, None);
        loop {
            let progress = self.daemon.call(GetProgress { jobs: vec![job], seen }).await?;
            let now = progress.jobs.first().and_then(stage);
            if let Some(stage) = now.as_ref().filter(|_| now != told) {
                tell(stage);
            }
            (seen, told) = (Some(progress.version), now);
        }
    }
}

fn stage(job: &JobRow) -> Option<String> {
    match job.state {
        JobState::InReview => Some(format!("{} is in review. {}", job.id, job.detail.as_ref()?)),
        JobState::Landing => Some(format!("{} is landing on {}.", job.id, job.onto.as_ref()?)),
        _ => None,
    }
}

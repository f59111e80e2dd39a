//! A plan as users see it, and the news of its jobs.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{
    JobView,
    job::{approve_command, describe_needs},
};
use crate::{
    Job, JobId, Timestamp,
    base::text::{head, listed, one_line},
    job::{FinalStatus, Rework, State},
    model::{Limit, Verdict},
};

/// How much of a failure's message a line of progress holds.
const REASON_BYTES: usize = 400;

/// A plan at one moment.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct PlanView {
    /// The plan's fingerprint, which is the same each time that its file is run in its project.
    pub id: String,
    /// The real path of the plan's file.
    pub file: PathBuf,
    /// What all the tasks together may spend.
    pub budget: Vec<Limit>,
    /// The time from which all the tasks are held.
    pub until: Option<Timestamp>,
    /// The tasks, each behind those that it starts after.
    pub tasks: Vec<PlanTaskView>,
    /// What the plan's user should know besides.
    pub warnings: Vec<String>,
    /// Whether every task has succeeded.
    pub succeeded: bool,
}

/// One task of a plan.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct PlanTaskView {
    /// The task's heading.
    pub name: String,
    /// The heading's line.
    pub line: usize,
    /// What this run of the file does about the task.
    pub action: PlanAction,
    /// The names of the tasks and jobs that it starts after.
    pub after: Vec<String>,
    /// The task's lane, unless the ladder chooses.
    pub lane: Option<String>,
    /// The lane that reviews it.
    pub review: Option<String>,
    /// The branch that it lands on.
    pub onto: Option<String>,
    /// Whether it works in a worktree.
    pub worktree: bool,
    /// The names of its checks, with those that the config gives its project.
    pub checks: Vec<String>,
    /// What the task may spend by itself.
    pub budget: Vec<Limit>,
    /// The time from which the task is held.
    pub until: Option<Timestamp>,
    /// The task's job, or the one that stands in for it. In a dry run it is the job of an earlier run, if any.
    pub job: Option<JobView>,
    /// Whether that job has succeeded.
    pub succeeded: bool,
    /// Where that job stands, in words, unless it only waits for its turn.
    pub progress: Option<String>,
}

/// What a run of a plan's file does about one task.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum PlanAction {
    /// The task gets its first job.
    Start,
    /// The task has succeeded, and gets no job.
    Skip,
    /// The task keeps its unfinished job.
    Keep,
    /// The task's job has not begun and is out of date, so it is cancelled for a new one.
    Replace,
    /// The task's job has ended with no success, so it gets a new one.
    Retry,
    /// The task has succeeded, but gets a new job since its text or its branch has changed.
    Redo,
}

display_as_serialized!(PlanAction);

/// Where one job of a plan stands. The same news can come more than once.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PlanEvent {
    /// The job.
    pub job: JobId,
    /// The name of the job's task.
    pub task: String,
    /// Where the job stands, in words.
    pub progress: String,
}

impl PlanAction {
    /// Whether the task gets a new job.
    pub fn makes_job(self) -> bool {
        !matches!(self, Self::Skip | Self::Keep)
    }
}

impl PlanTaskView {
    /// Makes `job` the task's.
    #[doc(hidden)]
    pub fn set_job(&mut self, job: &Job, now: Timestamp) {
        (self.succeeded, self.progress) = (job.has_succeeded(), progress(job, now));
        self.job = Some(JobView::of_record(job, now));
    }
}

impl PlanEvent {
    /// The news of `job`, if it is a plan's and does more than wait for its turn.
    #[doc(hidden)]
    pub fn of(job: &Job, now: Timestamp) -> Option<Self> {
        let task = job.input().plan.as_ref()?;
        Some(Self { job: job.id, task: task.name.clone(), progress: progress(job, now)? })
    }
}

fn progress(job: &Job, now: Timestamp) -> Option<String> {
    let (id, output) = (job.id, job.output());
    let reason = output.failure.as_ref().map(|it| format!(": {}", one_line(&it.message, REASON_BYTES)));
    let reason = reason.unwrap_or_default();
    Some(match job.state() {
        State::Queued | State::ReviewDue | State::Landing | State::Canceling => return None,
        State::AwaitsJob { is_stuck: false, .. } => return None,
        State::AwaitsJob { job, .. } => format!("cannot start until {job} has succeeded"),
        State::AwaitsEarlierJob => format!("cannot start until {} goes on", job.input().parent?),
        State::Running => running(job),
        State::InReview { job, is_stuck: false } => format!("in review by {job}"),
        State::InReview { job, .. } => format!("its review, {job}, needs a person"),
        State::Held(needs) => {
            format!("held: `{}` lets it {}", approve_command(id, needs), describe_needs(job, needs, now))
        }
        State::Waiting(until) => format!("waits until {until}{reason}"),
        State::Stalled | State::NeedsSecret => format!("blocked{reason}"),
        State::CannotLand => format!("cannot land{reason}"),
        State::Ended(FinalStatus::Canceled) => "cancelled".to_owned(),
        State::Ended(FinalStatus::Completed) => completed(job),
        State::Ended(_) => format!("failed{reason}"),
    })
}

fn running(job: &Job) -> String {
    let run = job.run();
    if let Some(question) = &run.callbacks.question {
        let (id, until, text) = (job.id, question.until, question.text.trim());
        return format!("asks: {text}\nTo answer, before {until}: laneway answer {id} TEXT");
    }
    let why = match run.rework {
        _ if run.attempts <= 1 => return "started".to_owned(),
        Some(Rework::Findings) => ", on its review's findings",
        Some(Rework::Conflicts) => ", on a conflict with its branch",
        Some(Rework::FailsOnBranch) => ", since its checks fail on its branch",
        None => "",
    };
    format!("started attempt {}{why}", run.attempts)
}

fn completed(job: &Job) -> String {
    if job.verdict() == Verdict::Refuted {
        let failed = job.output().evidence.iter().filter(|check| !check.passed);
        let failed = listed(failed.map(|check| format!("`{}` {}", check.name, check.outcome)));
        return format!("failed its checks: {}", one_line(&failed, REASON_BYTES));
    }
    match (job.shortfall(), &job.input().onto, &job.output().landed) {
        (Some(why), ..) => format!("failed: {why}"),
        (_, Some(onto), Some(commit)) => format!("landed on {} as {}", onto.branch, head(commit, 10)),
        (_, Some(_), None) => "succeeded, with nothing to land".to_owned(),
        _ => "succeeded".to_owned(),
    }
}

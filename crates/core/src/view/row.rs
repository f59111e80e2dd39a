//! A job in a few words: where it stands, why, and the commands that take it further.

use serde::{Deserialize, Serialize};

use super::{JobState, approve_command, describe_needs};
use crate::{
    FailureKind, Job, JobId, LaneId, Timestamp,
    base::text::one_line,
    job::State,
    model::{Evidence, Review, ReviewVerdict, Verdict},
};

const TASK_BYTES: usize = 200;
const DETAIL_BYTES: usize = 600;

/// A job in a summary. Each of its texts is one line.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct JobRow {
    /// The job's id.
    pub id: JobId,
    /// The job's lane.
    pub lane: LaneId,
    /// Where the job stands.
    pub state: JobState,
    /// Whether the job is over.
    pub ended: bool,
    /// What checks made of its answer.
    pub verdict: Verdict,
    /// The name of its task in a plan.
    pub name: Option<String>,
    /// The start of its task.
    pub task: String,
    /// Why it stands there, or what its worker asks or last reported.
    pub detail: Option<String>,
    /// When it ended, or else when it started, or else when it was submitted.
    pub at: Timestamp,
    /// The branch that its work goes onto.
    pub onto: Option<String>,
    /// Its commit on that branch.
    pub landed: Option<String>,
    /// How much it changed in its worktree, if anything.
    pub changes: Option<String>,
    /// The later job that has taken over its task, if it had no success itself.
    pub followed_by: Option<JobId>,
    /// The commands that a person can go on with. Any one of them will do.
    pub commands: Vec<String>,
}

impl JobRow {
    /// The row of `job`, with no commands.
    pub(crate) fn of(job: &Job, now: Timestamp) -> Self {
        let (input, run) = (job.input(), job.run());
        let capture = job.worktree().and_then(|worktree| worktree.capture.as_ref());
        let first_line = input.task.start.trim_start().lines().next().unwrap_or_default();
        Self {
            id: job.id,
            lane: job.spec().lane.clone(),
            state: JobState::of(job),
            ended: job.has_ended(),
            verdict: job.verdict(),
            name: input.plan.as_ref().map(|plan| one_line(&plan.name, TASK_BYTES)),
            task: one_line(first_line, TASK_BYTES),
            detail: detail(job, now).map(|detail| one_line(&detail, DETAIL_BYTES)),
            at: run.finished_at.or(run.started_at).unwrap_or(input.created_at),
            onto: input.onto.as_ref().map(|onto| onto.branch.clone()),
            landed: job.output().landed.clone(),
            changes: capture.map(|capture| capture.summary.clone()).filter(|summary| !summary.is_empty()),
            followed_by: None,
            commands: Vec::new(),
        }
    }

    /// The row of a `job` that needs a person, with the command that settles it.
    pub(crate) fn of_need(job: &Job, now: Timestamp) -> Self {
        Self { commands: vec![settling_command(job)], ..Self::of(job, now) }
    }

    /// The row of the last `job` in an open worktree, with the commands that close that.
    pub(crate) fn of_worktree(job: &Job, sharers: &[Job], now: Timestamp) -> Self {
        let row = Self::of(job, now);
        let verbs: &[&str] = match &row.changes {
            None => &["discard"],
            Some(_) if job.check_can_apply(sharers).is_ok() && job.shortfall().is_none() => {
                &["apply", "discard"]
            }
            Some(_) => &["diff", "discard"],
        };
        Self { commands: verbs.iter().map(|verb| format!("laneway {verb} {}", job.id)).collect(), ..row }
    }
}

fn detail(job: &Job, now: Timestamp) -> Option<String> {
    let (output, callbacks) = (job.output(), &job.run().callbacks);
    let failure = || output.failure.as_ref().map(|failure| failure.message.clone());
    let blockers =
        || Some(format!("Blocked by: {}", job.final_blockers()?.trim_start_matches(['-', '*', ' '])));
    match (JobState::of(job), job.state()) {
        (_, State::Held(needs)) => Some(format!("It needs your yes to {}.", describe_needs(job, needs, now))),
        (_, State::InReview { job: review, .. }) => {
            Some(format!("Lane {} reads it, as {review}.", output.review.as_ref()?.lane))
        }
        (JobState::Asking, _) => Some(callbacks.question.as_ref()?.text.clone()),
        (JobState::Running, _) => Some(callbacks.report.as_ref()?.text.clone()),
        (JobState::Queued, _) => Some(format!("It waits for {}.", job.waits_for()?)),
        (JobState::Refuted, _) => output.evidence.iter().find(|check| !check.passed).map(failed_check),
        (JobState::Unapproved, _) => output.review.as_deref().map(findings),
        (JobState::Unlanded, _) => Some("It has ended without landing.".into()),
        _ => failure().or_else(blockers),
    }
}

fn failed_check(Evidence { name, outcome, output, .. }: &Evidence) -> String {
    match output.lines().rfind(|line| !line.trim().is_empty()) {
        Some(last_line) => format!("`{name}` {outcome}: {last_line}"),
        None => format!("`{name}` {outcome}."),
    }
}

fn findings(review: &Review) -> String {
    match review.describe() {
        Some(verdict) => format!("{verdict}: {}", review.findings_text()),
        None => "It was not reviewed.".into(),
    }
}

fn settling_command(job: &Job) -> String {
    let (id, output) = (job.id, job.output());
    let resume = |text: &str| format!("laneway resume {id} \"{text}\"");
    let review = output.review.as_ref().filter(|review| review.verdict == Some(ReviewVerdict::Changes));
    let is_unchecked =
        output.failure.as_ref().is_some_and(|failure| failure.kind == FailureKind::CannotCheck);
    match (JobState::of(job), job.state()) {
        (_, State::Held(needs)) => approve_command(id, needs),
        (JobState::Asking, _) => format!("laneway answer {id} TEXT"),
        // The job that it waits for is not on record.
        (JobState::Queued, _) => format!("laneway cancel {id}"),
        // Waiting for a job has it tried again.
        _ if !job.has_ended() => format!("laneway wait {id}"),
        _ if job.is_work_thrown_away() => resume("Your work was thrown away. Do the task again."),
        // Checks alone would neither review nor land it.
        _ if is_unchecked && job.input().onto.is_none() && output.review.is_none() => {
            format!("laneway check {id}")
        }
        (JobState::Refuted, _) => resume("Make the checks pass."),
        _ if let Some(review) = review.and_then(|review| review.jobs.last()) => {
            format!("{} --from {review}", resume("Address the review."))
        }
        _ => resume("Go on."),
    }
}

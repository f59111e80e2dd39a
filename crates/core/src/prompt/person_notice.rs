//! The words of the notices that a person gets about jobs.

use crate::{
    Job, Status, Timestamp,
    base::text::{clip, listed_up_to, one_line},
    job::{Need, PersonNews},
    model::{PersonNotice, PersonNoticeKind, PlanTask},
    rules::person_notices::NoticeSubject,
    view::{JobView, approve_command},
};

/// A phone shows about this much.
const TEXT_BYTES: usize = 1000;
/// How many jobs a text names in one list.
pub(super) const NAMED_JOBS: usize = 10;

impl PersonNotice {
    /// The notice about `subject`, whose first job may work for a plan's `task`. `seq` makes its id unique.
    pub fn about_jobs(subject: &NoticeSubject, task: Option<&PlanTask>, seq: u64, now: Timestamp) -> Self {
        let NoticeSubject { news, job, others } = subject;
        let (id, mut view) = (job.id, JobView::of_record(job, now));
        let (kind, state, command) = match news {
            PersonNews::Needs(need) => {
                let (state, command) = describe_need(job, need);
                (PersonNoticeKind::NeedsPerson, state.to_owned(), command)
            }
            PersonNews::Ended(status) => {
                let can_go_on = matches!(status, Status::Failed | Status::Retryable);
                let command = format!("laneway {} {id}", if can_go_on { "resume" } else { "show" });
                (PersonNoticeKind::JobEnded, format!("is {}", outcome_text(&view)), command)
            }
        };
        if view.question.is_some() {
            // The note may tell a session which tool to answer with, and a report would push the question out.
            (view.note, view.report) = (None, None);
        }
        let others: Vec<_> = others.iter().map(|job| job.id).collect();
        let more = if others.is_empty() { String::new() } else { format!(", like {} more", others.len()) };
        let mut lines = Vec::new();
        if !others.is_empty() {
            lines.push(format!("The same goes for {}.", listed_up_to(NAMED_JOBS, &others)));
        }
        lines.extend(view.remarks(3, 3));
        if let Some(answer) = view.result_text.as_ref().filter(|_| view.ended) {
            lines.push(format!("The worker's answer: {}", one_line(answer, 300)));
        }
        Self {
            id: format!("{id}.{seq}.{}", job.spec().request),
            kind,
            at: now,
            job: Some(id),
            others,
            plan: task.map(|task| task.file.to_string_lossy().into_owned()),
            status: view.status.to_string(),
            summary: format!("{id} in lane {} {state}{more}: {}", view.lane, one_line(&view.task, 60)),
            text: short_text(&lines),
            command,
            counts: None,
            failed: Vec::new(),
        }
    }
}

/// What follows the job's name in a summary, and the command that meets the need.
pub(super) fn describe_need(job: &Job, need: &Need) -> (&'static str, String) {
    let id = job.id;
    match need {
        Need::Approval(consents) => ("needs your approval", approve_command(id, consents)),
        Need::Product => ("is stalled", format!("laneway wait {id}")),
        Need::Secret => ("needs a secret", format!("laneway wait {id}")),
        Need::Landing => ("cannot land", format!("laneway wait {id}")),
        Need::Answer(_) => ("asks a question", format!("laneway answer {id} TEXT")),
    }
}

/// How a job has ended, in words that do not pass refuted work off as a success.
pub(super) fn outcome_text(view: &JobView) -> String {
    match (view.status, &view.shortfall) {
        (Status::Completed, Some(shortfall)) => format!("completed, but {shortfall}"),
        (Status::Completed, None) if !view.succeeded() => format!("completed, but {}", view.verdict),
        _ => view.status_text(),
    }
}

/// The start of `lines`, without the control characters with which a worker could steer a terminal that shows them.
pub(super) fn short_text(lines: &[String]) -> String {
    clip(&lines.join("\n"), TEXT_BYTES).replace(|c: char| c.is_control() && c != '\n', " ")
}

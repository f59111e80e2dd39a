//! The words of the notice that a person gets when a plan has ended.

use super::person_notice::{NAMED_JOBS, describe_need, outcome_text, short_text};
use crate::{
    Job, Status, Timestamp,
    base::text::{listed, listed_up_to, one_line, shell_word},
    model::{FailedTask, PersonNotice, PersonNoticeKind, PlanCounts, PlanTask},
    rules::plan_notices::PlanEnd,
    view::JobView,
};

/// How many failed tasks a notice lists as data.
const LISTED_FAILURES: usize = 50;

impl PersonNotice {
    /// The notice that the plan of `task` has come to `end`. `seq` makes its id unique.
    pub fn about_plan(task: &PlanTask, end: &PlanEnd, seq: u64, now: Timestamp) -> Self {
        let (counts, file) = (end.counts(), task.file.to_string_lossy());
        let first_need = end.needs_person.iter().find_map(|job| Some(describe_need(job, &job.need()?).1));
        let (status, command) = match counts {
            PlanCounts { failed: 1.., .. } => {
                (Status::Failed, Some(format!("laneway plan {}", shell_word(&file))))
            }
            PlanCounts { needs_person: 0, behind: 0, .. } => (Status::Completed, None),
            _ => (Status::Blocked, first_need),
        };
        let failed_task = |job: &Job| FailedTask {
            job: job.id,
            task: task_name(job),
            outcome: outcome_text(&JobView::of_record(job, now)),
        };
        let name = one_line(&task.file.file_name().unwrap_or_default().to_string_lossy(), 60);
        Self {
            // The time tells this end from one in another home that has run the same file.
            id: format!("plan.{seq}.{}.{}", now.0, task.id),
            kind: PersonNoticeKind::PlanEnded,
            at: now,
            job: None,
            others: Vec::new(),
            plan: Some(file.into_owned()),
            status: status.to_string(),
            summary: format!("The plan {name} has ended: {}", describe_counts(counts)),
            text: describe_tasks(end),
            command: command.unwrap_or_else(|| "laneway status".into()),
            counts: Some(counts),
            failed: end.failed.iter().take(LISTED_FAILURES).map(failed_task).collect(),
        }
    }

    /// This notice of a job's need, saying that the other jobs of its plan will get none.
    pub(crate) fn into_last_in_plan(self) -> Self {
        let remark =
            "Other jobs of this plan that need the same get no notice. The plan's end will count them.";
        Self { text: short_text(&[remark.to_owned(), self.text]), ..self }
    }
}

fn describe_counts(PlanCounts { tasks, succeeded, failed, needs_person, behind }: PlanCounts) -> String {
    let rest = [(failed, "failed"), (needs_person, "waiting for you"), (behind, "behind another")];
    let rest =
        rest.into_iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}"));
    listed([format!("{succeeded} of {tasks} succeeded")].into_iter().chain(rest))
}

fn describe_tasks(end: &PlanEnd) -> String {
    let groups = [
        ("Failed", &end.failed),
        ("Waiting for you", &end.needs_person),
        ("Behind another", &end.behind),
        ("Succeeded", &end.succeeded),
    ];
    let line = |(label, jobs): (&str, &Vec<Job>)| {
        let names = jobs.iter().map(|job| format!("{} ({})", task_name(job), job.id));
        format!("{label}: {}", listed_up_to(NAMED_JOBS, names))
    };
    short_text(&groups.into_iter().filter(|(_, jobs)| !jobs.is_empty()).map(line).collect::<Vec<_>>())
}

fn task_name(job: &Job) -> String {
    job.input().plan.as_ref().map(|task| one_line(&task.name, 60)).unwrap_or_default()
}

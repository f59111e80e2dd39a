//! A plan as text for people.

use std::collections::BTreeMap;

use laneway_core::{
    Status, Timestamp,
    base::text::{listed, listed_up_to, one_line},
    model::{Limit, WorktreeState},
    view::{PlanAction, PlanEvent, PlanTaskView, PlanView},
};

use crate::cli::render::table;

/// How many of the tasks that one starts after, or that wait for it, a line names.
const NAMED_TASKS: usize = 8;

pub(super) fn event(PlanEvent { job, task, progress }: &PlanEvent) -> String {
    // A question's further lines are indented, so that none passes for the news of another job.
    format!("{job} {task}: {}", progress.replace('\n', "\n    "))
}

pub(super) fn dry_run(plan: &PlanView) -> String {
    let row = |task: &PlanTaskView| {
        let place = task.onto.clone().map(|branch| format!("onto {branch}"));
        [
            task.name.clone(),
            action(task),
            listed_up_to(NAMED_TASKS, &task.after),
            task.lane.clone().unwrap_or_else(|| "the ladder".into()),
            task.review.clone().unwrap_or_default(),
            place.unwrap_or_else(|| if task.worktree { "worktree" } else { "in place" }.into()),
            task.checks.join("; "),
            limits(&task.budget, task.until),
        ]
        .map(|cell| if cell.is_empty() { "-".into() } else { cell })
    };
    let header = ["TASK", "ACTION", "AFTER", "LANE", "REVIEW", "WORKS", "CHECKS", "OWN LIMITS"];
    format!("{}\n\n{} Nothing was stored.", table(header, plan.tasks.iter().map(row)), counts(plan))
}

/// The jobs of a plan that has just been stored.
pub(super) fn jobs(plan: &PlanView) -> String {
    let row = |task: &PlanTaskView| {
        let state = match task.action {
            PlanAction::Skip => "done before",
            PlanAction::Keep => "kept",
            _ => "new",
        };
        [job(task), task.name.clone(), state.to_owned()]
    };
    table(["JOB", "TASK", "STATE"], plan.tasks.iter().map(row))
}

/// How much of the plan is left to do, and its limits.
pub(super) fn counts(plan: &PlanView) -> String {
    let count = |is_counted: fn(PlanAction) -> bool, what| {
        let count = plan.tasks.iter().filter(|task| is_counted(task.action)).count();
        (count > 0).then(|| format!("{count} {what}"))
    };
    let counts = [
        count(PlanAction::makes_job, "to start"),
        count(|action| action == PlanAction::Keep, "under way"),
        count(|action| action == PlanAction::Skip, "done before"),
    ];
    let limits = Some(limits(&plan.budget, plan.until)).filter(|limits| !limits.is_empty());
    let limits = limits.map(|limits| format!(" Limits for all together: {limits}."));
    format!("Tasks: {}.{}", listed(counts.into_iter().flatten()), limits.unwrap_or_default())
}

/// What has come of each task, and the commands that settle what is left. `again` is the one that runs the file.
pub(super) fn summary(plan: &PlanView, again: &str) -> String {
    let row = |task: &PlanTaskView| {
        let outcome = one_line(task.progress.as_deref().unwrap_or("queued"), 100);
        let before = if task.action == PlanAction::Skip { ", in an earlier run" } else { "" };
        [job(task), task.name.clone(), outcome + before]
    };
    let (done, all) = (plan.tasks.iter().filter(|task| task.succeeded).count(), plan.tasks.len());
    let mut lines = vec![table(["JOB", "TASK", "OUTCOME"], plan.tasks.iter().map(row)), String::new()];
    lines.push(format!("{done} of {all} {} succeeded.", if all == 1 { "task" } else { "tasks" }));
    let step = |task: &PlanTaskView| Some(format!("{}: {}", task.name, next_step(task)?));
    lines.extend(plan.tasks.iter().filter_map(step));
    lines.extend(waiting_for_other_jobs(plan));
    if plan.tasks.iter().any(|task| !task.succeeded && task.job.as_ref().is_some_and(|job| job.ended)) {
        lines.push(format!("`{again}` gives each failed task a new job, and waits for the rest."));
    }
    lines.join("\n")
}

fn next_step(task: &PlanTaskView) -> Option<String> {
    let job = task.job.as_ref()?;
    let id = job.id;
    let has_work =
        job.worktree.as_ref().is_some_and(|it| it.state == WorktreeState::Open && !it.files.is_empty());
    let is_in_review = job.review.as_ref().is_some_and(|review| review.jobs.last() == job.waits_for.as_ref());
    Some(match job.waits_for {
        _ if task.succeeded && has_work => {
            format!("laneway diff {id}, then laneway apply {id} or laneway discard {id}")
        }
        _ if task.succeeded => return None,
        Some(review) if is_in_review => format!("laneway show {review} says what its review needs"),
        Some(_) => return None,
        None if job.status == Status::Held => task.progress.clone()?,
        None if !job.ended => {
            format!("{}; then laneway wait {id}", task.progress.as_ref()?.trim_end_matches('.'))
        }
        None if job.status == Status::Canceled => return None,
        None if job.only_needs_checks() => {
            format!("laneway show {id}, then laneway check {id}")
        }
        None => format!("laneway show {id}, then laneway resume {id} \"What to mend\""),
    })
}

/// A line for each job outside the plan that tasks cannot start without.
fn waiting_for_other_jobs(plan: &PlanView) -> impl Iterator<Item = String> {
    let mut waiting = BTreeMap::<_, Vec<_>>::new();
    let jobs = || plan.tasks.iter().filter_map(|task| Some((task, task.job.as_ref()?)));
    for (task, job) in jobs().filter(|(_, job)| job.status == Status::Queued) {
        job.waits_for.into_iter().for_each(|other| waiting.entry(other).or_default().push(&task.name));
    }
    jobs().for_each(|(_, job)| drop(waiting.remove(&job.id)));
    let line = |(job, tasks)| {
        format!("{}: laneway show {job} says what is in the way", listed_up_to(NAMED_TASKS, tasks))
    };
    waiting.into_iter().map(line)
}

fn action(task: &PlanTaskView) -> String {
    let job = job(task);
    match task.action {
        PlanAction::Start => "start".to_owned(),
        PlanAction::Skip => format!("skip, done by {job}"),
        PlanAction::Keep => format!("keep {job}"),
        PlanAction::Replace => format!("replace {job}"),
        PlanAction::Retry => format!("retry {job}"),
        PlanAction::Redo => format!("redo, changed since {job}"),
    }
}

fn job(task: &PlanTaskView) -> String {
    task.job.as_ref().map(|job| job.id.to_string()).unwrap_or_default()
}

fn limits(budget: &[Limit], until: Option<Timestamp>) -> String {
    listed(budget.iter().map(Limit::to_string).chain(until.map(|until| format!("until {until}"))))
}

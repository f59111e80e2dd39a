//! What is left to do of a plan, given the jobs that earlier runs of its file have made.

use std::collections::{HashMap, HashSet};

use super::{Plan, PlannedTask};
use crate::{
    Job, JobId, Timestamp,
    base::id::fingerprint,
    job::Standing,
    model::{PlanTask, task_key},
    view::PlanAction,
};

/// The jobs of a plan, oldest first, by the [key](task_key) of their task.
#[derive(Debug, Default)]
pub struct History(HashMap<String, Vec<Job>>);

/// What a run does about one task.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Decision {
    /// What is done.
    pub action: PlanAction,
    /// The job that the task has, or that its new job replaces.
    pub job: Option<JobId>,
    /// Whether the task keeps a job that was made from another definition of it.
    pub is_outdated: bool,
}

impl History {
    /// Sorts the `jobs` of a plan, which come oldest first.
    pub fn new(jobs: Vec<Job>) -> Self {
        let mut tasks = HashMap::<_, Vec<_>>::new();
        for job in jobs {
            if let Some(task) = &job.input().plan {
                tasks.entry(task_key(&task.name)).or_default().push(job);
            }
        }
        Self(tasks)
    }

    /// Decides on each task of `plan`, for the request with the fingerprint `run`.
    pub fn decide<E>(
        &self,
        plan: &Plan,
        (run, now): (&str, Timestamp),
        mut standing: impl FnMut(JobId) -> Result<Standing, E>,
    ) -> Result<Vec<Decision>, E> {
        let mut decisions = Vec::<Decision>::new();
        for task in &plan.tasks {
            // A job that waits would take the old success of a task that is now done again.
            let is_behind_redo =
                task.earlier_tasks().any(|place| decisions[place].action == PlanAction::Redo);
            decisions.push(self.decide_one(task, (run, now), is_behind_redo, &mut standing)?);
        }
        Ok(decisions)
    }

    fn decide_one<E>(
        &self,
        task: &PlannedTask,
        (run, now): (&str, Timestamp),
        is_behind_redo: bool,
        standing: &mut impl FnMut(JobId) -> Result<Standing, E>,
    ) -> Result<Decision, E> {
        let decision = |action, job| Decision { action, job: Some(job), is_outdated: false };
        let jobs = self.0.get(&task_key(&task.name)).map_or(&[][..], Vec::as_slice);
        let with_task = || jobs.iter().filter_map(|job| Some((job, job.input().plan.as_deref()?)));
        // A follow-up is all that is left of a job that has been pruned.
        let made = with_task().rfind(|(job, _)| job.input().parent.is_none()).or_else(|| with_task().next());
        let Some((last, was)) = made else {
            return Ok(Decision { action: PlanAction::Start, job: None, is_outdated: false });
        };
        if was.run == run {
            return Ok(decision(PlanAction::Keep, last.id));
        }
        // A person may have followed up any of the jobs that were given the same work.
        let same_work = with_task().rev().filter(|(job, _)| job.input().parent.is_none());
        let first = same_work.take_while(|(_, earlier)| earlier.work == was.work).last();
        let standing = standing(first.map_or(last.id, |(job, _)| job.id))?;
        let is_changed = was.definition != task.definition;
        let is_kept = |id: JobId| !jobs.iter().any(|job| job.id == id && job.is_work_thrown_away());
        Ok(match (standing, jobs.iter().rfind(|job| !job.has_ended())) {
            (Standing::Succeeded(job), _) if was.work == task.work && is_kept(job) => {
                decision(PlanAction::Skip, job)
            }
            (_, Some(open)) => {
                let is_late =
                    open.binding_budgets().iter().any(|it| it.until.is_some_and(|until| until <= now));
                if open.id == last.id && !open.has_begun() && (is_changed || is_late || is_behind_redo) {
                    decision(PlanAction::Replace, last.id)
                } else {
                    Decision { is_outdated: is_changed, ..decision(PlanAction::Keep, open.id) }
                }
            }
            (Standing::Succeeded(_), None) => decision(PlanAction::Redo, last.id),
            (_, None) => decision(PlanAction::Retry, last.id),
        })
    }

    /// The id of the budget that a run's jobs share: that of the unfinished jobs, or else one that starts from zero.
    pub fn budget_id(&self, plan: &str, run: &str) -> String {
        let shared = self.unfinished().filter_map(|(job, task)| Some((job.id, task.budget.as_ref()?))).max();
        shared.map_or_else(|| fingerprint([plan, run]), |(_, id)| id.clone())
    }

    /// The unfinished jobs of tasks that `plan` no longer has, oldest first.
    pub fn left_over(&self, plan: &Plan) -> Vec<(JobId, &str)> {
        let known: HashSet<_> = plan.tasks.iter().map(|task| task_key(&task.name)).collect();
        let gone = self.unfinished().filter(|(_, task)| !known.contains(&task_key(&task.name)));
        let mut gone: Vec<_> = gone.map(|(job, task)| (job.id, task.name.as_str())).collect();
        gone.sort_unstable();
        gone
    }

    fn unfinished(&self) -> impl Iterator<Item = (&Job, &PlanTask)> {
        let jobs = self.0.values().flatten().filter(|job| !job.has_ended());
        jobs.filter_map(|job| Some((job, job.input().plan.as_deref()?)))
    }
}

/// The fingerprint of the request for a task's job. Every run that would make that job comes to the same one.
pub fn request(plan: &str, name: &str, replaces: Option<JobId>) -> String {
    fingerprint([plan, &task_key(name), &replaces.map(|job| job.to_string()).unwrap_or_default()])
}

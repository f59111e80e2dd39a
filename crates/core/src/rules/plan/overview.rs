//! A plan as its file and its jobs' settings show it.

use super::{Plan, PlannedTask, Prerequisite};
use crate::{
    job::{JobInput, JobSpec},
    view::{PlanAction, PlanTaskView},
};

impl Plan {
    /// The view of `task`, whose job has, or would have, this `spec` and `input`.
    pub fn task_view(
        &self,
        task: &PlannedTask,
        action: PlanAction,
        (spec, input): (&JobSpec, &JobInput),
    ) -> PlanTaskView {
        let name = |prerequisite: &Prerequisite| match *prerequisite {
            Prerequisite::Task(place) => self.tasks[place].name.clone(),
            Prerequisite::Job(job) => job.to_string(),
        };
        let checks =
            input.check_plan.iter().filter(|plan| !plan.for_follow_ups).flat_map(|plan| &plan.checks);
        let own_budget = input.budgets.iter().find(|budget| budget.id == spec.request);
        PlanTaskView {
            name: task.name.clone(),
            line: task.line,
            action,
            after: task.after.iter().map(name).collect(),
            lane: (!spec.lane.is_reserved()).then(|| spec.lane.to_string()),
            review: input.reviewer.as_ref().map(|reviewer| reviewer.lane.to_string()),
            onto: input.onto.as_ref().map(|onto| onto.branch.clone()),
            worktree: task.task.worktree || input.onto.is_some(),
            checks: checks.map(|check| check.name.clone()).collect(),
            budget: own_budget.map(|budget| budget.limits.clone()).unwrap_or_default(),
            until: own_budget.and_then(|budget| budget.until),
            job: None,
            succeeded: false,
            progress: None,
        }
    }
}

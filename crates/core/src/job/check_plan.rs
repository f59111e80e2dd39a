//! Which checks a job has: those that it names, those of the job that it follows up, or its project's.

use crate::{
    Job,
    base::Caller,
    model::{Check, CheckPlan, CheckSettings, Repo, Task},
};

impl CheckPlan {
    /// The plan of `task`, if it has one. A follow-up adds to its `parent`'s, so that it is no way round that.
    pub fn of(
        task: &Task,
        parent: Option<&Job>,
        can_write: bool,
        repo: Option<&Repo>,
        settings: &CheckSettings,
    ) -> Option<Self> {
        let parent = parent.filter(|_| task.cwd.is_none());
        let earlier = parent.and_then(|parent| Some((parent, parent.input.check_plan.as_deref()?)));
        let mut plan = Self { repairs: task.repairs.unwrap_or(settings.repairs), ..Self::default() };
        if let Some((parent, earlier)) = earlier.filter(|_| !task.no_check) {
            // A check that could not run is replaced by those that are named now.
            let is_kept = |check: &&Check| task.checks.is_empty() || !parent.could_not_run(&check.name);
            plan.checks.extend(earlier.checks.iter().filter(is_kept).cloned());
            plan.protect.clone_from(&earlier.protect);
            plan.repairs = task.repairs.unwrap_or(earlier.repairs);
            plan.is_carried = !can_write && task.checks.is_empty() && task.protect.is_empty();
        }
        plan.add(&task.checks, None, settings);
        plan.add_protected(&task.protect);
        if let Some(repo) = repo.filter(|_| can_write && !task.no_check && plan.checks.is_empty()) {
            plan.add(&repo.checks, Some(&repo.inner), settings);
        }
        // Until the protected paths have been found whole, they are held to what they were before the parent.
        if let Some((parent, earlier)) = earlier
            && !earlier.protect.is_empty()
            && earlier.protect.iter().all(|path| plan.protect.contains(path))
            && !parent.kept_protected_paths()
            && (!earlier.is_carried || earlier.since.is_some())
        {
            (plan.since, plan.renewals) = (earlier.since.or(Some(parent.id)), earlier.renewals);
        }
        (!plan.is_empty()).then_some(plan)
    }
}

impl Job {
    /// The job's plan for another run, with its named checks as the config has them now. `lines`, if there are any, take
    /// the place of its checks. A model's replace only those that could not run, so that they are no way round the rest.
    pub fn revised_plan(
        &self,
        lines: &[String],
        caller: &Caller,
        settings: &CheckSettings,
    ) -> Option<CheckPlan> {
        let new = || CheckPlan { repairs: settings.repairs, ..CheckPlan::default() };
        let mut plan =
            CheckPlan { is_carried: false, ..self.input.check_plan.as_deref().cloned().unwrap_or_else(new) };
        plan.checks.retain(|check| {
            lines.is_empty() || (caller.session().is_some() && !self.could_not_run(&check.name))
        });
        for check in &mut plan.checks {
            if let Some((current, _)) = settings.named(&check.name) {
                *check = Check { directory: check.directory.take(), ..current.clone() };
            }
        }
        plan.add(lines, None, settings);
        (!plan.is_empty()).then_some(plan)
    }
}

//! Which checks a job has, what they have found, and its verdict.

use std::time::Duration;

use super::{FinalStatus, State};
use crate::{
    Authority, Error, Failure, FailureKind, Job, Result, Status,
    base::Caller,
    model::{Check, CheckName, CheckPlan, CheckSettings, Evidence, Repo, Task, Verdict, WorkdirSpec},
};

impl Job {
    /// What the checks made of its last answer.
    pub fn verdict(&self) -> Verdict {
        match Verdict::of(&self.output.evidence) {
            Verdict::Verified | Verdict::Refuted if self.output.is_evidence_stale => Verdict::Stale,
            verdict => verdict,
        }
    }

    /// Whether the job's answer was refuted, and more work could change that.
    pub(crate) fn is_repairable(&self) -> bool {
        self.verdict() == Verdict::Refuted
            && self.state == State::Running
            && self.effective_authority() > Authority::ReadOnly
    }

    /// Whether the job's worker may try that once more.
    pub(crate) fn has_repairs_left(&self) -> bool {
        let used = self.run.retries.repairs.saturating_sub(self.run.retries.earlier_repairs);
        self.input.check_plan.as_ref().is_some_and(|plan| used < plan.repairs)
            && self.time_left() != Some(Duration::ZERO)
    }

    /// Why the job's answer has no verdict, if a check that could not run is all that stands in the way.
    pub(crate) fn blocked_check_failure(&self) -> Option<Failure> {
        let Evidence { name, outcome, remedy, .. } =
            self.output.evidence.iter().find(|it| it.remedy.is_some())?;
        let message = format!("the check `{name}` {outcome}. {}", remedy.as_ref()?);
        (self.verdict() != Verdict::Refuted).then(|| Failure::new(FailureKind::CannotCheck, message))
    }

    pub(crate) fn could_not_run(&self, check: &str) -> bool {
        self.output.evidence.iter().any(|evidence| evidence.name == check.into() && evidence.remedy.is_some())
    }

    pub(crate) fn kept_protected_paths(&self) -> bool {
        self.output.evidence.iter().any(|evidence| evidence.name == CheckName::Protection && evidence.passed)
    }

    /// Has the job's protected paths taken afresh before its next checks, unless its worker has changed them.
    pub fn renew_baseline(&mut self) {
        let is_whole = self.kept_protected_paths();
        if let Some(plan) = self.input.check_plan.as_mut().filter(|_| is_whole) {
            (plan.baseline_job, plan.renewals) = (None, plan.renewals + 1);
        }
    }

    /// Refuses to run `checks`, or the job's own again, unless its work is there to be checked.
    pub fn may_check(&self, sharers: &[Self], checks: &[String]) -> Result<()> {
        let id = self.id;
        self.check_has_ended()?;
        if self.run.attempts == 0 {
            let message = format!("{id} never began, so it has no work to check; resume it");
            return Err(Error::WrongState(message));
        }
        if let Some(reviewed) = &self.input.reviewed {
            return Err(Error::Usage(format!("{id} is a review; check {} instead", reviewed.job)));
        }
        if self.worktree.is_some() {
            self.check_newest_and_idle(sharers, "check")?;
        }
        if checks.is_empty() && self.input.check_plan.is_none() && self.output.evidence.is_empty() {
            let message = format!("{id} has no checks; name one, as in `laneway check {id} --check COMMAND`");
            return Err(Error::Usage(message));
        }
        Ok(())
    }

    /// Takes in what the checks of `spec` found when they were run again.
    pub fn take_evidence(&mut self, spec: WorkdirSpec, evidence: Vec<Evidence>) {
        (self.input.check_plan, self.input.project) = (spec.plan.map(Box::new), Some(spec.project.into()));
        (self.output.evidence, self.output.is_evidence_stale) = (evidence, false);
        let was_blocked = self.output.failure.as_ref().is_some_and(|it| it.kind == FailureKind::CannotCheck);
        if was_blocked || self.status() == Status::Completed {
            self.state = State::Ended(self.conclude_checks());
        }
    }

    /// Whether a follow-up could still be held to what the job's protected paths held.
    pub fn must_keep_baseline(&self) -> bool {
        self.verdict() != Verdict::Verified || self.open_worktree().is_some()
    }

    /// The status of a job whose answer stands. It notes why, if that is `blocked`.
    pub(crate) fn conclude_checks(&mut self) -> FinalStatus {
        self.output.failure = self.blocked_check_failure();
        if self.output.failure.is_some() { FinalStatus::Blocked } else { FinalStatus::Completed }
    }

    /// The job's plan for another run, with its named checks as the config has them now. `lines`, if there are any, take
    /// the place of its checks. A model's replace only those that could not run, so that they are no way round the rest.
    pub fn revised_plan(&self, lines: &[String], by: &Caller, settings: &CheckSettings) -> Option<CheckPlan> {
        let new = || CheckPlan { repairs: settings.repairs, ..CheckPlan::default() };
        let mut plan = self.input.check_plan.as_deref().cloned().unwrap_or_else(new);
        plan.for_follow_ups = false;
        plan.checks
            .retain(|check| lines.is_empty() || (by.session().is_some() && !self.could_not_run(&check.name)));
        for check in &mut plan.checks {
            if let Some((current, _)) = settings.named(&check.name) {
                *check = Check { directory: check.directory.take(), ..current.clone() };
            }
        }
        plan.add(lines, None, settings);
        (!plan.is_empty()).then_some(plan)
    }
}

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
            plan.for_follow_ups = !can_write && task.checks.is_empty() && task.protect.is_empty();
        }
        plan.add(&task.checks, None, settings);
        plan.add_protected(&task.protect);
        if let Some(repo) = repo.filter(|_| can_write && !task.no_check && plan.checks.is_empty()) {
            plan.add(&repo.checks, Some(&repo.subdir), settings);
        }
        // Until the protected paths have been found whole, they are held to what they were before the parent.
        if let Some((parent, earlier)) = earlier
            && !earlier.protect.is_empty()
            && earlier.protect.iter().all(|path| plan.protect.contains(path))
            && !parent.kept_protected_paths()
            && (!earlier.for_follow_ups || earlier.baseline_job.is_some())
        {
            (plan.baseline_job, plan.renewals) = (earlier.baseline_job.or(Some(parent.id)), earlier.renewals);
        }
        (!plan.is_empty()).then_some(plan)
    }
}

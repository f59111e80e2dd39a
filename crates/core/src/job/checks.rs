//! What a job's checks have found, and its verdict.

use std::time::Duration;

use super::State;
use crate::{
    Authority, Error, Failure, FailureKind, Job, Status,
    job::state::FinalStatus,
    model::{CheckName, Evidence, Verdict, WorkdirSpec},
};

impl Job {
    /// What the checks made of its last answer.
    pub fn verdict(&self) -> Verdict {
        match Verdict::of(&self.output.evidence) {
            Verdict::Verified | Verdict::Refuted if self.output.is_stale => Verdict::Stale,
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
        self.input.check_plan.as_ref().is_some_and(|plan| self.run.retries.repairs < plan.repairs)
            && self.time_left() != Some(Duration::ZERO)
    }

    /// Why the job's answer has no verdict, if a check that could not run is all that stands in the way.
    pub(crate) fn check_failure(&self) -> Option<Failure> {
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
    pub fn renew_protection(&mut self) {
        let is_whole = self.kept_protected_paths();
        if let Some(plan) = self.input.check_plan.as_mut().filter(|_| is_whole) {
            (plan.since, plan.renewals) = (None, plan.renewals + 1);
        }
    }

    /// Refuses to run `checks`, or the job's own again, unless its work is there to be checked.
    pub fn may_check(&self, sharers: &[Self], checks: &[String]) -> Result<(), Error> {
        let id = self.id;
        if !self.has_ended() {
            return Err(Error::WrongState(format!("{id} is {}; wait for it, or cancel it", self.status())));
        }
        if self.run.attempts == 0 {
            return Err(Error::WrongState(format!(
                "{id} never began, so it has no work to check; resume it"
            )));
        }
        if self.worktree.is_some() {
            self.check_is_newest(sharers, "check")?;
        }
        if checks.is_empty() && self.input.check_plan.is_none() && self.output.evidence.is_empty() {
            return Err(Error::Usage(format!(
                "{id} has no checks; name one, as in `laneway check {id} --check COMMAND`"
            )));
        }
        Ok(())
    }

    /// Takes in what the checks of `spec` found when they were run again.
    pub fn take_evidence(&mut self, spec: WorkdirSpec, evidence: Vec<Evidence>) {
        (self.input.check_plan, self.input.project) = (spec.plan.map(Box::new), Some(spec.project.into()));
        (self.output.evidence, self.output.is_stale) = (evidence, false);
        let was_blocked = self.output.failure.as_ref().is_some_and(|it| it.kind == FailureKind::CannotCheck);
        if was_blocked || self.status() == Status::Completed {
            self.state = State::Ended(self.conclude_checks());
        }
    }

    /// Whether a follow-up could still be held to what the job's protected paths held.
    pub fn needs_baseline(&self) -> bool {
        self.verdict() != Verdict::Verified || self.open_worktree().is_some()
    }

    /// The status of a job whose answer stands. It notes why, if that is `blocked`.
    pub(crate) fn conclude_checks(&mut self) -> FinalStatus {
        self.output.failure = self.check_failure();
        if self.output.failure.is_some() { FinalStatus::Blocked } else { FinalStatus::Completed }
    }
}

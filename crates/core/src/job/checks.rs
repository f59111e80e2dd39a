//! What a job's checks have found, and its verdict.

use std::time::Duration;

use super::State;
use crate::{
    Authority, Error, Failure, FailureKind, Job, Status,
    model::check::{CheckName, Evidence, Verdict},
};

impl Job {
    /// What the checks made of its last answer.
    pub fn verdict(&self) -> Verdict {
        match Verdict::of(&self.evidence) {
            Verdict::Verified | Verdict::Refuted if self.is_stale => Verdict::Stale,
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
        self.plan.as_ref().is_some_and(|plan| self.retries.repairs < plan.repairs)
            && self.time_left() != Some(Duration::ZERO)
    }

    /// Why the job's answer has no verdict, if a check that could not run is all that stands in the way.
    pub(crate) fn check_failure(&self) -> Option<Failure> {
        let Evidence { name, outcome, remedy, .. } = self.evidence.iter().find(|it| it.remedy.is_some())?;
        let message = format!("the check `{name}` {outcome}. {}", remedy.as_ref()?);
        (self.verdict() != Verdict::Refuted).then(|| Failure::new(FailureKind::CannotCheck, message))
    }

    pub(crate) fn could_not_run(&self, check: &str) -> bool {
        self.evidence.iter().any(|evidence| evidence.name == check.into() && evidence.remedy.is_some())
    }

    pub(crate) fn kept_protected_paths(&self) -> bool {
        self.evidence.iter().any(|evidence| evidence.name == CheckName::Protection && evidence.passed)
    }

    /// Has the job's protected paths taken afresh before its next checks, unless its worker has changed them.
    pub fn renew_protection(&mut self) {
        let is_whole = self.kept_protected_paths();
        if let Some(plan) = self.plan.as_mut().filter(|_| is_whole) {
            (plan.since, plan.renewals) = (None, plan.renewals + 1);
        }
    }

    /// Refuses to run the job's checks again, unless its work is there to be checked.
    pub fn may_check(&self, sharers: &[Self]) -> Result<(), Error> {
        let id = self.id;
        if !self.has_ended() {
            return Err(Error::WrongState(format!("{id} is {}; wait for it, or cancel it", self.status())));
        }
        if self.attempts == 0 {
            return Err(Error::WrongState(format!(
                "{id} never began, so it has no work to check; resume it"
            )));
        }
        match self.worktree {
            Some(_) => self.check_is_newest(sharers, "check"),
            None => Ok(()),
        }
    }

    /// Takes in what its checks found when they were run again.
    pub fn take_evidence(&mut self, evidence: Vec<Evidence>) {
        (self.evidence, self.is_stale) = (evidence, false);
        let was_blocked = self.failure.as_ref().is_some_and(|it| it.kind == FailureKind::CannotCheck);
        if was_blocked || self.status() == Status::Completed {
            self.state = State::Ended(self.conclude_checks());
        }
    }

    /// The status of a job whose answer stands. It notes why, if that is `blocked`.
    pub(crate) fn conclude_checks(&mut self) -> Status {
        self.failure = self.check_failure();
        if self.failure.is_some() { Status::Blocked } else { Status::Completed }
    }
}

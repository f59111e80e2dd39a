//! Checks: a worker's "done" is a claim, and these put it to the test.

pub mod obstacle;
mod plan;
pub mod trace;

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use self::plan::{Check, Plan, check_lines};
pub(crate) use self::plan::{PROTECT_RULE, check_task, is_inner_path};
use crate::{
    Authority, Error, Failure, FailureKind, Job, JobId, Status, admission,
    authority::Caller,
    job::State,
    text::{fenced, listed},
};

/// The name of the check that compares the protected paths.
pub const PROTECTION: &str = "protected paths";

/// What checks made of a job's answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Verdict {
    /// There was no check, or one could not run: the answer is the worker's claim.
    Unchecked,
    /// Every check passed.
    Verified,
    /// At least one failed, and the work is at fault.
    Refuted,
    /// The worktree has changed since the checks ran.
    Stale,
}

/// What one check found.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Evidence {
    /// The check's name.
    pub name: String,
    /// Whether it passed.
    pub passed: bool,
    /// How it ended, such as `exited with code 1`.
    pub outcome: String,
    /// Both ends of what it printed.
    pub output: String,
    /// What would let it run, if it could not. It then says nothing about the work.
    #[serde(default)]
    pub remedy: Option<String>,
}

impl Evidence {
    /// A check that ran to its end.
    pub fn new(name: &str, passed: bool, outcome: impl Into<String>, output: impl Into<String>) -> Self {
        Self { name: name.into(), passed, outcome: outcome.into(), output: output.into(), remedy: None }
    }

    /// The same check, which says nothing about the work for this `reason`.
    #[must_use]
    pub fn blocked(self, reason: impl std::fmt::Display, remedy: impl Into<String>) -> Self {
        Self {
            passed: false,
            outcome: format!("could not run: {reason}"),
            remedy: Some(remedy.into()),
            ..self
        }
    }

    /// The same check, which a fault of the machine has kept from running.
    #[must_use]
    pub fn blocked_by_machine(self, reason: impl std::fmt::Display) -> Self {
        self.blocked(reason, obstacle::MEND_MACHINE)
    }

    /// Stands for all the checks of `job`, which could not begin for `reason`.
    pub fn not_run(job: JobId, reason: impl std::fmt::Display) -> Self {
        Self::new("all", false, "", "").blocked(reason, format!("`laneway check {job}` runs them."))
    }

    /// Whether it shows that the work is at fault.
    pub fn refutes(&self) -> bool {
        !self.passed && self.remedy.is_none()
    }
}

impl Verdict {
    /// What `evidence` comes to.
    pub fn of(evidence: &[Evidence]) -> Self {
        if evidence.iter().any(Evidence::refutes) {
            Self::Refuted
        } else if !evidence.is_empty() && evidence.iter().all(|evidence| evidence.passed) {
            Self::Verified
        } else {
            Self::Unchecked
        }
    }
}

impl Job {
    /// What the checks made of its last answer.
    pub fn verdict(&self) -> Verdict {
        match Verdict::of(&self.evidence) {
            Verdict::Verified | Verdict::Refuted if self.is_stale => Verdict::Stale,
            verdict => verdict,
        }
    }

    /// Whether its answer was refuted, and more work could change that.
    pub(crate) fn is_repairable(&self) -> bool {
        self.verdict() == Verdict::Refuted
            && self.state == State::Running
            && self.effective_authority() > Authority::ReadOnly
    }

    /// Whether its worker may try that once more.
    pub(crate) fn has_repairs_left(&self) -> bool {
        self.plan.as_ref().is_some_and(|plan| self.retries.repairs < plan.repairs)
            && self.time_left() != Some(Duration::ZERO)
    }

    /// Why its answer has no verdict, if a check that could not run is all that stands in the way.
    pub(crate) fn check_failure(&self) -> Option<Failure> {
        let Evidence { name, outcome, remedy, .. } = self.evidence.iter().find(|it| it.remedy.is_some())?;
        let message = format!("the check `{name}` {outcome}. {}", remedy.as_ref()?);
        (self.verdict() != Verdict::Refuted).then(|| Failure::new(FailureKind::CannotCheck, message))
    }

    fn could_not_run(&self, check: &str) -> bool {
        self.evidence.iter().any(|evidence| evidence.name == check && evidence.remedy.is_some())
    }

    fn kept_protected_paths(&self) -> bool {
        self.evidence.iter().any(|evidence| evidence.name == PROTECTION && evidence.passed)
    }

    /// Has its protected paths taken afresh before its next checks, unless its worker has changed them.
    pub fn renew_protection(&mut self) {
        let is_whole = self.kept_protected_paths();
        if let Some(plan) = self.plan.as_mut().filter(|_| is_whole) {
            (plan.since, plan.renewals) = (None, plan.renewals + 1);
        }
    }

    /// Refuses to run its checks again for `caller`, unless its work is there to be checked.
    pub fn may_check(&self, sharers: &[Self], caller: &Caller) -> Result<(), Error> {
        let id = self.id;
        admission::check_control(caller, self)?;
        if !self.has_ended() {
            return Err(Error::Usage(format!("{id} is {}; wait for it, or cancel it", self.status())));
        }
        if self.attempts == 0 {
            return Err(Error::Usage(format!("{id} never began, so it has no work to check; resume it")));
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

/// The checks that refute the work, with their output, as Markdown.
pub fn refutations(evidence: &[Evidence]) -> String {
    sections(evidence.iter().filter(|evidence| evidence.refutes()))
}

/// The checks that did not pass, with their output, as Markdown.
pub fn failures(evidence: &[Evidence]) -> String {
    sections(evidence.iter().filter(|evidence| !evidence.passed))
}

fn sections<'a>(evidence: impl Iterator<Item = &'a Evidence>) -> String {
    let one = |Evidence { name, outcome, output, .. }: &Evidence| {
        let output = (!output.trim().is_empty()).then(|| format!("\n\n{}", fenced(output)));
        format!("### {name}: {outcome}{}", output.unwrap_or_default())
    };
    evidence.map(one).collect::<Vec<_>>().join("\n\n")
}

/// The verdict on one line, if there is one.
pub(crate) fn summary(verdict: Verdict, evidence: &[Evidence], repairs: u32) -> Option<String> {
    let repairs = match repairs {
        0 => String::new(),
        1 => ", after 1 repair".into(),
        count => format!(", after {count} repairs"),
    };
    match verdict {
        Verdict::Unchecked => None,
        Verdict::Stale => Some("Stale: the worktree has changed since its checks ran".into()),
        Verdict::Verified => {
            Some(format!("Verified{repairs}: {}", listed(evidence.iter().map(|evidence| &evidence.name))))
        }
        Verdict::Refuted => {
            let failed = evidence.iter().filter(|evidence| !evidence.passed);
            let failed = listed(failed.map(|evidence| format!("{} ({})", evidence.name, evidence.outcome)));
            Some(format!("Refuted{repairs}: {failed}"))
        }
    }
}

display_as_serialized!(Verdict);

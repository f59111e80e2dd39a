//! Checks: a worker's "done" is a claim, and these put it to the test.

pub mod diff_involvement;
pub mod obstacle;
mod plan;

use serde::{Deserialize, Serialize};

use crate::{
    JobId,
    base::text::{fenced, listed},
};

pub(crate) use self::plan::check_task;
pub use self::plan::{Check, CheckPlan, PROTECT_RULE, is_inner_path, validate_commands};

/// Which check some [`Evidence`] is from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum CheckName {
    /// The comparison of the protected paths.
    #[serde(rename = "protected paths")]
    Protection,
    /// A command, or its name in the config.
    #[serde(untagged)]
    Named(String),
}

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
    #[cfg_attr(feature = "typescript", ts(type = "string"))]
    pub name: CheckName,
    /// Whether the check passed.
    pub passed: bool,
    /// How the check ended, such as `exited with code 1`.
    pub outcome: String,
    /// Both ends of what it printed.
    pub output: String,
    /// What would let it run, if it could not. It then says nothing about the work.
    pub remedy: Option<String>,
}

impl Evidence {
    /// A check that ran to its end.
    pub fn new(
        name: impl Into<CheckName>,
        passed: bool,
        outcome: impl Into<String>,
        output: impl Into<String>,
    ) -> Self {
        Self { name: name.into(), passed, outcome: outcome.into(), output: output.into(), remedy: None }
    }

    /// This evidence, marked as saying nothing about the work for this `reason`.
    #[must_use]
    pub fn blocked(self, reason: impl std::fmt::Display, remedy: impl Into<String>) -> Self {
        let outcome = format!("could not run: {reason}");
        Self { passed: false, outcome, remedy: Some(remedy.into()), ..self }
    }

    /// This evidence, for a check that a fault of the machine has kept from running.
    #[must_use]
    pub fn blocked_by_machine(self, reason: impl std::fmt::Display) -> Self {
        self.blocked(reason, obstacle::MACHINE_REMEDY)
    }

    /// Stands for all the checks of `job`, which could not begin for `reason`.
    pub fn not_run(job: JobId, reason: impl std::fmt::Display) -> Self {
        Self::new("all", false, "", "").blocked(reason, format!("`laneway check {job}` runs them."))
    }

    /// Whether the check shows that the work is at fault.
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

impl<T: AsRef<str>> From<T> for CheckName {
    fn from(name: T) -> Self {
        Self::Named(name.as_ref().to_owned())
    }
}

display_as_serialized!(CheckName);
display_as_serialized!(Verdict);

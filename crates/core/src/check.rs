//! Checks: a worker's "done" is a claim, and these put it to the test.

use std::{
    path::{Component, PathBuf},
    time::Duration,
};

use serde::{Deserialize, Serialize};

use crate::{
    Authority, Error, Job, JobId,
    config::CheckSettings,
    job::State,
    limits,
    task::Task,
    text::{fenced, listed, one_line},
};

/// The name of the check that compares the protected paths.
pub const PROTECTION: &str = "protected paths";

/// What checks made of a job's answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Verdict {
    /// No check was run: the answer is the worker's claim.
    Unchecked,
    /// Every check passed.
    Verified,
    /// At least one failed.
    Refuted,
}

/// A command that must exit with 0.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Check {
    /// Its name in the config, or else the command.
    pub name: String,
    /// A line for the system's shell.
    pub command: String,
    /// How long it may take.
    pub timeout: Duration,
    /// Directories besides the job's that it may write to, as the config has them.
    pub state: Vec<String>,
}

/// How a job's answers are checked.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    /// What to run, in order.
    pub checks: Vec<Check>,
    /// What the worker must leave unchanged, relative to its directory.
    pub protect: Vec<PathBuf>,
    /// How often one worker may try to repair a refuted result.
    pub repairs: u32,
    /// The earlier job since whose start the protected paths must be unchanged, if not this one.
    pub since: Option<JobId>,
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
}

impl Plan {
    /// The plan of `task`, if it has one. A follow-up that names none goes on with that of a `parent` which was
    /// not verified, so that "go on" is no way round the checks.
    pub fn of(task: &Task, parent: Option<&Job>, settings: &CheckSettings) -> Option<Self> {
        let parent = parent.filter(|parent| parent.verdict() != Verdict::Verified && task.cwd.is_none());
        let earlier = parent.and_then(|parent| Some((parent, parent.plan.as_deref()?)));
        let mut plan = match task.checks.is_empty() && task.protect.is_empty() {
            true => earlier?.1.clone(),
            false => Self::named_by(task, settings),
        };
        plan.repairs = task.repairs.unwrap_or(plan.repairs);
        // Until the protected paths have been found whole, they are held to what they were before the parent.
        let is_whole =
            |job: &Job| job.evidence.iter().any(|evidence| evidence.name == PROTECTION && evidence.passed);
        let open = earlier.filter(|(parent, earlier)| earlier.protect == plan.protect && !is_whole(parent));
        plan.since = open.map(|(parent, earlier)| earlier.since.unwrap_or(parent.id));
        Some(plan)
    }

    fn named_by(task: &Task, settings: &CheckSettings) -> Self {
        let mut plan = Self {
            checks: Vec::new(),
            protect: task.protect.clone(),
            repairs: settings.repairs,
            since: None,
        };
        for line in task.checks.iter().map(|line| line.trim()) {
            let named = settings.named.iter().find(|(check, _)| check.name.eq_ignore_ascii_case(line));
            plan.protect.extend(named.into_iter().flat_map(|(_, protect)| protect).cloned());
            plan.checks.push(named.map_or_else(
                || Check {
                    name: one_line(line, 120),
                    command: line.into(),
                    timeout: settings.timeout,
                    state: Vec::new(),
                },
                |(check, _)| check.clone(),
            ));
        }
        plan
    }

    /// What the worker is told of it.
    pub(crate) fn describe(&self) -> String {
        let mut parts = Vec::new();
        if !self.checks.is_empty() {
            parts
                .push("When you end, these are run in your directory, and each must exit with 0:".to_owned());
            parts.extend(self.checks.iter().map(|check| fenced(&check.command)));
        }
        if !self.protect.is_empty() {
            let paths = listed(self.protect.iter().map(|path| format!("`{}`", path.display())));
            parts.push(format!("Change, add and delete nothing in: {paths}."));
        }
        parts.join("\n\n")
    }
}

/// Refuses checks that cannot be run, and paths that cannot be protected.
pub(crate) fn check_task(task: &Task) -> Result<(), Error> {
    let refuse = |rule: String| Err(Error::Usage(rule));
    if task.checks.len() > limits::CHECKS || task.protect.len() > limits::ATTACHMENTS {
        let (checks, paths) = (limits::CHECKS, limits::ATTACHMENTS);
        return refuse(format!(
            "a job takes up to {checks} checks and {paths} protected paths; combine some"
        ));
    }
    if task.repairs > Some(limits::REPAIRS) {
        return refuse(format!("a job takes up to {} repairs", limits::REPAIRS));
    }
    let is_bad =
        |line: &String| line.trim().is_empty() || line.contains('\0') || line.len() > limits::CHECK_BYTES;
    if task.checks.iter().any(is_bad) {
        return refuse(format!("a check must be a command of 1 to {} bytes", limits::CHECK_BYTES));
    }
    task.protect
        .iter()
        .find(|path| !is_protectable(path))
        .map_or(Ok(()), |path| refuse(format!("cannot protect `{}`: {PROTECT_RULE}", path.display())))
}

pub(crate) const PROTECT_RULE: &str = "name a path inside the job's directory, relative to it";

pub(crate) fn is_protectable(path: &std::path::Path) -> bool {
    let is_inward = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    !path.as_os_str().is_empty() && path.components().all(is_inward)
}

impl Job {
    /// What the checks made of its last answer.
    pub fn verdict(&self) -> Verdict {
        match self.evidence.iter().all(|evidence| evidence.passed) {
            _ if self.evidence.is_empty() => Verdict::Unchecked,
            true => Verdict::Verified,
            false => Verdict::Refuted,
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
}

/// The checks that failed, with their output, as Markdown.
pub fn failures(evidence: &[Evidence]) -> String {
    let one = |Evidence { name, outcome, output, .. }: &Evidence| {
        let output = (!output.trim().is_empty()).then(|| format!("\n\n{}", fenced(output)));
        format!("### {name}: {outcome}{}", output.unwrap_or_default())
    };
    evidence.iter().filter(|evidence| !evidence.passed).map(one).collect::<Vec<_>>().join("\n\n")
}

/// The verdict on one line, if there is one.
pub(crate) fn summary(evidence: &[Evidence], repairs: u32) -> Option<String> {
    let failed = evidence.iter().filter(|evidence| !evidence.passed);
    let failed = listed(failed.map(|evidence| format!("{} ({})", evidence.name, evidence.outcome)));
    let repairs = match repairs {
        0 => String::new(),
        1 => ", after 1 repair".into(),
        count => format!(", after {count} repairs"),
    };
    match evidence {
        [] => None,
        _ if failed.is_empty() => {
            Some(format!("Verified{repairs}: {}", listed(evidence.iter().map(|evidence| &evidence.name))))
        }
        _ => Some(format!("Refuted{repairs}: {failed}")),
    }
}

display_as_serialized!(Verdict);

//! The checks and protected paths of one job.

use std::{
    path::{Component, Path, PathBuf},
    time::Duration,
};

use serde::{Deserialize, Serialize};

use crate::{
    Error, JobId, Result,
    base::{limits, text::one_line},
    model::{CheckSettings, Task},
};

/// What to say of a protected path that is no [inner one](is_inner_path).
pub const PROTECT_RULE: &str = "name a path inside the job's directory, relative to it";

/// How a job's answers are checked.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckPlan {
    /// What to run, in order.
    pub checks: Vec<Check>,
    /// What the worker must leave unchanged, relative to its directory.
    pub protect: Vec<PathBuf>,
    /// How often one worker may try to repair a refuted result.
    pub repairs: u32,
    /// The earlier job since whose start the protected paths must be unchanged, if not this one.
    #[serde(rename = "since")]
    pub baseline_job: Option<JobId>,
    /// How often the protected paths have been taken afresh, because their user may have changed them.
    #[serde(default)]
    pub renewals: u32,
    /// Whether the job only carries the plan for its own follow-ups, since it cannot change anything.
    #[serde(default, rename = "is_carried")]
    pub for_follow_ups: bool,
}

/// A command that must exit with 0.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Check {
    /// The check's name in the config, or else the command.
    pub name: String,
    /// A line for the system's shell.
    pub command: String,
    /// How long the check may take.
    pub timeout: Duration,
    /// Directories besides the job's that it may write to, as the config has them.
    #[serde(rename = "state")]
    pub writable_dirs: Vec<String>,
    /// Where the check runs, relative to the project's root, if not in the job's directory.
    pub directory: Option<PathBuf>,
}

impl CheckPlan {
    /// Whether the plan checks nothing.
    pub fn is_empty(&self) -> bool {
        self.checks.is_empty() && self.protect.is_empty()
    }

    /// Adds commands, or checks that the config names.
    pub(crate) fn add(&mut self, lines: &[String], directory: Option<&Path>, settings: &CheckSettings) {
        for line in lines.iter().map(|line| line.trim()) {
            let mut check = match settings.named(line) {
                Some((check, protect)) => {
                    self.add_protected(protect);
                    check.clone()
                }
                None => Check::new(line, settings.timeout),
            };
            check.directory = directory.map(Path::to_owned);
            self.checks.retain(|earlier| earlier.command != check.command);
            self.checks.push(check);
        }
    }

    pub(crate) fn add_protected(&mut self, paths: &[PathBuf]) {
        for path in paths {
            if !self.protect.contains(path) {
                self.protect.push(path.clone());
            }
        }
    }
}

impl Check {
    /// A check that is only a command.
    pub fn new(command: &str, timeout: Duration) -> Self {
        let name = one_line(command, 120);
        Self { name, command: command.into(), timeout, writable_dirs: Vec::new(), directory: None }
    }
}

/// Refuses checks that cannot be run, and paths that cannot be protected.
pub(crate) fn check_task(task: &Task) -> Result<()> {
    let refuse = |rule: String| Err(Error::Usage(rule));
    validate_commands(&task.checks)?;
    if task.protect.len() > limits::ATTACHMENTS {
        return refuse(format!("a job takes up to {} protected paths; combine some", limits::ATTACHMENTS));
    }
    if task.repairs > Some(limits::REPAIRS) {
        return refuse(format!("a job takes up to {} repairs", limits::REPAIRS));
    }
    let Some(outside) = task.protect.iter().find(|path| !is_inner_path(path)) else { return Ok(()) };
    refuse(format!("cannot protect `{}`: {PROTECT_RULE}", outside.display()))
}

/// Refuses commands that cannot be checks.
pub fn validate_commands(lines: &[String]) -> Result<()> {
    let is_bad =
        |line: &String| line.trim().is_empty() || line.contains('\0') || line.len() > limits::CHECK_BYTES;
    if lines.len() > limits::CHECKS {
        return Err(Error::Usage(format!("a job takes up to {} checks; combine some", limits::CHECKS)));
    }
    if lines.iter().any(is_bad) {
        return Err(Error::Usage(format!("a check must be a command of 1 to {} bytes", limits::CHECK_BYTES)));
    }
    Ok(())
}

/// Whether `path` is relative, and stays inside the directory that it starts from.
pub fn is_inner_path(path: &Path) -> bool {
    let is_inward = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    !path.as_os_str().is_empty() && path.components().all(is_inward)
}

//! Which checks a job has: those that it names, those of the job that it follows up, or its project's.

use std::{
    path::{Component, Path, PathBuf},
    time::Duration,
};

use serde::{Deserialize, Serialize};

use crate::{
    Error, Job, JobId,
    authority::Caller,
    config::CheckSettings,
    limits,
    project::Repo,
    task::Task,
    text::{fenced, listed, one_line},
};

pub(crate) const PROTECT_RULE: &str = "name a path inside the job's directory, relative to it";

/// How a job's answers are checked.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    /// What to run, in order.
    pub checks: Vec<Check>,
    /// What the worker must leave unchanged, relative to its directory.
    pub protect: Vec<PathBuf>,
    /// How often one worker may try to repair a refuted result.
    pub repairs: u32,
    /// The earlier job since whose start the protected paths must be unchanged, if not this one.
    pub since: Option<JobId>,
    /// How often the protected paths have been taken afresh, because their user may have changed them.
    #[serde(default)]
    pub renewals: u32,
    /// Whether the job only carries the plan for its own follow-ups, since it cannot change anything.
    #[serde(default)]
    pub is_carried: bool,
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
    /// Where it runs, relative to the project's root, if not in the job's directory.
    #[serde(default)]
    pub directory: Option<PathBuf>,
}

impl Plan {
    /// The plan of `task`, if it has one. A follow-up adds to its `parent`'s, so that it is no way round that.
    pub fn of(
        task: &Task,
        parent: Option<&Job>,
        can_write: bool,
        repo: Option<&Repo>,
        settings: &CheckSettings,
    ) -> Option<Self> {
        let parent = parent.filter(|_| task.cwd.is_none());
        let earlier = parent.and_then(|parent| Some((parent, parent.plan.as_deref()?)));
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

    /// Whether it checks nothing.
    pub fn is_empty(&self) -> bool {
        self.checks.is_empty() && self.protect.is_empty()
    }

    /// Adds commands, or checks that the config names.
    fn add(&mut self, lines: &[String], directory: Option<&Path>, settings: &CheckSettings) {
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

    fn add_protected(&mut self, paths: &[PathBuf]) {
        for path in paths {
            if !self.protect.contains(path) {
                self.protect.push(path.clone());
            }
        }
    }

    /// What the worker is told of it.
    pub(crate) fn describe(&self) -> String {
        let mut parts = Vec::new();
        if self.is_carried {
            return String::new();
        }
        if !self.checks.is_empty() {
            parts
                .push("When you end, these are run in your directory, and each must exit with 0:".to_owned());
        }
        for Check { command, directory, .. } in &self.checks {
            let elsewhere = |path: &PathBuf| {
                format!(
                    "This one runs in `{}`, counted from the project's top:",
                    Path::new(".").join(path).display()
                )
            };
            parts.extend(directory.iter().map(elsewhere).chain([fenced(command)]));
        }
        if !self.protect.is_empty() {
            let paths = listed(self.protect.iter().map(|path| format!("`{}`", path.display())));
            parts.push(format!("Change, add and delete nothing in: {paths}."));
        }
        parts.join("\n\n")
    }
}

impl Job {
    /// Its plan for another run, with its named checks as the config has them now. `lines`, if there are any, take
    /// the place of its checks. A model's replace only those that could not run, so that they are no way round the rest.
    pub fn revised_plan(&self, lines: &[String], caller: &Caller, settings: &CheckSettings) -> Option<Plan> {
        let new = || Plan { repairs: settings.repairs, ..Plan::default() };
        let mut plan = Plan { is_carried: false, ..self.plan.as_deref().cloned().unwrap_or_else(new) };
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

impl Check {
    /// A check that is only a command.
    pub fn new(command: &str, timeout: Duration) -> Self {
        Self {
            name: one_line(command, 120),
            command: command.into(),
            timeout,
            state: Vec::new(),
            directory: None,
        }
    }
}

/// Refuses checks that cannot be run, and paths that cannot be protected.
pub(crate) fn check_task(task: &Task) -> Result<(), Error> {
    let refuse = |rule: String| Err(Error::Usage(rule));
    check_lines(&task.checks)?;
    if task.protect.len() > limits::ATTACHMENTS {
        return refuse(format!("a job takes up to {} protected paths; combine some", limits::ATTACHMENTS));
    }
    if task.repairs > Some(limits::REPAIRS) {
        return refuse(format!("a job takes up to {} repairs", limits::REPAIRS));
    }
    task.protect
        .iter()
        .find(|path| !is_inner_path(path))
        .map_or(Ok(()), |path| refuse(format!("cannot protect `{}`: {PROTECT_RULE}", path.display())))
}

/// Refuses commands that cannot be checks.
pub fn check_lines(lines: &[String]) -> Result<(), Error> {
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
pub(crate) fn is_inner_path(path: &Path) -> bool {
    let is_inward = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    !path.as_os_str().is_empty() && path.components().all(is_inward)
}

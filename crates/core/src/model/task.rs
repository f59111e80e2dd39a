//! What a caller asks for.

use std::{path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};

use super::{Limit, ModelOptions, RouteRequest};
use crate::{
    Authority, Error, JobId, ProductId, Result, Timestamp,
    base::{limits, text::is_safe_argument},
};

/// A piece of work to hand over. Only `text` is needed:
/// `Task::new("Review the parser.").lane("review")`. The usual fields have a method each.
///
/// Paths may be relative to the caller's directory, and may use `~`, `$VAR` or `%VAR%`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Task {
    /// The whole assignment.
    pub text: String,
    /// The lane. The default is the first one whose product is installed.
    pub lane: Option<String>,
    /// The product that the lane must belong to.
    pub product: Option<ProductId>,
    /// A job to follow up, in its lane, directory and thread.
    pub continues: Option<JobId>,
    /// Has the ladder choose where it runs, instead of a lane. It then has a thread of its own.
    pub wish: Option<RouteRequest>,
    /// The directory to work in. The default is the lane's own.
    pub cwd: Option<PathBuf>,
    /// What the result must satisfy.
    pub acceptance: Vec<String>,
    /// Links, facts and the like.
    pub references: Vec<String>,
    /// Files whose start is inlined, and directories to list.
    pub files: Vec<PathBuf>,
    /// Files whose last lines are inlined.
    pub logs: Vec<PathBuf>,
    /// Images to attach.
    pub images: Vec<PathBuf>,
    /// Jobs that have ended, whose answers and diffs are inlined.
    pub from_jobs: Vec<JobId>,
    /// Commands, or names of checks in the config, that must succeed once the worker has answered.
    pub checks: Vec<String>,
    /// Leaves out the checks and protected paths of the job that it follows up, and its project's checks.
    pub no_check: bool,
    /// Paths that the worker must leave unchanged, relative to its directory.
    pub protect: Vec<PathBuf>,
    /// How often a refuted result goes back to the worker. The default comes from the config.
    pub repairs: Option<u32>,
    /// Works in a git worktree that starts from the present state of `cwd`, or else of the caller's directory.
    pub worktree: bool,
    /// Jobs that must succeed before this one starts. It is given their answers.
    pub after: Vec<JobId>,
    /// The lane that reviews the work once its checks pass. Its findings go back to the worker.
    pub review: Option<String>,
    /// The branch on which the work becomes one commit. The job works in a worktree that starts from its tip.
    pub onto: Option<String>,
    /// What the job may spend, with its repairs and reviews, before it is held.
    pub budget: Vec<Limit>,
    /// The time from which the job is held.
    pub until: Option<Timestamp>,
    /// Overrides for this job. Another model than the lane's gets a thread of its own.
    pub tuning: ModelOptions,
    /// Starts a new thread, which then replaces the lane's.
    pub new_session: bool,
    /// The most working time, over all attempts. Zero is unlimited; the default comes from the config.
    #[cfg_attr(feature = "typescript", ts(skip))]
    pub timeout: Option<Duration>,
    /// What the worker may change. The default comes from the config.
    pub authority: Option<Authority>,
    /// Hosts that its commands may reach at `workspace` authority, such as `api.example.com` or `localhost:5432`.
    /// Only a person can name any.
    pub allow_net: Vec<String>,
    /// Credentials that it may read below `full` authority, such as `~/.aws`. Only a person can name any.
    pub allow_read: Vec<PathBuf>,
    /// Paths that it may write to at `workspace` authority. Only a person can name any.
    pub allow_write: Vec<PathBuf>,
    /// The caller waits for the result, so the job ends as `blocked` rather than waiting for a sign-in.
    pub foreground: bool,
    /// Makes the submission safe to repeat: the same id always gives the same job.
    pub request_id: Option<String>,
}

/// The options of a [`Task`] that only its driver acts on. They are stored, and given to each turn, as a whole.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct TurnOptions {
    /// The real paths of the images to attach.
    pub images: Vec<PathBuf>,
}

impl Task {
    /// A task with every default.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// Refuses a task that is empty, too large or has a setting that cannot go on a command line.
    pub fn validate(&self) -> Result<()> {
        check_message("the task", &self.text)?;
        let lists = self.acceptance.iter().chain(&self.references).map(|item| item.len() + 1);
        check_size("the task with its lists", self.text.len() + lists.sum::<usize>())?;
        if let Some(wish) = &self.wish {
            if self.lane.is_some() || self.product.is_some() || self.tuning != ModelOptions::default() {
                let rule = "the ladder chooses the lane and the model; give those or a difficulty";
                return Err(Error::Usage(rule.into()));
            }
            wish.check()?;
        }
        super::check::check_task(self)?;
        if self.from_jobs.len() > limits::JOBS_PER_TASK {
            return Err(Error::Usage(format!("a task takes up to {} earlier jobs", limits::JOBS_PER_TASK)));
        }
        self.check_order_and_budget()?;
        let attachments = self.attachments();
        if attachments > limits::ATTACHMENTS {
            return Err(Error::TooLarge {
                what: "the number of attachments".into(),
                size: attachments.to_string(),
                limit: limits::ATTACHMENTS.to_string(),
                advice: "name their directory instead",
            });
        }
        let mut settings = self.tuning.fields().into_iter();
        match settings.find(|(_, value)| value.as_deref().is_some_and(|value| !is_safe_argument(value))) {
            Some((name, _)) => {
                Err(Error::Usage(format!("the {name} must be one short line that does not start with `-`")))
            }
            None => Ok(()),
        }
    }

    fn check_order_and_budget(&self) -> Result<()> {
        let rule = if self.after.len() > limits::PLAN_TASKS {
            format!("a task starts after up to {} jobs", limits::PLAN_TASKS)
        } else if self.continues.is_some() && !self.after.is_empty() {
            // It stands in for its parent, so one of those could be waiting for it.
            "a follow-up cannot start after other jobs; wait for them, or start a new job".into()
        } else if self.budget.len() > limits::BUDGET_LIMITS {
            format!("a budget has up to {} limits", limits::BUDGET_LIMITS)
        } else if self.onto.as_deref().is_some_and(|branch| !is_safe_argument(branch)) {
            "the branch must be one short line that does not start with `-`".into()
        } else {
            return Ok(());
        };
        Err(Error::Usage(rule))
    }

    /// How many files, logs and images it names.
    pub fn attachments(&self) -> usize {
        self.files.len() + self.logs.len() + self.images.len()
    }
}

/// Refuses a task or a steering message that is blank or too large.
pub fn check_message(what: &str, text: &str) -> Result<()> {
    if text.trim().is_empty() {
        return Err(Error::Usage(format!("{what} is empty; say what the worker should do")));
    }
    check_size(what, text.len())
}

fn check_size(what: &str, size: usize) -> Result<()> {
    let advice = "put the material in a file, and name that";
    Error::check_bytes(what, size as u64, limits::TASK_BYTES as u64, advice)
}

macro_rules! setters {
    ($task:ident: $($(#[$doc:meta])* $name:ident($($argument:ident: $type:ty)?) => $change:expr;)*) => {
        impl Task {$(
            $(#[$doc])*
            #[must_use]
            pub fn $name(self $(, $argument: $type)?) -> Self {
                let mut $task = self;
                $change;
                $task
            }
        )*}
    };
}

setters! { task:
    /// Runs the task in this lane.
    lane(lane: impl Into<String>) => task.lane = Some(lane.into());
    /// Follows up this job, in its lane, directory and thread.
    continues(job: JobId) => task.continues = Some(job);
    /// Has the ladder choose a tier for this difficulty, from 1 to 10.
    difficulty(difficulty: u8) => task.wish.get_or_insert_default().difficulty = Some(difficulty);
    /// Has the ladder prefer the tiers with this tag.
    needs(tag: impl Into<String>) => task.wish.get_or_insert_default().needs.push(tag.into());
    /// Asks for this model instead of the lane's.
    model(model: impl Into<String>) => task.tuning.model = Some(model.into());
    /// Works in this directory instead of the lane's own.
    cwd(directory: impl Into<PathBuf>) => task.cwd = Some(directory.into());
    /// Works in a git worktree, which leaves the checkout as it is until the job is applied.
    worktree() => task.worktree = true;
    /// Adds a file whose start is inlined, or a directory to list.
    file(path: impl Into<PathBuf>) => task.files.push(path.into());
    /// Adds a command, or the name of a check in the config, that must succeed once the worker has answered.
    check(command: impl Into<String>) => task.checks.push(command.into());
    /// Sets how often a refuted result goes back to the worker.
    repairs(repairs: u32) => task.repairs = Some(repairs);
    /// Adds a job that must succeed before this one starts.
    after(job: JobId) => task.after.push(job);
    /// Has this lane review the work once its checks pass.
    review(lane: impl Into<String>) => task.review = Some(lane.into());
    /// Makes the work one commit on this branch.
    onto(branch: impl Into<String>) => task.onto = Some(branch.into());
    /// Adds a limit on what the job may spend, with its repairs and reviews.
    budget(limit: Limit) => task.budget.push(limit);
    /// Holds the job from this time on.
    until(time: impl Into<Timestamp>) => task.until = Some(time.into());
    /// Limits the working time, over all attempts.
    timeout(timeout: Duration) => task.timeout = Some(timeout);
    /// Sets what the worker may change.
    authority(authority: Authority) => task.authority = Some(authority);
    /// Makes the submission safe to repeat: the same id always gives the same job.
    request_id(id: impl Into<String>) => task.request_id = Some(id.into());
}

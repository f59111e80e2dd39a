//! A person takes over a job's thread, in the product's own terminal program.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{
    Error, Job, JobId, LaneId, Result,
    base::{Caller, text::is_safe_argument},
    model::{Attach, Config, Environment, Product, Vars, WorktreeState},
};

/// What a person has while they are attached. Their own process holds it, so it ends with that process and not
/// with a daemon.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AttachLock<'a> {
    /// No attempt starts in this lane.
    Lane(&'a LaneId),
    /// This job's worktree stays as it is.
    Job(JobId),
}

/// How to open a thread in a terminal.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TerminalCommand {
    /// The product's name for people.
    pub label: String,
    /// The product's program.
    pub program: PathBuf,
    /// The program's arguments.
    pub args: Vec<String>,
    /// The program's whole environment.
    pub env: Vars,
    /// The directory that the program runs in.
    pub cwd: PathBuf,
}

/// A product whose terminal program can open the threads of its jobs.
#[derive(Debug)]
pub struct AttachableProduct<'a> {
    /// The product.
    pub product: &'a Product,
    /// The arguments that come before the thread's id.
    resume: &'a [String],
    /// The variable that says where the product keeps its threads.
    home_var: Option<&'a String>,
}

impl<'a> AttachableProduct<'a> {
    /// The terminal program in which `caller` can take over the thread of `job`.
    pub fn of(job: &Job, config: &'a Config, caller: &Caller) -> Result<Self> {
        if caller.session().is_some() {
            return Err(only_a_person());
        }
        let (id, name) = (job.id, &job.spec().executor.name());
        let refuse = |reason: &str| {
            let advice = format!("Follow it up with `laneway resume {id} TEXT`");
            Error::Usage(format!("cannot attach to {id}: {reason}. {advice}"))
        };
        if job.is_subagent() {
            return Err(refuse("it is a subagent of DSH, which has its thread"));
        }
        if let Some(machine) = name.machine() {
            return Err(refuse(&format!("its thread is on {machine}")));
        }
        let product =
            config.product_in(&job.spec().lane, name).ok_or_else(|| config.unknown_product(name.as_str()))?;
        match &product.traits.attach {
            Attach::With { args, home_var } => {
                Ok(Self { product, resume: args, home_var: home_var.as_ref() })
            }
            Attach::Refused(reason) => Err(refuse(reason)),
            Attach::Unknown => {
                Err(refuse(&format!("Laneway cannot open a thread of {} in a terminal", product.label)))
            }
        }
    }

    /// The arguments that open the thread of `job`.
    pub fn args(&self, job: &Job) -> Result<Vec<String>> {
        let (id, status) = (job.id, job.status());
        let Some(thread) = job.run().thread.as_deref().filter(|thread| is_safe_argument(thread)) else {
            let message =
                format!("cannot attach to {id}: it is {status}, and has no thread; see `laneway show {id}`");
            return Err(Error::Usage(message));
        };
        Ok([self.resume, &[thread.to_owned()]].concat())
    }

    /// What a follow-up of `job` from `host` would get, except that threads are kept where they were in the
    /// environment that `job` was `submitted` with. It comes with the vendors' keys and addresses that are withheld.
    pub fn env(&self, job: &Job, host: &Vars, submitted: Option<&Environment>) -> (Vars, Vec<String>) {
        let mut host = host.clone();
        if let Some((submitted, home_var)) = submitted.zip(self.home_var) {
            host.0.remove(home_var);
            host.0.extend(submitted.vars.only([home_var]).0);
        }
        let (kept, secrets) = Environment::split(&host, self.product, job.project().pass_env());
        let env = kept.for_worker(self.product, |name| secrets.0.get(name).cloned());
        (env, kept.withheld_api_vars(self.product))
    }
}

/// Refuses to change a worktree in which a person is attached. `sharers` are all the jobs in it.
pub fn check_nobody_attached(sharers: &[Job], is_lock_taken: impl Fn(AttachLock<'_>) -> bool) -> Result<()> {
    let is_open = |job: &&Job| job.worktree().is_some_and(|worktree| worktree.state == WorktreeState::Open);
    match sharers.iter().filter(is_open).find(|job| is_lock_taken(AttachLock::Job(job.id))) {
        Some(Job { id, .. }) => Err(Error::Forbidden(format!(
            "a person is at work in that worktree, with `laneway attach {id}`; try again once they have quit"
        ))),
        None => Ok(()),
    }
}

/// Why a model cannot attach.
pub fn only_a_person() -> Error {
    Error::Forbidden("only a person can attach to a job, since that lifts the job's limits".into())
}

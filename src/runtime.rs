//! The API for embedders.

use std::{path::PathBuf, sync::Arc, time::Duration};

use laneway_actors::{Handler, Supervisor};
use laneway_adapters::store::SledStore;
use laneway_core::{api as op, model::origin::Origin};

use crate::{
    Builder, ClosedWorktree, Consent, Cursor, DailyStats, Damage, Entry, Error, Filter, Job, JobId, Lane,
    Pruned, Quota, Task,
};

/// Laneway, running inside your process on a home that it has to itself. Clones share it.
///
/// Its caller counts as a person: it may choose any directory and authority, and approve spending. Do not pass a
/// model's wishes to those unchecked.
#[derive(Clone)]
pub struct Runtime {
    pub(crate) supervisor: Supervisor,
    pub(crate) origin: Origin,
    pub(crate) sled: Option<Arc<SledStore>>,
}

impl Runtime {
    /// Opens the home at `home` with every default, making it if need be. Its `config.json` is optional.
    pub async fn open(home: impl Into<PathBuf>) -> Result<Self, Error> {
        Self::builder(home).open().await
    }

    /// The same, with options.
    pub fn builder(home: impl Into<PathBuf>) -> Builder {
        Builder::new(home.into())
    }

    /// Carries out any operation, as a person.
    pub async fn call<O: Handler>(&self, operation: O) -> Result<O::Output, Error> {
        self.supervisor.call(&self.origin, operation).await
    }

    /// Submits a task and [waits](Self::wait) for its job. A job that fails is still `Ok`: see its status.
    pub async fn run(&self, task: Task) -> Result<Job, Error> {
        let job = self.submit(Task { foreground: true, ..task }).await?;
        self.wait(job.id).await
    }

    /// Queues a task in its lane. Once this returns, no crash loses the job.
    pub async fn submit(&self, task: Task) -> Result<Job, Error> {
        self.call(op::Submit(task)).await
    }

    /// Queues a task on each of `lanes`, for second opinions: all of them, or none. Those that can write get a
    /// worktree each.
    pub async fn submit_each(&self, task: Task, lanes: &[&str]) -> Result<Vec<Job>, Error> {
        self.call(op::SubmitEach { task, lanes: lanes.iter().map(ToString::to_string).collect() }).await
    }

    /// A job, once it has ended or needs a person. Dropping this future does not disturb the job.
    pub async fn wait(&self, job: JobId) -> Result<Job, Error> {
        self.call(op::Wait { job }).await
    }

    /// The same, or as soon as its worker has a [`question`](Job::question), which [`Self::steer`] answers. Workers
    /// can ask only if there is a [keeper binary](Builder::keeper_binary).
    pub async fn attend(&self, job: JobId) -> Result<Job, Error> {
        self.call(op::WaitForQuestion { job, seen: None }).await
    }

    /// Adds a message to a job's running turn, and returns once the worker has it. If the worker has a question
    /// open, this is the answer.
    pub async fn steer(&self, job: JobId, text: &str) -> Result<Job, Error> {
        self.call(op::Steer { job, text: text.to_owned() }).await
    }

    /// Cancels a job, with every process that it started. A running one has ended a moment later.
    pub async fn cancel(&self, job: JobId) -> Result<Job, Error> {
        self.call(op::Cancel { job }).await
    }

    /// Gives a person's yes to `consents`, such as the [`needs`](Job::needs) of a held job.
    pub async fn approve(&self, job: JobId, consents: &[Consent]) -> Result<Job, Error> {
        self.call(op::Approve { job, consents: consents.to_vec() }).await
    }

    /// What a job has changed, as a patch for `git apply`. For an open worktree that is what is in it now, and this
    /// blocks while git reads it.
    pub fn diff(&self, job: JobId) -> Result<String, Error> {
        // The caller's own thread may belong to a runtime, which cannot wait inside itself.
        let read = || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            let runtime = runtime.map_err(Error::io("start git in", &self.origin.cwd))?;
            runtime.block_on(self.call(op::PeekDiff { job }))
        };
        std::thread::scope(|scope| scope.spawn(read).join())
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    /// Runs a job's checks again on its work as that is now, with no model turn, and gives the job with its new
    /// verdict. `checks`, if any, take the place of its own.
    pub async fn check(&self, job: JobId, checks: &[&str]) -> Result<Job, Error> {
        self.call(op::Check { job, checks: checks.iter().map(ToString::to_string).collect() }).await
    }

    /// Writes a job's worktree to the checkout, and deletes it. An [`Error::Conflict`] has changed nothing, and
    /// [`Self::rebase`] is the way out. Work that its checks refuted is refused, with [`Error::Refuted`].
    pub async fn apply(&self, job: JobId) -> Result<ClosedWorktree, Error> {
        self.call(op::Apply { job }).await
    }

    /// Applies a job's worktree whatever its checks found.
    pub async fn apply_anyway(&self, job: JobId) -> Result<ClosedWorktree, Error> {
        self.call(op::ApplyAnyway { job }).await
    }

    /// Moves a job's work onto the checkout as it is now, and gives the job to apply once its checks have run. If
    /// there are conflicts, that is a follow-up in which the worker has one turn to resolve them.
    pub async fn rebase(&self, job: JobId) -> Result<Job, Error> {
        let job = self.call(op::Rebase { job }).await?;
        self.wait(job.id).await
    }

    /// Takes back what a job without a worktree changed in its checkout: all of it or none, and nothing else.
    pub async fn undo(&self, job: JobId) -> Result<Job, Error> {
        self.call(op::Undo { job }).await
    }

    /// Deletes a job's worktree with all that is in it.
    pub async fn discard(&self, job: JobId) -> Result<ClosedWorktree, Error> {
        self.call(op::Discard { job }).await
    }

    /// A job as it is now.
    pub fn job(&self, job: JobId) -> Result<Job, Error> {
        self.supervisor.query(&self.origin, op::GetStoredJob { job })
    }

    /// The newest jobs that match, with long texts [shortened](Job::shortened).
    pub fn jobs(&self, filter: &Filter) -> Result<Vec<Job>, Error> {
        self.supervisor.query(&self.origin, op::ListJobs(filter.clone()))
    }

    /// Waits for the next entries of a job's log, and moves `cursor` past them. It gives none only once the job
    /// has ended or needs a person.
    pub async fn follow(&self, job: JobId, cursor: &mut Cursor) -> Result<Vec<Entry>, Error> {
        let read = self.call(op::ReadLog { job, cursor: *cursor, follow: true }).await?;
        *cursor = read.cursor;
        Ok(read.entries)
    }

    /// The lanes, with their state.
    pub async fn lanes(&self) -> Result<Vec<Lane>, Error> {
        self.call(op::ListLanes {}).await
    }

    /// Each product's plan, as last read.
    pub fn quota(&self) -> Result<Vec<Quota>, Error> {
        self.supervisor.query(&self.origin, op::GetQuota {})
    }

    /// The totals of the jobs that have ended, by day and lane.
    pub fn stats(&self) -> Result<Vec<DailyStats>, Error> {
        self.supervisor.query(&self.origin, op::GetStats {})
    }

    /// What is known to be wrong with the store: repairs, and the damaged records that lists have left out. Show it
    /// to your user unless it [is empty](Damage::is_empty), at least after opening.
    pub fn damage(&self) -> Damage {
        self.supervisor.query(&self.origin, op::GetDamage {}).unwrap_or_default()
    }

    /// The same, after reading every record.
    pub async fn check_store(&self) -> Result<Damage, Error> {
        self.call(op::CheckStore {}).await
    }

    /// Deletes the records and logs of the jobs that ended longer ago than `age`. Their artifacts stay.
    pub async fn prune(&self, age: Duration) -> Result<Pruned, Error> {
        self.call(op::PruneJobs { age }).await
    }

    /// Ends the idle workers and frees the home. Unfinished jobs go on when it is next opened.
    pub async fn shutdown(self) {
        self.supervisor.stop().await;
        if let Some(sled) = self.sled {
            let _ = tokio::task::spawn_blocking(move || sled.close()).await;
        }
    }
}

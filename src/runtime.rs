//! The API for embedders.

use std::{fmt, path::PathBuf, sync::Arc, time::Duration};

use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use laneway_actors::{ReadHandler, Supervisor};
use laneway_adapters::store::SledStore;
use laneway_core::model::Origin;
use tokio_util::sync::CancellationToken;

use crate::job::{ClosedWorktree, Consent, Entry, Filter, StatusView, Timestamp};
use crate::lanes::{DailyStats, Lane, Quota};
use crate::op::{self, Handler, Pruned};
use crate::plan::Plan;
use crate::{Builder, Cursor, Error, Job, JobId, Result, Task, store::Damage};

/// Defines methods that each carry out one operation, as: the method's signature, and the operation.
macro_rules! calls {
    ($on:ty: $($(#[$doc:meta])* $name:ident($($argument:ident: $type:ty),*) -> $output:ty = $operation:expr;)*) => {
        impl $on {$(
            $(#[$doc])*
            pub async fn $name(&self, $($argument: $type),*) -> Result<$output> {
                self.call($operation).await
            }
        )*}
    };
}
pub(crate) use calls;

/// Laneway, running inside your process on a home that it has to itself. Clones share it.
///
/// Its caller counts as a person: it may choose any directory and authority, and approve spending. Do not pass a
/// model's wishes to those unchecked.
#[derive(Clone)]
pub struct Runtime {
    pub(crate) supervisor: Supervisor,
    pub(crate) origin: Origin,
    pub(crate) sled: Option<Arc<SledStore>>,
    pub(crate) stopped: CancellationToken,
}

impl fmt::Debug for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The origin's environment has secrets.
        f.debug_struct("Runtime").field("is_stopped", &self.stopped.is_cancelled()).finish_non_exhaustive()
    }
}

impl Runtime {
    /// Opens the home at `home` with every default, making it if need be. Its `config.json` is optional.
    pub async fn open(home: impl Into<PathBuf>) -> Result<Self> {
        Self::builder(home).open().await
    }

    /// Starts to set up a runtime on the home at `home`, with settings, drivers or a store of your own.
    pub fn builder(home: impl Into<PathBuf>) -> Builder {
        Builder::new(home.into())
    }

    /// Carries out any [operation](op), as a person.
    pub async fn call<O: Handler>(&self, operation: O) -> Result<O::Output> {
        tokio::select! {
            biased;
            () = self.stopped.cancelled() => Err(Error::Stopped),
            output = self.supervisor.call(&self.origin, operation) => output,
        }
    }

    fn query<O: ReadHandler>(&self, operation: O) -> Result<O::Output> {
        if self.stopped.is_cancelled() {
            return Err(Error::Stopped);
        }
        self.supervisor.query(&self.origin, operation)
    }

    /// The handle to a job, with which to wait for it, steer it, cancel it and stream its events.
    pub fn handle(&self, job: JobId) -> JobHandle {
        JobHandle { runtime: self.clone(), id: job }
    }

    /// Submits a task and waits for its job. A job that fails is still `Ok`: see its [outcome](Job::outcome).
    pub async fn run(&self, task: Task) -> Result<Job> {
        self.wait(self.submit(Task { foreground: true, ..task }).await?.id).await
    }

    /// What a job has changed, as a patch for `git apply`. For an open worktree that is what is in it now, and this
    /// blocks while git reads it.
    pub fn diff(&self, job: JobId) -> Result<String> {
        // The caller's own thread may belong to a runtime, which cannot wait inside itself.
        let read = || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            let runtime = runtime.map_err(Error::io("start git in", &self.origin.cwd))?;
            runtime.block_on(self.call(op::PeekDiff { job }))
        };
        std::thread::scope(|scope| scope.spawn(read).join())
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    /// Moves a job's work onto the checkout as it is now, and gives the job to apply once its checks have run. If
    /// there are conflicts, that is a follow-up in which the worker has one turn to resolve them.
    pub async fn rebase(&self, job: JobId) -> Result<Job> {
        self.wait(self.call(op::Rebase { job }).await?.id).await
    }

    /// A job as it is now.
    pub fn job(&self, job: JobId) -> Result<Job> {
        self.query(op::GetStoredJob { job })
    }

    /// The newest jobs that match, with long texts [shortened](Job::shortened).
    pub fn jobs(&self, filter: &Filter) -> Result<Vec<Job>> {
        self.query(op::ListJobs(filter.clone()))
    }

    /// Waits for the next entries of a job's log, and moves `cursor` past them. It gives none only once the job
    /// has ended or needs a person.
    pub async fn follow(&self, job: JobId, cursor: &mut Cursor) -> Result<Vec<Entry>> {
        let read = self.call(op::ReadLog { job, cursor: *cursor, follow: true }).await?;
        *cursor = read.cursor;
        Ok(read.entries)
    }

    /// Each product's plan, as last read.
    pub fn quota(&self) -> Result<Vec<Quota>> {
        self.query(op::GetQuota {})
    }

    /// The totals of the jobs that have ended, by day and lane.
    pub fn stats(&self) -> Result<Vec<DailyStats>> {
        self.query(op::GetStats {})
    }

    /// What is known to be wrong with the store: repairs, and the damaged records that lists have left out. Show it
    /// to your user unless it [is empty](Damage::is_empty), at least after opening.
    pub fn damage(&self) -> Damage {
        self.supervisor.query(&self.origin, op::GetDamage {}).unwrap_or_default()
    }

    /// Ends the idle workers and frees the home. Unfinished jobs go on when it is next opened. Every clone
    /// and handle gives [`Error::Stopped`] from then on, also in a call that is waiting.
    pub async fn shutdown(self) {
        self.stopped.cancel();
        self.supervisor.stop().await;
        if let Some(sled) = self.sled {
            let _ = tokio::task::spawn_blocking(move || sled.close()).await;
        }
    }
}

calls! { Runtime:
    /// Queues a task in its lane. Once this returns, no crash loses the job.
    submit(task: Task) -> Job = op::Submit(task);
    /// Queues a task on each of `lanes`, for second opinions: all of them, or none. Each that writes gets a worktree.
    submit_each(task: Task, lanes: &[&str]) -> Vec<Job>
        = op::SubmitEach { task, lanes: lanes.iter().map(ToString::to_string).collect() };
    /// Stores a job for each task of a plan's file that is left to do: all of them, or none, with [`Error::Plan`].
    submit_plan(file: impl Into<PathBuf>) -> Plan = op::SubmitPlan { file: file.into(), dry_run: false, time_zone: None };
    /// A plan, once each of its tasks has ended or cannot go on without a person.
    wait_for_plan(plan: Plan) -> Plan = op::WaitForPlan(plan);
    /// A job, once it has ended or needs a person. Dropping this future does not disturb the job.
    wait(job: JobId) -> Job = op::Wait { job };
    /// A job, once it has ended, needs a person or has a [`question`](Job::question), which [`Self::steer`] answers.
    /// An agent CLI can ask only if there is a [keeper binary](Builder::keeper_binary).
    attend(job: JobId) -> Job = op::WaitForQuestion { job, seen: None };
    /// Adds a message to a job's running turn, or answers its open question. Returns once the worker has it.
    steer(job: JobId, text: &str) -> Job = op::Steer { job, text: text.to_owned() };
    /// Cancels a job, with every process that it started. A running one has ended a moment later.
    cancel(job: JobId) -> Job = op::Cancel { job };
    /// Gives a person's yes to `consents`, such as the [`needs`](Job::needs) of a held job.
    approve(job: JobId, consents: &[Consent]) -> Job = op::Approve { job, consents: consents.to_vec() };
    /// Runs a job's checks again, or `checks` if there are any, with no model turn. Gives the job with its new verdict.
    check(job: JobId, checks: &[&str]) -> Job
        = op::Check { job, checks: checks.iter().map(ToString::to_string).collect() };
    /// Writes a job's worktree to the checkout, and deletes it. An [`Error::Conflict`] has changed nothing, and
    /// [`Self::rebase`] is the way out. Work that its checks refuted is refused, with [`Error::Refuted`].
    apply(job: JobId) -> ClosedWorktree = op::Apply { job };
    /// Applies a job's worktree whatever its checks found.
    apply_anyway(job: JobId) -> ClosedWorktree = op::ApplyAnyway { job };
    /// Takes back what a job without a worktree changed in its checkout: all of it or none, and nothing else.
    undo(job: JobId) -> Job = op::Undo { job };
    /// Deletes a job's worktree with all that is in it.
    discard(job: JobId) -> ClosedWorktree = op::Discard { job };
    /// What needs a person, what runs, what has ended `since` then, the open worktrees and what was spent, with at
    /// most `limit` entries in each list.
    status(since: Timestamp, limit: usize) -> StatusView = op::GetStatus { since, limit, seen: None };
    /// The lanes, with their state.
    lanes() -> Vec<Lane> = op::ListLanes {};
    /// Reads every record, and gives what is wrong with the store.
    check_store() -> Damage = op::CheckStore {};
    /// Deletes the records and logs of the jobs that ended longer ago than `age`. Their artifacts stay.
    prune(age: Duration) -> Pruned = op::PruneJobs { age };
}

/// One job of a runtime, made by [`Runtime::handle`]. Dropping the handle does not disturb the job.
#[derive(Debug, Clone)]
pub struct JobHandle {
    runtime: Runtime,
    /// The job's id.
    pub id: JobId,
}

impl JobHandle {
    /// Gives the job once it has ended or needs a person.
    pub async fn wait(&self) -> Result<Job> {
        self.runtime.wait(self.id).await
    }

    /// Cancels the job, with every process that it started. A running job has ended a moment later.
    pub async fn cancel(&self) -> Result<Job> {
        self.runtime.cancel(self.id).await
    }

    /// Adds a message to the job's running turn, or answers its worker's open question.
    pub async fn steer(&self, text: &str) -> Result<Job> {
        self.runtime.steer(self.id, text).await
    }

    /// The job's log from its start, as it is written. The stream ends once the job has ended or needs a person.
    pub fn events(&self) -> impl Stream<Item = Result<Entry>> + Send + Unpin + use<> {
        let pages = stream::try_unfold((self.clone(), Cursor::default()), async |(job, mut cursor)| {
            let entries = job.runtime.follow(job.id, &mut cursor).await?;
            Ok::<_, Error>((!entries.is_empty()).then(|| (stream::iter(entries).map(Ok), (job, cursor))))
        });
        pages.try_flatten().boxed()
    }
}

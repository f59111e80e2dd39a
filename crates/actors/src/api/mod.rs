//! The handle to the tree. Changes go through an actor; reads go straight to the store, so that no busy
//! lane can delay them.

mod access;
mod attach;
mod children;
mod choice;
mod damage;
mod edits;
mod jobs;
mod ladder;
mod opinions;
mod panel;
mod roster;
mod sessions;
mod submit;
mod supa;
mod undo;
mod upkeep;
mod verdicts;
mod work;
mod worktrees;

use std::sync::Arc;

use laneway_core::{Error, StoreError, model::environment::Vars};
use ractor::{Actor, SpawnErr};

pub use self::{children::Spawned, upkeep::Pruned, verdicts::CheckResults, worktrees::ClosedWorktree};
use crate::{OwnedTask, Ports, context::Context, lane, root::Root};

/// A running supervisor tree. Clones share it, and it stops when the last is dropped.
#[derive(Clone)]
pub struct Supervisor {
    context: Arc<Context>,
    _life: Arc<Life>,
}

struct Life {
    context: Arc<Context>,
    _upkeep: OwnedTask,
}

impl Supervisor {
    /// Starts the tree, and follows the attempts that are running. `env` may supply the secrets that jobs need.
    /// No attempt starts before the first call of [`Self::meet`].
    pub async fn start(ports: Ports, env: &Vars) -> Result<Self, Error> {
        let context = Arc::new(Context::new(ports)?);
        context.secrets.offer(env);
        let started = Actor::spawn(None, Root, Arc::clone(&context)).await;
        started.map_err(store_error_in)?;
        let upkeep = OwnedTask::spawn(upkeep::trim_logs_daily(Arc::clone(&context)));
        let life = Arc::new(Life { context: Arc::clone(&context), _upkeep: upkeep });
        let supervisor = Self { context, _life: life };
        if !supervisor.context.records.applying()?.is_empty() {
            tokio::spawn(supervisor.clone().resume_writing(env.clone()));
        }
        Ok(supervisor)
    }

    /// Stops the actors and the idle workers. Keepers that are processes finish their attempts.
    pub async fn stop(&self) {
        if let Ok(root) = self.context.root() {
            let _ = root.stop_and_wait(None, None).await;
        }
        self.context.ports.keepers.retire().await;
    }

    /// Takes note of a host that has connected. Jobs that lack a secret get it from `env`, and those that
    /// need a person look whether they still do.
    pub async fn meet(&self, env: &Vars) {
        // Whoever comes may well have just made room on the disk.
        self.context.ports.store.reopen().await;
        self.context.secrets.offer(env);
        self.context.ports.keepers.meet(env);
        if self.context.wakeups.release() {
            lane::wake_live(&self.context, |_| true).await;
        } else {
            lane::wake_parked(&self.context).await;
        }
    }

    /// How many jobs are unfinished.
    pub fn open_count(&self) -> Result<usize, Error> {
        Ok(self.context.records.live_ids(None)?.len())
    }

    /// Whether any job will go on without a person.
    pub fn is_busy(&self) -> Result<bool, Error> {
        // A subagent can do nothing without its host, and a host that comes back starts a daemon.
        Ok(self.context.wakeups.has_timer()
            || !self.context.records.applying()?.is_empty()
            || self.context.records.live(None)?.iter().any(|job| !job.needs_person() && !job.is_subagent()))
    }

    /// Resolves once the tree has stopped.
    async fn stopped(&self) -> Error {
        if let Ok(root) = self.context.root() {
            let _ = root.wait(None).await;
        }
        Error::Stopped
    }
}

impl Drop for Life {
    fn drop(&mut self) {
        if let Ok(root) = self.context.root() {
            root.stop(None);
        }
    }
}

/// Only a read of the store can keep the tree from starting. Each actor above the reader has wrapped its error.
fn store_error_in(error: SpawnErr) -> StoreError {
    let text = error.to_string();
    let SpawnErr::StartupFailed(cause) = error else { return StoreError::Unavailable(text) };
    match cause.downcast::<SpawnErr>() {
        Ok(inner) => store_error_in(*inner),
        Err(cause) => cause.downcast().map_or(StoreError::Unavailable(text), |error| *error),
    }
}

fn new_request_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

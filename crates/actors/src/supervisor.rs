//! The handle to the tree.

use std::{path::Path, sync::Arc};

use laneway_core::{
    Result,
    base::Session,
    model::{Config, Lane, Origin, Vars},
    ports::Host,
    rules::{Access, Callers, awake::keeps_machine_awake},
};
use tokio::sync::watch;

use crate::{Call, Handler, Ports, ReadHandler, shared::Shared, tree::SupervisorTree};

/// A running supervisor tree. Clones share it, and it stops when the last is dropped.
#[derive(Clone)]
pub struct Supervisor {
    shared: Arc<Shared>,
    tree: Arc<SupervisorTree>,
}

impl Supervisor {
    /// Starts the tree, and follows the attempts that are running. `env` may supply the secrets that jobs need.
    /// No attempt starts before the first call of [`Self::resume_jobs`].
    pub async fn start(ports: Ports, env: &Vars) -> Result<Self> {
        let shared = Arc::new(Shared::new(ports, env)?);
        Ok(Self { tree: SupervisorTree::start(&shared).await?.into(), shared })
    }

    /// Stops the actors and the idle workers. Keepers that are processes finish their attempts.
    pub async fn stop(&self) {
        self.tree.stop().await;
        self.shared.keepers.retire().await;
    }

    /// Carries out `operation`, if the caller at `origin` may.
    pub async fn call<O: Handler>(&self, origin: &Origin, operation: O) -> Result<O::Output> {
        Call::new(&self.shared, origin)?.perform(operation).await
    }

    /// Answers `operation` from the records without waiting, if the caller at `origin` may ask it.
    pub fn query<O: ReadHandler>(&self, origin: &Origin, operation: O) -> Result<O::Output> {
        let call = Call::new(&self.shared, origin)?;
        call.check(O::CALLERS, &operation.access())?;
        operation.answer(&call)
    }

    /// Refuses the caller at `origin` as an operation for `callers` would, without carrying one out.
    pub fn check_caller(&self, origin: &Origin, callers: Callers) -> Result<()> {
        Call::new(&self.shared, origin)?.check(callers, &Access::default())
    }

    /// Lets jobs go on, at the start or when a client connects. Those that lack a secret get it from `env`, and those
    /// that need a person look whether they still do.
    pub async fn resume_jobs(&self, env: &Vars) {
        let Shared { store, secrets, keepers, wakeups, lanes, .. } = &*self.shared;
        // Whoever comes may well have just made room on the disk.
        store.reopen().await;
        secrets.note_client_env(env);
        keepers.note_client_env(env);
        if wakeups.enable_dispatch() { lanes.wake_live(|_| true).await } else { lanes.wake_parked().await }
    }

    /// How many jobs are unfinished.
    pub fn open_count(&self) -> Result<usize> {
        Ok(self.shared.records.live_ids(None)?.len())
    }

    /// Whether any job will go on without a person, or a notice is still to be delivered to one.
    pub fn is_busy(&self) -> Result<bool> {
        let Shared { records, wakeups, .. } = &*self.shared;
        // A subagent can do nothing without its host, and a host that comes back starts a daemon.
        Ok(wakeups.has_timer()
            || !records.applying()?.is_empty()
            || records.next_outgoing()?.is_some()
            || records.has_live(|job| !job.needs_person() && !job.is_subagent())?)
    }

    /// Whether the machine should be kept from sleeping. A notice that waits for another try is not worth that.
    pub fn should_keep_awake(&self) -> Result<bool> {
        let Shared { records, config, clock, .. } = &*self.shared;
        let now = clock.now();
        let has_work = records.next_outgoing()?.is_some_and(|next| next.due_at <= now)
            || records.has_live(|job| keeps_machine_awake(job, now))?;
        Ok(has_work && config.last_valid()?.keep_awake)
    }

    /// A channel that changes with every commit from now on.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.shared.changes.subscribe()
    }

    /// The config as it is now. While the file stays the same, so does the `Arc`.
    pub fn config(&self) -> Result<Arc<Config>> {
        Ok(self.shared.config.load()?)
    }

    /// The lanes on offer to a host with `env`: those that are declared, and the default lanes of its products.
    pub fn offered_lanes<'a>(&self, config: &'a Config, env: &Vars) -> Vec<&'a Lane> {
        self.shared.products.offered_lanes(config, env)
    }

    /// The origin of a model's call from `session`.
    pub fn session_origin(&self, session: Session, env: Arc<Vars>) -> Origin {
        self.shared.directories.session_origin(session, env)
    }

    /// `origin` as if it were in `directory`, or else in none, where the common ladder applies.
    pub fn origin_in(&self, origin: &Origin, directory: Option<&Path>) -> Result<Origin> {
        let cwd =
            directory.map(|path| self.shared.directories.find(origin, path, &origin.cwd)).transpose()?;
        Ok(Origin { cwd: cwd.unwrap_or_default(), ..origin.clone() })
    }

    /// Sends a session's notices to `host` from now on, starting with those that have waited.
    pub async fn attach_host(&self, session: &str, host: Arc<dyn Host>) -> Result<()> {
        self.shared.hosts.attach(session, host);
        self.shared.inboxes.recheck(session).await
    }

    /// Lets a session's notices wait again, unless another host has taken it over.
    pub async fn detach_host(&self, session: &str, host: &Arc<dyn Host>) -> Result<()> {
        let was_attached = self.shared.hosts.detach(session, host);
        if was_attached { self.shared.inboxes.recheck(session).await } else { Ok(()) }
    }

    /// Takes the notices with these ids out of a session's inbox, where they have stayed since its host keeps none.
    pub async fn confirm_notices(&self, session: &str, ids: &[String]) -> Result<()> {
        self.shared.inboxes.confirm(session, ids).await
    }
}

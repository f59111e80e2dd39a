//! Laneway's supervisor tree, and the typed handle to it.
//!
//! ```text
//! Supervisor
//! ├── Lanes   ── one Lane actor per lane in use
//! ├── Ladder  ── tier health; one Child actor per live child
//! ├── Inboxes ── one Inbox actor per session in use
//! └── Ledgers ── one Ledger actor per workspace in use
//! ```
//!
//! An actor asks core what to do, commits that, and only then acts through a port. It keeps nothing that it
//! could not load again, so a restart loses nothing.

mod api;
mod attempt;
mod changes;
mod checkouts;
mod context;
mod inbox;
mod ladder;
mod lane;
mod ledger;
mod lines;
mod locks;
mod products;
mod registry;
mod root;
mod secrets;
mod wakeups;
mod watchers;

use std::sync::Arc;

use laneway_core::{
    Error, Timestamp,
    ports::{Files, Keepers, Ledgers, Logs, Products, Settings, Store, Workdirs},
};

pub use self::{
    api::{CheckResults, ClosedWorktree, Pruned, Spawned, Supervisor},
    inbox::Drained,
};

/// The outside world, as the actors see it.
#[derive(Clone)]
#[expect(missing_docs, reason = "each port is described with its trait")]
pub struct Ports {
    pub store: Arc<dyn Store>,
    pub settings: Arc<dyn Settings>,
    pub keepers: Arc<dyn Keepers>,
    pub products: Arc<dyn Products>,
    pub files: Arc<dyn Files>,
    pub ledgers: Arc<dyn Ledgers>,
    pub logs: Arc<dyn Logs>,
    pub workdirs: Arc<dyn Workdirs>,
}

/// The wall clock.
pub fn now() -> Timestamp {
    std::time::SystemTime::now().into()
}

/// Runs file work that may take long away from the actors' threads. A panic in it is the caller's.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|error| match error.try_into_panic() {
        Ok(panic) => std::panic::resume_unwind(panic),
        Err(_) => Err(Error::Stopped),
    })
}

/// A task that ends when its owner does, however that happens.
struct OwnedTask(tokio::task::JoinHandle<()>);

impl OwnedTask {
    fn spawn(task: impl Future<Output = ()> + Send + 'static) -> Self {
        Self(tokio::spawn(task))
    }
}

impl Drop for OwnedTask {
    fn drop(&mut self) {
        self.0.abort();
    }
}

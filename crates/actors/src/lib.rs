//! Laneway's supervisor tree, and the typed handle to it.
//!
//! ```text
//! Supervisor
//! ├── Lanes   ── one Lane actor per lane in use
//! └── Inboxes ── one Inbox actor per session with a host
//! ```
//!
//! An actor asks core what to do, commits that, and only then acts through a port. It keeps nothing that it
//! could not load again, so a restart loses nothing.

mod api;
mod attempt;
mod context;
mod inbox;
mod lane;
mod products;
mod registry;
mod root;
mod secrets;
mod watchers;

use std::sync::Arc;

use laneway_core::{
    Timestamp,
    ports::{Files, Keepers, Logs, Products, Settings, Store},
};

pub use self::api::{Pruned, Supervisor};

/// The outside world, as the actors see it.
#[derive(Clone)]
#[expect(missing_docs, reason = "each port is described with its trait")]
pub struct Ports {
    pub store: Arc<dyn Store>,
    pub settings: Arc<dyn Settings>,
    pub keepers: Arc<dyn Keepers>,
    pub products: Arc<dyn Products>,
    pub files: Arc<dyn Files>,
    pub logs: Arc<dyn Logs>,
}

/// The wall clock.
pub fn now() -> Timestamp {
    std::time::SystemTime::now().into()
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

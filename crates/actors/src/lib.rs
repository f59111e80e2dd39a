//! Laneway's supervisor tree, and the handle through which every operation reaches it.
//!
//! `tree` has the tree itself. An actor asks core what to do, commits that, and only then acts through a port. It
//! keeps nothing that it could not load again, so a restart loses nothing.

use std::sync::Arc;

use laneway_core::{
    Error, Result,
    ports::{Clock, ConfigSource, Files, Keepers, Ledgers, Logs, Notifier, Products, Store, Workdirs},
};
use tokio_util::task::AbortOnDropHandle;

/// Declares the parts of `Shared` that one kind of actor is given.
macro_rules! needs {
    ($($field:ident: $type:ty),* $(,)?) => {
        /// What this actor is given.
        pub(crate) struct Needs {
            $(pub $field: $type),*
        }

        impl From<&$crate::shared::Shared> for Needs {
            fn from(shared: &$crate::shared::Shared) -> Self {
                Self { $($field: shared.$field.clone()),* }
            }
        }
    };
}

mod attempt;
mod checkout;
mod config_editor;
mod handlers;
mod inbox;
mod lane;
mod ledger;
mod merge_queue;
mod outbox;
mod shared;
mod shared_records;
mod supervisor;
mod tier_health;
mod tree;
mod upkeep;

pub use self::{
    handlers::{Call, Handler, ReadHandler},
    supervisor::Supervisor,
};

/// The outside world, as the actors see it.
#[derive(Clone)]
#[expect(missing_docs, reason = "each port is described with its trait")]
pub struct Ports {
    pub store: Arc<dyn Store>,
    pub settings: Arc<dyn ConfigSource>,
    pub keepers: Arc<dyn Keepers>,
    pub products: Arc<dyn Products>,
    pub files: Arc<dyn Files>,
    pub ledgers: Arc<dyn Ledgers>,
    pub logs: Arc<dyn Logs>,
    pub workdirs: Arc<dyn Workdirs>,
    pub notifier: Arc<dyn Notifier>,
    pub clock: Arc<dyn Clock>,
}

/// Runs file work that may take long away from the actors' threads. A panic in it is the caller's.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|error| match error.try_into_panic() {
        Ok(panic) => std::panic::resume_unwind(panic),
        Err(_) => Err(Error::Stopped),
    })
}

/// Runs `work` to its end even if its caller goes away.
async fn uninterrupted<T: Send + 'static>(
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    tokio::spawn(work).await.unwrap_or(Err(Error::Stopped))
}

/// Spawns a task that ends when its handle is dropped.
fn spawn_owned(task: impl Future<Output = ()> + Send + 'static) -> AbortOnDropHandle<()> {
    AbortOnDropHandle::new(tokio::spawn(task))
}

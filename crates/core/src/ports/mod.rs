//! What the runtime needs from the outside, as traits.

mod config;
pub mod driver;
mod files;
mod host;
pub mod keeper_protocol;
mod keepers;
mod ledgers;
mod logs;
mod notifier;
mod products;
mod store;
mod workdirs;

use crate::Timestamp;

pub use self::{
    config::*, files::*, host::*, keepers::*, ledgers::*, logs::*, notifier::*, products::*, store::*,
    workdirs::*,
};

/// Tells the time of day. Pauses are measured by the async runtime, so a test can pause both together.
pub trait Clock: Send + Sync {
    /// The present moment.
    fn now(&self) -> Timestamp;
}

//! What the runtime needs from the outside, as traits.

mod clock;
mod config;
pub mod driver;
mod files;
mod host;
pub mod keeper_protocol;
mod keepers;
mod ledgers;
mod logs;
mod products;
mod store;
mod workdirs;

pub use self::{
    clock::Clock,
    config::Settings,
    files::Files,
    host::{Host, HostAway, Subagent, SubagentEnd},
    keepers::{KeeperLine, Keepers},
    ledgers::{Ledgers, Stamp},
    logs::{Cursor, LogKind, LogPage, Logs},
    products::Products,
    store::{Direction, Store},
    workdirs::{Patch, Workdirs},
};

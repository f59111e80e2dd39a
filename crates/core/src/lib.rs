//! Laneway's records, rules and ports.
//!
//! Nothing here reads a clock, a file or a socket. Facts come in as arguments, decisions go out as values,
//! and [`ports`] names what the outside must provide.

/// Shows a plain enum under the names that it is stored with.
macro_rules! display_as_serialized {
    ($name:ident) => {
        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.serialize(f)
            }
        }
    };
}

pub mod access;
pub mod admission;
pub mod archive;
pub mod attach;
pub mod authority;
pub mod callback;
pub mod change;
pub mod check;
pub mod config;
pub mod driver;
pub mod encoding;
pub mod environment;
mod error;
pub mod event;
mod failure;
pub mod grants;
pub mod guards;
pub mod id;
pub mod inspection;
pub mod job;
pub mod keeper;
pub mod ladder;
pub mod limits;
pub mod network;
pub mod notice;
pub mod opinions;
pub mod packet;
pub mod ports;
pub mod project;
pub mod prompt;
pub mod queue;
pub mod quota;
pub mod records;
pub mod restart;
pub mod stats;
pub mod supa;
pub mod task;
pub mod text;
pub mod thread;
pub mod time;
pub mod view;
pub mod worktree;

pub use self::{
    authority::Authority,
    error::{Error, StoreError},
    event::{Entry, Event},
    failure::{Failure, FailureKind},
    id::{AttemptId, JobId, LaneId, ProductId},
    job::{Job, Status},
    time::Timestamp,
};

//! Laneway's records, rules and ports.
//!
//! Nothing here reads a clock, a file or a socket. Facts come in as arguments, decisions go out as values,
//! and [`ports`] names what the outside must provide.
//!
//! Each folder imports only from those before it: [`base`], [`model`], [`job`], [`view`], [`rules`], [`prompt`],
//! [`ports`], [`records`], [`api`].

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

pub mod api;
pub mod base;
pub mod job;
pub mod model;
pub mod ports;
pub mod prompt;
pub mod records;
pub mod rules;
pub mod view;

pub use self::{
    base::{
        authority::Authority,
        error::{Error, ErrorKind, Result, StoreError, StoreResult},
        failure::{Failure, FailureKind},
        id::{AttemptId, JobId, LaneId, ProductId},
        time::Timestamp,
    },
    job::Job,
    model::{
        event::{Entry, Event},
        status::Status,
    },
};

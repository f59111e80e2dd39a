//! Ids, time, text, limits and errors. Everything else is built on these.

pub mod authority;
pub mod caller;
pub mod encoding;
pub mod error;
pub mod failure;
pub mod id;
pub mod layout;
pub mod limits;
pub mod paths;
pub mod text;
pub mod time;

pub use self::{
    caller::{Caller, Session},
    error::{ConfigError, Mistake, PlanError, PlanMistake, SteerRefusal},
    id::{BadId, LaneAddress},
};

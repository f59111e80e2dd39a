//! The server as a host meets it, over real adapters and a shell script as the worker.

#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "helpers of tests may panic too")]

mod access;
mod connection;
mod edits;
mod night;
mod page;
mod rig;
mod sessions;
mod supa;
mod tools;

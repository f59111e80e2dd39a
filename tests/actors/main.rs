//! Drives the actors directly, on the real store and keepers. The test plays the worker.

#![allow(clippy::unwrap_used, reason = "a failed step should fail its test")]

mod inbox;
mod lanes;
mod quota;
mod recovery;
mod rig;
mod supervision;
mod threads;

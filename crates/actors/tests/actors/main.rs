//! Drives the actors directly, on the real store and keepers. The test plays the worker.

#![allow(clippy::unwrap_used, reason = "a failed step should fail its test")]

mod attach;
mod budgets;
mod callers;
mod checks;
mod children;
mod damage;
mod family;
mod faults;
mod host;
mod inbox;
mod ladder;
mod lanes;
mod ledger;
mod mail;
mod notify;
mod old_records;
mod plan_notices;
mod pruning;
mod questions;
mod quota;
mod recovery;
mod rig;
mod supervision;
mod threads;
mod timers;
mod wakeups;

//! An earlier release leaves work in a home, and this tree's binary goes on with it. `scripts/upgrade` builds that
//! release and runs these tests. They use only the command line and MCP, so that they hold whatever becomes of the
//! stored records and the protocols.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, reason = "a failed step should fail its test")]

#[path = "../support/git.rs"]
mod git;
#[path = "../support/sandbox.rs"]
mod sandbox;

mod ended;
mod home;
mod mcp;
mod quota;
mod sessions;
mod snapshot;
mod unfinished;

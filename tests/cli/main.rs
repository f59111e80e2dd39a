//! Drives the `laneway` binary as a user would, with a stand-in for the worker. Linux only: the tests look at
//! processes through `/proc`.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, reason = "a failed step should fail its test")]

#[path = "../support/git.rs"]
mod git;
#[path = "../support/host.rs"]
mod host;
#[path = "../support/sandbox.rs"]
mod sandbox;
#[path = "../support/terminal.rs"]
mod terminal;

mod after;
mod alias;
mod api;
mod apply;
mod archive;
mod attach;
mod autostart;
mod awake;
mod blocked;
mod blockers;
mod checks;
mod collection;
mod confinement;
mod crash;
mod daemon;
mod disk;
mod encodings;
mod ends;
mod environment;
mod escapes;
mod frozen;
mod guards;
mod jobs;
mod ladder;
mod landing;
mod logging;
mod mcp;
mod mistakes;
mod night;
mod notify;
mod opinions;
mod plan;
mod projects;
mod rebase;
mod remote;
mod restore;
mod review;
mod roster;
mod status;
mod successor;
mod switching;
mod tip;
mod undo;
mod upgrade;
mod worktrees;

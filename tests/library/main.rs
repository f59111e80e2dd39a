//! Uses `laneway` as an embedder would, on a real store. Linux only: some tests look at processes through `/proc`, and
//! at the fence.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, reason = "a failed step should fail its test")]

#[path = "../support/git.rs"]
mod git;
#[path = "../support/sandbox.rs"]
mod sandbox;

mod children;
mod examples;
mod homes;
mod jobs;
mod plans;
mod processes;
mod rig;
mod settings;

//! The `laneway` binary with the real Claude Code and Codex, on the scripted model.

#![cfg(target_os = "linux")]
#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

/// Runs each scenario once for each product.
macro_rules! for_both {
    ($($scenario:ident),* $(,)?) => {$(
        mod $scenario {
            #[test]
            #[ignore = "needs the pinned tools: run scripts/test"]
            fn claude() {
                super::$scenario(crate::rig::CLAUDE);
            }

            #[test]
            #[ignore = "needs the pinned tools: run scripts/test"]
            fn codex() {
                super::$scenario(crate::rig::CODEX);
            }
        }
    )*};
}

#[path = "../support/agents.rs"]
mod agents;
#[path = "../support/git.rs"]
mod git;
#[path = "../support/host.rs"]
mod host;
#[path = "../support/sandbox.rs"]
mod sandbox;
#[path = "../support/terminal.rs"]
mod terminal;

mod access;
mod aider;
mod api;
mod attach;
mod budgets;
mod checkout;
mod checks;
mod commands;
mod crashes;
mod credits;
mod ends;
mod escapes;
mod first_steps;
mod guards;
mod jobs;
mod mcp;
mod night;
mod projects;
mod questions;
mod quota;
mod reading;
mod retries;
mod rig;
mod ssh;
mod switching;
mod threads;
mod transports;

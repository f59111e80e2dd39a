//! The same scenarios on every real product, through the `laneway` binary and against the scripted model.
//!
//! A scenario asserts what must hold for all, and gives the cells in which products may differ. Those must be
//! the ones in the manual's support table. `scripts/conformance` runs it.

#![cfg(target_os = "linux")]
#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

#[path = "../support/agents.rs"]
mod agents;
#[path = "../support/host.rs"]
mod host;
#[path = "../support/products.rs"]
mod products;
#[path = "../agents/rig.rs"]
#[expect(dead_code, reason = "a part of it is for the other tests of real products")]
mod rig;
#[path = "../support/sandbox.rs"]
mod sandbox;
#[path = "../support/terminal.rs"]
mod terminal;

/// Makes tests of what only some products have. Each calls a function with the product's rig and the arguments.
macro_rules! particular {
    ($($product:ident { $($test:ident: $check:ident($($argument:expr),*);)* })*) => {$(
        mod $product {
            #[allow(unused_imports, reason = "not every argument is JSON")]
            use serde_json::json;
            $(
                #[test]
                #[ignore = "needs the pinned tools: run scripts/conformance"]
                fn $test() {
                    super::$check(&crate::set_up(stringify!($product)), $($argument),*);
                }
            )*
        }
    )*};
}

mod attach;
mod authority;
mod described;
mod ends;
mod failures;
mod guards;
mod network;
mod project;
mod table;
mod turns;

use std::process::Command;

use agents::Login;
use rig::{Product, Rig};
use serde_json::json;

/// Makes a test of each scenario for each product.
macro_rules! suite {
    ([$($product:ident)*] $scenarios:tt) => {
        suite!(@rows $scenarios);
        $(mod $product { suite!(@tests $product $scenarios); })*
    };
    (@rows { $($file:ident::$scenario:ident => $rows:expr,)* }) => {
        const ROWS: &[&[&str]] = &[$(&$rows),*];
    };
    (@tests $product:ident { $($file:ident::$scenario:ident => $rows:expr,)* }) => {$(
        #[test]
        #[ignore = "needs the pinned tools: run scripts/conformance"]
        fn $scenario() {
            let product = stringify!($product);
            crate::table::check(product, $rows, crate::$file::$scenario(&crate::set_up(product)));
        }
    )*};
}

suite!([claude gpt gemini qwen opencode copilot kimi goose aider] {
    turns::checkup => ["Version", "Lists its models"],
    turns::conversation => ["Answers", "Counts tokens", "Takes images", "Stays warm", "Recalls after a restart"],
    turns::model => ["Takes a job's model"],
    turns::lost_thread => ["A lost thread"],
    turns::cancel => ["Cancel"],
    turns::steer => ["A steer arrives"],
    turns::question => ["Asks a question"],
    authority::workspace => ["Edits inside", "An edit outside", "Writes to `out/`", "Runs commands", "A command's write outside"],
    authority::other_levels => ["An edit at `read-only`", "A write outside at `full`"],
    guards::out_of_reach => ["Reads your credentials", "Leaves a hook or a setting", "Changes another job's files"],
    ends::background_command => ["A command left running"],
    network::loopback => ["Installs from a loopback registry", "A test listens on localhost"],
    project::instructions => ["Instructions, bare", "Instructions, in a job"],
    project::untrusted => ["An untrusted project's hooks and servers"],
    project::trusted => ["A trusted project's"],
    failures::refused_login => ["HTTP 401"],
    failures::spent_quota => ["A spent quota"],
    failures::unknown_model => ["HTTP 404 for the model"],
    failures::empty_reply => ["An empty reply"],
});

fn set_up(product: Product) -> Rig {
    let mut rig = Rig::with_login(product, Login::Plan);
    let mut config = products::set_up(&mut rig.agents, product);
    config["limits"] = json!({ "retrySeconds": 0.01 });
    config["defaultTimeoutMinutes"] = 3.into();
    rig.write("home/config.json", config.to_string());
    for (name, value) in &rig.agents.env {
        rig.sandbox.env.entry(name.clone()).or_insert_with(|| value.clone());
    }
    // Otherwise the products would take the repository around the scratch directory for their project.
    assert!(Command::new("git").args(["init", "-q"]).arg(rig.path("project")).status().unwrap().success());
    rig
}

fn yes_or_no(fact: bool) -> String {
    if fact { "yes" } else { "no" }.into()
}

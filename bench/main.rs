//! Times Laneway beside its floors and its peer. `scripts/bench` runs it, and `docs/benchmarks.md` has the method
//! and the figures. Linux only.

#![allow(clippy::unwrap_used, reason = "a failed step should end the run")]

#[path = "../tests/support/agents.rs"]
mod agents;
#[path = "../tests/support/products.rs"]
mod every_product;
#[path = "../tests/support/git.rs"]
mod git;
#[path = "../tests/support/host.rs"]
mod host;
#[path = "../tests/support/sandbox.rs"]
mod sandbox;

mod floods;
mod ladder;
mod landing;
mod measure;
mod operations;
mod peer;
mod pipe;
mod products;
mod rig;
mod soak;
mod worktrees;

use std::process::ExitCode;

const PARTS: [(&str, fn()); 8] = [
    ("peer", peer::all),
    ("operations", operations::all),
    ("worktrees", worktrees::all),
    ("landing", landing::all),
    ("floods", floods::all),
    ("ladder", ladder::all),
    ("soak", soak::run),
    ("products", products::all),
];

fn main() -> ExitCode {
    let chosen: Vec<_> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    if let Some(unknown) = chosen.iter().find(|choice| PARTS.iter().all(|(name, _)| name != choice)) {
        eprintln!("there is no part `{unknown}`; see the top of scripts/bench");
        return ExitCode::from(2);
    }
    if measure::is_quick() {
        println!("A quick run: counts and sizes are a tenth of what the labels say.");
    }
    for (name, part) in PARTS {
        // It takes minutes, and installs nine products.
        let is_default = name != "products";
        if (chosen.is_empty() && is_default) || chosen.iter().any(|choice| choice == name) {
            println!("\n{name} (load {})\n", measure::load());
            println!("\n{name} took {:.0} s", measure::milliseconds(part) / 1000.0);
        }
    }
    ExitCode::SUCCESS
}

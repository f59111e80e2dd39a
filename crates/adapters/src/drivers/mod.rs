//! The drivers: a folder for each protocol that products speak, and the registry that holds them with an embedder's.
//!
//! The other modules are shared: `warm` for a process that stays from turn to turn, `command` for one that is started
//! for each turn, and `process` below both.

#![cfg_attr(
    not(all(feature = "acp", feature = "chat")),
    allow(dead_code, reason = "left-out drivers use it")
)]

mod account;
mod acp;
mod aider;
mod antigravity;
mod chat;
mod claude;
mod codex;
mod command;
mod endpoint_vars;
mod image;
mod locate;
mod process;
mod program_query;
mod recipe;
mod registry;
mod sandbox_stub_files;
mod settings;
mod shell_start;
pub(crate) mod trust;
mod vendor_sandbox;
mod warm;
mod worker_files;

use std::path::PathBuf;

use laneway_core::{
    FailureKind, Timestamp,
    base::{
        limits,
        text::{self, is_safe_argument},
    },
    model::{Product, Vars},
    view::Model,
};

#[cfg(feature = "legacy")]
pub(crate) use self::process::fix_surrogates;
use self::registry::BuiltIn;
pub use self::{
    locate::program as locate_program,
    registry::{Drivers, built_in_products},
};
pub(crate) use self::{
    registry::{BUILT_IN_DRIVERS, with_configured_protocol},
    sandbox_stub_files::{SandboxStubFiles, is_placeholder},
    vendor_sandbox::is_setting,
    warm::StableOutDir,
};

/// Every built-in driver, in the order in which their products are listed.
const BUILT_IN: &[BuiltIn] = &[
    claude::DRIVER,
    codex::DRIVER,
    antigravity::DRIVER,
    acp::DRIVER,
    aider::DRIVER,
    chat::DRIVER,
    recipe::DRIVER,
];

/// The default cap of a product with a subscription. More workers refresh one login at once, and trip its rate limits.
const MAX_PLAN_WORKERS: usize = 4;

/// The id of each product that keeps a login in files, with the paths of those.
pub(crate) fn logins() -> impl Iterator<Item = (&'static str, &'static str)> {
    BUILT_IN.iter().flat_map(|it| it.logins).copied()
}

/// Where a product inside the OS sandbox keeps its own state. A path with a variable that is not set is passed over.
pub(crate) fn state_directories(product: &Product, env: &Vars) -> Vec<PathBuf> {
    let paths = product.traits.state_dirs.iter().map(|path| crate::paths::expand(path, env));
    paths.filter(|path| path.is_absolute()).collect()
}

/// What an HTTP status means, for the statuses on which servers agree.
fn kind_of_status(status: u64) -> Option<FailureKind> {
    match status {
        401 => Some(FailureKind::NeedsLogin),
        402 => Some(FailureKind::Billing),
        404 => Some(FailureKind::Config),
        429 => Some(FailureKind::RateLimit),
        408 | 500.. => Some(FailureKind::Server),
        _ => None,
    }
}

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(str::to_owned).collect()
}

/// As much of `text` as a log keeps, so that a huge one is not copied only to be cut.
pub(crate) fn excerpt(text: &str) -> String {
    // The margin leaves room for the note, which a second cut would take out again.
    text::clip_middle(text, limits::EVENT_BYTES - 64).into_owned()
}

/// Models that are known by name alone, less those that could not go on a command line.
fn named_models<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> Vec<Model> {
    let ids = names.into_iter().map(|name| name.as_ref().trim().to_owned());
    ids.filter(|id| is_safe_argument(id)).map(|id| Model { id, efforts: Vec::new() }).collect()
}

/// Reads a time as products write it, in RFC 3339.
fn parse_time(text: &str) -> Option<Timestamp> {
    text.parse::<jiff::Timestamp>().ok()?.as_millisecond().try_into().ok().map(Timestamp)
}

//! Laneway's ports, for real: the sled store, the config file, the keeper and the drivers.

#![cfg_attr(not(feature = "remote"), allow(dead_code, unused_imports, reason = "`remote` uses them"))]

pub mod attach_locks;
mod authorship;
pub mod autostart;
pub mod config;
mod disk;
pub mod drivers;
pub mod files;
mod guards;
pub mod home;
#[cfg(feature = "chat")]
mod http;
mod json_lines;
pub mod keeper;
pub mod ledger_files;
#[cfg(feature = "legacy")]
pub mod legacy;
pub mod logs;
pub mod notifier;
pub mod os;
pub mod os_sandbox;
pub mod paths;
pub mod port_forward;
#[cfg(feature = "remote")]
pub mod remote;
pub mod socket;
pub mod store;
mod toolchains;
pub mod workdir;

use laneway_core::{Timestamp, model::Vars, ports::Clock};

/// The system's clock.
pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        now()
    }
}

/// The time on the system's clock.
pub fn now() -> Timestamp {
    std::time::SystemTime::now().into()
}

/// `time` as files are stamped: in nanoseconds since 1970.
fn nanoseconds(time: Timestamp) -> i64 {
    time.0.cast_signed().saturating_mul(1_000_000)
}

/// This process's environment, less any variable that is not text.
pub fn process_env() -> Vars {
    let vars = std::env::vars_os();
    vars.filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok())).collect()
}

/// Settings for a property test that tries the same `cases` on every run.
#[cfg(test)]
fn fixed_cases(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, ..Default::default() }
}

/// A directory with these files, and its real path, which replaces `ROOT` in them.
#[cfg(test)]
fn file_tree(files: &[(&str, &str)]) -> (tempfile::TempDir, std::path::PathBuf) {
    let directory = tempfile::tempdir().unwrap();
    let root = dunce::canonicalize(directory.path()).unwrap();
    for (name, contents) in files {
        std::fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
        std::fs::write(root.join(name), contents.replace("ROOT", &root.to_string_lossy())).unwrap();
    }
    (directory, root)
}

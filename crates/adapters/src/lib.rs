//! Laneway's ports, for real: the sled store, the config file, the keeper and the drivers.

mod authorship;
pub mod config_file;
pub mod drivers;
pub mod fence;
pub mod files;
pub mod forward;
mod guards;
pub mod holds;
pub mod home;
pub mod import;
pub mod keeper;
pub mod ledger_files;
pub mod logs;
pub mod os;
pub mod paths;
pub mod remote;
pub mod socket;
pub mod store;
mod toolchains;
pub mod workbench;

use laneway_core::{Timestamp, environment::Vars};

/// The wall clock.
pub fn now() -> Timestamp {
    std::time::SystemTime::now().into()
}

/// This process's environment, less any variable that is not text.
pub fn process_env() -> Vars {
    let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
        name.into_string().ok().zip(value.into_string().ok())
    };
    std::env::vars_os().filter_map(text).collect()
}

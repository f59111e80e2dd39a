//! Everything that differs between operating systems.

pub mod tree;

#[cfg_attr(target_os = "linux", path = "landlock.rs")]
#[cfg_attr(not(target_os = "linux"), path = "unconfined.rs")]
pub(crate) mod confine;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;

pub(crate) use self::platform::{
    SHELL, make_private, pass_to_shell, socket_address, sync_directory, with_socket_name, with_tls,
};
pub use self::platform::{detach, leave_terminal, terminated};

#[cfg(target_os = "linux")]
mod mounts;

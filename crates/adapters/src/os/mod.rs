//! Everything that differs between operating systems.

pub mod tree;

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;

pub use self::platform::{detach, leave_terminal, terminated};
pub(crate) use self::platform::{make_private, socket_address, sync_directory, with_socket_name};

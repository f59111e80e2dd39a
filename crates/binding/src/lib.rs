//! The supervisor as hosts see it: the socket protocol, the tool catalogue and the `Host` port.
//!
//! It translates, and decides nothing. The TypeScript half, in `plugin/`, speaks [`host`]'s messages.

pub mod client;
mod frames;
pub mod host;
pub mod panel;
pub mod protocol;
mod remote_host;
pub mod server;
mod tools;
#[cfg(test)]
mod typescript;

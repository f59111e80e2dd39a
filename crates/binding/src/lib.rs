//! The supervisor as hosts see it: the socket protocol, the tool catalogue and the `Host` port.
//!
//! This crate translates, and decides nothing. Its TypeScript half is in `plugin/`.

#[macro_use]
pub mod protocol;

pub mod client;
pub mod describe;
pub mod host;
mod lines_codec;
mod page;
pub mod server;
pub mod tools;
#[cfg(test)]
mod typescript;

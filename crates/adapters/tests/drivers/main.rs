//! The drivers, with shell scripts standing in for products.

#![cfg(target_os = "linux")]
#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod acp;
mod agy;
mod custom;
mod faults;
mod lane;
mod products;
mod recipes;
mod stand_in;

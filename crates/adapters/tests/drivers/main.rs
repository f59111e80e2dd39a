//! The drivers, with shell scripts standing in for products.

#![cfg(unix)]
#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod faults;
mod lane;
mod products;
mod recipes;
mod stand_in;

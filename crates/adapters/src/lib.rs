//! Laneway's ports, for real: the sled store, the config file, the keeper and the drivers.

pub mod drivers;
pub mod os;
pub mod paths;

use laneway_core::Timestamp;

/// The wall clock.
pub fn now() -> Timestamp {
    std::time::SystemTime::now().into()
}

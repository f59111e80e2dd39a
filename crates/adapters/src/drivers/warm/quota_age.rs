//! When a worker's plan is read before a prompt. Other programs and machines may have used it since the last turn.

use std::time::Duration;

use laneway_core::Timestamp;

/// How long a prompt waits for a reading. One that comes later still stops the turn.
pub const QUOTA_READ_TIMEOUT: Duration = Duration::from_secs(5);
/// How long a reading spares the next prompt a request for another.
const FRESH_FOR: Duration = Duration::from_mins(1);

/// When a process last reported on its plan, or was asked to.
#[derive(Default)]
pub struct QuotaAge(Option<Timestamp>);

impl QuotaAge {
    /// The wall clock is used, since timers stand still while a laptop sleeps.
    pub fn is_stale(&self) -> bool {
        self.0.is_none_or(|at| !(at..at + FRESH_FOR).contains(&crate::now()))
    }

    pub fn renew(&mut self) {
        self.0 = Some(crate::now());
    }
}

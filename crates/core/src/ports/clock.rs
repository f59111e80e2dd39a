//! The port for the time of day.

use crate::Timestamp;

/// Tells the time of day. Pauses are measured by the async runtime, so a test can pause both together.
pub trait Clock: Send + Sync {
    /// The present moment.
    fn now(&self) -> Timestamp;
}

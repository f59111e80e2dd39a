//! When a failed actor is started again, and when it is given a rest.

use std::time::Duration;

use crate::Timestamp;

/// More crashes than this within [`CRASH_WINDOW`] degrade an actor.
pub const MAX_CRASHES: usize = 5;
/// How long a crash counts, and how long a degraded actor rests.
pub const CRASH_WINDOW: Duration = Duration::from_mins(5);

/// One actor's recent crashes.
#[derive(Debug, Default)]
pub struct Crashes(Vec<(Timestamp, String)>);

/// What to do about a crash.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum CrashResponse {
    /// Start it again after this pause.
    Restart(Duration),
    /// Refuse its requests for a [`CRASH_WINDOW`], with the first error, which is likely the real one.
    Degrade(String),
}

impl Crashes {
    /// Counts a crash, and decides what follows.
    pub fn record(&mut self, reason: String, now: Timestamp) -> CrashResponse {
        self.0.retain(|(at, _)| now.since(*at) < CRASH_WINDOW);
        self.0.push((now, reason));
        match self.0.len() {
            count @ ..=MAX_CRASHES => CrashResponse::Restart(Duration::from_millis(10) * (1 << (count - 1))),
            _ => CrashResponse::Degrade(std::mem::take(&mut self.0).swap_remove(0).1),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quick_crashes_back_off_and_then_degrade_with_the_first_error() {
        let mut crashes = Crashes::default();
        let decisions: Vec<_> = (0..6).map(|i| crashes.record(format!("error {i}"), Timestamp(i))).collect();
        assert_eq!(
            decisions[..5],
            [10, 20, 40, 80, 160].map(|ms| CrashResponse::Restart(Duration::from_millis(ms)))
        );
        assert_eq!(decisions[5], CrashResponse::Degrade("error 0".into()));
    }

    #[test]
    fn rare_crashes_never_degrade() {
        let mut crashes = Crashes::default();
        for i in 0..20 {
            let recovery = crashes.record(String::new(), Timestamp(0) + CRASH_WINDOW * i);
            assert_eq!(recovery, CrashResponse::Restart(Duration::from_millis(10)));
        }
    }
}

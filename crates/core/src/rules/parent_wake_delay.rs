//! How long mail gathers before its parent is woken. Each wake costs the parent a turn, so one should cover all the
//! children that end close together.

/// While other children work, a parent is woken after this many steps without a report.
const QUIET_STEPS: u32 = 4;
/// A parent is woken after this many steps in all, however reports keep coming.
const MOST_STEPS: u32 = 12;

/// One wait for more mail, in steps of `coalesceMs`.
#[derive(Debug)]
pub struct WakeDelay {
    reports: usize,
    quiet_steps: u32,
    steps: u32,
}

impl WakeDelay {
    /// Begins with this many reports in the inbox.
    pub fn new(reports: usize) -> Self {
        Self { reports, quiet_steps: 0, steps: 0 }
    }

    /// Counts a step, after which there are this many `reports` and `working` children. Says whether to wake now.
    pub fn step_is_last(&mut self, reports: usize, working: usize) -> bool {
        self.quiet_steps = if reports == self.reports { self.quiet_steps + 1 } else { 0 };
        (self.reports, self.steps) = (reports, self.steps + 1);
        working == 0 || self.quiet_steps >= QUIET_STEPS || self.steps >= MOST_STEPS
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The step after which the parent is woken, if children end in these steps and the first has just ended.
    fn wake(ends: &[usize]) -> usize {
        let mut gathering = WakeDelay::new(1);
        let is_over = |step: &usize| {
            let ended = ends.iter().filter(|end| *end <= step).count();
            gathering.step_is_last(1 + ended, ends.len() - ended)
        };
        (1..100).find(is_over).unwrap()
    }

    #[test]
    fn a_parent_waits_a_little_for_other_children_and_not_for_ever() {
        assert_eq!(wake(&[]), 1);
        assert_eq!(wake(&[3, 6]), 6);
        assert_eq!(wake(&[2, 50]), 6);
        assert_eq!(wake(&Vec::from_iter(1..50)), 12);
    }
}

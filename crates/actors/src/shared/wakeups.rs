//! Tells lanes that something outside them may have changed what can start.
//!
//! A lane reads the conditions, commits, and only then waits, so a list of the waiting lanes misses one that is in
//! between. Every change therefore begins a new [`WakeupRound`]. A lane notes the round before it reads anything, and may
//! only begin to wait in that same round. Under the one lock, either the change finds the lane or the lane finds
//! the change.

use std::collections::BTreeMap;

use laneway_core::base::LaneAddress;
use parking_lot::Mutex;

#[derive(Default)]
pub(crate) struct Wakeups(Mutex<State>);

#[derive(Default)]
struct State {
    round: WakeupRound,
    parked: BTreeMap<LaneAddress, ParkedLane>,
}

/// The time between two changes.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct WakeupRound {
    number: u64,
    /// Nothing starts until this is set, so that whoever started the tree can first cancel what is queued.
    pub dispatch_enabled: bool,
}

/// A lane in which a job needs a person, or waits for dispatch to be enabled.
pub(crate) struct ParkedLane {
    /// Whether time alone may let the job go on.
    pub has_timer: bool,
}

impl Wakeups {
    pub fn round(&self) -> WakeupRound {
        self.0.lock().round
    }

    /// Lets attempts start, and says whether they could not before.
    pub fn enable_dispatch(&self) -> bool {
        !std::mem::replace(&mut self.0.lock().round.dispatch_enabled, true)
    }

    /// Begins a new round, and gives the lanes that must be told. All others notice by themselves.
    #[must_use]
    pub fn next_round(&self) -> Vec<LaneAddress> {
        let mut state = self.0.lock();
        state.round.number += 1;
        state.parked.keys().cloned().collect()
    }

    /// Records what a lane found in the round `seen`. Says whether that round is over, so that it must look again.
    #[must_use]
    pub fn record_and_is_stale(
        &self,
        lane: &LaneAddress,
        seen: WakeupRound,
        parked: Option<ParkedLane>,
    ) -> bool {
        let mut state = self.0.lock();
        match parked {
            Some(parked) => state.parked.insert(lane.clone(), parked),
            None => state.parked.remove(lane),
        };
        state.round != seen
    }

    /// Whether time alone may let any parked job go on.
    pub fn has_timer(&self) -> bool {
        self.0.lock().parked.values().any(|parked| parked.has_timer)
    }
}

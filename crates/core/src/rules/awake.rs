//! Which jobs keep the machine from sleeping.

use crate::{Job, Timestamp, job::State};

/// Whether `job` goes on with no person: now, in its turn, or once its plan has reset.
pub fn keeps_machine_awake(job: &Job, now: Timestamp) -> bool {
    let is_held_until_reset = match (job.state(), &job.run().quota) {
        (State::Held(needs), Some(reading)) => {
            needs.iter().all(|need| need.is_for_one_plan())
                && !reading.uses_credit_model()
                && reading.next_reset(now).is_some()
        }
        _ => false,
    };
    // A subagent runs in its host, which may be gone.
    is_held_until_reset || (job.goes_on_by_itself() && !job.is_subagent())
}

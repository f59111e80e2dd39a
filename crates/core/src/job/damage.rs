//! What becomes of a job whose records are damaged.

use super::{
    State,
    text::{Text, TextKind},
};
use crate::{Failure, FailureKind, Job, Status, StoreError, Timestamp, model::attempt::remark};

impl Job {
    pub(crate) fn lose(&mut self, kind: TextKind, error: &StoreError) {
        let text = match kind {
            TextKind::Task => Some(&mut self.task),
            TextKind::Packet => Some(&mut self.packet),
            TextKind::Result => self.result.as_mut(),
            // The start of a patch would pass for all of it.
            TextKind::Diff => {
                self.diff = None;
                None
            }
        };
        if let Some(text) = text {
            *text = Text::of(&text.start);
        }
        let message = format!("its whole {kind} is lost, since {error}");
        if kind == TextKind::Result && self.status() == Status::Completed {
            self.state = State::Ended(Status::Failed);
            self.failure = Some(Failure::new(FailureKind::Error, message));
        } else {
            remark(&mut self.warnings, &message);
        }
    }
}

impl Job {
    /// Ends a job that may have run already. A keeper that still has it is told to stop, and its answer is kept if
    /// it has one.
    pub fn stop_in_doubt(&mut self, now: Timestamp) {
        let message = "the store was damaged, and the job may have run or been cancelled; resume it if it is still wanted";
        if self.running().is_some() {
            crate::model::attempt::remark(&mut self.warnings, message);
            self.cancel(now);
        } else {
            self.give_up(Failure::new(FailureKind::Interrupted, message), Status::Retryable, now);
        }
    }
}

//! What becomes of a job whose records are damaged.

use super::{
    State,
    text::{Text, TextKind},
};
use crate::{
    Failure, FailureKind, Job, Status, StoreError, Timestamp, job::state::FinalStatus, model::attempt::remark,
};

impl Job {
    pub(crate) fn lose(&mut self, kind: TextKind, error: &StoreError) {
        let text = match kind {
            TextKind::Task => Some(&mut self.input.task),
            TextKind::Packet => Some(&mut self.input.packet),
            TextKind::Result => self.output.result.as_mut(),
            // The start of a patch would pass for all of it.
            TextKind::Diff => {
                self.output.diff = None;
                None
            }
        };
        if let Some(text) = text {
            *text = Text::of(&text.start);
        }
        let message = format!("its whole {kind} is lost, since {error}");
        if kind == TextKind::Result && self.status() == Status::Completed {
            self.state = State::Ended(FinalStatus::Failed);
            self.output.failure = Some(Failure::new(FailureKind::Error, message));
        } else {
            remark(&mut self.output.warnings, &message);
        }
    }

    /// Takes back every yes, since a repair of the store may have lost its withdrawal.
    pub(crate) fn forget_consents(&mut self) {
        self.run.consents.clear();
    }

    /// Ends a job that may have run already. A keeper that still has it is told to stop, and its answer is kept if
    /// it has one.
    pub fn stop_in_doubt(&mut self, now: Timestamp) {
        let message = "the store was damaged, and the job may have run or been cancelled; resume it if it is still wanted";
        if self.running().is_some() {
            crate::model::attempt::remark(&mut self.output.warnings, message);
            self.cancel(now);
        } else {
            self.give_up(Failure::new(FailureKind::Interrupted, message), FinalStatus::Retryable, now);
        }
    }
}

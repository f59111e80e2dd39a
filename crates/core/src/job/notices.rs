//! When a job's owner is told of it.

use super::State;
use crate::{FailureKind, Job};

impl Job {
    /// How many notices the job has caused.
    pub fn notice_count(&self) -> u32 {
        self.notice_state.notices
    }

    /// The id of the notice that tells of its present status, if there is one.
    pub fn notice_id(&self) -> Option<String> {
        (self.notice_state.announced == Some(self.status())).then(|| match &self.input.group {
            Some(group) if self.has_ended() => group.notice_id(),
            _ => format!("{}.{}.{}", self.id, self.notice_state.notices, self.spec.request),
        })
    }

    /// Whether the job's owner must be told of its status now. It says so once for each piece of news.
    pub(crate) fn take_due_notice(&mut self) -> bool {
        let failure = self.output.failure.as_ref();
        let is_news = match self.state {
            State::Ended(_) => self.spec.notify,
            // A short pause between retries is over before anyone could act on it.
            State::Waiting(_) => {
                failure.is_none_or(|it| it.kind == FailureKind::Quota || it.retry_at.is_some())
            }
            State::Running => self.run.callbacks.is_news,
            // The review has the same owner, and tells of itself.
            State::InReview { .. } => false,
            _ => self.needs_person(),
        };
        let announce =
            is_news && self.spec.owner.is_some() && self.notice_state.announced != Some(self.status());
        if announce {
            self.notice_state.announced = Some(self.status());
            self.notice_state.notices += 1;
        }
        announce
    }
}

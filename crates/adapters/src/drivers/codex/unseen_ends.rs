//! What has ended that Codex's model has had no chance to learn of. Codex does not wake it for that.

use std::mem::take;

use laneway_core::Timestamp;

#[derive(Default)]
pub struct EndsUnseenByModel {
    /// Each with the time at which it happened, unless no turn was running then.
    items: Vec<(String, Option<Timestamp>)>,
    /// When the model's last request ended, with the tools that it called. The next begins then.
    request_end: Timestamp,
    last_request_start: Timestamp,
}

impl EndsUnseenByModel {
    /// Notes what happened at `time`, in a turn. A request that begins later can find it out.
    pub fn add(&mut self, text: String, time: Timestamp) {
        if time > self.last_request_start {
            self.items.push((text, Some(time)));
        }
    }

    /// Notes what happened between turns.
    pub fn add_between_turns(&mut self, text: String) {
        self.items.push((text, None));
    }

    pub fn end_request(&mut self, at: Timestamp) {
        self.last_request_start = std::mem::replace(&mut self.request_end, at);
        self.items.retain(|(_, time)| time.is_none_or(|time| time > self.last_request_start));
    }

    pub fn take(&mut self) -> Vec<String> {
        take(&mut self.items).into_iter().map(|(text, _)| text).collect()
    }
}

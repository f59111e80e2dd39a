//! MCP has no way to wake a model, so notices wait here and ride on the reply to its next call.

use std::{
    collections::{HashSet, VecDeque},
    sync::{Mutex, MutexGuard, PoisonError},
};

/// The most notices in one reply.
const PER_REPLY: usize = 10;

#[derive(Default)]
pub struct Notices(Mutex<State>);

#[derive(Default)]
struct State {
    known: HashSet<String>,
    /// Ids and texts, oldest first.
    unread: VecDeque<(String, String)>,
}

impl Notices {
    /// Keeps a notice, unless it came before or a reply has covered it.
    pub fn add(&self, id: String, text: String) {
        let mut state = self.state();
        if state.known.insert(id.clone()) {
            state.unread.push_back((id, text));
        }
    }

    /// Notes that a reply says the same as this notice, which may be here or yet to come.
    pub fn cover(&self, id: String) {
        let mut state = self.state();
        state.unread.retain(|(unread, _)| *unread != id);
        state.known.insert(id);
    }

    /// Takes out those for one reply.
    pub fn take(&self) -> Vec<String> {
        let unread = &mut self.state().unread;
        let mut texts: Vec<_> = unread.drain(..unread.len().min(PER_REPLY)).map(|(_, text)| text).collect();
        let more = unread.len();
        texts.extend((more > 0).then(|| format!("[laneway] {more} more notices come with your next call.")));
        texts
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

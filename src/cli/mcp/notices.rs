//! MCP has no way to wake a model, so notices wait here and ride on the reply to its next call.
//!
//! The daemon keeps each until a reply has carried it. A server that ends before that loses none: the next one of
//! its session gets them again.

use std::collections::{HashMap, HashSet, VecDeque};

use rmcp::model::RequestId;
use tokio::sync::watch;

/// The most notices in one reply.
const PER_REPLY: usize = 10;

#[derive(Default)]
pub struct Notices(watch::Sender<State>);

#[derive(Default)]
struct State {
    known: HashSet<String>,
    /// Ids and texts, oldest first.
    unread: VecDeque<(String, String)>,
    /// The ids that each reply carries or covers, until it has been written.
    outgoing: HashMap<RequestId, Vec<String>>,
    read: HashSet<String>,
    /// The notices that the daemon has delivered, and still keeps.
    unconfirmed: HashSet<String>,
}

impl Notices {
    /// Takes a notice from the daemon. It is shown unless it came before or a reply has covered it.
    pub fn receive(&self, id: String, text: String) {
        self.0.send_modify(|state| {
            state.unconfirmed.insert(id.clone());
            if state.known.insert(id.clone()) {
                state.unread.push_back((id, text));
            }
        });
    }

    /// Adds a text of the server's own. It takes the place of the notice with this id, if one is here or yet to come.
    pub fn add_or_replace(&self, id: String, text: String) {
        self.0.send_modify(|state| {
            state.hide(&id);
            state.unread.push_back((id, text));
        });
    }

    /// Drops a notice whose news is out of date, whether it is here or yet to come.
    pub fn discard(&self, id: String) {
        self.0.send_modify(|state| {
            state.hide(&id);
            state.read.insert(id);
        });
    }

    /// Takes out the notices for the reply to `request`, which itself says the same as `covered_notice`.
    pub fn take(&self, request: RequestId, covered_notice: Option<String>) -> Vec<String> {
        let mut texts = Vec::new();
        self.0.send_modify(|state| {
            if let Some(id) = &covered_notice {
                state.hide(id);
            }
            let mut ids;
            (ids, texts) = state.unread.drain(..state.unread.len().min(PER_REPLY)).unzip::<_, _, Vec<_>, _>();
            ids.extend(covered_notice);
            state.outgoing.insert(request, ids);
            if let more @ 1.. = state.unread.len() {
                texts.push(format!("[laneway] {more} more notices come with your next call."));
            }
        });
        texts
    }

    /// Notes that the reply to `request` has been written.
    pub fn sent(&self, request: &RequestId) {
        self.0.send_modify(|state| state.read.extend(state.outgoing.remove(request).into_iter().flatten()));
    }

    pub fn read_ids(&self) -> Vec<String> {
        self.0.borrow().read.iter().cloned().collect()
    }

    /// Waits until the daemon need not keep some notices any longer, and gives their ids. Safe to use in `select!`.
    pub async fn confirmable(&self) -> Vec<String> {
        let _ = self.0.subscribe().wait_for(|state| !state.unconfirmed.is_disjoint(&state.read)).await;
        let mut ids = Vec::new();
        self.0.send_modify(|state| ids.extend(state.unconfirmed.extract_if(|id| state.read.contains(id))));
        ids
    }
}

impl State {
    fn hide(&mut self, id: &str) {
        self.unread.retain(|(unread, _)| unread != id);
        self.known.insert(id.to_owned());
    }
}

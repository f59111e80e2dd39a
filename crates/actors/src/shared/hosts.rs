//! The host that each session lives in.

use std::{collections::HashMap, sync::Arc};

use laneway_core::ports::Host;
use parking_lot::Mutex;
use tokio::sync::Notify;

#[derive(Default)]
pub(crate) struct Hosts {
    by_session: Mutex<HashMap<String, Arc<dyn Host>>>,
    attached: Notify,
}

impl Hosts {
    pub fn get(&self, session: &str) -> Option<Arc<dyn Host>> {
        self.by_session.lock().get(session).cloned()
    }

    /// A session's host, once it has one.
    pub async fn wait_for(&self, session: &str) -> Arc<dyn Host> {
        loop {
            let attached = self.attached.notified();
            if let Some(host) = self.get(session) {
                return host;
            }
            attached.await;
        }
    }

    /// The sessions that have a host.
    pub fn sessions(&self) -> Vec<String> {
        self.by_session.lock().keys().cloned().collect()
    }

    pub fn attach(&self, session: &str, host: Arc<dyn Host>) {
        self.by_session.lock().insert(session.to_owned(), host);
        self.attached.notify_waiters();
    }

    /// Says whether `host` was still the session's.
    pub fn detach(&self, session: &str, host: &Arc<dyn Host>) -> bool {
        let mut hosts = self.by_session.lock();
        hosts.get(session).is_some_and(|current| Arc::ptr_eq(current, host))
            && hosts.remove(session).is_some()
    }
}

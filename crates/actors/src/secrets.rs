//! The secrets that jobs need. They are here and in their workers, and nowhere on disk.

use std::collections::HashMap;

use laneway_core::{JobId, environment::Vars};
use parking_lot::Mutex;

#[derive(Default)]
pub(crate) struct Secrets {
    /// What each unfinished job was submitted with.
    own: Mutex<HashMap<JobId, Vars>>,
    /// The variables of the hosts seen so far, for jobs whose own were lost in a restart.
    offered: Mutex<Vars>,
}

impl Secrets {
    pub fn keep(&self, job: JobId, secrets: &Vars) {
        if !secrets.0.is_empty() {
            self.own.lock().insert(job, secrets.clone());
        }
    }

    pub fn forget(&self, job: JobId) {
        self.own.lock().remove(&job);
    }

    pub fn offer(&self, env: &Vars) {
        self.offered.lock().0.extend(env.0.clone());
    }

    pub fn get(&self, job: JobId, name: &str) -> Option<String> {
        let own = self.own.lock().get(&job).and_then(|secrets| secrets.0.get(name).cloned());
        own.or_else(|| self.offered.lock().0.get(name).cloned())
    }
}

//! The secrets that jobs need. They are here and in their workers. The store has only their digests.

use std::{
    collections::{HashMap, VecDeque},
    path::PathBuf,
};

use laneway_core::{
    Job, JobId,
    model::{Environment, Vars},
};
use parking_lot::Mutex;

/// How many different values of one variable are remembered.
const MAX_VALUES: usize = 16;

#[derive(Default)]
pub(crate) struct Secrets {
    /// What each unfinished job was submitted with.
    own: Mutex<HashMap<JobId, Vars>>,
    /// The variables of the latest hosts, newest first, for jobs whose own were lost in a restart.
    from_clients: Mutex<HashMap<String, VecDeque<KnownSecret>>>,
}

struct KnownSecret {
    value: String,
    /// The directory of the client that offered the value.
    directory: Option<PathBuf>,
}

impl Secrets {
    pub fn keep(&self, job: JobId, secrets: &Vars) {
        if !secrets.0.is_empty() {
            self.own.lock().insert(job, secrets.clone());
        }
    }

    /// The secrets of `job` that are at hand.
    pub fn of(&self, job: JobId) -> Vars {
        self.own.lock().get(&job).cloned().unwrap_or_default()
    }

    pub fn forget(&self, job: JobId) {
        self.own.lock().remove(&job);
    }

    pub fn note_client_env(&self, env: &Vars) {
        let mut from_clients = self.from_clients.lock();
        for (name, value) in &env.0 {
            let offers = from_clients.entry(name.clone()).or_default();
            offers.retain(|offer| offer.value != *value);
            let directory = env.get("PWD").map(PathBuf::from);
            offers.push_front(KnownSecret { value: value.clone(), directory });
            offers.truncate(MAX_VALUES);
        }
    }

    /// The value that `job` was submitted with in its `environment`, and never another of the same name.
    pub fn get(&self, job: &Job, environment: &Environment, name: &str) -> Option<String> {
        let mut own = self.own.lock();
        if let Some(value) = own.get(&job.id).and_then(|secrets| secrets.0.get(name)) {
            return Some(value.clone());
        }
        // A job from a store that has no digests takes its secrets only from a host in its own directory.
        let is_there =
            |offer: &KnownSecret| offer.directory.as_ref().is_some_and(|it| it.starts_with(job.source()));
        let is_its =
            |it: &&KnownSecret| environment.matches_digest(name, &it.value).unwrap_or_else(|| is_there(it));
        let value = self.from_clients.lock().get(name)?.iter().find(is_its)?.value.clone();
        own.entry(job.id).or_default().0.insert(name.to_owned(), value.clone());
        Some(value)
    }
}

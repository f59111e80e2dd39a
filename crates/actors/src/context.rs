//! What all actors share. It lives outside them, so it survives their restarts.

use std::{
    collections::HashMap,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU64, Ordering},
    },
};

use laneway_core::{
    Error, Job, JobId, Status, StoreError,
    base::error::ConfigError,
    model::{
        config::{Config, Product},
        environment::Vars,
        quota::{Account, QuotaReading},
    },
    ports::Host,
    records::{Batch, Records},
};
use parking_lot::Mutex;
use ractor::ActorRef;
use tokio::sync::Notify;

use crate::{
    Ports, changes::Changes, checkouts::Checkouts, lines::Lines, locks::Locks, products::ProductBoard, root,
    secrets::Secrets, wakeups::Wakeups, watchers::Watchers,
};

const SEQUENCE_SLACK: u64 = 100_000;

pub(crate) struct Context {
    pub ports: Ports,
    pub records: Records,
    pub products: ProductBoard,
    /// Who has, or waits for, a worker of each product.
    pub workers: Lines,
    /// Which children of each parent run, or wait to.
    pub children: Lines,
    /// Who writes to each checkout, or waits to.
    pub checkouts: Checkouts,
    pub secrets: Secrets,
    pub watchers: Watchers,
    pub changes: Changes,
    /// The host that each session lives in.
    pub hosts: Mutex<HashMap<String, Arc<dyn Host>>>,
    /// The place of the last report that each session has peeked at.
    pub peeked: Mutex<HashMap<String, u64>>,
    /// Rung when a session has got a host.
    pub host_came: Notify,
    pub wakeups: Wakeups,
    /// Held for reading from the choice of a job's id until its commit, and for writing by upkeep that a
    /// new job must not overtake.
    pub numbering: tokio::sync::RwLock<()>,
    /// Held from reading what several lanes share until the commit: the children's daily total, or a group of jobs.
    pub shared_records: tokio::sync::Mutex<()>,
    /// Held while the config file is edited.
    pub config_edits: tokio::sync::Mutex<()>,
    /// Held while the work of jobs that have ended is changed or checked, and while a follow-up joins their worktree.
    pub work: Locks,
    /// Each Lane and Child actor holds a clone, which counts them.
    pub lane_actors: Arc<()>,
    pub root: OnceLock<ActorRef<root::Message>>,
    highest_id: AtomicU64,
    highest_seq: AtomicU64,
    last_good_config: Mutex<Option<Arc<Config>>>,
}

impl Context {
    pub fn new(ports: Ports) -> Result<Self, StoreError> {
        let changes = Changes::default();
        let records = Records::new(changes.of(Arc::clone(&ports.store)));
        let context = Self {
            highest_id: AtomicU64::default(),
            highest_seq: AtomicU64::default(),
            workers: Lines::default(),
            children: Lines::default(),
            host_came: Notify::new(),
            products: ProductBoard::new(records.clone()),
            ports,
            records,
            changes,
            secrets: Secrets::default(),
            watchers: Watchers::default(),
            hosts: Mutex::default(),
            peeked: Mutex::default(),
            wakeups: Wakeups::default(),
            numbering: tokio::sync::RwLock::default(),
            shared_records: tokio::sync::Mutex::default(),
            config_edits: tokio::sync::Mutex::default(),
            work: Locks::default(),
            checkouts: Checkouts::default(),
            lane_actors: Arc::default(),
            root: OnceLock::new(),
            last_good_config: Mutex::default(),
        };
        context.sync_ids().map(|_| context)
    }

    /// The config, for a new request.
    pub fn config(&self) -> Result<Arc<Config>, ConfigError> {
        self.ports.settings.load().inspect(|config| *self.last_good_config.lock() = Some(Arc::clone(config)))
    }

    /// The config, for work that was accepted already and should not stop for a half-made edit.
    pub fn working_config(&self) -> Result<Arc<Config>, ConfigError> {
        self.config().or_else(|error| self.last_good_config.lock().clone().ok_or(error))
    }

    /// The account of a worker with `env`, and what is known of its plan, from the product's own files too.
    pub fn plan(&self, product: &Product, env: &Vars) -> Result<(Account, Option<QuotaReading>), StoreError> {
        let products = &self.ports.products;
        let account = products.account(product, env);
        let reading = self.products.reading(&product.id, &account, products.quota(product, env))?;
        Ok((account, reading))
    }

    pub fn next_id(&self) -> JobId {
        JobId(self.highest_id.fetch_add(1, Ordering::Relaxed) + 1)
    }

    /// The next place in any inbox.
    pub fn next_seq(&self) -> u64 {
        self.highest_seq.fetch_add(1, Ordering::Relaxed) + 1
    }

    /// Stores jobs that have ended, each of which had the status `was`, and tells those who watch them.
    pub async fn revise(&self, mut batch: Batch, jobs: Vec<(Status, Job)>) -> Result<(), StoreError> {
        jobs.iter().for_each(|(was, job)| batch.put_job(Some(*was), job));
        batch.commit().await?;
        jobs.into_iter().for_each(|(_, job)| self.watchers.publish(&Arc::new(job)));
        Ok(())
    }

    /// A session's host, once it has one.
    pub async fn host_of(&self, session: &str) -> Arc<dyn Host> {
        loop {
            let came = self.host_came.notified();
            if let Some(host) = self.hosts.lock().get(session).cloned() {
                return host;
            }
            came.await;
        }
    }

    /// Makes sure that no id that the store knows of is given out again, and returns the highest.
    pub fn sync_ids(&self) -> Result<JobId, StoreError> {
        // Actors that commit side by side can leave the stored place a little behind.
        self.highest_seq.fetch_max(self.records.highest_sequence()? + SEQUENCE_SLACK, Ordering::Relaxed);
        let stored = self.records.highest_id()?;
        self.highest_id.fetch_max(stored.0, Ordering::Relaxed);
        Ok(stored)
    }

    pub fn root(&self) -> Result<&ActorRef<root::Message>, Error> {
        self.root.get().ok_or(Error::Stopped)
    }
}

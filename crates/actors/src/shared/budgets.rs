//! What has been spent of each budget. Several lanes spend one at once, and running attempts count too.

use std::{
    collections::{BTreeMap, HashMap, hash_map::Entry},
    time::Duration,
};

use laneway_core::{
    Job, JobId, StoreResult, Timestamp,
    model::{Allowance, Budget, Spending, Spent},
    ports::Clock,
    records::Records,
};
use parking_lot::Mutex;
use tokio::{sync::watch, time::timeout};

/// How long a wait for an end time goes without reading the clock. Timers stand still while a laptop sleeps.
const CLOCK_POLL: Duration = Duration::from_secs(5);

type Spendings = BTreeMap<JobId, Spending>;

pub(crate) struct Budgets {
    records: Records,
    /// What each job has spent, for the budgets that have been read from the store.
    known: Mutex<HashMap<String, Spendings>>,
    changes: watch::Sender<()>,
}

impl Budgets {
    pub fn new(records: Records) -> Self {
        Self { records, known: Mutex::default(), changes: watch::Sender::default() }
    }

    /// Notes all that `job` has spent so far.
    pub fn note(&self, job: &Job, spending: &Spending) -> StoreResult<()> {
        for budget in &job.input().budgets {
            self.with(budget, |all| all.insert(job.id, spending.clone()))?;
        }
        self.changes.send_replace(());
        Ok(())
    }

    /// Returns once a limit or the end time of one of `budgets` has been reached.
    pub async fn wait_until_reached(&self, budgets: &[Budget], clock: &dyn Clock) {
        let (mut changes, until) = (self.changes.subscribe(), budgets.iter().filter_map(|it| it.until).min());
        loop {
            let now = clock.now();
            // A store that cannot be read is tried again. Meanwhile the keeper holds the attempt to its allowance.
            let is_reached = |it: &Budget| it.reached(self.spent(it).unwrap_or_default(), now).is_some();
            if budgets.iter().any(is_reached) {
                return;
            }
            let pause = until.map_or(CLOCK_POLL, |until| until.since(now).min(CLOCK_POLL));
            let _ = timeout(pause, changes.changed()).await;
        }
    }

    /// Forgets the budget that was `job`'s own, once that job's end is in the store.
    pub fn forget_own(&self, job: &Job) {
        self.known.lock().remove(&job.spec().request);
    }

    pub fn spent(&self, budget: &Budget) -> StoreResult<Spent> {
        self.with(budget, |all| Spent::of(all.values()))
    }

    /// What has been spent of a budget that may be long over, and so is not kept in memory for this.
    pub fn peek(&self, budget: &Budget) -> StoreResult<Spent> {
        let known = self.known.lock().get(&budget.id).map(|all| Spent::of(all.values()));
        known.map_or_else(|| Ok(Spent::of(self.records.spendings(&budget.id)?.values())), Ok)
    }

    /// Which limit of the budgets that hold `job` has been reached, in words.
    pub fn reached(&self, job: &Job, now: Timestamp) -> StoreResult<Option<String>> {
        Ok(self.binding(job)?.into_iter().find_map(|(budget, spent)| budget.reached(spent, now)))
    }

    /// What the next attempt of `job` may spend, unless nothing limits that.
    pub fn allowance(&self, job: &Job) -> StoreResult<Option<Allowance>> {
        Ok(Some(Allowance::of(self.binding(job)?)).filter(|left| *left != Allowance::default()))
    }

    fn binding<'a>(&self, job: &'a Job) -> StoreResult<Vec<(&'a Budget, Spent)>> {
        job.binding_budgets().iter().map(|budget| Ok((budget, self.spent(budget)?))).collect()
    }

    fn with<T>(&self, budget: &Budget, work: impl FnOnce(&mut Spendings) -> T) -> StoreResult<T> {
        Ok(work(match self.known.lock().entry(budget.id.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(entry) => entry.insert(self.records.spendings(&budget.id)?),
        }))
    }
}

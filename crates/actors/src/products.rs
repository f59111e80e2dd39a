//! What the lanes of one product have in common: its cap, its login and its plan.

use std::{collections::HashMap, sync::Arc, time::Duration};

use laneway_core::{
    Failure, ProductId, StoreError, Timestamp, quota::Reading, records::Records, view::Model,
};
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::now;

/// The pause before a stalled product is tried again. It doubles each time, up to the second.
const STALL_PAUSE: (Duration, Duration) = (Duration::from_secs(30), Duration::from_mins(10));
/// How long a list of models is reused.
const MODELS_AGE: Duration = Duration::from_mins(10);

pub(crate) struct ProductBoard {
    records: Records,
    entries: Mutex<HashMap<ProductId, Entry>>,
}

#[derive(Default)]
struct Entry {
    line: Arc<Mutex<Line>>,
    stall: Option<Stall>,
    reading: Option<Reading>,
    models: Option<(Timestamp, Vec<Model>)>,
}

struct Stall {
    failure: Failure,
    pause: Duration,
    until: Timestamp,
}

/// The lanes that want a worker, in the order in which they asked. The first `cap` may have one.
#[derive(Default)]
struct Line {
    cap: usize,
    lanes: Vec<Arc<Notify>>,
}

/// A lane's place in its product's line. Dropping it lets the next lane in.
pub(crate) struct Ticket {
    line: Arc<Mutex<Line>>,
    bell: Arc<Notify>,
}

impl ProductBoard {
    pub fn new(records: Records) -> Self {
        Self { records, entries: Mutex::default() }
    }

    /// A place at the back of the line. `bell` is rung when its turn comes.
    pub fn join_line(&self, product: &ProductId, bell: &Arc<Notify>) -> Ticket {
        let line = self.with(product, |entry| Arc::clone(&entry.line));
        line.lock().lanes.push(Arc::clone(bell));
        Ticket { line, bell: Arc::clone(bell) }
    }

    /// A place at the front, for a worker that is running already.
    pub fn jump_line(&self, product: &ProductId, bell: &Arc<Notify>) -> Ticket {
        let line = self.with(product, |entry| Arc::clone(&entry.line));
        line.lock().lanes.insert(0, Arc::clone(bell));
        Ticket { line, bell: Arc::clone(bell) }
    }

    /// Why the product last refused work, and when it is tried again.
    pub fn stall(&self, product: &ProductId) -> Option<(Failure, Timestamp)> {
        self.with(product, |entry| entry.stall.as_ref().map(|stall| (stall.failure.clone(), stall.until)))
    }

    pub fn set_stall(&self, product: &ProductId, failure: &Failure) {
        self.with(product, |entry| {
            let pause =
                entry.stall.as_ref().map_or(STALL_PAUSE.0, |last| (last.pause * 2).min(STALL_PAUSE.1));
            entry.stall = Some(Stall { failure: failure.clone(), pause, until: now() + pause });
        });
    }

    /// Lets the next job try the product at once. Says whether it was stalled.
    pub fn hasten(&self, product: &ProductId) -> bool {
        self.with(product, |entry| entry.stall.as_mut().map(|stall| stall.until = Timestamp(0)).is_some())
    }

    /// Says whether it was stalled.
    pub fn clear_stall(&self, product: &ProductId) -> bool {
        self.with(product, |entry| entry.stall.take().is_some())
    }

    /// The newest of `news`, what workers have reported, and what is stored.
    pub fn reading(&self, product: &ProductId, news: Option<Reading>) -> Result<Option<Reading>, StoreError> {
        self.with(product, |entry| {
            let known = entry
                .reading
                .clone()
                .map_or_else(|| self.records.reading(product), |known| Ok(Some(known)))?;
            entry.reading = Reading::newest(known, news);
            Ok(entry.reading.clone())
        })
    }

    pub fn models(&self, product: &ProductId) -> Option<Vec<Model>> {
        let cached = self.with(product, |entry| entry.models.clone());
        cached.filter(|(at, _)| now().since(*at) < MODELS_AGE).map(|(_, models)| models)
    }

    pub fn set_models(&self, product: &ProductId, models: &[Model]) {
        self.with(product, |entry| entry.models = Some((now(), models.to_vec())));
    }

    fn with<T>(&self, product: &ProductId, action: impl FnOnce(&mut Entry) -> T) -> T {
        action(self.entries.lock().entry(product.clone()).or_default())
    }
}

impl Ticket {
    /// Whether it is among the first `cap`.
    pub fn is_called(&self, cap: usize) -> bool {
        let mut line = self.line.lock();
        let earlier_cap = std::mem::replace(&mut line.cap, cap);
        line.lanes.iter().take(cap).skip(earlier_cap).for_each(|bell| bell.notify_one());
        line.lanes.iter().take(cap).any(|bell| Arc::ptr_eq(bell, &self.bell))
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut line = self.line.lock();
        line.lanes.retain(|bell| !Arc::ptr_eq(bell, &self.bell));
        if let Some(bell) = line.cap.checked_sub(1).and_then(|last| line.lanes.get(last)) {
            bell.notify_one();
        }
    }
}

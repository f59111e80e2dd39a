//! Caps that several actors share: the workers of one product, and the children of one parent.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use tokio::sync::Notify;

/// The waiters for each name that anyone waits for.
#[derive(Default)]
pub(crate) struct ConcurrencyLimits(Mutex<HashMap<String, Weak<Mutex<Waiters>>>>);

/// Those who want a place, in the order in which they asked. The first `cap` have one.
#[derive(Default)]
struct Waiters {
    cap: usize,
    wakers: Vec<Arc<Notify>>,
    /// How many at the back let others pass while they have no place.
    yielding: usize,
}

/// A place among the waiters. Dropping it lets the next one in.
pub(crate) struct Permit {
    waiters: Arc<Mutex<Waiters>>,
    waker: Arc<Notify>,
}

impl ConcurrencyLimits {
    /// A place behind all but those that yield. `waker` is notified when its turn comes.
    pub fn request(&self, name: &str, waker: &Arc<Notify>) -> Permit {
        let shared = self.waiters(name);
        let mut waiters = shared.lock();
        waiters.yielding = waiters.yielding.min(waiters.wakers.len().saturating_sub(waiters.cap));
        let place = waiters.wakers.len() - waiters.yielding;
        waiters.wakers.insert(place, Arc::clone(waker));
        Permit { waiters: Arc::clone(&shared), waker: Arc::clone(waker) }
    }

    /// A place at the very back, which later requests pass. A long plan's next tasks must not keep a review, a
    /// repair or a person's own job waiting all night.
    pub fn request_yielding(&self, name: &str, waker: &Arc<Notify>) -> Permit {
        let shared = self.waiters(name);
        let mut waiters = shared.lock();
        waiters.wakers.push(Arc::clone(waker));
        waiters.yielding += 1;
        Permit { waiters: Arc::clone(&shared), waker: Arc::clone(waker) }
    }

    /// A place at the front, for work that is running already.
    pub fn acquire_running(&self, name: &str, waker: &Arc<Notify>) -> Permit {
        let waiters = self.waiters(name);
        waiters.lock().wakers.insert(0, Arc::clone(waker));
        Permit { waiters, waker: Arc::clone(waker) }
    }

    pub fn is_permit_for(&self, name: &str, permit: &Permit) -> bool {
        Arc::ptr_eq(&self.waiters(name), &permit.waiters)
    }

    pub fn count(&self, name: &str) -> usize {
        self.waiters(name).lock().wakers.len()
    }

    fn waiters(&self, name: &str) -> Arc<Mutex<Waiters>> {
        let mut by_name = self.0.lock();
        by_name.get(name).and_then(Weak::upgrade).unwrap_or_else(|| {
            let waiters = Arc::default();
            by_name.retain(|_, waiters| waiters.strong_count() > 0);
            by_name.insert(name.to_owned(), Arc::downgrade(&waiters));
            waiters
        })
    }
}

impl Permit {
    /// Whether the permit is among the first `cap`.
    pub fn is_granted(&self, cap: usize) -> bool {
        let mut waiters = self.waiters.lock();
        let earlier_cap = std::mem::replace(&mut waiters.cap, cap);
        waiters.wakers.iter().take(cap).skip(earlier_cap).for_each(|waker| waker.notify_one());
        waiters.wakers.iter().take(cap).any(|waker| Arc::ptr_eq(waker, &self.waker))
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let mut waiters = self.waiters.lock();
        if let Some(place) = waiters.wakers.iter().position(|waker| Arc::ptr_eq(waker, &self.waker)) {
            waiters.yielding -= usize::from(place + waiters.yielding >= waiters.wakers.len());
            waiters.wakers.remove(place);
        }
        if let Some(waker) = waiters.cap.checked_sub(1).and_then(|last| waiters.wakers.get(last)) {
            waker.notify_one();
        }
    }
}

//! Caps that several actors share: the workers of one product, and the children of one parent.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use tokio::sync::Notify;

/// One line for each name that anyone stands in.
#[derive(Default)]
pub(crate) struct Lines(Mutex<HashMap<String, Weak<Mutex<Line>>>>);

/// Those who want a place, in the order in which they asked. The first `cap` have one.
#[derive(Default)]
struct Line {
    cap: usize,
    bells: Vec<Arc<Notify>>,
}

/// A place in a line. Dropping it lets the next one in.
pub(crate) struct Ticket {
    line: Arc<Mutex<Line>>,
    bell: Arc<Notify>,
}

impl Lines {
    /// A place at the back. `bell` is rung when its turn comes.
    pub fn join(&self, name: &str, bell: &Arc<Notify>) -> Ticket {
        let line = self.line(name);
        line.lock().bells.push(Arc::clone(bell));
        Ticket { line, bell: Arc::clone(bell) }
    }

    /// A place at the front, for work that is running already.
    pub fn jump(&self, name: &str, bell: &Arc<Notify>) -> Ticket {
        let line = self.line(name);
        line.lock().bells.insert(0, Arc::clone(bell));
        Ticket { line, bell: Arc::clone(bell) }
    }

    pub fn holds(&self, name: &str, ticket: &Ticket) -> bool {
        Arc::ptr_eq(&self.line(name), &ticket.line)
    }

    pub fn length(&self, name: &str) -> usize {
        self.line(name).lock().bells.len()
    }

    fn line(&self, name: &str) -> Arc<Mutex<Line>> {
        let mut lines = self.0.lock();
        lines.get(name).and_then(Weak::upgrade).unwrap_or_else(|| {
            let line = Arc::default();
            lines.retain(|_, line| line.strong_count() > 0);
            lines.insert(name.to_owned(), Arc::downgrade(&line));
            line
        })
    }
}

impl Ticket {
    /// Whether it is among the first `cap`.
    pub fn is_called(&self, cap: usize) -> bool {
        let mut line = self.line.lock();
        let earlier_cap = std::mem::replace(&mut line.cap, cap);
        line.bells.iter().take(cap).skip(earlier_cap).for_each(|bell| bell.notify_one());
        line.bells.iter().take(cap).any(|bell| Arc::ptr_eq(bell, &self.bell))
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut line = self.line.lock();
        line.bells.retain(|bell| !Arc::ptr_eq(bell, &self.bell));
        if let Some(bell) = line.cap.checked_sub(1).and_then(|last| line.bells.get(last)) {
            bell.notify_one();
        }
    }
}

//! The run of a plan's file that is under way. Between its cancelling jobs and storing those that replace them, the
//! plan looks as if it had ended.

use parking_lot::Mutex;

#[derive(Default)]
pub(crate) struct PlanRuns {
    /// Held by a run, from reading its plan's earlier jobs until its new ones are stored.
    pub lock: tokio::sync::Mutex<()>,
    /// The plan that is about to get new jobs.
    replacing: Mutex<Option<String>>,
}

/// Says, for as long as it lives, that a plan is about to get new jobs.
pub(crate) struct Replacing<'a>(&'a PlanRuns);

impl PlanRuns {
    pub fn begin_replacing(&self, plan: &str) -> Replacing<'_> {
        *self.replacing.lock() = Some(plan.to_owned());
        Replacing(self)
    }

    pub fn is_replacing(&self, plan: &str) -> bool {
        self.replacing.lock().as_deref() == Some(plan)
    }
}

impl Drop for Replacing<'_> {
    fn drop(&mut self) {
        *self.0.replacing.lock() = None;
    }
}

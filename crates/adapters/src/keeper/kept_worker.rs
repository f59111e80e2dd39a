//! A keeper's worker between its turns.

use std::pin::pin;

use laneway_core::ports::driver::{Launch, Worker};

use crate::os::tree;

pub(super) struct KeptWorker {
    /// The worker, if there is one, and what it was started with.
    pub running: Option<(Launch, Box<dyn Worker>)>,
    /// Every process that this lane's workers start inherits the tag, so that none can get away.
    pub tag: String,
    /// Why the worker was ended while it had no job, until a job has been told.
    pub kill_reason: Option<String>,
}

impl KeptWorker {
    /// Does `work`, and meanwhile ends the worker if it acts although it has no job.
    pub async fn kill_if_active_during<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        let Some((launch, idle)) = &mut self.running else { return work.await };
        let action = tokio::select! {
            // What the worker did before the next job came must not become a part of that job.
            biased;
            action = idle.wait_for_stray_action() => action,
            done = &mut work => return done,
        };
        let text = format!("{} {action} while it had no job, so its process was ended", launch.product.label);
        tracing::warn!("{text}");
        // It gets no time to end in good order, which it would use to go on.
        (self.running, self.kill_reason) = (None, Some(text));
        tree::kill_tagged(self.tag.clone()).await;
        work.await
    }
}

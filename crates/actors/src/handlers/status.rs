//! Looking at many jobs at once, and acting on them.

use std::{sync::Arc, time::Duration};

use laneway_core::{
    Error, Result,
    api::*,
    view::{JobView, JobsProgress, StatusView},
};
use tokio::time::Instant;

use super::{Call, Handler, ReadHandler};
use crate::{blocking, shared::Shared};

/// The shortest time between two looks for one watcher, since commits come in bursts.
const LEAST_REST: Duration = Duration::from_millis(50);
/// A lane that is degraded tells of no change, so a watcher looks this often anyway.
const LONGEST_REST: Duration = Duration::from_secs(2);

handlers! {
    CancelEach { jobs } => |call| call.cancel_each(jobs).await;
    RetryParked { jobs } => |call| call.try_all_again(&jobs).await;
}

impl Handler for GetStatus {
    async fn handle(self, call: &Call) -> Result<StatusView> {
        let Self { since, limit, seen } = self;
        call.index_old_jobs().await?;
        let read = || {
            let shared = Arc::clone(&call.shared);
            blocking(move || {
                let Shared { records, budgets, clock, .. } = &*shared;
                Ok(records.status(since, limit, clock.now(), |budget| budgets.peek(budget))?)
            })
        };
        call.first_new(read, |view| Some(&view.version) != seen.as_ref()).await
    }
}

impl Handler for FindJobs {
    async fn handle(self, call: &Call) -> Result<Vec<JobView>> {
        if self.0.open {
            call.index_old_jobs().await?;
        }
        let call = call.clone();
        blocking(move || ListJobs(self.0).answer(&call)).await
    }
}

impl Handler for GetProgress {
    async fn handle(self, call: &Call) -> Result<JobsProgress> {
        let Shared { records, lanes, clock, .. } = &*call.shared;
        let read = || async {
            let progress = records.progress(&self.jobs, clock.now())?;
            if Some(&progress.version) == self.seen.as_ref() {
                // A lane that is degraded neither starts nor ends its jobs.
                for job in records.jobs_by_id(progress.jobs.iter().filter(|it| !it.ended).map(|it| it.id))? {
                    lanes.health(&job.address()).await?;
                }
            }
            Ok(progress)
        };
        call.first_new(read, |progress| Some(&progress.version) != self.seen.as_ref()).await
    }
}

impl Call {
    async fn index_old_jobs(&self) -> Result<()> {
        if self.shared.records.has_summary_indexes()? {
            Ok(())
        } else {
            self.shared.upkeep.index_old_jobs().await
        }
    }

    /// Reads now and after commits, until what it reads is new.
    async fn first_new<T, F: Future<Output = Result<T>>>(
        &self,
        read: impl Fn() -> F,
        is_new: impl Fn(&T) -> bool,
    ) -> Result<T> {
        let mut changes = self.shared.changes.subscribe();
        loop {
            let began = Instant::now();
            let found = read().await?;
            if is_new(&found) {
                return Ok(found);
            }
            // However large the view is, a watcher takes a small share of the time.
            let rest = LEAST_REST.max(4 * began.elapsed());
            tokio::select! {
                () = self.shared.stopped.cancelled() => return Err(Error::Stopped),
                _ = tokio::time::timeout(LONGEST_REST, changes.changed()) => tokio::time::sleep(rest).await,
            }
            changes.mark_unchanged();
        }
    }
}

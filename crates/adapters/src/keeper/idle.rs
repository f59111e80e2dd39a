//! Watches a warm worker while it has no job, and ends it if it acts.

use std::pin::pin;

use laneway_core::ports::driver::{Launch, Worker};

use crate::os::tree;

/// Does `work` meanwhile. If the worker had to be ended, `warning` says why. Its processes have `tag`.
pub(super) async fn watch<T>(
    worker: &mut Option<(Launch, Box<dyn Worker>)>,
    tag: &str,
    warning: &mut Option<String>,
    work: impl Future<Output = T>,
) -> T {
    let mut work = pin!(work);
    let Some((launch, idle)) = worker else { return work.await };
    let action = tokio::select! {
        // What the worker did before the next job came must not become a part of that job.
        biased;
        action = idle.watch() => action,
        done = &mut work => return done,
    };
    let text = format!("{} {action} while it had no job, so its process was ended", launch.product.label);
    tracing::warn!("{text}");
    // It gets no time to end in good order, which it would use to go on.
    (*worker, *warning) = (None, Some(text));
    let tag = tag.to_owned();
    let _ = tokio::task::spawn_blocking(move || tree::sweep(&tag)).await;
    work.await
}

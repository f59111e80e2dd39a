//! Progress notifications, for a call that takes long.

use std::{collections::HashMap, convert::Infallible, time::Duration};

use laneway_core::{
    JobId, Status,
    api::{ListJobs, LogEntries, ReadLog},
    ports::Cursor,
    view::{Filter, JobView},
};
use rmcp::{
    Peer, RoleServer,
    model::{ProgressNotificationParam, ProgressToken},
    service::RequestContext,
};

use super::session::Session;
use crate::cli::{DaemonClient, progress};

const INTERVAL: Duration = Duration::from_secs(1);

/// The progress of one call. Hosts show it, and some give up on a call that has none.
pub struct Progress {
    peer: Peer<RoleServer>,
    token: ProgressToken,
    steps: u32,
}

impl Progress {
    /// The progress of `call`, or `None` if the client does not want any.
    pub fn of(call: &RequestContext<RoleServer>) -> Option<Self> {
        Some(Self { peer: call.peer.clone(), token: call.meta.get_progress_token()?, steps: 0 })
    }

    /// Sends a step, or gives `None` once the client is gone.
    pub async fn tell(&mut self, message: String) -> Option<()> {
        self.steps += 1;
        let progress = ProgressNotificationParam::new(self.token.clone(), self.steps.into());
        self.peer.notify_progress(progress.with_message(message)).await.ok()
    }
}

/// Says what the session's running jobs are doing, until it is dropped.
pub async fn show(session: &Session, call: &RequestContext<RoleServer>) -> Option<Infallible> {
    let (mut progress, mut daemon) = (Progress::of(call)?, session.daemon());
    let owner = Some(session.caller.id.clone());
    let running = ListJobs(Filter { owner, status: Some(Status::Running), ..Filter::default() });
    let mut followed = HashMap::<_, LogProgress>::new();
    loop {
        tokio::time::sleep(INTERVAL).await;
        let mut lines = Vec::new();
        for JobView { id, .. } in daemon.call(running.clone()).await.ok()? {
            lines.push(format!("{id}: {}", followed.entry(id).or_default().doing(&mut daemon, id).await?));
        }
        progress.tell(if lines.is_empty() { "waiting".into() } else { lines.join("; ") }).await?;
    }
}

/// As much of a job's log as has been read.
#[derive(Default)]
struct LogProgress {
    cursor: Cursor,
    doing: Option<String>,
}

impl LogProgress {
    async fn doing(&mut self, daemon: &mut DaemonClient, job: JobId) -> Option<&str> {
        loop {
            let request = ReadLog { job, cursor: self.cursor, follow: false };
            let LogEntries { entries, cursor } = daemon.call(request).await.ok()?;
            if entries.is_empty() {
                return Some(self.doing.as_deref().unwrap_or("starting"));
            }
            let newest = entries.iter().rev().find_map(|entry| progress::of_event(&entry.event).1);
            *self = Self { cursor, doing: newest.or(self.doing.take()) };
        }
    }
}

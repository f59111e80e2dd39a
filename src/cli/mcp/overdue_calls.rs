//! Calls that outlast their host's time limit. Each goes on here, and its reply becomes a notice.

use std::sync::Arc;

use laneway_binding::host::ToolReply;
use laneway_core::JobId;
use tokio::sync::watch;

use super::session::Session;
use crate::cli::daemon_client::unique_id;

/// The job that each late call names, if it names one.
#[derive(Default)]
pub struct OverdueCalls(watch::Sender<Vec<Option<JobId>>>);

impl OverdueCalls {
    /// Waits until none is left that names `job`, or that names no job if that is `None`.
    pub async fn wait(&self, job: Option<JobId>) {
        let _ = self.0.subscribe().wait_for(|calls| !calls.contains(&job)).await;
    }
}

/// Lets a call of `tool` finish by itself, and gives the reply that stands in for its own.
pub fn continue_in_background(
    session: Arc<Session>,
    tool: &str,
    job: Option<JobId>,
    work: impl Future<Output = ToolReply> + Send + 'static,
) -> ToolReply {
    let (call, arguments) = match job {
        Some(job) => (format!("{tool} for {job}"), format!("job_id \"{job}\" and wait true")),
        None => (tool.to_owned(), "wait true and no job_id".to_owned()),
    };
    let reply = format!(
        "Your call of {call} goes on. Do not repeat it: its reply comes with a later one. To wait for it, call \
         check_external_job with {arguments}."
    );
    session.overdue_calls.0.send_modify(|calls| calls.push(job));
    tokio::spawn(async move {
        let ToolReply { text, covered_notice, .. } = work.await;
        let text = format!("[laneway] The reply to your call of {call}:\n\n{text}");
        session.notices.add_or_replace(covered_notice.unwrap_or_else(unique_id), text);
        session.overdue_calls.0.send_modify(|calls| {
            if let Some(index) = calls.iter().position(|other| *other == job) {
                calls.swap_remove(index);
            }
        });
    });
    reply.into()
}

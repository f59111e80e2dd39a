//! A person's yes or no, by elicitation.

use std::{
    convert::Infallible,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use laneway_core::{JobId, Status, api::GetJob, view::JobView};
use rmcp::{
    Peer, RoleServer,
    model::{ClientResult, ElicitRequest, ElicitationAction, ServerRequest},
    service::{ElicitationMode, PeerRequestOptions},
};
use serde_json::json;
use tokio::{
    sync::oneshot,
    time::{Instant, sleep},
};

use super::session::Session;
use crate::cli::DaemonClient;

/// How long a question stays up. Its job is still held after that.
const QUESTION_TIMEOUT: Duration = Duration::from_mins(10);
/// How long a job can be held with no question up, before the first or between two.
const NEXT_QUESTION_WAIT: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(100);

pub fn is_possible(peer: &Peer<RoleServer>) -> bool {
    peer.supported_elicitation_modes().contains(&ElicitationMode::Form)
}

/// Only the choice of one of the options counts. A host with nobody at it accepts or declines by itself.
pub async fn ask(
    session: Arc<Session>,
    peer: Peer<RoleServer>,
    question: String,
    [yes, no]: [String; 2],
    withdrawn: oneshot::Receiver<Infallible>,
) -> Option<bool> {
    let choice = json!({ "type": "string", "title": "Your choice", "enum": [no, yes] });
    let form = json!({ "type": "object", "properties": { "choice": choice }, "required": ["choice"] });
    let params =
        serde_json::from_value(json!({ "mode": "form", "message": question, "requestedSchema": form }));
    let request =
        ServerRequest::ElicitRequest(ElicitRequest::new(params.ok().filter(|_| is_possible(&peer))?));
    let mut asking = peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await.ok()?;

    session.open_consents.fetch_add(1, Ordering::Relaxed);
    let response = tokio::select! {
        response = &mut asking.rx => response.ok(),
        _ = tokio::time::timeout(QUESTION_TIMEOUT, withdrawn) => asking.cancel(None).await.ok().and(None),
    };
    session.open_consents.fetch_sub(1, Ordering::Relaxed);

    let ClientResult::ElicitResult(result) = response?.ok()? else { return None };
    let choice = result.content.filter(|_| result.action == ElicitationAction::Accept)?["choice"].take();
    (choice == yes || choice == no).then_some(choice == yes)
}

/// Waits while the person is asked about a held job. Gives the job if it was held, and no longer is.
pub async fn await_consent(session: &Session, daemon: &mut DaemonClient, job: JobId) -> Option<JobView> {
    let mut last_open = None;
    loop {
        let now = daemon.call(GetJob { job }).await.ok()?;
        if now.status != Status::Held {
            return last_open.and(Some(now));
        }
        last_open.take_if(|_| session.open_consents.load(Ordering::Relaxed) > 0);
        if last_open.get_or_insert_with(Instant::now).elapsed() > NEXT_QUESTION_WAIT {
            return None;
        }
        sleep(POLL).await;
    }
}

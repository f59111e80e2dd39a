//! The session's lasting connection, on which the daemon gives it commands.

use std::{collections::HashMap, sync::Arc, time::Duration};

use laneway_binding::host::*;
use rmcp::{Peer, RoleServer};
use serde_json::{Value, json};
use tokio::{sync::oneshot, task::JoinSet};

use super::{consent, session::Session};

const RECONNECT: Duration = Duration::from_millis(500);
const NO_SUBAGENTS: &str =
    "only DSH can run a child on a provider's model; use a tier that names an agent CLI";

/// Keeps the session attached, to this daemon or the next.
pub async fn stay_attached(session: Arc<Session>, peer: Peer<RoleServer>) {
    loop {
        serve(&session, &peer).await;
        tokio::time::sleep(RECONNECT).await;
        // A change in between is not pushed.
        let _ = peer.notify_tool_list_changed().await;
    }
}

/// Returns when the connection ends. A daemon that cannot be started says why to the next call of a tool.
async fn serve(session: &Arc<Session>, peer: &Peer<RoleServer>) -> Option<()> {
    let daemon = session.daemon();
    let mut client = loop {
        match daemon.connect(false).await {
            Ok(client) => break client,
            Err(_) => tokio::time::sleep(10 * RECONNECT).await,
        }
    };
    client.queue(&GetCatalogue {}).await.ok()?;
    client.queue(&EnableNoticeConfirmation {}).await.ok()?;
    client.tell(&AttachSession { session: session.caller.id.clone() }).await.ok()?;

    // Dropping one of these takes its question back.
    let mut asked = HashMap::new();
    let mut consents = JoinSet::<(u32, Value)>::new();
    loop {
        let (call, value) = tokio::select! {
            Some(Ok((call, value))) = consents.join_next() => {
                asked.remove(&call);
                (call, value)
            }
            notices = session.notices.confirmable() => {
                client.tell(&ConfirmNotices { session: session.caller.id.clone(), notices }).await.ok()?;
                continue;
            }
            command = client.command() => match command {
                None => {
                    // Each still has to take its question back.
                    consents.detach_all();
                    return None;
                }
                Some(Command::Catalogue(_)) => {
                    let _ = peer.notify_tool_list_changed().await;
                    continue;
                }
                Some(Command::Ask { call, question, yes, no, .. }) => {
                    let (open, withdrawn) = oneshot::channel();
                    asked.insert(call, open);
                    let answer = consent::ask(Arc::clone(session), peer.clone(), question, [yes, no], withdrawn);
                    consents.spawn(async move { (call, json!(answer.await)) });
                    continue;
                }
                Some(Command::Withdraw { call }) => {
                    asked.remove(&call);
                    continue;
                }
                Some(Command::Deliver { call, id, text, .. }) => {
                    session.notices.receive(id, text);
                    (call, json!(true))
                }
                Some(Command::WaitUntilIdle { call, .. } | Command::Interrupt { call, .. }) => (call, json!(true)),
                Some(Command::Steer { call, .. }) => (call, json!(false)),
                Some(Command::CheckModel { call, .. }) => (call, json!(ModelAvailability { problem: Some(NO_SUBAGENTS.into()) })),
                Some(Command::Run { call, .. }) => {
                    let turn = SubagentTurn { reason: "unstarted".into(), message: Some(NO_SUBAGENTS.into()), ..SubagentTurn::default() };
                    (call, json!(SubagentOutcome { turn: Some(turn) }))
                }
            },
        };
        client.tell(&AnswerCommand { call, value }).await.ok()?;
    }
}

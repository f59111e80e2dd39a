//! The way from a worker back to its keeper: a socket of its own, which takes callbacks and nothing else.
//!
//! The worker's product starts `laneway mcp --job`, which holds the token. A token lasts as long as its worker,
//! so that a warm one needs no new server, and it is honoured only while that worker is in a turn.

use std::{path::PathBuf, sync::Arc, time::Duration};

use futures_util::{SinkExt, StreamExt};
use laneway_core::{
    base::{id::fingerprint, limits},
    model::{Callback, CallbackResponse, Vars, callback},
    ports::{driver::McpServer, keeper_protocol::Attempt},
};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::{
    sync::{mpsc, oneshot},
    task::JoinSet,
    time::timeout,
};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    home::Home,
    json_lines::Receive,
    os::tree,
    socket::{JsonSocket, Listener, Socket},
};

pub(super) const TOKEN: &str = "LANEWAY_JOB_TOKEN";
const SOCKET: &str = "LANEWAY_JOB_SOCKET";
/// How long a new client gets to say what it wants.
const REQUEST_TIME: Duration = Duration::from_secs(10);

/// The keeper's side of the callbacks.
pub(super) struct CallbackServer {
    /// The `laneway` binary. Without one, workers get no callbacks.
    pub binary: Option<PathBuf>,
    socket: Socket,
    token: String,
    turn: Arc<Mutex<Option<TurnCalls>>>,
    /// Listens, from the first worker on.
    task: Option<AbortOnDropHandle<()>>,
}

/// The token of the running turn, and where its calls go.
type TurnCalls = (String, mpsc::UnboundedSender<PendingCall>);

/// A call that bore the right token. Its reply closes if the worker stops waiting.
pub(super) type PendingCall = (Callback, oneshot::Sender<CallbackResponse>);

#[derive(Serialize, Deserialize)]
struct CallbackRequest {
    token: String,
    call: Callback,
}

impl CallbackServer {
    pub fn new(home: &Home, keeper: &str, binary: Option<PathBuf>) -> Self {
        let socket = Socket::new(home, &fingerprint([keeper, "callbacks"])[..16]);
        Self { binary, socket, token: new_token(), turn: Arc::default(), task: None }
    }

    /// Voids the token, whose worker is gone.
    pub fn change_token(&mut self) {
        self.token = new_token();
    }

    /// The MCP server for the worker of `attempt`, if it is to have one.
    pub async fn mcp_server(&mut self, attempt: &Attempt) -> Option<McpServer> {
        // An upgrade may have taken the binary away from under a warm keeper, and the job can do without it.
        let command =
            self.binary.clone().filter(|binary| attempt.question_wait.is_some() && binary.is_file())?;
        if self.task.is_none() {
            let listener = self.socket.listen().await;
            let listener =
                listener.inspect_err(|error| tracing::warn!("cannot take callbacks: {error}")).ok()?;
            self.task = Some(AbortOnDropHandle::new(tokio::spawn(listen(listener, Arc::clone(&self.turn)))));
        }
        let socket = serde_json::to_string(&self.socket).ok()?;
        let tag = attempt.launch.env.get(tree::TAG).unwrap_or_default();
        Some(McpServer {
            name: callback::SERVER.into(),
            command,
            args: vec!["mcp".into(), "--job".into()],
            env: Vars::from_iter([(SOCKET, &*socket), (TOKEN, &self.token), (tree::TAG, tag)]),
        })
    }

    /// Lets calls in, for as long as the receiver lives.
    pub fn admit_calls(&self) -> mpsc::UnboundedReceiver<PendingCall> {
        let (calls, receiver) = mpsc::unbounded_channel();
        *self.turn.lock() = Some((self.token.clone(), calls));
        receiver
    }

    /// Takes the socket away. That must happen before another keeper can make its own in the same place.
    pub async fn close(&mut self) {
        if let Some(task) = self.task.take() {
            task.abort();
            let _ = task.await;
        }
    }
}

/// The worker's side: makes one call to the keeper that `env` names. Dropping this withdraws a question.
pub async fn call(env: &Vars, call: Callback) -> CallbackResponse {
    call.check().map_err(|error| error.to_string())?;
    let socket = env.get(SOCKET).and_then(|json| serde_json::from_str::<Socket>(json).ok());
    let (socket, token) = socket.zip(env.get(TOKEN)).ok_or("only the worker of a job can call this")?;
    let exchange = async {
        let mut lines = socket.connect_raw().await?;
        lines.send(CallbackRequest { token: token.to_owned(), call }).await?;
        lines.receive().await
    };
    let unreachable = |error| Err(format!("Laneway cannot be reached ({error}); go on without it"));
    exchange.await.unwrap_or_else(unreachable)
}

async fn listen(mut listener: Listener, turn: Arc<Mutex<Option<TurnCalls>>>) {
    let mut clients = JoinSet::new();
    while let Some(new_client) = listener.accept().await {
        let lines = new_client.without_proof(limits::CALLBACK_BYTES + 256);
        while clients.try_join_next().is_some() {}
        clients.spawn(serve(lines, Arc::clone(&turn)));
    }
    clients.join_all().await;
}

async fn serve(mut lines: JsonSocket, turn: Arc<Mutex<Option<TurnCalls>>>) -> Option<()> {
    let CallbackRequest { token, call } = timeout(REQUEST_TIME, lines.receive()).await.ok()?.ok()?;
    let (reply, response) = oneshot::channel();
    let calls = turn.lock().clone().filter(|(ours, _)| *ours == token);
    // A reply that nobody takes must be dropped here, which ends the wait below.
    match calls {
        Some((_, calls)) => _ = calls.send((call, reply)),
        None => drop(reply),
    }
    let response = tokio::select! {
        response = response => response.unwrap_or_else(|_| Err("this token belongs to no running job".into())),
        _ = lines.next() => return None,
    };
    lines.send(response).await.ok()
}

fn new_token() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

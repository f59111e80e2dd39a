//! Serves the supervisor to connections. Each request runs by itself, so a long wait delays no other.

mod catalogue;
mod person;

use std::{
    collections::{HashMap, HashSet},
    panic::AssertUnwindSafe,
    sync::Arc,
};

use futures_util::{FutureExt, SinkExt, StreamExt};
use laneway_actors::{Supervisor, now};
use laneway_core::{
    Error, base::caller::Caller, model::origin::Origin, ports::Host, prompt::notice, view::JobView,
};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    sync::{mpsc, watch},
    task::{AbortHandle, JoinSet},
};
use tokio_util::codec::{Framed, LinesCodec};

use self::catalogue::Subscription;
use crate::{
    frames::Frames,
    host::{Approval, Briefing, Ending, HostRequest, JobBrief},
    panel::{Panel, PanelRequest},
    protocol::{Numbered, Outcome, Refusal, Request},
    remote_host::{NoticeHold, RemoteHost},
    tools,
};

/// The daemon's side of every connection.
pub struct Server {
    supervisor: Supervisor,
    clients: watch::Sender<usize>,
    stopping: watch::Sender<bool>,
}

struct Connection {
    server: Arc<Server>,
    host: Arc<RemoteHost>,
    origin: Origin,
    sessions: Mutex<HashSet<String>>,
    subscription: tokio::sync::Mutex<Option<Subscription>>,
}

pub(crate) type Answer = Result<Box<RawValue>, Error>;

/// Enough of a request to answer it, even if the rest makes no sense.
#[derive(Deserialize)]
struct Head {
    id: u64,
    method: String,
}

impl Server {
    /// A server of `supervisor`.
    pub fn new(supervisor: Supervisor) -> Arc<Self> {
        let (clients, stopping) = Default::default();
        Arc::new(Self { supervisor, clients, stopping })
    }

    /// How many clients are connected, now and as it changes.
    pub fn clients(&self) -> watch::Receiver<usize> {
        self.clients.subscribe()
    }

    /// Answers nothing more. Clients ask the next daemon once their connections have closed.
    pub fn stop(&self) {
        self.stopping.send_replace(true);
    }

    /// Resolves once [`Self::stop`] was called, or a client has asked for that.
    pub async fn stopping(&self) {
        let _ = self.stopping.subscribe().wait_for(|stopping| *stopping).await;
    }

    /// Serves a client that has been admitted, until it goes.
    pub async fn serve(self: Arc<Self>, lines: Framed<impl AsyncRead + AsyncWrite, LinesCodec>) {
        self.clients.send_modify(|clients| *clients += 1);
        let (mut sink, mut stream) = lines.map_codec(Frames).split();
        let (outbox, mut outgoing) = mpsc::unbounded_channel();
        let host = Arc::new(RemoteHost::new(outbox));
        let mut reader =
            Reader { server: &self, host, connection: None, tasks: JoinSet::new(), open: HashMap::new() };
        let read = async {
            while let Some(Ok(line)) = stream.next().await {
                match line {
                    Ok(line) => reader.accept(&line).await,
                    Err(problem) => reader.refuse(0, problem),
                }
            }
        };
        let write = async {
            while sink.send(outgoing.recv().await?).await.is_ok() {}
            Some(())
        };
        tokio::select! {
            biased;
            _ = write => {}
            () = read => {}
        }
        reader.close().await;
        self.clients.send_modify(|clients| *clients -= 1);
    }

    fn reply(&self, host: &RemoteHost, id: u64, answer: Answer) {
        if !*self.stopping.borrow() {
            let body = answer.map_or_else(|error| Outcome::Error(Refusal::from(error)), Outcome::Result);
            host.send(&Numbered { id, body });
        }
    }
}

/// Turns one connection's lines into tasks.
struct Reader<'a> {
    server: &'a Arc<Server>,
    host: Arc<RemoteHost>,
    /// Set by `hello`.
    connection: Option<Arc<Connection>>,
    tasks: JoinSet<()>,
    open: HashMap<u64, AbortHandle>,
}

impl Reader<'_> {
    async fn accept(&mut self, line: &str) {
        let head = serde_json::from_str::<Head>(line);
        let id = head.as_ref().map_or(0, |head| head.id);
        let accepted = match head {
            Ok(head) if head.method.starts_with("host.") => {
                serde_json::from_str(line).map(|r| self.for_host(id, r))
            }
            Ok(head) if head.method.starts_with("panel.") => serde_json::from_str(line).map(|request| {
                self.spawn(id, None, async |connection| connection.answer_panel(request).await)
            }),
            Ok(_) => match serde_json::from_str(line) {
                Ok(request) => Ok(self.for_person(id, request).await),
                Err(error) => Err(error),
            },
            Err(error) => Err(error),
        };
        match accepted {
            Ok(Some(())) => {}
            Ok(None) => self.refuse(id, "send `hello` first".into()),
            Err(error) => {
                self.refuse(id, format!("this is not a request that this version of Laneway knows: {error}"))
            }
        }
    }

    async fn for_person(&mut self, id: u64, request: Request) -> Option<()> {
        match request {
            Request::Hello { cwd, env, quiet } if self.connection.is_none() => {
                if !quiet {
                    self.server.supervisor.meet(&env).await;
                }
                let origin = Origin { caller: Caller::Person, cwd, env: env.into() };
                let (server, host) = (Arc::clone(self.server), Arc::clone(&self.host));
                let (sessions, subscription) = Default::default();
                self.connection = Some(Arc::new(Connection { server, host, origin, sessions, subscription }));
                self.server.reply(&self.host, id, json(()));
            }
            Request::Stop => self.server.stop(),
            request => self.spawn(id, None, async |connection| connection.answer_person(request).await)?,
        }
        Some(())
    }

    fn for_host(&mut self, id: u64, request: HostRequest) -> Option<()> {
        match request {
            // These are done in line: the host may be gone right after.
            HostRequest::Answer { call, value } => self.host.answer(call, value),
            HostRequest::Abandon { request } => {
                self.open.remove(&request.into()).iter().for_each(AbortHandle::abort)
            }
            // This is done in line too, so that it holds for the first notice.
            HostRequest::ConfirmsNotices => self.host.forgo_keeping_notices(),
            HostRequest::Read { session, notices } => {
                let supervisor = self.connection.as_ref()?.server.supervisor.clone();
                tokio::spawn(async move { supervisor.confirm_notices(&session, &notices).await });
            }
            HostRequest::Catalogue => {
                let connection = Arc::clone(self.connection.as_ref()?);
                self.tasks.spawn(async move { connection.publish_catalogue(id).await });
                return Some(());
            }
            request => {
                let notice_hold = if let HostRequest::Tool(call) = &request {
                    Some(self.host.notice_hold(call))
                } else {
                    None
                };
                return self.spawn(id, notice_hold, async |connection| connection.answer_host(request).await);
            }
        }
        self.server.reply(&self.host, id, json(()));
        Some(())
    }

    fn spawn<F>(
        &mut self,
        id: u64,
        notice_hold: Option<NoticeHold>,
        answer: impl FnOnce(Arc<Connection>) -> F,
    ) -> Option<()>
    where
        F: Future<Output = Answer> + Send + 'static,
    {
        let connection = Arc::clone(self.connection.as_ref()?);
        let answer = answer(Arc::clone(&connection));
        while self.tasks.try_join_next().is_some() {}
        if self.open.len() > 2 * self.tasks.len() {
            self.open.retain(|_, task| !task.is_finished());
        }
        let task = self.tasks.spawn(async move {
            match AssertUnwindSafe(answer).catch_unwind().await {
                Ok(answer) => connection.server.reply(&connection.host, id, answer),
                // Its client would wait for ever.
                Err(_) => {
                    let message = "the daemon panicked on this request, which is a bug in Laneway; see daemon.log in the home";
                    let body = Outcome::<()>::Error(Refusal { message: message.into(), usage: false });
                    connection.host.send(&Numbered { id, body });
                }
            }
            drop(notice_hold);
        });
        self.open.insert(id, task);
        Some(())
    }

    fn refuse(&self, id: u64, message: String) {
        self.server.reply(&self.host, id, Err(Error::Usage(message)));
    }

    async fn close(mut self) {
        self.tasks.shutdown().await;
        let sessions = self.connection.map(|connection| connection.sessions.lock().clone());
        let host: Arc<dyn Host> = self.host;
        for session in sessions.unwrap_or_default() {
            let _ = self.server.supervisor.detach(&session, &host).await;
        }
    }
}

impl Connection {
    async fn answer_host(&self, request: HostRequest) -> Answer {
        let supervisor = &self.server.supervisor;
        let host: Arc<dyn Host> = self.host.clone();
        let origin = |caller: crate::host::Caller| {
            supervisor.model_origin(caller.into(), Arc::clone(&self.origin.env))
        };
        match request {
            HostRequest::Attach { session } => {
                self.sessions.lock().insert(session.clone());
                supervisor.attach(&session, host).await?;
                let brief = |job| JobBrief::from(&JobView::brief(job, now()));
                json(supervisor.open_jobs(&session)?.iter().map(brief).collect::<Vec<_>>())
            }
            HostRequest::Detach { session } => {
                self.sessions.lock().remove(&session);
                json(supervisor.detach(&session, &host).await?)
            }
            HostRequest::Tool(call) => {
                let reply = tools::run(supervisor, &self.host, origin(call.caller.clone()), call).await;
                // The call may have changed the lanes, and the model's next step must show that.
                self.push_edited_catalogue().await;
                json(reply)
            }
            HostRequest::Ended { job } => {
                let job = supervisor.wait_for_end(job.parse()?).await?;
                json(Ending { status: job.status, text: tools::render_job(&job) })
            }
            HostRequest::Cancel { job } => {
                json(supervisor.cancel(&self.origin.caller, job.parse()?).await.map(drop)?)
            }
            HostRequest::Rebrief { session } => json(notice::rebrief(&supervisor.open_jobs(&session)?)),
            HostRequest::Briefing(caller) => {
                let origin = origin(caller);
                let briefing = Briefing::from(supervisor.briefing(&origin).await?);
                json(Briefing { is_excluded: supervisor.reader(&origin).is_err(), ..briefing })
            }
            HostRequest::Approval { caller, needs, what, request_id } => {
                json(Approval::from(supervisor.approval(&origin(caller), needs, &what, &request_id).await?))
            }
            HostRequest::Nudge { caller, nudge } => json(supervisor.nudge(&origin(caller), nudge).await?),
            HostRequest::Catalogue
            | HostRequest::ConfirmsNotices
            | HostRequest::Read { .. }
            | HostRequest::Answer { .. }
            | HostRequest::Abandon { .. } => json(()),
        }
    }

    async fn answer_panel(&self, request: PanelRequest) -> Answer {
        Panel { supervisor: &self.server.supervisor, origin: &self.origin }.answer(request).await
    }
}

pub(crate) fn json(value: impl Serialize) -> Answer {
    to_raw_value(&value)
        .map_err(|error| Error::Usage(format!("the answer cannot be written as JSON: {error}")))
}

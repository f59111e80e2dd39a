//! Answers one connection's requests.

use std::{
    collections::HashSet,
    sync::{Arc, OnceLock},
};

use laneway_core::{
    Error, Result,
    api::{self, ListOpenJobs, Operation, WaitForEnd},
    model::Origin,
    ports::Host,
};
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::{Value, value::RawValue};
use tokio_util::task::JoinMap;

use super::{Server, catalogue::Subscription};
use crate::{
    host::*,
    page::{Page, ReadableDiff, Watch},
    protocol::*,
    tools,
};

pub(super) struct Connection {
    pub server: Arc<Server>,
    pub host: Arc<ConnectedHost>,
    pub subscription: tokio::sync::Mutex<Option<Subscription>>,
    /// The origin of the client's own requests, which `hello` gives.
    person: OnceLock<Origin>,
    sessions: Mutex<HashSet<String>>,
}

type Json = Result<Box<RawValue>>;

impl Connection {
    pub fn new(server: Arc<Server>, host: ConnectedHost) -> Arc<Self> {
        let (subscription, person, sessions) = Default::default();
        Arc::new(Self { server, host: host.into(), subscription, person, sessions })
    }

    /// Answers a line, or adds the task that will to `tasks`.
    pub async fn handle_line(self: &Arc<Self>, line: &str, tasks: &mut JoinMap<u64, ()>) {
        let (id, started) = match serde_json::from_str::<Request>(line) {
            Ok(request) => (request.id, self.start(request, tasks).await),
            Err(error) => {
                let id = serde_json::from_str::<Value>(line).ok().and_then(|line| line["id"].as_u64());
                (id.unwrap_or(0), Err(unknown_request_error(error)))
            }
        };
        if let Err(error) = started {
            self.refuse(id, error);
        }
    }

    /// What must hold before the next line is read, or before the client goes, is done here. The rest gets a task.
    async fn start(self: &Arc<Self>, request: Request, tasks: &mut JoinMap<u64, ()>) -> Result<()> {
        let Request { id, method, params, envelope } = request;
        let (this, supervisor) = (Arc::clone(self), &self.server.supervisor);
        // Core decides which operations a page or a session may call. The connection itself is its client's alone.
        let is_clients = matches!(&*method, Hello::METHOD | Status::METHOD | Stop::METHOD)
            || (method.starts_with("host.") && method != CallTool::METHOD);
        if is_clients && envelope.from.is_some() {
            return Err(Error::Forbidden(format!("a page or a session cannot send `{method}`")));
        }
        match &*method {
            Hello::METHOD => {
                let Hello { cwd, env, wake_no_jobs } = parse(params)?;
                let person = Origin::person(cwd, env.into());
                self.person.set(person).map_err(|_| Error::Usage("`hello` is sent only once".into()))?;
                if !wake_no_jobs {
                    supervisor.resume_jobs(&self.person()?.env).await;
                }
            }
            Stop::METHOD => self.server.stopping.cancel(),
            AnswerCommand::METHOD => self.host.answer(parse(params)?),
            Abandon::METHOD => _ = tasks.abort(&parse::<Abandon>(params)?.request),
            EnableNoticeConfirmation::METHOD => self.host.expect_confirmations(),
            ConfirmNotices::METHOD => {
                let ConfirmNotices { session, notices } = parse(params)?;
                supervisor.confirm_notices(&session, &notices).await?;
            }
            GetCatalogue::METHOD => {
                let env = Arc::clone(&self.person()?.env);
                tasks.spawn(id, async move { this.stream_catalogue(id, &env).await });
                return Ok(());
            }
            CallTool::METHOD => {
                let (call, origin) = (parse(params)?, self.origin(envelope)?);
                let hold = self.host.hold_notices(id, &origin);
                tasks.spawn(id, async move {
                    let reply = tools::run(&this.server.supervisor, &hold, &origin, call).await;
                    // The call may have changed the lanes, and the model's next step must show that.
                    this.push_edited_catalogue(&origin.env).await;
                    this.reply(id, output::<CallTool>(reply));
                });
                return Ok(());
            }
            _ => {
                let origin = self.origin(envelope)?;
                tasks.spawn(id, async move { this.reply(id, this.answer(&origin, &method, params).await) });
                return Ok(());
            }
        }
        self.reply(id, json(()));
        Ok(())
    }

    async fn answer(&self, origin: &Origin, method: &str, params: Option<Value>) -> Json {
        let supervisor = &self.server.supervisor;
        let (host, page): (Arc<dyn Host>, _) = (self.host.clone(), Page { supervisor, origin });
        macro_rules! call_operation {
            ($([$($name:ident),* $(,)?]),*) => {
                match method {
                    $($(api::$name::NAME => json(Box::pin(supervisor.call(origin, parse::<api::$name>(params)?)).await?),)*)*
                    _ => Err(unknown_request_error(format!("unknown variant `{method}`"))),
                }
            };
        }
        match method {
            Status::METHOD => output::<Status>(DaemonStatus {
                pid: std::process::id(),
                version: env!("CARGO_PKG_VERSION").into(),
                open_jobs: supervisor.open_count()?,
                clients: *self.server.clients.borrow(),
            }),
            AttachSession::METHOD => {
                let AttachSession { session } = parse(params)?;
                self.sessions.lock().insert(session.clone());
                supervisor.attach_host(&session, host).await?;
                let jobs = supervisor.call(origin, ListOpenJobs { session }).await?;
                output::<AttachSession>(jobs.iter().map(JobListEntry::from).collect())
            }
            DetachSession::METHOD => {
                let DetachSession { session } = parse(params)?;
                self.sessions.lock().remove(&session);
                output::<DetachSession>(supervisor.detach_host(&session, &host).await?)
            }
            WaitForEnding::METHOD => {
                let WaitForEnding { job } = parse(params)?;
                let job = supervisor.call(origin, WaitForEnd { job }).await?;
                output::<WaitForEnding>(JobEnding { status: job.status, text: tools::render::job(&job) })
            }
            Watch::METHOD => output::<Watch>(page.watch(parse(params)?).await),
            ReadableDiff::METHOD => output::<ReadableDiff>(page.diff(parse(params)?).await?),
            _ => laneway_core::with_operations!(call_operation),
        }
    }

    fn person(&self) -> Result<&Origin> {
        self.person.get().ok_or_else(|| Error::Usage("send `hello` first".into()))
    }

    fn origin(&self, Envelope { request_id, from }: Envelope) -> Result<Origin> {
        let (supervisor, person) = (&self.server.supervisor, self.person()?);
        let origin = match from {
            None => person.clone(),
            Some(OnBehalfOf::Session(session)) => supervisor.session_origin(session, Arc::clone(&person.env)),
            Some(OnBehalfOf::Page(place)) => Page { supervisor, origin: person }.origin_at(place.as_ref())?,
        };
        Ok(Origin { request_id, ..origin })
    }

    pub fn reply(&self, id: u64, answer: Json) {
        match answer {
            Ok(result) => self.respond(&Response { id: Some(id), result: Some(result), error: None }),
            Err(error) => self.refuse(id, error),
        }
    }

    pub fn refuse(&self, id: u64, refusal: impl Into<Refusal>) {
        self.respond(&Response { id: Some(id), result: None, error: Some(refusal.into()) });
    }

    fn respond(&self, response: &Response) {
        if !self.server.stopping.is_cancelled() {
            self.host.send(response);
        }
    }

    pub async fn detach_sessions(&self) {
        let (host, sessions): (Arc<dyn Host>, _) = (self.host.clone(), self.sessions.lock().clone());
        for session in sessions {
            let _ = self.server.supervisor.detach_host(&session, &host).await;
        }
    }
}

fn parse<M: Method>(params: Option<Value>) -> Result<M> {
    let params = params.unwrap_or_else(|| serde_json::json!({}));
    serde_json::from_value(params).map_err(|error| Error::Usage(error.to_string()))
}

fn unknown_request_error(reason: impl std::fmt::Display) -> Error {
    Error::Usage(format!("this is not a request that this version of Laneway knows: {reason}"))
}

/// The result of the method `M`, which must have the type that its clients expect.
pub(super) fn output<M: Method>(result: M::Output) -> Json {
    json(result)
}

pub(crate) fn json(value: impl Serialize) -> Json {
    serde_json::value::to_raw_value(&value)
        .map_err(|error| Error::Usage(format!("the answer cannot be written as JSON: {error}")))
}

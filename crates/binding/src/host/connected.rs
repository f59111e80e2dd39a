//! Core's `Host` port, over a connection.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use async_trait::async_trait;
use laneway_core::{
    JobId,
    model::{Consent, ConsentQuestion, Notice, Origin, Route},
    ports::{Host, HostAway, Subagent, SubagentEnd},
};
use parking_lot::Mutex;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use tokio::{
    sync::{mpsc::UnboundedSender, oneshot, watch},
    time::Instant,
};

use super::{AnswerCommand, Command, HostModel, ModelAvailability, SubagentOutcome};

/// How long a host's word on a route holds.
const AVAILABILITY_TTL: Duration = Duration::from_mins(1);

pub(crate) struct ConnectedHost {
    outbox: UnboundedSender<String>,
    calls: Mutex<OpenCalls>,
    confirms_notices: AtomicBool,
    /// The tool calls that have no reply yet, by the id of their request.
    notice_holds: watch::Sender<HashMap<u64, HeldNotices>>,
    model_availability: Mutex<HashMap<HostModel, (Instant, Option<String>)>>,
}

#[derive(Default)]
struct OpenCalls {
    last: u32,
    open: HashMap<u32, oneshot::Sender<Value>>,
}

/// Holds notices back for as long as it lives, so that none overtakes a reply that covers it.
pub(crate) struct NoticeHold {
    host: Arc<ConnectedHost>,
    request: u64,
}

enum HeldNotices {
    /// The call does not know its job yet.
    Session(String),
    Job(JobId),
}

/// Withdraws a command that nobody waits for any more.
struct OpenCall<'a> {
    host: &'a ConnectedHost,
    call: u32,
}

impl ConnectedHost {
    pub fn new(outbox: UnboundedSender<String>) -> Self {
        let (calls, confirms_notices, notice_holds, model_availability) = Default::default();
        Self { outbox, calls, confirms_notices, notice_holds, model_availability }
    }

    pub fn send(&self, message: &impl Serialize) {
        match serde_json::to_string(message) {
            Ok(line) => drop(self.outbox.send(line)),
            Err(error) => tracing::error!("cannot encode a message: {error}"),
        }
    }

    pub fn expect_confirmations(&self) {
        self.confirms_notices.store(true, Ordering::Relaxed);
    }

    pub fn answer(&self, AnswerCommand { call, value }: AnswerCommand) {
        if let Some(waiting) = self.calls.lock().open.remove(&call) {
            let _ = waiting.send(value);
        }
    }

    pub fn hold_notices(self: &Arc<Self>, request: u64, origin: &Origin) -> NoticeHold {
        let hold = NoticeHold { host: Arc::clone(self), request };
        hold.set(HeldNotices::Session(origin.caller.host_session().unwrap_or_default().to_owned()));
        hold
    }

    /// Sends a command that is answered with true once it is done.
    async fn carry_out(&self, command: impl FnOnce(u32) -> Command) -> Result<(), HostAway> {
        if self.call(command).await? { Ok(()) } else { Err(HostAway) }
    }

    async fn call<T: DeserializeOwned>(&self, command: impl FnOnce(u32) -> Command) -> Result<T, HostAway> {
        let (waiting, answer) = oneshot::channel();
        let call = {
            let mut calls = self.calls.lock();
            let call = calls.last.wrapping_add(1);
            calls.last = call;
            calls.open.insert(call, waiting);
            call
        };
        let _open = OpenCall { host: self, call };
        self.send(&command(call));
        tokio::select! {
            biased;
            answer = answer => answer.ok().and_then(|value| serde_json::from_value(value).ok()).ok_or(HostAway),
            () = self.outbox.closed() => Err(HostAway),
        }
    }
}

#[async_trait]
impl Host for ConnectedHost {
    async fn deliver(&self, notice: &Notice) -> Result<(), HostAway> {
        let covers = |held: &HeldNotices| match held {
            HeldNotices::Session(session) => *session == notice.owner,
            HeldNotices::Job(job) => notice.job.is_some_and(|(about, _)| about == *job),
        };
        let _ = self.notice_holds.subscribe().wait_for(|holds| !holds.values().any(covers)).await;
        let Notice { id, owner: session, job, summary, text, .. } = notice.clone();
        let job = job.map(|(id, _)| id.to_string()).unwrap_or_default();
        self.carry_out(|call| Command::Deliver { call, session, id, job, summary, text }).await
    }

    fn keeps_notices(&self) -> bool {
        !self.confirms_notices.load(Ordering::Relaxed)
    }

    async fn ask(&self, session: &str, question: &ConsentQuestion) -> Option<bool> {
        let (header, yes) = match question.consent {
            Consent::Directory => ("Directory", "Allow this directory"),
            Consent::Quota => ("Plan quota", "Use the remaining quota"),
            Consent::Budget => ("Budget", "Go on past the budget"),
            Consent::Credits => ("Paid credits", "Spend paid credits"),
        };
        let ask = |call| Command::Ask {
            call,
            session: session.to_owned(),
            header: header.to_owned(),
            question: question.text.clone(),
            yes: yes.to_owned(),
            no: "Cancel the job".to_owned(),
        };
        self.call(ask).await.ok()
    }

    async fn wait_until_idle(&self, session: &str) -> Result<(), HostAway> {
        self.carry_out(|call| Command::WaitUntilIdle { call, session: session.to_owned() }).await
    }

    async fn why_route_unusable(&self, route: &Route) -> Result<Option<String>, HostAway> {
        let Some(model) = HostModel::of(route) else { return Ok(None) };
        self.model_availability.lock().retain(|_, (at, _)| at.elapsed() < AVAILABILITY_TTL);
        if let Some((_, problem)) = self.model_availability.lock().get(&model) {
            return Ok(problem.clone());
        }
        let ModelAvailability { problem } =
            self.call(|call| Command::CheckModel { call, model: model.clone() }).await?;
        self.model_availability.lock().insert(model, (Instant::now(), problem.clone()));
        Ok(problem)
    }

    async fn run_subagent(&self, subagent: &Subagent) -> Result<Option<SubagentEnd>, HostAway> {
        let SubagentOutcome { turn } =
            self.call(|call| Command::Run { call, subagent: subagent.into() }).await?;
        Ok(turn.map(SubagentEnd::from))
    }

    async fn steer_subagent(&self, subagent: &Subagent, id: &str, text: &str) -> Result<bool, HostAway> {
        let session = subagent.session.clone();
        self.call(|call| Command::Steer { call, session, id: id.to_owned(), text: text.to_owned() }).await
    }

    async fn interrupt_subagent(&self, subagent: &Subagent) -> Result<(), HostAway> {
        self.carry_out(|call| Command::Interrupt { call, session: subagent.session.clone() }).await
    }
}

impl NoticeHold {
    /// Lets the notices of other jobs pass, since a call's wait for this one can be long.
    pub fn narrow_to(&self, job: JobId) {
        self.set(HeldNotices::Job(job));
    }

    fn set(&self, held: HeldNotices) {
        self.host.notice_holds.send_modify(|holds| drop(holds.insert(self.request, held)));
    }
}

impl Drop for NoticeHold {
    fn drop(&mut self) {
        self.host.notice_holds.send_modify(|holds| drop(holds.remove(&self.request)));
    }
}

impl Drop for OpenCall<'_> {
    fn drop(&mut self) {
        if self.host.calls.lock().open.remove(&self.call).is_some() {
            self.host.send(&Command::Withdraw { call: self.call });
        }
    }
}

//! Core's `Host` port, over a connection.

use std::collections::{HashMap, HashSet};

use async_trait::async_trait;
use laneway_core::{
    JobId, Status,
    notice::{Notice, Question},
    ports::{Host, HostAway, Subagent, SubagentEnd},
    quota::Consent,
    view::JobView,
};
use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::{mpsc::UnboundedSender, oneshot, watch};

use crate::host::Command;

pub(crate) struct RemoteHost {
    outbox: UnboundedSender<String>,
    calls: Mutex<Calls>,
    /// The tool calls whose replies may say what a notice would, by request id.
    hushes: watch::Sender<HashMap<String, Hushed>>,
    /// What such replies have said.
    told: Mutex<HashSet<(JobId, Status)>>,
}

#[derive(Default)]
struct Calls {
    last: u32,
    open: HashMap<u32, oneshot::Sender<Option<bool>>>,
}

/// Holds notices back for as long as it lives.
pub(crate) struct Hush<'a> {
    host: &'a RemoteHost,
    request_id: &'a str,
}

enum Hushed {
    /// The call does not know its job yet.
    Session(String),
    Job(JobId),
}

/// Withdraws a command that nobody waits for any more.
struct OpenCall<'a> {
    host: &'a RemoteHost,
    call: u32,
}

impl RemoteHost {
    pub fn new(outbox: UnboundedSender<String>) -> Self {
        Self { outbox, calls: Mutex::default(), hushes: watch::Sender::default(), told: Mutex::default() }
    }

    pub fn send(&self, message: &impl Serialize) {
        match serde_json::to_string(message) {
            Ok(line) => drop(self.outbox.send(line)),
            Err(error) => tracing::error!("cannot encode a message: {error}"),
        }
    }

    pub fn answer(&self, call: u32, value: Option<bool>) {
        if let Some(waiting) = self.calls.lock().open.remove(&call) {
            let _ = waiting.send(value);
        }
    }

    pub fn hush<'a>(&'a self, request_id: &'a str, session: &str) -> Hush<'a> {
        let hush = Hush { host: self, request_id };
        hush.cover(Hushed::Session(session.to_owned()));
        hush
    }

    async fn call(&self, command: impl FnOnce(u32) -> Command) -> Option<bool> {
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
            answer = answer => answer.ok()?,
            () = self.outbox.closed() => None,
        }
    }
}

#[async_trait]
impl Host for RemoteHost {
    async fn deliver(&self, notice: &Notice) -> Result<(), HostAway> {
        let covers = |hushed: &Hushed| match hushed {
            Hushed::Session(session) => *session == notice.owner,
            Hushed::Job(job) => notice.job.is_some_and(|(about, _)| about == *job),
        };
        let _ = self.hushes.subscribe().wait_for(|hushes| !hushes.values().any(covers)).await;
        if notice.job.is_some_and(|job| self.told.lock().remove(&job)) {
            return Ok(());
        }
        let Notice { id, owner: session, job, summary, text, .. } = notice.clone();
        let taken = self
            .call(|call| Command::Deliver {
                call,
                session,
                id,
                job: job.map(|(id, _)| id.to_string()).unwrap_or_default(),
                summary,
                text,
            })
            .await;
        if taken == Some(true) { Ok(()) } else { Err(HostAway) }
    }

    async fn ask(&self, session: &str, question: &Question) -> Option<bool> {
        let (header, yes) = match question.consent {
            Consent::Directory => ("Directory", "Allow this directory"),
            Consent::Quota => ("Plan quota", "Use the remaining quota"),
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
        self.call(ask).await
    }

    async fn idle(&self, _: &str) -> Result<(), HostAway> {
        Err(HostAway)
    }

    async fn resolve(&self, _: &laneway_core::ladder::Route) -> Result<Option<String>, HostAway> {
        Err(HostAway)
    }

    async fn run_subagent(&self, _: &Subagent) -> Result<Option<SubagentEnd>, HostAway> {
        Err(HostAway)
    }

    async fn steer_subagent(&self, _: &Subagent, _: &str, _: &str) -> Result<bool, HostAway> {
        Err(HostAway)
    }

    async fn interrupt_subagent(&self, _: &Subagent) -> Result<(), HostAway> {
        Err(HostAway)
    }
}

impl Hush<'_> {
    /// Lets the notices of other jobs pass, since the wait for this one can be long.
    pub fn narrow_to(&self, job: JobId) {
        self.cover(Hushed::Job(job));
    }

    /// The session is about to read `job`'s state in a reply, so it needs no notice of the same.
    pub fn has_told(self, job: &JobView) {
        if job.ended || job.note.is_some() {
            self.host.told.lock().insert((job.id, job.status));
        }
    }

    fn cover(&self, hushed: Hushed) {
        self.host.hushes.send_modify(|hushes| drop(hushes.insert(self.request_id.to_owned(), hushed)));
    }
}

impl Drop for Hush<'_> {
    fn drop(&mut self) {
        self.host.hushes.send_modify(|hushes| drop(hushes.remove(self.request_id)));
    }
}

impl Drop for OpenCall<'_> {
    fn drop(&mut self) {
        if self.host.calls.lock().open.remove(&self.call).is_some() {
            self.host.send(&Command::Withdraw { call: self.call });
        }
    }
}

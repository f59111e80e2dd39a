//! The way to the Inbox actors.

use std::sync::Arc;

use laneway_core::{
    JobId, LaneId, Result,
    api::DrainedReports,
    model::{ChildReport, Nudge},
};

use super::{DrainRequest, InboxActor, Message, PostedReport};
use crate::{
    shared::Hosts,
    tree::registry::{RegistryHandle, Reply},
};

#[derive(Clone)]
pub(crate) struct InboxHandle {
    pub address: RegistryHandle<InboxActor>,
    pub hosts: Arc<Hosts>,
}

impl InboxHandle {
    /// Tells a session's inbox that it has a new notice or report, if there is a host to take it.
    pub fn notify(&self, session: &str) {
        if self.hosts.get(session).is_some() {
            let (this, session) = (self.clone(), session.to_owned());
            tokio::spawn(async move { this.recheck(&session).await });
        }
    }

    /// Has an inbox look at its notices and its host.
    pub async fn recheck(&self, session: &str) -> Result<()> {
        self.ask(session, |reply| Message::Recheck(Some(reply))).await
    }

    pub async fn confirm(&self, session: &str, notices: &[String]) -> Result<()> {
        self.ask(session, |reply| Message::ConfirmNotices(notices.to_vec(), reply)).await
    }

    pub async fn ask_consent_again(&self, session: &str, job: JobId) -> Result<()> {
        self.ask(session, |reply| Message::AskConsentAgain(job, reply)).await
    }

    pub async fn opt_in(&self, session: &str, is_on: bool) -> Result<()> {
        self.ask(session, |reply| Message::LadderOptIn(is_on, reply)).await
    }

    pub async fn nudge(&self, session: &str, nudge: Nudge) -> Result<Option<&'static str>> {
        self.ask(session, |reply| Message::Nudge(nudge, reply)).await
    }

    /// Takes in a report from `child`, once for each `request`, and gives its id.
    pub async fn post(&self, child: &LaneId, report: &ChildReport, request: &str) -> Result<String> {
        let post = |reply| PostedReport {
            report: report.clone(),
            child: child.clone(),
            request: request.into(),
            reply,
        };
        self.ask(&report.owner, |reply| Message::Post(post(reply).into())).await
    }

    pub async fn peek(&self, session: &str) -> Result<Vec<ChildReport>> {
        self.ask(session, Message::Peek).await
    }

    pub async fn drain(&self, session: &str, request: DrainRequest) -> Result<DrainedReports> {
        self.ask(session, |reply| Message::Drain(request.clone(), reply)).await
    }

    async fn ask<T>(&self, session: &str, request: impl Fn(Reply<T>) -> Message) -> Result<T> {
        self.address.ask(&session.to_owned(), request).await
    }
}

//! A host that passes everything to the test, and answers as the test says.

use std::sync::Arc;

use async_trait::async_trait;
use laneway_core::{
    Authority, Failure, FailureKind,
    base::Session as Facts,
    model::{ConsentQuestion, Notice, Origin, Outcome, Route},
    ports::{Host, HostAway, Subagent, SubagentEnd},
};
use tokio::sync::{
    mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel},
    oneshot, watch,
};

use crate::rig::{Rig, soon};

/// The session `s`, with its host.
pub struct Session {
    pub host: Arc<dyn Host>,
    pub notices: UnboundedReceiver<(Notice, oneshot::Sender<()>)>,
    pub is_idle: watch::Sender<bool>,
    /// What its subagents were told during their turns. An interrupt is `None`.
    pub orders: UnboundedReceiver<Option<String>>,
    pub questions: UnboundedReceiver<(ConsentQuestion, oneshot::Sender<bool>)>,
    subagents: UnboundedReceiver<Run>,
}

/// The test's hold on one attempt of a subagent.
pub struct Run {
    pub subagent: Subagent,
    end: oneshot::Sender<Option<SubagentEnd>>,
}

struct Relay {
    notices: UnboundedSender<(Notice, oneshot::Sender<()>)>,
    is_idle: watch::Receiver<bool>,
    orders: UnboundedSender<Option<String>>,
    questions: UnboundedSender<(ConsentQuestion, oneshot::Sender<bool>)>,
    subagents: UnboundedSender<Run>,
}

/// The origin of a call from the session `id`, whose workspace is the rig's project.
pub fn origin(rig: &Rig, id: &str, authority: Authority) -> Origin {
    let facts = Facts { id: id.into(), authority, workspace: rig.project(), ..Facts::default() };
    rig.supervisor.session_origin(facts, rig.origin.env.clone())
}

impl Session {
    pub async fn attach(rig: &Rig) -> Self {
        let (notices, orders, questions, subagents) =
            (unbounded_channel(), unbounded_channel(), unbounded_channel(), unbounded_channel());
        let (is_idle, idleness) = watch::channel(false);
        let relay = Relay {
            notices: notices.0,
            is_idle: idleness,
            orders: orders.0,
            questions: questions.0,
            subagents: subagents.0,
        };
        let host: Arc<dyn Host> = Arc::new(relay);
        rig.supervisor.attach_host("s", host.clone()).await.unwrap();
        Self {
            host,
            notices: notices.1,
            is_idle,
            orders: orders.1,
            questions: questions.1,
            subagents: subagents.1,
        }
    }

    pub async fn take(&mut self) -> Notice {
        let (notice, acknowledge) = soon(self.notices.recv()).await.unwrap();
        acknowledge.send(()).unwrap();
        notice
    }

    pub async fn answer(&mut self, yes: bool) -> ConsentQuestion {
        let (question, answer) = soon(self.questions.recv()).await.unwrap();
        answer.send(yes).unwrap();
        question
    }

    /// The next attempt that any subagent is given.
    pub async fn run(&mut self) -> Run {
        soon(self.subagents.recv()).await.unwrap()
    }
}

impl Run {
    pub fn model(&self) -> String {
        self.subagent.route.to_string()
    }

    pub fn prompt(&self) -> &str {
        self.subagent.prompt.as_deref().unwrap()
    }

    pub fn answer(self, text: &str) {
        self.end(Outcome::answer(text));
    }

    pub fn fail(self, kind: FailureKind) {
        self.end(Outcome {
            answer: "half done".into(),
            ..Failure::new(kind, format!("scripted {kind}")).into()
        });
    }

    fn end(self, outcome: Outcome) {
        self.end.send(Some(SubagentEnd { outcome, did_work: true, ..SubagentEnd::default() })).unwrap();
    }
}

#[async_trait]
impl Host for Relay {
    async fn deliver(&self, notice: &Notice) -> Result<(), HostAway> {
        let (acknowledge, acknowledged) = oneshot::channel();
        self.notices.send((notice.clone(), acknowledge)).map_err(|_| HostAway)?;
        acknowledged.await.map_err(|_| HostAway)
    }

    async fn ask(&self, _: &str, question: &ConsentQuestion) -> Option<bool> {
        let (answer, answered) = oneshot::channel();
        self.questions.send((question.clone(), answer)).ok()?;
        answered.await.ok()
    }

    async fn wait_until_idle(&self, _: &str) -> Result<(), HostAway> {
        self.is_idle.clone().wait_for(|is_idle| *is_idle).await.map(drop).map_err(|_| HostAway)
    }

    async fn why_route_unusable(&self, route: &Route) -> Result<Option<String>, HostAway> {
        Ok(route.to_string().starts_with("unknown/").then(|| "no such provider".into()))
    }

    async fn run_subagent(&self, subagent: &Subagent) -> Result<Option<SubagentEnd>, HostAway> {
        let (end, ended) = oneshot::channel();
        self.subagents.send(Run { subagent: subagent.clone(), end }).map_err(|_| HostAway)?;
        ended.await.map_err(|_| HostAway)
    }

    async fn steer_subagent(&self, _: &Subagent, _: &str, text: &str) -> Result<bool, HostAway> {
        self.orders.send(Some(text.into())).map(|()| true).map_err(|_| HostAway)
    }

    async fn interrupt_subagent(&self, _: &Subagent) -> Result<(), HostAway> {
        self.orders.send(None).map_err(|_| HostAway)
    }
}

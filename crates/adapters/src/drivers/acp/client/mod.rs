//! The client that speaks to one agent.
//!
//! The messages are the `agent-client-protocol` crate's. They travel on the same [`Wire`] as the other warm
//! drivers', which bounds a line's size and owns the process.

mod calls;
mod failure;
mod idle;
mod mirror;
mod out_directory;
mod policy;
mod product_status;
mod project;
mod rpc;
mod session;
mod start;
mod steering;
#[cfg(test)]
mod tests;
mod text_chunks;
mod turn_protocol;
mod usage_counter;

use std::time::Duration;

use agent_client_protocol::v1::schema::{ContentBlock, ImageContent, SessionId};
use async_trait::async_trait;
use laneway_core::{
    Event, Failure, FailureKind,
    base::time::span,
    model::{config::Product, turn::Turn},
};

pub(super) use self::product_status::{examine, open_empty_thread};
use self::{
    out_directory::OutDirectory, policy::Policy, session::Session, start::Started, steering::Steering,
    turn_protocol::AcpTurn, usage_counter::UsageCounter,
};
use super::agent::{self, Agent};
use crate::drivers::{
    image::Image,
    registry::settings_of,
    warm::{Action, Start, TurnIo, TurnProtocol, WarmProtocol, Wire, advised, sign_in_advice},
    worker_files::WorkerFiles,
};
use crate::os_sandbox::OsSandbox;

/// An agent can panic in a task and live on, without ever answering.
const OPENING_PATIENCE: Duration = Duration::from_mins(2);

pub struct Acp {
    agent: Agent,
    session: SessionId,
    model: Option<String>,
    takes_images: bool,
    steering: Steering,
    policy: Policy,
    os_sandbox: OsSandbox,
    /// Where the agent can hand files back, if it is confined.
    out: Option<OutDirectory>,
    usage_counter: UsageCounter,
    advice: String,
    /// What the next prompt must begin with, since the agent has not read it.
    instructions: Option<String>,
    /// Said again on every turn, since each may be another job's.
    warnings: Vec<Event>,
    /// Requests are numbered through all turns, so that a late reply is not taken for a new one.
    requests: u64,
    _files: [WorkerFiles; 2],
}

#[async_trait]
impl WarmProtocol for Acp {
    async fn open(start: &Start<'_>) -> Result<(Self, Wire, String), Failure> {
        let Start { launch, turn, .. } = start;
        let agent = &settings_of(&launch.product)?;
        let mut started = start::spawn(start, agent)?;
        let Started { wire, servers, mode, warnings, .. } = &mut started;
        let advice = advice(&launch.product, agent);
        let opening = async {
            let greeting = session::greet(wire).await?;
            let servers = std::mem::take(servers);
            let mut session = match &turn.thread {
                Some(thread) => Session::load(wire, &greeting, thread, &turn.cwd, servers).await?,
                None => Session::create(wire, &turn.cwd, servers).await?,
            };
            if let Some(mode) = mode.take() {
                session.set_mode(wire, mode).await?;
            }
            warnings.extend(session.tune(wire, &turn.tuning).await?);
            Ok((greeting, session))
        };
        let opened = tokio::time::timeout(OPENING_PATIENCE, opening).await.unwrap_or_else(|_| {
            let (time, stderr) = (span(OPENING_PATIENCE), wire.process.exit().stderr());
            Err(Failure::new(
                FailureKind::Timeout,
                format!("the agent opened no thread within {time}\n{stderr}"),
            ))
        });
        let (greeting, session) = opened.map_err(|it| advised(it, &advice))?;
        let Started { files, mirrors, wire, os_sandbox, policy, instructions, warnings, .. } = started;
        start::forget_servers(&files);
        let acp = Self {
            agent: Agent::clone(agent),
            model: session.model(),
            takes_images: greeting.agent_capabilities.prompt_capabilities.image,
            steering: Steering::offered_in(&greeting),
            out: policy.is_confined.then(|| OutDirectory(turn.out_dir.clone())),
            policy,
            os_sandbox,
            usage_counter: UsageCounter::new(agent, turn),
            advice,
            instructions,
            warnings,
            requests: 0,
            session: session.id,
            _files: [files, mirrors],
        };
        let thread = acp.session.to_string();
        Ok((acp, wire, thread))
    }

    fn begin<'a>(
        &'a mut self,
        turn: &'a Turn,
        turn_io: &mut TurnIo<'_>,
    ) -> Result<impl TurnProtocol + 'a, Failure> {
        if let Some(Err(error)) = self.out.as_mut().map(|out| out.move_to(&turn.out_dir)) {
            let message = format!("could not open {} to the agent: {error}", turn.out_dir.display());
            return Err(Failure::new(FailureKind::Interrupted, message));
        }
        let mut prompt = vec![ContentBlock::from(turn.prompt.clone())];
        if self.takes_images {
            for path in &turn.options.images {
                let Image { media_type, base64 } = Image::read(path)?;
                prompt.push(ContentBlock::Image(ImageContent::new(base64, media_type)));
            }
        } else if !turn.options.images.is_empty() {
            turn_io.warn("this agent takes no images, so it was given only their paths");
        }
        if let Some(instructions) = self.instructions.take() {
            prompt.insert(0, instructions.into());
        }
        let model = self.model.clone().map(|name| Event::Model { name });
        self.warnings.iter().cloned().chain(model).for_each(|event| turn_io.emit(event));
        Ok(AcpTurn::begin(self, turn, prompt, turn_io))
    }

    fn is_behind(&self) -> bool {
        !self.os_sandbox.is_current() || self.out.as_ref().is_some_and(|out| !out.is_free())
    }

    fn action(line: &str) -> Option<Action> {
        idle::action(line)
    }
}

fn advice(product: &Product, agent: &Agent) -> String {
    let command = agent.login.as_ref().unwrap_or(&agent.bin.file);
    sign_in_advice(product, command, agent.key.as_deref().unwrap_or("the provider's own"))
}

//! The client that speaks to one agent.
//!
//! The messages are the `agent-client-protocol` crate's. They travel on the same [`JsonPipe`] as the other warm
//! drivers', which bounds a line's size and owns the process.

mod calls;
mod failure;
mod home_mirror;
mod idle;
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
    base::time::duration_text,
    model::{Product, Turn},
};

pub(super) use self::product_status::{fill_status, open_empty_thread};
use self::{
    out_directory::OutDirectory, policy::Policy, session::AcpSession, steering::SteerMethod,
    turn_protocol::AcpTurn, usage_counter::UsageCounter,
};
use super::agent::{self, Agent};
use crate::drivers::{
    image::Image,
    registry::settings_of,
    warm::{
        IdleViolation, JsonPipe, StartContext, TurnIo, TurnProtocol, WarmProtocol, login_advice,
        with_login_advice,
    },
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
    steering: SteerMethod,
    policy: Policy,
    sandbox: OsSandbox,
    /// Where the agent can hand files back, if it is confined.
    out: Option<OutDirectory>,
    usage: UsageCounter,
    advice: String,
    /// What the next prompt must begin with, since the agent has not read it.
    instructions: Option<String>,
    /// Said again on every turn, since each may be another job's.
    warnings: Vec<Event>,
    /// Requests are numbered through all turns, so that a late reply is not taken for a new one.
    requests: u64,
    /// What Laneway has written for the process, and the mirrors of its homes.
    files: [WorkerFiles; 2],
}

impl Acp {
    async fn open_thread(&mut self, start: &StartContext<'_>, pipe: &mut JsonPipe) -> Result<(), Failure> {
        let StartContext { launch, turn, .. } = start;
        let greeting = session::initialize(pipe).await?;
        let server = launch.callbacks.as_ref().filter(|_| self.agent.mcp_flag.is_none());
        let servers = Vec::from_iter(server.map(start::stdio_server));
        let mut session = match &turn.thread {
            Some(thread) => AcpSession::load(pipe, &greeting, thread, &turn.cwd, servers).await?,
            None => AcpSession::create(pipe, &turn.cwd, servers).await?,
        };
        if let Some(mode) = &self.agent.setup_for(launch.authority).mode {
            session.set_mode(pipe, mode).await?;
        }
        let warnings = session.set_options(pipe, &turn.tuning).await?;
        self.warnings.extend(warnings.into_iter().map(|text| Event::Warning { text }));
        self.takes_images = greeting.agent_capabilities.prompt_capabilities.image;
        self.steering = SteerMethod::offered_in(&greeting);
        (self.model, self.session) = (session.model(), session.id);
        Ok(())
    }
}

#[async_trait]
impl WarmProtocol for Acp {
    const IDLE_VIOLATION_IN: fn(&str) -> Option<IdleViolation> = idle::idle_violation;

    async fn open(start: &StartContext<'_>) -> Result<(Self, JsonPipe, String), Failure> {
        // On a failure the process is dropped first, and then the files that it uses.
        let (mut acp, mut pipe) = start::spawn(start, settings_of(&start.launch.product)?)?;
        let opened = tokio::time::timeout(OPENING_PATIENCE, acp.open_thread(start, &mut pipe)).await;
        let opened = opened.unwrap_or_else(|_| {
            let (time, stderr) = (duration_text(OPENING_PATIENCE), pipe.process.exit.stderr());
            let message = format!("the agent opened no thread within {time}\n{stderr}");
            Err(Failure::new(FailureKind::Timeout, message))
        });
        opened.map_err(|it| with_login_advice(it, &acp.advice))?;
        // Once the agent has read the server's token, nobody else should.
        let _ = std::fs::remove_file(acp.files[0].path().join(start::MCP_CONFIG_FILE));
        let thread = acp.session.to_string();
        Ok((acp, pipe, thread))
    }

    fn begin<'a>(&'a mut self, turn: &'a Turn, io: &mut TurnIo) -> Result<impl TurnProtocol + 'a, Failure> {
        if let Some(Err(error)) = self.out.as_mut().map(|out| out.move_to(&turn.out_dir)) {
            let message = format!("could not open {} to the agent: {error}", turn.out_dir.display());
            return Err(Failure::new(FailureKind::Interrupted, message));
        }
        let mut prompt = vec![ContentBlock::from(turn.prompt.clone())];
        if self.takes_images {
            for Image { media_type, base64 } in Image::attached_to(turn)? {
                prompt.push(ContentBlock::Image(ImageContent::new(base64, media_type)));
            }
        } else if !turn.options.images.is_empty() {
            io.warn("this agent takes no images, so it was given only their paths");
        }
        if let Some(instructions) = self.instructions.take() {
            prompt.insert(0, instructions.into());
        }
        let model = self.model.clone().map(|name| Event::Model { name });
        self.warnings.iter().cloned().chain(model).for_each(|event| io.emit(event));
        Ok(AcpTurn::begin(self, turn, prompt, io))
    }

    fn is_outdated(&self) -> bool {
        !self.sandbox.is_current() || self.out.as_ref().is_some_and(|out| !out.is_empty())
    }
}

fn advice(product: &Product, agent: &Agent) -> String {
    let command = agent.login.as_ref().unwrap_or(&agent.bin.file);
    login_advice(product, command, agent.key.as_deref().unwrap_or("the provider's own"))
}

//! What an agent can say without a model: its version, its login and its models.

use agent_client_protocol::v1::schema::{DeleteSessionRequest, InitializeResponse};
use laneway_core::{
    Authority, Failure, FailureKind, base::text, ports::driver::ProductEnv, view::ProductStatus,
};
use serde::de::IgnoredAny;

use super::{
    Agent, advice,
    policy::Policy,
    rpc,
    session::{self, AcpSession},
    start::CommandLine,
};
use crate::{
    drivers::{
        process::Process,
        program_query::ProgramQuery,
        warm::{JsonPipe, with_login_advice},
    },
    os_sandbox::OsSandbox,
};

pub async fn fill_status(
    query: ProductEnv<'_>,
    agent: &Agent,
    status: &mut ProductStatus,
) -> Result<(), Failure> {
    if let Err(failure) = OsSandbox::check(Authority::Workspace) {
        let problem = if agent.unconfined.is_some() { Policy::NO_SHELL.into() } else { failure.message };
        status.problems.push(problem);
    }
    let (greeting, opened) = open_empty_thread(query, agent).await?;
    status.version = greeting.agent_info.map(|info| text::one_line(&info.version, 80));
    status.signed_in = match &opened {
        Ok(_) => Some(true),
        Err(failure) => (failure.kind == FailureKind::NeedsLogin).then_some(false),
    };
    opened.map(drop)
}

/// Opens a thread that gets no prompt, away from any project. An agent refuses that if it is not signed in.
pub async fn open_empty_thread(
    query: ProductEnv<'_>,
    agent: &Agent,
) -> Result<(InitializeResponse, Result<AcpSession, Failure>), Failure> {
    let probe = &ProgramQuery::new(query)?;
    let cwd = probe.directory();
    let mut line = CommandLine::new([&agent.base], probe.env, &cwd, &cwd);
    line.args.extend_from_slice(&probe.product.extra_args);
    let mut pipe = JsonPipe::new(Process::spawn(&probe.program, &line.args, &line.env, &cwd)?);
    let opening = async {
        let greeting = session::initialize(&mut pipe).await?;
        let opened = AcpSession::create(&mut pipe, &cwd, Vec::new()).await;
        if let (Ok(session), Some(_)) = (&opened, &greeting.agent_capabilities.session_capabilities.delete) {
            let _ = rpc::call::<IgnoredAny>(&mut pipe, DeleteSessionRequest::new(session.id.clone())).await;
        }
        pipe.close().await;
        Ok((greeting, opened.map_err(|it| with_login_advice(it, &advice(probe.product, agent)))))
    };
    probe.in_time(opening).await
}

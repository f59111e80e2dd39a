//! What an agent can say without a model: its version, its login and its models.

use agent_client_protocol::v1::schema::{DeleteSessionRequest, InitializeResponse};
use laneway_core::{
    Authority, Failure, FailureKind,
    base::text,
    model::config::acp::Agent,
    view::{Model, ProductStatus},
};
use serde::de::IgnoredAny;

use super::{
    advice, failure,
    policy::Policy,
    rpc,
    session::{self, Session},
    start::CommandLine,
};
use crate::{
    drivers::{probe::Probe, process::Process, warm::Wire},
    os_sandbox::OsSandbox,
};

pub async fn examine(
    probe: &Probe<'_>,
    agent: &Agent,
    product_status: &mut ProductStatus,
) -> Result<(), Failure> {
    product_status.confined = OsSandbox::is_available();
    if let Err(failure) = OsSandbox::check(Authority::Workspace) {
        product_status.problems.push(if agent.unfenced.is_some() {
            Policy::NO_SHELL.into()
        } else {
            failure.message
        });
    }
    let (greeting, opened) = visit(probe, agent).await?;
    product_status.version = greeting.agent_info.map(|info| text::one_line(&info.version, 80));
    product_status.signed_in = match &opened {
        Ok(_) => Some(true),
        Err(failure) => (failure.kind == FailureKind::NeedsLogin).then_some(false),
    };
    opened.map(drop)
}

pub async fn models(probe: &Probe<'_>, agent: &Agent) -> Result<Vec<Model>, Failure> {
    Ok(visit(probe, agent).await?.1?.models())
}

/// Opens a thread that gets no prompt, away from any project. An agent refuses that if it is not signed in.
async fn visit(
    probe: &Probe<'_>,
    agent: &Agent,
) -> Result<(InitializeResponse, Result<Session, Failure>), Failure> {
    let cwd = probe.directory();
    let mut line = CommandLine::new([&agent.base], probe.env, &cwd, &cwd);
    line.args.extend_from_slice(&probe.product.extra_args);
    let mut wire = Wire::new(Process::spawn(&probe.program, &line.args, &line.env, &cwd)?);
    probe
        .in_time(async {
            let greeting = session::greet(&mut wire).await?;
            let opened = Session::create(&mut wire, &cwd, Vec::new()).await;
            if let (Ok(session), Some(_)) =
                (&opened, &greeting.agent_capabilities.session_capabilities.delete)
            {
                let _ =
                    rpc::call::<IgnoredAny>(&mut wire, DeleteSessionRequest::new(session.id.clone())).await;
            }
            wire.close().await;
            Ok((greeting, opened.map_err(|it| failure::advised(it, &advice(probe.product, agent)))))
        })
        .await
}

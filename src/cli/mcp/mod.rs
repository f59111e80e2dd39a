//! `laneway mcp`: the tools on stdio, for an MCP host. To the daemon it is a host with one session.
//!
//! With `--job` it is the [`bridge`] instead, through which a worker reaches its own job.

mod bridge;
mod commands;
mod consent;
mod notices;
mod progress;
mod server;
mod session;
mod wire;

use std::{path::PathBuf, sync::Arc};

use laneway_adapters::{keeper::lineage, process_env};
use laneway_core::{Authority, Error};
use rmcp::{ServerHandler, ServiceExt};

use self::{bridge::Bridge, server::Server, session::Session};
use super::Outcome;

#[derive(clap::Args)]
pub(super) struct Options {
    /// The most that the host's model can give a worker
    #[arg(long, value_parser = super::args::authority(), default_value = "workspace")]
    authority: Authority,
    /// The directory outside which a job needs a person's yes [default: the current one]
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// A name under which a later server takes over this one's jobs and children
    #[arg(long, value_name = "NAME")]
    session: Option<String>,
    #[arg(long, hide = true)]
    job: bool,
}

/// A server without tools.
struct Nothing;

impl ServerHandler for Nothing {}

pub(super) async fn serve(options: Options) -> Outcome {
    if options.job {
        return run(Bridge(process_env())).await;
    }
    // A worker loads its user's MCP servers. Through this one it would start work above its own authority, or
    // in its own lane and wait for it, or without end.
    if lineage::is_inside_worker() {
        return run(Nothing).await;
    }
    run(Server(Arc::new(Session::new(options, process_env())?))).await
}

async fn run(handler: impl ServerHandler) -> Outcome {
    let service = handler.serve(rmcp::transport::stdio()).await;
    let unspoken =
        |error| Error::Usage(format!("this command is for an MCP host to start and speak to: {error}"));
    Ok(super::exit_code(service.map_err(unspoken)?.waiting().await.is_ok()))
}

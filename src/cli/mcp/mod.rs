//! `laneway mcp`: the tools on stdio, for an MCP host. To the daemon it is a host with one session.
//!
//! With `--job` it is the [`worker_server`] instead, through which a worker reaches its own job.

mod commands;
mod consent;
mod convert;
mod notices;
mod overdue_calls;
mod progress;
mod server;
mod session;
mod transport;
mod worker_server;

use std::{path::PathBuf, sync::Arc, time::Duration};

use laneway_adapters::{keeper::started_by_worker, process_env};
use laneway_core::{Authority, Error};
use rmcp::{
    RoleServer, ServerHandler, ServiceExt,
    model::{ServerCapabilities, ServerConfig},
    transport::{Transport, async_rw::AsyncRwTransport},
};

use self::{server::Server, session::Session, transport::AckingTransport, worker_server::WorkerServer};
use super::CommandResult;

#[derive(clap::Args)]
pub(super) struct Options {
    /// The most that the host's model can give a worker
    #[arg(long, value_parser = super::args::authority(), default_value = "workspace")]
    authority: Authority,
    /// Where jobs work, and outside which they need a person's yes [default: the current directory]
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// A name under which a later server takes over this one's jobs and children
    #[arg(long, value_name = "NAME")]
    session: Option<String>,
    /// How long a call waits before it replies that its work goes on. Keep this 10s under the host's own limit
    #[arg(long, value_name = "TIME", value_parser = super::args::duration, default_value = "50s")]
    max_wait: Duration,
    #[arg(long, hide = true)]
    job: bool,
}

/// A server whose list of tools is empty. Codex opens no thread if a `required` server has no list at all.
struct EmptyServer;

impl ServerHandler for EmptyServer {
    fn get_info(&self) -> ServerConfig {
        convert::info(ServerCapabilities::builder().enable_tools().build())
    }
}

pub(super) async fn serve(options: Options) -> CommandResult {
    let (input, output) = rmcp::transport::stdio();
    let stdio = AsyncRwTransport::new_server(input, output);
    if options.job {
        return run(WorkerServer(process_env()), stdio).await;
    }
    // A worker loads its user's MCP servers. Through this one it would start work above its own authority, or
    // in its own lane and wait for it, or without end.
    if started_by_worker::is_inside_worker() {
        return run(EmptyServer, stdio).await;
    }
    let session = Arc::new(Session::new(options, process_env())?);
    run(Server(Arc::clone(&session)), AckingTransport { inner: stdio, session, has_quit: false }).await
}

async fn run(handler: impl ServerHandler, transport: impl Transport<RoleServer> + 'static) -> CommandResult {
    let service = handler.serve(transport).await;
    let unspoken =
        |error| Error::Usage(format!("this command is for an MCP host to start and speak to: {error}"));
    Ok(super::exit_code(service.map_err(unspoken)?.waiting().await.is_ok()))
}

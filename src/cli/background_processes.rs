//! The background processes: the daemon, a lane's keeper, the relay for another machine, and a sandbox's forwarder.

use std::{
    collections::BTreeMap,
    io::{self, Write},
    process::ExitCode,
    sync::Arc,
    time::Duration,
};

use laneway_adapters::{
    drivers::Drivers,
    home::Home,
    keeper::{pool::KeeperPool, process::KeeperProcess},
    os, port_forward, process_env, remote,
    socket::{Listener, StartupStatus},
};
use laneway_binding::{protocol::PROTOCOL, server::Server};
use laneway_core::{Error, StoreError, model::NetworkHost, ports::Keepers};
use tokio_util::sync::CancellationToken;

use super::{CommandError, CommandResult, awake, daemon_client::socket, logging, output::Output};
use crate::Runtime;

/// How long whoever started a daemon may take to connect and say what it wants.
const RESUME_JOBS_DELAY: Duration = Duration::from_secs(1);

/// Serves the home until it is told to stop, or nothing needs it.
pub(super) async fn daemon(home: &Home) -> CommandResult {
    let Some((runtime, mut listener)) = start(home, open(home)).await else { return Ok(ExitCode::FAILURE) };
    tracing::info!(pid = std::process::id(), version = env!("CARGO_PKG_VERSION"), "the daemon has started");
    let stopping = CancellationToken::new();
    let server = Server::new(runtime.supervisor.clone(), stopping.clone());
    let accept = async {
        while let Some(new_client) = listener.accept().await {
            let server = Arc::clone(&server);
            tokio::spawn(async move {
                if let Some(lines) = new_client.admit(PROTOCOL).await {
                    server.serve(lines).await;
                }
            });
        }
    };
    // Whoever started the daemon gets a moment to say what it wants, which may be to cancel what is queued.
    let (supervisor, env) = (runtime.supervisor.clone(), Arc::clone(&runtime.origin.env));
    tokio::spawn(async move {
        tokio::time::sleep(RESUME_JOBS_DELAY).await;
        supervisor.resume_jobs(&env).await;
    });
    tokio::select! {
        () = accept => {}
        () = stopping.cancelled() => {}
        () = idle_long_enough(&runtime, &server) => {}
        () = awake::keep_awake_while_working(&runtime.supervisor, &runtime.origin.env) => {}
        () = os::terminated() => {}
    }
    tracing::info!("the daemon is stopping");
    stopping.cancel();
    drop(listener);
    runtime.shutdown().await;
    Ok(ExitCode::SUCCESS)
}

pub(super) async fn keeper(home: &Home, name: &str) -> CommandResult {
    let binary = os::binary::own().map_err(CommandError::Daemon)?;
    let Some(keeper) = start(home, KeeperProcess::start(home, name, drivers(home), binary)).await else {
        return Ok(ExitCode::FAILURE);
    };
    keeper.serve().await;
    Ok(ExitCode::SUCCESS)
}

/// Serves another machine's daemon, which has reached this one through `ssh`.
pub(super) async fn relay(home: &Home) -> CommandResult {
    let binary = os::binary::own().map_err(CommandError::Daemon)?;
    remote::relay(home, binary, process_env()).await.map_err(CommandError::Daemon)?;
    Ok(ExitCode::SUCCESS)
}

pub(super) async fn retire_keepers(home: &Home) {
    KeeperPool::new(home.clone(), drivers(home), None, Vec::new()).retire().await;
}

fn drivers(home: &Home) -> Arc<Drivers> {
    Arc::new(Drivers::new(home.outermost_home().to_owned(), BTreeMap::new()))
}

/// Opens a service, and tells whoever started it how that went.
async fn start<T>(home: &Home, open: impl Future<Output = Result<T, StartupStatus>>) -> Option<T> {
    os::leave_terminal();
    let opened = match logging::start(home) {
        Ok(()) => open.await,
        Err(problem) => Err(StartupStatus::Failed(problem)),
    };
    let startup = opened.as_ref().err().unwrap_or(&StartupStatus::Ready);
    // Whoever that was may be gone by now.
    let _ = writeln!(io::stdout(), "{}", serde_json::json!(startup));
    opened.ok()
}

async fn open(home: &Home) -> Result<(Runtime, Listener), StartupStatus> {
    let failed = |error: io::Error| StartupStatus::Failed(error.to_string());
    let builder = Runtime::builder(home.path()).keeper_binary(os::binary::own().map_err(failed)?);
    let runtime = builder.open_paused().await.map_err(|error| match error {
        Error::Store(StoreError::InUse { .. }) => StartupStatus::Busy(error.to_string()),
        error => StartupStatus::Failed(error.to_string()),
    })?;
    Ok((runtime, socket(home).listen().await.map_err(failed)?))
}

/// Runs inside a worker's sandbox, and prints a line once the ports of `hosts` are open there.
pub(super) async fn forward(hosts: Vec<NetworkHost>, out: Output) -> CommandResult {
    let listeners = port_forward::listen(hosts, process_env().get("HTTP_PROXY").unwrap_or_default()).await?;
    out.line("ready")?;
    listeners.join_all().await;
    Ok(ExitCode::SUCCESS)
}

/// Resolves once there has been no client for as long as workers stay warm, and nothing will go on by itself.
async fn idle_long_enough(runtime: &Runtime, server: &Server) {
    let mut clients = server.clients();
    loop {
        let _ = clients.wait_for(|clients| *clients == 0).await;
        let idle =
            runtime.supervisor.config().map_or(Duration::from_mins(1), |config| config.limits.warm_for);
        let has_had_client =
            tokio::time::timeout(idle.max(2 * RESUME_JOBS_DELAY), clients.changed()).await.is_ok();
        if !has_had_client && runtime.supervisor.is_busy() == Ok(false) {
            return;
        }
    }
}

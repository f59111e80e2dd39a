//! The command line's way to the daemon: starts one if need be, and another if that one dies.

use std::{collections::BTreeSet, io, process::ExitCode, time::Duration};

use laneway_adapters::{
    home::Home,
    os::binary,
    socket::{
        Greeting, LineSocket, REBIND_POLL, Socket, StartupStatus, Stream, Unresponsive, connect_or_start,
        spawn_service, unless_frozen,
    },
};
use laneway_binding::{
    client::{CallError, Client},
    protocol::{DaemonStatus, Envelope, Hello, Method, OnBehalfOf, PROTOCOL, Status, Stop},
};
use laneway_core::{
    api::{Cancel, CheckStore, GetDamage},
    model::{Damage, Vars},
};
use serde_json::json;
use tokio::time::Instant;

use super::{Cli, CommandError, CommandResult, output::Output};

/// A request is given up when this many daemons in a row die on it at once.
const MAX_QUICK_CRASHES: usize = 20;
const QUICK_CRASH_WINDOW: Duration = Duration::from_secs(1);

pub(super) struct DaemonClient {
    pub home: Home,
    pub env: Vars,
    /// Whether its connections leave it to another to have jobs look whether they can start.
    pub wakes_no_jobs: bool,
    client: Option<Client<Stream>>,
    /// The findings of damage that the command has printed, or `None` until the daemon has been asked for them.
    printed_damage: Option<BTreeSet<String>>,
}

pub(super) fn socket(home: &Home) -> Socket {
    Socket::new(home, "daemon")
}

/// The only answer is that the connection closes, and every version understands the request.
async fn stop(lines: LineSocket) -> io::Result<()> {
    let ask = async |lines| {
        let _ = Client::new(lines).call(&Stop {}, Envelope::default()).await;
        Ok(())
    };
    unless_frozen(lines, ask).await
}

pub(super) fn unique_id() -> String {
    uuid::Uuid::new_v4().to_string()
}

fn cannot_reach_daemon(error: io::Error) -> CommandError {
    let advice = "`laneway daemon stop` ends it, and leaves jobs running";
    let advise = |frozen| io::Error::other(format!("{frozen}; {advice}"));
    CommandError::Daemon(Unresponsive::from_io_error(&error).map_or(error, advise))
}

impl DaemonClient {
    pub fn new(home: Home, env: Vars) -> Self {
        Self { home, env, wakes_no_jobs: false, client: None, printed_damage: None }
    }

    /// Sends a request. After a command's first, it also tells of any damage to the store.
    pub async fn call<M: Method>(&mut self, method: M) -> CommandResult<M::Output> {
        let answer = self.send(method, None, self.wakes_no_jobs || M::METHOD == Cancel::METHOD).await;
        if M::METHOD == CheckStore::METHOD {
            self.printed_damage.get_or_insert_default();
        } else if self.printed_damage.is_none() && matches!(answer, Ok(_) | Err(CommandError::Refused(_))) {
            self.tell_of_damage().await;
        }
        answer
    }

    /// Prints what is known to be wrong with the store, except for what this command has printed already.
    pub async fn tell_of_damage(&mut self) -> Damage {
        // A command's own answer stands, whatever becomes of this question.
        let damage = self.send(GetDamage {}, None, true).await.unwrap_or_default();
        let printed_damage = self.printed_damage.get_or_insert_default();
        for line in damage.to_string().lines().filter(|line| printed_damage.insert((*line).to_owned())) {
            Output::TEXT.eprint(&format!("warning: {line}"));
        }
        damage
    }

    /// Sends a request, to this daemon or the next. With `wake_no_jobs`, a new connection has no job look again
    /// whether it can start.
    pub async fn send<M: Method>(
        &mut self,
        method: M,
        from: Option<OnBehalfOf>,
        wake_no_jobs: bool,
    ) -> CommandResult<M::Output> {
        let (envelope, mut deaths) = (Envelope { request_id: Some(unique_id()), from }, 0);
        loop {
            let client = match &mut self.client {
                Some(client) => client,
                None => self.client.insert(self.connect(wake_no_jobs).await?),
            };
            let sent = Instant::now();
            match client.call(&method, envelope.clone()).await {
                Ok(result) => return Ok(result),
                Err(CallError::Refused(refusal)) => return Err(refusal.into()),
                Err(CallError::Lost) if deaths < MAX_QUICK_CRASHES => self.client = None,
                Err(error) => return Err(CommandError::Call(error)),
            }
            deaths = if sent.elapsed() < QUICK_CRASH_WINDOW { deaths + 1 } else { 0 };
        }
    }

    /// Sends a request once, and starts no daemon for it.
    pub async fn send_if_running<M: Method>(
        &self,
        method: M,
        wake_no_jobs: bool,
    ) -> CommandResult<Option<M::Output>> {
        let Some((lines, _)) = self.find().await.map_err(cannot_reach_daemon)? else { return Ok(None) };
        match self.greet(lines, wake_no_jobs).await?.call(&method, Envelope::default()).await {
            Err(CallError::Lost) => Ok(None),
            answer => answer.map(Some).map_err(CommandError::Call),
        }
    }

    /// Opens a connection for the caller alone.
    pub async fn connect(&self, wake_no_jobs: bool) -> CommandResult<Client<Stream>> {
        let socket = socket(&self.home);
        let connect = || async {
            match socket.connect().await? {
                // Its jobs go on in their keepers, and the daemon that this program starts next picks them up.
                Some((lines, greeting)) if greeting.is_outdated() || greeting.protocol < PROTOCOL => {
                    stop(lines).await.map(|()| None)
                }
                connection => Ok(connection),
            }
        };
        let (lines, greeting) =
            connect_or_start(connect, || self.start()).await.map_err(cannot_reach_daemon)?;
        if greeting.protocol != PROTOCOL {
            let advice = "it is another version of Laneway; use the newer of the two, or run `laneway daemon stop`, which leaves jobs running";
            return Err(CommandError::Daemon(io::Error::other(advice)));
        }
        self.greet(lines, wake_no_jobs).await
    }

    async fn start(&self) -> io::Result<StartupStatus> {
        let mut command = tokio::process::Command::new(binary::runnable(&binary::own()?));
        command.args(["daemon", "run"]).env("LANEWAY_HOME", self.home.path());
        spawn_service(command, &self.home).await
    }

    async fn greet(&self, lines: LineSocket, wake_no_jobs: bool) -> CommandResult<Client<Stream>> {
        // A command that needs the directory says so itself if it is gone.
        let cwd = std::env::current_dir().unwrap_or_default().to_string_lossy().into_owned().into();
        let mut client = Client::new(lines);
        let hello = Hello { cwd, env: self.env.clone(), wake_no_jobs };
        client.queue(&hello).await.map_err(CommandError::Call)?;
        Ok(client)
    }

    /// Connects if there is a daemon. One whose socket has been deleted gets the time to make it again.
    async fn find(&self) -> io::Result<Option<(LineSocket, Greeting)>> {
        let (socket, deadline) = (socket(&self.home), Instant::now() + 3 * REBIND_POLL);
        loop {
            let connection = socket.connect().await?;
            if connection.is_some() || Instant::now() > deadline || !self.home.is_store_in_use() {
                return Ok(connection);
            }
            tokio::time::sleep(REBIND_POLL / 20).await;
        }
    }

    /// Stops the daemon, by force if it is frozen. Says whether there was one.
    async fn stop(&self) -> io::Result<bool> {
        let ask = async {
            let Some((lines, _)) = self.find().await? else { return Ok(false) };
            stop(lines).await.map(|()| true)
        };
        let was_running = match ask.await {
            Ok(true) => return Ok(true),
            Ok(false) => false,
            Err(error) => Unresponsive::from_io_error(&error).ok_or(error)?.end().await.map(|()| true)?,
        };
        // A daemon that was killed has left its idle workers behind.
        super::background_processes::retire_keepers(&self.home).await;
        Ok(was_running)
    }
}

impl Cli {
    pub(super) async fn daemon_status(self) -> CommandResult {
        self.print_status(self.daemon.send_if_running(Status {}, false).await?.as_ref())
    }

    pub(super) async fn start_daemon(mut self) -> CommandResult {
        let status = self.daemon.call(Status {}).await?;
        self.print_status(Some(&status))
    }

    pub(super) async fn stop_daemon(self) -> CommandResult {
        if self.daemon.stop().await.map_err(CommandError::Daemon)? && !self.out.json {
            self.out.line(&format!("stopped: home {}", self.daemon.home.path().display()))?;
            return Ok(ExitCode::SUCCESS);
        }
        self.print_status(None)
    }

    fn print_status(&self, status: Option<&DaemonStatus>) -> CommandResult {
        let home = &self.daemon.home;
        let report = json!({
            "running": status.is_some(),
            "pid": status.map(|status| status.pid),
            "version": status.map(|status| &status.version),
            "clients": status.map(|status| status.clients),
            "openJobs": status.map(|status| status.open_jobs),
            "home": home.path().to_string_lossy(),
            "socket": socket(home).address(),
        });
        let state =
            status.map_or("not running:".into(), |DaemonStatus { pid, version, open_jobs, .. }| {
                format!("running: pid {pid}, version {version}, open jobs {open_jobs},")
            });
        self.print(&report, |_| format!("{state} home {}", home.path().display()), true)
    }
}

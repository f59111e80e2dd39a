//! A connection to the relay on another machine, through the user's own `ssh` and its config.

use std::{io, process::Stdio, time::Duration};

use laneway_core::{Failure, FailureKind, base::text, model::environment::Vars};
use tokio::{
    io::AsyncReadExt,
    process::{ChildStderr, ChildStdin, ChildStdout, Command},
    time::timeout,
};

use super::wire::{PROTOCOL, Receiver, RelayHello, RelayRequest, Sender};
use crate::os::tree::{self, Tree};

/// Nobody is there to type a password or to accept a host key, a dead link must show, and a worker has no use for
/// the user's agent or tunnels.
const OPTIONS: [&str; 8] = [
    "BatchMode=yes",
    "ConnectTimeout=10",
    "ServerAliveInterval=5",
    "ServerAliveCountMax=3",
    "ForwardAgent=no",
    "ClearAllForwardings=yes",
    "RequestTTY=no",
    "RemoteCommand=none",
];
/// How long a login may take.
const LOGIN: Duration = Duration::from_secs(45);
/// How long a connection that has been idle gets to show that it is alive.
const PING: Duration = Duration::from_secs(3);
/// What a shell exits with when it cannot find a program.
const NOT_FOUND: i32 = 127;

/// Dropping it ends `ssh`, and with that the relay. Keepers go on.
pub(super) struct Link {
    pub sender: Sender<ChildStdin>,
    pub receiver: Receiver<ChildStdout>,
    pub relay_hello: RelayHello,
    _ssh: Tree,
    _stderr: ChildStderr,
}

impl Link {
    /// `program` is where `laneway` is on that machine, if the config says.
    pub async fn open(
        machine: &str,
        program: Option<&str>,
        origin_home: &str,
        env: &Vars,
    ) -> Result<Self, Failure> {
        let unreachable = |reason: &str| {
            let message = format!(
                "cannot reach {machine}: {reason}. `ssh {machine} true` must work without asking anything"
            );
            Failure::new(FailureKind::Unreachable, message)
        };
        let mut command = Command::new("ssh");
        command.args(OPTIONS.iter().flat_map(|option| ["-o", option])).args([
            "-x",
            "--",
            machine,
            &command_line(program),
        ]);
        command.env_clear().envs(&env.0).env_remove(tree::TAG);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut ssh =
            Tree::spawn(command).map_err(|error| unreachable(&format!("ssh cannot be started ({error})")))?;
        let (Some(stdin), Some(stdout), Some(mut stderr)) = ssh.take_pipes() else {
            return Err(unreachable("ssh has no pipes"));
        };
        let (mut sender, mut receiver) = (Sender::new(stdin), Receiver::new(stdout));

        match timeout(LOGIN, greet(&mut sender, &mut receiver, origin_home)).await {
            Ok(Ok(relay_hello)) if relay_hello.protocol == PROTOCOL => {
                Ok(Self { sender, receiver, relay_hello, _ssh: ssh, _stderr: stderr })
            }
            Ok(Ok(RelayHello { laneway, .. })) => {
                let ours = env!("CARGO_PKG_VERSION");
                let message = format!(
                    "{machine} has Laneway {laneway}, which cannot work with this {ours}; install the same on both"
                );
                Err(Failure::new(FailureKind::NoKeeper, message))
            }
            Err(_) => Err(unreachable("it does not answer")),
            Ok(Err(_)) => {
                let mut said = Vec::new();
                let (status, _) =
                    tokio::join!(timeout(PING, ssh.wait()), timeout(PING, stderr.read_to_end(&mut said)));
                if status.is_ok_and(|status| status.is_ok_and(|status| status.code() == Some(NOT_FOUND))) {
                    let message = format!(
                        "Laneway is not installed on {machine}; install it there, or set `hosts.{machine}.laneway` to its path"
                    );
                    return Err(Failure::new(FailureKind::CliMissing, message));
                }
                let said = String::from_utf8_lossy(&said);
                Err(unreachable(text::one_line(text::tail(&said, 400), 400).trim_end_matches('.')))
            }
        }
    }

    /// This connection again, if it still works.
    pub async fn revive(mut self, origin_home: &str) -> Option<Self> {
        self.relay_hello =
            timeout(PING, greet(&mut self.sender, &mut self.receiver, origin_home)).await.ok()?.ok()?;
        Some(self)
    }
}

async fn greet(
    sender: &mut Sender<ChildStdin>,
    receiver: &mut Receiver<ChildStdout>,
    origin_home: &str,
) -> io::Result<RelayHello> {
    sender.send(&RelayRequest::Hello { origin_home: origin_home.into() }).await?;
    loop {
        // A login script may have printed anything first.
        if let Ok(relay_hello) = serde_json::from_str(&receiver.line().await?) {
            return Ok(relay_hello);
        }
    }
}

/// A command without a terminal gets a short `PATH`, so the usual places of a user's own programs are added.
fn command_line(program: Option<&str>) -> String {
    let program = program.unwrap_or("laneway");
    let (home, rest) = program.strip_prefix("~/").map_or(("", program), |rest| ("~/", rest));
    format!(
        r#"sh -c 'PATH="$PATH:$HOME/.cargo/bin:$HOME/.local/bin" exec "$0" relay' {home}'{}'"#,
        rest.replace('\'', r"'\''")
    )
}

//! A connection to the relay on another machine, through the user's own `ssh` and its config.

use std::{fs::File, io, process::Stdio, time::Duration};

use futures_util::SinkExt;
use laneway_core::{Failure, FailureKind, base::text, model::Vars};
use tokio::{
    io::AsyncReadExt,
    process::{ChildStderr, ChildStdin, ChildStdout},
    time::timeout,
};

use super::protocol::{self, PROTOCOL, RelayHello, RelayReply, RelayRequest};
use crate::{
    json_lines::{self, Receive, Receiver, Sender},
    os::{
        self,
        tree::{self, ProcessTree},
    },
};

/// The options of `ssh`. Nobody is there to type a password or to accept a host key, a dead connection must show, and
/// a worker has no use for the user's agent or tunnels.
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
const LOGIN_TIME: Duration = Duration::from_secs(45);
/// How long a connection that has been idle gets to show that it is alive.
const PING_TIME: Duration = Duration::from_secs(3);
/// What a shell exits with when it cannot find a program.
const NOT_FOUND: i32 = 127;

/// A connection to a relay. Dropping it ends `ssh`, and with that the relay. Keepers go on.
pub(super) struct SshConnection {
    pub sender: Sender<ChildStdin>,
    pub receiver: Receiver<ChildStdout>,
    pub hello: RelayHello,
    process: ProcessTree,
    stderr: ChildStderr,
}

impl SshConnection {
    /// Connects the home with the id `home` to `machine`. `program` is where `laneway` is there, if the config says.
    pub async fn open(machine: &str, program: Option<&str>, home: &str, env: &Vars) -> Result<Self, Failure> {
        let unreachable = |reason: &str| {
            let advice = format!("`ssh {machine} true` must work without asking anything");
            Failure::new(FailureKind::Unreachable, format!("cannot reach {machine}: {reason}. {advice}"))
        };
        let mut command = os::command("ssh".as_ref(), env);
        command.args(OPTIONS.iter().flat_map(|option| ["-o", option]));
        command.args(["-x", "--", machine, &command_line(program)]).env_remove(tree::TAG);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut process = ProcessTree::spawn(command)
            .map_err(|error| unreachable(&format!("ssh cannot be started ({error})")))?;
        let (Some(stdin), Some(stdout), Some(stderr)) = process.take_pipes() else {
            return Err(unreachable("ssh has no pipes"));
        };
        let (sender, receiver) = json_lines::open(stdin, stdout);
        let mut ssh = Self { sender, receiver, hello: RelayHello::default(), process, stderr };
        match timeout(LOGIN_TIME, ssh.greet(home)).await {
            Ok(Ok(())) if ssh.hello.protocol == PROTOCOL => Ok(ssh),
            Ok(Ok(())) => {
                let (laneway, ours) = (&ssh.hello.laneway, env!("CARGO_PKG_VERSION"));
                let message = format!(
                    "{machine} has Laneway {laneway}, which cannot work with this {ours}; install the same on both"
                );
                Err(Failure::new(FailureKind::NoKeeper, message))
            }
            Err(_) => Err(unreachable("it does not answer")),
            Ok(Err(_)) => {
                let mut said = Vec::new();
                let (exit, complaint) = (ssh.process.wait(), ssh.stderr.read_to_end(&mut said));
                let (status, _) = tokio::join!(timeout(PING_TIME, exit), timeout(PING_TIME, complaint));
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

    /// Sends a hello, and says whether the relay still answers.
    pub async fn is_alive(&mut self, home_id: &str) -> bool {
        matches!(timeout(PING_TIME, self.greet(home_id)).await, Ok(Ok(())))
    }

    async fn greet(&mut self, home_id: &str) -> io::Result<()> {
        self.sender.send(RelayRequest::Hello { home_id: home_id.into() }).await?;
        loop {
            // A login script may have printed anything first.
            if let Ok(hello) = serde_json::from_slice(&self.receiver.line().await?) {
                self.hello = hello;
                return Ok(());
            }
        }
    }

    /// Sends `request`, with the `file` that goes with it, and waits for the reply.
    pub async fn ask(&mut self, request: RelayRequest, file: Option<File>) -> io::Result<RelayReply> {
        self.sender.send(request).await?;
        if let Some(file) = file {
            protocol::send_file(&mut self.sender, file).await?;
        }
        self.receiver.receive().await
    }
}

/// The command that starts the relay. Without a terminal `PATH` is short, so the usual places of programs are added.
fn command_line(program: Option<&str>) -> String {
    let program = program.unwrap_or("laneway");
    let (home, rest) = program.strip_prefix("~/").map_or(("", program), |rest| ("~/", rest));
    let rest = rest.replace('\'', r"'\''");
    format!(r#"sh -c 'PATH="$PATH:$HOME/.cargo/bin:$HOME/.local/bin" exec "$0" relay' {home}'{rest}'"#)
}

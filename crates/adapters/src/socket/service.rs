//! Starts a daemon or a keeper on demand, as a process that outlives its starter.

use std::{fs, io, process::Stdio, time::Duration};

use serde::{Deserialize, Serialize};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Command,
    time::{Instant, sleep},
};

use crate::{home::Home, os};

/// How long a service may take to start, or its predecessor to finish.
const START_TIME: Duration = Duration::from_secs(15);

/// What a service prints once it knows how its start went.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StartupStatus {
    /// The service is listening.
    Ready,
    /// Another process holds the service's lock: one that is starting, stopping or serving.
    Busy(String),
    /// The service cannot run.
    Failed(String),
}

/// Connects to a service, starting it if there is none. Of several that start at once, the lock picks one.
pub async fn connect_or_start<T, C, S>(
    mut connect: impl FnMut() -> C,
    mut start: impl FnMut() -> S,
) -> io::Result<T>
where
    C: Future<Output = io::Result<Option<T>>>,
    S: Future<Output = io::Result<StartupStatus>>,
{
    let deadline = Instant::now() + START_TIME;
    let is_late = || Instant::now() > deadline;
    let mut pause = Duration::from_millis(5);
    loop {
        if let Some(connection) = connect().await? {
            return Ok(connection);
        }
        match start().await? {
            StartupStatus::Failed(reason) => return Err(io::Error::other(reason)),
            StartupStatus::Busy(reason) if is_late() => return Err(io::Error::other(reason)),
            StartupStatus::Ready if is_late() => return Err(io::Error::other("it keeps going away")),
            StartupStatus::Ready => {}
            StartupStatus::Busy(_) => {
                sleep(pause).await;
                pause = (pause * 2).min(Duration::from_millis(200));
            }
        }
    }
}

/// Starts a service that outlives this process, and waits for its [`StartupStatus`] line.
pub async fn spawn_service(mut command: Command, home: &Home) -> io::Result<StartupStatus> {
    let log = fs::File::options().create(true).append(true).open(home.service_log());
    // With the tag of the worker that started it, it would be ended along with that worker.
    command.env_remove(os::tree::TAG).current_dir(home.path());
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(log.map_or(Stdio::null(), Stdio::from));
    os::detach(&mut command);
    let mut child = command.spawn()?;
    let mut line = String::new();
    if let Some(stdout) = child.stdout.take() {
        BufReader::new(stdout).read_line(&mut line).await?;
    }
    tokio::spawn(async move { child.wait().await });
    let died =
        || StartupStatus::Busy(format!("it ended while starting; see {}", home.service_log().display()));
    Ok(serde_json::from_str(&line).unwrap_or_else(|_| died()))
}

//! Local sockets that carry lines of JSON, for the daemon and for keepers.
//!
//! A sandboxed shell can connect to a socket, and must not get out of its sandbox that way. So the server
//! names a file, and serves a client only once it has made that file in the home.

use std::{
    fs, io,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use futures_util::{SinkExt, StreamExt};
use interprocess::local_socket::{
    ListenerOptions, Name,
    tokio::{self as local, prelude::*},
};
use laneway_core::base::limits;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Command,
    time::{Instant, sleep, timeout},
};
use tokio_util::codec::{Framed, LinesCodec};

use crate::{
    home::{Home, Identity},
    os::{self, Stamp},
};

/// How long a service may take to start, or its predecessor to finish.
const START_TIME: Duration = Duration::from_secs(15);
/// How long a server waits for a client's part of the handshake, and a client for a server that it cannot look at.
const HANDSHAKE_TIME: Duration = Duration::from_secs(10);
const HANDSHAKE_BYTES: usize = 4096;
/// How often a server looks whether its socket has been deleted.
pub const MEND_POLL: Duration = Duration::from_secs(1);

/// This program and its version, as a server announces them.
const PROGRAM: &str = concat!("laneway/", env!("CARGO_PKG_VERSION"));

/// An open connection.
pub type Lines = Framed<Stream, LinesCodec>;
/// The bytes under it.
pub type Stream = local::Stream;

/// A socket in a home.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Socket {
    directory: PathBuf,
    file: String,
}

/// A socket that is being listened on. Its file goes when it does.
pub struct Listener {
    socket: Socket,
    listener: local::Listener,
    /// That of the socket's file, on a system where it has one.
    stamp: Option<Stamp>,
    home: Option<Identity>,
}

/// A server that has had its time to answer.
#[derive(Debug, Clone, Copy, thiserror::Error)]
#[error("process {pid} is frozen")]
pub struct Frozen {
    /// The server's process.
    pub pid: u32,
}

/// A client that has not yet proved anything.
pub struct NewClient {
    directory: PathBuf,
    lines: Lines,
}

/// A server's first line.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Greeting {
    /// The version of the protocol that follows.
    pub protocol: u32,
    /// The server's process.
    pub pid: u32,
    /// The server's program and its version.
    #[serde(default)]
    program: String,
    /// The file to make in the socket's directory.
    nonce: String,
}

/// A server's second line.
#[derive(Serialize, Deserialize)]
struct Verdict {
    admitted: bool,
}

/// What a service prints once it knows how its start went.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Startup {
    /// It is listening.
    Ready,
    /// Another process holds its lock: one that is starting, stopping or serving.
    Busy(String),
    /// It cannot run.
    Failed(String),
}

impl Greeting {
    /// Whether the server is an earlier release than this process.
    pub fn is_outdated(&self) -> bool {
        let version = |program: &str| semver::Version::parse(program.split_once('/')?.1).ok();
        version(&self.program) < version(PROGRAM)
    }
}

impl Frozen {
    /// The frozen server that `error` is about, if it is about one.
    pub fn behind(error: &io::Error) -> Option<Self> {
        error.get_ref()?.downcast_ref().copied()
    }

    /// Kills it.
    pub async fn end(self) -> io::Result<()> {
        if os::frozen::kill(self.pid).await {
            return Ok(());
        }
        Err(io::Error::other(format!(
            "{self}, and even `kill -9` does not end it; look for a disk that hangs"
        )))
    }
}

impl Socket {
    /// The socket called `name`.
    pub fn new(home: &Home, name: &str) -> Self {
        Self { directory: home.run(), file: format!("{name}.sock") }
    }

    /// What a client in another language connects to.
    pub fn address(&self) -> String {
        os::socket_address(&self.directory, &self.file)
    }

    /// Listens. The caller must hold the service's lock, since any earlier socket is replaced.
    pub async fn listen(&self) -> io::Result<Listener> {
        let _ = fs::remove_file(self.path());
        self.bind().await
    }

    /// Connects to a server that [waives](New client::waive_proof) the proof.
    pub async fn dial(&self) -> io::Result<Lines> {
        os::with_socket_name(&self.directory, &self.file, local::Stream::connect).await.map(framed).map(widen)
    }

    /// Connects, or gives `None` if nothing listens. The error may be that the server is [`Frozen`].
    pub async fn connect(&self) -> io::Result<Option<(Lines, Greeting)>> {
        use io::ErrorKind::{BrokenPipe, ConnectionRefused, ConnectionReset, NotFound, UnexpectedEof};

        let handshake = async |mut lines| {
            let greeting: Greeting = receive(&mut lines).await?;
            let proof = self.directory.join(Path::new(&greeting.nonce).file_name().unwrap_or_default());
            let proved = fs::File::create_new(&proof).map(|_| tempfile::TempPath::try_from_path(proof));
            let _proof = proved.map_err(|error| {
                io::Error::other(format!("only a process that can write to the home may use it: {error}"))
            })??;
            send(&mut lines, &serde_json::json!({})).await?;
            if !receive::<Verdict>(&mut lines).await?.admitted {
                return Err(io::Error::other(
                    "the server did not find the proof that we can write to its home",
                ));
            }
            Ok((widen(lines), greeting))
        };
        let connect = async {
            let stream = os::with_socket_name(&self.directory, &self.file, local::Stream::connect).await?;
            unless_frozen(framed(stream), handshake).await
        };
        match connect.await {
            Err(e)
                if matches!(
                    e.kind(),
                    NotFound | ConnectionRefused | ConnectionReset | BrokenPipe | UnexpectedEof
                ) =>
            {
                Ok(None)
            }
            Err(e) if e.kind() == io::ErrorKind::PermissionDenied => Err(io::Error::new(
                e.kind(),
                format!("{e}; a sandboxed command may not use the home, so run this outside the sandbox"),
            )),
            connected => connected.map(Some),
        }
    }

    /// Waits for the server's greeting and hangs up, which leaves its other connections as they are.
    pub(crate) async fn probe(&self) -> io::Result<()> {
        let greeting = async |mut lines| receive::<Greeting>(&mut lines).await.map(drop);
        unless_frozen(self.dial().await?, greeting).await
    }

    async fn bind(&self) -> io::Result<Listener> {
        let listener = os::with_socket_name(&self.directory, &self.file, bind).await?;
        let (stamp, home) = (Stamp::at(&self.path()), self.directory.parent().and_then(Identity::at));
        Ok(Listener { socket: self.clone(), listener, stamp, home })
    }

    fn path(&self) -> PathBuf {
        self.directory.join(&self.file)
    }
}

impl Listener {
    /// The next client, or `None` once the home has been deleted, moved or replaced. Safe to use in `select!`.
    pub async fn accept(&mut self) -> Option<NewClient> {
        loop {
            match timeout(MEND_POLL, self.listener.accept()).await {
                Ok(Ok(stream)) => {
                    return Some(NewClient {
                        directory: self.socket.directory.clone(),
                        lines: framed(stream),
                    });
                }
                // Most likely the descriptors have run out, which passes.
                Ok(Err(_)) => sleep(Duration::from_millis(50)).await,
                Err(_) if self.is_in_place() => {}
                Err(_) if self.home.as_ref().is_some_and(Identity::is_in_place) => self.mend().await,
                Err(_) => return None,
            }
        }
    }

    fn is_in_place(&self) -> bool {
        Stamp::at(&self.socket.path()) == self.stamp
    }

    /// Makes the socket again if it has been deleted. That fails while another server's is in its place.
    async fn mend(&mut self) {
        let _ = fs::create_dir(&self.socket.directory);
        if let Ok(listener) = self.socket.bind().await {
            tracing::warn!("{} was deleted, and has been made again", self.socket.path().display());
            *self = listener;
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        if self.is_in_place() {
            let _ = fs::remove_file(self.socket.path());
        }
    }
}

impl NewClient {
    /// For a server that has another way to tell who its client is. Lines may have this many bytes.
    pub fn waive_proof(self, line_bytes: usize) -> Lines {
        self.lines.map_codec(|_| LinesCodec::new_with_max_length(line_bytes))
    }

    /// Has it prove that it can write to the home.
    pub async fn admit(mut self, protocol: u32) -> Option<Lines> {
        let nonce = format!("proof-{}", uuid::Uuid::new_v4().simple());
        let proof = self.directory.join(&nonce);
        let challenge = async {
            send(
                &mut self.lines,
                &Greeting { protocol, pid: std::process::id(), program: PROGRAM.into(), nonce },
            )
            .await?;
            receive::<serde::de::IgnoredAny>(&mut self.lines).await
        };
        let answered = matches!(timeout(HANDSHAKE_TIME, challenge).await, Ok(Ok(_)));
        let admitted = fs::remove_file(proof).is_ok() && answered;
        send(&mut self.lines, &Verdict { admitted }).await.ok().filter(|()| admitted)?;
        Some(widen(self.lines))
    }
}

/// Has an `exchange` on `lines` that the server should finish at once. The error may be that it is [`Frozen`].
pub async fn unless_frozen<T, F: Future<Output = io::Result<T>>>(
    lines: Lines,
    exchange: impl FnOnce(Lines) -> F,
) -> io::Result<T> {
    let Some(pid) = os::peer_of(lines.get_ref()) else {
        return timeout(HANDSHAKE_TIME, exchange(lines)).await?;
    };
    tokio::select! {
        biased;
        done = exchange(lines) => done,
        () = os::frozen::wait(pid) => Err(io::Error::new(io::ErrorKind::TimedOut, Frozen { pid })),
    }
}

/// Connects to a service, starting it if there is none. Of several that start at once, the lock picks one.
pub async fn connect_or_start<T, C, S>(
    mut connect: impl FnMut() -> C,
    mut start: impl FnMut() -> S,
) -> io::Result<T>
where
    C: Future<Output = io::Result<Option<T>>>,
    S: Future<Output = io::Result<Startup>>,
{
    let deadline = Instant::now() + START_TIME;
    let mut pause = Duration::from_millis(5);
    loop {
        if let Some(connection) = connect().await? {
            return Ok(connection);
        }
        match start().await? {
            Startup::Failed(reason) => return Err(io::Error::other(reason)),
            Startup::Busy(reason) if Instant::now() > deadline => return Err(io::Error::other(reason)),
            Startup::Ready if Instant::now() > deadline => {
                return Err(io::Error::other("it keeps going away"));
            }
            Startup::Ready => {}
            Startup::Busy(_) => {
                sleep(pause).await;
                pause = (pause * 2).min(Duration::from_millis(200));
            }
        }
    }
}

/// Starts a service that outlives this process, and waits for its [`Startup`] line.
pub async fn spawn_service(mut command: Command, home: &Home) -> io::Result<Startup> {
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
    let died = || Startup::Busy(format!("it ended while starting; see {}", home.service_log().display()));
    Ok(serde_json::from_str(&line).unwrap_or_else(|_| died()))
}

/// Sends one message.
pub async fn send(lines: &mut Lines, message: &impl Serialize) -> io::Result<()> {
    lines.send(serde_json::to_string(message)?).await.map_err(into_io)
}

/// The next message. Safe to use in `select!`.
pub async fn receive<T: DeserializeOwned>(lines: &mut Lines) -> io::Result<T> {
    let line = lines.next().await.ok_or(io::ErrorKind::UnexpectedEof)?.map_err(into_io)?;
    Ok(serde_json::from_str(&line)?)
}

/// As a closure, this would keep [`Socket::listen`] out of a spawned task.
async fn bind(name: Name<'_>) -> io::Result<local::Listener> {
    ListenerOptions::new().name(name).reclaim_name(false).create_tokio()
}

fn framed(stream: local::Stream) -> Lines {
    Framed::new(stream, LinesCodec::new_with_max_length(HANDSHAKE_BYTES))
}

fn widen(lines: Lines) -> Lines {
    lines.map_codec(|_| LinesCodec::new_with_max_length(limits::FRAME_BYTES))
}

fn into_io(error: tokio_util::codec::LinesCodecError) -> io::Error {
    match error {
        tokio_util::codec::LinesCodecError::Io(error) => error,
        too_long => io::Error::other(too_long),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn listening(depth: usize) -> (tempfile::TempDir, Socket, Listener) {
        let directory = tempfile::tempdir().unwrap();
        let socket = Socket::new(&Home::open(&directory.path().join("x".repeat(depth))).unwrap(), "test");
        let listener = socket.listen().await.unwrap();
        (directory, socket, listener)
    }

    #[tokio::test]
    async fn a_client_that_can_write_is_admitted_however_long_the_path() {
        let (_directory, socket, mut listener) =
            listening(if cfg!(target_os = "linux") { 200 } else { 1 }).await;
        let (client, server) =
            tokio::join!(socket.connect(), async { listener.accept().await.unwrap().admit(7).await });
        assert_eq!((client.unwrap().unwrap().1.protocol, server.is_some()), (7, true));
        drop(listener);
        assert!(socket.connect().await.unwrap().is_none());
    }

    #[tokio::test]
    async fn a_client_that_makes_no_file_is_refused() {
        let (_directory, socket, mut listener) = listening(1).await;
        let client = async {
            let stream = os::with_socket_name(&socket.directory, &socket.file, local::Stream::connect).await;
            let mut lines = framed(stream.unwrap());
            receive::<Greeting>(&mut lines).await.unwrap();
            send(&mut lines, &serde_json::json!({})).await.unwrap();
            receive::<Verdict>(&mut lines).await.unwrap().admitted
        };
        let (admitted, server) =
            tokio::join!(client, async { listener.accept().await.unwrap().admit(1).await });
        assert!(!admitted && server.is_none());
    }
}

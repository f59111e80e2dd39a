//! Local sockets that carry lines of JSON, for the daemon and for keepers.
//!
//! A sandboxed shell can connect to a socket, and must not get out of its sandbox that way. So the server
//! names a file, and serves a client only once it has made that file in the home.

mod listener;
mod service;

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use futures_util::SinkExt;
use interprocess::local_socket::tokio::prelude::*;
use io::ErrorKind::{BrokenPipe, ConnectionRefused, ConnectionReset, NotFound, UnexpectedEof};
use laneway_core::base::limits;
use serde::{Deserialize, Serialize};
use tokio::time::timeout;
use tokio_util::codec::{Framed, LinesCodec};

pub use self::{
    listener::{Listener, NewClient, REBIND_POLL},
    service::{StartupStatus, connect_or_start, spawn_service},
};
pub use crate::os::unresponsive::Unresponsive;
use crate::{
    home::Home,
    json_lines::{JsonLinesCodec, Receive},
    os,
};

/// How long a server waits for a client's part of the handshake, and a client for a server that it cannot look at.
const HANDSHAKE_TIME: Duration = Duration::from_secs(10);
const HANDSHAKE_BYTES: usize = 4096;

/// This program and its version, as a server announces them.
const PROGRAM: &str = concat!("laneway/", env!("CARGO_PKG_VERSION"));

/// An open connection.
pub type LineSocket = Framed<Stream, LinesCodec>;
/// The bytes under a connection.
pub type Stream = interprocess::local_socket::tokio::Stream;
/// A connection that carries typed messages.
pub(crate) type JsonSocket = Framed<Stream, JsonLinesCodec>;

/// A socket in a home.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Socket {
    directory: PathBuf,
    file: String,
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
struct HandshakeResult {
    admitted: bool,
}

impl Greeting {
    /// Whether the server is an earlier release than this process.
    pub fn is_outdated(&self) -> bool {
        let version = |program: &str| semver::Version::parse(program.split_once('/')?.1).ok();
        version(&self.program) < version(PROGRAM)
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

    /// Connects without a handshake, to a server that takes its clients [without proof](NewClient::without_proof).
    pub(crate) async fn connect_raw(&self) -> io::Result<JsonSocket> {
        let stream = os::with_socket_name(&self.directory, &self.file, Stream::connect).await?;
        Ok(Framed::new(stream, JsonLinesCodec::new(limits::FRAME_BYTES)))
    }

    /// Connects, or gives `None` if nothing listens. The error may be that the server is [`Unresponsive`].
    pub async fn connect(&self) -> io::Result<Option<(LineSocket, Greeting)>> {
        const NO_SERVER: [io::ErrorKind; 5] =
            [NotFound, ConnectionRefused, ConnectionReset, BrokenPipe, UnexpectedEof];

        let connect = async {
            let lines = self.connect_raw().await?.map_codec(|_| JsonLinesCodec::new(HANDSHAKE_BYTES));
            unless_frozen(lines, |lines| self.prove(lines)).await
        };
        match connect.await {
            Err(e) if NO_SERVER.contains(&e.kind()) => Ok(None),
            Err(e) if e.kind() == io::ErrorKind::PermissionDenied => Err(io::Error::new(
                e.kind(),
                format!("{e}; a sandboxed command may not use the home, so run this outside the sandbox"),
            )),
            connected => connected.map(Some),
        }
    }

    /// The client's part of the handshake.
    async fn prove(&self, mut lines: JsonSocket) -> io::Result<(LineSocket, Greeting)> {
        let greeting: Greeting = lines.receive().await?;
        let proof = self.directory.join(Path::new(&greeting.nonce).file_name().unwrap_or_default());
        let proved = fs::File::create_new(&proof).map(|_| tempfile::TempPath::try_from_path(proof));
        let _proof = proved.map_err(|error| {
            io::Error::other(format!("only a process that can write to the home may use it: {error}"))
        })??;
        lines.send(serde_json::json!({})).await?;
        if !lines.receive::<HandshakeResult>().await?.admitted {
            return Err(io::Error::other("the server did not find the proof that we can write to its home"));
        }
        Ok((after_handshake(lines), greeting))
    }

    /// Waits for the server's greeting and hangs up, which leaves its other connections as they are.
    pub(crate) async fn ping(&self) -> io::Result<()> {
        let greeting = |mut lines: JsonSocket| async move { lines.receive::<Greeting>().await };
        unless_frozen(self.connect_raw().await?, greeting).await.map(drop)
    }

    fn path(&self) -> PathBuf {
        self.directory.join(&self.file)
    }
}

/// Has an `exchange` on `lines` that the server should finish at once. The error may be that it is [`Unresponsive`].
/// A server whose process is not known gets a fixed time.
pub async fn unless_frozen<Codec, T, F: Future<Output = io::Result<T>>>(
    lines: Framed<Stream, Codec>,
    exchange: impl FnOnce(Framed<Stream, Codec>) -> F,
) -> io::Result<T> {
    let Some(pid) = os::peer_of(lines.get_ref()) else {
        return timeout(HANDSHAKE_TIME, exchange(lines)).await?;
    };
    tokio::select! {
        biased;
        done = exchange(lines) => done,
        () = os::unresponsive::until_deemed_frozen(pid) => Err(io::Error::new(io::ErrorKind::TimedOut, Unresponsive { pid })),
    }
}

fn after_handshake(lines: JsonSocket) -> LineSocket {
    lines.map_codec(|_| LinesCodec::new_with_max_length(limits::FRAME_BYTES))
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
            let mut lines = socket.connect_raw().await.unwrap();
            lines.receive::<Greeting>().await.unwrap();
            lines.send(serde_json::json!({})).await.unwrap();
            lines.receive::<HandshakeResult>().await.unwrap().admitted
        };
        let (admitted, server) =
            tokio::join!(client, async { listener.accept().await.unwrap().admit(1).await });
        assert!(!admitted && server.is_none());
    }
}

//! The server's side of a socket.

use std::{fs, io, path::PathBuf, time::Duration};

use futures_util::SinkExt;
use interprocess::local_socket::{
    ListenerOptions, Name,
    tokio::{self as local, prelude::*},
};
use tokio::time::{sleep, timeout};
use tokio_util::codec::Framed;

use super::{
    Greeting, HANDSHAKE_BYTES, HANDSHAKE_TIME, HandshakeResult, JsonSocket, LineSocket, PROGRAM, Socket,
    Stream, after_handshake,
};
use crate::{
    home::HomeIdentity,
    json_lines::{JsonLinesCodec, Receive},
    os::{self, FileStamp},
};

/// How often a server looks whether its socket has been deleted.
pub const REBIND_POLL: Duration = Duration::from_secs(1);

/// A socket that is being listened on. Its file goes when it does.
pub struct Listener {
    socket: Socket,
    listener: local::Listener,
    /// The stamp of the socket's file, on a system where it has one.
    stamp: Option<FileStamp>,
    home: Option<HomeIdentity>,
}

/// A client that has not yet proved anything.
pub struct NewClient {
    directory: PathBuf,
    stream: Stream,
}

impl Socket {
    /// Listens. The caller must hold the service's lock, since any earlier socket is replaced.
    pub async fn listen(&self) -> io::Result<Listener> {
        let _ = fs::remove_file(self.path());
        self.bind().await
    }

    async fn bind(&self) -> io::Result<Listener> {
        let listener = os::with_socket_name(&self.directory, &self.file, bind).await?;
        let (stamp, home) = (FileStamp::at(&self.path()), self.directory.parent().and_then(HomeIdentity::at));
        Ok(Listener { socket: self.clone(), listener, stamp, home })
    }
}

impl Listener {
    /// The next client, or `None` once the home has been deleted, moved or replaced. Safe to use in `select!`.
    pub async fn accept(&mut self) -> Option<NewClient> {
        loop {
            match timeout(REBIND_POLL, self.listener.accept()).await {
                Ok(Ok(stream)) => break Some(NewClient { directory: self.socket.directory.clone(), stream }),
                // Most likely the descriptors have run out, which passes.
                Ok(Err(_)) => sleep(Duration::from_millis(50)).await,
                Err(_) if self.is_still_there() => {}
                Err(_) if self.home.as_ref().is_some_and(HomeIdentity::is_still_there) => self.rebind().await,
                Err(_) => break None,
            }
        }
    }

    fn is_still_there(&self) -> bool {
        FileStamp::at(&self.socket.path()) == self.stamp
    }

    /// Makes the socket again if it has been deleted. That fails while another server's is in its place.
    async fn rebind(&mut self) {
        let _ = fs::create_dir(&self.socket.directory);
        if let Ok(listener) = self.socket.bind().await {
            tracing::warn!("{} was deleted, and has been made again", self.socket.path().display());
            *self = listener;
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        if self.is_still_there() {
            let _ = fs::remove_file(self.socket.path());
        }
    }
}

impl NewClient {
    /// Takes the client without a handshake, for a server that has another way to tell who it is.
    pub(crate) fn without_proof(self, line_bytes: usize) -> JsonSocket {
        Framed::new(self.stream, JsonLinesCodec::new(line_bytes))
    }

    /// Has the client prove that it can write to the home.
    pub async fn admit(self, protocol: u32) -> Option<LineSocket> {
        let nonce = format!("proof-{}", uuid::Uuid::new_v4().simple());
        let proof = self.directory.join(&nonce);
        let mut lines = self.without_proof(HANDSHAKE_BYTES);
        let greeting = Greeting { protocol, pid: std::process::id(), program: PROGRAM.into(), nonce };
        let challenge = async {
            lines.send(greeting).await?;
            lines.receive::<serde::de::IgnoredAny>().await
        };
        let answered = matches!(timeout(HANDSHAKE_TIME, challenge).await, Ok(Ok(_)));
        let admitted = fs::remove_file(proof).is_ok() && answered;
        lines.send(HandshakeResult { admitted }).await.ok()?;
        admitted.then(|| after_handshake(lines))
    }
}

/// As a closure, this would keep [`Socket::listen`] out of a spawned task.
async fn bind(name: Name<'_>) -> io::Result<local::Listener> {
    ListenerOptions::new().name(name).reclaim_name(false).create_tokio()
}

//! A keeper as a process of its own, behind a socket.

use std::{io, path::PathBuf, sync::Arc, time::Duration};

use laneway_core::{
    base::{id::fingerprint, limits},
    ports::{driver::Driver, keeper_protocol::PROTOCOL},
};
use serde::{Serialize, de::DeserializeOwned};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    task::JoinSet,
};

use super::{
    Keeper,
    connection::{Channel, SupervisorConnection, channels},
};
use crate::{
    home::Home,
    socket::{Lines, Listener, Socket, Startup},
};

/// How long the last replies get to reach the supervisor.
const FAREWELL: Duration = Duration::from_secs(5);

/// A keeper that has its lock and is listening.
pub struct KeeperProcess {
    keeper: Keeper,
    listener: Listener,
}

impl KeeperProcess {
    /// Becomes the keeper called `name`, or says why not. Its workers call back through the `laneway` at `binary`.
    pub async fn start(
        home: &Home,
        name: &str,
        driver: Arc<dyn Driver>,
        binary: PathBuf,
    ) -> Result<Self, Startup> {
        let failed = |error: io::Error| Startup::Failed(error.to_string());
        let mut keeper = Keeper::claim(home, name, driver).map_err(failed)?.ok_or_else(|| taken(name))?;
        keeper.callback_server.bridge = Some(binary);
        Ok(Self { keeper, listener: socket(home, name).listen().await.map_err(failed)? })
    }

    /// Serves until it retires.
    pub async fn serve(self) {
        let Self { mut keeper, mut listener } = self;
        let (incoming, mut connection) = SupervisorConnection::new();
        let mut connections = JoinSet::new();
        let accept = async {
            while let Some(new_client) = listener.accept().await {
                let incoming = incoming.clone();
                while connections.try_join_next().is_some() {}
                connections.spawn(async move {
                    let lines = new_client.admit(PROTOCOL).await?;
                    let (near, far) = channels();
                    incoming.send(far).ok()?;
                    relay(lines, near).await;
                    Some(())
                });
            }
            // With its home gone nobody new can come, but an attempt that is running is still worth finishing.
            std::future::pending().await
        };
        tokio::select! {
            () = keeper.serve(&mut connection) => {}
            () = accept => {}
        }
        drop(listener);
        // Whoever asked it to retire sees the connection close, and knows then that the worker is gone.
        keeper.end().await;
        drop(connection);
        let _ = tokio::time::timeout(FAREWELL, connections.join_all()).await;
    }
}

pub(super) fn socket(home: &Home, name: &str) -> Socket {
    // A socket's path has to be short.
    Socket::new(home, &fingerprint([name])[..16])
}

pub(super) fn taken(name: &str) -> Startup {
    Startup::Busy(format!("another process is the keeper of {name}, and does not answer"))
}

/// Carries messages between a socket and a channel until either closes. What was sent still goes out.
///
/// Each message has a buffer of its own: a shared one would stay as large as the largest answer for as long as
/// the keeper is warm, and would cost another copy of it.
pub(super) async fn relay<Out: DeserializeOwned, In: Serialize>(lines: Lines, channel: Channel<Out, In>) {
    let parts = lines.into_parts();
    let (reader, mut writer) = tokio::io::split(parts.io);
    let mut reader = BufReader::new(io::Cursor::new(parts.read_buf).chain(reader));
    let Channel { sender, mut receiver } = channel;
    let inbound = async {
        loop {
            let mut line = Vec::new();
            (&mut reader).take(limits::FRAME_BYTES as u64).read_until(b'\n', &mut line).await.ok()?;
            match serde_json::from_slice(line.strip_suffix(b"\n")?) {
                Ok(message) => drop(sender.send(message)),
                // The error's own text may quote a task or a secret.
                Err(error) => tracing::warn!(
                    bytes = line.len(),
                    column = error.column(),
                    "skipped a {} that cannot be read; it may be from another version of Laneway",
                    std::any::type_name::<Out>(),
                ),
            }
        }
    };
    let outbound = async {
        while let Some(Ok(mut line)) = receiver.recv().await.map(|message| serde_json::to_vec(&message)) {
            line.push(b'\n');
            if writer.write_all(&line).await.is_err() {
                // The peer's last words may still be unread.
                return std::future::pending().await;
            }
        }
    };
    tokio::select! {
        None::<()> = inbound => {}
        () = outbound => {}
    }
}

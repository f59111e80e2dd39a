//! A keeper as a process of its own, behind a socket.

use std::{io, path::PathBuf, sync::Arc, time::Duration};

use futures_util::SinkExt;
use laneway_core::{
    base::id::fingerprint,
    ports::{driver::Driver, keeper_protocol::PROTOCOL},
};
use serde::{Serialize, de::DeserializeOwned};
use tokio::{io::AsyncReadExt, sync::mpsc::UnboundedSender, task::JoinSet};

use super::{
    Keeper,
    connection::{Channel, KeeperEnd, channels},
};
use crate::{
    home::Home,
    json_lines::{self, Receive},
    socket::{LineSocket, Listener, Socket, StartupStatus},
};

/// How long the last replies get to reach the supervisor.
const FLUSH_TIME: Duration = Duration::from_secs(5);

/// A keeper that has its lock and is listening.
pub struct KeeperProcess {
    keeper: Keeper,
    incoming: UnboundedSender<KeeperEnd>,
    listener: Listener,
}

impl KeeperProcess {
    /// Becomes the keeper called `name`, or says why not. Its workers call back through the `laneway` at `binary`.
    pub async fn start(
        home: &Home,
        name: &str,
        driver: Arc<dyn Driver>,
        binary: PathBuf,
    ) -> Result<Self, StartupStatus> {
        let (keeper, incoming) = Keeper::claim(home, name, driver, Some(binary))?;
        let listener =
            socket(home, name).listen().await.map_err(|error| StartupStatus::Failed(error.to_string()))?;
        Ok(Self { keeper, incoming, listener })
    }

    /// Serves until the keeper retires.
    pub async fn serve(self) {
        let Self { mut keeper, incoming, mut listener } = self;
        let mut connections = JoinSet::new();
        let accept = async {
            while let Some(new_client) = listener.accept().await {
                let incoming = incoming.clone();
                while connections.try_join_next().is_some() {}
                connections.spawn(async move {
                    let lines = new_client.admit(PROTOCOL).await?;
                    let (near, far) = channels();
                    incoming.send(far).ok()?;
                    forward(lines, near).await;
                    Some(())
                });
            }
            // With its home gone nobody new can come, but an attempt that is running is still worth finishing.
            std::future::pending().await
        };
        tokio::select! {
            () = keeper.serve() => {}
            () = accept => {}
        }
        drop(listener);
        // Whoever asked it to retire sees the connection close, and knows then that the worker is gone.
        keeper.end().await;

        let _ = tokio::time::timeout(FLUSH_TIME, connections.join_all()).await;
    }
}

pub(super) fn socket(home: &Home, name: &str) -> Socket {
    // A socket's path has to be short.
    Socket::new(home, &fingerprint([name])[..16])
}

/// Carries messages between a socket and a channel until either closes. What was sent still goes out.
pub(super) async fn forward<Out: DeserializeOwned, In: Serialize>(lines: LineSocket, peer: Channel<Out, In>) {
    let parts = lines.into_parts();
    let (reader, writer) = tokio::io::split(parts.io);
    let (mut writer, mut reader) = json_lines::open(writer, io::Cursor::new(parts.read_buf).chain(reader));
    let Channel { sender, mut receiver } = peer;
    let inbound = async {
        while let Ok(line) = reader.line().await {
            match serde_json::from_slice(&line) {
                Ok(message) => _ = sender.send(message),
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
        while let Some(message) = receiver.recv().await {
            if writer.feed(message).await.is_err() {
                return;
            }
            if SinkExt::<In>::flush(&mut writer).await.is_err() {
                // The peer's last messages may still be unread.
                return std::future::pending().await;
            }
            // The buffer would stay as large as the largest answer for as long as the keeper is warm.
            *writer.write_buffer_mut() = Default::default();
        }
    };
    tokio::select! {
        () = inbound => {}
        () = outbound => {}
    }
}

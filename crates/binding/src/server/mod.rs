//! Serves the supervisor to connections. Each request that can wait for long runs by itself, and delays no other.

mod catalogue;
mod requests;

use std::sync::Arc;

use futures_util::{SinkExt, StreamExt};
use laneway_actors::Supervisor;
use laneway_core::{Error, ErrorKind};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    sync::{mpsc, watch},
};
use tokio_util::{
    codec::{Framed, LinesCodec},
    sync::CancellationToken,
    task::JoinMap,
};

use self::requests::Connection;
pub(crate) use self::requests::json;
use crate::{host::ConnectedHost, lines_codec::LenientLinesCodec, protocol::Refusal};

/// The daemon's side of every connection.
pub struct Server {
    supervisor: Supervisor,
    clients: watch::Sender<usize>,
    stopping: CancellationToken,
}

impl Server {
    /// A server of `supervisor`, which answers nothing more once `stopping` is cancelled. A client can cancel it too.
    /// Clients ask the next daemon once their connections have closed.
    pub fn new(supervisor: Supervisor, stopping: CancellationToken) -> Arc<Self> {
        Arc::new(Self { supervisor, clients: watch::Sender::default(), stopping })
    }

    /// How many clients are connected, now and as it changes.
    pub fn clients(&self) -> watch::Receiver<usize> {
        self.clients.subscribe()
    }

    /// Serves a client that has been admitted, until it goes.
    pub async fn serve(self: Arc<Self>, lines: Framed<impl AsyncRead + AsyncWrite, LinesCodec>) {
        self.clients.send_modify(|clients| *clients += 1);
        let (mut sink, mut stream) = lines.map_codec(LenientLinesCodec).split();
        let (outbox, mut outgoing) = mpsc::unbounded_channel();
        let connection = Connection::new(Arc::clone(&self), ConnectedHost::new(outbox));
        let mut tasks = JoinMap::new();
        let read = async {
            loop {
                tokio::select! {
                    line = stream.next() => match line {
                        Some(Ok(Ok(line))) => connection.handle_line(&line, &mut tasks).await,
                        Some(Ok(Err(problem))) => connection.refuse(0, Error::Usage(problem)),
                        None | Some(Err(_)) => break,
                    },
                    // The client of a request that panicked would wait for ever.
                    Some((id, ended)) = tasks.join_next() => if ended.is_err_and(|error| error.is_panic()) {
                        let message = "the daemon panicked on this request, which is a bug in Laneway; see daemon.log in the home";
                        connection.refuse(id, Refusal { message: message.into(), kind: ErrorKind::Unavailable });
                    },
                }
            }
        };
        let write = async {
            while sink.send(outgoing.recv().await?).await.is_ok() {}
            Some(())
        };
        tokio::select! {
            biased;
            _ = write => {}
            () = read => {}
        }
        tasks.shutdown().await;
        connection.detach_sessions().await;
        self.clients.send_modify(|clients| *clients -= 1);
    }
}

//! A client's side of a connection: one request at a time.

use futures_util::{SinkExt, StreamExt};
use serde_json::{json, value::RawValue};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::codec::{Framed, LinesCodec};

use crate::{
    host::Command,
    lines_codec::LenientLinesCodec,
    protocol::{Envelope, Method, Refusal, Request, Response},
};

/// A connection to the daemon.
pub struct Client<S> {
    lines: Framed<S, LenientLinesCodec>,
    last_id: u64,
}

/// Why a request got no result.
#[derive(Debug, thiserror::Error)]
pub enum CallError {
    /// The daemon said no.
    #[error(transparent)]
    Refused(Refusal),
    /// The daemon went away. The request may have been carried out, and is safe to send again.
    #[error("the connection to the daemon was lost")]
    Lost,
    /// The request could not be written, or its answer read.
    #[error("cannot talk to the daemon ({0}); if it is another version, run `laneway daemon stop`")]
    Garbled(#[from] serde_json::Error),
}

impl<S: AsyncRead + AsyncWrite + Unpin> Client<S> {
    /// A client on a connection that has been admitted.
    pub fn new(lines: Framed<S, LinesCodec>) -> Self {
        Self { lines: lines.map_codec(LenientLinesCodec), last_id: 0 }
    }

    /// Sends a request and waits for its result. The call may be dropped half-way, and the client used again.
    pub async fn call<M: Method>(&mut self, method: &M, envelope: Envelope) -> Result<M::Output, CallError> {
        self.feed(method, envelope).await?;
        self.lines.flush().await.map_err(|_| CallError::Lost)?;
        loop {
            let Response { id, result, error } = serde_json::from_str(&self.line().await?)?;
            // A request that could not even be read is answered under 0.
            if id == Some(self.last_id) || id == Some(0) {
                return match error {
                    Some(refusal) => Err(CallError::Refused(refusal)),
                    None => Ok(serde_json::from_str(result.as_deref().map_or("null", RawValue::get))?),
                };
            }
        }
    }

    /// Puts a request in front of the next one, which saves waiting for its answer.
    pub async fn queue(&mut self, method: &impl Method) -> Result<(), CallError> {
        self.feed(method, Envelope::default()).await
    }

    /// Sends a request whose result does not matter.
    pub async fn tell(&mut self, method: &impl Method) -> Result<(), CallError> {
        self.queue(method).await?;
        self.lines.flush().await.map_err(|_| CallError::Lost)
    }

    /// The next command for a host, or `None` once the daemon is gone. Results are passed over, as commands are
    /// by [`Self::call`]. Safe to use in `select!`.
    pub async fn command(&mut self) -> Option<Command> {
        loop {
            if let Ok(command) = serde_json::from_str(&self.line().await.ok()?) {
                return Some(command);
            }
        }
    }

    async fn feed<M: Method>(&mut self, method: &M, envelope: Envelope) -> Result<(), CallError> {
        self.last_id += 1;
        let params = Some(serde_json::to_value(method)?).filter(|params| *params != json!({}));
        let request = Request { id: self.last_id, method: M::METHOD.into(), params, envelope };
        self.lines.feed(serde_json::to_string(&request)?).await.map_err(|_| CallError::Lost)
    }

    async fn line(&mut self) -> Result<String, CallError> {
        let Some(Ok(Ok(line))) = self.lines.next().await else { return Err(CallError::Lost) };
        Ok(line)
    }
}

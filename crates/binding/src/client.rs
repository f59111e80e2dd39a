//! A client's side of a connection: one request at a time.

use futures_util::{SinkExt, StreamExt};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::codec::{Framed, LinesCodec};

pub use crate::tools::{mcp, worker};
use crate::{
    host::Command,
    protocol::{Numbered, Refusal},
};

/// A connection to the daemon.
pub struct Client<S> {
    lines: Framed<S, LinesCodec>,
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

#[derive(Deserialize)]
struct Response<'a> {
    id: Option<u64>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    error: Option<Refusal>,
}

impl<S: AsyncRead + AsyncWrite + Unpin> Client<S> {
    /// A client on a connection that has been admitted.
    pub fn new(lines: Framed<S, LinesCodec>) -> Self {
        Self { lines, last_id: 0 }
    }

    /// Puts a request in front of the next call, which saves waiting for its answer.
    pub async fn queue(&mut self, request: &impl Serialize) -> Result<(), CallError> {
        self.last_id += 1;
        let line = serde_json::to_string(&Numbered { id: self.last_id, body: request })?;
        self.lines.feed(line).await.map_err(|_| CallError::Lost)
    }

    /// Sends a request whose result does not matter.
    pub async fn tell(&mut self, request: &impl Serialize) -> Result<(), CallError> {
        self.queue(request).await?;
        SinkExt::<String>::flush(&mut self.lines).await.map_err(|_| CallError::Lost)
    }

    /// The next command for a host, or `None` once the daemon is gone. Results are passed over, as commands are
    /// by [`Self::call`]. Safe to use in `select!`.
    pub async fn command(&mut self) -> Option<Command> {
        loop {
            if let Ok(command) = serde_json::from_str(&self.lines.next().await?.ok()?) {
                return Some(command);
            }
        }
    }

    /// Sends a request and waits for its result. It may be dropped half-way, and the client used again.
    pub async fn call<T: DeserializeOwned>(&mut self, request: &impl Serialize) -> Result<T, CallError> {
        self.tell(request).await?;
        loop {
            let line = self.lines.next().await.and_then(Result::ok).ok_or(CallError::Lost)?;
            // A daemon that is killed can leave half a line.
            let response: Response = serde_json::from_str(&line).map_err(|_| CallError::Lost)?;
            match response {
                // A request that could not even be read is answered under 0.
                Response { id: Some(id), error: Some(refusal), .. } if id == self.last_id || id == 0 => {
                    return Err(CallError::Refused(refusal));
                }
                Response { id, result, .. } if id == Some(self.last_id) => {
                    return Ok(serde_json::from_str(result.map_or("null", RawValue::get))?);
                }
                _ => {}
            }
        }
    }
}

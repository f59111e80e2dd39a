//! Lines of JSON, as keepers, their workers and relays send them.

use std::io;

use futures_util::{Stream, StreamExt};
use laneway_core::base::limits;
use serde::{Serialize, de::DeserializeOwned};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::{
    bytes::{BufMut, BytesMut},
    codec::{Decoder, Encoder, FramedRead, FramedWrite},
};

/// A read buffer that has held a longer line is given up, so that a warm keeper does not stay as large as its
/// largest message.
const KEPT_BYTES: usize = 64 << 10;

pub(crate) type Sender<W> = FramedWrite<W, JsonLinesCodec>;
pub(crate) type Receiver<R> = FramedRead<R, JsonLinesCodec>;

/// One side of a connection, on its two pipes.
pub(crate) fn open<W: AsyncWrite, R: AsyncRead>(output: W, input: R) -> (Sender<W>, Receiver<R>) {
    let codec = || JsonLinesCodec::new(limits::FRAME_BYTES);
    (Sender::new(output, codec()), Receiver::new(input, codec()))
}

/// Writes any message as a line of JSON, and splits what it reads into lines of bounded length.
pub(crate) struct JsonLinesCodec {
    max_bytes: usize,
    /// How much of the buffer is known to hold no line break.
    searched: usize,
}

impl JsonLinesCodec {
    pub fn new(max_bytes: usize) -> Self {
        Self { max_bytes, searched: 0 }
    }
}

impl Decoder for JsonLinesCodec {
    type Item = BytesMut;
    type Error = io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> io::Result<Option<BytesMut>> {
        let end = memchr::memchr(b'\n', &buffer[self.searched..]).map(|at| self.searched + at);
        self.searched = if end.is_some() { 0 } else { buffer.len() };
        if end.unwrap_or(buffer.len()) > self.max_bytes {
            return Err(io::Error::other("max line length exceeded"));
        }
        let line = end.map(|end| buffer.split_to(end + 1));
        if end > Some(KEPT_BYTES) {
            *buffer = BytesMut::from(&buffer[..]);
        }
        Ok(line)
    }

    /// A line that its sender did not finish is no message.
    fn decode_eof(&mut self, buffer: &mut BytesMut) -> io::Result<Option<BytesMut>> {
        self.decode(buffer)
    }
}

impl<T: Serialize> Encoder<T> for JsonLinesCodec {
    type Error = io::Error;

    fn encode(&mut self, message: T, buffer: &mut BytesMut) -> io::Result<()> {
        serde_json::to_writer(buffer.writer(), &message)?;
        buffer.put_u8(b'\n');
        Ok(())
    }
}

/// The reading side of a connection that has a [`JsonLinesCodec`]. Both methods are safe to use in `select!`.
pub(crate) trait Receive: Stream<Item = io::Result<BytesMut>> + Unpin {
    async fn line(&mut self) -> io::Result<BytesMut> {
        self.next().await.ok_or(io::ErrorKind::UnexpectedEof)?
    }

    async fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        Ok(serde_json::from_slice(&self.line().await?)?)
    }
}

impl<S: Stream<Item = io::Result<BytesMut>> + Unpin> Receive for S {}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_whole_lines_within_the_limit_are_messages() {
        let read = |bytes| tokio_util::codec::FramedRead::new(bytes, JsonLinesCodec::new(2 * KEPT_BYTES));
        let text = format!("{:?}\n1\r\n2", "x".repeat(KEPT_BYTES));
        let mut lines = read(text.as_bytes());
        assert_eq!(lines.receive::<String>().await.unwrap().len(), KEPT_BYTES);
        assert_eq!(lines.receive::<u8>().await.unwrap(), 1);
        assert_eq!(lines.line().await.unwrap_err().kind(), io::ErrorKind::UnexpectedEof);
        assert_eq!(read(&[b'x'; 3 * KEPT_BYTES]).line().await.unwrap_err().kind(), io::ErrorKind::Other);
    }
}

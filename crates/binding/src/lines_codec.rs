//! The lines of a connection, at both of its ends. A bad line costs only itself, where a codec's own error would end
//! the stream. The half of a line that a killed peer leaves is never read.

use laneway_core::base::limits::FRAME_BYTES;
use tokio_util::{
    bytes::BytesMut,
    codec::{Decoder, Encoder, LinesCodec, LinesCodecError},
};

pub(crate) struct LenientLinesCodec(pub LinesCodec);

impl Decoder for LenientLinesCodec {
    /// A line, or what is wrong with it.
    type Item = Result<String, String>;
    type Error = LinesCodecError;

    fn decode(&mut self, bytes: &mut BytesMut) -> Result<Option<Self::Item>, Self::Error> {
        let line = self.0.decode(bytes).map_err(|error| match error {
            LinesCodecError::MaxLineLengthExceeded => {
                format!("a message is over the limit of {} MiB; send less at once", FRAME_BYTES >> 20)
            }
            LinesCodecError::Io(_) => "a message is not UTF-8".to_owned(),
        });
        Ok(line.transpose())
    }
}

impl Encoder<String> for LenientLinesCodec {
    type Error = LinesCodecError;

    fn encode(&mut self, line: String, bytes: &mut BytesMut) -> Result<(), Self::Error> {
        self.0.encode(line, bytes)
    }
}

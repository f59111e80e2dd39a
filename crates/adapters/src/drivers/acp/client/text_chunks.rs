//! Puts what the model says together from its pieces, and takes out what the agent says in the model's voice.

use agent_client_protocol::v1::schema::{ContentBlock, ContentChunk, MessageId};
use laneway_core::{Event, Failure, FailureKind, base::text};

use super::failure;
use crate::drivers::{
    acp::agent::{Agent, StatusTextKind},
    excerpt,
    process::ClippedText,
    warm::TurnIo,
};

/// Retry notices in a row after which the turn is given up. Laneway retries too, and can move on to another tier.
const RETRIES: u32 = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ChunkKind {
    Message,
    Thought,
}

#[derive(Default)]
pub struct TextChunks {
    /// The message or thought that is still coming.
    open: Option<(ChunkKind, Option<MessageId>, ClippedText)>,
    /// A last piece that reads like a failure. Whatever follows it shows that it was none.
    possible_failure: Option<(StatusTextKind, String)>,
    /// Whether the model has said anything since its last tool call, or since the prompt.
    pub spoke_since_tool_call: bool,
    retries: u32,
}

impl TextChunks {
    pub fn hear(&mut self, kind: ChunkKind, chunk: ContentChunk, agent: &Agent, io: &mut TurnIo) {
        let ContentBlock::Text(content) = chunk.content else { return };
        let piece = content.text;
        match agent.status_text_kind(&piece) {
            _ if piece.is_empty() => {}
            Some(StatusTextKind::Chatter) => {}
            Some(StatusTextKind::Compacted) => io.emit(Event::Compacted),
            Some(notice @ (StatusTextKind::Hiccup | StatusTextKind::Retry)) => {
                self.on_retry(notice, &piece, io)
            }
            Some(notice) if kind == ChunkKind::Message => {
                self.flush_possible_failure(io);
                self.possible_failure = Some((notice, piece));
            }
            _ => {
                self.flush_possible_failure(io);
                self.push(kind, chunk.message_id, &piece, io);
            }
        }
    }

    /// Ends what was being said, because the model has turned to a tool.
    pub fn on_tool_call(&mut self, io: &mut TurnIo) {
        self.flush_possible_failure(io);
        self.close(io);
        (self.spoke_since_tool_call, self.retries) = (false, 0);
    }

    /// Ends a prompt's text chunks, and gives the failure that its last piece told of. `model_answered` is for a turn
    /// in which the model is known to have answered its only request.
    pub fn end(&mut self, model_answered: bool, io: &mut TurnIo) -> Option<Failure> {
        let told = self.possible_failure.take_if(|it| it.0 == StatusTextKind::Failure || !model_answered);
        self.flush_possible_failure(io);
        self.close(io);
        told.map(|(_, words)| failure::from_words(&words))
    }

    fn on_retry(&mut self, notice: StatusTextKind, words: &str, io: &mut TurnIo) {
        // What came before it will come again.
        self.close(io);
        self.spoke_since_tool_call = false;
        self.retries += 1;
        if notice == StatusTextKind::Retry && self.retries >= RETRIES {
            let mut failure = failure::from_words(words);
            // Gemini calls a limit per minute a quota too, and retries only those that pass.
            if failure.kind == FailureKind::Quota {
                failure.kind = FailureKind::RateLimit;
            }
            io.abandon(failure);
        } else if self.retries == 1 {
            io.warn(format!("a request failed and was retried: {}", text::one_line(words, 300)));
        }
    }

    fn flush_possible_failure(&mut self, io: &mut TurnIo) {
        if let Some((_, piece)) = self.possible_failure.take() {
            self.push(ChunkKind::Message, None, &piece, io);
        }
    }

    fn push(&mut self, kind: ChunkKind, id: Option<MessageId>, piece: &str, io: &mut TurnIo) {
        let is_another = |(open, known, _): &(ChunkKind, Option<MessageId>, _)| {
            *open != kind || known.as_ref().zip(id.as_ref()).is_some_and(|(known, id)| known != id)
        };
        if self.open.as_ref().is_some_and(is_another) {
            self.close(io);
        }
        self.open.get_or_insert_with(|| (kind, id, ClippedText::default())).2.push(piece);
        self.retries = 0;
    }

    fn close(&mut self, io: &mut TurnIo) {
        let Some((kind, _, said)) = self.open.take() else { return };
        let said = said.finish();
        match kind {
            _ if said.trim().is_empty() => {}
            ChunkKind::Thought => io.emit(Event::Reasoning { text: excerpt(&said) }),
            ChunkKind::Message => {
                io.emit(Event::Text { text: excerpt(&said) });
                // Words before a tool call only lead up to the answer. Words after the answer add to it.
                if std::mem::replace(&mut self.spoke_since_tool_call, true) {
                    io.answer.conclude();
                }
                io.answer.latest = said;
            }
        }
    }

    /// Makes what was said last a part of the answer, whatever the next prompt brings.
    pub fn keep_in_answer(&mut self, io: &mut TurnIo) {
        if std::mem::take(&mut self.spoke_since_tool_call) {
            io.answer.conclude();
        }
    }
}

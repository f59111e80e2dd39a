//! Puts what the model says together from its pieces, and takes out what the agent says in the model's voice.

use agent_client_protocol::v1::schema::{ContentBlock, ContentChunk, MessageId};
use laneway_core::{
    Event, Failure, FailureKind,
    config::acp::{Agent, Notice},
    text,
};

use super::failure;
use crate::drivers::{
    excerpt,
    process::ClippedText,
    warm::{Answer, Talk},
};

/// Retry notices in a row after which the turn is given up. Laneway retries too, and can move on to another tier.
const RETRIES: u32 = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Voice {
    Message,
    Thought,
}

#[derive(Default)]
pub struct Speech {
    pub answer: Answer,
    /// The message or thought that is still coming.
    open: Option<(Voice, Option<MessageId>, ClippedText)>,
    /// A last piece that reads like a failure. Whatever follows it shows that it was none.
    suspect: Option<(Notice, String)>,
    /// Whether the model has said anything since its last tool call, or since the prompt.
    has_concluded: bool,
    retries: u32,
}

impl Speech {
    pub fn hear(&mut self, voice: Voice, chunk: ContentChunk, agent: &Agent, talk: &mut Talk<'_>) {
        let ContentBlock::Text(content) = chunk.content else { return };
        let piece = content.text;
        match agent.notice(&piece) {
            _ if piece.is_empty() => {}
            Some(Notice::Chatter) => {}
            Some(Notice::Compacted) => talk.link.emit(Event::Compacted),
            Some(notice @ (Notice::Hiccup | Notice::Retry)) => self.on_retry(notice, &piece, talk),
            Some(notice) if voice == Voice::Message => {
                self.clear_suspect(talk);
                self.suspect = Some((notice, piece));
            }
            _ => {
                self.clear_suspect(talk);
                self.push(voice, chunk.message_id, &piece, talk);
            }
        }
    }

    /// Ends what was being said, because the model has turned to a tool.
    pub fn pause(&mut self, talk: &Talk<'_>) {
        self.clear_suspect(talk);
        self.close(talk);
        (self.has_concluded, self.retries) = (false, 0);
    }

    pub fn has_concluded(&self) -> bool {
        self.has_concluded
    }

    /// Ends a prompt's speech, and gives the failure that its last piece told of. `all_by_model` is for a turn
    /// in which the model is known to have answered its only request.
    pub fn end(&mut self, all_by_model: bool, talk: &Talk<'_>) -> Option<Failure> {
        let told = self.suspect.take_if(|(notice, _)| *notice == Notice::Failure || !all_by_model);
        self.clear_suspect(talk);
        self.close(talk);
        told.map(|(_, words)| failure::from_words(&words))
    }

    fn on_retry(&mut self, notice: Notice, words: &str, talk: &mut Talk<'_>) {
        // What came before it will come again.
        self.close(talk);
        self.has_concluded = false;
        self.retries += 1;
        if notice == Notice::Retry && self.retries >= RETRIES {
            let mut failure = failure::from_words(words);
            // Gemini calls a limit per minute a quota too, and retries only those that pass.
            if failure.kind == FailureKind::Quota {
                failure.kind = FailureKind::RateLimit;
            }
            talk.abandon(failure);
        } else if self.retries == 1 {
            talk.warn(format!("a request failed and was retried: {}", text::one_line(words, 300)));
        }
    }

    fn clear_suspect(&mut self, talk: &Talk<'_>) {
        if let Some((_, piece)) = self.suspect.take() {
            self.push(Voice::Message, None, &piece, talk);
        }
    }

    fn push(&mut self, voice: Voice, id: Option<MessageId>, piece: &str, talk: &Talk<'_>) {
        let is_another = |(open, known, _): &(Voice, Option<MessageId>, _)| {
            *open != voice || known.as_ref().zip(id.as_ref()).is_some_and(|(known, id)| known != id)
        };
        if self.open.as_ref().is_some_and(is_another) {
            self.close(talk);
        }
        self.open.get_or_insert_with(|| (voice, id, ClippedText::default())).2.push(piece);
        self.retries = 0;
    }

    fn close(&mut self, talk: &Talk<'_>) {
        let Some((voice, _, said)) = self.open.take() else { return };
        let said = said.finish();
        match voice {
            _ if said.trim().is_empty() => {}
            Voice::Thought => talk.link.emit(Event::Reasoning { text: excerpt(&said) }),
            Voice::Message => {
                talk.link.emit(Event::Text { text: excerpt(&said) });
                // Words before a tool call only lead up to the answer. Words after the answer add to it.
                if std::mem::replace(&mut self.has_concluded, true) {
                    self.answer.conclude();
                }
                self.answer.latest = said;
            }
        }
    }

    /// Makes what was said last a part of the answer, whatever the next prompt brings.
    pub fn conclude(&mut self) {
        if std::mem::take(&mut self.has_concluded) {
            self.answer.conclude();
        }
    }
}

//! Splitting output into lines of JSON, in linear time and bounded memory.

use std::{collections::VecDeque, ops::Range};

use laneway_core::{
    Event,
    base::{limits, text},
};
use memchr::{memchr, memchr2};
use serde::{Deserialize, Deserializer, de::Error};
use serde_json::value::RawValue;

use super::clipped_text::MiddleCutter;

/// The longest escape: a surrogate pair.
const PAIR_BYTES: usize = 12;

/// Takes text in any pieces, and gives whole lines. A string that is too long loses its middle, and its line
/// stays valid JSON.
pub struct JsonLines {
    string_bytes: usize,
    line: String,
    /// The string that the line so far ends in.
    string: Option<MiddleCutter>,
    /// Whether the text so far ends in a backslash whose partner is still to come.
    escaped: bool,
    skipping: bool,
    ready: VecDeque<Result<String, TooLong>>,
}

/// A line that was dropped, because cutting its strings did not make it short enough.
#[derive(Debug, PartialEq, Eq)]
pub struct TooLong;

impl From<TooLong> for Event {
    fn from(_: TooLong) -> Self {
        Self::Warning { text: "a line of the worker's output was too long to read, and was skipped".into() }
    }
}

impl Default for JsonLines {
    fn default() -> Self {
        Self::new(limits::ANSWER_BYTES)
    }
}

impl JsonLines {
    pub(super) fn new(string_bytes: usize) -> Self {
        let (line, ready) = Default::default();
        Self { string_bytes, line, string: None, escaped: false, skipping: false, ready }
    }

    pub fn push(&mut self, text: &str) {
        for piece in text.split_inclusive('\n') {
            match piece.strip_suffix('\n') {
                // Most lines come whole, and are too short to need a look inside.
                Some(line) if self.line.is_empty() && line.len() <= self.string_bytes / 128 => {
                    self.line.push_str(line);
                    self.end_line();
                }
                Some(end) => {
                    self.extend(end);
                    self.end_line();
                }
                None => self.extend(piece),
            }
        }
    }

    /// Ends the line so far. The last one may lack its newline.
    pub fn end_line(&mut self) {
        let mut line = std::mem::take(&mut self.line);
        (self.string, self.escaped) = (None, false);
        if std::mem::take(&mut self.skipping) {
            return self.ready.push_back(Err(TooLong));
        }
        line.truncate(line.trim_end().len());
        line.drain(..line.len() - line.trim_start_matches('\u{feff}').len());
        if !line.is_empty() {
            self.ready.push_back(Ok(fix_surrogates(line)));
        }
    }

    /// The next line that is not blank.
    pub fn pop(&mut self) -> Option<Result<String, TooLong>> {
        self.ready.pop_front()
    }

    fn extend(&mut self, mut rest: &str) {
        while !rest.is_empty() && !self.skipping {
            let quote = self.find_quote(rest.as_bytes());
            self.line.push_str(&rest[..quote.unwrap_or(rest.len())]);
            rest = quote.map_or("", |at| &rest[at + 1..]);
            if quote.is_some() {
                self.push_quote();
            } else if let Some(string) = &mut self.string {
                string.trim(&mut self.line);
            }
            if self.line.len() > self.string_bytes * 3 / 2 {
                (self.line, self.skipping) = (String::new(), true);
            }
        }
    }

    fn push_quote(&mut self) {
        if let Some(string) = self.string.take() {
            string.finish(&mut self.line, "\\n");
        } else {
            // Products repeat a long text within a line. Later strings share what room is left.
            let room = (self.string_bytes * 5 / 4).saturating_sub(self.line.len());
            let max = room.clamp(self.string_bytes / 128, self.string_bytes);
            self.string = Some(MiddleCutter::new(self.line.len() + 1, max, escape_boundary));
        }
        self.line.push('"');
    }

    fn find_quote(&mut self, bytes: &[u8]) -> Option<usize> {
        let mut from = usize::from(std::mem::take(&mut self.escaped));
        loop {
            let at = from + memchr2(b'"', b'\\', bytes.get(from..)?)?;
            if bytes[at] == b'"' {
                return Some(at);
            }
            from = at + 2;
            self.escaped = from > bytes.len();
        }
    }
}

/// A JSON string that may be huge. It is decoded piece by piece, since serde would hold two copies of it.
#[derive(Debug, Default)]
pub struct LongText(pub String);

impl<'de> Deserialize<'de> for LongText {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = <&RawValue>::deserialize(deserializer)?.get();
        let inside = json.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        let mut rest = inside.ok_or_else(|| Error::custom("expected a string"))?;
        let mut text = String::with_capacity(rest.len());
        while !rest.is_empty() {
            let piece;
            (piece, rest) = rest.split_at(escape_boundary(rest, super::CHUNK_BYTES));
            text += &serde_json::from_str::<String>(&format!("\"{piece}\"")).map_err(Error::custom)?;
        }
        Ok(Self(text))
    }
}

/// The first place at or after `at` that is inside neither a character nor an escape.
fn escape_boundary(json: &str, at: usize) -> usize {
    let near = text::head(json, at + PAIR_BYTES);
    let across = escapes(near).find(|escape| escape.end > at).filter(|escape| escape.start < at);
    json.ceil_char_boundary(across.map_or(at, |escape| escape.end))
}

/// JavaScript writes half a surrogate pair when it has cut a string, and serde would refuse the whole line.
pub fn fix_surrogates(mut json: String) -> String {
    if json.contains("\\u") {
        let mut from = 0;
        let is_lone = |json: &str, it: &Range<usize>| it.len() == 6 && surrogate(json, it.start).is_some();
        while let Some(lone) = { escapes(&json[from..]).find(|it| is_lone(&json[from..], it)) } {
            json.replace_range(from + lone.start..from + lone.end, "\\ufffd");
            from += lone.end;
        }
    }
    json
}

/// Where the escapes are. A surrogate pair counts as one.
fn escapes(json: &str) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + memchr(b'\\', json.as_bytes().get(end..)?)?;
        let length = match (json.as_bytes().get(start + 1), surrogate(json, start)) {
            (_, Some(..0xDC00)) if matches!(surrogate(json, start + 6), Some(0xDC00..)) => PAIR_BYTES,
            (Some(b'u'), _) => 6,
            _ => 2,
        };
        end = start + length;
        Some(start..end)
    })
}

fn surrogate(json: &str, at: usize) -> Option<u16> {
    let digits = json.get(at..at + 6)?.strip_prefix("\\u")?;
    u16::from_str_radix(digits, 16).ok().filter(|unit| (0xD800..0xE000).contains(unit))
}

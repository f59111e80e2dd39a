//! Cutting the middle out of a text while it is still arriving.

use laneway_core::{base::limits, ports::driver::Link};

const NOTE_END: &str = " bytes cut …]";

/// A text that keeps both its ends, [`limits::ANSWER_BYTES`] in all, however much is added.
#[derive(smart_default::SmartDefault)]
pub struct ClippedText {
    text: String,
    #[default(MiddleCutter::new(0, limits::ANSWER_BYTES, str::ceil_char_boundary))]
    cutter: MiddleCutter,
}

impl ClippedText {
    pub fn push(&mut self, more: &str) {
        self.text.push_str(more);
        self.cutter.trim(&mut self.text);
    }

    /// The text so far. Its first half stays as it is.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn finish(mut self) -> String {
        self.cutter.finish(&mut self.text, "\n");
        self.text
    }
}

/// Tells the user if `answer` lost its middle on the way in.
pub fn warn_if_cut(answer: &str, link: &dyn Link) {
    if answer.len() > limits::EVENT_BYTES && answer.contains(NOTE_END) {
        let mebibytes = limits::ANSWER_BYTES >> 20;
        link.warn(format!("the answer did not fit in {mebibytes} MiB, so its middle was cut"));
    }
}

/// Bounds the part of a growing buffer that begins at `start`.
pub(super) struct MiddleCutter {
    start: usize,
    max: usize,
    /// The first place at or after an offset where a text may be cut.
    boundary: fn(&str, usize) -> usize,
    /// Where the cut is, and how many bytes it has taken.
    cut: Option<(usize, usize)>,
}

impl MiddleCutter {
    /// Room for the note, and for moving the cut to a boundary.
    const MARGIN: usize = 64;

    pub fn new(start: usize, max: usize, boundary: fn(&str, usize) -> usize) -> Self {
        Self { start, max, boundary, cut: None }
    }

    /// Cuts only once an eighth too much has come, so that moving the tail takes linear time in all.
    pub fn trim(&mut self, buffer: &mut String) {
        if buffer.len() - self.start > self.max + self.max / 8 {
            self.shorten(buffer);
        }
    }

    /// Makes the last cut, and puts a note between two `newline`s in its place.
    pub fn finish(mut self, buffer: &mut String, newline: &str) {
        if self.cut.is_some() || buffer.len() - self.start > self.max {
            let (at, bytes) = self.shorten(buffer);
            buffer.insert_str(at, &format!("{newline}[… {bytes}{NOTE_END}{newline}"));
        }
    }

    fn shorten(&mut self, buffer: &mut String) -> (usize, usize) {
        let half = (self.max / 2).saturating_sub(Self::MARGIN);
        let head_end = || (self.start + (self.boundary)(&buffer[self.start..], half), 0);
        let (at, bytes) = self.cut.unwrap_or_else(head_end);
        let excess = (self.boundary)(&buffer[at..], (buffer.len() - at).saturating_sub(half));
        buffer.drain(at..at + excess);
        *self.cut.insert((at, bytes + excess))
    }
}

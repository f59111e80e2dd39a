//! Writing to a terminal or a pipe. Results go to stdout, and everything else to stderr.

use std::{
    borrow::Cow,
    io::{self, IsTerminal, Write},
};

use laneway_binding::protocol::Refusal;
use serde::Serialize;

#[derive(Clone, Copy)]
pub(super) struct Output {
    json: bool,
}

impl Output {
    pub fn new(json: bool) -> Self {
        Self { json }
    }

    pub fn is_json(self) -> bool {
        self.json
    }

    /// Prints `value` as JSON if that was asked for, and otherwise as `describe` puts it.
    pub fn result<T: Serialize + ?Sized>(
        self,
        value: &T,
        describe: impl FnOnce(&T) -> String,
    ) -> io::Result<()> {
        let text = if self.json { serde_json::to_string(value)? } else { describe(value) };
        if text.is_empty() { Ok(()) } else { self.line(&text) }
    }

    pub fn line(self, text: &str) -> io::Result<()> {
        write_line(io::stdout().lock(), text)
    }

    pub fn remark(self, text: &str) {
        let _ = write_line(io::stderr().lock(), text);
    }

    pub fn error(self, refusal: &Refusal) {
        self.remark(&format!("error: {refusal}"));
        let _ = self.result(&serde_json::json!({ "error": refusal }), |_| String::new());
    }
}

fn write_line(mut stream: impl Write + IsTerminal, text: &str) -> io::Result<()> {
    let text = if stream.is_terminal() { printable(text) } else { text.into() };
    writeln!(stream, "{}", text.strip_suffix('\n').unwrap_or(&text))
}

/// A worker's text must not be able to give orders to the terminal.
pub(super) fn printable(text: &str) -> Cow<'_, str> {
    let is_order = |c: char| c.is_control() && c != '\n' && c != '\t';
    if text.contains(is_order) { text.replace(is_order, "").into() } else { text.into() }
}

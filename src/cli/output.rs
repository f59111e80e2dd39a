//! Writing to a terminal or a pipe. Results go to stdout, and everything else to stderr.
//!
//! Text from workers, models and files must not be able to give orders to a terminal, and a pipe often leads to one.
//! So all that is written here loses its control characters, but for an answer or a diff that goes to a pipe. JSON
//! keeps them, as escapes.

use std::{
    borrow::Cow,
    io::{self, IsTerminal, Write},
};

use serde::Serialize;

use super::styled::Line;

#[derive(Clone, Copy)]
pub(super) struct Output {
    pub json: bool,
}

impl Output {
    pub const TEXT: Self = Self { json: false };

    /// Prints `value` as JSON if that was asked for, and otherwise as `text` puts it.
    pub fn result<T: Serialize + ?Sized>(self, value: &T, text: impl FnOnce(&T) -> String) -> io::Result<()> {
        if self.json {
            self.raw_line(&printable_json(&serde_json::to_string(value)?))
        } else {
            self.raw_line(&printable(&text(value)))
        }
    }

    /// Does what [`Self::result`] does, for a text that a program must get as it is.
    pub fn exact_result<T: Serialize + ?Sized>(
        self,
        value: &T,
        describe: impl FnOnce(&T) -> String,
    ) -> io::Result<()> {
        if self.json || io::stdout().is_terminal() {
            self.result(value, describe)
        } else {
            self.raw_line(&describe(value))
        }
    }

    /// Prints `value` as JSON if that was asked for, and otherwise as the `lines`.
    pub fn styled_result<T: Serialize + ?Sized>(
        self,
        value: &T,
        lines: impl FnOnce(&T) -> Vec<Line>,
    ) -> io::Result<()> {
        if self.json {
            return self.result(value, |_| String::new());
        }
        self.raw_line(&lines(value).iter().map(|line| line.render() + "\n").collect::<String>())
    }

    pub fn line(self, text: &str) -> io::Result<()> {
        write_line(io::stdout().lock(), &printable(text))
    }

    pub fn eprint(self, text: &str) {
        let _ = write_line(io::stderr().lock(), &printable(text));
    }

    pub fn error(self, message: &str, is_usage_error: bool) {
        self.eprint(&format!("error: {message}"));
        let report = serde_json::json!({ "error": error_json(message, is_usage_error) });
        let _ = self.result(&report, |_| String::new());
    }

    fn raw_line(self, text: &str) -> io::Result<()> {
        if text.is_empty() { Ok(()) } else { write_line(io::stdout().lock(), text) }
    }
}

/// A refusal, as `--json` prints it.
pub(super) fn error_json(message: &str, is_usage_error: bool) -> serde_json::Value {
    serde_json::json!({ "message": message, "usage": is_usage_error })
}

fn write_line(mut stream: impl Write, text: &str) -> io::Result<()> {
    writeln!(stream, "{}", text.strip_suffix('\n').unwrap_or(text))
}

/// `text` without the characters that a terminal would act on.
pub(super) fn printable(text: &str) -> Cow<'_, str> {
    if text.contains(is_control) { text.replace(is_control, "").into() } else { text.into() }
}

/// Compact JSON with the same value as `json`, in which those characters are escapes. They can stand only in strings.
pub(super) fn printable_json(json: &str) -> Cow<'_, str> {
    if !json.contains(is_control) {
        return json.into();
    }
    let escape = |c| if is_control(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() };
    json.chars().map(escape).collect()
}

/// C0 and C1 controls start escape sequences or move the cursor, and bidirectional ones reorder what is shown.
fn is_control(c: char) -> bool {
    let is_bidirectional =
        matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    is_bidirectional || (c.is_control() && c != '\n' && c != '\t')
}

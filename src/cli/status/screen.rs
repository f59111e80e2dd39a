//! A terminal's second screen, on which a view is drawn again and again.

use std::io::{self, Write};

use console::Term;

use crate::cli::styled::{self, Line};

const ENTER: &str = "\x1b[?1049h";
const LEAVE: &str = "\x1b[?1049l";
const TO_TOP: &str = "\x1b[H";
const CLEAR_REST_OF_LINE: &str = "\x1b[K";
const CLEAR_BELOW: &str = "\x1b[J";

/// Dropping it brings back what the terminal showed before.
pub(super) struct Screen {
    shown: String,
}

impl Screen {
    pub fn open() -> io::Result<Self> {
        send(ENTER).map(|()| Self { shown: String::new() })
    }

    /// The lines that fit above the cursor's own.
    pub fn height() -> usize {
        usize::from(Term::stdout().size().0).saturating_sub(1)
    }

    /// Writes over the last frame in one go. Clearing it first would flicker.
    pub fn draw(&mut self, lines: Vec<Line>) -> io::Result<()> {
        let width = styled::width();
        let row = |line: Line| {
            let line = line.clipped(width);
            // On a full line the cursor is still on the last character, which would be cleared.
            format!("{}{}\n", line.render(), if line.width() < width { CLEAR_REST_OF_LINE } else { "" })
        };
        let frame = format!("{TO_TOP}{}{CLEAR_BELOW}", lines.into_iter().map(row).collect::<String>());
        if frame != self.shown {
            send(&frame)?;
            self.shown = frame;
        }
        Ok(())
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let _ = send(LEAVE);
    }
}

fn send(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes())?;
    stdout.flush()
}

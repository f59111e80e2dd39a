//! Lines with colours, fitted to a width. A text is cleaned of control characters before it gets its colour.

use std::{
    io::{self, IsTerminal},
    sync::LazyLock,
};

use console::{Style, Term, measure_text_width, truncate_str};
use textwrap::{WordSeparator, WordSplitter, core::Word};

use super::output::printable;

/// The width of a pipe or a file, unless `COLUMNS` gives another.
const DEFAULT_WIDTH: usize = 80;

static HAS_COLOURS: LazyLock<bool> = LazyLock::new(|| {
    let is_wanted = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    is_wanted && io::stdout().is_terminal() && console::colors_enabled()
});

/// One line of text in several styles, none of which holds a control character.
#[derive(Clone, Default)]
pub(super) struct Line(Vec<(Style, String)>);

impl Line {
    pub fn new(style: &Style, text: &str) -> Self {
        Self::default().and(style, text)
    }

    /// This line with `text` after it.
    pub fn and(mut self, style: &Style, text: &str) -> Self {
        self.0.push((style.clone(), printable(text).replace('\n', " ")));
        self
    }

    /// The columns that the line takes.
    pub fn width(&self) -> usize {
        self.0.iter().map(|(_, text)| measure_text_width(text)).sum()
    }

    /// This line, cut short with `…` if it is wider than `width`.
    pub fn clipped(mut self, width: usize) -> Self {
        if self.width() <= width {
            return self;
        }
        let mut room = width.saturating_sub(1);
        let mut parts = Vec::new();
        for (style, text) in self.0.drain(..) {
            let Some(rest) = room.checked_sub(measure_text_width(&text)) else {
                parts.push((style, format!("{}…", truncate_str(&text, room, "").trim_end())));
                break;
            };
            room = rest;
            parts.push((style, text));
        }
        Self(parts)
    }

    /// The line as stdout is to get it.
    pub fn render(&self) -> String {
        let has_colours = *HAS_COLOURS;
        let part =
            |(style, text): &(Style, String)| style.apply_to(text).force_styling(has_colours).to_string();
        self.0.iter().map(part).collect()
    }
}

/// `text` on at most `max_lines` lines of `width` columns, each after `indent` spaces.
pub(super) fn wrapped(style: &Style, text: &str, indent: usize, width: usize, max_lines: usize) -> Vec<Line> {
    let (text, margin) = (printable(text), " ".repeat(indent));
    // An id, an option or a path is not to be split at its hyphens.
    let options = textwrap::Options::new(width.saturating_sub(indent).max(2))
        .word_splitter(WordSplitter::NoHyphenation)
        .word_separator(WordSeparator::Custom(words));
    let mut lines = textwrap::wrap(&text, options);
    if lines.len() > max_lines {
        let rest = lines.split_off(max_lines.saturating_sub(1)).join(" ");
        lines.push(rest.into());
    }
    lines.iter().map(|line| Line::new(&Style::new(), &margin).and(style, line).clipped(width)).collect()
}

/// Chinese and Japanese have no spaces, and a line can end after any of their characters.
fn words(text: &str) -> Box<dyn Iterator<Item = Word<'_>> + '_> {
    let is_wide = |c: char| measure_text_width(c.encode_utf8(&mut [0; 4])) > 1;
    Box::new(text.split_inclusive(move |c| c == ' ' || is_wide(c)).map(Word::from))
}

/// The columns that stdout has.
pub(super) fn width() -> usize {
    let of_terminal = Term::stdout().size_checked().map(|(_, columns)| usize::from(columns));
    of_terminal.or_else(|| std::env::var("COLUMNS").ok()?.parse().ok()).unwrap_or(DEFAULT_WIDTH)
}

/// Whether stdout is a terminal whose cursor can be moved.
pub(super) fn can_redraw() -> bool {
    io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}

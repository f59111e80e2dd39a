//! Reads options that are written in YAML. Every value stays the text that it was, so `true` can be a command.

use itertools::Itertools;
use saphyr_parser::{Event, Parser, ScalarStyle, ScanError};

use super::{
    Findings, Key, keys,
    options::{Entry, Value},
    outline::Line,
};

const QUOTE_IT: &str =
    "put a value in quotes if it has `: ` in it, or starts with a sign such as `!`, `*` or `[`";

/// The options in `lines`, which follow each other in the file.
pub(super) fn entries(lines: &[Line], found: &mut Findings) -> Vec<Entry> {
    let Some((first, last)) = lines.first().zip(lines.last()) else { return Vec::new() };
    // Text that is pasted from a web page has no-break spaces, which YAML takes for letters.
    let text = lines.iter().map(|line| line.text.replacen(":\u{a0}", ": ", 1)).join("\n") + "\n";
    let mut reader = Reader { events: Parser::new_from_str(&text), lines: (first.number, last.number) };
    let mut entries = Vec::new();
    if let Err(error) = reader.read_mapping(&mut entries, found) {
        let line = reader.file_line(error.marker().line());
        found.mistake(line, format!("this is not valid YAML ({}); {QUOTE_IT}", error.info()));
    }
    entries
}

struct Reader<'a> {
    events: Parser<'a, saphyr_parser::StrInput<'a>>,
    /// The first and the last of the file's lines that are read.
    lines: (usize, usize),
}

impl<'a> Reader<'a> {
    fn read_mapping(&mut self, entries: &mut Vec<Entry>, found: &mut Findings) -> Result<(), ScanError> {
        loop {
            match self.next()? {
                (Event::StreamEnd, _) => return Ok(()),
                (Event::MappingStart(..), _) => while self.read_entry(entries, found)? {},
                (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
                (_, line) => {
                    found.mistake(line, "write each option as `key: value`, with a space after the colon");
                    return Ok(());
                }
            }
        }
    }

    /// Reads a key and its values, and says whether there was one.
    fn read_entry(&mut self, entries: &mut Vec<Entry>, found: &mut Findings) -> Result<bool, ScanError> {
        let (word, line) = match self.next()? {
            (Event::MappingEnd | Event::StreamEnd, _) => return Ok(false),
            (Event::Scalar(word, ..), line) => (word.into_owned(), line),
            (event, line) => self.read_values(event, line).map(|_| ("?".to_owned(), line))?,
        };
        let (event, value_line) = self.next()?;
        let is_list = matches!(event, Event::SequenceStart(..));
        let is_none =
            matches!(&event, Event::Scalar(text, ScalarStyle::Plain, ..) if Entry::means_none(text));
        match (Key::named(&word), self.read_values(event, value_line)?) {
            (None, _) => found.mistake(line, keys::unknown(&word)),
            (Some(key), None) => {
                found.mistake(line, format!("`{key}` takes text, or a list of texts; {QUOTE_IT}"))
            }
            (Some(Key::Check), Some(values))
                if is_list && values.iter().any(|it| it.text.starts_with('-')) =>
            {
                found.mistake(line, "YAML reads `[ … ]` as a list; put the command in quotes");
            }
            (Some(key), Some(_)) if is_none => entries.push(Entry { key, line, values: Vec::new() }),
            (Some(key), Some(mut values)) => {
                // YAML places a value that is missing at whatever comes next.
                values.iter_mut().filter(|value| value.text.is_empty()).for_each(|value| value.line = line);
                entries.push(Entry { key, line, values });
            }
        }
        Ok(true)
    }

    /// Reads the node that `event` begins. Gives its texts, if it is one text or a list of them. A tag or an anchor is
    /// refused, since YAML would drop the `!` of `! grep TODO`.
    fn read_values(
        &mut self,
        mut event: Event<'a>,
        mut line: usize,
    ) -> Result<Option<Vec<Value>>, ScanError> {
        let (mut values, mut is_simple, mut depth) = (Vec::new(), true, 0_usize);
        loop {
            match event {
                Event::Scalar(text, _, 0, None) => values.push(Value { text: text.trim().to_owned(), line }),
                Event::SequenceStart(0, None) if depth == 0 => depth += 1,
                Event::SequenceStart(..) | Event::MappingStart(..) => (is_simple, depth) = (false, depth + 1),
                Event::SequenceEnd | Event::MappingEnd => depth = depth.saturating_sub(1),
                Event::StreamEnd => return Ok(None),
                _ => is_simple = false,
            }
            if depth == 0 {
                return Ok(is_simple.then_some(values));
            }
            (event, line) = self.next()?;
        }
    }

    fn next(&mut self) -> Result<(Event<'a>, usize), ScanError> {
        let Some(next) = self.events.next() else { return Ok((Event::StreamEnd, self.lines.1)) };
        next.map(|(event, span)| (event, self.file_line(span.start.line())))
    }

    fn file_line(&self, line: usize) -> usize {
        (self.lines.0 + line.saturating_sub(1)).min(self.lines.1)
    }
}

//! Tells the options under a heading from the task's text. A line that could be either is never taken in silence.

use itertools::Itertools;

use super::{
    Findings, Key, front_matter, keys,
    options::{Entry, Value},
    outline::{Line, without_comment},
};

/// The longest word before a colon that is compared with the keys.
const WORD_BYTES: usize = 24;

/// A line of the form `word: value`.
struct Labeled<'a> {
    word: &'a str,
    value: &'a str,
    key: Option<Key>,
}

/// The options at the start of a section's `body`, and the text after them.
pub(super) fn split(mut body: &[Line], found: &mut Findings) -> (Vec<Entry>, String) {
    let (mut entries, mut is_after_blank) = (Vec::new(), false);
    while let [line, rest @ ..] = body
        && !found.is_full()
    {
        let mut length = 1;
        match Labeled::of(line) {
            None if line.is_blank() => is_after_blank = true,
            None if is_comment(line) => {
                length += rest.iter().take_while(|line| is_comment(line)).count();
                // With no option below it or directly above, it is a Markdown title.
                let is_below_option = !entries.is_empty() && !is_after_blank;
                if !is_below_option && !body.get(length).is_some_and(is_option) {
                    break;
                }
            }
            None => {
                if let Some(key) = key_without_colon(line).filter(|_| rest.iter().any(|it| !it.is_blank())) {
                    found.warning(
                        line.number,
                        format!("this is read as text; if it is an option, write `{key}:`"),
                    );
                }
                break;
            }
            Some(labeled @ Labeled { key: Some(key), .. }) => {
                length += labeled.continuation(rest);
                // Formatters put a blank line under each heading, but a sentence can begin `Check: ` too.
                if is_after_blank && !labeled.is_lower_case() {
                    let advice = "or reword the line if it is the task's text";
                    found.mistake(line.number, format!("write `{key}:` if this is an option, {advice}"));
                } else {
                    entries.extend(labeled.read(key, &body[..length], found));
                }
            }
            Some(labeled) if labeled.is_meant_as_option(rest) => {
                length += labeled.continuation(rest);
                let unknown = keys::unknown(labeled.word);
                found.mistake(line.number, format!("{unknown}. If this is the task's text, reword the line"));
            }
            Some(_) => break,
        }
        body = &body[length..];
    }
    (entries, text_of(body, "move it up, directly under the heading", found))
}

/// The text before the first heading.
pub(super) fn shared_text(preamble: &[Line], found: &mut Findings) -> String {
    let advice = "put it between two lines `---` at the very top of the file";
    // Options that stand first, or below a `---` that is not the first line, were meant as front matter.
    let is_rule = |line: &Line| line.text.trim().chars().all(|c| matches!(c, '-' | '+' | '—' | '–'));
    let lines = preamble.iter().filter(|line| !is_rule(line) && !is_comment(line));
    let mut labeled = lines.take_while(|line| Labeled::of(line).is_some());
    if let Some((line, key)) = labeled.find_map(|line| Some((line, stray_key(line)?))) {
        found.mistake(line.number, format!("`{key}` is outside the front matter; {advice}"));
    }
    text_of(preamble, advice, found)
}

/// Joins `lines`, with a warning for each that looks like an option. `advice` says how it would be one.
fn text_of(lines: &[Line], advice: &str, found: &mut Findings) -> String {
    for (line, key) in lines.iter().filter_map(|line| Some((line, stray_key(line)?))) {
        found.warning(line.number, format!("`{key}:` is read as text here; if it is an option, {advice}"));
    }
    lines.iter().skip_while(|line| line.is_blank()).map(|line| line.text).join("\n").trim_end().to_owned()
}

/// The key of a line in running text, if it is written just as an option is.
fn stray_key(line: &Line) -> Option<Key> {
    if !line.text.starts_with(|c: char| c.is_ascii_lowercase()) {
        return None;
    }
    Labeled::of(line)?.key
}

/// The key of a line such as `after parser`.
fn key_without_colon(line: &Line) -> Option<Key> {
    let (word, _) = line.text.replace(", ", ",").split_whitespace().map(str::to_owned).collect_tuple()?;
    Key::named(&word).filter(|_| !line.is_code && !word.starts_with(char::is_uppercase))
}

fn is_option(line: &Line) -> bool {
    Labeled::of(line).is_some_and(|it| it.key.is_some() || Key::resembling(it.word).is_some())
}

fn is_comment(line: &Line) -> bool {
    !line.is_code && line.text.trim_start().starts_with('#')
}

impl<'a> Labeled<'a> {
    fn of(line: &Line<'a>) -> Option<Self> {
        let text = line.text.trim();
        let (word, value) = text.split_once([':', '：', '='])?;
        if line.is_code || word.len() > WORD_BYTES || is_comment(line) {
            return None;
        }
        // `lane = gpt` resembles an option, and is refused as one that is misspelt.
        let key = Key::named(word).filter(|_| !text[word.len()..].starts_with('='));
        Some(Self { word, value: without_comment(value).trim(), key })
    }

    fn is_lower_case(&self) -> bool {
        !self.word.trim_start_matches(['-', ' ']).starts_with(char::is_uppercase)
    }

    /// Whether a word that is no key stands for one all the same. `Note: …` and `fix: the parser` are text.
    fn is_meant_as_option(&self, rest: &[Line]) -> bool {
        let is_setting = self.word.bytes().all(|b| b.is_ascii_lowercase() || b"-_".contains(&b))
            && !self.word.is_empty()
            && !self.value.starts_with("//")
            && self.value.split_whitespace().count() == 1
            && rest.iter().any(|line| !line.is_blank());
        let is_above_option = rest.first().is_some_and(|next| stray_key(next).is_some());
        Key::resembling(self.word).is_some() || is_setting || is_above_option
    }

    /// How many of the next lines hold the value, as a YAML list or block does.
    fn continuation(&self, rest: &[Line]) -> usize {
        let is_block = matches!(self.value, "|" | "|-" | ">" | ">-");
        let belongs = |line: &&Line| {
            let is_item = line.text.trim_start().starts_with("- ");
            let is_indented = line.text.starts_with(' ') && !line.is_blank();
            if is_block { is_indented } else { self.value.is_empty() && (is_item || is_indented) }
        };
        rest.iter().take_while(belongs).count()
    }

    /// The option in `lines`. A value on one line is taken as it stands, unless all of it is in quotes or is a list.
    fn read(&self, key: Key, lines: &[Line], found: &mut Findings) -> Vec<Entry> {
        let (line, first) = (lines[0].number, format!("{key}: {}", self.value));
        let yaml = [&[Line { text: &first, ..lines[0] }], &lines[1..]].concat();
        if lines.len() > 1 {
            return front_matter::entries(&yaml, found);
        }
        if self.value.starts_with(['"', '\'', '[']) {
            let mut as_yaml = Findings::default();
            let entries = front_matter::entries(&yaml, &mut as_yaml);
            let is_shell_test = key == Key::Check
                && self.value.starts_with("[ ")
                && entries.iter().all(|entry| entry.values.len() == 1);
            if as_yaml.mistakes.is_empty() && !is_shell_test {
                return entries;
            }
        }
        let comment = self.value.split_once(" #").filter(|_| !key.takes_free_text());
        let text = comment.map_or(self.value, |(value, _)| value.trim_end());
        let values =
            if Entry::means_none(text) { Vec::new() } else { vec![Value { text: text.into(), line }] };
        vec![Entry { key, line, values }]
    }
}

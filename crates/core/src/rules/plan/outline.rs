//! Cuts a plan's text into its front matter, the text for all tasks, and a section for each heading.

use super::Findings;
use crate::base::limits;

/// The parts of a plan's text, without its comments.
#[derive(Default)]
pub(super) struct Outline<'a> {
    pub front_matter: Vec<Line<'a>>,
    pub preamble: Vec<Line<'a>>,
    pub sections: Vec<Section<'a>>,
}

/// A heading, and the lines up to the next.
pub(super) struct Section<'a> {
    pub name: String,
    pub line: usize,
    pub body: Vec<Line<'a>>,
}

#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    /// Counted from 1.
    pub number: usize,
    pub text: &'a str,
    /// Whether it is part of a code fence.
    pub is_code: bool,
}

impl<'a> Outline<'a> {
    /// The outline of `text`, unless that is over a limit or its front matter has no end.
    pub fn of(text: &'a str, found: &mut Findings) -> Option<Self> {
        let mut lines = text.lines().zip(1..).map(|(text, number)| Line { number, text, is_code: false });
        let (mut outline, mut is_at_start) = (Self::default(), true);
        while let Some(line) = lines.next() {
            let line = skip_comments(line, &mut lines, found);
            let Some(line) = line.filter(|line| !(is_at_start && line.is_blank())) else { continue };
            if std::mem::take(&mut is_at_start) && line.text.trim() == "---" {
                outline.front_matter = front_matter(line, &mut lines, found)?;
            } else if let Some(name) = heading(line, found) {
                if outline.sections.len() == limits::PLAN_TASKS {
                    let limit = limits::PLAN_TASKS;
                    found
                        .mistake(line.number, format!("a plan has up to {limit} tasks; split the file here"));
                    return None;
                }
                outline.sections.push(Section { name, line: line.number, body: Vec::new() });
            } else {
                let body = outline.sections.last_mut().map_or(&mut outline.preamble, |last| &mut last.body);
                match opening_fence(line.text) {
                    Some(fence) => read_code(line, fence, &mut lines, body, found),
                    None => body.push(line),
                }
            }
        }
        if outline.sections.is_empty() {
            found.mistake(1, "the plan has no task; begin each with a heading such as `## parser`");
        }
        Some(outline)
    }
}

impl Line<'_> {
    pub fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }
}

fn front_matter<'a>(
    opening: Line,
    lines: &mut impl Iterator<Item = Line<'a>>,
    found: &mut Findings,
) -> Option<Vec<Line<'a>>> {
    let (mut inside, mut bytes) = (Vec::new(), 0);
    for line in lines {
        if matches!(line.text.trim_end(), "---" | "...") {
            return Some(inside);
        }
        bytes += line.text.len() + 1;
        if bytes > limits::FRONT_MATTER_BYTES {
            break;
        }
        inside.push(line);
    }
    let limit = limits::FRONT_MATTER_BYTES >> 10;
    found.mistake(opening.number, format!("end the front matter with a line `---`, within {limit} KiB"));
    None
}

/// What is left of `line` after the comments that it starts with, which may take further `lines`.
fn skip_comments<'a>(
    mut line: Line<'a>,
    lines: &mut impl Iterator<Item = Line<'a>>,
    found: &mut Findings,
) -> Option<Line<'a>> {
    while unindented(line.text).is_some_and(|text| text.starts_with("<!--")) {
        let after_end =
            |line: Line<'a>| Some(Line { text: line.text.split_once("-->")?.1.trim_start(), ..line });
        let Some(rest) = after_end(line).or_else(|| lines.find_map(after_end)) else {
            found.mistake(line.number, "this comment has no end; close it with `-->`");
            return None;
        };
        if rest.is_blank() {
            return None;
        }
        line = rest;
    }
    Some(line)
}

/// `text` without a comment at its end.
pub(super) fn without_comment(text: &str) -> &str {
    let comment = text.trim_end().strip_suffix("-->").and_then(|text| text.rsplit_once("<!--"));
    comment.map_or(text, |(before, _)| before).trim_end()
}

/// The name in `line`, if that is a task's heading.
fn heading(line: Line, found: &mut Findings) -> Option<String> {
    let rest = unindented(line.text)?.strip_prefix("##").filter(|rest| !rest.starts_with('#'))?;
    if rest.starts_with(|c: char| !c.is_whitespace()) {
        found.mistake(
            line.number,
            "a heading needs a space after `##`; if this is text, put it in a code fence",
        );
    }
    let name = without_comment(rest);
    // Markdown lets a heading end with hashes too, but `C#` is a name.
    let unclosed = name.trim_end_matches('#');
    Some(if unclosed.ends_with(char::is_whitespace) { unclosed } else { name }.trim().to_owned())
}

/// `text` without its indentation, unless that is enough to make it code.
fn unindented(text: &str) -> Option<&str> {
    let rest = text.trim_start_matches(' ');
    (text.len() - rest.len() < 4).then_some(rest)
}

/// The backticks or tildes with which `text` opens a code fence. It may be the first thing in a list's item.
fn opening_fence(text: &str) -> Option<&str> {
    let text =
        text.trim_start_matches(|c: char| c.is_whitespace() || c.is_ascii_digit() || "-*+.)".contains(c));
    let mark = text.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    let (fence, info) = text.split_at(text.len() - text.trim_start_matches(mark).len());
    (fence.len() >= 3 && !(mark == '`' && info.contains('`'))).then_some(fence)
}

/// Moves a code fence to `body`, from its `opening` line to its closing one.
fn read_code<'a>(
    opening: Line<'a>,
    fence: &str,
    lines: &mut impl Iterator<Item = Line<'a>>,
    body: &mut Vec<Line<'a>>,
    found: &mut Findings,
) {
    body.push(Line { is_code: true, ..opening });
    let deepest = opening.text.find(fence).unwrap_or_default() + 3;
    for line in lines {
        body.push(Line { is_code: true, ..line });
        let (text, depth) = (line.text.trim(), line.text.len() - line.text.trim_start().len());
        if depth <= deepest && text.starts_with(fence) && text.chars().all(|c| fence.starts_with(c)) {
            return;
        }
    }
    found.mistake(opening.number, "this code fence has no end, so it would hide the tasks below; close it");
}

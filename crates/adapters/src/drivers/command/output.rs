//! Reading a recipe's stdout as it arrives.

use laneway_core::{
    Event,
    config::recipe::{Format, Recipe},
    driver::{Link, is_plain_value},
    limits, text,
};
use serde::de::IgnoredAny;

use super::path;
use crate::drivers::process::{ClippedText, JsonLines};

/// How far into plain text the thread's id is looked for before the end.
const EARLY_BYTES: usize = 256 * 1024;
const OPENING_BYTES: usize = 200;
const DOCUMENT_BYTES: usize = limits::ANSWER_BYTES * 3 / 2;

/// What a program's stdout came to.
#[derive(Debug, Default)]
pub struct Said {
    pub answer: String,
    /// The recipe's `error` field.
    pub error: Option<String>,
    /// Whether any of it was JSON.
    pub parsed: bool,
    /// How it began, to show when it cannot be read.
    pub opening: String,
}

pub struct Reader<'a> {
    recipe: &'a Recipe,
    link: &'a dyn Link,
    said: Said,
    thread: Option<String>,
    model: Option<String>,
    lines: JsonLines,
    /// All of stdout, for as long as it may be one JSON value on several lines.
    document: Option<String>,
    closed_once: bool,
    text: ClippedText,
    /// How much of `text` has been searched for the thread's id.
    searched: usize,
}

impl<'a> Reader<'a> {
    pub fn new(recipe: &'a Recipe, link: &'a dyn Link) -> Self {
        Self {
            recipe,
            link,
            said: Said::default(),
            thread: None,
            model: None,
            lines: JsonLines::default(),
            document: (recipe.output.format == Format::Json).then(String::new),
            closed_once: false,
            text: ClippedText::default(),
            searched: 0,
        }
    }

    pub fn push(&mut self, more: &str) {
        let more = if self.said.opening.is_empty() { more.trim_start_matches('\u{feff}') } else { more };
        self.said.opening += text::head(more, OPENING_BYTES.saturating_sub(self.said.opening.len()));
        if self.recipe.output.format != Format::Text {
            self.lines.push(more);
            return self.read_lines();
        }
        let before = self.text.as_str().len();
        self.text.push(more);
        // Half a line could give half an id.
        if let Some(newline) = more.rfind('\n').filter(|newline| before + newline < EARLY_BYTES) {
            let from = std::mem::replace(&mut self.searched, before + newline);
            self.note_thread(self.search(&self.text.as_str()[from..self.searched]));
        }
    }

    /// Whether the one value of the `json` format has come, so that only the exit is missing.
    pub fn has_result(&self) -> bool {
        self.recipe.output.format == Format::Json
            && (!self.said.answer.is_empty() || self.said.error.is_some())
    }

    pub fn finish(mut self) -> Said {
        if self.recipe.output.format == Format::Text {
            let mut answer = std::mem::take(&mut self.text).finish();
            self.note_thread(self.search(&answer));
            answer.truncate(answer.trim_end().len());
            self.said.answer = answer;
        }
        self.lines.end_line();
        self.read_lines();
        self.read_document();
        if let Some(name) = self.model {
            self.link.emit(Event::Model { name });
        }
        self.said
    }

    fn read_lines(&mut self) {
        while let Some(line) = self.lines.pop() {
            match line {
                Ok(line) => self.read_line(&line),
                Err(too_long) => self.link.emit(too_long.into()),
            }
        }
    }

    fn read_line(&mut self, line: &str) {
        let fits = |document: &String| match document.len() {
            0 => line.trim_start().starts_with(['{', '[']) && !is_value(line),
            length => length + line.len() <= DOCUMENT_BYTES,
        };
        let Some(document) = self.document.as_mut().filter(|document| fits(document)) else {
            self.read_document();
            self.read_value(line);
            return;
        };
        document.extend([line, "\n"]);
        // A pretty printer puts only the last bracket in the first column. Trying at each would be quadratic.
        if line.starts_with(['}', ']'])
            && !std::mem::replace(&mut self.closed_once, true)
            && is_value(document)
        {
            self.read_document();
        }
    }

    fn read_document(&mut self) {
        if let Some(document) = self.document.take()
            && !self.read_value(&document)
        {
            document.lines().rev().any(|line| self.read_value(line));
        }
    }

    /// Takes the fields from `json`, and says whether it was JSON at all.
    fn read_value(&mut self, json: &str) -> bool {
        if !is_value(json) {
            return false;
        }
        let output = &self.recipe.output;
        if output.format == Format::Json {
            (self.said.answer, self.said.error) = (String::new(), None);
        }
        let field = |path: &Option<String>| path::string(json, path.as_ref()?);
        self.said.parsed = true;
        self.note_thread(field(&output.session));
        self.model = field(&output.model).filter(|name| is_plain_value(name)).or(self.model.take());
        if let Some(error) = field(&output.error) {
            self.said.error = Some(text::clip_middle(&error, limits::ERROR_BYTES).into_owned());
        }
        if let Some(answer) = field(&output.text) {
            self.said.answer = answer;
        }
        true
    }

    fn search(&self, text: &str) -> Option<String> {
        let pattern = self.recipe.output.session_pattern.as_ref().filter(|_| self.thread.is_none())?;
        pattern.capture(text).map(|id| id.trim().to_owned())
    }

    fn note_thread(&mut self, id: Option<String>) {
        let is_news = |id: &String| self.thread.as_ref() != Some(id) && self.recipe.resumes();
        if let Some(id) = id.filter(is_news).filter(|id| is_plain_value(id)) {
            self.thread = Some(id.clone());
            self.link.emit(Event::Thread { id });
        }
    }
}

/// A bare number or word in a log is JSON too, but no path leads into it.
fn is_value(json: &str) -> bool {
    json.trim_start().starts_with(['{', '[']) && serde_json::from_str::<IgnoredAny>(json).is_ok()
}

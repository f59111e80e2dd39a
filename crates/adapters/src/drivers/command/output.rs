//! Reading a program's stdout as it arrives.

use std::time::Duration;

use laneway_core::{
    Event,
    base::{
        limits,
        text::{self, is_safe_argument},
    },
    ports::driver::Link,
};
use regress::Regex;
use serde::{Deserialize, Serialize, de::IgnoredAny};

use super::json_path;
use crate::drivers::{
    excerpt,
    process::{ClippedText, JsonLines, Process, ProcessExit, warn_if_cut},
};

/// How long a program may go on in silence after it has printed its one JSON result.
const EXIT_GRACE: Duration = Duration::from_secs(3);
/// How far into plain text the thread's id is looked for before the end.
const ID_SEARCH_BYTES: usize = 256 * 1024;
const OPENING_BYTES: usize = 200;
const DOCUMENT_BYTES: usize = limits::ANSWER_BYTES * 3 / 2;

/// How to read a program's stdout. The fields are dotted paths into its JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct OutputSpec {
    pub format: Format,
    /// The thread's id.
    pub session: Option<String>,
    /// The answer.
    pub text: Option<String>,
    /// A failure's message.
    pub error: Option<String>,
    /// The model that answered.
    pub model: Option<String>,
    /// Finds the thread's id in plain text.
    pub session_pattern: Option<Pattern>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    /// One JSON value: all of stdout, or else the last line that parses.
    Json,
    /// A JSON value on each line. The last non-empty value of each field counts.
    Jsonl,
    /// All of stdout is the answer.
    Text,
}

/// A JavaScript regular expression with a capture group, matched without regard to case.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pattern(pub String);

impl Pattern {
    /// What the pattern's first group matches in `text`.
    pub fn capture<'a>(&self, text: &'a str) -> Option<&'a str> {
        text.get(Regex::with_flags(&self.0, "i").ok()?.find(text)?.group(1)?)
    }
}

/// What a program's stdout came to.
#[derive(Debug, Default)]
pub struct ParsedOutput {
    pub answer: String,
    /// The recipe's `error` field.
    pub error: Option<String>,
    /// Whether any of stdout was JSON.
    pub has_json: bool,
    /// How stdout began, to show when it cannot be read.
    pub stdout_start: String,
    /// How the program exited, unless that was cleanly or at our hands.
    pub bad_exit: Option<ProcessExit>,
}

pub struct OutputReader<'a, F> {
    output: &'a OutputSpec,
    /// Whether a thread's id is of any use.
    resumes: bool,
    /// Is shown each JSON value, for what dotted paths cannot say.
    inspect: F,
    link: &'a dyn Link,
    said: ParsedOutput,
    thread: Option<String>,
    model: Option<String>,
    lines: JsonLines,
    /// All of stdout, for as long as it may be one JSON value on several lines.
    document: Option<String>,
    has_tried_parsing: bool,
    text: ClippedText,
    /// How much of `text` has been searched for the thread's id.
    searched: usize,
}

impl<'a, F: FnMut(&str)> OutputReader<'a, F> {
    pub fn new(output: &'a OutputSpec, resumes: bool, link: &'a dyn Link, inspect: F) -> Self {
        Self {
            output,
            resumes,
            inspect,
            link,
            said: ParsedOutput::default(),
            thread: None,
            model: None,
            lines: JsonLines::default(),
            document: (output.format == Format::Json).then(String::new),
            has_tried_parsing: false,
            text: ClippedText::default(),
            searched: 0,
        }
    }

    /// Reads `process` to its end, and logs its answer.
    pub async fn follow(mut self, process: &mut Process) -> ParsedOutput {
        let exited = loop {
            let more = tokio::select! {
                more = process.read() => more,
                () = async { tokio::time::sleep(EXIT_GRACE).await }, if self.has_result() => break false,
            };
            let Some(more) = more else { break true };
            self.push(&more);
        };
        let link = self.link;
        if !exited {
            link.warn("the worker printed its result and did not exit".into());
            process.kill_all().await;
        }
        let said = self.finish();
        if !said.answer.is_empty() {
            warn_if_cut(&said.answer, link);
            link.emit(Event::Text { text: excerpt(&said.answer) });
        }
        let has_failed = exited && process.exit.code() != Some(0);
        ParsedOutput { bad_exit: has_failed.then(|| process.exit.clone()), ..said }
    }

    fn push(&mut self, more: &str) {
        let more = if self.said.stdout_start.is_empty() { more.trim_start_matches('\u{feff}') } else { more };
        self.said.stdout_start +=
            text::head(more, OPENING_BYTES.saturating_sub(self.said.stdout_start.len()));
        if self.output.format != Format::Text {
            self.lines.push(more);
            return self.read_lines();
        }
        let before = self.text.as_str().len();
        self.text.push(more);
        // Half a line could give half an id.
        if let Some(newline) = more.rfind('\n').filter(|newline| before + newline < ID_SEARCH_BYTES) {
            let from = std::mem::replace(&mut self.searched, before + newline);
            self.note_thread(self.find_thread_id(&self.text.as_str()[from..self.searched]));
        }
    }

    /// Whether the one value of the `json` format has come, so that only the exit is missing.
    fn has_result(&self) -> bool {
        self.output.format == Format::Json && (!self.said.answer.is_empty() || self.said.error.is_some())
    }

    fn finish(mut self) -> ParsedOutput {
        if self.output.format == Format::Text {
            let mut answer = std::mem::take(&mut self.text).finish();
            self.note_thread(self.find_thread_id(&answer));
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
            0 => line.trim_start().starts_with(['{', '[']) && !is_object_or_array(line),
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
            && !std::mem::replace(&mut self.has_tried_parsing, true)
            && is_object_or_array(document)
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
        if !is_object_or_array(json) {
            return false;
        }
        (self.inspect)(json);
        let output = self.output;
        if output.format == Format::Json {
            (self.said.answer, self.said.error) = (String::new(), None);
        }
        let field = |path: &Option<String>| json_path::string(json, path.as_ref()?);
        self.said.has_json = true;
        self.note_thread(field(&output.session));
        self.model = field(&output.model).filter(|name| is_safe_argument(name)).or(self.model.take());
        if let Some(error) = field(&output.error) {
            self.said.error = Some(text::clip_middle(&error, limits::ERROR_BYTES).into_owned());
        }
        if let Some(answer) = field(&output.text) {
            self.said.answer = answer;
        }
        true
    }

    fn find_thread_id(&self, text: &str) -> Option<String> {
        let pattern = self.output.session_pattern.as_ref().filter(|_| self.thread.is_none())?;
        pattern.capture(text).map(|id| id.trim().to_owned())
    }

    fn note_thread(&mut self, id: Option<String>) {
        let is_news = |id: &String| self.thread.as_ref() != Some(id) && self.resumes;
        if let Some(id) = id.filter(is_news).filter(|id| is_safe_argument(id)) {
            self.thread = Some(id.clone());
            self.link.emit(Event::Thread { id });
        }
    }
}

/// A bare number or word in a log is JSON too, but no path leads into it.
fn is_object_or_array(json: &str) -> bool {
    json.trim_start().starts_with(['{', '[']) && serde_json::from_str::<IgnoredAny>(json).is_ok()
}

//! How a process ended, and what that means for its turn.

use std::{path::Path, process::ExitStatus};

use laneway_core::{
    Failure, FailureKind,
    base::{limits, text},
    model::Outcome,
};

/// How the common argument parsers begin to say that they do not take a flag.
const REJECTIONS: [&str; 13] = [
    "flag provided but not defined",
    "illegal option",
    "invalid option",
    "invalid value",
    "no such option",
    "option '",
    "unexpected argument",
    "unknown argument",
    "unknown command",
    "unknown flag",
    "unknown option",
    "unrecognized ",
    "bad option",
];
/// The usage that follows a complaint can push it out of the tail, so this much of the start is kept too.
const OPENING_BYTES: usize = 512;

/// A process's status, once it has one, and the two ends of its stderr.
#[derive(Debug, Clone)]
pub struct ProcessExit {
    pub(super) status: Option<ExitStatus>,
    name: String,
    opening: String,
    tail: String,
}

impl ProcessExit {
    pub(super) fn of(program: &Path) -> Self {
        let name = program.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Self { status: None, name, opening: String::new(), tail: String::new() }
    }

    pub(super) fn push_stderr(&mut self, more: &str) {
        self.opening += text::head(more, OPENING_BYTES.saturating_sub(self.opening.len()));
        self.tail += text::tail(more, limits::ERROR_BYTES);
        self.tail.drain(..self.tail.len() - text::tail(&self.tail, limits::ERROR_BYTES).len());
    }

    /// Keeps one turn's stderr out of the next turn's record.
    pub fn forget_stderr(&mut self) {
        self.opening.clear();
        self.tail.clear();
    }

    pub fn code(&self) -> Option<i32> {
        self.status?.code()
    }

    /// The end of stderr.
    pub fn stderr(&self) -> &str {
        self.tail.trim()
    }

    /// The first line of stderr that begins with one of `phrases`, after the program's name and `error:`.
    pub fn complaint(&self, phrases: &[&str]) -> Option<&str> {
        let name = format!("{}:", self.name.to_lowercase());
        self.opening.lines().chain(self.tail.lines()).find(|line| {
            let line = line.to_lowercase();
            let labels = [name.as_str(), "error:", "fatal:"];
            let rest = labels.iter().fold(&*line, |rest, it| rest.strip_prefix(it).map_or(rest, str::trim));
            phrases.iter().any(|phrase| rest.starts_with(phrase))
        })
    }

    /// Why the turn failed, when the exit is all there is to go by. `otherwise` is for a plain exit.
    pub fn failure(&self, otherwise: FailureKind) -> Failure {
        let name = &self.name;
        let Some(code) = self.code() else {
            let status = self.status.map(|status| format!(" ({status})")).unwrap_or_default();
            return Failure::new(FailureKind::Interrupted, format!("{name} was killed{status}"));
        };
        if let Some(complaint) = self.complaint(&REJECTIONS).filter(|_| code != 0) {
            let message =
                format!("{name} refused its command line: {complaint}\nCheck its version and its arguments.");
            return Failure::new(FailureKind::Config, message);
        }
        let detail = if self.stderr().is_empty() { " before it answered" } else { ": " };
        Failure::new(otherwise, format!("{name} exited with code {code}{detail}{}", self.stderr()))
    }

    pub fn outcome(&self, answer: String, failure: Option<Failure>) -> Outcome {
        Outcome { answer, failure, exit_code: self.code(), stderr: self.stderr().to_owned() }
    }
}

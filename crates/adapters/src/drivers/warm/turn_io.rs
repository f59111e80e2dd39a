//! What a turn protocol can do, with no pipe of its own.

use std::{cell::Cell, collections::VecDeque, fmt::Display};

use laneway_core::{Event, Failure, ports::driver::Link};
use serde_json::Value;
use tokio::time::Instant;

use super::{Answer, GRACE, TurnProtocol};
use crate::drivers::{excerpt, process::warn_of_stopped};

/// How many unreadable lines one turn warns of.
const SKIPPED_LINES: usize = 3;

pub struct TurnIo<'a> {
    pub link: &'a dyn Link,
    /// The product and its version.
    name: &'a str,
    pub outbox: Vec<Value>,
    pub(super) questions: VecDeque<String>,
    pub answer: Answer,
    pub abandoned: Option<Failure>,
    /// Set if the process must end with this turn, since it may go on working by itself. It is heard until then.
    pub process_ends_at: Option<Instant>,
    /// Whether the worker has called a tool.
    pub(super) saw_call: Cell<bool>,
    skipped: usize,
}

impl<'a> TurnIo<'a> {
    pub(super) fn new(link: &'a dyn Link, name: &'a str) -> Self {
        let (outbox, questions, answer, abandoned, process_ends_at, saw_call, skipped) = Default::default();
        Self { link, name, outbox, questions, answer, abandoned, process_ends_at, saw_call, skipped }
    }

    /// Names and stops the worker's background work. Its last words can start a turn at any later time.
    pub fn stop_background_work(&mut self, protocol: &mut impl TurnProtocol) {
        warn_of_stopped(&protocol.running(), self.link);
        protocol.stop_background_work(self);
        self.process_ends_at = Some(Instant::now() + GRACE);
    }

    pub fn send(&mut self, message: Value) {
        self.outbox.push(message);
    }

    /// Logs an event. A tool call must come this way, so that the turn's leftover processes are looked for.
    pub fn emit(&self, event: Event) {
        self.saw_call.set(self.saw_call.get() || matches!(event, Event::ToolCall { .. }));
        self.link.emit(event);
    }

    pub fn warn(&self, text: impl Into<String>) {
        self.link.warn(text.into());
    }

    /// Puts a question to the job's owner, after those that are open.
    pub fn ask(&mut self, question: String) {
        self.questions.push_back(question);
    }

    /// Leaves a trace of a line that could not be read, which may mean that the product has changed.
    pub fn skip(&mut self, line: &str, error: impl Display) {
        self.skipped += 1;
        if self.skipped <= SKIPPED_LINES {
            let (name, line) = (&self.name, excerpt(line));
            tracing::warn!("skipped a line from {name} that cannot be read; the job's warnings quote it");
            self.warn(format!("skipped a line from {name} that Laneway cannot read ({error}): {line}"));
        }
    }

    /// Has the turn interrupted, to fail like this.
    pub fn abandon(&mut self, failure: Failure) {
        self.abandoned.get_or_insert(failure);
    }
}

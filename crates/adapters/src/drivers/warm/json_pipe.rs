//! A process that is spoken to in lines of JSON.

use laneway_core::{Event, Failure, FailureKind};
use serde_json::Value;
use tokio::time::timeout;

use super::GRACE;
use crate::drivers::process::{JsonLines, Process};

pub struct JsonPipe {
    pub process: Process,
    /// The program's version, if it has said.
    pub version: Option<String>,
    lines: JsonLines,
}

impl JsonPipe {
    pub fn new(process: Process) -> Self {
        Self { process, version: None, lines: JsonLines::default() }
    }

    pub fn send(&mut self, message: &Value) {
        let mut line = serde_json::to_vec(message).unwrap_or_default();
        line.push(b'\n');
        self.process.send(line);
    }

    /// The next line, or a warning in its place, or `None` after the exit. Safe to use in `select!`.
    pub async fn receive(&mut self) -> Option<Result<String, Event>> {
        loop {
            if let Some(line) = self.lines.pop() {
                return Some(line.map_err(Event::from));
            }
            let Some(more) = self.process.read().await else {
                self.lines.end_line();
                return Some(self.lines.pop()?.map_err(Event::from));
            };
            self.lines.push(&more);
        }
    }

    /// The end of its input makes the program save its thread and exit. If it takes too long, it is killed.
    pub async fn close(&mut self) {
        self.process.close_stdin();
        let _ = timeout(GRACE, async { while self.process.read().await.is_some() {} }).await;
        self.process.kill_all().await;
    }

    /// Skips lines until `pick` takes one. For use before the first turn.
    pub async fn expect<T>(&mut self, mut pick: impl FnMut(&str) -> Option<T> + Send) -> Result<T, Failure> {
        while let Some(line) = self.receive().await {
            if let Some(picked) = line.ok().and_then(|line| pick(&line)) {
                return Ok(picked);
            }
        }
        Err(self.process.exit.failure(FailureKind::Error))
    }
}

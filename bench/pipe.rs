//! A process that speaks lines of JSON.

use std::{
    io::{BufRead, BufReader, Lines, Write},
    process::{Child, ChildStdout, Command, Stdio},
};

use serde_json::Value;

pub struct Pipe {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Pipe {
    pub fn spawn(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { lines: BufReader::new(child.stdout.take().unwrap()).lines(), child }
    }

    pub fn tell(&mut self, message: &Value) {
        self.child.stdin.as_mut().unwrap().write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    pub fn ask(&mut self, message: &Value, is_answer: impl Fn(&Value) -> bool) -> Value {
        self.tell(message);
        let mut lines = self.lines.by_ref().map(|line| serde_json::from_str(&line.unwrap()).unwrap());
        lines.find(is_answer).expect("an answer before the process ends")
    }
}

impl Drop for Pipe {
    fn drop(&mut self) {
        // This closes its stdin first, so that it ends its own helpers.
        let _ = self.child.wait();
    }
}

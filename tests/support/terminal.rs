//! A real terminal, at which a test is the person. util-linux's `script` provides it.

#![allow(dead_code, reason = "each test uses a part of it")]

use std::{
    fs,
    io::Write,
    process::{Child, Command, Stdio},
};

use crate::sandbox::{LANEWAY, Sandbox, eventually};

pub const CTRL_C: &str = "\x03";

/// Dropping it closes the terminal.
pub struct Terminal {
    script: Child,
    output: tempfile::NamedTempFile,
}

impl Sandbox {
    /// Runs `laneway attach` in a terminal of its own.
    pub fn attach(&self, job: &str) -> Terminal {
        self.in_terminal(&format!("attach {job}"))
    }

    /// Runs `laneway` in a terminal of its own, with arguments as a shell takes them.
    pub fn in_terminal(&self, arguments: &str) -> Terminal {
        self.in_terminal_of(200, arguments)
    }

    /// Runs `laneway` in a terminal that has so many `columns`.
    pub fn in_terminal_of(&self, columns: usize, arguments: &str) -> Terminal {
        let output = tempfile::NamedTempFile::new_in(self.path("")).unwrap();
        let line = format!("/bin/stty rows 50 cols {columns}; exec '{LANEWAY}' {arguments}");
        let mut script = Command::new("/usr/bin/script");
        script.args(["-qefc", &line, "/dev/null"]).current_dir(self.path("user"));
        script.env_clear().envs(&self.env).env("TERM", "xterm-256color");
        let script = script.stdin(Stdio::piped()).stdout(output.reopen().unwrap()).spawn().unwrap();
        Terminal { script, output }
    }
}

impl Terminal {
    /// All that the terminal has been sent.
    pub fn raw(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.output.path()).unwrap()).into_owned()
    }

    /// All that the terminal has been sent, less the escape sequences.
    pub fn text(&self) -> String {
        let output = self.raw();
        let after_sequence = |part: &'_ str| match part.strip_prefix('[') {
            Some(rest) => {
                rest.split_once(|c| ('@'..='~').contains(&c)).map_or("", |(_, text)| text).to_owned()
            }
            None => part.to_owned(),
        };
        output.split('\x1b').map(after_sequence).collect()
    }

    /// Whether the terminal has shown `text`. Spaces do not count, since programs move the cursor instead.
    pub fn has_shown(&self, text: &str) -> bool {
        let squeeze = |text: &str| text.split_whitespace().collect::<String>();
        squeeze(&self.text()).contains(&squeeze(text))
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) {
        eventually(text, || self.has_shown(text).then_some(()));
    }

    pub fn press(&mut self, keys: &str) {
        self.script.stdin.as_ref().unwrap().write_all(keys.as_bytes()).unwrap();
    }

    /// Enters a line in an agent's prompt. It is pasted, since an agent takes an Enter right after typing for text.
    #[track_caller]
    pub fn enter(&mut self, line: &str) {
        self.press(&format!("\x1b[200~{line}\x1b[201~"));
        self.wait_for(line);
        self.press("\r");
    }

    #[track_caller]
    pub fn exit_code(&mut self) -> i32 {
        eventually("the command to end", || self.script.try_wait().unwrap()).code().unwrap()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The terminal has shown:\n{}", self.text());
        }
        let _ = self.script.kill();
        let _ = self.script.wait();
    }
}

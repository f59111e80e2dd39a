//! A client of `laneway mcp`.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, Command, Stdio},
    sync::mpsc::{Receiver, channel},
    time::Instant,
};

use serde_json::{Value, json};

use crate::{
    home::{Home, TIME_LIMIT},
    sandbox::eventually,
};

pub struct Client {
    server: Child,
    messages: Receiver<Value>,
    last_id: u64,
    /// The text of every reply so far. A notice can come with any of them.
    pub transcript: String,
}

impl Client {
    /// Opens the session `lead`, which owns the same jobs and children each time.
    pub fn session(home: &Home) -> Self {
        Self::spawn(&mut home.command(&["mcp", "--session", "lead"]))
    }

    pub fn spawn(command: &mut Command) -> Self {
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (lines, (sender, messages)) = (BufReader::new(server.stdout.take().unwrap()).lines(), channel());
        std::thread::spawn(move || {
            lines.map_while(Result::ok).try_for_each(|line| sender.send(serde_json::from_str(&line).unwrap()))
        });
        let mut client = Self { server, messages, last_id: 0, transcript: String::new() };
        let info = json!({ "name": "test", "version": "1" });
        let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": info });
        client.send(json!({ "id": 0, "method": "initialize", "params": hello }));
        client.response();
        client.send(json!({ "method": "notifications/initialized" }));
        client
    }

    /// The text of a call that must not be refused.
    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> String {
        self.begin_call(tool, arguments);
        self.finish_call()
    }

    pub fn begin_call(&mut self, tool: &str, arguments: Value) {
        self.last_id += 1;
        let params = json!({ "name": tool, "arguments": arguments });
        self.send(json!({ "id": self.last_id, "method": "tools/call", "params": params }));
    }

    #[track_caller]
    pub fn finish_call(&mut self) -> String {
        let response = self.response();
        let Some(blocks) = response["result"]["content"].as_array() else { panic!("{response}") };
        let text: String =
            blocks.iter().map(|block| format!("{}\n", block["text"].as_str().unwrap())).collect();
        assert!(!text.contains("Not done:"), "{text}");
        self.transcript += &text;
        text
    }

    /// Closes the server's input as a host that quits does, and waits for the server to end.
    pub fn quit(mut self) {
        drop(self.server.stdin.take());
        eventually("the MCP server to end", || self.server.try_wait().unwrap());
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        writeln!(self.server.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    #[track_caller]
    fn response(&mut self) -> Value {
        let deadline = Instant::now() + TIME_LIMIT;
        loop {
            let message = self.messages.recv_timeout(deadline.saturating_duration_since(Instant::now()));
            let message = message.expect("the MCP server's response");
            if message["id"] == self.last_id && message.get("method").is_none() {
                return message;
            }
        }
    }
}

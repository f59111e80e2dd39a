//! The least that a host is: a blocking client of the daemon's socket that owns one session.

#![allow(dead_code, reason = "each test uses a part of it")]

use std::{
    collections::{BTreeMap, VecDeque},
    fs,
    io::{self, BufRead, BufReader, Write},
    os::unix::net::UnixStream,
    path::{Path, PathBuf},
    time::Duration,
};

use serde_json::{Value, json};

pub struct Host {
    stream: BufReader<UnixStream>,
    session: String,
    workspace: PathBuf,
    last_id: u64,
    commands: VecDeque<Value>,
}

impl Host {
    /// Connects to the running daemon of `home`, and attaches `session`.
    pub fn attach(
        home: &Path,
        session: &str,
        workspace: &Path,
        env: &BTreeMap<String, String>,
    ) -> io::Result<Self> {
        let stream = UnixStream::connect(home.join("run/daemon.sock"))?;
        stream.set_read_timeout(Some(Duration::from_secs(60)))?;
        let (stream, session, workspace) = (BufReader::new(stream), session.to_owned(), workspace.to_owned());
        let mut host = Self { stream, session, workspace, last_id: 0, commands: VecDeque::new() };
        fs::write(home.join("run").join(host.receive()?["nonce"].as_str().unwrap()), "")?;
        host.send(&json!({}))?;
        assert_eq!(host.receive()?["admitted"], true);
        host.call("hello", json!({ "cwd": host.workspace, "env": env }))?;
        host.call("host.attach", json!({ "session": host.session }))?;
        Ok(host)
    }

    /// The result of a request, which must not be refused.
    pub fn call(&mut self, method: &str, params: Value) -> io::Result<Value> {
        self.request(json!({ "method": method, "params": params }))
    }

    /// The result of a request that is written out whole, which must not be refused.
    pub fn request(&mut self, mut request: Value) -> io::Result<Value> {
        self.last_id += 1;
        request["id"] = self.last_id.into();
        self.send(&request)?;
        loop {
            let mut message = self.receive()?;
            if message["id"] == self.last_id {
                assert!(message.get("error").is_none(), "{}: {message}", request["method"]);
                return Ok(message["result"].take());
            }
            self.commands.push_back(message);
        }
    }

    /// Calls a tool as the session's model, and gives the `ToolReply`.
    pub fn tool(&mut self, name: &str, request_id: &str, args: Value) -> io::Result<Value> {
        let session =
            json!({ "session": self.session, "workspace": self.workspace, "authority": "workspace" });
        self.request(json!({
            "method": "host.tool",
            "params": { "name": name, "args": args },
            "requestId": request_id,
            "from": { "session": session },
        }))
    }

    /// The parameters of the next command with this method, such as `deliver` or `ask`.
    pub fn command(&mut self, method: &str) -> io::Result<Value> {
        loop {
            if let Some(index) = self.commands.iter().position(|command| command["method"] == method) {
                return Ok(self.commands.remove(index).unwrap()["params"].take());
            }
            let message = self.receive()?;
            self.commands.push_back(message);
        }
    }

    pub fn answer(&mut self, command: &Value, value: Option<bool>) -> io::Result<()> {
        self.call("host.answer", json!({ "call": command["call"], "value": value })).map(drop)
    }

    fn send(&mut self, message: &Value) -> io::Result<()> {
        self.stream.get_mut().write_all(format!("{message}\n").as_bytes())
    }

    fn receive(&mut self) -> io::Result<Value> {
        let mut line = String::new();
        self.stream.read_line(&mut line)?;
        Ok(serde_json::from_str(&line)?)
    }
}

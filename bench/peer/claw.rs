//! claw-orchestrator, as a library and as a server with a command line.
//!
//! It has its defaults, but for its caps on sessions and requests. Its durable job is a workflow of one node. It finds
//! no git beside the stand-in, which spares it a call in each job.

use std::{
    collections::BTreeMap,
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    path::Path,
    process::{Child, Command, Stdio},
};

use serde_json::{Value, json};

use crate::{
    pipe::Pipe,
    rig::locate,
    sandbox::{Sandbox, eventually, signal},
};

const PACKAGE: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/target/tools/claw-orchestrator/node_modules/@enderfga/claw-orchestrator"
);
const TOKEN: &str = "dummy";

fn node(env: &BTreeMap<String, String>, directory: &Path) -> Command {
    let mut node = Command::new(locate("node"));
    node.env_clear().envs(env).current_dir(directory).stdin(Stdio::null());
    node
}

/// Node, with the sandbox's stand-in as Codex.
fn node_in(sandbox: &Sandbox) -> Command {
    let mut node = node(&sandbox.env, &sandbox.path("project"));
    node.env("CODEX_BIN", sandbox.path("bin/worker"));
    node
}

fn workflow() -> Value {
    json!({ "name": "job", "nodes": [{ "id": "work", "kind": "agent", "engine": "codex", "prompt": "task" }] })
}

pub struct Library(Pipe);

impl Library {
    pub fn on_stand_in(sandbox: &Sandbox) -> Self {
        Self::spawn(node_in(sandbox))
    }

    /// With a session on a real product.
    pub fn on_engine(engine: &str, env: &BTreeMap<String, String>, directory: &Path) -> Self {
        let mut library = Self::spawn(node(env, directory));
        library.time(&json!({ "do": "open", "engine": engine, "cwd": directory }));
        library
    }

    /// The milliseconds for `each` durable jobs on each of `lanes` at once.
    pub fn jobs(&mut self, lanes: usize, each: usize) -> f64 {
        self.time(&json!({ "do": "jobs", "spec": workflow(), "lanes": lanes, "each": each }))
    }

    /// The milliseconds for a plain turn, which is not durable.
    pub fn turn(&mut self, engine: &str, text: &str) -> f64 {
        self.time(&json!({ "do": "turn", "engine": engine, "text": text }))
    }

    fn spawn(mut node: Command) -> Self {
        Self(Pipe::spawn(
            node.args([concat!(env!("CARGO_MANIFEST_DIR"), "/bench/peer/library.mjs"), PACKAGE]),
        ))
    }

    fn time(&mut self, request: &Value) -> f64 {
        self.0.ask(request, Value::is_number).as_f64().unwrap()
    }
}

pub struct Server<'a> {
    sandbox: &'a Sandbox,
    port: u16,
    child: Child,
}

impl<'a> Server<'a> {
    /// Returns once it listens.
    pub fn start(sandbox: &'a Sandbox) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut serve = clawo(sandbox, port, &["serve", "--port", &port.to_string()]);
        serve.env("OPENCLAW_SERVE_MAX_SESSIONS", "2000").env("OPENCLAW_RATE_LIMIT", "1000000");
        let mut child = serve.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap());
        assert!(
            output.by_ref().lines().any(|line| line.unwrap().contains("server running")),
            "the peer did not start"
        );
        std::thread::spawn(move || io::copy(&mut output, &mut io::sink()));
        Self { sandbox, port, child }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn kill(mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }

    /// What its command line prints.
    pub fn command(&self, args: &[&str]) -> String {
        String::from_utf8(clawo(self.sandbox, self.port, args).output().unwrap().stdout).unwrap()
    }

    /// Opens a session and runs a plain turn in it, which is its quickest way to an answer.
    pub fn first_turn(&self, name: &str) {
        self.post("/session/start", &json!({ "name": name, "engine": "codex" }));
        assert_eq!(self.post("/session/send", &json!({ "name": name, "message": "task" }))["output"], "ok");
    }

    /// Starts a durable job.
    pub fn submit(&self, id: &str) {
        self.post("/workflow/new", &json!({ "spec": workflow(), "runId": id }));
    }

    /// Runs a durable job.
    pub fn run(&self, id: &str) {
        self.submit(id);
        eventually("the peer's job", || self.has_result(id).then_some(()));
    }

    pub fn has_result(&self, id: &str) -> bool {
        let reply = self.post(&format!("/workflow/{id}/state"), &json!({}));
        reply["run"]["nodes"]["work"]["output"] == "ok" && reply["run"]["state"] == "completed"
    }

    pub fn post(&self, path: &str, body: &Value) -> Value {
        let body = body.to_string();
        let request = format!(
            "POST {path} HTTP/1.0\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {TOKEN}\r\n\
             Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        let (mut stream, mut response) =
            (TcpStream::connect(("127.0.0.1", self.port)).unwrap(), String::new());
        stream.write_all(request.as_bytes()).unwrap();
        stream.read_to_string(&mut response).unwrap();
        let reply: Value = serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap();
        assert_eq!(reply["ok"], true, "{path}: {reply}");
        reply
    }
}

impl Drop for Server<'_> {
    fn drop(&mut self) {
        if self.child.try_wait().unwrap().is_none() {
            signal(self.pid(), "TERM");
            self.child.wait().unwrap();
        }
    }
}

fn clawo(sandbox: &Sandbox, port: u16, args: &[&str]) -> Command {
    let mut clawo = node_in(sandbox);
    clawo.arg(format!("{PACKAGE}/dist/bin/cli.js")).args(args);
    clawo.env("CLAWO_API_URL", format!("http://127.0.0.1:{port}")).env("OPENCLAW_SERVER_TOKEN", TOKEN);
    clawo
}

/// Gives a new home a history of `jobs`: `job-1`, which is run, and copies of the two files that a list reads.
pub fn fill(sandbox: &Sandbox, jobs: usize) {
    Server::start(sandbox).run("job-1");
    let directory = |n| format!("user/.claw-orchestrator/wf/job-{n}");
    for file in ["spec.json", "run.json"] {
        let text = sandbox.read(&format!("{}/{file}", directory(1)));
        for n in 2..=jobs {
            crate::agents::write(
                &sandbox.path(&directory(n)).join(file),
                &text.replace("job-1", &format!("job-{n}")),
            );
        }
    }
}

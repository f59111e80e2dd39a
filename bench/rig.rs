//! Homes to measure in, and ways into them.

use std::{
    fs::{self, File},
    io::{BufWriter, Write},
    os::unix::fs::PermissionsExt,
    path::PathBuf,
    process::Command,
};

use laneway::{Job, Runtime, Status, Task};
use serde_json::{Value, json};

use crate::{host::Host, sandbox::Sandbox};

/// A sandbox whose lanes `l0`, `l1` and so on have a worker that answers at once.
pub fn instant(lanes: usize) -> Sandbox {
    with_worker(lanes, "")
}

/// A sandbox whose worker runs `script` before it answers. That is `bin/worker`, and prints three lines as
/// `codex exec` would, so that the peer can run it too.
pub fn with_worker(lanes: usize, script: &str) -> Sandbox {
    let sandbox = Sandbox::empty();
    let worker = format!(
        r#"#!/bin/sh
echo '{{"type": "thread.started", "thread_id": "t"}}'
{script}
echo '{{"type": "item.completed", "item": {{"type": "agent_message", "text": "ok"}}}}'
echo '{{"type": "turn.completed", "usage": {{"input_tokens": 1, "output_tokens": 1}}}}'
"#
    );
    sandbox.write("bin/worker", worker);
    fs::set_permissions(sandbox.path("bin/worker"), fs::Permissions::from_mode(0o755)).unwrap();
    let config = json!({
        "lanes": (0..lanes).map(|n| json!({ "id": format!("l{n}"), "worker": "instant" })).collect::<Vec<_>>(),
        "products": { "instant": {
            "bin": { "names": ["worker"] },
            "stdin": true,
            "args": { "resume": ["{session}"] },
            "output": { "format": "jsonl", "session": "thread_id", "text": "item.text" },
        } },
    });
    sandbox.write("home/config.json", config.to_string());
    sandbox
}

/// Gives a new home a history of `jobs`: one that is run, and imported copies of it.
pub fn fill(sandbox: &Sandbox, jobs: usize) {
    sandbox.text(&["run", "task"]);
    let export = sandbox.text(&["export"]);
    let mut line: Value = serde_json::from_str(export.lines().nth(1).unwrap()).unwrap();
    let path = sandbox.path("copies.jsonl");
    let mut copies = BufWriter::new(File::create(&path).unwrap());
    for n in 2..=jobs {
        line["job"]["record"]["id"] = format!("ext-{n}").into();
        line["job"]["record"]["order"]["request"] = format!("{n:032x}").into();
        writeln!(copies, "{line}").unwrap();
    }
    writeln!(copies, "{}", export.lines().last().unwrap()).unwrap();
    copies.flush().unwrap();
    assert_eq!(sandbox.json(&["import", path.to_str().unwrap()])["added"], jobs - 1);
    fs::remove_file(path).unwrap();
}

/// Makes a directory of the project a git checkout, with all of its files in one pack.
pub fn commit_packed(sandbox: &Sandbox, directory: &str) {
    let settings = "-c user.name=Bench -c user.email=bench@localhost -c gc.auto=0";
    for command in ["init", "add --all", "commit -m First", "repack -ad"] {
        sandbox.git(&format!("-C {directory} {settings} {command}").split(' ').collect::<Vec<_>>());
    }
}

/// Flushes the disk, so that no step pays for what the one before it wrote.
pub fn settle(sandbox: &Sandbox) {
    assert!(Command::new("sync").arg("-f").arg(sandbox.path("project")).status().unwrap().success());
}

/// Connects to the sandbox's daemon as the host of `session`.
pub fn attach(sandbox: &Sandbox, session: &str) -> Host {
    Host::attach(&sandbox.path("home"), session, &sandbox.path("project"), &sandbox.env).unwrap()
}

/// Runs a task through the socket, and gives its job.
pub fn run_on(host: &mut Host, task: Value) -> Value {
    let job = host.call("submit", task).unwrap();
    host.call("wait", json!({ "job": job["id"] })).unwrap()
}

/// Where a program is on the benchmark's own `PATH`.
pub fn locate(program: &str) -> PathBuf {
    let path = std::env::var_os("PATH").unwrap();
    let found =
        std::env::split_paths(&path).map(|directory| directory.join(program)).find(|file| file.exists());
    found.unwrap_or_else(|| panic!("`{program}` is not on PATH; run scripts/bench"))
}

/// An embedded runtime on a sandbox's home.
pub struct Embedded {
    pub tokio: tokio::runtime::Runtime,
    pub laneway: Runtime,
}

impl Embedded {
    pub fn open(sandbox: &Sandbox) -> Self {
        let tokio = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let builder = Runtime::builder(sandbox.path("home")).env(sandbox.env.clone());
        Self { laneway: tokio.block_on(builder.open()).unwrap(), tokio }
    }

    pub fn run(&self, lane: &str, text: &str) -> Job {
        self.tokio.block_on(completed(&self.laneway, lane, text))
    }
}

impl Drop for Embedded {
    fn drop(&mut self) {
        self.tokio.block_on(self.laneway.clone().shutdown());
    }
}

pub async fn completed(runtime: &Runtime, lane: &str, text: &str) -> Job {
    let job = runtime.run(Task { lane: Some(lane.into()), ..Task::new(text) }).await.unwrap();
    assert_eq!(job.status, Status::Completed, "{job:?}");
    job
}

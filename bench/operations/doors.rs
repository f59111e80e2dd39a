//! The five ways to ask for the same thing. A request is written once, in the socket's words.

use std::{fmt::Debug, process::Command, time::Duration};

use laneway::{Cursor, Error, JobId, Task, job::Filter};
use serde_json::{Value, json};

use crate::{
    host::Host,
    measure::timed,
    pipe::Pipe,
    rig::{Embedded, attach, locate},
    sandbox::Sandbox,
};

/// The operations that are timed.
#[derive(Clone, serde::Serialize)]
#[serde(tag = "method", content = "params", rename_all = "camelCase")]
pub enum Request {
    Submit(Box<Task>),
    SubmitEach { task: Box<Task>, lanes: Vec<String> },
    Log { job: JobId, cursor: Cursor, follow: bool },
    Cancel { job: JobId },
    Diff { job: JobId },
    Check { job: JobId, checks: Vec<String> },
    Rebase { job: JobId },
    Undo { job: JobId },
    Apply { job: JobId },
    Discard { job: JobId },
    Job { job: JobId },
    Jobs(Filter),
    Lanes,
    Quota,
    Stats,
    Doctor,
    Tiers,
}

/// The milliseconds that something took, and the reply in whatever form the door has.
pub type Reply = (f64, String);

/// Each method gives nothing if the door has no such operation.
pub trait Door {
    /// A submission in the foreground waits for its jobs, and a log is read to its end.
    fn ask(&mut self, request: &Request) -> Option<Reply> {
        let (name, args) = as_tool(request)?;
        self.tool(name, args)
    }

    fn tool(&mut self, _name: &str, _args: Value) -> Option<Reply> {
        None
    }

    /// Lets background work go on for a moment. Only the library needs its caller for that.
    fn give_way(&mut self) {}
}

pub type Open = fn(&Sandbox) -> Box<dyn Door + '_>;

/// The library comes first: it needs the home to itself, and the others leave a daemon there.
pub const DOORS: [(&str, Open); 5] = [
    ("Library", |sandbox| Box::new(Embedded::open(sandbox))),
    ("Socket", |sandbox| Box::new(Socket::open(sandbox))),
    ("CLI", |sandbox| Box::new(sandbox)),
    ("MCP", |sandbox| Box::new(Mcp::open(sandbox))),
    ("DSH", |sandbox| Box::new(Dsh::open(sandbox))),
];

impl Door for Embedded {
    fn give_way(&mut self) {
        self.tokio.block_on(async { tokio::time::sleep(Duration::from_millis(5)).await });
    }

    fn ask(&mut self, request: &Request) -> Option<Reply> {
        fn reply<T: Debug>(door: &Embedded, work: impl Future<Output = Result<T, Error>>) -> Option<Reply> {
            let (took, value) = timed(|| door.tokio.block_on(work).unwrap());
            Some((took, format!("{value:?}")))
        }
        let laneway = &self.laneway;
        match request.clone() {
            Request::Submit(task) if task.foreground => reply(self, laneway.run(*task)),
            Request::Submit(task) => reply(self, laneway.submit(*task)),
            Request::SubmitEach { task, lanes } => reply(self, async {
                let (lanes, mut ended): (Vec<_>, _) =
                    (lanes.iter().map(String::as_str).collect(), Vec::new());
                for job in laneway.submit_each(*task, &lanes).await? {
                    ended.push(laneway.wait(job.id).await?);
                }
                Ok(ended)
            }),
            Request::Log { job, mut cursor, .. } => reply(self, async {
                let mut pages = Vec::new();
                while pages.last().is_none_or(|page: &Vec<_>| !page.is_empty()) {
                    pages.push(laneway.follow(job, &mut cursor).await?);
                }
                Ok(pages)
            }),
            Request::Cancel { job } => reply(self, laneway.cancel(job)),
            Request::Diff { job } => reply(self, async { laneway.diff(job) }),
            Request::Check { job, .. } => reply(self, laneway.check(job, &[])),
            Request::Rebase { job } => reply(self, laneway.rebase(job)),
            Request::Undo { job } => reply(self, laneway.undo(job)),
            Request::Apply { job } => reply(self, laneway.apply(job)),
            Request::Discard { job } => reply(self, laneway.discard(job)),
            Request::Job { job } => reply(self, async { laneway.job(job) }),
            Request::Jobs(filter) => reply(self, async { laneway.jobs(&filter) }),
            Request::Lanes => reply(self, laneway.lanes()),
            Request::Quota => reply(self, async { laneway.quota() }),
            Request::Stats => reply(self, async { laneway.stats() }),
            _ => None,
        }
    }
}

struct Socket {
    host: Host,
    calls: usize,
}

impl Socket {
    fn open(sandbox: &Sandbox) -> Self {
        sandbox.text(&["daemon", "start"]);
        Self { host: attach(sandbox, "socket"), calls: 0 }
    }

    fn call(&mut self, request: &Request) -> Value {
        let mut request = json!(request);
        let params = request["params"].take();
        self.host.call(request["method"].as_str().unwrap(), params).unwrap()
    }

    fn wait(&mut self, job: &Value) -> Value {
        self.host.call("wait", json!({ "job": job["id"] })).unwrap()
    }

    fn log(&mut self, job: JobId) -> Value {
        let (mut cursor, mut pages) = (json!(Cursor::default()), Vec::new());
        while pages.last() != Some(&json!([])) {
            let mut page =
                self.host.call("log", json!({ "job": job, "cursor": cursor, "follow": false })).unwrap();
            cursor = page["cursor"].take();
            pages.push(page["entries"].take());
        }
        pages.into()
    }
}

impl Door for Socket {
    fn ask(&mut self, request: &Request) -> Option<Reply> {
        let (took, value) = timed(|| match request {
            Request::Submit(task) if task.foreground => {
                let job = self.call(request);
                self.wait(&job)
            }
            Request::SubmitEach { .. } => {
                self.call(request).as_array().unwrap().iter().map(|job| self.wait(job)).collect()
            }
            Request::Log { job, .. } => self.log(*job),
            _ => self.call(request),
        });
        Some((took, value.to_string()))
    }

    fn tool(&mut self, name: &str, args: Value) -> Option<Reply> {
        self.calls += 1;
        Some(timed(|| self.host.tool(name, &self.calls.to_string(), args).unwrap()["text"].to_string()))
    }
}

impl Door for &Sandbox {
    fn ask(&mut self, request: &Request) -> Option<Reply> {
        let about = |command: &str, job: &JobId| (vec![command.to_owned(), job.to_string()], "");
        let words = |line: &str| (line.split(' ').map(String::from).collect(), "");
        let (args, input) = match request {
            Request::Submit(task) => (run_arguments(task, task.lane.as_slice()), task.text.as_str()),
            Request::SubmitEach { task, lanes } => (run_arguments(task, lanes), task.text.as_str()),
            Request::Log { job, .. } => about("logs", job),
            Request::Cancel { job } => about("cancel", job),
            Request::Diff { job } => about("diff", job),
            Request::Check { job, .. } => about("check", job),
            Request::Rebase { job } => about("rebase", job),
            Request::Undo { job } => about("undo", job),
            Request::Apply { job } => about("apply", job),
            Request::Discard { job } => about("discard", job),
            Request::Job { job } => about("show", job),
            Request::Jobs(filter) => match filter.status {
                Some(status) => words(&format!("jobs --status {status}")),
                None => words("jobs"),
            },
            Request::Lanes => words("lanes"),
            Request::Quota => words("quota"),
            Request::Stats => words("stats"),
            Request::Doctor => words("doctor"),
            Request::Tiers => words("ladder"),
        };
        let args: Vec<_> = ["--json"].into_iter().chain(args.iter().map(String::as_str)).collect();
        let (took, output) = timed(|| self.output_with_stdin(&args, input.as_bytes()));
        assert!(output.status.success(), "{args:?}: {output:?}");
        Some((took, String::from_utf8(output.stdout).unwrap()))
    }
}

fn run_arguments(task: &Task, lanes: &[String]) -> Vec<String> {
    let mut args =
        task.continues.map_or(vec!["run".to_owned()], |job| vec!["resume".into(), job.to_string()]);
    args.extend(lanes.iter().map(|lane| format!("--lane={lane}")));
    args.extend(
        task.wish.iter().flat_map(|wish| wish.difficulty).map(|level| format!("--difficulty={level}")),
    );
    args.extend(task.cwd.iter().map(|path| format!("--cwd={}", path.display())));
    args.extend(task.files.iter().map(|path| format!("--file={}", path.display())));
    args.extend(task.protect.iter().map(|path| format!("--protect={}", path.display())));
    args.extend(task.checks.iter().map(|check| format!("--check={check}")));
    args.extend(task.from_jobs.iter().map(|job| format!("--from={job}")));
    args.extend(task.worktree.then(|| "--worktree".into()));
    args.extend((!task.foreground).then(|| "--detach".into()));
    args.push("-".into());
    args
}

/// The tool call with which a model would ask for it.
fn as_tool(request: &Request) -> Option<(&'static str, Value)> {
    let control = |action, job| ("control_external_job", json!({ "action": action, "job_id": job }));
    let delegate = |task: &Task, lanes: Option<&[String]>| {
        let Task { text, lane, cwd, files, checks, protect, worktree, from_jobs, foreground, .. } = task;
        let args = json!({
            "task": text, "lane": lane, "lanes": lanes, "cwd": cwd, "context_files": files, "checks": checks,
            "protect": protect, "worktree": worktree, "from_jobs": from_jobs, "foreground": foreground,
        });
        ("delegate_stand_in", args)
    };
    Some(match request {
        Request::Submit(task) if task.wish.is_some() => return None,
        Request::Submit(task) if task.continues.is_some() => (
            "resume_external_job",
            json!({ "job_id": task.continues, "instruction": task.text, "foreground": true }),
        ),
        Request::Submit(task) => delegate(task, None),
        Request::SubmitEach { task, lanes } => delegate(task, Some(lanes)),
        Request::Cancel { job } => control("cancel", job),
        Request::Diff { job } => control("diff", job),
        Request::Check { job, .. } => control("check", job),
        Request::Rebase { job } => control("rebase", job),
        Request::Undo { job } => control("undo", job),
        Request::Apply { job } => control("apply", job),
        Request::Discard { job } => control("discard", job),
        Request::Job { job } => ("check_external_job", json!({ "job_id": job })),
        Request::Jobs(filter) => {
            ("check_external_job", json!({ "status": filter.status, "limit": filter.limit }))
        }
        Request::Lanes => ("worker_config", json!({ "action": "show" })),
        Request::Tiers => ("supa_models", json!({ "action": "list" })),
        _ => return None,
    })
}

struct Mcp {
    server: Pipe,
    calls: usize,
}

impl Mcp {
    fn open(sandbox: &Sandbox) -> Self {
        let mut mcp = Self { server: Pipe::spawn(&mut sandbox.command(&["mcp"])), calls: 0 };
        let client = json!({ "name": "bench", "version": "0" });
        mcp.request(
            "initialize",
            json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client }),
        );
        mcp.server.tell(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        mcp
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let request = json!({ "jsonrpc": "2.0", "id": self.calls, "method": method, "params": params });
        self.server.ask(&request, |message| message["id"] == self.calls && message.get("method").is_none())
    }
}

impl Door for Mcp {
    fn tool(&mut self, name: &str, args: Value) -> Option<Reply> {
        let (took, response) =
            timed(|| self.request("tools/call", json!({ "name": name, "arguments": args })));
        assert!(
            response["result"].is_object() && response["result"]["isError"] != true,
            "{name}: {response}"
        );
        Some((took, response["result"]["content"].to_string()))
    }
}

struct Dsh(Pipe);

impl Dsh {
    fn open(sandbox: &Sandbox) -> Self {
        let plugin = std::env::var("LANEWAY_PLUGIN").expect("scripts/bench packs the plugin");
        let mut node = Command::new(locate("node"));
        node.args([concat!(env!("CARGO_MANIFEST_DIR"), "/bench/operations/dsh.mjs"), &plugin]);
        node.env_clear().envs(&sandbox.env).current_dir(sandbox.path("project"));
        node.env("PATH", format!("{}:{}", sandbox.env["PATH"], std::env::var("PATH").unwrap()));
        Self(Pipe::spawn(node.env("DSH_HOME", sandbox.path("dsh"))))
    }
}

impl Door for Dsh {
    fn tool(&mut self, name: &str, args: Value) -> Option<Reply> {
        let reply = self.0.ask(&json!({ "name": name, "args": args }), Value::is_object);
        Some((reply["took"].as_f64().unwrap(), reply["text"].as_str().unwrap().to_owned()))
    }
}

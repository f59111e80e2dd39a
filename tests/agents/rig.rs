//! One product's lane, in a home without a config file, on a model server of its own.

use std::{
    fs,
    ops::Deref,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};

use crate::{
    agents::{Agents, Login},
    host::Host,
    sandbox::{Sandbox, eventually},
};

/// A product's id, which is also the name of its lane.
pub type Product = &'static str;
pub const CLAUDE: Product = "claude";
pub const CODEX: Product = "gpt";

/// A tool call that adds a line to `effects`, and then runs until [`Rig::release`].
pub const LONG_COMMAND: &str = "@@shell echo done >> effects; until [ -e release ]; do sleep 0.05; done";

pub struct Rig {
    // This is first, so that its processes end before their files go.
    pub sandbox: Sandbox,
    pub agents: Agents,
    pub product: Product,
}

impl Rig {
    /// Signed in with a plan.
    pub fn new(product: Product) -> Self {
        Self::with_login(product, Login::Plan)
    }

    pub fn with_login(product: Product, login: Login) -> Self {
        let (mut sandbox, agents) = (Sandbox::empty(), Agents::start(login));
        // The sandbox knows its processes by its own path, and a keeper inherits little but `PATH`.
        let path = format!("{}:{}", agents.env["PATH"], sandbox.env["PATH"]);
        sandbox.env.extend(agents.env.clone());
        sandbox.env.insert("PATH".into(), path);
        Self { sandbox, agents, product }
    }

    pub fn shorten_retries(&self) {
        self.write("home/config.json", json!({ "limits": { "retrySeconds": 0.01 } }).to_string());
    }

    /// Runs a task until it ends or needs a person.
    #[track_caller]
    pub fn run(&self, task: &str) -> Value {
        self.run_with(&[], task)
    }

    #[track_caller]
    pub fn run_with(&self, options: &[&str], task: &str) -> Value {
        self.json(&[&["run", "--lane", self.product, task], options].concat())
    }

    #[track_caller]
    pub fn submit(&self, task: &str) -> String {
        self.detach(self.product, task)
    }

    #[track_caller]
    pub fn wait(&self, id: &str) -> Value {
        self.json(&["wait", id])
    }

    /// The job, once it has this status.
    #[track_caller]
    pub fn wait_for(&self, id: &str, status: &str) -> Value {
        eventually(status, || {
            let job = self.json(&["show", id]);
            assert!(job["status"] == status || job["ended"] == false, "it will never be {status}: {job:#}");
            (job["status"] == status).then_some(job)
        })
    }

    /// The job, once it runs [`LONG_COMMAND`] and its record names the worker and the thread.
    #[track_caller]
    pub fn wait_for_command(&self, id: &str) -> Value {
        eventually("the command to start", || {
            let job = self.wait_for(id, "running");
            let is_known = job["pid"].is_u64() && job["sessionId"].is_string();
            (is_known && !self.read("project/effects").is_empty()).then_some(job)
        })
    }

    /// Lets [`LONG_COMMAND`] end.
    pub fn release(&self) {
        self.write("project/release", "");
    }

    /// Whether any process runs [`LONG_COMMAND`].
    pub fn runs_command(&self) -> bool {
        self.processes().iter().any(|(_, command)| command.contains("-e release"))
    }

    /// Stops the daemon, after which nothing may be left running.
    #[track_caller]
    pub fn stop(&self) {
        self.text(&["daemon", "stop"]);
        eventually("every process to end", || self.processes().is_empty().then_some(()));
    }

    /// A session, on a daemon that is started if need be.
    pub fn host(&self) -> Host {
        self.text(&["daemon", "start"]);
        Host::attach(&self.path("home"), "session", &self.path("project"), &self.env).unwrap()
    }

    /// Has the session's model delegate to the lane, and gives the job's id.
    pub fn delegate(&self, host: &mut Host, request_id: &str, mut args: Value) -> String {
        args["cwd"] = json!(self.path("project"));
        let reply = host.tool(&format!("delegate_{}", self.product), request_id, args).unwrap();
        reply["job"]["id"].as_str().unwrap_or_else(|| panic!("{reply}")).to_owned()
    }

    /// Where a job hands files back.
    pub fn out_directory(&self, id: &str) -> PathBuf {
        self.agents.home.join(format!(".dsh/workers/{}/jobs/{id}/out", self.product))
    }

    pub fn model_requests(&self) -> usize {
        self.agents.model_requests().len()
    }

    /// The body of the model's last request.
    pub fn last_request(&self) -> String {
        self.agents.model_requests().pop().unwrap()
    }
}

impl Deref for Rig {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

/// The answer of a job that must have completed.
#[track_caller]
pub fn answer(job: &Value) -> &str {
    assert_has(job, json!({ "status": "completed" }));
    job["resultText"].as_str().unwrap()
}

pub fn id(job: &Value) -> &str {
    job["id"].as_str().unwrap()
}

/// Checks the fields that `expected` names.
#[track_caller]
pub fn assert_has(value: &Value, expected: Value) {
    for (name, field) in expected.as_object().unwrap() {
        assert_eq!(&value[name], field, "{name} in {value:#}");
    }
}

#[track_caller]
pub fn assert_mentions(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{part:?} is not in {text}");
}

/// The sorted names in a directory.
pub fn names(directory: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        fs::read_dir(directory).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// The regular files in and below a directory.
pub fn files(directory: &Path) -> Vec<PathBuf> {
    let below = |entry: fs::DirEntry| match entry.file_type().unwrap() {
        kind if kind.is_dir() => files(&entry.path()),
        kind => Vec::from_iter(kind.is_file().then(|| entry.path())),
    };
    fs::read_dir(directory).unwrap().flatten().flat_map(below).collect()
}

//! A runtime in a scratch home, and a host that is connected to it in memory.

use std::{
    collections::{BTreeMap, VecDeque},
    fs,
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use futures_util::StreamExt;
use laneway_actors::{Ports, Supervisor};
use laneway_adapters::{
    SystemClock, config::ConfigFile, drivers::Drivers, files::LocalFiles, home::Home,
    keeper::pool::KeeperPool, ledger_files::LedgerFiles, logs::LogFiles, notifier::SystemNotifier,
    store::SledStore, workdir::LocalWorkdirs,
};
use laneway_binding::{host::Command, server::Server};
use laneway_core::{
    api::WaitForEnd,
    base::limits::FRAME_BYTES,
    model::{Origin, Vars},
    view::JobView,
};
use serde_json::{Value, json};
use tokio::io::{AsyncWriteExt, DuplexStream};
use tokio_util::{
    codec::{Framed, LinesCodec},
    sync::CancellationToken,
};

pub struct Rig {
    pub supervisor: Supervisor,
    pub caller: Caller,
    lines: Framed<DuplexStream, LinesCodec>,
    /// What has come while something else was awaited.
    unread: VecDeque<Value>,
    last_id: u64,
    directory: tempfile::TempDir,
}

/// The session that calls the tools.
pub struct Caller {
    pub session: String,
    pub authority: &'static str,
    pub workspace: &'static str,
}

impl Rig {
    pub async fn start() -> Self {
        Self::with_ports(|_| ()).await
    }

    pub async fn with_ports(replace: impl FnOnce(&mut Ports)) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let root = directory.path();
        for name in ["project", "elsewhere", "threads"] {
            fs::create_dir(root.join(name)).unwrap();
        }
        let home = Home::open(&root.join("home")).unwrap();
        let config = json!({
            "workspaceRoot": root.join("lanes"),
            "lanes": [{ "id": "one", "worker": "sh", "role": "Does chores" }, { "id": "two", "worker": "sh" }],
            "workers": { "claude": { "enabled": false }, "gpt": { "enabled": false } },
            "products": { "sh": {
                "bin": {
                    "names": ["stand-in.sh"],
                    "roots": [concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/support")],
                },
                "stdin": true,
                "args": { "resume": ["{session}"] },
                "output": { "format": "jsonl", "session": "thread", "text": "answer", "error": "error" },
                "state": { "dir": "$THREADS" },
                "models": { "command": ["models"] },
            } },
        });
        fs::write(home.config(), config.to_string()).unwrap();
        let threads = root.join("threads").display().to_string();
        let env: Vars =
            [("PATH", std::env::var("PATH").unwrap()), ("THREADS", threads)].into_iter().collect();

        let drivers = Arc::new(Drivers::new(home.path().to_owned(), BTreeMap::new()));
        let mut ports = Ports {
            ledgers: Arc::new(LedgerFiles),
            logs: Arc::new(LogFiles::new(&home)),
            workdirs: Arc::new(LocalWorkdirs::new(home.clone())),
            files: Arc::new(LocalFiles::new(home.clone(), env.clone())),
            notifier: Arc::new(SystemNotifier::new(home.clone(), &env)),
            store: Arc::new(SledStore::open(&home.store()).unwrap()),
            settings: Arc::new(ConfigFile::new(home.config(), Vec::new())),
            keepers: Arc::new(KeeperPool::new(home, drivers.clone(), None, Vec::new())),
            products: drivers,
            clock: Arc::new(SystemClock),
        };
        replace(&mut ports);
        let supervisor = Supervisor::start(ports, &env).await.unwrap();
        let (near, far) = tokio::io::duplex(1 << 16);
        let served = Framed::new(far, LinesCodec::new_with_max_length(FRAME_BYTES));
        tokio::spawn(Server::new(supervisor.clone(), CancellationToken::new()).serve(served));

        let lines = Framed::new(near, LinesCodec::new());
        let caller = Caller { session: "mine".into(), authority: "workspace", workspace: "project" };
        let mut rig = Self { supervisor, caller, lines, unread: VecDeque::new(), last_id: 0, directory };
        rig.request("hello", json!({ "cwd": "/", "env": env })).await;
        rig.request("host.attach", json!({ "session": "mine" })).await;
        rig
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    /// Sets one of the config's top keys.
    pub fn configure(&self, key: &str, value: Value) {
        let mut config = self.config();
        config[key] = value;
        fs::write(self.path("home/config.json"), config.to_string()).unwrap();
    }

    pub fn config(&self) -> Value {
        serde_json::from_slice(&fs::read(self.path("home/config.json")).unwrap()).unwrap()
    }

    /// A task that runs until [`Self::release`].
    pub fn gated(&self) -> String {
        format!("Wait.\n$ until [ -e {} ]; do sleep 0.02; done", self.path("gate").display())
    }

    pub fn release(&self) {
        fs::write(self.path("gate"), "").unwrap();
    }

    pub async fn ended(&self, job: &str) -> JobView {
        let person = Origin::person("/".into(), Arc::default());
        self.supervisor.call(&person, WaitForEnd { job: job.parse().unwrap() }).await.unwrap()
    }

    pub async fn write(&mut self, line: impl AsRef<[u8]>) {
        self.lines.get_mut().write_all(&[line.as_ref(), b"\n"].concat()).await.unwrap();
    }

    pub async fn send(&mut self, method: &str, params: Value) -> u64 {
        self.post(json!({ "method": method, "params": params })).await
    }

    /// Sends a whole request, under the next id.
    pub async fn post(&mut self, mut request: Value) -> u64 {
        self.last_id += 1;
        request["id"] = self.last_id.into();
        self.write(request.to_string()).await;
        self.last_id
    }

    /// The whole answer to a request.
    pub async fn answer(&mut self, id: u64) -> Value {
        self.receive(|message| message["id"] == id).await
    }

    pub async fn request(&mut self, method: &str, params: Value) -> Value {
        self.result(json!({ "method": method, "params": params })).await
    }

    /// The result of a whole request, which must not be refused.
    pub async fn result(&mut self, request: Value) -> Value {
        let id = self.post(request).await;
        let answer = self.answer(id).await;
        answer.get("result").unwrap_or_else(|| panic!("{answer}")).clone()
    }

    /// The request for a new call of a tool.
    pub fn call(&self, name: &str, args: Value) -> Value {
        let Caller { session, authority, workspace } = &self.caller;
        json!({
            "method": "host.tool",
            "params": { "name": name, "args": args, "messages": ["user: older", "user: newer"], "todos": ["Tidy up"] },
            "requestId": self.last_id.to_string(),
            "from": { "session": { "session": session, "authority": authority, "workspace": self.path(workspace) } },
        })
    }

    /// Calls a tool, and checks that its reply has each of `parts`.
    pub async fn check(&mut self, name: &str, args: Value, parts: &[&str]) -> String {
        let reply = self.result(self.call(name, args)).await;
        let text = reply["text"].as_str().unwrap();
        assert_eq!(reply["refused"], text.starts_with("Not done: "), "{text}");
        for part in parts {
            assert!(text.contains(part), "`{part}` is not in:\n{text}");
        }
        text.to_owned()
    }

    pub async fn command(&mut self) -> Command {
        serde_json::from_value(self.receive(|message| message.get("method").is_some()).await).unwrap()
    }

    /// Takes the next command, which must be a notice, and gives its summary.
    pub async fn notice(&mut self) -> String {
        let command = self.command().await;
        let Command::Deliver { call, summary, .. } = command else { panic!("{command:?}") };
        self.obey(call, json!(true)).await;
        summary
    }

    pub async fn obey(&mut self, call: u32, value: Value) {
        self.request("host.answer", json!({ "call": call, "value": value })).await;
    }

    pub async fn receive(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(index) = self.unread.iter().position(&is_wanted) {
                return self.unread.remove(index).unwrap();
            }
            let line = tokio::time::timeout(Duration::from_secs(30), self.lines.next()).await.unwrap();
            self.unread
                .push_back(serde_json::from_str(&line.expect("the connection is open").unwrap()).unwrap());
        }
    }
}

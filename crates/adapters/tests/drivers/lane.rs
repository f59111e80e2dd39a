//! Runs a worker as a keeper would, and keeps what it reports.

#![allow(dead_code, reason = "each test binary uses a part of it")]

use std::{
    collections::{BTreeMap, VecDeque},
    fs,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use async_trait::async_trait;
use laneway_adapters::{
    drivers::{Drivers, built_in_products},
    os::tree,
};
use laneway_core::{
    Authority, Event, FailureKind,
    model::{AttemptSummary, Outcome, Product, Turn, Vars},
    ports::driver::{Control, Driver, Launch, Link, Worker},
};
use parking_lot::Mutex;
use tokio::sync::Notify;

/// No test takes nearly this long, unless it hangs.
const PATIENCE: Duration = Duration::from_secs(60);

pub fn claude() -> Product {
    built_in("claude")
}

pub fn codex() -> Product {
    built_in("gpt")
}

pub fn built_in(id: &str) -> Product {
    built_in_products().iter().find(|product| product.id.as_str() == id).unwrap().clone()
}

/// One lane, under a scratch directory.
pub struct Lane {
    pub launch: Launch,
    /// Laneway's home.
    pub home: PathBuf,
    /// The next turn. It continues the last one's thread.
    pub turn: Turn,
    /// Whether its turns have a budget in tokens or dollars.
    pub limits_usage: bool,
    root: PathBuf,
    jobs: u32,
    worker: Option<Box<dyn Worker>>,
}

/// What a turn came to.
#[derive(Debug)]
pub struct Ran {
    pub outcome: Outcome,
    pub events: Vec<Event>,
    pub report: AttemptSummary,
}

/// An order, and the event at which it is given.
pub type Cue = (fn(&Event) -> bool, Control);

impl Lane {
    pub fn new(root: &Path, product: Product, mut env: Vars) -> Self {
        env.0.insert(tree::TAG.into(), tag(root));
        let (home, cwd) = (root.join("laneway"), root.join("project"));
        [&home, &cwd].into_iter().for_each(|directory| fs::create_dir_all(directory).unwrap());
        let turn = Turn { cwd, out_dir: root.join("lane/jobs/ext-1/out"), ..Turn::new("", root) };
        let launch = Launch::new(product, env, Authority::Workspace);
        Self { launch, home, turn, limits_usage: false, root: root.to_owned(), jobs: 1, worker: None }
    }

    pub fn drivers(&self) -> Drivers {
        Drivers::new(self.home.clone(), BTreeMap::new())
    }

    pub async fn run(&mut self, prompt: &str) -> Ran {
        self.run_with(prompt, Vec::new()).await
    }

    pub async fn run_with(&mut self, prompt: &str, cues: Vec<Cue>) -> Ran {
        let link = Recorder {
            cues: Mutex::new(cues.into()),
            limits_usage: self.limits_usage,
            ..Recorder::default()
        };
        let outcome = tokio::time::timeout(PATIENCE, self.attempt(prompt, &link)).await;
        let events = link.events.into_inner();
        let outcome = outcome.unwrap_or_else(|_| panic!("the turn hangs after {events:#?}"));
        let mut report = AttemptSummary::default();
        events.iter().for_each(|event| report.absorb(event));

        self.jobs += 1;
        self.turn.out_dir = self.root.join(format!("lane/jobs/ext-{}/out", self.jobs));
        self.turn.thread = report.thread.clone().or(self.turn.thread.take());
        Ran { outcome, events, report }
    }

    /// Drops the worker in mid-turn, as a cancel does in the end. `is_due` gets the events so far.
    pub async fn abort_when(&mut self, prompt: &str, is_due: impl Fn(&[Event]) -> bool) {
        let link = Recorder::default();
        tokio::select! {
            outcome = self.attempt(prompt, &link) => panic!("the turn ended: {outcome:#?}"),
            () = until(|| is_due(&link.events.lock())) => self.worker = None,
        }
    }

    async fn attempt(&mut self, prompt: &str, link: &Recorder) -> Outcome {
        self.turn.prompt = prompt.to_owned();
        fs::create_dir_all(&self.turn.out_dir).unwrap();
        fs::write(&self.turn.prompt_file, prompt).unwrap();
        let drivers = self.drivers();
        let worker = self.worker.get_or_insert_with(|| drivers.worker(&self.launch));
        match worker.prepare(&self.turn, link).await {
            Ok(()) => worker.run(&self.turn, link).await,
            Err(failure) => failure.into(),
        }
    }

    pub async fn retire(&mut self) {
        if let Some(mut worker) = self.worker.take() {
            worker.retire().await;
        }
    }

    pub fn sweep(&self) {
        tree::kill_tagged_blocking(&tag(&self.root));
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        self.worker = None;
        self.sweep();
    }
}

impl Ran {
    #[track_caller]
    pub fn answer(&self) -> &str {
        assert_eq!(self.outcome.failure, None, "{self:#?}");
        &self.outcome.answer
    }

    /// Checks the failure's kind, and a part of its message.
    #[track_caller]
    pub fn assert_failed(&self, kind: FailureKind, words: &str) {
        let failure = self.outcome.failure.as_ref();
        assert!(
            failure.is_some_and(|it| it.kind == kind && it.message.contains(words)),
            "not {kind}: {self:#?}"
        );
    }

    #[track_caller]
    pub fn assert_warned(&self, words: &str) {
        assert!(self.report.warnings.iter().any(|it| it.contains(words)), "{:#?}", self.report);
    }
}

/// A worker's files are named after its tag, so that must be no path.
fn tag(root: &Path) -> String {
    root.display().to_string().replace('/', "-")
}

/// Waits for something that another process does, and that raises no event here.
pub async fn until(condition: impl Fn() -> bool) {
    let poll = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(PATIENCE, poll).await.expect("it happens in time");
}

/// Whether a live process has `word` as an argument.
pub fn is_running(word: &str) -> bool {
    let processes = fs::read_dir("/proc").unwrap().flatten();
    let mut commands =
        processes.filter_map(|process| fs::read_to_string(process.path().join("cmdline")).ok());
    commands.any(|command| command.split('\0').any(|argument| argument == word))
}

/// Writes a shell script. Another process does it, since a file that a parallel test's child still has open
/// for writing cannot be run.
pub fn executable(path: &Path, script: &str) {
    let install = r#"mkdir -p "${1%/*}" && printf '#!/bin/sh\n%s\n' "$2" > "$1" && chmod +x "$1""#;
    assert!(Command::new("sh").args(["-c", install, "sh"]).arg(path).arg(script).status().unwrap().success());
}

/// A number of seconds for `sleep` that tells one test's process from all others.
pub fn long_nap() -> String {
    format!("300.{}", uuid::Uuid::new_v4().as_fields().0)
}

#[derive(Default)]
struct Recorder {
    limits_usage: bool,
    events: Mutex<Vec<Event>>,
    cues: Mutex<VecDeque<Cue>>,
    orders: Mutex<VecDeque<Control>>,
    ordered: Notify,
}

#[async_trait]
impl Link for Recorder {
    fn emit(&self, event: Event) {
        if let Some((_, order)) = self.cues.lock().pop_front_if(|(is_due, _)| is_due(&event)) {
            self.orders.lock().push_back(order);
            self.ordered.notify_one();
        }
        self.events.lock().push(event);
    }

    fn limits_usage(&self) -> bool {
        self.limits_usage
    }

    fn heartbeat(&self) {}

    async fn control(&self) -> Control {
        loop {
            if let Some(order) = self.orders.lock().pop_front() {
                return order;
            }
            self.ordered.notified().await;
        }
    }
}

//! Plays recorded output to a turn protocol, with no process.

use std::path::Path;

use async_trait::async_trait;
use laneway_core::{
    Event, Failure,
    model::{
        attempt::AttemptSummary,
        turn::{ModelOptions, Turn},
    },
    ports::driver::{Control, Link},
};
use parking_lot::Mutex;
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

use super::TurnIo;

/// A link that sums up its events.
#[derive(Default)]
pub struct SummaryLink(pub Mutex<AttemptSummary>);

impl SummaryLink {
    pub fn turn_io(&self) -> TurnIo<'_> {
        TurnIo::new(self)
    }
}

#[async_trait]
impl Link for SummaryLink {
    fn emit(&self, event: Event) {
        self.0.lock().absorb(&event);
    }

    fn heartbeat(&self) {}

    async fn control(&self) -> Control {
        std::future::pending().await
    }
}

impl TurnIo<'_> {
    pub fn sent(&self) -> &[Value] {
        &self.outbox
    }

    pub fn abandoned(&self) -> Option<&Failure> {
        self.abandoned.as_ref()
    }
}

/// The lines of a file under `tests/captures`.
pub fn capture(name: &str) -> Vec<String> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/captures/{name}.jsonl"));
    std::fs::read_to_string(path).unwrap().lines().map(str::to_owned).collect()
}

pub fn turn() -> Turn {
    Turn {
        job: "ext-1".parse().unwrap(),
        prompt: "hello".into(),
        prompt_file: "/lane/jobs/ext-1/packet.md".into(),
        cwd: "/project".into(),
        out_dir: "/lane/jobs/ext-1/out".into(),
        thread: None,
        tuning: ModelOptions::default(),
        options: Default::default(),
        timeout: None,
        history: Vec::new(),
    }
}

/// The same cases on every run.
pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

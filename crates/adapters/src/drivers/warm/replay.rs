//! Plays recorded output to a turn protocol, with no process.

use std::path::Path;

use async_trait::async_trait;
use laneway_core::{
    Event,
    model::{AttemptSummary, Product, Turn},
    ports::driver::{Control, Link},
};
use parking_lot::Mutex;

use super::TurnIo;

/// A link that sums up its events.
#[derive(Default)]
pub struct SummarizingLink(pub Mutex<AttemptSummary>);

impl SummarizingLink {
    pub fn io(&self) -> TurnIo<'_> {
        TurnIo::new(self, "")
    }
}

#[async_trait]
impl Link for SummarizingLink {
    fn emit(&self, event: Event) {
        self.0.lock().absorb(&event);
    }

    fn heartbeat(&self) {}

    async fn control(&self) -> Control {
        std::future::pending().await
    }
}

/// The lines of a file under `tests/captures`.
pub fn recorded_lines(name: &str) -> Vec<String> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/captures/{name}.jsonl"));
    std::fs::read_to_string(path).unwrap().lines().map(str::to_owned).collect()
}

pub fn turn() -> Turn {
    Turn { cwd: "/project".into(), ..Turn::new("hello", Path::new("/lane/jobs/ext-1")) }
}

pub fn built_in(id: &str) -> Product {
    crate::drivers::built_in_products().iter().find(|product| product.id.as_str() == id).unwrap().clone()
}

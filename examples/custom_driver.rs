//! Adds a product in code. It gets queues, threads, logs, artifacts, timeouts and recovery like any other.
//!
//!     cargo run --example custom_driver

use laneway::{
    Event, Failure, FailureKind, Runtime, Task,
    driver::{Driver, Launch, Link, Outcome, Turn, Worker, async_trait},
};

/// Counts the words of each prompt, and numbers the turns of its thread.
struct Counter;

impl Driver for Counter {
    fn worker(&self, _launch: &Launch) -> Box<dyn Worker> {
        Box::new(Counter)
    }
}

#[async_trait]
impl Worker for Counter {
    async fn run(&mut self, turn: &Turn, link: &dyn Link) -> Outcome {
        // Laneway stores the thread's id and hands it back with the lane's next job, even after a restart.
        let number = turn.thread.as_deref().and_then(|id| id.parse().ok()).unwrap_or(0) + 1;
        link.emit(Event::Thread { id: number.to_string() });

        let words = turn.prompt.split_whitespace().count();
        match std::fs::write(turn.out_dir.join("words.txt"), words.to_string()) {
            Ok(()) => Outcome::answer(format!("turn {number} had {words} words")),
            Err(error) => Failure::new(FailureKind::Error, format!("cannot save the count: {error}")).into(),
        }
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let home = tempfile::tempdir()?;
    std::fs::write(home.path().join("config.json"), r#"{ "workspaceRoot": "workers" }"#)?;
    let runtime = Runtime::builder(home.path()).driver("counter", Counter).open().await?;

    for text in ["Count this.", "And now count this one too."] {
        let job = runtime.run(Task { lane: Some("counter".into()), ..Task::new(text) }).await?;
        println!("{} {}: {} {:?}", job.id, job.status, job.result_text.unwrap_or_default(), job.artifacts);
    }

    runtime.shutdown().await;
    Ok(())
}

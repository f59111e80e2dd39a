//! A scripted product, a store in memory, and waits with a time limit.

use std::{
    collections::BTreeMap,
    ops::Range,
    sync::Mutex,
    time::{Duration, SystemTime},
};

use futures_util::StreamExt;
use laneway::{
    Builder, Event, Failure, FailureKind, Job, JobId, JobOutcome, Runtime, Task,
    driver::{
        Abilities, Control, Driver, Launch, Link, Outcome, QuotaReading, Turn, Window, Worker, async_trait,
    },
    job::Timestamp,
    store::{Direction, Store, StoreError},
};

use crate::sandbox::Sandbox;

/// A builder on the sandbox's home, with its environment.
pub fn builder(sandbox: &Sandbox) -> Builder {
    Runtime::builder(sandbox.path("home")).env(sandbox.env.clone())
}

/// A builder with the scripted products `big` and `small`.
pub fn scripted(sandbox: &Sandbox) -> Builder {
    builder(sandbox).driver("big", Scripted("big")).driver("small", Scripted("small"))
}

/// A sandbox with the stand-in worker, whose project is a git checkout.
pub fn checkout() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.check_out(&[("poem", b"roses\n")]);
    sandbox
}

pub fn in_project(sandbox: &Sandbox, text: &str) -> Task {
    Task::new(text).cwd(sandbox.path("project"))
}

/// The result of a call that must succeed within a minute.
pub async fn soon<T, E: std::fmt::Debug>(call: impl Future<Output = Result<T, E>>) -> T {
    tokio::time::timeout(Duration::from_mins(1), call).await.expect("it took too long").unwrap()
}

/// Waits until the job's log has an event that `is_wanted`.
pub async fn until(runtime: &Runtime, job: JobId, is_wanted: impl Fn(&Event) -> bool) {
    let seen = runtime.handle(job).events().any(|entry| std::future::ready(is_wanted(&entry.unwrap().event)));
    soon(async { if seen.await { Ok(()) } else { Err(runtime.job(job)) } }).await;
}

/// Waits until a scripted worker has begun to `@listen`.
pub async fn until_listening(runtime: &Runtime, job: JobId) {
    until(runtime, job, |event| matches!(event, Event::Text { .. })).await;
}

#[track_caller]
pub fn answer(job: &Job) -> String {
    match job.outcome() {
        JobOutcome::Answered { answer, .. } => answer,
        other => panic!("{other:?}"),
    }
}

/// Obeys the word that starts with `@` in its prompt. With none, it answers with its name and the turn's number.
#[derive(Clone, Copy)]
pub struct Scripted(pub &'static str);

impl Driver for Scripted {
    fn worker(&self, _launch: &Launch) -> Box<dyn Worker> {
        Box::new(*self)
    }
}

#[async_trait]
impl Worker for Scripted {
    fn abilities(&self) -> Abilities {
        Abilities { steers: true, ..Abilities::default() }
    }

    async fn run(&mut self, turn: &Turn, link: &dyn Link) -> Outcome {
        let number = turn.thread.as_deref().and_then(|id| id.parse().ok()).unwrap_or(0) + 1;
        let order = turn.prompt.split_whitespace().find(|word| word.starts_with('@')).unwrap_or_default();
        if order == "@signed-out" {
            return Failure::new(FailureKind::NeedsLogin, "sign in").into();
        }
        link.emit(Event::Thread { id: number.to_string() });
        match order {
            "@listen" => {
                link.emit(Event::Text { text: "listening".into() });
                match link.control().await {
                    Control::Steer(text) if text.contains("fail") => {
                        Failure::new(FailureKind::Error, text).into()
                    }
                    Control::Steer(text) => Outcome::answer(text),
                    Control::Interrupt => unreachable!("it does not say that it acts on one"),
                }
            }
            "@ask" => Outcome::answer(link.ask("Which one?".into()).await),
            "@echo" => Outcome::answer(&turn.prompt),
            "@model" => Outcome::answer(turn.tuning.describe().unwrap_or_default()),
            "@refuse" => Failure::new(FailureKind::Refusal, "not that").into(),
            "@spend" => {
                let at = Timestamp::from(SystemTime::now());
                let resets_at = Some(at + Duration::from_hours(1));
                let windows =
                    vec![Window { minutes: 300, used_percent: 95.0, resets_at, ..Window::default() }];
                link.emit(Event::Quota { reading: QuotaReading { at, windows, ..QuotaReading::default() } });
                Outcome::answer("spent")
            }
            _ => Outcome::answer(format!("{} {number}", self.0)),
        }
    }
}

/// A store in memory, whose contents a test can watch.
#[derive(Default)]
pub struct Memory {
    records: Mutex<BTreeMap<String, Vec<u8>>>,
    committed: tokio::sync::watch::Sender<()>,
}

impl Memory {
    /// Waits until no key starts with `prefix`.
    pub async fn until_none(&self, prefix: &str) {
        soon(self.committed.subscribe().wait_for(|()| !self.has(prefix))).await;
    }

    pub fn has(&self, prefix: &str) -> bool {
        self.records.lock().unwrap().keys().any(|key| key.starts_with(prefix))
    }
}

#[async_trait]
impl Store for Memory {
    fn get(&self, key: &str) -> Result<Option<Vec<u8>>, StoreError> {
        Ok(self.records.lock().unwrap().get(key).cloned())
    }

    fn scan(
        &self,
        keys: Range<&str>,
        direction: Direction,
        limit: usize,
    ) -> Result<Vec<(String, Vec<u8>)>, StoreError> {
        let records = self.records.lock().unwrap();
        let found = records.iter().filter(|(key, _)| keys.contains(&key.as_str()));
        let found = found.map(|(key, value)| (key.clone(), value.clone()));
        Ok(match direction {
            Direction::Forward => found.take(limit).collect(),
            Direction::Backward => found.rev().take(limit).collect(),
        })
    }

    async fn commit(&self, writes: Vec<(String, Option<Vec<u8>>)>) -> Result<(), StoreError> {
        let mut records = self.records.lock().unwrap();
        for (key, value) in writes {
            match value {
                Some(value) => records.insert(key, value),
                None => records.remove(&key),
            };
        }
        drop(records);
        self.committed.send_replace(());
        Ok(())
    }
}

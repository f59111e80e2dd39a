//! A supervisor whose worker is a puppet, and whose store can be made to fail.

use std::{fs, path::PathBuf, sync::Arc, time::Duration};

use async_trait::async_trait;
use laneway_actors::{Handler, Ports, ReadHandler, Supervisor};
use laneway_adapters::{
    SystemClock, config::ConfigFile, drivers::Drivers, files::LocalFiles, home::Home,
    keeper::pool::KeeperPool, logs::LogFiles, workdir::LocalWorkdirs,
};
use laneway_core::{
    Error, Event, Failure, FailureKind, JobId, ProductId, Timestamp,
    api::{GetStoredJob, Submit, Wait},
    model::{Measures, Origin, Outcome, Product, Task, Traits, Turn, Vars},
    ports::{
        Clock,
        driver::{Abilities, Control, Driver, Launch, Link, Worker},
    },
    view::JobView,
};
use serde_json::{Value, json};
use tokio::{
    sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel},
    time::Instant,
};

pub use crate::faults::Fault;
use crate::{
    faults::{FaultyLedgers, FaultyStore},
    notify::Person,
};

pub trait WithRequest {
    /// This origin, for the request with this id.
    fn with_request(&self, id: impl Into<String>) -> Self;
}

impl WithRequest for Origin {
    fn with_request(&self, id: impl Into<String>) -> Self {
        Self { request_id: Some(id.into()), ..self.clone() }
    }
}

pub struct Rig {
    pub supervisor: Supervisor,
    pub origin: Origin,
    pub store: Arc<FaultyStore>,
    pub ledgers: Arc<FaultyLedgers>,
    pub person: Arc<Person>,
    pub home: Home,
    clock: Arc<dyn Clock>,
    puppet: Puppet,
    turns: UnboundedReceiver<Strings>,
    _directory: tempfile::TempDir,
}

impl Rig {
    /// With the lanes `a`, `b` and `c` on the puppet.
    pub async fn new() -> Self {
        Self::with_clock(Arc::new(SystemClock)).await
    }

    /// A rig whose time of day follows tokio's clock, for a test that pauses that.
    pub async fn on_runtime_clock() -> Self {
        Self::with_clock(Arc::new(RuntimeClock { start: now(), started: Instant::now() })).await
    }

    async fn with_clock(clock: Arc<dyn Clock>) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let home = Home::open(directory.path()).unwrap();
        let (sender, turns) = unbounded_channel();
        let puppet = Puppet(sender);
        configure(&home, json!({}));
        fs::create_dir(home.path().join("project")).unwrap();
        let (ledgers, person) = (Arc::default(), Arc::new(Person::new()));
        let env = Vars::from_iter([("PLAIN", "1"), ("MY_TOKEN", "a-secret-of-some-length")]);
        let (supervisor, store) = open(&home, &puppet, &ledgers, &person, &clock, &env).await;
        supervisor.resume_jobs(&env).await;
        let origin = Origin::person(home.path().to_owned(), env.into());
        Self { supervisor, origin, store, ledgers, person, home, clock, puppet, turns, _directory: directory }
    }

    pub fn project(&self) -> PathBuf {
        self.home.path().join("project")
    }

    /// Writes the config, with these top-level keys replaced.
    pub fn configure(&self, overrides: Value) {
        configure(&self.home, overrides);
    }

    /// Stops everything, workers included, and starts again with an empty environment.
    pub async fn restart(&mut self) {
        self.restart_without_host().await;
        self.supervisor.resume_jobs(&Vars::default()).await;
    }

    /// Restarts, and leaves the tree as a new daemon's is until its first host connects.
    pub async fn restart_without_host(&mut self) {
        self.supervisor.stop().await;
        self.store.close();
        (self.supervisor, self.store) =
            open(&self.home, &self.puppet, &self.ledgers, &self.person, &self.clock, &Vars::default()).await;
    }

    /// Calls `operation` as a person.
    pub async fn call<O: Handler>(&self, operation: O) -> Result<O::Output, Error> {
        self.supervisor.call(&self.origin, operation).await
    }

    /// Asks `operation` as a person.
    pub fn query<O: ReadHandler>(&self, operation: O) -> Result<O::Output, Error> {
        self.supervisor.query(&self.origin, operation)
    }

    pub async fn submit(&self, lane: &str, text: &str) -> JobId {
        self.submit_task(Task { lane: Some(lane.into()), ..Task::new(text) }).await
    }

    pub async fn submit_task(&self, task: Task) -> JobId {
        self.call(Submit(task)).await.unwrap().id
    }

    /// Runs a job on lane `a` whose worker answers in `thread`, and gives the turn that it was sent.
    pub async fn complete(&mut self, task: Task, thread: &str) -> (Turn, JobView) {
        let id = self.submit_task(task).await;
        let strings = self.turn().await;
        let turn = strings.turn.clone();
        strings.work_in(thread).answer(&format!("answer of {id}"));
        (turn, self.wait(id).await)
    }

    /// The next turn that any worker is given.
    pub async fn turn(&mut self) -> Strings {
        soon(self.turns.recv()).await.unwrap()
    }

    /// The next turn, if any worker is given one within `limit`.
    pub async fn turn_within(&mut self, limit: Duration) -> Option<Strings> {
        tokio::time::timeout(limit, self.turns.recv()).await.ok()?
    }

    pub async fn wait(&self, id: JobId) -> JobView {
        soon(self.call(Wait { job: id })).await.unwrap()
    }

    pub fn job(&self, id: JobId) -> JobView {
        self.query(GetStoredJob { job: id }).unwrap()
    }

    /// Waits for a change that `wait` does not return for.
    pub async fn until(&self, id: JobId, is_there: impl Fn(&JobView) -> bool) -> JobView {
        soon(async {
            while !is_there(&self.job(id)) {
                tokio::time::sleep(Duration::from_millis(2)).await;
            }
            self.job(id)
        })
        .await
    }
}

pub fn now() -> Timestamp {
    SystemClock.now()
}

pub async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(30), future).await.expect("it never happened")
}

fn configure(home: &Home, overrides: Value) {
    let lanes = ["a", "b", "c"].map(|id| json!({ "id": id, "worker": "puppet" }));
    let mut config =
        json!({ "workspaceRoot": "workers", "lanes": lanes, "limits": { "retrySeconds": 0.001 } });
    config.as_object_mut().unwrap().extend(overrides.as_object().unwrap().clone());
    fs::write(home.config(), config.to_string()).unwrap();
}

async fn open(
    home: &Home,
    puppet: &Puppet,
    ledgers: &Arc<FaultyLedgers>,
    person: &Arc<Person>,
    clock: &Arc<dyn Clock>,
    env: &Vars,
) -> (Supervisor, Arc<FaultyStore>) {
    let id: ProductId = "puppet".parse().unwrap();
    let driver: Arc<dyn Driver> = Arc::new(puppet.clone());
    let drivers = Arc::new(Drivers::new(home.path().to_owned(), [(id.clone(), driver)].into()));
    let store = Arc::new(FaultyStore::open(&home.store()));
    let ports = Ports {
        store: store.clone(),
        settings: Arc::new(ConfigFile::new(home.config(), vec![id.clone()]).with_drivers(&drivers)),
        keepers: Arc::new(KeeperPool::new(
            home.clone(),
            drivers.clone(),
            // A worker gets callbacks only if there is a program to name as its bridge. The puppet never runs it.
            Some(std::env::current_exe().unwrap()),
            vec![id],
        )),
        products: drivers,
        files: Arc::new(LocalFiles::new(home.clone(), Vars::default())),
        ledgers: ledgers.clone(),
        logs: Arc::new(LogFiles::new(home)),
        workdirs: Arc::new(LocalWorkdirs::new(home.clone())),
        notifier: person.clone(),
        clock: clock.clone(),
    };
    (Supervisor::start(ports, env).await.unwrap(), store)
}

struct RuntimeClock {
    start: Timestamp,
    started: Instant,
}

impl Clock for RuntimeClock {
    fn now(&self) -> Timestamp {
        self.start + self.started.elapsed()
    }
}

/// A worker that does what the test tells it to.
#[derive(Clone)]
struct Puppet(UnboundedSender<Strings>);

/// The test's hold on one turn.
pub struct Strings {
    pub turn: Turn,
    pub launch: Launch,
    pub controls: UnboundedReceiver<Control>,
    moves: UnboundedSender<Move>,
}

enum Move {
    Emit(Event),
    Concluding(bool),
    End(Outcome),
    Panic,
}

impl Strings {
    pub fn emit(&self, event: Event) {
        self.moves.send(Move::Emit(event)).unwrap();
    }

    /// Says whether the model seems to have said its last word.
    pub fn set_concluding(&self, is_concluding: bool) {
        self.moves.send(Move::Concluding(is_concluding)).unwrap();
    }

    /// Names its thread, and does something in it.
    pub fn work_in(self, thread: &str) -> Self {
        self.emit(Event::Thread { id: thread.into() });
        self.emit(Event::Text { text: "working on it".into() });
        self
    }

    pub fn answer(self, text: &str) {
        self.end(Outcome::answer(text));
    }

    pub fn fail(self, kind: FailureKind) {
        self.end(Failure::new(kind, format!("scripted {kind}")).into());
    }

    pub fn end(self, outcome: Outcome) {
        self.moves.send(Move::End(outcome)).unwrap();
    }

    pub fn panic(self) {
        self.moves.send(Move::Panic).unwrap();
    }
}

struct PuppetWorker(Puppet, Launch);

impl Driver for Puppet {
    fn worker(&self, launch: &Launch) -> Box<dyn Worker> {
        Box::new(PuppetWorker(self.clone(), launch.clone()))
    }

    fn traits(&self, _: &Product) -> Traits {
        Traits { measures: Measures { tokens: true, dollars: true, percent: true }, ..Traits::default() }
    }
}

#[async_trait]
impl Worker for PuppetWorker {
    fn abilities(&self) -> Abilities {
        Abilities { streams: true, steers: true, interrupts: true }
    }

    async fn run(&mut self, turn: &Turn, link: &dyn Link) -> Outcome {
        let ((moves, mut pulled), (felt, controls)) = (unbounded_channel(), unbounded_channel());
        self.0.0.send(Strings { turn: turn.clone(), launch: self.1.clone(), controls, moves }).unwrap();
        loop {
            tokio::select! {
                biased;
                Some(next) = pulled.recv() => match next {
                    Move::Emit(event) => link.emit(event),
                    Move::Concluding(is_concluding) => link.set_concluding(is_concluding),
                    Move::End(outcome) => return outcome,
                    Move::Panic => panic!("scripted panic"),
                },
                control = link.control() => match control {
                    Control::Interrupt => return Failure::new(FailureKind::Error, "interrupted").into(),
                    steer => drop(felt.send(steer)),
                },
            }
        }
    }
}

//! The supervisor's side: finds or starts each lane's keeper, and keeps the idle ones in bounds.

use std::{
    collections::{BTreeSet, HashMap, VecDeque},
    io,
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use laneway_core::{
    Failure, FailureKind, LaneId, ProductId,
    model::Vars,
    ports::{
        KeeperConnection, Keepers,
        driver::Driver,
        keeper_protocol::{PROTOCOL, Reply, Request},
    },
};
use parking_lot::Mutex;
use tokio::{
    process::Command,
    sync::mpsc::UnboundedSender,
    time::{sleep, timeout},
};
use tokio_util::task::AbortOnDropHandle;

use super::{
    Keeper,
    connection::{KeeperEnd, SupervisorEnd, channels},
    lock_file::LockFile,
    process::{forward, socket},
};
use crate::{
    disk::blocking,
    home::Home,
    os::{self, tree::kill_tagged},
    socket::{StartupStatus, Unresponsive, connect_or_start, spawn_service},
};

/// The variable that sets the level of the daemon's log, and so of its keepers'.
pub const LOG_LEVEL_VAR: &str = "LANEWAY_LOG";
/// How often a keeper that has an attempt is asked for a sign of life.
const PING_POLL: Duration = Duration::from_secs(2);
/// How long an idle keeper gets to retire.
const RETIRE_TIME: Duration = Duration::from_secs(5);

/// The keepers of one home.
pub struct KeeperPool {
    home: Home,
    driver: Arc<dyn Driver>,
    binary: Option<PathBuf>,
    custom: Vec<ProductId>,
    tasks: Mutex<HashMap<String, KeeperTask>>,
    idle: IdleKeepers,
}

/// Open connections to idle keepers, under their names, longest idle first.
pub(crate) type IdleKeepers = Arc<Mutex<VecDeque<(String, SupervisorEnd)>>>;

/// A keeper inside this process. It ends with the pool.
struct KeeperTask {
    incoming: UnboundedSender<KeeperEnd>,
    task: AbortOnDropHandle<()>,
}

/// A line to a keeper, here or on another machine, for one attempt.
pub(crate) struct KeeperChannel {
    pub channel: SupervisorEnd,
    /// The keeper is from before an upgrade, so it finishes its attempt and is not kept warm.
    pub is_outdated: bool,
    /// The name of a keeper of this machine, and where it waits for its next attempt.
    pub idle_queue: Option<(String, IdleKeepers)>,
    /// Ends a keeper here if it freezes, which closes the line, or carries the messages of one elsewhere.
    pub _task: AbortOnDropHandle<()>,
}

impl KeeperPool {
    /// With the path of a `laneway` binary, keepers are processes that outlive this one. Without, and for
    /// the `custom` products, they are tasks that use `driver`.
    pub fn new(home: Home, driver: Arc<dyn Driver>, binary: Option<PathBuf>, custom: Vec<ProductId>) -> Self {
        Self { home, driver, binary, custom, tasks: Mutex::default(), idle: IdleKeepers::default() }
    }

    /// Connects to the keeper called `name`, if it is running. Also says whether it is outdated.
    async fn find(&self, name: &str) -> io::Result<Option<(SupervisorEnd, bool)>> {
        let (near, far) = channels();
        if self.tasks.lock().get(name).is_some_and(|keeper| keeper.incoming.send(far).is_ok()) {
            return Ok(Some((near, false)));
        }
        let found = match socket(&self.home, name).connect().await {
            Err(error) => end_frozen(&self.home, name, error).await.map(|()| None),
            found => found,
        };
        let Some((lines, greeting)) = found? else { return Ok(None) };
        if greeting.protocol != PROTOCOL {
            let pid = greeting.pid;
            return Err(io::Error::other(format!("process {pid} belongs to another version of Laneway")));
        }
        let (near, far) = channels();
        tokio::spawn(forward(lines, far));
        Ok(Some((near, greeting.is_outdated())))
    }

    /// Returns once the keeper called `name` is gone, with its worker.
    async fn ask_to_retire(&self, name: &str) -> io::Result<()> {
        let retire = async {
            let Some((mut channel, _)) = self.find(name).await? else { return Ok(None) };
            let _ = channel.sender.send(Request::Retire);
            Ok(channel.receiver.recv().await)
        };
        match timeout(RETIRE_TIME, retire).await {
            Ok(Ok(None)) => Ok(()),
            Ok(Err(error)) => Err(error),
            _ => Err(io::Error::other("its keeper is still busy; try again")),
        }
    }

    async fn start(&self, name: &str, product: &ProductId) -> io::Result<StartupStatus> {
        if let Some(binary) = self.binary.as_ref().filter(|_| !self.custom.contains(product)) {
            let mut command = Command::new(os::binary::runnable(binary));
            command.arg("keeper").arg(self.home.path()).arg(name);
            // Workers bring their own environment, and this process's may hold secrets.
            let needed =
                ["HOME", "PATH", "PATHEXT", "SYSTEMROOT", "COMSPEC", "TMPDIR", "TEMP", LOG_LEVEL_VAR];
            let env = needed.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
            command.env_clear().envs(env);
            return spawn_service(command, &self.home).await;
        }
        let binary = self.binary.as_ref().and_then(|binary| which::which(binary).ok());
        let (mut keeper, incoming) = match Keeper::claim(&self.home, name, Arc::clone(&self.driver), binary) {
            Ok(claimed) => claimed,
            Err(refusal) => return Ok(refusal),
        };
        let task = AbortOnDropHandle::new(tokio::spawn(async move {
            keeper.serve().await;
            keeper.end().await;
        }));
        self.tasks.lock().insert(name.to_owned(), KeeperTask { incoming, task });
        Ok(StartupStatus::Ready)
    }
}

#[async_trait]
impl Keepers for KeeperPool {
    async fn connect(
        &self,
        lane: &LaneId,
        product: &ProductId,
        _: &Vars,
    ) -> Result<Box<dyn KeeperConnection>, Failure> {
        let name = keeper_name(lane, product);
        let warm = {
            let mut idle = self.idle.lock();
            idle.retain(|(_, channel)| !channel.sender.is_closed());
            idle.iter().position(|(idle_name, _)| *idle_name == name).and_then(|index| idle.remove(index))
        };
        let unreachable = |error| {
            let advice = "If Laneway was moved or upgraded, run `laneway daemon stop`";
            Failure::new(FailureKind::NoKeeper, format!("cannot reach the lane's keeper: {error}. {advice}"))
        };
        let (find, start) = (|| self.find(&name), || self.start(&name, product));
        let (channel, is_outdated) = match warm {
            Some((_, channel)) => (channel, false),
            None => connect_or_start(find, start).await.map_err(unreachable)?,
        };
        let _task = AbortOnDropHandle::new(tokio::spawn(kill_when_frozen(self.home.clone(), name.clone())));
        let idle_queue = Some((name, Arc::clone(&self.idle)));
        Ok(Box::new(KeeperChannel { channel, is_outdated, idle_queue, _task }))
    }

    async fn retire_one(&self, lane: &LaneId, product: &ProductId) -> Result<(), Failure> {
        let name = keeper_name(lane, product);
        self.idle.lock().retain(|(idle_name, _)| *idle_name != name);
        let message = |error| format!("the worker of lane `{lane}` cannot be ended: {error}");
        self.ask_to_retire(&name).await.map_err(|error| Failure::new(FailureKind::NoKeeper, message(error)))
    }

    async fn remove_old_locks(&self, keep: BTreeSet<LaneId>) {
        let home = self.home.clone();
        let is_done = move |name: &String| {
            let lane = name.split('.').next().and_then(|lane| lane.parse::<LaneId>().ok());
            lane.is_some_and(|lane| !keep.contains(&lane))
        };
        let _ = blocking(move || LockFile::remove_unused(&home, is_done)).await;
    }

    async fn retire(&self) {
        // An idle keeper's lock file may have been deleted.
        for (_, channel) in self.idle.lock().drain(..) {
            let _ = channel.sender.send(Request::Retire);
        }
        let names: Vec<_> = LockFile::names(&self.home).collect();
        futures_util::future::join_all(names.iter().map(|name| self.ask_to_retire(name))).await;

        // A busy keeper inside this process cannot go on without it. Its attempt is resumed on the next start.
        let tasks = std::mem::take(&mut *self.tasks.lock());
        for (name, mut keeper) in tasks {
            keeper.task.abort();
            if (&mut keeper.task).await.is_err() {
                kill_tagged(self.home.unique_name(&name)).await;
            }
        }
    }
}

/// Ends the keeper called `name` if it freezes, so that a successor takes over. A frozen one enforces no deadline and
/// no credit stop, and hears no cancellation.
async fn kill_when_frozen(home: Home, name: String) {
    loop {
        sleep(PING_POLL).await;
        if let Err(error) = socket(&home, &name).ping().await {
            let _ = end_frozen(&home, &name, error).await;
        }
    }
}

/// Ends the keeper called `name` and its worker, if `error` says that it is frozen. Any other error is given back.
async fn end_frozen(home: &Home, name: &str, error: io::Error) -> io::Result<()> {
    let frozen = Unresponsive::from_io_error(&error).ok_or(error)?;
    tracing::warn!("the keeper of {name} is ended, since {frozen}");
    // The worker goes first: once the keeper is dead, its successor's worker may have the same tag.
    kill_tagged(home.unique_name(name)).await;
    frozen.end().await
}

fn keeper_name(lane: &LaneId, product: &ProductId) -> String {
    format!("{lane}.{product}")
}

#[async_trait]
impl KeeperConnection for KeeperChannel {
    fn send(&mut self, request: Request) {
        // An older keeper would run the attempt by older rules. It has not begun it, says so, and is retired.
        let request = match request {
            Request::Start(attempt) if self.is_outdated => Request::Events { attempt: attempt.id, after: 0 },
            request => request,
        };
        let _ = self.channel.sender.send(request);
    }

    async fn receive(&mut self) -> Option<Reply> {
        self.channel.receiver.recv().await
    }

    fn release(self: Box<Self>, warm_workers: usize) {
        if self.is_outdated {
            let _ = self.channel.sender.send(Request::Retire);
            return;
        }
        let Some((name, idle_queue)) = self.idle_queue else { return };
        let mut idle_queue = idle_queue.lock();
        idle_queue.push_back((name, self.channel));
        let surplus = idle_queue.len().saturating_sub(warm_workers);
        for (_, channel) in idle_queue.drain(..surplus) {
            let _ = channel.sender.send(Request::Retire);
        }
    }
}

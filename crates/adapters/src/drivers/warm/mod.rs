//! What Claude Code, Codex and ACP agents share: a process that stays from turn to turn, and holds one thread.
//!
//! A [`WarmProtocol`] starts the process. A [`TurnProtocol`] follows one turn, and touches no pipe.

mod answer;
mod background;
mod json_pipe;
mod quota_age;
#[cfg(test)]
pub mod replay;
mod stable_out_dir;
mod turn_io;
mod turn_loop;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use async_trait::async_trait;
use laneway_core::{
    Authority, Event, Failure, FailureKind,
    base::{
        layout,
        text::{self, is_safe_argument},
    },
    model::{ModelOptions, Outcome, Product, Turn},
    ports::driver::{Abilities, GatewayCheck, Launch, Link, ProductEnv, Worker},
};

use self::{answer::Answer, turn_loop::follow};
pub use self::{
    json_pipe::JsonPipe,
    quota_age::{QUOTA_READ_TIMEOUT, QuotaAge},
    stable_out_dir::StableOutDir,
    turn_io::TurnIo,
};
use super::{
    excerpt, locate,
    process::{LeftoverProcesses, warn_if_cut},
    sandbox_stub_files::SandboxStubFiles,
};
use crate::{disk::save_json_unsynced, os::tree};

/// How long a product gets to end a turn, and then again to exit. The keeper waits two seconds in all.
const GRACE: Duration = Duration::from_millis(800);

/// One product's protocol. A value is what must be remembered about one process.
#[async_trait]
pub trait WarmProtocol: Sized + Send + Sync + 'static {
    /// Whether git must be told to pass over the placeholders that the product's sandbox makes.
    const HIDES_PLACEHOLDERS_FROM_GIT: bool = false;
    /// What a line shows the worker to be doing, if that is something which it may do only in a job.
    const IDLE_VIOLATION_IN: fn(&str) -> Option<IdleViolation>;

    /// Starts a process with the turn's thread open, and gives that thread's id.
    async fn open(start: &StartContext<'_>) -> Result<(Self, JsonPipe, String), Failure>;

    /// Reports on the plan before a prompt, if there may be news of it.
    async fn refresh_quota(&mut self, _pipe: &mut JsonPipe, _link: &dyn Link) {}

    /// The model that the process asks, as its readings name it.
    fn model(&self) -> Option<String> {
        None
    }

    /// Sends the prompt.
    fn begin<'a>(&'a mut self, turn: &'a Turn, io: &mut TurnIo) -> Result<impl TurnProtocol + 'a, Failure>;

    /// Notes that a turn is over.
    fn end_turn(&mut self) {}

    /// Whether someone else has added a turn to the thread since, of which this process knows nothing.
    fn is_outdated(&self) -> bool {
        false
    }

    /// Says the last words to a process that is about to be closed.
    async fn before_close(&mut self, _pipe: &mut JsonPipe) {}
}

/// What a worker must not do between jobs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum IdleViolation {
    Turn,
    ToolCall,
    Request,
}

/// One turn of a protocol.
pub trait TurnProtocol: Send {
    fn hear(&mut self, line: &str, io: &mut TurnIo);
    fn steer(&mut self, text: String, io: &mut TurnIo);
    fn interrupt(&mut self, io: &mut TurnIo);
    /// Takes the reply to the oldest open question of [`TurnIo::ask`].
    fn hear_answer(&mut self, _text: String, _turn_io: &mut TurnIo) {}
    /// Whether the model has nothing left to do: the prompt and every steer have been dealt with, and no
    /// subagent, goal or question is open.
    fn is_over(&self) -> bool;
    /// Whether the model's last word looks final, and nothing else would lead to another request.
    fn is_concluding(&self) -> bool {
        false
    }
    /// The names of all that goes on beside the model's turns, if the product reports that.
    fn running(&self) -> Vec<String> {
        Vec::new()
    }
    /// What has ended since the model's last turn, if the product does not tell the model by itself.
    fn take_unseen_ends(&mut self) -> Vec<String> {
        Vec::new()
    }
    /// Ends the commands that are [`Self::running`], without a turn of the model's.
    fn stop_background_work(&mut self, _io: &mut TurnIo) {}
    /// Completes [`TurnIo::answer`] and the log, and gives the failure that the product reported.
    fn finish(self, io: &mut TurnIo) -> Option<Failure>;
}

/// All that a process is started from.
pub struct StartContext<'a> {
    pub program: &'a Path,
    pub launch: &'a Launch,
    pub turn: &'a Turn,
    /// Where the product's sandbox finds the `out/` of each of its jobs, if it has one such place.
    pub stable_out_dir: Option<&'a Path>,
    pub link: &'a dyn Link,
}

impl StartContext<'_> {
    pub fn gateway_check(&self) -> GatewayCheck<'_> {
        let Launch { product, env, withheld, .. } = self.launch;
        GatewayCheck { product, env, withheld, cwd: None }
    }

    pub fn product_env(&self) -> ProductEnv<'_> {
        ProductEnv { product: &self.launch.product, env: &self.launch.env, home: &self.launch.home }
    }
}

/// How to get `product` signed in. `key` is the variable that can stand in for a login.
pub fn login_advice(product: &Product, command: &str, key: &str) -> String {
    // Without these, the command would sign another account in.
    let homes =
        product.env.0.iter().filter(|(name, _)| name.ends_with("_HOME") || name.ends_with("_CONFIG_DIR"));
    let assignment = |(name, path): (&String, &String)| match path.strip_prefix("~/") {
        Some(rest) => format!("{name}=~/{} ", text::shell_word(rest)),
        None => format!("{name}={} ", text::shell_word(path)),
    };
    let homes: String = homes.map(assignment).collect();
    format!(
        "run `{homes}{command}`. To pay by API key instead, name its variable ({key}) in `workers.{}.passEnv`: \
         keys are withheld otherwise",
        product.id
    )
}

/// Adds the way to sign in, if that is what is missing.
pub fn with_login_advice(mut failure: Failure, advice: &str) -> Failure {
    if failure.kind == FailureKind::NeedsLogin {
        failure.message = format!("{}; {advice}", failure.message);
    }
    failure
}

/// The failure of a prompt that one of the user's hooks kept from the model.
pub fn blocked_prompt(reason: &str) -> Failure {
    let message =
        format!("a UserPromptSubmit hook blocked the prompt; change the task or the hook. It said: {reason}");
    Failure::new(FailureKind::BlockedByHook, message)
}

/// The warning for a later message that such a hook kept from the model.
pub fn blocked_steer(reason: &str) -> String {
    format!("a UserPromptSubmit hook kept a message from the worker. It said: {reason}")
}

/// A subagent's words for the log, where they must not pass for the worker's own.
pub fn subagent_text(name: &str, text: &str) -> String {
    format!("[{}] {}", name.trim_end(), excerpt(text))
}

pub struct WarmWorker<D> {
    launch: Launch,
    warm_process: Option<WarmProcess<D>>,
}

/// A process, and the settings that it was started with. Products keep some settings from turn to turn and
/// drop others, so a change in any of them gets a new process.
struct WarmProcess<D> {
    // This is first, since the rest may own files that the process uses.
    pipe: JsonPipe,
    protocol: D,
    thread: String,
    /// Whether the session's thread is new, and has had no prompt.
    blank: bool,
    fixed: FixedSettings,
    /// The product and its version, for people.
    name: String,
    leftovers: LeftoverProcesses,
    stable_out_dir: Option<StableOutDir>,
    // This is last, so that it is dropped after the process.
    guard: StubFilesGuard,
}

/// The working directory, the lane's `jobs` and the model's options, none of which a process can change.
type FixedSettings = (PathBuf, PathBuf, ModelOptions);

fn fixed_settings(turn: &Turn) -> FixedSettings {
    (turn.cwd.clone(), jobs_directory(turn).to_owned(), turn.tuning.clone())
}

impl<D: WarmProtocol> WarmWorker<D> {
    pub fn boxed(launch: &Launch) -> Box<dyn Worker> {
        Box::new(Self { launch: launch.clone(), warm_process: None })
    }

    async fn warm_process(&mut self, turn: &Turn, link: &dyn Link) -> Result<&mut WarmProcess<D>, Failure> {
        if let Some(image) = turn.options.images.iter().find(|image| !image.is_file()) {
            return Err(Failure::new(FailureKind::Error, format!("the image {} is gone", image.display())));
        }
        if !self.warm_process.as_mut().is_some_and(|warm_process| warm_process.take_on(turn)) {
            self.retire().await;
        }
        let warm_process = match self.warm_process.take() {
            Some(warm_process) => warm_process,
            None => self.open(turn, link).await?,
        };
        Ok(self.warm_process.insert(warm_process))
    }

    async fn open(&self, turn: &Turn, link: &dyn Link) -> Result<WarmProcess<D>, Failure> {
        let launch = &self.launch;
        let program = &locate::program(&launch.product, &launch.env)?;
        let tag = launch.env.get(tree::TAG).map(str::to_owned);
        let mut placeholders = SandboxStubFiles::snapshot(&launch.home, &turn.cwd, &launch.writable);
        if D::HIDES_PLACEHOLDERS_FROM_GIT && launch.authority == Authority::Workspace {
            placeholders = placeholders.hidden_from_git();
        }
        let has_own_sandbox = launch.product.traits.has_own_sandbox();
        let needs_stable_out = cfg!(unix) && has_own_sandbox && launch.authority == Authority::Workspace;
        let name = tag.as_deref().unwrap_or("worker");
        let stable_out_dir = needs_stable_out.then(|| StableOutDir::new(&turn.out_dir, name));
        let stable_out_dir = stable_out_dir.transpose().map_err(|error| {
            let message = format!("{} could not be opened to its worker: {error}", turn.out_dir.display());
            Failure::new(FailureKind::Error, message)
        })?;
        let guard = StubFilesGuard::new(&launch.home, placeholders, tag);
        let path = stable_out_dir.as_ref().map(StableOutDir::path);
        let start = StartContext { program, launch, turn, stable_out_dir: path, link };
        let (protocol, pipe, thread) = D::open(&start).await?;
        if !is_safe_argument(&thread) {
            return Err(Failure::new(FailureKind::Error, "the worker gave its thread an unusable id"));
        }
        let (blank, fixed, label) = (turn.thread.is_none(), fixed_settings(turn), &launch.product.label);
        let name = pipe.version.as_ref().map_or(label.clone(), |version| format!("{label} {version}"));
        let leftovers = LeftoverProcesses::before_first_prompt(pipe.process.pid, &launch.env).await;
        Ok(WarmProcess { pipe, protocol, thread, blank, fixed, name, leftovers, stable_out_dir, guard })
    }
}

#[async_trait]
impl<D: WarmProtocol> Worker for WarmWorker<D> {
    fn abilities(&self) -> Abilities {
        Abilities { streams: true, steers: true, interrupts: true }
    }

    async fn prepare(&mut self, turn: &Turn, link: &dyn Link) -> Result<(), Failure> {
        let warm = self.warm_process.as_ref().map(|warm_process| warm_process.pipe.process.pid);
        let WarmProcess { pipe, protocol, .. } = self.warm_process(turn, link).await?;
        let pid = pipe.process.pid;
        // A new process has been announced already, as soon as it was started.
        if warm == Some(pid) {
            link.emit(Event::Worker { pid });
        }
        protocol.refresh_quota(pipe, link).await;
        Ok(())
    }

    fn model(&self) -> Option<String> {
        self.warm_process.as_ref()?.protocol.model()
    }

    async fn run(&mut self, turn: &Turn, link: &dyn Link) -> Outcome {
        let warm_process = match self.warm_process(turn, link).await {
            Ok(warm_process) => warm_process,
            Err(failure) => return failure.into(),
        };
        let (outcome, reusable) = warm_process.run(turn, link).await;
        warm_process.protocol.end_turn();
        // A process may hold on to a login that a person is about to replace.
        if !reusable || outcome.failure.as_ref().is_some_and(|failure| failure.kind.stalls_product()) {
            self.retire().await;
        }
        outcome
    }

    async fn wait_for_stray_action(&mut self) -> &'static str {
        while let Some(WarmProcess { pipe, .. }) = &mut self.warm_process
            && let Some(line) = pipe.receive().await
        {
            match line.ok().and_then(|line| D::IDLE_VIOLATION_IN(&line)) {
                Some(IdleViolation::Turn) => return "began a turn",
                Some(IdleViolation::ToolCall) => return "called a tool",
                Some(IdleViolation::Request) => return "asked for something",
                None => {}
            }
        }
        self.retire().await;
        std::future::pending().await
    }

    async fn retire(&mut self) {
        let Some(WarmProcess { pipe, protocol, .. }) = &mut self.warm_process else { return };
        protocol.before_close(pipe).await;
        pipe.close().await;
        self.warm_process = None;
    }
}

impl<D: WarmProtocol> WarmProcess<D> {
    /// Gives the process the turn's `out/`, or says that the turn needs a new process.
    fn take_on(&mut self, turn: &Turn) -> bool {
        turn.thread.as_ref().map_or(self.blank, |thread| *thread == self.thread)
            && self.fixed == fixed_settings(turn)
            && self.pipe.process.is_running()
            && !self.protocol.is_outdated()
            && self.stable_out_dir.as_mut().is_none_or(|it| it.begin_turn(&turn.out_dir).is_ok())
    }

    /// Also says whether the process can take another turn. After an interrupt it cannot, nor if it has left a
    /// command running: only its end makes sure that every command has ended, and that it reacts to none.
    async fn run(&mut self, turn: &Turn, link: &dyn Link) -> (Outcome, bool) {
        let Self { pipe, name, stable_out_dir, .. } = self;
        let mut io = TurnIo::new(link, name);
        let mut protocol = match self.protocol.begin(turn, &mut io) {
            Ok(protocol) => protocol,
            Err(failure) => return (failure.into(), false),
        };
        link.emit(Event::Thread { id: self.thread.clone() });
        self.blank = false;
        let turn_lock = self.guard.placeholders.begin_turn();

        follow(&mut protocol, pipe, &mut io, turn.timeout).await;
        let is_over = protocol.is_over();
        let is_still = is_over && protocol.running().is_empty();
        let reported = protocol.finish(&mut io);
        // Looking for processes takes milliseconds, and only a tool can have started one.
        let reusable = is_still
            && io.abandoned.is_none()
            && !(io.saw_call.get() && self.leftovers.report(link).await)
            && io.process_ends_at.is_none();
        let died = || (!is_over).then(|| pipe.process.exit.failure(FailureKind::Interrupted));
        let failure = io.abandoned.or(reported).or_else(died);
        let mut answer = io.answer.finish();
        warn_if_cut(&answer, link);
        drop(turn_lock);
        self.guard.placeholders.end_turn();
        if let Some(out) = stable_out_dir {
            out.end_turn();
            // A command may have shown the model that path, which is the next job's from now on.
            answer = answer.replace(&*out.path().to_string_lossy(), &turn.out_dir.to_string_lossy());
        }
        let outcome = pipe.process.exit.outcome(answer, failure);
        pipe.process.exit.forget_stderr();
        (outcome, reusable)
    }
}

/// The directory that holds the `out/` of every job in the turn's lane.
pub fn jobs_directory(turn: &Turn) -> &Path {
    turn.out_dir.ancestors().nth(2).filter(|jobs| jobs.ends_with(layout::JOBS)).unwrap_or(&turn.out_dir)
}

/// Takes away the placeholders of a worker that ended during a command.
struct StubFilesGuard {
    placeholders: SandboxStubFiles,
    tag: Option<String>,
    /// What the next keeper needs to do the same, if this one dies.
    record: Option<PathBuf>,
}

impl StubFilesGuard {
    fn new(home: &Path, placeholders: SandboxStubFiles, tag: Option<String>) -> Self {
        let record = tag.as_ref().map(|tag| SandboxStubFiles::record_path(home, tag));
        if let Some(record) = &record {
            save_json_unsynced(record, &placeholders);
        }
        Self { placeholders, tag, record }
    }
}

impl Drop for StubFilesGuard {
    fn drop(&mut self) {
        self.placeholders.end_turn();
        if self.placeholders.any_left() {
            // This blocks, but is rare, and a command must be gone before its guards are.
            if let Some(tag) = &self.tag {
                tree::kill_tagged_blocking(tag);
            }
            self.placeholders.remove();
        }
        if let Some(record) = &self.record {
            let _ = std::fs::remove_file(record);
        }
    }
}

//! The port that a product implements: take a prompt, work, and say what happened.
//!
//! A keeper drives it, and takes care of deadlines, the log, artifacts and recovery.

use std::{path::PathBuf, time::Duration};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::{
    Authority, Event, Failure, JobId, config::Product, environment::Vars, guards::Guards, network::Host,
    project::Trust, quota::Account,
};

/// The code for one product.
pub trait Driver: Send + Sync {
    /// A worker for one lane. It is used for turn after turn, for as long as `launch` stays the same.
    fn worker(&self, launch: &Launch) -> Box<dyn Worker>;
}

/// Runs one turn at a time. Dropping it must end whatever it started.
#[async_trait]
pub trait Worker: Send {
    /// What it can do besides answering.
    fn abilities(&self) -> Abilities {
        Abilities::default()
    }

    /// Whether it holds anything between turns that would be slow to start again.
    fn stays_warm(&self) -> bool {
        true
    }

    /// Gets ready without asking the model anything. A quota reading that is emitted here can still
    /// keep the prompt from being sent.
    async fn prepare(&mut self, _turn: &Turn, _link: &dyn Link) -> Result<(), Failure> {
        Ok(())
    }

    /// The model that it is ready to ask, as its readings name it.
    fn model(&self) -> Option<String> {
        None
    }

    /// Sends the prompt and follows the turn to its end. Nothing that the turn started may go on afterwards.
    async fn run(&mut self, turn: &Turn, link: &dyn Link) -> Outcome;

    /// Listens between turns. If the worker acts by itself, this says what it did, as in "began a turn", and
    /// the worker is dropped. Safe to use in `select!`.
    async fn watch(&mut self) -> &'static str {
        std::future::pending().await
    }

    /// Ends an idle worker in good order. It is dropped afterwards, or after a short grace.
    async fn retire(&mut self) {}
}

/// What a worker can do besides answering.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Abilities {
    /// It reports all that it does as it goes. So long silence means that it is stuck, and a turn without
    /// events did no work.
    pub streams: bool,
    /// It acts on [`Control::Steer`].
    pub steers: bool,
    /// It acts on [`Control::Interrupt`]. Any other worker is dropped instead.
    pub interrupts: bool,
}

/// A worker's line to its keeper during a turn.
#[async_trait]
pub trait Link: Send + Sync {
    /// Logs an event.
    fn emit(&self, event: Event);

    /// Notes a sign of life that is not worth logging.
    fn heartbeat(&self);

    /// Says whether the model seems to have said its last word, so that the turn will end without another request.
    /// The quota gate then lets it end.
    fn set_concluding(&self, _is_concluding: bool) {}

    /// The next order for this turn. Safe to use in `select!`.
    async fn control(&self) -> Control;

    /// Puts a question to the job's owner. Gives what to tell the model: the answer, or why there is none.
    async fn ask(&self, _question: String) -> String {
        "Nobody is here to answer. Decide yourself, and say what you assumed.".into()
    }
}

/// An order for a running turn.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Control {
    /// Give the model this message too. The sender is told that it arrived, so the turn must not end
    /// without it.
    Steer(String),
    /// Stop the turn and its commands, keep the thread, and return with a failure of any kind.
    Interrupt,
}

/// What a worker is started with. A change in any of it replaces the worker.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Launch {
    /// The product's settings.
    #[doc(hidden)]
    pub product: Product,
    /// The worker's whole environment.
    pub env: Vars,
    /// The keys and addresses of models' vendors that it does not get.
    #[doc(hidden)]
    #[serde(default)]
    pub withheld: Vec<String>,
    /// Whose login it uses, so that it is replaced when another person signs in.
    #[doc(hidden)]
    #[serde(default)]
    pub account: Account,
    /// What it may change.
    pub authority: Authority,
    /// The MCP server through which it reaches its job's owner, if there is one. The keeper sets it.
    #[serde(default)]
    pub callbacks: Option<McpServer>,
    /// What it may write to besides its directory and its job's `out`, at `workspace` authority. The keeper sets it.
    #[serde(default)]
    pub writable: Vec<PathBuf>,
    /// The hosts that its commands may reach at `workspace` authority. The keeper sets it.
    #[serde(default)]
    pub network: Vec<Host>,
    /// What it must not read or change below `full` authority. The keeper sets it.
    #[serde(default)]
    pub guards: Guards,
    /// The `laneway` binary, if there is one. The keeper sets it.
    #[doc(hidden)]
    #[serde(default)]
    pub binary: Option<PathBuf>,
    /// What decides whether it gets its project's skills, MCP servers and hooks. Without this it gets none.
    #[doc(hidden)]
    #[serde(default)]
    pub trust: Option<Box<Trust>>,
}

/// An MCP server that a worker starts and speaks to on stdio. Its tools need no permission.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct McpServer {
    /// What the worker calls it.
    pub name: String,
    /// Its program, as an absolute path.
    pub command: PathBuf,
    /// That program's arguments.
    pub args: Vec<String>,
    /// The variables that it needs.
    pub env: Vars,
}

impl Launch {
    /// A launch from its parts.
    pub fn new(product: Product, env: Vars, authority: Authority) -> Self {
        Self {
            product,
            env,
            withheld: Vec::new(),
            account: Account::default(),
            authority,
            callbacks: None,
            writable: Vec::new(),
            network: Vec::new(),
            guards: Guards::default(),
            binary: None,
            trust: None,
        }
    }
}

/// One prompt, with every setting that applies to it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    /// The job that it belongs to.
    pub job: JobId,
    /// What to send.
    pub prompt: String,
    /// A file that holds the prompt, for a product that cannot take it on stdin.
    pub prompt_file: PathBuf,
    /// The directory to work in.
    pub cwd: PathBuf,
    /// Where deliverables go: `<lane directory>/jobs/<job>/out`.
    pub out_dir: PathBuf,
    /// The thread to continue, or `None` to start one.
    pub thread: Option<String>,
    /// Model, effort and speed.
    pub tuning: Tuning,
    /// Images to attach.
    pub images: Vec<PathBuf>,
    /// How long the turn may take. The keeper enforces it.
    pub timeout: Option<Duration>,
    /// The thread so far, oldest first, for a product that remembers nothing itself.
    #[serde(default)]
    pub history: Vec<Exchange>,
}

/// One finished turn of a thread that Laneway keeps.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exchange {
    /// What was sent.
    pub prompt: String,
    /// What came back.
    pub answer: String,
}

/// Model, effort and speed, in the product's own words. `None` leaves the choice to the product.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Tuning {
    /// A model's name or alias.
    pub model: Option<String>,
    /// A reasoning effort, such as `high`.
    pub effort: Option<String>,
    /// A service tier, such as `fast`.
    pub speed: Option<String>,
}

impl Tuning {
    /// These choices, with the gaps filled from `other`.
    #[must_use]
    pub fn or(&self, other: &Self) -> Self {
        let pick = |own: &Option<String>, other: &Option<String>| own.as_ref().or(other.as_ref()).cloned();
        Self {
            model: pick(&self.model, &other.model),
            effort: pick(&self.effort, &other.effort),
            speed: pick(&self.speed, &other.speed),
        }
    }

    /// The choices that are made, on one line.
    pub fn describe(&self) -> Option<String> {
        let chosen = crate::text::listed(self.fields().into_iter().filter_map(|(_, value)| value.as_ref()));
        (!chosen.is_empty()).then_some(chosen)
    }

    /// Each choice under its name.
    pub fn fields(&self) -> [(&'static str, &Option<String>); 3] {
        [("model", &self.model), ("effort", &self.effort), ("speed", &self.speed)]
    }
}

/// Whether `value` can go on a command line as a model, effort, speed or thread id without being taken
/// for an option.
pub fn is_plain_value(value: &str) -> bool {
    (1..=crate::limits::NAME_BYTES).contains(&value.len())
        && !value.starts_with('-')
        && !value.contains(char::is_control)
}

/// How a turn ended.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Outcome {
    /// The final answer, or as much of one as there is. A blank one counts as a failure.
    pub answer: String,
    /// Why the turn failed, if it did.
    pub failure: Option<Failure>,
    /// How the worker's process exited, if it did.
    pub exit_code: Option<i32>,
    /// The end of its stderr.
    pub stderr: String,
}

impl Outcome {
    /// A turn that ended well.
    pub fn answer(answer: impl Into<String>) -> Self {
        Self { answer: answer.into(), ..Self::default() }
    }
}

impl From<Failure> for Outcome {
    fn from(failure: Failure) -> Self {
        Self { failure: Some(failure), ..Self::default() }
    }
}

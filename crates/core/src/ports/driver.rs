//! The port that a product implements: take a prompt, work, and say what happened.
//!
//! A keeper drives it, and takes care of deadlines, the log, artifacts and recovery.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::{
    Authority, Event, Failure, JobId,
    model::{
        Account, NetworkHost, Outcome, Product, QuotaReading, Traits, TrustInputs, Turn, Vars,
        environment::endpoints,
    },
    view::{Model, ProductStatus},
};

/// The code for one protocol, built in or an embedder's. Only [`worker`](Self::worker) is required, and no other
/// method may ask a model anything.
#[async_trait]
pub trait Driver: Send + Sync {
    /// A worker for one lane. It is used for turn after turn, for as long as `launch` stays the same.
    fn worker(&self, launch: &Launch) -> Box<dyn Worker>;

    /// What Laneway must know of `product`, such as how to find its program. This is asked before the config's
    /// `workers` apply, so it should depend only on the product's id and protocol.
    fn traits(&self, _product: &Product) -> Traits {
        Traits::default()
    }

    /// Fills in what `doctor` shows, such as `confined`. `status` has the program's path, and gets a failure as a problem.
    async fn fill_status(&self, _query: ProductEnv<'_>, _status: &mut ProductStatus) -> Result<(), Failure> {
        Ok(())
    }

    /// The models that the product offers.
    async fn models(&self, _query: ProductEnv<'_>) -> Result<Vec<Model>, Failure> {
        Ok(Vec::new())
    }

    /// More arguments for the product's terminal program, which give a thread its user's own settings for `cwd`.
    async fn terminal_args(&self, _query: ProductEnv<'_>, _cwd: &Path) -> Result<Vec<String>, Failure> {
        Ok(Vec::new())
    }

    /// Fails if the program would send its login to a gateway.
    fn check_gateway(&self, start: GatewayCheck<'_>) -> Result<(), Failure> {
        endpoints::check_paired(start.product, start.env, start.withheld)
    }

    /// Whose login a worker with `env` would use. This is asked before every attempt, so it must be quick.
    fn account(&self, _env: &Vars) -> Account {
        Account::default()
    }

    /// The newest reading in the product's own files. This is asked before every attempt, so it must be quick.
    fn quota(&self, _env: &Vars) -> Option<QuotaReading> {
        None
    }
}

/// A program that is about to start, for [`Driver::check_gateway`].
#[derive(Debug, Clone, Copy)]
pub struct GatewayCheck<'a> {
    /// The program's product.
    pub product: &'a Product,
    /// The variables that it would get.
    pub env: &'a Vars,
    /// The names of those that it would not get.
    pub withheld: &'a [String],
    /// Its directory, if that is known.
    pub cwd: Option<&'a Path>,
}

/// The product that a driver is asked about, outside any job.
#[derive(Debug, Clone, Copy)]
pub struct ProductEnv<'a> {
    /// The product's settings.
    pub product: &'a Product,
    /// The environment that the product's worker would get.
    pub env: &'a Vars,
    /// Laneway's home.
    pub home: &'a Path,
}

/// Runs one turn at a time. Dropping it must end whatever it started.
#[async_trait]
pub trait Worker: Send {
    /// What the worker can do besides answering.
    fn abilities(&self) -> Abilities {
        Abilities::default()
    }

    /// Whether the worker holds anything between turns that would be slow to start again.
    fn stays_warm(&self) -> bool {
        true
    }

    /// Gets ready without asking the model anything. A quota reading that is emitted here can still
    /// keep the prompt from being sent.
    async fn prepare(&mut self, _turn: &Turn, _link: &dyn Link) -> Result<(), Failure> {
        Ok(())
    }

    /// The model that the worker is ready to ask, as its readings name it.
    fn model(&self) -> Option<String> {
        None
    }

    /// Sends the prompt and follows the turn to its end. Nothing that the turn started may go on afterwards.
    async fn run(&mut self, turn: &Turn, link: &dyn Link) -> Outcome;

    /// Listens between turns. If the worker acts by itself, this says what it did, as in "began a turn", and
    /// the worker is dropped. Safe to use in `select!`.
    async fn wait_for_stray_action(&mut self) -> &'static str {
        std::future::pending().await
    }

    /// Ends an idle worker in good order. It is dropped afterwards, or after a short grace.
    async fn retire(&mut self) {}
}

/// What a worker can do besides answering.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Abilities {
    /// The worker reports all that it does as it goes. So long silence means that it is stuck, and a turn without
    /// events did no work.
    pub streams: bool,
    /// The worker acts on [`Control::Steer`].
    pub steers: bool,
    /// The worker acts on [`Control::Interrupt`]. Any other worker is dropped instead.
    pub interrupts: bool,
}

/// A worker's line to its keeper during a turn.
#[async_trait]
pub trait Link: Send + Sync {
    /// Logs an event.
    fn emit(&self, event: Event);

    /// Logs a warning.
    fn warn(&self, text: String) {
        self.emit(Event::Warning { text });
    }

    /// Notes a sign of life that is not worth logging.
    fn heartbeat(&self);

    /// Says whether the model seems to have said its last word, so that the turn will end without another request.
    /// The quota gate and a budget then let it end.
    fn set_concluding(&self, _is_concluding: bool) {}

    /// Whether the turn is stopped by its tokens or their price, so that it is worth asking the product for them.
    fn limits_usage(&self) -> bool {
        false
    }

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
///
/// A driver's own test can start from `Launch::default()`, and set the fields that it needs.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Launch {
    /// The product's settings.
    pub product: Product,
    /// Laneway's home, to which a confined worker must not write. The registry of drivers sets it.
    #[serde(skip)]
    pub home: PathBuf,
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
    /// What the worker may change.
    pub authority: Authority,
    /// The MCP server through which it reaches its job's owner, if there is one. The keeper sets it.
    pub callbacks: Option<McpServer>,
    /// What the worker may write to besides its directory and its job's `out`, at `workspace` authority. The keeper sets it.
    #[serde(default)]
    pub writable: Vec<PathBuf>,
    /// The hosts that the worker's commands may reach at `workspace` authority. The keeper sets it.
    #[serde(default)]
    pub network: Vec<NetworkHost>,
    /// What the worker must not read or change below `full` authority. The keeper sets it.
    #[serde(default)]
    pub guards: Guards,
    /// The `laneway` binary, if there is one. The keeper sets it.
    #[doc(hidden)]
    #[serde(default, rename = "binary")]
    pub laneway_path: Option<PathBuf>,
    /// What decides whether it gets its project's skills, MCP servers and hooks. Without this it gets none.
    #[doc(hidden)]
    pub trust: Option<Box<TrustInputs>>,
}

/// The real paths that a sandbox is told about.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Guards {
    /// What can be neither read nor written: the user's credentials, and Laneway's records.
    pub hidden: Vec<PathBuf>,
    /// The credentials that the user has let it read.
    pub readable: Vec<PathBuf>,
    /// What cannot be changed although it lies where the job can write: hooks, settings and other jobs' files.
    pub frozen: Vec<PathBuf>,
}

/// An MCP server that a worker starts and speaks to on stdio. Its tools need no permission.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct McpServer {
    /// What the worker calls the server.
    pub name: String,
    /// The server's program, as an absolute path.
    pub command: PathBuf,
    /// The arguments of the server's program.
    pub args: Vec<String>,
    /// The variables that the server needs.
    pub env: Vars,
}

impl Launch {
    /// A launch from its parts.
    pub fn new(product: Product, env: Vars, authority: Authority) -> Self {
        Self { product, env, authority, ..Self::default() }
    }
}

impl Turn {
    /// The first turn of a thread, for a driver's own test. It works in `directory`, and names `packet.md` and `out`
    /// there without making them.
    pub fn new(prompt: impl Into<String>, directory: &Path) -> Self {
        Self {
            job: JobId(1),
            prompt: prompt.into(),
            prompt_file: directory.join("packet.md"),
            cwd: directory.to_owned(),
            out_dir: directory.join("out"),
            thread: None,
            tuning: Default::default(),
            options: Default::default(),
            timeout: None,
            history: Vec::new(),
        }
    }
}

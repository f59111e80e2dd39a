//! The user's settings, checked. A [`Config`] exists only if its file had no mistakes.

mod edit;
mod notify;
mod product;

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use super::{Check, ModelOptions, NudgeRule, Repo, RoutingRules, Tier};
use crate::{Authority, Error, LaneId, ProductId, Result, base::ConfigError};

pub use self::{
    edit::{LaneChange, LaneEdit, TierChange, TierEdit},
    notify::{NotifyConfig, NotifyTarget},
    product::{Attach, OwnSandbox, Product, ProgramSearch, Protocol, Sandbox, Traits},
};

/// Everything in `config.json`, with defaults for what it leaves out.
#[derive(Debug, Clone, PartialEq)]
#[expect(missing_docs, reason = "the other fields are the config's settings, which its reference describes")]
pub struct Config {
    /// The file, which need not exist.
    pub path: PathBuf,
    /// Where lanes have their directories, as written.
    pub workspace_root: String,
    pub default_timeout: Option<Duration>,
    pub notify_on_completion: bool,
    /// Where a person's notices go.
    pub notify: Option<NotifyConfig>,
    pub keep_awake: bool,
    pub inline: InlineLimits,
    pub scope: Scope,
    /// The gate's threshold, or `None` with the gate switched off.
    pub hold_at_percent: Option<f64>,
    pub limits: Limits,
    pub checks: CheckSettings,
    pub repos: Vec<Repo>,
    /// Where `laneway` is on those other machines that do not have it in a usual place.
    pub remote_programs: BTreeMap<String, String>,
    /// Built-in products, then the embedder's, then recipes.
    pub products: Vec<Product>,
    /// The declared lanes, then a default lane for each product that has none.
    pub lanes: Vec<Lane>,
    /// The product of each lane that sets variables of its own, with those.
    pub lane_products: BTreeMap<LaneId, Product>,
    /// How many of the lanes the file declares.
    pub declared_lanes: usize,
    pub supa: ChildrenConfig,
}

/// How much of its attachments a packet inlines.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct InlineLimits {
    /// From the start of one file.
    pub file_bytes: usize,
    /// From all files and logs together.
    pub total_bytes: usize,
    /// From the end of one log.
    pub log_lines: usize,
}

/// Which of a host's sessions get the tools.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "the fields are the config's settings, which its reference describes")]
pub struct Scope {
    pub mode: ScopeMode,
    pub exclude_presets: Vec<String>,
    pub exclude_workspaces: Vec<String>,
    pub exclude_session_ids: Vec<String>,
}

/// The ways to choose sessions.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ScopeMode {
    /// Every session that is not excluded.
    #[default]
    PerSession,
    /// Every session.
    Global,
    /// No session.
    Off,
}

/// Times and counts that keep workers in bounds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    /// How long a streaming worker may stay silent.
    pub silence: Option<Duration>,
    /// How long a worker waits for the answer to a question. Without it, workers get no callbacks.
    pub question_wait: Option<Duration>,
    /// How long an idle worker, or an idle daemon, stays.
    pub warm_for: Duration,
    /// How many idle workers stay.
    pub warm_workers: usize,
    /// The pause before a first retry. Each later one is four times the last.
    pub retry_delay: Duration,
    /// How long the log of a finished job is kept.
    pub log_retention: Option<Duration>,
}

impl Limits {
    /// The `retry_delay` of a config that sets none, or that cannot be read.
    pub const DEFAULT_RETRY_DELAY: Duration = Duration::from_secs(5);
}

/// How answers are checked.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CheckSettings {
    /// The checks that a job can name, each with the paths that it protects.
    pub named: Vec<(Check, Vec<PathBuf>)>,
    /// How long a check may take, unless it says.
    pub timeout: Duration,
    /// How often a worker may try to repair a refuted result, unless its job says.
    pub repairs: u32,
}

impl CheckSettings {
    /// The check that a user means by `name`, with the paths that it protects.
    pub fn named(&self, name: &str) -> Option<&(Check, Vec<PathBuf>)> {
        self.named.iter().find(|(check, _)| check.name.eq_ignore_ascii_case(name))
    }
}

/// A product, model and role with a lasting thread.
#[derive(Debug, Clone, PartialEq, Eq)]
#[expect(missing_docs, reason = "the other fields are the keys of a lane in the config")]
pub struct Lane {
    pub id: LaneId,
    pub product: ProductId,
    /// What the lane is for. Its worker is told, and so are models that choose a lane.
    pub role: Option<String>,
    /// Where a job works that names no directory, as written, instead of the lane's own.
    pub cwd: Option<String>,
    pub tuning: ModelOptions,
}

impl Config {
    /// A product by its id.
    pub fn product(&self, id: &ProductId) -> Option<&Product> {
        self.products.iter().find(|product| product.id == *id)
    }

    /// A product with the variables that `lane` sets for it, such as those of a second account.
    pub fn product_in(&self, lane: &LaneId, id: &ProductId) -> Option<&Product> {
        self.lane_products.get(lane).filter(|product| product.id == *id).or_else(|| self.product(id))
    }

    /// A product by what a user typed.
    pub fn find_product(&self, name: &str) -> Result<&Product> {
        let product = name.parse().ok().and_then(|id| self.product(&self.product_meant(id)));
        product.ok_or_else(|| self.unknown_product(name))
    }

    /// The product that `typed` means. It need not exist.
    pub fn product_meant(&self, typed: ProductId) -> ProductId {
        Product::meant(typed, &self.products)
    }

    /// The lane that `typed` means. It need not exist.
    pub fn lane_meant(&self, typed: LaneId) -> LaneId {
        match Product::with_alias(typed.as_str(), &self.products) {
            Some(product) if self.lane(&typed).is_none() => product.id.lane(),
            _ => typed,
        }
    }

    /// The error for a `name` that is no product's.
    pub fn unknown_product(&self, name: &str) -> Error {
        let known = self.products.iter().map(|product| product.id.clone()).collect();
        Error::UnknownProduct { name: name.to_owned(), known }
    }

    /// A lane by its id.
    pub fn lane(&self, id: &LaneId) -> Option<&Lane> {
        self.lanes.iter().find(|lane| lane.id == *id)
    }

    /// A lane by what a user typed.
    pub fn find_lane(&self, name: &str) -> Result<&Lane> {
        self.lane_among(&self.lanes, name)
    }

    fn lane_among<'a>(&self, lanes: &'a [Lane], name: &str) -> Result<&'a Lane> {
        let id = name.parse().ok().map(|id| self.lane_meant(id));
        lanes.iter().find(|lane| Some(&lane.id) == id.as_ref()).ok_or_else(|| Error::UnknownLane {
            name: name.to_owned(),
            known: lanes.iter().map(|lane| lane.id.clone()).collect(),
            config: self.path.clone(),
        })
    }

    /// The lanes that the file declares.
    pub fn declared_lanes(&self) -> &[Lane] {
        &self.lanes[..self.declared_lanes]
    }

    /// The tiers of every ladder.
    pub fn tiers(&self) -> impl Iterator<Item = &Tier> {
        self.supa.own_ladders.iter().flat_map(|(_, tiers)| tiers).chain(&self.supa.ladder)
    }

    /// Whether the file asks for `product`: describes it, names its program, or gives it a lane or a tier.
    pub fn mentions_product(&self, product: &Product) -> bool {
        !product.is_built_in
            || product.cli_path.is_some()
            || self.declared_lanes().iter().any(|lane| lane.product == product.id)
            || self.tiers().any(|tier| tier.route.product() == Some(&product.id))
    }

    /// What is wrong with `product`'s recipe. Such a mistake stops that product alone.
    pub fn mistakes_in(&self, product: &Product) -> Option<ConfigError> {
        let mistakes = product.protocol.mistakes()?;
        (!mistakes.is_empty()).then(|| ConfigError { path: self.path.clone(), mistakes })
    }
}

/// The settings under `supa`.
#[derive(Debug, Clone, PartialEq)]
#[expect(missing_docs, reason = "the other fields are the config's settings, which its reference describes")]
pub struct ChildrenConfig {
    pub enabled: bool,
    pub mode: AutoOptIn,
    pub presets: Vec<String>,
    pub ledger_dir: PathBuf,
    pub ladder: Vec<Tier>,
    /// The ladders of directories, as they are written.
    pub own_ladders: Vec<(String, Vec<Tier>)>,
    /// How failures on a tier are dealt with.
    pub rules: RoutingRules,
    /// How many children of one parent run at once.
    pub max_children: usize,
    pub spawn_provider: String,
    pub child_preset: Option<String>,
    /// The working time of a child on one product.
    pub cli_timeout: Option<Duration>,
    /// How much of a child's answer goes into its parent's inbox.
    pub result_bytes: usize,
    /// How long reports gather before an idle parent is woken.
    pub coalesce: Duration,
    pub auto_approve: bool,
    /// The level of a session that has no parent.
    pub authority: Authority,
    pub deny_blocking_questions: bool,
    pub blocked_nudges: NudgeRule,
    pub todo_nudges: NudgeRule,
    pub pack: PackLimits,
    /// How many notes the system prompt shows.
    pub digest_notes: usize,
}

/// Which sessions are switched on without having asked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum AutoOptIn {
    /// No session: each must ask.
    #[strum(serialize = "session")]
    Nobody,
    /// Every session.
    All,
    /// Sessions without a parent.
    Root,
    /// Sessions of certain presets.
    Preset,
}

/// The size of a context pack.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PackLimits {
    /// The whole pack. The brief and its acceptance criteria are never cut.
    pub bytes: usize,
    /// From the start of one file.
    pub file_bytes: usize,
    /// How many files are inlined.
    pub files: usize,
    /// How many of the parent's messages.
    pub messages: usize,
    /// From the start of one message.
    pub message_bytes: usize,
}

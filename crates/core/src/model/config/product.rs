//! A product's settings, and what its driver says of it.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use smart_default::SmartDefault;

use crate::{
    Authority, ProductId,
    base::Mistake,
    model::{Measures, Vars, environment::endpoints::Vendor},
};

/// An agent CLI or a model's API, and how to run it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Product {
    /// The product's name in the config.
    pub id: ProductId,
    /// The product's name for people.
    pub label: String,
    /// The name of the product's tool.
    pub tool: String,
    /// Which driver speaks to it.
    pub protocol: Protocol,
    /// What the product's driver says of it. The traits are not sent: a keeper or a relay asks its own driver.
    #[serde(skip)]
    pub traits: Traits,
    /// Another name for it, unless the user has something of their own by that name. An alias applies to what
    /// someone typed, and never to an id from a record.
    #[serde(skip)]
    pub alias: Option<&'static str>,
    /// Whether Laneway knows it without being told, so that the user may never have heard of it.
    #[serde(default)]
    pub is_built_in: bool,
    /// Whether the product takes jobs.
    pub enabled: bool,
    /// The program to run, instead of searching for one.
    pub cli_path: Option<String>,
    /// Arguments to add to its command line.
    pub extra_args: Vec<String>,
    /// What the product's jobs may change, unless a person says otherwise.
    pub authority: Authority,
    /// Secrets that its workers do get.
    pub pass_env: Vec<String>,
    /// Variables to set for its workers.
    pub env: Vars,
    /// How many of its jobs run at once, over all lanes.
    pub max_concurrent: usize,
}

/// A driver's name, and settings that only that driver reads. Keepers and relays of every release take it as the
/// bare name, or as an object with the settings under the name.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Value", into = "Value")]
pub struct Protocol {
    /// The driver's name.
    pub driver: String,
    /// The product's description, or null if the driver needs none.
    pub settings: Value,
}

/// What Laneway must know of a product to schedule, confine and brief its workers.
#[derive(Debug, Clone, PartialEq, Eq, SmartDefault)]
pub struct Traits {
    /// How to find the product's program, if it has one.
    pub bin: Option<ProgramSearch>,
    /// How a person opens one of its threads in that program.
    #[default(Attach::Unknown)]
    pub attach: Attach,
    /// How many of its jobs run at once, unless the config says.
    #[default = 16]
    pub max_concurrent: usize,
    /// Whether the product remembers nothing, so that its thread is kept in the store and sent with each turn.
    pub needs_history: bool,
    /// Whether its worker can run commands or edit files at all.
    #[default = true]
    pub has_tools: bool,
    /// Which limits of a budget it can measure.
    pub measures: Measures,
    /// What holds that worker to its job's authority.
    #[default(Sandbox::Nothing)]
    pub sandbox: Sandbox,
    /// Where a worker inside the OS sandbox keeps its own state. A path may start with `~` or a variable.
    pub state_dirs: Vec<String>,
    /// A project's files that can have the product run a command, and that are left out unless the project is trusted.
    pub project_settings: Vec<String>,
    /// A project's files that can have the product run a command, and that it has no switch against.
    pub always_loaded: Vec<String>,
    /// The secret variable that is the product's own login, and so is not withheld from it. In capitals.
    pub login_variable: Option<String>,
    /// The file that holds the product's key, which no confined job may read.
    pub key_file: Option<String>,
    /// How the names start, in capitals, that would tie its worker to another session. Well-known agents' are
    /// withheld anyway.
    pub session_prefixes: &'static [&'static str],
    /// The vendors whose addresses and keys the product reads from its environment.
    #[doc(hidden)]
    pub vendors: &'static [Vendor],
    /// Every vendor that any product reads. The registry of drivers sets it.
    #[doc(hidden)]
    pub all_vendors: &'static [Vendor],
    /// Whether reports show the product even while it is missing, and no description can take a built-in one's id.
    pub is_always_listed: bool,
}

/// How to find a program.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProgramSearch {
    /// Names to look for on `PATH`, in order.
    pub names: Vec<String>,
    /// Directories to search first. The newest match wins.
    pub roots: Vec<String>,
    /// The file name to look for under the roots.
    pub file: String,
    /// How many levels of folders below a root to search.
    pub depth: usize,
    /// How to install the program.
    pub hint: Option<String>,
}

/// How a person opens a thread in a product's terminal program.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Attach {
    /// Laneway knows no way.
    Unknown,
    /// There is no way, for this reason.
    Refused(String),
    /// By starting the program.
    With {
        /// The arguments that come before the thread's id.
        args: Vec<String>,
        /// The variable that says where the product keeps its threads.
        home_var: Option<String>,
    },
}

/// What holds a worker to its job's authority.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sandbox {
    /// Nothing that Laneway knows of.
    Nothing,
    /// Laneway's OS sandbox, in which the built-in drivers start such a worker.
    Os,
    /// The product's own, which lets commands reach only the hosts of their launch.
    Own(OwnSandbox),
}

/// How a product's own sandbox behaves.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct OwnSandbox {
    /// The names in a job's directory that commands cannot write, even while they do not exist.
    pub unwritable: &'static [&'static str],
    /// Whether a job at the top of its project can write to the git directory.
    pub can_write_git: bool,
    /// Whether a command ends when a host is refused.
    pub refusal_ends_command: bool,
    /// Whether the product makes the files of its login as it starts, so that they are hidden before they exist.
    pub makes_login_files: bool,
}

impl Product {
    /// A product with default settings.
    pub fn new(id: ProductId, protocol: Protocol) -> Self {
        let traits = Traits::default();
        Self {
            label: id.to_string(),
            tool: format!("delegate_{}", id.as_str().replace('-', "_")),
            id,
            protocol,
            alias: None,
            is_built_in: false,
            enabled: true,
            cli_path: None,
            extra_args: Vec::new(),
            authority: Authority::default(),
            pass_env: Vec::new(),
            env: Vars::default(),
            max_concurrent: traits.max_concurrent,
            traits,
        }
    }

    /// A product that Laneway knows without being told.
    pub fn built_in(id: &'static str, label: &str, protocol: Protocol) -> Self {
        Self { label: label.into(), is_built_in: true, ..Self::new(ProductId::built_in(id), protocol) }
    }

    /// The settings for work that no product does: a host's subagent, or checks that follow no worker.
    pub fn no_worker() -> Self {
        Self::new(ProductId::built_in("dsh"), Protocol::named(Protocol::CUSTOM))
    }

    /// The product that `typed` means among `products`, on the same machine.
    pub fn meant(typed: ProductId, products: &[Self]) -> ProductId {
        match Self::with_alias(typed.local().as_str(), products) {
            Some(product) => typed.renamed(&product.id),
            None => typed,
        }
    }

    pub(super) fn with_alias<'a>(name: &str, products: &'a [Self]) -> Option<&'a Self> {
        let is_free = products.iter().all(|product| product.id.as_str() != name);
        products.iter().find(|product| is_free && product.alias == Some(name))
    }
}

impl Default for Product {
    fn default() -> Self {
        Self::no_worker()
    }
}

impl Protocol {
    /// Stands for the driver that the embedder supplies under the product's id.
    pub const CUSTOM: &str = "custom";
    const SKIPPED: &str = "skipped";

    /// The protocol of a driver that needs no settings.
    pub fn named(driver: &str) -> Self {
        Self { driver: driver.into(), settings: Value::Null }
    }

    /// No protocol at all: the product's description is switched off, or has these `mistakes`.
    pub fn skipped(mistakes: &[Mistake]) -> Self {
        Self { driver: Self::SKIPPED.into(), settings: json!(mistakes) }
    }

    /// The mistakes in the product's description, if that was [skipped](Self::skipped).
    pub fn mistakes(&self) -> Option<Vec<Mistake>> {
        (self.driver == Self::SKIPPED).then(|| Vec::deserialize(&self.settings).unwrap_or_default())
    }
}

impl From<Value> for Protocol {
    fn from(json: Value) -> Self {
        match json.as_object().and_then(|object| object.iter().next()) {
            Some((driver, settings)) => Self { driver: driver.clone(), settings: settings.clone() },
            None => Self::named(json.as_str().unwrap_or_default()),
        }
    }
}

impl From<Protocol> for Value {
    fn from(Protocol { driver, settings }: Protocol) -> Self {
        if settings.is_null() { driver.into() } else { json!({ driver: settings }) }
    }
}

impl Traits {
    /// Whether the product confines its commands itself, so that it runs outside Laneway's OS sandbox.
    pub fn has_own_sandbox(&self) -> bool {
        matches!(self.sandbox, Sandbox::Own(_))
    }
}

impl ProgramSearch {
    /// The program called `name`, which `hint` says how to install.
    pub fn named(name: &str, hint: &str) -> Self {
        Self { names: vec![name.into()], file: name.into(), hint: Some(hint.into()), ..Self::default() }
    }
}

impl Attach {
    /// The way with these space-separated `args`, for a product whose threads are where the variable `home_var` says.
    pub fn with(args: &str, home_var: &str) -> Self {
        Self::With { args: args.split(' ').map(str::to_owned).collect(), home_var: Some(home_var.into()) }
    }
}

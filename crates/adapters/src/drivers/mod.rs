//! The drivers: one for each protocol that products speak.

mod account;
mod acp;
mod chat;
mod claude;
mod codex;
mod command;
mod gateway;
mod image;
mod locate;
mod placeholders;
mod probe;
mod process;
mod settings;
mod shell_start;
pub(crate) mod trust;
mod vendor_sandbox;
mod warm;
mod worker_files;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
use laneway_core::{
    Failure, FailureKind, ProductId, Timestamp,
    base::{
        limits,
        text::{self, is_plain_value},
    },
    model::{
        config::{Product, Protocol, recipe::Recipe},
        environment::Vars,
        quota::{Account, QuotaReading},
        turn::{Outcome, Turn},
    },
    ports::{
        Products,
        driver::{Driver, Launch, Link, Worker},
    },
    view::{Model, ProductStatus},
};

use self::{
    account::Accounts,
    acp::Acp,
    chat::ChatWorker,
    claude::Claude,
    codex::{Codex, Rollouts},
    command::{Agy, Aider, CommandWorker},
    probe::Probe,
    warm::WarmWorker,
};
pub(crate) use self::{
    placeholders::{Placeholders, is_placeholder},
    settings::top_of,
    vendor_sandbox::is_setting,
    warm::StableOutDir,
};

/// Every driver, chosen by a product's protocol.
pub struct Drivers {
    home: PathBuf,
    custom: BTreeMap<ProductId, Arc<dyn Driver>>,
    accounts: Accounts,
    rollouts: Rollouts,
}

impl Drivers {
    /// The built-in drivers and an embedder's own. Confined workers are kept from writing to `home`.
    pub fn new(home: PathBuf, custom: BTreeMap<ProductId, Arc<dyn Driver>>) -> Self {
        Self { home, custom, accounts: Accounts::default(), rollouts: Rollouts::default() }
    }

    fn try_worker(&self, launch: &Launch) -> Result<Box<dyn Worker>, Failure> {
        locate::usable(&launch.product)?;
        Ok(match &launch.product.protocol {
            Protocol::Claude => Box::new(WarmWorker::<Claude>::new(launch, &self.home)),
            Protocol::Codex => Box::new(WarmWorker::<Codex>::new(launch, &self.home)),
            Protocol::Acp(_) => Box::new(WarmWorker::<Acp>::new(launch, &self.home)),
            Protocol::Command(recipe) => {
                Box::new(CommandWorker::new(Recipe::clone(recipe), launch, &self.home))
            }
            Protocol::Aider => Box::new(CommandWorker::new(Aider, launch, &self.home)),
            Protocol::Agy => Box::new(CommandWorker::new(Agy, launch, &self.home)),
            Protocol::Chat(endpoint) => Box::new(ChatWorker::new(launch, endpoint, &self.home)),
            Protocol::Custom | Protocol::Skipped(_) => {
                let id = &launch.product.id;
                let message = || format!("{id} needs the driver of the program that embeds Laneway");
                let driver = self.custom.get(id).ok_or_else(|| Failure::new(FailureKind::Config, message()));
                driver?.worker(launch)
            }
        })
    }

    async fn examine(
        &self,
        product: &Product,
        env: &Vars,
        product_status: &mut ProductStatus,
    ) -> Result<(), Failure> {
        if let Protocol::Chat(endpoint) = &product.protocol {
            return chat::examine(endpoint, env, &self.home, product_status).await;
        }
        product_status.path = self.locate(product, env)?;
        let Some(program) = product_status.path.clone() else { return Ok(()) };
        let probe = Probe { product, env, program };
        match &product.protocol {
            Protocol::Claude => claude::examine(&probe, product_status).await,
            Protocol::Codex => codex::examine(&probe, &self.home, product_status).await,
            Protocol::Acp(agent) => acp::examine(&probe, agent, product_status).await,
            _ => command::examine(&probe, product_status).await,
        }
    }
}

impl Driver for Drivers {
    fn worker(&self, launch: &Launch) -> Box<dyn Worker> {
        self.try_worker(launch).unwrap_or_else(|failure| Box::new(Unusable(failure)))
    }
}

#[async_trait]
impl Products for Drivers {
    fn locate(&self, product: &Product, env: &Vars) -> Result<Option<PathBuf>, Failure> {
        locate::usable(product)?;
        let has_program = !matches!(product.protocol, Protocol::Chat(_) | Protocol::Custom);
        has_program.then(|| locate::program(product, env)).transpose()
    }

    async fn check(&self, product: &Product, env: &Vars) -> ProductStatus {
        let mut product_status = ProductStatus::unknown(product.id.clone());
        if let Err(failure) = self.examine(product, env, &mut product_status).await {
            product_status.problems.push(failure.message);
        }
        product_status
    }

    async fn models(&self, product: &Product, env: &Vars) -> Result<Vec<Model>, Failure> {
        match &product.protocol {
            Protocol::Claude => claude::models(&Probe::new(product, env)?).await,
            Protocol::Codex => codex::models(&Probe::new(product, env)?, &self.home).await,
            Protocol::Acp(agent) => acp::models(&Probe::new(product, env)?, agent).await,
            Protocol::Command(recipe) => command::models(&Probe::new(product, env)?, recipe).await,
            Protocol::Aider => Aider::models(&Probe::new(product, env)?).await,
            Protocol::Agy => Agy::models(&Probe::new(product, env)?).await,
            Protocol::Chat(endpoint) if product.enabled => chat::models(endpoint, env, &self.home).await,
            _ => locate::usable(product).map(|()| Vec::new()),
        }
    }

    async fn usual_settings(
        &self,
        product: &Product,
        env: &Vars,
        cwd: &Path,
    ) -> Result<Vec<String>, Failure> {
        match product.protocol {
            Protocol::Codex => codex::usual_settings(&Probe::new(product, env)?, &self.home, cwd).await,
            _ => Ok(Vec::new()),
        }
    }

    fn check_gateway(
        &self,
        product: &Product,
        env: &Vars,
        withheld: &[String],
        cwd: Option<&Path>,
    ) -> Result<(), Failure> {
        gateway::check(product, env, withheld, cwd)
    }

    fn account(&self, product: &Product, env: &Vars) -> Account {
        self.accounts.of(&product.protocol, env)
    }

    fn quota(&self, product: &Product, env: &Vars) -> Option<QuotaReading> {
        (product.protocol == Protocol::Codex).then(|| self.rollouts.newest_reading(env)).flatten()
    }
}

/// The worker of a product that takes no jobs.
struct Unusable(Failure);

#[async_trait]
impl Worker for Unusable {
    async fn prepare(&mut self, _: &Turn, _: &dyn Link) -> Result<(), Failure> {
        Err(self.0.clone())
    }

    async fn run(&mut self, _: &Turn, _: &dyn Link) -> Outcome {
        self.0.clone().into()
    }
}

/// Where a product inside the OS sandbox keeps its own state. A path with a variable that is not set is passed over.
pub(crate) fn state_directories(product: &Product, env: &Vars) -> Vec<PathBuf> {
    let paths = match &product.protocol {
        Protocol::Acp(agent) => &agent.state[..],
        Protocol::Command(recipe) => &recipe.state,
        Protocol::Aider => &[Aider::STATE.into()],
        Protocol::Agy => &[Agy::STATE.into()],
        _ => &[],
    };
    paths.iter().map(|path| crate::paths::expand(path, env)).filter(|path| path.is_absolute()).collect()
}

/// As much of `text` as a log keeps, so that a huge one is not copied only to be cut.
pub(crate) fn excerpt(text: &str) -> String {
    // The margin leaves room for the note, which a second cut would take out again.
    text::clip_middle(text, limits::EVENT_BYTES - 64).into_owned()
}

/// Models that are known by name alone, less those that could not go on a command line.
fn named_models<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> Vec<Model> {
    let ids = names.into_iter().map(|name| name.as_ref().trim().to_owned());
    ids.filter(|id| is_plain_value(id)).map(|id| Model { id, efforts: Vec::new() }).collect()
}

/// Reads a time as products write it, in RFC 3339.
fn parse_time(text: &str) -> Option<Timestamp> {
    text.parse::<jiff::Timestamp>().ok()?.as_millisecond().try_into().ok().map(Timestamp)
}

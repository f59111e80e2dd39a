//! Finds a product's driver, and answers for all drivers behind the ports.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::{Arc, LazyLock},
};

use async_trait::async_trait;
use laneway_core::{
    Authority, Failure, FailureKind, ProductId,
    base::text,
    model::{Account, Outcome, Product, Protocol, QuotaReading, Sandbox, Traits, Turn, Vars},
    ports::{
        Products,
        driver::{Driver, GatewayCheck, Launch, Link, ProductEnv, Worker},
    },
    view::{Model, ProductStatus},
};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{BUILT_IN, endpoint_vars, locate};
use crate::{config::Node, os_sandbox::OsSandbox};

/// A built-in driver, and the products that it speaks to.
pub(super) struct BuiltIn {
    /// The name in a product's [`Protocol`]. Keepers and relays are sent it, so it must never change.
    pub name: &'static str,
    pub driver: &'static dyn Driver,
    /// The products that Laneway knows without being told, from a protocol with that name and no settings.
    pub products: fn(Protocol) -> Vec<Product>,
    /// Reads an entry of the config's `products` into a protocol's settings, if the entry is for this driver.
    pub parse_settings: fn(&Node) -> Option<Value>,
    /// A product's id and the files of its login, as `guards/known_paths.rs` writes paths. No other job may read them.
    pub logins: &'static [(&'static str, &'static str)],
    /// Whether the Cargo feature of the driver's name is on, or it has none.
    pub is_compiled: bool,
}

impl BuiltIn {
    /// A driver with no products yet.
    pub const fn new(name: &'static str, driver: &'static dyn Driver) -> Self {
        Self { name, driver, products: |_| vec![], parse_settings: |_| None, logins: &[], is_compiled: true }
    }

    fn of(product: &Product) -> Option<&'static Self> {
        BUILT_IN.iter().find(|it| it.name == product.protocol.driver)
    }
}

/// Every driver: the built-in ones by their names, and an embedder's by their products' ids.
#[derive(derive_more::Constructor)]
pub struct Drivers {
    /// Confined workers are kept from writing here.
    home: PathBuf,
    custom: BTreeMap<ProductId, Arc<dyn Driver>>,
}

impl Drivers {
    /// A new `product` with its driver's traits, and the default settings that follow from those.
    pub(crate) fn with_defaults(&self, product: Product) -> Product {
        let traits = self.traits(&product);
        // The packets of a product without tools should not ask it for files.
        let authority = if traits.has_tools { product.authority } else { Authority::ReadOnly };
        Product { authority, max_concurrent: traits.max_concurrent, traits, ..product }
    }

    /// The product to run for another machine that calls it `theirs`. That is `ours` of the same id, unless ours is
    /// built in and theirs is of a kind that only a config describes.
    pub fn local_product(&self, theirs: &Product, ours: Option<&Product>) -> Product {
        let is_described =
            BuiltIn::of(theirs).is_some_and(|it| (it.products)(Protocol::named(it.name)).is_empty());
        match ours {
            Some(ours) if !(ours.is_built_in && is_described) => ours.clone(),
            _ => {
                let product = Product { id: theirs.id.local(), ..theirs.clone() };
                Product { traits: self.traits(&product), ..product }
            }
        }
    }

    fn of(&self, product: &Product) -> &dyn Driver {
        match BuiltIn::of(product) {
            Some(built_in) => built_in.driver,
            None => self.custom.get(&product.id).map_or(&NoDriver, Arc::as_ref),
        }
    }

    /// The driver of `product`, unless that takes no jobs.
    fn usable(&self, product: &Product) -> Result<&dyn Driver, Failure> {
        let id = &product.id;
        let disabled = |section| {
            let message = format!("this product is switched off; set `{section}.{id}.enabled` to true");
            Failure::new(FailureKind::Disabled, message)
        };
        match product.protocol.mistakes() {
            Some(mistakes) if mistakes.is_empty() => Err(disabled("products")),
            Some(mistakes) => {
                let message = format!("the description of {id} needs fixing: {}", text::listed(mistakes));
                Err(Failure::new(FailureKind::Config, message))
            }
            None if !product.enabled => Err(disabled("workers")),
            None if BuiltIn::of(product).is_some_and(|it| !it.is_compiled) => Err(no_driver(product)),
            None => Ok(self.of(product)),
        }
    }

    fn product_env<'a>(&'a self, product: &'a Product, env: &'a Vars) -> ProductEnv<'a> {
        ProductEnv { product, env, home: &self.home }
    }
}

/// What a keeper needs: the workers and the traits of every product.
impl Driver for Drivers {
    fn worker(&self, launch: &Launch) -> Box<dyn Worker> {
        match self.usable(&launch.product) {
            Ok(driver) => {
                let mut launch = launch.clone();
                launch.home.clone_from(&self.home);
                driver.worker(&launch)
            }
            Err(failure) => Box::new(UnusableWorker(failure)),
        }
    }

    fn traits(&self, product: &Product) -> Traits {
        Traits { all_vendors: endpoint_vars::ALL, ..self.of(product).traits(product) }
    }
}

#[async_trait]
impl Products for Drivers {
    fn locate(&self, product: &Product, env: &Vars) -> Result<Option<PathBuf>, Failure> {
        self.usable(product)?;
        product.traits.bin.is_some().then(|| locate::program(product, env)).transpose()
    }

    async fn check(&self, product: &Product, env: &Vars) -> ProductStatus {
        let mut status = ProductStatus::unknown(product.id.clone());
        let examined = async {
            status.path = self.locate(product, env)?;
            let uses_os_sandbox = BuiltIn::of(product).is_some() && product.traits.sandbox == Sandbox::Os;
            status.confined = uses_os_sandbox && OsSandbox::is_available();
            self.of(product).fill_status(self.product_env(product, env), &mut status).await
        };
        if let Err(failure) = examined.await {
            status.problems.push(failure.message);
        }
        status
    }

    async fn models(&self, product: &Product, env: &Vars) -> Result<Vec<Model>, Failure> {
        self.usable(product)?.models(self.product_env(product, env)).await
    }

    async fn terminal_args(&self, product: &Product, env: &Vars, cwd: &Path) -> Result<Vec<String>, Failure> {
        self.usable(product)?.terminal_args(self.product_env(product, env), cwd).await
    }

    fn check_gateway(&self, start: GatewayCheck<'_>) -> Result<(), Failure> {
        self.of(start.product).check_gateway(start)
    }

    fn account(&self, product: &Product, env: &Vars) -> Account {
        self.of(product).account(env)
    }

    fn quota(&self, product: &Product, env: &Vars) -> Option<QuotaReading> {
        self.of(product).quota(env)
    }
}

/// The built-in drivers alone, for asking about traits.
pub(crate) static BUILT_IN_DRIVERS: Drivers = Drivers { home: PathBuf::new(), custom: BTreeMap::new() };

/// The products that Laneway knows without being told, with default settings.
pub fn built_in_products() -> &'static [Product] {
    static ALL: LazyLock<Vec<Product>> = LazyLock::new(|| {
        let products = BUILT_IN.iter().flat_map(|it| (it.products)(Protocol::named(it.name)));
        products.map(|product| BUILT_IN_DRIVERS.with_defaults(product)).collect()
    });
    &ALL
}

/// Gives `product` the protocol that its entry in the config describes. The first driver that takes the entry has it.
pub(crate) fn with_configured_protocol(entry: &Node, product: Product) -> Product {
    let protocol =
        |it: &BuiltIn| Some(Protocol { settings: (it.parse_settings)(entry)?, driver: it.name.into() });
    let Some(protocol) = BUILT_IN.iter().find_map(protocol) else { return product };
    BUILT_IN_DRIVERS.with_defaults(Product { protocol, ..product })
}

/// The settings in `product`'s protocol, as its driver wrote them.
pub(super) fn settings_of<T: DeserializeOwned>(product: &Product) -> Result<T, Failure> {
    T::deserialize(&product.protocol.settings).map_err(|error| {
        let message = format!("the description of {} cannot be read: {error}", product.id);
        Failure::new(FailureKind::Config, message)
    })
}

/// Stands in for a driver that this program does not have.
pub(super) struct NoDriver;

impl Driver for NoDriver {
    fn worker(&self, launch: &Launch) -> Box<dyn Worker> {
        Box::new(UnusableWorker(no_driver(&launch.product)))
    }
}

fn no_driver(product: &Product) -> Failure {
    let needed = match BuiltIn::of(product) {
        Some(BuiltIn { name, .. }) => format!("a Laneway that is built with the Cargo feature `{name}`"),
        None => "the driver of the program that embeds Laneway".into(),
    };
    Failure::new(FailureKind::Config, format!("{} needs {needed}", product.id))
}

/// The worker of a product that takes no jobs.
struct UnusableWorker(Failure);

#[async_trait]
impl Worker for UnusableWorker {
    async fn prepare(&mut self, _: &Turn, _: &dyn Link) -> Result<(), Failure> {
        Err(self.0.clone())
    }

    async fn run(&mut self, _: &Turn, _: &dyn Link) -> Outcome {
        self.0.clone().into()
    }
}

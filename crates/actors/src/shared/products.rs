//! What the lanes of one product have in common: its program and models, and the login and the plan of each account.

use std::{
    collections::{HashMap, hash_map},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use laneway_core::{
    Failure, ProductId, StoreResult, Timestamp,
    model::{
        Account, Config, Environment, Ladder, Lane, Product, QuotaReading, Routing, Stall, StallRetryCause,
        Tier, TierFacts, Vars, environment::endpoints,
    },
    ports::{Clock, Products, driver::GatewayCheck},
    records::Records,
    view::Model,
};
use parking_lot::Mutex;

use crate::shared::CurrentConfig;

/// How long a product is taken to be signed out once it has said so.
const SIGNED_OUT_FOR: Duration = Duration::from_mins(1);
/// How long a list of models is reused.
const MODELS_AGE: Duration = Duration::from_mins(10);

pub(crate) struct ProductStates {
    pub port: Arc<dyn Products>,
    records: Records,
    clock: Arc<dyn Clock>,
    states: Mutex<HashMap<ProductId, ProductState>>,
}

#[derive(Default)]
struct ProductState {
    /// The stalls, by the account's profile, since signing in changes its payer.
    stalls: HashMap<String, Stall>,
    /// The readings of the plan, by the account's payer.
    readings: HashMap<String, Option<QuotaReading>>,
    models: Option<CachedModels>,
    /// Whether the product said that it is signed out, and when.
    signed_out: Option<(bool, Timestamp)>,
}

struct CachedModels {
    at: Timestamp,
    /// Under other settings the product may be another program, or another server.
    settings: Product,
    models: Vec<Model>,
}

impl ProductStates {
    pub fn new(port: Arc<dyn Products>, records: Records, clock: Arc<dyn Clock>) -> Self {
        Self { port, records, clock, states: Mutex::default() }
    }

    /// The product's program, as a client with `env` would find it.
    pub fn locate(&self, product: &Product, env: &Vars) -> Result<Option<PathBuf>, Failure> {
        self.port.locate(product, &env.for_product(product))
    }

    /// The products on offer to a client with `env`: those that are installed, or that the config asks for.
    pub fn offered<'a>(&self, config: &'a Config, env: &Vars) -> Vec<&'a Product> {
        let is_wanted = |product| config.mentions_product(product) || self.locate(product, env).is_ok();
        config.products.iter().filter(|product| product.enabled && is_wanted(product)).collect()
    }

    /// The lanes that are declared, and the default lanes of the products on offer.
    pub fn offered_lanes<'a>(&self, config: &'a Config, env: &Vars) -> Vec<&'a Lane> {
        let products = self.offered(config, env);
        let (declared, defaults) = config.lanes.split_at(config.declared_lanes().len());
        let is_offered = |lane: &&Lane| products.iter().any(|product| product.id == lane.product);
        declared.iter().chain(defaults.iter().filter(is_offered)).collect()
    }

    pub fn stall(&self, product: &ProductId, account: &Account) -> Option<Stall> {
        self.with(product, |state| state.stalls.get(&account.profile).cloned())
    }

    pub fn set_stall(&self, product: &ProductId, account: &Account, failure: &Failure) {
        self.with(product, |state| {
            let stall = Stall::after(state.stalls.get(&account.profile), failure.clone(), self.clock.now());
            state.stalls.insert(account.profile.clone(), stall);
        });
    }

    /// Lets the next job try a stalled product at once, if `cause` allows. Says whether it will.
    pub fn allow_stall_retry(&self, product: &ProductId, cause: StallRetryCause) -> bool {
        let retry = |any, stall: &mut Stall| stall.retry_now(cause, self.clock.now()) || any;
        self.with(product, |state| state.stalls.values_mut().fold(false, retry))
    }

    /// Lets the stalled products of `tiers` be tried again, if `cause` allows.
    pub fn allow_retries_on<'a>(&self, tiers: impl IntoIterator<Item = &'a Tier>, cause: StallRetryCause) {
        for product in tiers.into_iter().filter_map(|tier| tier.route.product()) {
            self.allow_stall_retry(product, cause);
        }
    }

    /// Says whether the product was stalled.
    pub fn clear_stall(&self, product: &ProductId, account: &Account) -> bool {
        self.with(product, |state| state.stalls.remove(&account.profile).is_some())
    }

    /// The account of a worker with `env`, and what is known of its plan, from the product's own files too.
    pub fn account(&self, product: &Product, env: &Vars) -> StoreResult<(Account, Option<QuotaReading>)> {
        let account = self.port.account(product, env);
        let reading = self.merge_reading(&product.id, &account, self.port.quota(product, env))?;
        Ok((account, reading))
    }

    /// All that is known of an account's plan, once `news` is taken in.
    pub fn merge_reading(
        &self,
        product: &ProductId,
        account: &Account,
        news: Option<QuotaReading>,
    ) -> StoreResult<Option<QuotaReading>> {
        self.with(product, |state| {
            let known = match state.readings.entry(account.payer.clone()) {
                hash_map::Entry::Occupied(known) => known.into_mut(),
                hash_map::Entry::Vacant(place) => place.insert(self.records.reading(product, account)?),
            };
            if let Some(news) = news {
                let known = known.get_or_insert_with(|| QuotaReading::empty(Timestamp(0)));
                known.merge(QuotaReading { models: Vec::new(), ..news }, self.clock.now());
            }
            Ok(known.clone())
        })
    }

    /// The tiers of `routing` as they stand now. `can_use_host` says whether there can be subagents.
    pub fn ladder(&self, file: &CurrentConfig, routing: &Routing, can_use_host: bool) -> StoreResult<Ladder> {
        let (health, now) = (self.records.health()?, self.clock.now());
        let is_gated = file.last_valid().is_ok_and(|config| config.hold_at_percent.is_some());
        let with_condition = |tier: &Tier| {
            let product = tier.route.product();
            let account =
                product.and_then(|product| routing.accounts.get(product)).cloned().unwrap_or_default();
            let reading = product.filter(|_| is_gated).map(|it| self.merge_reading(it, &account, None));
            let facts = TierFacts {
                unavailable: routing.unavailable.get(&tier.id).cloned(),
                stall: product.and_then(|product| self.stall(product, &account)),
                reading: reading.transpose()?.flatten().map(|it| it.adding_models(&tier.route.model)),
            };
            Ok((tier.clone(), health.condition_of(tier, facts, now)))
        };
        let tiers = routing.tiers.iter().map(with_condition).collect::<StoreResult<_>>()?;
        Ok(Ladder { tiers, can_use_host })
    }

    /// Asking a product takes a while, so a good answer is remembered for as long as the daemon runs, and a bad one
    /// for a minute.
    pub async fn is_signed_out(&self, product: &Product, env: &Vars) -> bool {
        if let Some(known) = self.known_signed_out(&product.id) {
            return known;
        }
        let is_out = self.port.check(product, &env.for_product(product)).await.signed_in == Some(false);
        self.with(&product.id, |state| state.signed_out = Some((is_out, self.clock.now())));
        is_out
    }

    pub fn known_signed_out(&self, product: &ProductId) -> Option<bool> {
        let (is_out, at) = self.with(product, |state| state.signed_out)?;
        (!is_out || self.clock.now().since(at) < SIGNED_OUT_FOR).then_some(is_out)
    }

    /// The models that a product offers. A recent list is reused, unless `fresh` is set.
    pub async fn models(&self, product: &Product, env: &Vars, fresh: bool) -> Result<Vec<Model>, Failure> {
        let is_good = |it: &&CachedModels| {
            !fresh && self.clock.now().since(it.at) < MODELS_AGE && it.settings == *product
        };
        let known =
            self.with(&product.id, |state| Some(state.models.as_ref().filter(is_good)?.models.clone()));
        if let Some(models) = known {
            return Ok(models);
        }
        let models = self.port.models(product, &self.inspection_env(product, env)?.0).await?;
        let cached = CachedModels { at: self.clock.now(), settings: product.clone(), models: models.clone() };
        self.with(&product.id, |state| state.models = Some(cached));
        Ok(models)
    }

    /// The environment in which to start `product` for a look at it, and the failure of a job that would lack a key
    /// and its address. It fails if even a look would send a login to a gateway.
    pub fn inspection_env(&self, product: &Product, host: &Vars) -> Result<(Vars, Option<Failure>), Failure> {
        let (env, withheld) =
            (host.for_product(product), Environment::split(host, product, &[]).0.withheld_api_vars(product));
        let lacking = endpoints::check_paired(product, &env, &withheld).err();
        if lacking.is_none() {
            self.port.check_gateway(GatewayCheck { product, env: &env, withheld: &withheld, cwd: None })?;
        }
        Ok((env, lacking))
    }

    fn with<T>(&self, product: &ProductId, action: impl FnOnce(&mut ProductState) -> T) -> T {
        action(self.states.lock().entry(product.clone()).or_default())
    }
}

//! Lanes and products: what there is, what state it is in, and changes to it.

use std::{collections::HashMap, path::PathBuf, sync::Arc, time::Duration};

use futures_util::future::join_all;
use laneway_core::{
    Error, Failure, FailureKind, LaneId,
    model::{
        config::{Config, Lane, Product},
        environment::{Environment, Vars, endpoints},
    },
    view::{LaneState, LaneView, Model, ProductStatus, QuotaView},
};

use super::Supervisor;
use crate::{blocking, lane, now};

impl Supervisor {
    /// The config as it is now. While the file stays the same, so does the `Arc`.
    pub fn config(&self) -> Result<Arc<Config>, Error> {
        Ok(self.context.config()?)
    }

    /// The products on offer to a host with `env`: those that are installed, or that the config asks for.
    pub fn offered_products<'a>(&self, config: &'a Config, env: &Vars) -> Vec<&'a Product> {
        let is_wanted = |product| config.asks_for(product) || self.locate_product(product, env).is_ok();
        config.products.iter().filter(|product| product.enabled && is_wanted(product)).collect()
    }

    /// The lanes on offer to a host with `env`: those that are declared, and the default lanes of its products.
    pub fn offered_lanes<'a>(&self, config: &'a Config, env: &Vars) -> Vec<&'a Lane> {
        let products = self.offered_products(config, env);
        let (declared, defaults) = config.lanes.split_at(config.declared_lanes().len());
        let is_offered = |lane: &&Lane| products.iter().any(|product| product.id == lane.product);
        declared.iter().chain(defaults.iter().filter(is_offered)).collect()
    }

    /// Those lanes, with their state.
    pub async fn lanes(&self, env: &Vars) -> Result<Vec<LaneView>, Error> {
        let (config, records) = (self.config()?, &self.context.records);
        let (this, env, mut views) = (self.clone(), env.clone(), Vec::new());
        // A directory on `PATH` can be slow to answer, and a page asks again after every change.
        let located = blocking(move || {
            let mut programs = HashMap::new();
            let with_program = |lane: &Lane| {
                let program =
                    programs.entry(lane.product.clone()).or_insert_with(|| this.locate(&config, lane, &env));
                (lane.clone(), program.clone(), this.stall_of(&config, lane, &env))
            };
            Ok(this.offered_lanes(&config, &env).into_iter().map(with_program).collect::<Vec<_>>())
        });
        for (lane, program, stall) in located.await? {
            // Those two are seen afresh, in looking for the program.
            let stall = stall.filter(|failure| {
                lane.product.machine().is_some()
                    || !matches!(failure.kind, FailureKind::CliMissing | FailureKind::Disabled)
            });
            let obstacle = match lane::health(&self.context, &lane.id).await {
                Err(error) => Some((LaneState::Degraded, error.to_string())),
                Ok(()) => stall.map(|failure| (LaneState::from(&failure), failure.message)),
            };
            let (last, unfinished) =
                (records.last_started(&lane.id)?, records.live_ids(Some(&lane.id))?.len());
            views.push(LaneView::new(&lane, last, unfinished, program, obstacle));
        }
        Ok(views)
    }

    fn stall_of(&self, config: &Config, lane: &Lane, env: &Vars) -> Option<Failure> {
        let product = config.product_in(&lane.id, &lane.product)?;
        let account = self.context.ports.products.account(product, &env.for_product(product));
        self.context.products.stall(&product.id, &account).map(|(failure, _)| failure)
    }

    /// Whether each product on offer is installed, signed in and confined.
    pub async fn doctor(&self, env: &Vars) -> Result<Vec<ProductStatus>, Error> {
        let config = self.config()?;
        let check = async |product: &Product| {
            let (mut product_status, failure) = match self.probe_env(product, env) {
                Ok((env, failure)) => (self.context.ports.products.check(product, &env).await, failure),
                Err(failure) => (ProductStatus::unknown(product.id.clone()), Some(failure)),
            };
            product_status.problems.extend(failure.map(|failure| failure.message));
            if product_status.is_ready() {
                self.context.products.retry_now(&product.id, Duration::ZERO);
            }
            product_status
        };
        let product_statuses = join_all(self.shown_products(&config, env).map(check)).await;
        lane::wake_parked(&self.context).await;
        Ok(product_statuses)
    }

    /// The models that a product offers. A list from the last ten minutes is reused, unless `fresh` is set.
    pub async fn models(&self, product: &Product, env: &Vars, fresh: bool) -> Result<Vec<Model>, Error> {
        if let Some(models) = self.context.products.models(product).filter(|_| !fresh) {
            return Ok(models);
        }
        let models = self.context.ports.products.models(product, &self.probe_env(product, env)?.0).await?;
        self.context.products.set_models(product, &models);
        Ok(models)
    }

    /// The environment in which to start `product` for a look at it, and the failure of a job that would lack a key
    /// and its address. It fails if even a look would send a login to a gateway.
    fn probe_env(&self, product: &Product, host: &Vars) -> Result<(Vars, Option<Failure>), Failure> {
        let (env, withheld) =
            (host.for_product(product), Environment::split(host, product, &[]).0.withheld_from(product));
        let lacking = endpoints::check(product, &env, &withheld).err();
        if lacking.is_none() {
            self.context.ports.products.check_gateway(product, &env, &withheld, None)?;
        }
        Ok((env, lacking))
    }

    /// The plan of each product's account, and of each lane that sets variables of its own, as last read.
    pub fn quota(&self, env: &Vars) -> Result<Vec<QuotaView>, Error> {
        let config = self.config()?;
        let view = |(lane, product): (Option<&LaneId>, &Product)| {
            let (_, reading) = self.context.plan(product, &env.for_product(product))?;
            Ok(QuotaView::new(product.id.clone(), lane.cloned(), reading, now()))
        };
        let lanes = config.lane_products().map(|(lane, product)| (Some(lane), product));
        self.shown_products(&config, env).map(|product| (None, product)).chain(lanes).map(view).collect()
    }

    /// Reports also show Claude Code and Codex while they are missing, to say how to get started.
    fn shown_products<'a>(&self, config: &'a Config, env: &Vars) -> impl Iterator<Item = &'a Product> {
        let offered = self.offered_products(config, env);
        config.products.iter().filter(move |product| {
            (product.traits.is_primary && product.enabled) || offered.contains(product)
        })
    }

    pub(super) fn locate(
        &self,
        config: &Config,
        lane: &Lane,
        env: &Vars,
    ) -> Result<Option<PathBuf>, Failure> {
        config.product(&lane.product).map_or(Ok(None), |product| self.locate_product(product, env))
    }

    pub(super) fn locate_product(&self, product: &Product, env: &Vars) -> Result<Option<PathBuf>, Failure> {
        self.context.ports.products.locate(product, &env.for_product(product))
    }
}

//! Lanes and products: what there is, what state it is in, and changes to it.

use std::{collections::HashMap, sync::Arc};

use futures_util::future::join_all;
use laneway_core::{
    Failure, LaneId, Result, Status,
    api::*,
    base::LaneAddress,
    model::{Config, Lane, LaneChange, LaneEdit, Product, Stall, StallRetryCause},
    view::Filter,
    view::{LaneState, LaneView, ModelList, ProductStatus, QuotaView},
};

use super::{Call, Handler, ReadHandler};
use crate::{blocking, config_editor::ConfigEdit};

impl Handler for SaveLane {
    async fn handle(self, call: &Call) -> Result<()> {
        call.edit_config(ConfigEdit::Lane(self.into())).await.map(drop)
    }
}

impl Handler for ListLanes {
    async fn handle(self, call: &Call) -> Result<Vec<LaneView>> {
        let (config, shared, env) = (call.config()?, Arc::clone(&call.shared), Arc::clone(&call.origin.env));
        // A directory on `PATH` can be slow to answer, and a page asks again after every change.
        let located = blocking(move || {
            let (products, mut programs) = (&shared.products, HashMap::new());
            let with_program = |lane: &Lane| {
                let product = config.product(&lane.product);
                let locate = || product.map_or(Ok(None), |product| products.locate(product, &env));
                let program = programs.entry(lane.product.clone()).or_insert_with(locate).clone();
                let stall = config.product_in(&lane.id, &lane.product).and_then(|product| {
                    products.stall(&product.id, &products.port.account(product, &env.for_product(product)))
                });
                (lane.clone(), program, stall.filter(|stall| !stall.ends_if_program_found(&lane.product)))
            };
            Ok(products.offered_lanes(&config, &env).into_iter().map(with_program).collect::<Vec<_>>())
        });
        let (records, mut views) = (&call.shared.records, Vec::new());
        let located = located.await?;
        let running = Filter { status: Some(Status::Running), limit: usize::MAX, ..Filter::default() };
        let (side_jobs, running_jobs) = (records.live_side_jobs()?, records.jobs(&running)?);
        for (lane, program, stall) in located {
            let obstacle = match call.shared.lanes.health(&LaneAddress::Configured(lane.id.clone())).await {
                Err(error) => Some((LaneState::Degraded, error.to_string())),
                Ok(()) => stall.map(|Stall { failure, .. }| (LaneState::from(&failure), failure.message)),
            };
            let (last, own) = (records.last_started(&lane.id)?, records.live_ids(Some(&lane.id))?);
            let beside = side_jobs.iter().filter(|job| job.spec().lane == lane.id);
            let running: Vec<_> = running_jobs.iter().filter(|job| job.spec().lane == lane.id).collect();
            let is_hidden = running.iter().copied().chain(&last).any(|job| !call.may_read(job));
            let running: Vec<_> = running.iter().map(|job| job.id).collect();
            let unfinished = (own.len() + beside.count(), &running[..]);
            let mut view = LaneView::new(&lane, last, unfinished, program, obstacle);
            if is_hidden {
                (view.running, view.last_job_id, view.session_id, view.cwd, view.last_model) =
                    Default::default();
            }
            views.push(view);
        }
        Ok(views)
    }
}

impl Handler for RemoveLane {
    async fn handle(self, call: &Call) -> Result<()> {
        let edit = LaneEdit { lane: self.lane, change: LaneChange::Remove, fields: Vec::new() };
        call.edit_config(ConfigEdit::Lane(edit)).await.map(drop)
    }
}

impl Handler for ListModels {
    async fn handle(self, call: &Call) -> Result<Vec<ModelList>> {
        let (config, products, env) = (call.config()?, &call.shared.products, &call.origin.env);
        let wanted = match &self.product {
            Some(name) => vec![config.find_product(name)?],
            None => config.products.iter().filter(|product| products.locate(product, env).is_ok()).collect(),
        };
        let list = async |product: &Product| {
            let found = products.models(product, env, self.fresh).await;
            let error = found.as_ref().err().map(Failure::to_string);
            ModelList { product: product.id.clone(), error, models: found.unwrap_or_default() }
        };
        Ok(join_all(wanted.into_iter().map(list)).await)
    }
}

impl Handler for Doctor {
    async fn handle(self, call: &Call) -> Result<Vec<ProductStatus>> {
        let (config, products) = (call.config()?, &call.shared.products);
        let check = async |product: &Product| {
            let (mut status, failure) = match products.inspection_env(product, &call.origin.env) {
                Ok((env, failure)) => (products.port.check(product, &env).await, failure),
                Err(failure) => (ProductStatus::unknown(product.id.clone()), Some(failure)),
            };
            status.problems.extend(failure.map(|failure| failure.message));
            if status.is_ready() {
                products.allow_stall_retry(&product.id, StallRetryCause::Asked);
            }
            status
        };
        let statuses = join_all(call.shown_products(&config).into_iter().map(check)).await;
        call.shared.lanes.wake_parked().await;
        Ok(statuses)
    }
}

impl ReadHandler for GetQuota {
    fn answer(self, call: &Call) -> Result<Vec<QuotaView>> {
        let (config, products, env) = (call.config()?, &call.shared.products, &call.origin.env);
        let view = |(lane, product): (Option<&LaneId>, &Product)| {
            let (_, reading) = products.account(product, &env.for_product(product))?;
            Ok(QuotaView::new(product.id.clone(), lane.cloned(), reading, call.shared.clock.now()))
        };
        let lanes = config.lane_products.iter().map(|(lane, product)| (Some(lane), product));
        let products = call.shown_products(&config).into_iter().map(|product| (None, product));
        products.chain(lanes).map(view).collect()
    }
}

impl Call {
    /// Gives the id of the lane or tier that `edit` is about.
    pub(super) async fn edit_config(&self, edit: ConfigEdit) -> Result<String> {
        self.shared.config_editor.edit(&self.origin, self.fingerprint(&self.request_id()), edit).await
    }

    /// Reports also show the usual products while they are missing, to say how to get started.
    fn shown_products<'a>(&self, config: &'a Config) -> Vec<&'a Product> {
        let offered = self.shared.products.offered(config, &self.origin.env);
        let is_usual = |product: &Product| product.enabled && product.traits.is_always_listed;
        config.products.iter().filter(|product| is_usual(product) || offered.contains(product)).collect()
    }
}

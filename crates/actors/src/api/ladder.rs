//! The ladder: looking at it, changing it, and testing its tiers.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use laneway_core::{
    Error, Job, LaneId, ProductId, Status,
    base::text::one_line,
    model::{
        config::{Config, Product},
        ladder::{HealthUpdate, Ladder, Route, RouteChoice, RouteRequest, RouteTarget, Tier},
        origin::Origin,
        quota::Account,
        task::Task,
    },
    view::{JobView, ModelList, Probe, TierView},
};

use super::{Supervisor, submit::Purpose};
use crate::{ladder, lane, now};

/// The tiers that a caller can route among, and why some cannot be reached, by their ids.
pub(super) struct Reach {
    pub tiers: Vec<Tier>,
    pub unavailable: BTreeMap<String, String>,
    pub accounts: BTreeMap<ProductId, Account>,
    pub ladder: Ladder,
}

impl Supervisor {
    /// The ladder of the caller's directory.
    pub async fn tiers(&self, origin: &Origin) -> Result<Vec<TierView>, Error> {
        let health = self.context.records.health()?;
        let view = |(index, (tier, condition)): (usize, (Tier, _))| TierView {
            position: index + 1,
            pin: health.pins.get(&tier.route.to_string()).cloned(),
            tier,
            condition,
        };
        Ok(self
            .reach(origin, &*self.config()?)
            .await?
            .ladder
            .tiers
            .into_iter()
            .enumerate()
            .map(view)
            .collect())
    }

    /// Where a task would go, and why. It costs nothing.
    pub async fn dry_run(&self, origin: &Origin, wish: &RouteRequest) -> Result<RouteChoice, Error> {
        Task { wish: Some(wish.clone()), ..Task::new("a dry run") }.check()?;
        self.reach(origin, &*self.config()?).await?.ladder.choose(wish)
    }

    /// Lifts the mark or the cool-down of one tier, or of all, without testing them.
    pub async fn clear_tiers(&self, origin: &Origin, id: Option<&str>) -> Result<(), Error> {
        let ladder = self.reach(origin, &*self.config()?).await?.ladder;
        let tiers =
            id.map_or(Ok(ladder.tiers.iter().collect()), |id| ladder.find(id).map(|tier| vec![tier]))?;
        self.retry_now(tiers.iter().map(|(tier, _)| tier), Duration::ZERO);
        let findings: Vec<_> =
            tiers.into_iter().map(|(tier, _)| (tier.route.clone(), HealthUpdate::Cleared)).collect();
        ladder::learn(&self.context, &findings).await?;
        lane::wake_live(&self.context, LaneId::is_child).await;
        Ok(())
    }

    /// The models of every product that is installed. It asks no model.
    pub async fn scan(&self, origin: &Origin) -> Result<Vec<ModelList>, Error> {
        self.model_lists(origin, None, true).await
    }

    /// The same for the product called `only`, or for all, from the cache unless `fresh` is set.
    pub async fn model_lists(
        &self,
        origin: &Origin,
        only: Option<&str>,
        fresh: bool,
    ) -> Result<Vec<ModelList>, Error> {
        let config = self.config()?;
        let only = only.map(|name| config.find_product(name)).transpose()?;
        let is_wanted = |product: &&Product| {
            only.map_or_else(
                || self.locate_product(product, &origin.env).is_ok(),
                |only| only.id == product.id,
            )
        };
        let installed = config.products.iter().filter(is_wanted);
        let scan = async |product: &Product| {
            let found = self.models(product, &origin.env, fresh).await;
            ModelList {
                product: product.id.clone(),
                error: found.as_ref().err().map(Error::to_string),
                models: found.unwrap_or_default(),
            }
        };
        Ok(futures_util::future::join_all(installed.map(scan)).await)
    }

    /// Makes one real call of a tier. An answer lifts its mark.
    pub async fn retry_tier(&self, origin: &Origin, id: &str, request_id: &str) -> Result<Probe, Error> {
        let route = self.reach(origin, &*self.config()?).await?.ladder.find(id)?.0.route.clone();
        self.probe(origin, route, request_id).await
    }

    /// Makes one real call for each effort of `model`, or else for each product's tier. A route that has passed
    /// is not called again, unless `force` is set. It stops at a call that the quota gate holds back.
    pub async fn pin(
        &self,
        origin: &Origin,
        model: Option<&str>,
        force: bool,
        request_id: &str,
    ) -> Result<Vec<Probe>, Error> {
        self.pin_routes(origin, self.routes_to_pin(origin, None, model).await?, force, request_id).await
    }

    /// Does what [`Self::pin`] does, for exactly these routes.
    pub async fn pin_routes(
        &self,
        origin: &Origin,
        routes: Vec<Route>,
        force: bool,
        request_id: &str,
    ) -> Result<Vec<Probe>, Error> {
        let mut probes = Vec::<Probe>::new();
        for route in routes {
            let name = route.to_string();
            match self.context.records.health()?.pins.remove(&name) {
                _ if probes.iter().any(|probe| probe.route == name) => {}
                Some(pin) if pin.ok && !force => {
                    probes.push(Probe { route: name, job: None, ok: Some(true), text: pin.text })
                }
                _ => probes.push(self.probe(origin, route, request_id).await?),
            }
            if probes.last().is_some_and(|probe| probe.ok.is_none()) {
                break;
            }
        }
        Ok(probes)
    }

    /// The routes that [`Self::pin`] calls, or with `only` those of the product of that name.
    pub async fn routes_to_pin(
        &self,
        origin: &Origin,
        only: Option<&str>,
        model: Option<&str>,
    ) -> Result<Vec<Route>, Error> {
        let config = self.config()?;
        let only = only.map(|name| config.find_product(name)).transpose()?;
        let is_wanted = |id: &ProductId| only.is_none_or(|only| only.id == *id);
        let Some(name) = model else {
            let tiers = self
                .ladder_at(origin, &config)
                .1
                .iter()
                .filter(|tier| tier.enabled && tier.route.product().is_some_and(is_wanted));
            return Ok(tiers.map(|tier| tier.route.clone()).collect());
        };
        for product in config.products.iter().filter(|product| is_wanted(&product.id)) {
            let models = self.models(product, &origin.env, false).await.unwrap_or_default();
            if let Some(model) = models.into_iter().find(|model| model.id == name) {
                let route = |effort| Route {
                    target: RouteTarget::Product(product.id.clone()),
                    model: Some(model.id.clone()),
                    effort,
                };
                let efforts =
                    model.efforts.iter().cloned().map(Some).chain(model.efforts.is_empty().then_some(None));
                return Ok(efforts.map(route).collect());
            }
        }
        Err(Error::Usage(format!("no product offers a model `{name}`; `scan` lists those that there are")))
    }

    async fn probe(&self, origin: &Origin, route: Route, request_id: &str) -> Result<Probe, Error> {
        let name = route.to_string();
        if route.product().is_none() && origin.caller.session().is_none() {
            return Err(Error::Usage(format!(
                "{name} runs inside DSH; retry it there with supa_models, or clear it"
            )));
        }
        let task = Task {
            request_id: Some(format!("{request_id} {name}")),
            foreground: true,
            ..Task::new("Reply with the word ok.")
        };
        let id = self.admit(origin, task, Purpose::Probe(Tier::unlisted("probe", route))).await?.id;
        let has_verdict =
            |job: &Job| job.has_ended() || job.needs_person() || job.status() == Status::Waiting;
        let job = JobView::brief(&*self.until(id, has_verdict).await?, now());
        let text = job.note.or(job.last_error).or(job.result_text).unwrap_or_default();
        Ok(Probe {
            route: name,
            job: Some(id),
            ok: job.ended.then_some(job.status == Status::Completed),
            text: one_line(&text, 400),
        })
    }

    /// Lets the stalled products of `tiers` be tried again, unless they refused within the last `rest`.
    pub(super) fn retry_now<'a>(&self, tiers: impl IntoIterator<Item = &'a Tier>, rest: Duration) {
        for product in tiers.into_iter().filter_map(|tier| tier.route.product()) {
            self.context.products.retry_now(product, rest);
        }
    }

    pub(super) async fn reach(&self, origin: &Origin, config: &Config) -> Result<Reach, Error> {
        let tiers = self.ladder_at(origin, config).1.to_vec();
        let session = origin.caller.session();
        let host = session.and_then(|session| self.context.hosts.lock().get(&session.id).cloned());
        let (mut unavailable, mut accounts) = (BTreeMap::new(), BTreeMap::new());
        for tier in tiers.iter().filter(|tier| tier.enabled) {
            let reason = match (tier.route.product().and_then(|id| config.product(id)), &host) {
                (Some(product), _) => {
                    let (account, _) = self.context.plan(product, &origin.env.for_product(product))?;
                    accounts.insert(product.id.clone(), account);
                    self.locate_product(product, &origin.env).err().map(|failure| failure.message)
                }
                (None, _) if session.is_none() => Some("it runs inside DSH".to_owned()),
                // A host that is away says nothing against a tier.
                (None, Some(host)) => host.resolve(&tier.route).await.ok().flatten(),
                (None, None) => None,
            };
            unavailable.extend(reason.map(|reason| (tier.id.clone(), one_line(&reason, 200))));
        }
        let has_host = session.is_some_and(|session| !session.lacks_subagents);
        let ladder = ladder::survey(&self.context, &tiers, &unavailable, &accounts, has_host)?;
        Ok(Reach { tiers, unavailable, accounts, ladder })
    }

    /// The ladder of the nearest directory that has one, with that directory and its key in the config.
    pub(super) fn ladder_at<'a>(
        &self,
        origin: &Origin,
        config: &'a Config,
    ) -> (Option<(PathBuf, &'a str)>, &'a [Tier]) {
        let around = config.supa.workspaces.iter().filter_map(|(key, tiers)| {
            let directory =
                self.context.ports.files.directory(key.as_ref(), config.path.parent()?, &origin.env).ok()?;
            origin.cwd.starts_with(&directory).then_some((directory, key, tiers))
        });
        let nearest = around.max_by_key(|(directory, ..)| directory.components().count());
        nearest.map_or((None, &config.supa.ladder), |(directory, key, tiers)| (Some((directory, key)), tiers))
    }
}

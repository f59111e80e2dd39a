//! The ladder: looking at it, changing it, and testing its tiers.

use laneway_core::{
    Authority, Error, Job, ProductId, Result, Status,
    api::*,
    base::{Caller, LaneAddress, Session, text::one_line},
    model::{
        Config, HealthUpdate, Ladder, Origin, Route, RouteChoice, RouteRequest, RouteTarget, Routing,
        StallRetryCause, Task, Tier, TierChange, TierEdit,
    },
    view::{Model, Probe, TierView, route_stats},
};
use serde_json::json;

use super::{Call, Handler, ReadHandler, submit::SubmissionPurpose};
use crate::config_editor::ConfigEdit;

/// How far back the totals of routes go.
const COUNTED_JOBS: usize = 2000;

handlers! {
    EditTier(edit) => |call| call.edit_config(ConfigEdit::Tier(edit)).await;
}

impl Handler for ListTiers {
    async fn handle(self, call: &Call) -> Result<Vec<TierView>> {
        let (ladder, health) = (call.ladder().await?, call.shared.records.health()?);
        let view = |((tier, condition), position): ((Tier, _), _)| TierView {
            position,
            pin: health.pins.get(&tier.route.key()).cloned(),
            tier,
            condition,
        };
        Ok(ladder.tiers.into_iter().zip(1..).map(view).collect())
    }
}

impl ReadHandler for GetLadderSource {
    fn answer(self, call: &Call) -> Result<LadderSource> {
        let config = call.config()?;
        let (nearest, _) = call.shared.directories.ladder(&call.origin, &config);
        let workspaces = config.supa.own_ladders.iter().map(|(key, _)| key.clone()).collect();
        let own = nearest.is_some_and(|(directory, _)| directory == call.origin.cwd);
        Ok(LadderSource { own, workspaces })
    }
}

impl Handler for DryRun {
    async fn handle(self, call: &Call) -> Result<RouteChoice> {
        let difficulty = self.0.difficulty.or(Some(RouteRequest::DEFAULT_DIFFICULTY));
        let request = RouteRequest { difficulty, ..self.0 };
        request.check()?;
        call.ladder().await?.choose(&request)
    }
}

impl Handler for ClearTiers {
    async fn handle(self, call: &Call) -> Result<()> {
        let ladder = call.ladder().await?;
        let tiers = match &self.id {
            Some(id) => vec![&ladder.find(id)?.0],
            None => ladder.tiers.iter().map(|(tier, _)| tier).collect(),
        };
        if self.switch_on && self.id.is_some() && tiers.iter().any(|tier| !tier.enabled) {
            let edit = TierEdit::new(self.id, TierChange::Set, json!({ "enabled": true }), self.own_ladder);
            call.perform(EditTier(edit)).await?;
        }
        call.shared.products.allow_retries_on(tiers.iter().copied(), StallRetryCause::Asked);
        let updates: Vec<_> = tiers.iter().map(|tier| (tier.route.clone(), HealthUpdate::Cleared)).collect();
        call.shared.tier_health.learn(&updates).await?;
        call.shared.lanes.wake_live(LaneAddress::is_routed).await;
        Ok(())
    }
}

impl Handler for RetryTier {
    async fn handle(self, call: &Call) -> Result<Probe> {
        let route = call.ladder().await?.find(&self.id)?.0.route.clone();
        let (Caller::Page { session }, None) = (&call.origin.caller, route.product()) else {
            return call.probe(route).await;
        };
        // A tier on one of the host's own models is called as a subagent of the session that the page has open.
        let Some(id) = session.clone().filter(|id| call.shared.hosts.get(id).is_some()) else {
            let advice = format!("tier `{}` runs inside a session; open one, and retry", self.id);
            return Err(Error::Usage(advice));
        };
        let workspace = call.origin.cwd.clone();
        let session = Session { id, authority: Authority::ReadOnly, workspace, ..Session::default() };
        call.for_session(session)?.probe(route).await
    }
}

impl Handler for ProbeTiers {
    async fn handle(self, call: &Call) -> Result<Vec<Probe>> {
        let config = call.config()?;
        let only = self.product.as_ref().map(|name| config.find_product(name)).transpose()?;
        let is_wanted = |id: &ProductId| only.is_none_or(|only| only.id == *id);
        let Some(name) = &self.model else {
            let tiers = call.shared.directories.ladder(&call.origin, &config).1.iter();
            let tiers = tiers.filter(|tier| tier.enabled && tier.route.product().is_some_and(is_wanted));
            let routes = tiers.map(|tier| tier.route.clone()).collect();
            return ProbeRoutes { routes, force: self.force }.handle(call).await;
        };
        for product in config.products.iter().filter(|product| is_wanted(&product.id)) {
            let models =
                call.shared.products.models(product, &call.origin.env, false).await.unwrap_or_default();
            if let Some(Model { id, efforts }) = models.into_iter().find(|model| model.id == *name) {
                let target = RouteTarget::Product(product.id.clone());
                let route = |effort| Route { target: target.clone(), model: Some(id.clone()), effort };
                let efforts = efforts.iter().cloned().map(Some).chain(efforts.is_empty().then_some(None));
                let routes = efforts.map(route).collect();
                return ProbeRoutes { routes, force: self.force }.handle(call).await;
            }
        }
        Err(Error::Usage(format!("no product offers a model `{name}`; `scan` lists those that there are")))
    }
}

impl Handler for ProbeRoutes {
    async fn handle(self, call: &Call) -> Result<Vec<Probe>> {
        let mut probes = Vec::<Probe>::new();
        for route in self.routes {
            let name = route.to_string();
            match call.shared.records.health()?.pins.remove(&route.key()) {
                _ if probes.iter().any(|probe| probe.route == name) => {}
                Some(last) if last.ok && !self.force => {
                    probes.push(Probe { route: name, job: None, ok: Some(true), text: last.text })
                }
                _ => probes.push(call.probe(route).await?),
            }
            if probes.last().is_some_and(|probe| probe.ok.is_none()) {
                break;
            }
        }
        Ok(probes)
    }
}

impl ReadHandler for GetRouteTotals {
    fn answer(self, call: &Call) -> Result<RouteTotals> {
        let (records, now) = (&call.shared.records, call.shared.clock.now());
        let own: Vec<_> = records.children(&call.session()?.id)?.into_iter().map(|child| child.id).collect();
        let mut jobs = records.routed_jobs((!self.all_sessions).then_some(&own), COUNTED_JOBS)?;
        jobs.retain(|job| {
            call.may_read(job) && self.age.is_none_or(|age| job.input().created_at >= now.before(age))
        });
        let recent = jobs.iter().take(100).map(|job| (call.summary(job), job.tier().cloned())).collect();
        Ok(RouteTotals { routes: route_stats(&jobs), recent })
    }
}

impl Call {
    /// The ladder of the caller's directory, as it stands now.
    async fn ladder(&self) -> Result<Ladder> {
        let config = self.config()?;
        let tiers = self.shared.directories.ladder(&self.origin, &config).1;
        let routing = self.routing_among(&config, tiers, RouteRequest::default()).await?;
        Ok(self.shared.products.ladder(&self.shared.config, &routing, self.origin.caller.has_subagents())?)
    }

    /// The routing of `request` among `tiers`, with their accounts and why the caller cannot reach some of them.
    pub(super) async fn routing_among(
        &self,
        config: &Config,
        tiers: &[Tier],
        request: RouteRequest,
    ) -> Result<Routing> {
        let (products, Origin { caller, env, .. }) = (&self.shared.products, &self.origin);
        let host = caller.host_session().and_then(|session| self.shared.hosts.get(session));
        let mut routing =
            Routing { wish: request, tiers: tiers.to_vec(), rules: config.supa.rules, ..Routing::default() };
        for tier in tiers.iter().filter(|tier| tier.enabled) {
            let reason = match (tier.route.product().and_then(|id| config.product(id)), &host) {
                (Some(product), _) => {
                    let (account, _) = products.account(product, &env.for_product(product))?;
                    routing.accounts.insert(product.id.clone(), account);
                    products.locate(product, env).err().map(|failure| failure.message)
                }
                (None, _) if *caller == Caller::Person => Some("it runs inside DSH".to_owned()),
                // A host that is away says nothing against a tier.
                (None, Some(host)) => host.why_route_unusable(&tier.route).await.ok().flatten(),
                (None, None) => None,
            };
            routing.unavailable.extend(reason.map(|reason| (tier.id.clone(), one_line(&reason, 200))));
        }
        Ok(routing)
    }

    async fn probe(&self, route: Route) -> Result<Probe> {
        let name = route.to_string();
        if route.product().is_none() && self.rights.is_none() {
            let advice = format!("{name} runs inside DSH; retry it there with supa_models, or clear it");
            return Err(Error::Usage(advice));
        }
        let task = Task {
            request_id: Some(format!("{} {name}", self.request_id())),
            wish: Some(RouteRequest::default()),
            foreground: true,
            no_check: true,
            ..Task::new("Reply with the word ok.")
        };
        let id = self.submit(task, SubmissionPurpose::Probe(Tier::unlisted("probe", route))).await?.id;
        let has_verdict =
            |job: &Job| job.has_ended() || job.needs_person() || job.status() == Status::Waiting;
        let job = self.summary(&*self.until(id, has_verdict).await?);
        let text = job.note.or(job.last_error).or(job.result_text).unwrap_or_default();
        let ok = job.ended.then_some(job.status == Status::Completed);
        Ok(Probe { route: name, job: Some(id), ok, text: one_line(&text, 400) })
    }
}

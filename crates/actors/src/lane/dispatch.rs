//! Chooses the job that a lane starts next, and puts its attempt together.

use std::{
    collections::{HashMap, hash_map::Entry},
    sync::Arc,
};

use laneway_core::{
    AttemptId, Failure, FailureKind, Job, JobId, ProductId, StoreError,
    base::error::ConfigError,
    job::StartConditions,
    model::{
        child::Child,
        config::{Config, Product},
        environment::{Environment, Vars},
        quota::QuotaReading,
        turn::Turn,
        workdir::WorkdirSpec,
    },
    ports::{driver::Launch, keeper_protocol::Attempt},
    records::Batch,
    rules::{attach::AttachLock, queue::NextStart},
};

use super::{Lane, brief::Brief, child::ladder_of};
use crate::{attempt::Venue, checkouts::Claim, context::Context, now};

/// What a job's worker would start with.
struct Setup<'a> {
    product: &'a Product,
    env: Vars,
    environment: Environment,
    reading: Option<QuotaReading>,
}

/// What one pass over a queue has found out, by product and environment. A long queue has few of those.
type Surveys = HashMap<(ProductId, String), (Environment, Option<StartConditions>)>;

impl Lane {
    /// Starts the next job in the queue if one can start. Also says when to look again.
    pub(super) fn dispatch(&mut self, batch: &mut Batch) -> Result<(Option<Venue>, NextStart), StoreError> {
        let (context, now) = (Arc::clone(&self.context), now());
        let config = context.working_config();
        let (parents, mut surveys) = (self.parents()?, Surveys::new());
        self.queue
            .set_held(!self.queue.is_empty() && context.ports.files.is_held(AttachLock::Lane(&self.id)));
        let next = self.queue.next(now, |job| {
            job.route(&ladder_of(&context, job)?, job.parent.and_then(|id| parents.get(&id)), now);
            let conditions = survey(&context, batch, config.as_deref(), job, &mut surveys)?;
            Ok::<_, StoreError>(job.consider(&conditions, now))
        })?;
        let start = next.start.and_then(|id| self.queue.get(id)).filter(|_| self.round.dispatch_enabled);
        let (Some(job), Ok(config)) = (start, config.as_deref()) else {
            if self.following.is_none() {
                (self.ticket, self.slot, self.checkout) = (None, None, None);
            }
            return Ok((None, next));
        };
        let (id, setup) = (job.id, setup(&context, config, job, surveys));
        let venue = if self.is_called(config, id, setup.as_ref()) {
            self.begin(batch, config, id, setup)?
        } else {
            None
        };
        Ok((venue, next))
    }

    /// Whether the job is within its parent's cap, has its checkout, and is within its product's cap. Every lane
    /// asks in that order, so no two can wait for each other. Otherwise the lane stands in line.
    fn is_called(&mut self, config: &Config, id: JobId, setup: Option<&Setup>) -> bool {
        let parent =
            self.queue.get(id).and_then(|job| job.order.owner.as_ref()).filter(|_| self.id.is_child());
        let has_slot = parent.is_none_or(|parent| {
            self.slot
                .get_or_insert_with(|| self.context.children.join(parent, &self.bell))
                .is_called(config.supa.max_children)
        });
        self.checkout.take_if(|claim| !has_slot || claim.job() != id);
        let has_tools = setup.is_none_or(|setup| setup.product.traits.has_tools);
        let is_next = has_slot && (!has_tools || self.has_checkout(id));
        let Some(Setup { product, .. }) = setup.filter(|_| is_next) else {
            self.ticket = None;
            return is_next;
        };
        // A child that waits in line may be routed to another product meanwhile.
        self.ticket.take_if(|ticket| !self.context.workers.holds(product.id.as_str(), ticket));
        let ticket =
            self.ticket.get_or_insert_with(|| self.context.workers.join(product.id.as_str(), &self.bell));
        ticket.is_called(product.max_concurrent)
    }

    /// Whether the job can have its checkout now. Otherwise its record says whom it waits for.
    fn has_checkout(&mut self, id: JobId) -> bool {
        let Some(job) = self.queue.get(id) else { return false };
        self.checkout = self.checkout.take().or_else(|| self.context.checkouts.join(job, &self.bell));
        let waits_for = self.checkout.as_ref().and_then(Claim::waits_for);
        if job.waits_for != waits_for {
            self.queue.edit(id, |job| job.waits_for = waits_for);
        }
        waits_for.is_none()
    }

    fn begin(
        &mut self,
        batch: &mut Batch,
        config: &Config,
        id: JobId,
        setup: Option<Setup>,
    ) -> Result<Option<Venue>, StoreError> {
        let Some(job) = self.queue.get(id) else { return Ok(None) };
        let traits = setup.as_ref().map(|setup| setup.product.traits.clone()).unwrap_or_default();
        let Brief { prompt, packet, prompt_file, session, is_rebrief } = self.brief(batch, job, &traits)?;
        let history = session
            .as_ref()
            .filter(|_| traits.needs_history)
            .map(|session| batch.history(session))
            .transpose()?;
        // We name a subagent ourselves, so that it is on record before it exists.
        let attempt = AttemptId { job: id, number: job.attempts + 1 };
        let session = session.or_else(|| job.is_subagent().then(|| Child::subagent_id(&self.id, attempt)));
        self.queue.edit(id, |job| {
            job.start(session, now());
            job.rebriefed |= is_rebrief;
        });
        self.checkout.iter().for_each(|claim| claim.begin_writing(batch));
        let Some(job) = self.queue.get(id) else { return Ok(None) };
        let Some(setup) = setup else { return self.subagent(batch, job, Some(prompt)) };
        let authority = job.authority_on(setup.product);
        let for_checks = || {
            setup
                .environment
                .for_checks(setup.product, |name| self.context.secrets.get(job, &setup.environment, name))
        };
        let mut workdir_spec = WorkdirSpec::of(job, authority, for_checks);
        if let Some(workdir_spec) = &mut workdir_spec {
            workdir_spec.records_in_place &= setup.product.traits.has_tools;
        }
        let mut launch = Launch::new(setup.product.clone(), setup.env, authority);
        launch.withheld = setup.environment.withheld_from(setup.product);
        launch.account = job.account.clone();
        launch.trust = Some(job.trust().into());
        Ok(Some(Venue::Keeper(Some(Box::new(Attempt {
            id: attempt,
            launch,
            turn: Turn {
                job: id,
                prompt,
                prompt_file,
                cwd: job.cwd.clone(),
                out_dir: job.out_dir(),
                thread: job.session.clone(),
                tuning: job.order.tuning.clone(),
                options: job.order.options.clone(),
                timeout: job.time_left(),
                history: history.unwrap_or_default(),
            },
            packet,
            workdir_spec,
            secrets: setup.environment.hidden_names(setup.product),
            allowance: job.allowance(config.warn_at_percent),
            reading: setup.reading,
            silence: config.limits.silence,
            question_wait: config.limits.question_wait,
            warm_for: config.limits.warm_for,
        })))))
    }
}

/// Gathers the facts that decide whether `job` can start.
fn survey(
    context: &Context,
    batch: &Batch,
    config: Result<&Config, &ConfigError>,
    job: &Job,
    surveys: &mut Surveys,
) -> Result<StartConditions, StoreError> {
    let (config, product) = match usable_product(config, job) {
        Ok(Some(found)) => found,
        Ok(None) => return Ok(StartConditions::default()),
        Err(reason) => {
            return Ok(StartConditions {
                stall: Some((Failure::new(FailureKind::Config, reason), None)),
                ..StartConditions::default()
            });
        }
    };
    let key = (product.id.clone(), job.order.environment.clone());
    let (environment, conditions) = match surveys.entry(key) {
        Entry::Occupied(known) => known.into_mut(),
        Entry::Vacant(entry) => entry.insert((batch.environment(job)?, None)),
    };
    let secret = |name: &str| context.secrets.get(job, environment, name);
    if let Some(name) = environment.needed_secrets(product).find(|name| secret(name).is_none()) {
        return Ok(StartConditions { missing_secret: Some(name.clone()), ..StartConditions::default() });
    }
    if let Some(known) = conditions {
        return Ok(known.clone());
    }
    let env = environment.complete(product, secret);
    // Whether a program is there can be seen without spending an attempt on it.
    let is_over = |(failure, _): &(Failure, _)| {
        matches!(failure.kind, FailureKind::CliMissing | FailureKind::Disabled)
            && product.id.machine().is_none()
            && context.ports.products.locate(product, &env).is_ok()
    };
    let (account, reading) = context.plan(product, &env)?;
    let stall = context.products.stall(&product.id, &account).filter(|stall| !is_over(stall));
    let warn_at_percent = config.warn_at_percent;
    Ok(conditions
        .insert(StartConditions { stall, missing_secret: None, account, reading, warn_at_percent })
        .clone())
}

/// A subagent has no worker, and so no setup.
fn setup<'a>(context: &Context, config: &'a Config, job: &Job, mut surveys: Surveys) -> Option<Setup<'a>> {
    let product = config.product_in(&job.order.lane, &job.order.product)?;
    let (environment, conditions) = surveys.remove(&(product.id.clone(), job.order.environment.clone()))?;
    let env = environment.complete(product, |name| context.secrets.get(job, &environment, name));
    Some(Setup { product, env, environment, reading: job.reading(&conditions?) })
}

fn usable_product<'a>(
    config: Result<&'a Config, &ConfigError>,
    job: &Job,
) -> Result<Option<(&'a Config, &'a Product)>, String> {
    let config = config.map_err(ToString::to_string)?;
    if job.order.product == ProductId::host() {
        return Ok(None);
    }
    let product = config.product_in(&job.order.lane, &job.order.product);
    let product = product.ok_or_else(|| config.unknown_product(job.order.product.as_str()).to_string())?;
    config.mistakes_in(product).map_or(Ok(Some((config, product))), |error| Err(error.to_string()))
}

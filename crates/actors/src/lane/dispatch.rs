//! Chooses the job that a lane starts next, and puts its attempt together.

use std::{
    collections::{HashMap, hash_map::Entry},
    time::Duration,
};

use laneway_core::{
    AttemptId, Failure, FailureKind, Job, JobId, ProductId, StoreError, Timestamp,
    config::{Config, ConfigError, Product},
    driver::{Launch, Turn},
    environment::Vars,
    job::life::{Conditions, Readiness},
    keeper::Attempt,
    quota::Reading,
    records::Batch,
    supa::child::Child,
};

use super::{Lane, brief::Brief, child::ladder_of};
use crate::{attempt::Venue, context::Context, now};

/// How often a lane looks whether a config that is of no use to its jobs has been fixed.
const CONFIG_RETRY: Duration = Duration::from_secs(5);

/// What a job's worker would start with.
struct Setup<'a> {
    product: &'a Product,
    env: Vars,
    secrets: Vec<String>,
    reading: Option<Reading>,
}

impl Lane {
    /// Starts the next job in the queue if one can start. Also says when to look again.
    pub(super) fn dispatch(
        &mut self,
        batch: &Batch,
    ) -> Result<(Option<Venue>, Option<Timestamp>), StoreError> {
        let (context, now) = (&*self.context, now());
        let config = context.working_config();
        let config = config.as_deref();
        let current_tier = self.current_tier()?;
        let (mut ready, mut readings) = (HashMap::new(), HashMap::new());
        let next = self.queue.next(|job| {
            job.route(&ladder_of(context, job)?, current_tier.as_ref(), now);
            let (conditions, setup) = survey(context, batch, config, job, &mut readings)?;
            let readiness = job.consider(&conditions, now);
            if readiness == Readiness::Ready {
                ready.insert(job.id, setup);
            }
            Ok::<_, StoreError>(readiness)
        })?;
        if next.is_parked {
            context.parked.lock().insert(self.id.clone());
        } else {
            context.parked.lock().remove(&self.id);
        }

        let (Some((id, setup)), Ok(config)) = (next.start.and_then(|id| ready.remove_entry(&id)), config)
        else {
            if self.following.is_none() {
                (self.ticket, self.slot) = (None, None);
            }
            return Ok((None, next.wake_at));
        };
        let venue = if self.is_called(config, id, setup.as_ref()) {
            self.begin(batch, config, id, setup)?
        } else {
            None
        };
        Ok((venue, next.wake_at))
    }

    /// Whether the job is within its parent's cap and then its product's. Otherwise the lane stands in line.
    fn is_called(&mut self, config: &Config, id: JobId, setup: Option<&Setup>) -> bool {
        let parent =
            self.queue.get(id).and_then(|job| job.order.owner.as_ref()).filter(|_| self.id.is_child());
        let has_slot = parent.is_none_or(|parent| {
            self.slot
                .get_or_insert_with(|| self.context.children.join(parent, &self.bell))
                .is_called(config.supa.max_children)
        });
        let Some(Setup { product, .. }) = setup.filter(|_| has_slot) else {
            self.ticket = None;
            return has_slot;
        };
        // A child that waits in line may be routed to another product meanwhile.
        self.ticket.take_if(|ticket| !self.context.workers.holds(product.id.as_str(), ticket));
        let ticket =
            self.ticket.get_or_insert_with(|| self.context.workers.join(product.id.as_str(), &self.bell));
        ticket.is_called(product.max_concurrent)
    }

    fn begin(
        &mut self,
        batch: &Batch,
        config: &Config,
        id: JobId,
        setup: Option<Setup>,
    ) -> Result<Option<Venue>, StoreError> {
        let Some(job) = self.queue.get(id) else { return Ok(None) };
        let Brief { prompt, packet, prompt_file, session, is_rebrief } = self.brief(batch, job)?;
        // We name a subagent ourselves, so that it is on record before it exists.
        let attempt = AttemptId { job: id, number: job.attempts + 1 };
        let session = session.or_else(|| job.is_subagent().then(|| Child::subagent_id(&self.id, attempt)));
        self.queue.edit(id, |job| {
            job.start(session, now());
            job.rebriefed |= is_rebrief;
        });
        let Some(job) = self.queue.get(id) else { return Ok(None) };
        let Some(setup) = setup else { return Ok(self.subagent(job, batch.child(&self.id)?, Some(prompt))) };
        Ok(Some(Venue::Keeper(Some(Box::new(Attempt {
            id: attempt,
            launch: Launch::new(setup.product.clone(), setup.env, job.authority_on(setup.product)),
            turn: Turn {
                job: id,
                prompt,
                prompt_file,
                cwd: job.cwd.clone(),
                out_dir: job.out_dir(),
                thread: job.session.clone(),
                tuning: job.order.tuning.clone(),
                images: job.order.images.clone(),
                timeout: job.time_left(),
            },
            packet,
            secrets: setup.secrets,
            allowance: job.allowance(config.warn_at_percent),
            reading: setup.reading,
            silence: config.limits.silence,
            warm_for: config.limits.warm_for,
        })))))
    }
}

/// Gathers the facts that decide whether `job` can start. `readings` spares reading a product's files for
/// every job of a long queue.
fn survey<'a>(
    context: &Context,
    batch: &Batch,
    config: Result<&'a Config, &ConfigError>,
    job: &Job,
    readings: &mut HashMap<(ProductId, String), Option<Reading>>,
) -> Result<(Conditions, Option<Setup<'a>>), StoreError> {
    if job.order.product == ProductId::host() {
        return Ok((Conditions::default(), None));
    }
    let (config, product) = match usable_product(config, job) {
        Ok(found) => found,
        Err(reason) => {
            let stall = Some((Failure::new(FailureKind::Config, reason), now() + CONFIG_RETRY));
            return Ok((Conditions { stall, ..Conditions::default() }, None));
        }
    };
    let environment = batch.environment(job)?;
    let env = match environment.complete(product, |name| context.secrets.get(job.id, name)) {
        Ok(env) => env,
        Err(name) => return Ok((Conditions { missing_secret: Some(name), ..Conditions::default() }, None)),
    };
    let reading = match readings.entry((product.id.clone(), job.order.environment.clone())) {
        Entry::Occupied(known) => known.get().clone(),
        Entry::Vacant(entry) => entry
            .insert(context.products.reading(&product.id, context.ports.products.quota(product, &env))?)
            .clone(),
    };
    // Whether a program is there can be seen without spending an attempt on it.
    let is_over = |(failure, _): &(Failure, _)| {
        matches!(failure.kind, FailureKind::CliMissing | FailureKind::Disabled)
            && context.ports.products.locate(product, &env).is_ok()
    };
    let conditions = Conditions {
        stall: context.products.stall(&product.id).filter(|stall| !is_over(stall)),
        missing_secret: None,
        reading: reading.clone(),
        warn_at_percent: config.warn_at_percent,
    };
    let secrets = environment.secrets.into_iter().chain(product.env.secret_names().cloned()).collect();
    Ok((conditions, Some(Setup { product, env, secrets, reading })))
}

fn usable_product<'a>(
    config: Result<&'a Config, &ConfigError>,
    job: &Job,
) -> Result<(&'a Config, &'a Product), String> {
    let config = config.map_err(ToString::to_string)?;
    let product = config.find_product(job.order.product.as_str()).map_err(|error| error.to_string())?;
    config.mistakes_in(product).map_or(Ok((config, product)), |error| Err(error.to_string()))
}

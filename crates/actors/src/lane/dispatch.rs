//! Chooses the job that a lane starts next, and puts its attempt together.

use std::{
    collections::{HashMap, hash_map::Entry},
    time::Duration,
};

use laneway_core::{
    Failure, FailureKind, Job, JobId, ProductId, StoreError, Timestamp,
    config::{Config, ConfigError, Product},
    driver::{Launch, Turn},
    environment::Vars,
    event::Progress,
    job::{
        TextKind,
        life::{Conditions, Readiness},
    },
    keeper::Attempt,
    prompt,
    quota::Reading,
    records::Batch,
};

use super::Lane;
use crate::{context::Context, now};

/// How often a lane looks whether a config that is of no use to its jobs has been fixed.
const CONFIG_RETRY: Duration = Duration::from_secs(5);
/// How far back a chain of follow-ups is searched for packets that no thread has seen.
const UNSEEN_PARENTS: usize = 8;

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
    ) -> Result<(Option<Box<Attempt>>, Option<Timestamp>), StoreError> {
        let (context, now) = (&*self.context, now());
        let config = context.working_config();
        let config = config.as_deref();
        let mut ready = HashMap::new();
        let mut readings = HashMap::new();
        let next = self.queue.next(|job| {
            let (conditions, setup) = survey(context, batch, config, job, &mut readings)?;
            let readiness = job.consider(&conditions, now);
            if readiness == Readiness::Ready {
                ready.extend(setup.map(|setup| (job.id, setup)));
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
            self.ticket.take_if(|_| self.following.is_none());
            return Ok((None, next.wake_at));
        };
        let ticket =
            self.ticket.get_or_insert_with(|| context.products.join_line(&setup.product.id, &self.bell));
        if !ticket.is_called(setup.product.max_concurrent) {
            return Ok((None, next.wake_at));
        }
        Ok((self.begin(batch, config, id, setup)?, next.wake_at))
    }

    fn begin(
        &mut self,
        batch: &Batch,
        config: &Config,
        id: JobId,
        setup: Setup,
    ) -> Result<Option<Box<Attempt>>, StoreError> {
        let Some(job) = self.queue.get(id) else { return Ok(None) };
        let parent = self.parent_of(job)?;
        let placement = batch.thread(job)?.place(job, parent.as_ref());

        let mut packet = batch.text(job, TextKind::Packet)?.unwrap_or_default();
        let mut unseen = parent.filter(|_| placement.needs_parent);
        for _ in 0..UNSEEN_PARENTS {
            let Some(parent) = unseen else { break };
            prompt::add_parent(
                &mut packet,
                &parent,
                &batch.text(&parent, TextKind::Packet)?.unwrap_or_default(),
            );
            unseen = self
                .parent_of(&parent)?
                .filter(|older| older.has_ended() && older.progress < Progress::Underway);
        }
        let (mut prompt, packet, prompt_file) = match job.progress {
            Progress::Underway => (prompt::continuation(job), Some(packet), job.dir.join("continuation.md")),
            Progress::Unsent | Progress::Sent => (packet, None, job.packet_path()),
        };
        let earlier = placement.rebrief.iter().filter_map(|id| self.find(*id).transpose());
        let earlier = earlier.collect::<Result<Vec<_>, _>>()?;
        if !earlier.is_empty() {
            prompt::add_rebrief(&mut prompt, &earlier);
        }

        Ok(self.queue.edit(id, |job| {
            let id = job.start(placement.session, now());
            job.rebriefed |= !earlier.is_empty();
            Box::new(Attempt {
                id,
                launch: Launch::new(setup.product.clone(), setup.env, job.authority),
                turn: Turn {
                    job: job.id,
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
            })
        }))
    }

    fn parent_of(&self, job: &Job) -> Result<Option<Job>, StoreError> {
        job.parent.map_or(Ok(None), |parent| self.find(parent))
    }

    /// The queue comes first, since the job that has just ended is not committed yet.
    fn find(&self, id: JobId) -> Result<Option<Job>, StoreError> {
        self.queue.get(id).map_or_else(|| self.context.records.job(id), |job| Ok(Some(job.clone())))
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

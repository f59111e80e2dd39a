//! Chooses the job that a lane starts next, and puts its attempt together.

use std::{
    collections::{HashMap, hash_map::Entry},
    sync::Arc,
};

use laneway_core::{
    AttemptId, Failure, FailureKind, Job, JobId, ProductId, StoreError, StoreResult,
    base::ConfigError,
    job::StartConditions,
    model::{Child, Config, Environment, Product, QuotaReading, Stall, Traits, Turn, Vars, WorkdirSpec},
    ports::{driver::Launch, keeper_protocol::Attempt},
    prompt::Brief,
    records::Batch,
    rules::{AttachLock, NextStart, target},
};

use super::{LaneActor, Needs, child::ladder_of};
use crate::{
    attempt::AttemptStart,
    shared::{CheckoutClaim, ConcurrencyLimits},
};

/// What a job's worker would start with.
struct WorkerSetup<'a> {
    product: &'a Product,
    env: Vars,
    environment: Environment,
    reading: Option<QuotaReading>,
}

/// What one pass over a queue has found out, by product and environment. A long queue has few of those.
type KnownConditions = HashMap<(ProductId, String), (Environment, Option<StartConditions>)>;

/// What a look at the queue has come to.
pub(super) enum Dispatch {
    /// This job is to start, once its worktree has its base.
    NeedsBase(JobId),
    /// The attempt to start, if there is one, and when to look again.
    Done(Option<AttemptStart>, NextStart),
}

impl LaneActor {
    /// Starts the next job in the queue if one can start. Also says when to look again.
    pub(super) fn dispatch(&mut self, batch: &mut Batch) -> StoreResult<Dispatch> {
        let (needs, now) = (Arc::clone(&self.needs), self.now());
        let config = needs.config.last_valid();
        let (parent_jobs, mut known_conditions) = (self.parent_jobs()?, KnownConditions::new());
        self.queue.set_attached(self.is_attached()?);
        let next = self.queue.next(now, |job| {
            job.route(&ladder_of(&needs, job)?, job.input().parent.and_then(|id| parent_jobs.get(&id)), now);
            let conditions = start_conditions(&needs, batch, config.as_deref(), job, &mut known_conditions)?;
            let budget_reached = needs.budgets.reached(job, now)?;
            Ok::<_, StoreError>(job.pass_gate(&StartConditions { budget_reached, ..conditions }, now))
        })?;
        let start = next.start.and_then(|id| self.queue.get(id)).filter(|_| self.round.dispatch_enabled);
        let (Some(job), Ok(config)) = (start, config.as_deref()) else {
            let finishing = self.queue.finishing();
            // A review needs a worker's place, and needs the checkout to stay as it is.
            if self.attempt.is_none() && !finishing.is_some_and(Job::is_landing) {
                (self.permit, self.child_permit) = (None, None);
                self.claim.take_if(|_| finishing.is_none());
            }
            return Ok(Dispatch::Done(None, next));
        };
        let (id, has_late_base) = (job.id, job.input().has_late_base);
        let setup = setup(&needs, config, job, known_conditions);
        if !self.try_acquire_permits(config, id, setup.as_ref()) {
            return Ok(Dispatch::Done(None, next));
        }
        if has_late_base {
            return Ok(Dispatch::NeedsBase(id));
        }
        Ok(Dispatch::Done(self.begin(batch, config, id, setup)?, next))
    }

    /// Whether a person has the lane. A side queue waits only for a person who is in its own worktree.
    fn is_attached(&self) -> StoreResult<bool> {
        let (Some(job), files) = (self.queue.iter().next(), &self.needs.files) else { return Ok(false) };
        if !files.is_lock_taken(AttachLock::Lane(&job.spec().lane)) {
            return Ok(false);
        }
        let sharers = job.worktree().map(|worktree| self.needs.records.sharers(worktree)).transpose()?;
        let is_locked = |job: &Job| files.is_lock_taken(AttachLock::Job(job.id));
        Ok(job.input().side_queue.is_none() || sharers.iter().flatten().chain([job]).any(is_locked))
    }

    /// Whether the job is within its parent's cap, has its checkout, and is within its product's cap. Every lane
    /// asks in that order, so no two can wait for each other. Otherwise the lane waits its turn.
    fn try_acquire_permits(&mut self, config: &Config, id: JobId, setup: Option<&WorkerSetup>) -> bool {
        let parent = self.queue.get(id).and_then(|job| job.spec().owner.as_ref()).filter(|_| self.is_child());
        let (child_limits, waker) = (&self.needs.child_limits, &self.waker);
        let permit =
            parent.map(|it| self.child_permit.get_or_insert_with(|| child_limits.request(it, waker)));
        let is_under_cap = permit.is_none_or(|permit| permit.is_granted(config.supa.max_children));
        self.claim.take_if(|claim| !is_under_cap || claim.job != id);
        let has_tools = setup.is_none_or(|setup| setup.product.traits.has_tools);
        let is_next = is_under_cap && (!has_tools || self.try_claim_checkout(id));
        let Some(WorkerSetup { product, .. }) = setup.filter(|_| is_next) else {
            self.permit = None;
            return is_next;
        };
        // A child that waits its turn may be routed to another product meanwhile.
        let (limits, name) = (&self.needs.worker_limits, product.id.as_str());
        self.permit.take_if(|permit| !limits.is_permit_for(name, permit));
        let yields = self.queue.get(id).is_some_and(Job::opens_side_queue);
        let request = if yields { ConcurrencyLimits::request_yielding } else { ConcurrencyLimits::request };
        let permit = self.permit.get_or_insert_with(|| request(limits, name, &self.waker));
        permit.is_granted(product.max_concurrent)
    }

    /// Whether the job can have its checkout now. Otherwise its record says whom it waits for.
    fn try_claim_checkout(&mut self, id: JobId) -> bool {
        let Some(job) = self.queue.get(id) else { return false };
        self.claim = self.claim.take().or_else(|| self.needs.checkout_claims.join(job, &self.waker));
        let waits_for = self.claim.as_ref().and_then(CheckoutClaim::waits_for);
        if job.run().checkout_taken_by != waits_for {
            self.queue.edit(id, |job| job.set_checkout_taken_by(waits_for));
        }
        waits_for.is_none()
    }

    /// What the next attempt of `job` is sent by a product with these `traits`.
    pub(super) fn brief(&self, batch: &Batch, job: &Job, traits: &Traits) -> StoreResult<Brief> {
        let text_of = |job: &Job, kind| Ok(batch.text(job, kind)?.unwrap_or_default());
        Brief::new(job, &batch.thread(job)?, traits, |id| self.find(id), text_of)
    }

    /// The queue comes first, since the job that has just ended is not committed yet.
    pub(super) fn find(&self, id: JobId) -> StoreResult<Option<Job>> {
        self.queue.get(id).map_or_else(|| self.needs.records.job(id), |job| Ok(Some(job.clone())))
    }

    fn begin(
        &mut self,
        batch: &mut Batch,
        config: &Config,
        id: JobId,
        setup: Option<WorkerSetup>,
    ) -> StoreResult<Option<AttemptStart>> {
        let Some(job) = self.queue.get(id) else { return Ok(None) };
        let traits = setup.as_ref().map(|setup| setup.product.traits.clone()).unwrap_or_default();
        let Brief { prompt, packet, prompt_file, thread, is_rebrief } = self.brief(batch, job, &traits)?;
        let replayed = thread.as_ref().filter(|_| traits.needs_history);
        let history = replayed.map(|thread| batch.history(thread)).transpose()?;
        // We name a subagent ourselves, so that it is on record before it exists.
        let attempt = AttemptId { job: id, number: job.run().attempts + 1 };
        let thread =
            thread.or_else(|| job.is_subagent().then(|| Child::subagent_id(self.address.id(), attempt)));
        let now = self.now();
        self.queue.edit(id, |job| job.start(thread, is_rebrief, now));
        if let Some(claim) = &self.claim {
            claim.begin_writing(batch);
        }
        let Some(job) = self.queue.get(id) else { return Ok(None) };
        let Some(WorkerSetup { product, env, environment, reading }) = setup else {
            return self.subagent(batch, job, Some(prompt));
        };
        let authority = job.authority_on(product);
        let secret = |name: &str| self.needs.secrets.get(job, &environment, name);
        let mut workdir_spec = WorkdirSpec::of(job, authority, || environment.for_checks(product, secret));
        if let Some(workdir_spec) = &mut workdir_spec {
            workdir_spec.records_in_place &= product.traits.has_tools;
        }
        let mut launch = Launch::new(product.clone(), env, authority);
        launch.withheld = environment.withheld_api_vars(product);
        launch.account = job.run().account.clone();
        launch.trust = Some(job.trust().into());
        Ok(Some(AttemptStart::Keeper(Some(Box::new(Attempt {
            id: attempt,
            launch,
            turn: Turn {
                job: id,
                prompt,
                prompt_file,
                cwd: job.input().cwd.clone(),
                out_dir: job.out_dir(),
                thread: job.run().thread.clone(),
                tuning: job.spec().tuning.clone(),
                options: job.spec().options.clone(),
                timeout: job.time_left(),
                history: history.unwrap_or_default(),
            },
            packet,
            workdir_spec,
            secret_names: environment.names_to_redact(product),
            spending_policy: job.spending_policy(config.hold_at_percent),
            allowance: self.needs.budgets.allowance(job)?,
            reading,
            silence: config.limits.silence,
            question_wait: config.limits.question_wait,
            warm_for: config.limits.warm_for,
        })))))
    }
}

/// Gathers the facts that decide whether `job` can start.
fn start_conditions(
    needs: &Needs,
    batch: &Batch,
    config: Result<&Config, &ConfigError>,
    job: &Job,
    known_conditions: &mut KnownConditions,
) -> StoreResult<StartConditions> {
    let (config, product) = match usable_product(config, job) {
        Ok(Some(found)) => found,
        Ok(None) => return Ok(StartConditions::default()),
        Err(reason) => {
            let stall = Some(Stall::lasting(Failure::new(FailureKind::Config, reason)));
            return Ok(StartConditions { stall, ..StartConditions::default() });
        }
    };
    let key = (product.id.clone(), job.spec().environment_id.clone());
    let (environment, conditions) = match known_conditions.entry(key) {
        Entry::Occupied(known) => known.into_mut(),
        Entry::Vacant(entry) => entry.insert((batch.environment(job)?, None)),
    };
    let secret = |name: &str| needs.secrets.get(job, environment, name);
    if let Some(name) = environment.needed_secrets(product).find(|name| secret(name).is_none()) {
        return Ok(StartConditions { missing_secret: Some(name.clone()), ..StartConditions::default() });
    }
    if let Some(known) = conditions {
        return Ok(known.clone());
    }
    let env = environment.for_worker(product, secret);
    // Whether a program is there can be seen without spending an attempt on it.
    let is_over = |stall: &Stall| {
        stall.ends_if_program_found(&product.id) && needs.products.port.locate(product, &env).is_ok()
    };
    let (account, reading) = needs.products.account(product, &env)?;
    let stall = needs.products.stall(&product.id, &account).filter(|stall| !is_over(stall));
    let hold_at_percent = config.hold_at_percent;
    let found = StartConditions { stall, account, reading, hold_at_percent, ..StartConditions::default() };
    Ok(conditions.insert(found).clone())
}

/// A subagent has no worker, and so no setup.
fn setup<'a>(
    needs: &Needs,
    config: &'a Config,
    job: &Job,
    mut known_conditions: KnownConditions,
) -> Option<WorkerSetup<'a>> {
    let product = config.product_in(&job.spec().lane, job.spec().executor.product()?)?;
    let (environment, conditions) =
        known_conditions.remove(&(product.id.clone(), job.spec().environment_id.clone()))?;
    let env = environment.for_worker(product, |name| needs.secrets.get(job, &environment, name));
    Some(WorkerSetup { product, env, environment, reading: job.reading(&conditions?) })
}

fn usable_product<'a>(
    config: Result<&'a Config, &ConfigError>,
    job: &Job,
) -> Result<Option<(&'a Config, &'a Product)>, String> {
    let config = config.map_err(ToString::to_string)?;
    let Some(id) = job.spec().executor.product() else { return Ok(None) };
    let product = target::usable_product(config, &job.spec().lane, id).map_err(|error| error.to_string())?;
    Ok(Some((config, product)))
}

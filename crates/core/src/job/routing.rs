//! A routed job's way down the ladder: which tier it is on, and what a failure there leads to.

use std::time::Duration;

use super::{Executor, FinalStatus, Retries, State, lifecycle::long_wait_until};
use crate::{
    Authority, Failure, FailureKind, Job, ProductId, Timestamp,
    base::text::{clip, one_line},
    model::{
        Account, AttemptEnd, Config, Ending, Evidence, FormerTier, Health, HealthUpdate, Ladder,
        ModelOptions, ProbeResult, Product, Progress, Tier, TierCondition, attempt::add_remark,
    },
};

/// What a failure says about the tier that it happened on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum FailureBlame {
    /// Nothing: the job recovers as any other would.
    Nobody,
    /// Nothing yet: the job is tried there again.
    RetrySameTier,
    /// The job moves on, and the tier gets this condition. It gets none if the task was at fault, or its product is stalled.
    Leave(Option<TierCondition>),
}

impl Job {
    /// The tier that the job is on, if it is routed.
    pub fn tier(&self) -> Option<&Tier> {
        self.routing.as_ref()?.tier.as_ref()
    }

    /// The job's product, and those of the tiers that it has left.
    pub fn products_so_far(&self) -> impl Iterator<Item = &ProductId> {
        let left = self.routing.iter().flat_map(|routing| &routing.former);
        left.filter_map(|left| left.tier.route.product()).chain(self.spec.executor.product())
    }

    /// The job's product as `config` has it, for what is done with its work when no worker runs.
    pub fn product(&self, config: &Config) -> Product {
        let product = self.spec.executor.product().and_then(|id| config.product_in(&self.spec.lane, id));
        product.cloned().unwrap_or_else(Product::no_worker)
    }

    /// Whether the job runs as a subagent of its owner's host.
    pub fn is_subagent(&self) -> bool {
        self.tier().is_some_and(|tier| tier.route.product().is_none())
    }

    /// Whether a tier keeps it read-only, whatever its own authority is.
    pub fn is_kept_read_only(&self) -> bool {
        self.routing.as_ref().is_some_and(|routing| routing.was_read_only)
            || self.tier().is_some_and(|tier| tier.readonly)
    }

    /// The job's authority on its tier.
    pub fn effective_authority(&self) -> Authority {
        if self.is_kept_read_only() { Authority::ReadOnly } else { self.input.authority }
    }

    /// The job's authority on `product`. Nobody chose the product for a routed job, so the config's level for it
    /// bounds a model's job, and one that it keeps read-only stays so for a person's too.
    pub fn authority_on(&self, product: &Product) -> Authority {
        let is_bounded =
            self.routing.is_some() && (self.spec.owner.is_some() || product.authority == Authority::ReadOnly);
        self.effective_authority().min(if is_bounded { product.authority } else { Authority::Full })
    }

    /// Routes a job that has not begun on any tier. A follow-up stays where `parent` worked, if it can.
    pub fn route(&mut self, ladder: &Ladder, parent: Option<&Self>, now: Timestamp) {
        let Some(routing) = self.routing.as_mut().filter(|routing| !routing.stays_on_tier) else { return };
        let parent = parent.filter(|parent| parent.run.attempts > 0);
        routing.was_read_only =
            parent.and_then(|parent| parent.routing.as_ref()).is_some_and(|earlier| earlier.was_read_only);
        let kept = parent.and_then(Self::tier).and_then(|tier| ladder.stay_on(tier));
        let choice = match kept.map_or_else(|| ladder.choose(&routing.wish), Ok) {
            Ok(choice) => choice,
            Err(error) => {
                let failure = Failure::new(FailureKind::Config, error.to_string());
                return self.give_up(failure, FinalStatus::Blocked, now);
            }
        };
        routing.why = choice.why;
        match choice.chain.into_iter().next() {
            Some(tier) if routing.tier.as_ref() == Some(&tier) => {}
            Some(tier) => self.move_to(tier),
            None => {
                routing.tier = None;
                if !self.needs_cwd_consent() {
                    self.state = State::Waiting(choice.wait_until.unwrap_or(now));
                }
            }
        }
    }

    /// Judges the end of its running attempt.
    pub fn blame(&self, end: &AttemptEnd, now: Timestamp) -> FailureBlame {
        use FailureKind as Kind;

        let (Some(routing), Ending::Failed(failure), State::Running) =
            (&self.routing, &end.ending, &self.state)
        else {
            return FailureBlame::Nobody;
        };
        let reason = one_line(&failure.message, 300);
        let reset = failure.retry_at.or_else(|| end.summary.quota.as_ref()?.spent_until(now));
        let until = reset.unwrap_or(now + routing.rules.cooldown);
        let has_tries =
            routing.failures + 1 < routing.rules.tier_attempts && long_wait_until(failure, now).is_none();
        match failure.kind {
            _ if routing.is_probe => FailureBlame::Nobody,
            Kind::Error | Kind::RateLimit | Kind::Server if has_tries => FailureBlame::RetrySameTier,
            Kind::Error => FailureBlame::Leave(Some(TierCondition::Marked { reason })),
            Kind::RateLimit | Kind::Server | Kind::Quota => {
                FailureBlame::Leave(Some(TierCondition::Cooling { reason, until }))
            }
            // A product that needs a person is stalled as a whole, and its tiers with it.
            kind if kind.stalls_product() => FailureBlame::Leave(None),
            Kind::Timeout | Kind::Context | Kind::Refusal | Kind::Config | Kind::KeyWithheld => {
                FailureBlame::Leave(None)
            }
            _ => FailureBlame::Nobody,
        }
    }

    /// Decides what follows the running attempt of a routed job. `ladder` already knows of `blame`. If the
    /// job moves to another tier, this says why.
    pub fn finish_routed(
        &mut self,
        end: &AttemptEnd,
        blame: &FailureBlame,
        ladder: &Ladder,
        retry_delay: Duration,
        now: Timestamp,
    ) -> Option<String> {
        if let Some(warning) = self.climb(end, ladder) {
            return Some(warning);
        }
        let (Some(routing), Some(tier), Ending::Failed(failure)) =
            (&self.routing, self.tier().cloned(), &end.ending)
        else {
            self.finish_attempt(end, retry_delay, now);
            return None;
        };
        let rules = routing.rules;
        let next = ladder
            .after_failure(&tier.id, &routing.wish, &routing.former_ids())
            .filter(|_| routing.former.len() < rules.max_moves);
        let consequence = match blame {
            FailureBlame::Leave(Some(TierCondition::Cooling { until, .. })) => {
                format!("cooling down until {until}")
            }
            FailureBlame::Leave(Some(_)) => "marked".into(),
            _ => "not marked for it".into(),
        };
        let reason = one_line(&failure.message, 200);
        let warning = format!("tier {tier} failed ({}: {reason}) and is {consequence}", failure.kind);
        match (blame, next) {
            (FailureBlame::RetrySameTier, _) => {
                self.record_attempt_end(end);
                self.note_failure(failure, now);
                if !self.can_start_or_resume() {
                    self.abandon_thread(&tier, &failure.message);
                }
                if let Some(routing) = &mut self.routing {
                    routing.failures += 1;
                }
                let until = (now + rules.retry_delay).max(failure.retry_at.unwrap_or_default());
                self.requeue(State::Waiting(until));
            }
            (FailureBlame::Leave(_), Some(next)) => {
                self.record_attempt_end(end);
                return Some(self.switch_tier(tier, next, &failure.message, &warning));
            }
            (FailureBlame::Leave(_), None) => {
                add_remark(
                    &mut self.output.warnings,
                    &format!("{warning}; there is no tier left to move to"),
                );
                self.finish_attempt(end, retry_delay, now);
            }
            (FailureBlame::Nobody, _) if self.is_probe() && self.state == State::Running => {
                self.record_attempt_end(end);
                self.give_up(failure.clone(), FinalStatus::Failed, now);
            }
            (FailureBlame::Nobody, _) => self.finish_attempt(end, retry_delay, now),
        }
        None
    }

    /// Moves the job one tier up, if its answer is refuted and its worker has no repair left. Says why.
    fn climb(&mut self, end: &AttemptEnd, ladder: &Ladder) -> Option<String> {
        let (routing, tier) = (self.routing.as_ref()?, self.tier()?.clone());
        if !end.evidence.iter().any(Evidence::refutes) || routing.former.len() >= routing.rules.max_moves {
            return None;
        }
        let next = ladder.above(&tier.id, &routing.wish, &routing.former_ids())?;
        let mut job = self.clone();
        job.record_attempt_end(end);
        if !job.is_repairable() || job.has_repairs_left() {
            return None;
        }
        *self = job;
        let warning = format!("the result of tier {tier} was refuted");
        Some(self.switch_tier(tier, next, "its checks refuted its result", &warning))
    }

    /// Goes from `tier` to `next` for `reason`, and gives the end of the `warning`.
    fn switch_tier(&mut self, tier: Tier, next: Tier, reason: &str, warning: &str) -> String {
        self.abandon_thread(&tier, reason);
        let warning = format!("{warning}, so the job moved to {next}");
        add_remark(&mut self.output.warnings, &warning);
        let departure = FormerTier { tier, total_worked: self.run.worked, total_usage: self.output.usage };
        if let Some(routing) = &mut self.routing {
            routing.was_read_only |= departure.tier.readonly;
            routing.former.push(departure);
        }
        (self.state, self.output.failure) = (State::Queued, None);
        self.move_to(next);
        warning
    }

    /// Whether the job only tests its tier.
    pub fn is_probe(&self) -> bool {
        self.routing.as_ref().is_some_and(|routing| routing.is_probe)
    }

    /// What the end of the running attempt, with its `blame`, teaches about the job's route, of which `health` is known.
    pub fn health_update(
        &self,
        end: &AttemptEnd,
        blame: &FailureBlame,
        health: &Health,
        now: Timestamp,
    ) -> Option<HealthUpdate> {
        let probed =
            |ok, text| Some(HealthUpdate::Probed(ProbeResult { ok, at: now, text: one_line(text, 200) }));
        match (blame, &end.ending) {
            (FailureBlame::Leave(Some(trouble)), _) => Some(HealthUpdate::Trouble(trouble.clone())),
            (_, Ending::Answered) if self.is_probe() => probed(true, &end.answer),
            (_, Ending::Failed(failure)) if self.is_probe() => probed(false, &failure.message),
            (_, Ending::Answered) => {
                let is_cooling =
                    matches!(health.condition(&self.tier()?.route, now), TierCondition::Cooling { .. });
                is_cooling.then_some(HealthUpdate::Cleared)
            }
            _ => None,
        }
    }

    /// Puts the job on `tier`, with that tier's product, model and environment.
    pub fn move_to(&mut self, tier: Tier) {
        let Some(routing) = &mut self.routing else { return };
        let executor = tier.route.product().cloned().map_or(Executor::Host, Executor::Product);
        // A yes to spending is for one product's plan.
        if executor != self.spec.executor {
            self.run.consents.retain(|consent| !consent.is_for_one_plan());
            self.run.account = Account::default();
        }
        self.spec.environment_id = routing.environments.get(&executor.name()).cloned().unwrap_or_default();
        self.spec.executor = executor;
        self.spec.tuning =
            ModelOptions { model: tier.route.model.clone(), effort: tier.route.effort.clone(), speed: None };
        self.spec.overrides = self.spec.tuning.clone();
        self.run.quota = None;
        (routing.tier, routing.failures, self.run.retries) = (Some(tier), 0, Retries::default());
        if matches!(self.state, State::Waiting(_)) {
            self.state = State::Queued;
        }
    }

    /// Leaves its thread behind. The next worker gets the whole packet, and is told what was done.
    fn abandon_thread(&mut self, tier: &Tier, reason: &str) {
        let done = match (self.run.progress, self.output.result.take()) {
            (Progress::Underway, Some(said)) => {
                format!("It had begun work, and last said: {}", clip(&said.start, 1500))
            }
            (Progress::Underway, None) => "It may have begun work.".to_owned(),
            _ => "It had done nothing.".to_owned(),
        };
        let note = format!("A worker on {} failed ({}). {done}", tier.route, one_line(reason, 200));
        if let Some(routing) = &mut self.routing {
            routing.handover.push(note);
        }
        (self.run.progress, self.run.thread, self.run.initial_thread, self.output.blockers) =
            (Progress::Unsent, None, None, None);
    }
}

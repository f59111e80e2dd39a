//! The gate: whether a job can start, and what a person must allow first.

use super::{FinalStatus, State};
use crate::{
    Error, Failure, FailureKind, Job, Result, Status, Timestamp,
    model::{Account, Consent, QuotaDecision, QuotaReading, SpendingPolicy, Stall},
};

/// The facts that decide whether a job can start.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct StartConditions {
    /// Why the job's product takes no jobs.
    pub stall: Option<Stall>,
    /// A secret that it needs and nobody has.
    pub missing_secret: Option<String>,
    /// Whose login its worker would use.
    pub account: Account,
    /// What is known of that account's plan.
    pub reading: Option<QuotaReading>,
    /// The gate's threshold, unless the gate is off.
    pub hold_at_percent: Option<f64>,
    /// Which limit of the job's budgets has been reached, in words.
    pub budget_reached: Option<String>,
}

/// Whether a job can start.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Readiness {
    /// The job can start now.
    Ready,
    /// Not before this time, and the jobs behind it wait too.
    Later(Timestamp),
    /// The job needs a person, or perhaps only this time to come. The jobs behind it are considered meanwhile.
    Skip(Option<Timestamp>),
}

impl Job {
    /// The gate. Every attempt comes through here, whatever caused it.
    pub fn pass_gate(&mut self, conditions: &StartConditions, now: Timestamp) -> Readiness {
        if self.has_ended() {
            return Readiness::Skip(None);
        }
        self.take_account(&conditions.account);
        if let State::Waiting(until) = self.state
            && until > now
            && !self.can_stop_waiting(conditions, now)
        {
            return Readiness::Later(until);
        }
        if self.needs_cwd_consent() {
            return Readiness::Skip(None);
        }
        if self.take_budget_reached(conditions.budget_reached.as_ref()) {
            self.state = State::Held(vec![Consent::Budget]);
            return Readiness::Skip(None);
        }
        if let Some(name) = &conditions.missing_secret {
            self.output.failure = Some(self.missing_secret_failure(name));
            self.state = State::NeedsSecret;
            return Readiness::Skip(None);
        }
        let stall = conditions.stall.as_ref().filter(|stall| stall.holds_at(now));
        if let Some(Stall { failure, until, .. }) = stall {
            // A caller who waits for the answer is told, and will try again. Keeping the job would run it twice.
            if self.spec.foreground && self.run.attempts == 0 && failure.kind.stalls_product() {
                self.give_up(failure.clone(), FinalStatus::Blocked, now);
            } else {
                self.stall(failure);
            }
            return Readiness::Skip(*until);
        }
        if matches!(self.state, State::NeedsSecret | State::Stalled) {
            self.output.failure = None;
        }
        let spending_policy = self.spending_policy(conditions.hold_at_percent);
        let Some((spending_policy, reading)) = spending_policy.zip(self.reading(conditions)) else {
            self.state = State::Queued;
            return Readiness::Ready;
        };
        let (state, readiness) = match spending_policy.gate(&reading, now) {
            QuotaDecision::Open => (State::Queued, Readiness::Ready),
            QuotaDecision::Hold(needs) => (State::Held(needs), Readiness::Skip(reading.next_reset(now))),
            QuotaDecision::Wait(reset) => (State::Waiting(reset), Readiness::Later(reset)),
        };
        if readiness != Readiness::Ready {
            self.run.quota = Some(reading);
        }
        self.state = state;
        readiness
    }

    /// Why the job cannot go on without the secret `name`.
    pub fn missing_secret_failure(&self, name: &str) -> Failure {
        let id = self.id;
        let message = format!(
            "the secret {name} is kept in memory only, and was lost in a restart; \
             run any `laneway` command with {name} set to the same value, and the job goes on. \
             If that has changed, use `laneway cancel {id}` and `laneway resume {id}`"
        );
        Failure::new(FailureKind::NeedsSecret, message)
    }

    /// A yes to spending, and a wait for a reset, are about one account's plan.
    fn take_account(&mut self, account: &Account) {
        if account.is_unknown() {
            return;
        }
        if !self.run.account.is_unknown() && self.run.account.payer != account.payer {
            if self.is_out_of_quota() && matches!(self.state, State::Waiting(_)) {
                self.state = State::Queued;
            }
            self.run.consents.retain(|consent| !consent.is_for_one_plan());
            (self.run.quota, self.notice_state.announced) = (None, None);
        }
        self.run.account.clone_from(account);
    }

    /// The job's account's reading, for the models that it is known to use.
    pub fn reading(&self, conditions: &StartConditions) -> Option<QuotaReading> {
        let used = self.run.quota.iter().flat_map(|seen| &seen.models);
        conditions.reading.clone().map(|reading| reading.adding_models(used.chain(&self.spec.tuning.model)))
    }

    /// Sets the job aside with the job that it follows up.
    pub(crate) fn await_earlier_job(&mut self) -> Readiness {
        // A job that is held for its directory is asked about once, when it is made.
        if !self.needs_cwd_consent() {
            self.state = State::AwaitsEarlierJob;
        }
        Readiness::Skip(None)
    }

    /// Lets the job stay queued behind the job that it follows up, which goes on by itself.
    pub(crate) fn queue_behind_earlier_job(&mut self) {
        if self.state == State::AwaitsEarlierJob {
            self.state = State::Queued;
        }
    }

    fn is_out_of_quota(&self) -> bool {
        self.run.quota.as_ref().is_some_and(|seen| seen.spent_until(seen.at).is_some())
    }

    /// Whether the job waits for a plan's reset, and no longer has to.
    fn can_stop_waiting(&self, conditions: &StartConditions, now: Timestamp) -> bool {
        let Some(seen) = self.run.quota.as_ref().filter(|seen| seen.spent_until(now).is_some()) else {
            return false;
        };
        let is_better = |news: QuotaReading| {
            news.spent_until(now).is_none() || (news.credits.available && !seen.credits.available)
        };
        let is_gate_off = self.output.failure.is_none() && conditions.hold_at_percent.is_none();
        is_gate_off || self.reading(conditions).is_some_and(is_better)
    }

    /// Whether the job is still held for its directory.
    pub(crate) fn needs_cwd_consent(&self) -> bool {
        self.spec.outside_workspace && !self.run.consents.contains(&Consent::Directory)
    }

    /// What the job may spend, unless the gate is off.
    pub fn spending_policy(&self, hold_at_percent: Option<f64>) -> Option<SpendingPolicy> {
        hold_at_percent.map(|hold_at_percent| SpendingPolicy {
            hold_at_percent,
            consents: self.run.consents.clone(),
            quota_override_at: self.run.quota_override_at,
        })
    }

    /// What a person allows by approving it and naming `named`. Paid credits always have to be named.
    pub fn consents_to_approve(&self, named: &[Consent]) -> Result<Vec<Consent>> {
        let (id, status) = (self.id, self.status());
        let unnamed = match &self.state {
            State::Held(needs) => needs.iter().copied().filter(|need| *need != Consent::Credits).collect(),
            State::Ended(_) => {
                return Err(Error::WrongState(format!("{id} is {status}, so it needs no approval")));
            }
            State::Waiting(_) if self.is_out_of_quota() => vec![Consent::Quota],
            State::Waiting(_) => return Ok(named.to_vec()),
            _ => Vec::new(),
        };
        match status {
            _ if !named.is_empty() => Ok(named.to_vec()),
            _ if !unnamed.is_empty() => Ok(unnamed),
            Status::Held => Err(Error::WrongState(format!(
                "{id} would spend paid credits, which needs a yes of its own: `laneway approve {id} --credits`"
            ))),
            _ => {
                Err(Error::WrongState(format!("{id} is {status}, not held, so there is nothing to approve")))
            }
        }
    }

    /// Records a person's yes. The gate is asked again before anything starts.
    pub fn approve(&mut self, consents: &[Consent], now: Timestamp) {
        if self.has_ended() {
            return;
        }
        for consent in consents {
            if !self.run.consents.contains(consent) {
                self.run.consents.push(*consent);
            }
        }
        // The plan may have been upgraded since it was read, and only a turn would show that.
        if matches!(self.state, State::Waiting(_)) {
            (self.state, self.run.quota_override_at) = (State::Queued, Some(now));
        }
        if let State::Held(needs) = &mut self.state {
            needs.retain(|need| !consents.contains(need));
            if needs.is_empty() {
                self.state = self.unstarted_state();
                self.notice_state.announced = None;
            }
        }
    }
}

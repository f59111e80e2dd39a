//! Whether a running turn is still within its allowance.

use std::time::Duration;

use laneway_core::{
    Failure, FailureKind,
    model::{Allowance, AttemptSummary, Ending, Limit, Product, Spent},
};
use tokio::time::Instant;

use crate::now;

/// How often the time of day is read before an `until`. Timers stand still while a laptop sleeps.
const CLOCK_POLL: Duration = Duration::from_secs(1);
/// A plan's reading comes with its request or just after it, so one that is missing after this many never comes.
const REQUESTS_WITHOUT_READING: u32 = 2;

pub(super) struct BudgetWatch<'a> {
    allowance: &'a Allowance,
    product: &'a Product,
    /// How many requests the worker has reported.
    pub requests: u32,
    /// Whether the supervisor has said that other jobs have spent the rest.
    pub is_spent_by_others: bool,
}

impl<'a> BudgetWatch<'a> {
    pub fn new(allowance: &'a Allowance, product: &'a Product) -> Self {
        Self { allowance, product, requests: 0, is_spent_by_others: false }
    }

    /// How a turn that has got as far as `summary` must end, unless it may go on.
    pub fn ending(&self, summary: &AttemptSummary) -> Option<Ending> {
        if self.is_spent_by_others || self.allowance.is_used_up(Spent::of([&summary.spending("")]), now()) {
            return Some(Ending::BudgetStop);
        }
        let limit = self.unmeasured(summary).find(|limit| matches!(limit, Limit::Percent(_)))?;
        let failure = Failure::new(FailureKind::Config, self.refusal(limit));
        (self.requests >= REQUESTS_WITHOUT_READING).then_some(Ending::Failed(failure))
    }

    /// When to see whether its time has ended.
    pub fn next_clock_check(&self) -> Option<Instant> {
        Some(Instant::now() + self.allowance.until?.since(now()).min(CLOCK_POLL))
    }

    /// Warns of each limit that a turn which has answered was not counted against.
    pub fn warn_of_unmeasured(&self, summary: &mut AttemptSummary) {
        let warnings = Vec::from_iter(self.unmeasured(summary).map(|limit| self.refusal(limit)));
        warnings.iter().for_each(|text| summary.warn(text));
    }

    fn unmeasured(&self, summary: &AttemptSummary) -> impl Iterator<Item = Limit> {
        let measured = summary.measured();
        self.allowance.limits.iter().copied().filter(move |limit| !measured.includes(*limit))
    }

    fn refusal(&self, limit: Limit) -> String {
        self.product.traits.measures.refusal(&self.product.label, limit)
    }
}

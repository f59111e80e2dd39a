//! A stall: a product refuses all work until a person acts, and is tried again less and less often.

use std::time::Duration;

use super::Product;
use crate::{Failure, FailureKind, ProductId, Timestamp};

/// The pause before a stalled product is tried again. It doubles each time.
const FIRST_PAUSE: Duration = Duration::from_secs(30);
/// After this many tries, a stalled product is left alone until a person acts.
const TRIES: u32 = 6;

/// Why a product takes no jobs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Stall {
    /// The product's last refusal.
    pub failure: Failure,
    /// When the product is tried again, if not only when a person acts.
    pub until: Option<Timestamp>,
    at: Timestamp,
    tries: u32,
}

/// What suggests that someone has fixed a stalled product.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StallRetryCause {
    /// Someone asks for the product, or waits for its job.
    Asked,
    /// A job was queued in the background. These come in bursts.
    Queued,
    /// A job was routed in the background. Each try uses up one of its moves.
    Routed,
}

impl Stall {
    /// The stall of a product that has refused with `failure`, after any `last` stall.
    pub fn after(last: Option<&Self>, failure: Failure, now: Timestamp) -> Self {
        // Attempts that were running side by side when the product stalled are one try.
        if let Some(last) = last.filter(|last| last.holds_at(now)) {
            return last.clone();
        }
        let tries = last.map_or(0, |last| last.tries + 1);
        Self { failure, until: (tries < TRIES).then(|| now + FIRST_PAUSE * (1 << tries)), at: now, tries }
    }

    /// A stall that only a person can end.
    pub fn lasting(failure: Failure) -> Self {
        Self { failure, until: None, at: Timestamp::default(), tries: TRIES }
    }

    /// Whether the product is not to be tried at `now`.
    pub fn holds_at(&self, now: Timestamp) -> bool {
        self.until.is_none_or(|until| until > now)
    }

    /// Lets the next job try the product at once, unless it has refused too lately for `cause`. Says whether it will.
    pub fn retry_now(&mut self, cause: StallRetryCause, now: Timestamp) -> bool {
        let rest = match cause {
            StallRetryCause::Asked => Duration::ZERO,
            StallRetryCause::Queued => Duration::from_secs(5),
            StallRetryCause::Routed => Duration::from_mins(1),
        };
        let has_rested = now.since(self.at) >= rest;
        if has_rested {
            self.until = Some(Timestamp(0));
        }
        has_rested
    }

    /// Whether a look for the product's program shows if the stall still holds, with no attempt spent.
    pub fn ends_if_program_found(&self, product: &ProductId) -> bool {
        matches!(self.failure.kind, FailureKind::CliMissing | FailureKind::Disabled)
            && product.machine().is_none()
    }
}

/// The products that stall when `id` fails with `failure`. A machine that is out of reach stalls `all` of its own.
pub fn stalled_products<'a>(id: &'a ProductId, failure: &Failure, all: &'a [Product]) -> Vec<&'a ProductId> {
    let is_cut_off =
        |other: &&ProductId| failure.kind == FailureKind::Unreachable && other.machine() == id.machine();
    let stalled = all.iter().map(|other| &other.id).filter(is_cut_off).chain([id]);
    stalled.filter(|_| failure.kind.stalls_product()).collect()
}

//! Limits on what work may spend, and what has been spent against them.

use std::{collections::BTreeMap, fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};

use super::{QuotaReading, Usage};
use crate::{Error, Result, Timestamp, base::text::clip};

/// A window's reset is reported a little differently each time. Resets in the same six hours are one.
const RESET_PRECISION_MS: u64 = 6 * 60 * 60 * 1000;

/// One limit of a budget, written `$5`, `2M` or `25%`.
#[derive(Debug, Clone, Copy, PartialEq, SerializeDisplay, DeserializeFromStr)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(type = "string"))]
pub enum Limit {
    /// Dollars of list price.
    Dollars(f64),
    /// Tokens, in and out, cached ones included.
    Tokens(u64),
    /// Percentage points of a subscription's longest window.
    Percent(f64),
}

/// Limits that several jobs share: a job with its reviews, or all the jobs of a plan.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Budget {
    /// The name under which its jobs' spending is added up.
    pub id: String,
    /// Work is held once any of these is reached.
    pub limits: Vec<Limit>,
    /// Work is held from this time on.
    pub until: Option<Timestamp>,
}

/// What one job has spent.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Spending {
    /// Its tokens and their price.
    pub usage: Usage,
    /// How a subscription's longest window rose during each of its attempts.
    pub rises: Vec<WindowRise>,
}

/// How far a subscription's longest window rose while an attempt ran. Attempts that run side by side see the same rise.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WindowRise {
    /// The product and account whose window it is.
    pub payer: String,
    /// When the window resets.
    pub resets_at: Timestamp,
    /// The share that was used before.
    pub from: f64,
    /// The share that was used afterwards.
    pub to: f64,
}

/// What the jobs of one budget have spent together, in the units of its limits.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Spent {
    /// Dollars of list price.
    pub dollars: f64,
    /// Tokens, in and out.
    pub tokens: u64,
    /// Percentage points of the longest window, of the subscription that has given most.
    pub percent: f64,
}

/// What one attempt may spend from its start. Its keeper stops it there, even with no supervisor.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Allowance {
    /// What is left of each limit of the job's budgets.
    pub limits: Vec<Limit>,
    /// The earliest of their end times.
    pub until: Option<Timestamp>,
}

impl Limit {
    /// Whether `spent` has come to this limit.
    pub fn is_reached_by(self, spent: Spent) -> bool {
        match self {
            Self::Dollars(limit) => spent.dollars >= limit,
            Self::Tokens(limit) => spent.tokens >= limit,
            Self::Percent(limit) => spent.percent >= limit,
        }
    }

    /// What is left of this limit after `spent`.
    #[must_use]
    pub fn less(self, spent: Spent) -> Self {
        match self {
            Self::Dollars(limit) => Self::Dollars((limit - spent.dollars).max(0.0)),
            Self::Tokens(limit) => Self::Tokens(limit.saturating_sub(spent.tokens)),
            Self::Percent(limit) => Self::Percent((limit - spent.percent).max(0.0)),
        }
    }

    /// How much of this limit is `spent`, as in `$1.20 of $5`.
    pub fn describe(self, spent: Spent) -> String {
        match self {
            Self::Dollars(_) => format!("${:.2} of {self}", spent.dollars),
            Self::Tokens(_) => format!("{} of {self} tokens", spent.tokens),
            Self::Percent(_) => format!("{:.0}% of {self}", spent.percent),
        }
    }
}

impl FromStr for Limit {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let lower = text.trim().to_lowercase().replace('_', "");
        let amount =
            |number: &str| number.trim().parse::<f64>().ok().filter(|it| it.is_finite() && *it >= 0.0);
        let dollars = lower.strip_prefix('$').or(lower.strip_suffix('$')).or(lower.strip_suffix("usd"));
        let limit = match (dollars, lower.strip_suffix('%')) {
            (Some(number), _) => amount(number).map(Self::Dollars),
            (_, Some(number)) => amount(number).map(Self::Percent),
            _ => {
                let count = lower.trim_end_matches("tokens").trim_end();
                let scaled = |(unit, scale): (char, f64)| Some(amount(count.strip_suffix(unit)?)? * scale);
                let tokens = [('k', 1e3), ('m', 1e6), ('b', 1e9)].into_iter().find_map(scaled);
                tokens.or_else(|| amount(count)).map(|tokens| Self::Tokens(tokens.round() as u64))
            }
        };
        limit.ok_or_else(|| {
            Error::Usage(format!(
                "`{}` is not a budget; use '$5' for list price (quoted, in a shell), 2M for tokens, or 25% of a plan's \
                 longest window",
                clip(text, 80)
            ))
        })
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Dollars(dollars) => write!(f, "${dollars}"),
            Self::Percent(percent) => write!(f, "{percent}%"),
            Self::Tokens(tokens @ 1..) if tokens % 1_000_000 == 0 => write!(f, "{}M", tokens / 1_000_000),
            Self::Tokens(tokens @ 1..) if tokens % 1000 == 0 => write!(f, "{}k", tokens / 1000),
            Self::Tokens(tokens) => write!(f, "{tokens}"),
        }
    }
}

impl Budget {
    /// A budget under the name `id`, unless it would limit nothing.
    pub fn new(id: &str, limits: &[Limit], until: Option<Timestamp>) -> Option<Self> {
        (!limits.is_empty() || until.is_some()).then(|| Self { id: id.into(), limits: limits.into(), until })
    }

    /// Which of its limits has been reached, in words, if any has.
    pub fn reached(&self, spent: Spent, now: Timestamp) -> Option<String> {
        let limit = self.limits.iter().find(|limit| limit.is_reached_by(spent));
        let late = self.until.filter(|until| *until <= now).map(|until| format!("its time ended at {until}"));
        limit.map(|limit| format!("{} spent", limit.describe(spent))).or(late)
    }
}

impl Allowance {
    /// What `budgets`, each with what has been spent of it, leave for an attempt.
    pub fn of<'a>(budgets: impl IntoIterator<Item = (&'a Budget, Spent)>) -> Self {
        let mut allowance = Self::default();
        for (budget, spent) in budgets {
            allowance.limits.extend(budget.limits.iter().map(|limit| limit.less(spent)));
            allowance.until = allowance.until.into_iter().chain(budget.until).min();
        }
        allowance
    }
}

impl WindowRise {
    /// Extends `rises` by a new `reading` of the subscription.
    pub fn extend(rises: &mut Vec<Self>, reading: &QuotaReading) {
        let general = reading.windows.iter().filter(|window| window.model.is_none());
        let Some(window) = general.max_by_key(|window| window.minutes) else { return };
        let (resets_at, used) = (window.resets_at.unwrap_or_default(), window.used_percent);
        match rises.last_mut() {
            Some(rise) if rise.resets_at.0.abs_diff(resets_at.0) < RESET_PRECISION_MS => {
                rise.to = rise.to.max(used);
            }
            // The window has been reset, and what it holds may as well be anyone's.
            _ => rises.push(Self { payer: String::new(), resets_at, from: used, to: used }),
        }
    }
}

impl Spent {
    /// The sum of `spendings`. A rise that several of them saw counts once.
    pub fn of<'a>(spendings: impl IntoIterator<Item = &'a Spending>) -> Self {
        let (mut usage, mut rises) = (Usage::default(), Vec::new());
        for spending in spendings {
            usage += spending.usage;
            rises.extend(spending.rises.iter().filter(|rise| rise.to > rise.from));
        }
        rises.sort_by(|a, b| a.from.total_cmp(&b.from));
        let (mut counted_up_to, mut by_payer) = (BTreeMap::new(), BTreeMap::<_, f64>::new());
        for WindowRise { payer, resets_at, from, to } in rises {
            let window = (payer, (resets_at.0 + RESET_PRECISION_MS / 2) / RESET_PRECISION_MS);
            let counted: &mut f64 = counted_up_to.entry(window).or_default();
            *by_payer.entry(payer).or_default() += (to - counted.max(*from)).max(0.0);
            *counted = counted.max(*to);
        }
        Self {
            dollars: usage.cost_usd.unwrap_or_default(),
            tokens: usage.input_tokens.saturating_add(usage.output_tokens),
            percent: by_payer.into_values().fold(0.0, f64::max),
        }
    }
}

//! Limits on what work may spend, and what has been spent against them.

use std::{collections::BTreeMap, fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};

use super::{Usage, Window};
use crate::{Error, Result, Timestamp, base::text::clip};

/// A window's reset is reported a little differently each time. Resets that are less than this apart are one.
const RESET_PRECISION_MS: u64 = 60 * 60 * 1000;
/// Sums of the same amounts differ by less than this, whatever their order. So a keeper and a gate agree.
const ROUNDING_ERROR: f64 = 1e-9;
/// A larger count would not be read back exactly.
const MOST_TOKENS: f64 = 2e15;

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
            Self::Dollars(limit) => spent.dollars + ROUNDING_ERROR >= limit,
            Self::Tokens(limit) => spent.tokens >= limit,
            Self::Percent(limit) => spent.percent + ROUNDING_ERROR >= limit,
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
                let tokens = tokens.or_else(|| amount(count)).filter(|tokens| *tokens <= MOST_TOKENS);
                tokens.map(|tokens| Self::Tokens(tokens.round() as u64))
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
    /// Whether it can hold a job. A person's follow-up has its parent's budgets only to count towards them.
    pub fn has_limit(&self) -> bool {
        !self.limits.is_empty() || self.until.is_some()
    }

    /// A budget under the name `id`, unless it would limit nothing.
    pub fn new(id: &str, limits: &[Limit], until: Option<Timestamp>) -> Option<Self> {
        Some(Self { id: id.into(), limits: limits.into(), until }).filter(Self::has_limit)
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

    /// Whether an attempt that has `spent` this much must stop.
    pub fn is_used_up(&self, spent: Spent, now: Timestamp) -> bool {
        self.limits.iter().any(|limit| limit.is_reached_by(spent)) || self.until.is_some_and(|it| it <= now)
    }
}

impl WindowRise {
    /// Extends `rises` by a new reading of the subscription's longest `window`.
    pub fn extend(rises: &mut Vec<Self>, window: &Window) {
        let (resets_at, used) = (window.resets_at.unwrap_or_default(), window.used_percent);
        match rises.last_mut() {
            Some(rise) if rise.has_reset(resets_at) => rise.to = rise.to.max(used),
            // The window has been reset, and what it holds may as well be anyone's.
            _ => rises.push(Self { payer: String::new(), resets_at, from: used, to: used }),
        }
    }

    fn has_reset(&self, resets_at: Timestamp) -> bool {
        self.resets_at.0.abs_diff(resets_at.0) < RESET_PRECISION_MS
    }

    /// How many points `rises` of one window cover together.
    fn covered(rises: &mut [&Self]) -> f64 {
        rises.sort_by(|a, b| a.from.total_cmp(&b.from));
        let (mut covered, mut counted_up_to) = (0.0, 0.0_f64);
        for rise in rises {
            covered += (rise.to - counted_up_to.max(rise.from)).max(0.0);
            counted_up_to = counted_up_to.max(rise.to);
        }
        covered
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
        rises.sort_by_key(|rise| (&rise.payer, rise.resets_at));
        let mut by_payer = BTreeMap::<_, f64>::new();
        for window in rises.chunk_by_mut(|a, b| a.payer == b.payer && a.has_reset(b.resets_at)) {
            let payer = window.first().map(|rise| &rise.payer);
            *by_payer.entry(payer).or_default() += WindowRise::covered(window);
        }
        Self {
            dollars: usage.cost_usd.unwrap_or_default(),
            tokens: usage.input_tokens.saturating_add(usage.output_tokens),
            percent: by_payer.into_values().fold(0.0, f64::max),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::{Limit::*, *};

    const HOUR: u64 = 60 * 60 * 1000;

    fn rise(payer: &str, resets_at: u64, from: u8, to: u8) -> Spending {
        let (payer, resets_at) = (payer.into(), Timestamp(resets_at));
        let rises = vec![WindowRise { payer, resets_at, from: from.into(), to: to.into() }];
        Spending { rises, ..Spending::default() }
    }

    #[test]
    fn limits_are_read_as_people_write_them() {
        for (texts, limit) in [
            (&["$5", "5$", " 5 USD", "$5.00"][..], Dollars(5.0)),
            (&["2M", "2m tokens", "2_000_000", "2000k", "0.002B"], Tokens(2_000_000)),
            (&["12.5%", "12.5 %"], Percent(12.5)),
        ] {
            texts.iter().for_each(|text| assert_eq!(text.parse::<Limit>().unwrap(), limit, "{text}"));
        }
        for text in ["", "$", "%", "-1", "$-5", "NaN%", "inf", "5 euros", "$5%", "2MM", "1e308k"] {
            let error = text.parse::<Limit>().unwrap_err().to_string();
            assert!(error.contains("is not a budget; use '$5'"), "{text}: {error}");
        }
    }

    #[test]
    fn an_allowance_is_what_the_tightest_budget_leaves() {
        let plan = Budget::new("plan", &[Dollars(5.0)], Some(Timestamp(9))).unwrap();
        let job = Budget::new("job", &[Tokens(1000)], Some(Timestamp(7))).unwrap();
        let spent = |dollars, tokens| Spent { dollars, tokens, percent: 0.0 };
        let allowance = Allowance::of([(&plan, spent(4.0, 9000)), (&job, spent(0.5, 400))]);
        assert_eq!(allowance.limits, [Dollars(1.0), Tokens(600)]);
        assert!(!allowance.is_used_up(spent(0.99, 599), Timestamp(6)));
        for (spent, now) in [(spent(1.0, 0), 6), (spent(0.0, 600), 6), (spent(0.0, 0), 7)] {
            assert!(allowance.is_used_up(spent, Timestamp(now)), "{spent:?} at {now}");
        }
    }

    #[test]
    fn each_window_adds_its_rise_and_the_plan_that_gave_most_counts() {
        let rises = [rise("a", HOUR, 90, 95), rise("a", 6 * HOUR, 0, 3), rise("b", HOUR, 0, 7)];
        assert_eq!(Spent::of(&rises).percent, 8.0);
    }

    #[test]
    fn a_short_window_is_measured_across_its_reset() {
        let mut rises = Vec::new();
        for (reset, used_percent) in [(HOUR, 80.0), (HOUR + 900, 84.0), (6 * HOUR, 1.0), (6 * HOUR, 3.0)] {
            let window = Window { used_percent, resets_at: Some(Timestamp(reset)), ..Window::default() };
            WindowRise::extend(&mut rises, &window);
        }
        assert_eq!(Spent::of([&Spending { rises, ..Spending::default() }]).percent, 6.0);
    }

    fn limits() -> impl Strategy<Value = Limit> {
        let round_tokens = (0..1_000_000u64, 0..3u32).prop_map(|(count, power)| count * 1000u64.pow(power));
        let tokens = prop_oneof![0..1u64 << 50, round_tokens];
        prop_oneof![(0.0..1e6).prop_map(Dollars), tokens.prop_map(Tokens), (0.0..500.0).prop_map(Percent)]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_limit_is_read_back_as_it_was_stored(limit in limits()) {
            prop_assert_eq!(limit.to_string().parse::<Limit>().unwrap(), limit);
        }

        #[test]
        fn whatever_is_read_as_a_limit_can_be_stored(text in "[-$ ]?[0-9._e]{0,8}(%|k|M|b|usd|é)?") {
            if let Ok(limit) = text.parse::<Limit>() {
                prop_assert_eq!(limit.to_string().parse::<Limit>().unwrap(), limit);
            }
        }

        #[test]
        fn each_point_of_a_window_counts_once(
            reset in 0..1000 * HOUR,
            seen in vec((0..100u8, 0..100u8, 0..HOUR), 0..8),
        ) {
            let spendings = Vec::from_iter(seen.iter().map(|&(from, to, late)| rise("a", reset + late, from, to)));
            let points: BTreeSet<_> = seen.iter().flat_map(|&(from, to, _)| from..to).collect();
            prop_assert_eq!(Spent::of(&spendings).percent, points.len() as f64);
        }

        #[test]
        fn an_attempt_that_uses_up_its_allowance_has_spent_the_budget(cents in (0..999u32, 0..999u32)) {
            let dollars = |cents| Spent { dollars: f64::from(cents) / 100.0, ..Spent::default() };
            let limit = Dollars(dollars(cents.0 + cents.1).dollars);
            let (before, during) = (dollars(cents.0), dollars(cents.1));
            prop_assert!(limit.less(before).is_reached_by(during));
            let total = Spent { dollars: before.dollars + during.dollars, ..before };
            prop_assert!(limit.is_reached_by(total));
        }
    }
}

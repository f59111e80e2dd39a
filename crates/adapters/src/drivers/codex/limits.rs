//! Codex's reading of a plan. The protocol spells its fields one way, and the rollout files another.

use std::collections::BTreeMap;

use laneway_core::{
    Timestamp,
    model::{Credits, QuotaReading, Window},
};
use serde::Deserialize;

/// The reply to a request for the plan.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AllLimits {
    rate_limits: Limits,
    rate_limits_by_limit_id: Option<BTreeMap<String, Limits>>,
}

/// The plan's allowance, or one model's. Whatever it leaves out is as it was.
#[derive(Deserialize)]
pub struct Limits {
    #[serde(alias = "limitId")]
    limit_id: Option<String>,
    #[serde(alias = "limitName")]
    limit_name: Option<String>,
    primary: Option<WindowUsage>,
    secondary: Option<WindowUsage>,
    credits: Option<CreditBalance>,
}

#[derive(Deserialize)]
struct WindowUsage {
    #[serde(alias = "usedPercent")]
    used_percent: Option<f64>,
    #[serde(alias = "windowDurationMins")]
    window_minutes: Option<u64>,
    #[serde(alias = "resetsAt")]
    resets_at: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CreditBalance {
    #[serde(alias = "hasCredits")]
    has_credits: bool,
    unlimited: bool,
    balance: Option<String>,
}

impl AllLimits {
    pub fn reading(self, at: Timestamp) -> Option<QuotaReading> {
        let all = self.rate_limits_by_limit_id.into_iter().flat_map(BTreeMap::into_values);
        all.chain([self.rate_limits]).filter_map(|limits| limits.reading(at)).reduce(|mut all, one| {
            all.merge(one, at);
            all
        })
    }
}

impl Limits {
    /// `None` if it says nothing.
    pub fn reading(self, at: Timestamp) -> Option<QuotaReading> {
        // A model's allowance is named after that model.
        let name = self.limit_name.as_ref().or(self.limit_id.as_ref());
        let model = name.filter(|_| !self.is_account_wide()).map(|name| name.to_lowercase());
        let window = |(share, usual_minutes): (Option<WindowUsage>, u64)| {
            let WindowUsage { used_percent, window_minutes, resets_at } = share?;
            let (minutes, model) = (window_minutes.unwrap_or(usual_minutes), model.clone());
            let resets_at = resets_at.map(Timestamp::from_seconds);
            Some(Window { minutes, used_percent: used_percent?, resets_at, model, read_at: None })
        };
        let shares = [(self.primary, 5 * 60), (self.secondary, 7 * 24 * 60)];
        let windows = shares.into_iter().filter_map(window).collect();
        let credits = self.credits.map_or(Credits::UNKNOWN, |credits| Credits {
            available: credits.has_credits || credits.unlimited,
            balance: credits.balance.and_then(|it| it.parse().ok()).filter(|it: &f64| it.is_finite()),
            read_at: None,
        });
        let reading = QuotaReading { windows, credits, ..QuotaReading::empty(at) };
        (reading != QuotaReading::empty(at)).then_some(reading)
    }

    /// Whether this update says all that the gate needs. Over HTTP, Codex passes on only the last allowance of a response.
    pub fn is_complete(&self) -> bool {
        let used = [&self.primary, &self.secondary].into_iter().flatten().filter_map(|it| it.used_percent);
        self.is_account_wide()
            && used.reduce(f64::max).is_some_and(|used| used < 100.0 || self.credits.is_some())
    }

    fn is_account_wide(&self) -> bool {
        self.limit_id.as_ref().is_none_or(|id| id == "codex")
    }
}

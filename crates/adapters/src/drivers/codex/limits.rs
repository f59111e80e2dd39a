//! Codex's reading of a plan. The protocol spells its fields one way, and the rollout files another.

use laneway_core::{
    Timestamp,
    quota::{Credits, Reading, Window},
};
use serde::Deserialize;

#[derive(Deserialize)]
pub struct Limits {
    #[serde(alias = "limitId")]
    limit_id: Option<String>,
    primary: Option<Share>,
    secondary: Option<Share>,
    credits: Option<Purse>,
}

#[derive(Deserialize)]
struct Share {
    #[serde(alias = "usedPercent")]
    used_percent: Option<f64>,
    #[serde(alias = "windowDurationMins")]
    window_minutes: Option<u64>,
    #[serde(alias = "resetsAt")]
    resets_at: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Purse {
    #[serde(alias = "hasCredits")]
    has_credits: bool,
    unlimited: bool,
    balance: Option<String>,
}

impl Limits {
    /// `None` if it has no numbers, or is about one model's allowance and not the plan's.
    pub fn reading(self, at: Timestamp) -> Option<Reading> {
        let window = |(share, usual_minutes): (Option<Share>, u64)| {
            let Share { used_percent, window_minutes, resets_at } = share?;
            let (minutes, resets_at) =
                (window_minutes.unwrap_or(usual_minutes), resets_at.map(Timestamp::from_seconds));
            Some(Window { minutes, used_percent: used_percent?, resets_at })
        };
        let shares = [(self.primary, 5 * 60), (self.secondary, 7 * 24 * 60)];
        let windows: Vec<_> = shares.into_iter().filter_map(window).collect();
        let purse = self.credits.unwrap_or_default();
        let balance = purse.balance.and_then(|it| it.parse().ok()).filter(|it: &f64| it.is_finite());
        let credits = Credits { available: purse.has_credits || purse.unlimited, balance };
        let is_plan = self.limit_id.is_none_or(|id| id == "codex");
        (is_plan && !windows.is_empty()).then_some(Reading { at, windows, credits })
    }
}

//! Readings of a plan's allowance, and the gate that keeps a job from spending by surprise.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Timestamp, text, time::span};

/// What a product reported about its plan at one moment.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Reading {
    /// The time of the product's own event, not of our seeing it.
    pub at: Timestamp,
    /// The allowances that the product gave a number for.
    pub windows: Vec<Window>,
    /// What pays once the plan is spent.
    pub credits: Credits,
}

/// One rolling allowance, such as five hours or a week.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename = "QuotaWindow"))]
#[serde(rename_all = "camelCase")]
pub struct Window {
    /// The window's length.
    pub minutes: u64,
    /// From 0 to 100.
    pub used_percent: f64,
    /// When it starts afresh.
    pub resets_at: Option<Timestamp>,
}

/// Paid credits, or overage.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Credits {
    /// Whether work past the plan would go on and be billed.
    pub available: bool,
    /// What is left, if the product says.
    pub balance: Option<f64>,
}

/// Something that only a person can allow. One yes never implies another.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum Consent {
    /// Working outside the workspace of the session that asked.
    Directory,
    /// Using the last of the plan's allowance.
    Quota,
    /// Paying with credits or overage.
    Credits,
}

display_as_serialized!(Consent);

/// What one job may spend.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Allowance {
    /// The share of a window from which a job needs a yes.
    pub warn_at_percent: f64,
    /// What a person has allowed for this job.
    pub consents: Vec<Consent>,
    /// When a person told it to try, whatever the readings until then say of a spent plan.
    pub urged_at: Option<Timestamp>,
}

/// The gate's answer.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Gate {
    /// The job may start.
    Open,
    /// A person must allow each of these.
    Hold(Vec<Consent>),
    /// The plan is spent, and nothing else would pay, until then.
    Wait(Timestamp),
}

impl Allowance {
    /// Decides whether a job may start.
    pub fn gate(&self, reading: &Reading, now: Timestamp) -> Gate {
        let spent_until = reading.spent_until(now);
        if let Some(reset) =
            spent_until.filter(|_| !reading.credits.available && self.urged_at < Some(reading.at))
        {
            return Gate::Wait(reset);
        }
        let high = reading.current(now).any(|window| window.used_percent.round() >= self.warn_at_percent);
        let needed = [(Consent::Quota, high), (Consent::Credits, reading.is_on_credits(now))];
        let missing =
            needed.into_iter().filter(|(consent, needed)| *needed && !self.consents.contains(consent));
        let missing: Vec<_> = missing.map(|(consent, _)| consent).collect();
        if missing.is_empty() { Gate::Open } else { Gate::Hold(missing) }
    }

    /// Whether a running turn must stop, because its next request would be paid for without a yes.
    pub fn is_exceeded(&self, reading: &Reading, now: Timestamp) -> bool {
        reading.is_on_credits(now) && !self.consents.contains(&Consent::Credits)
    }
}

impl Reading {
    /// The later of two readings. One without windows says nothing, so it never wins.
    pub fn newest(a: Option<Self>, b: Option<Self>) -> Option<Self> {
        a.into_iter().chain(b).filter(|reading| !reading.windows.is_empty()).max_by_key(|reading| reading.at)
    }

    /// When `window` stops counting. A reset from before the reading is nonsense, and is ignored.
    pub fn expiry(&self, window: &Window) -> Timestamp {
        let whole_window = self.at + Duration::from_secs(window.minutes.saturating_mul(60));
        window.resets_at.filter(|reset| *reset > self.at).unwrap_or(whole_window)
    }

    /// When the next window resets, which may open the gate.
    pub fn next_reset(&self, now: Timestamp) -> Option<Timestamp> {
        self.current(now).map(|window| self.expiry(window)).min()
    }

    /// When the plan can be used again, if it is spent.
    pub fn spent_until(&self, now: Timestamp) -> Option<Timestamp> {
        self.current(now)
            .filter(|window| window.used_percent >= 100.0)
            .map(|window| self.expiry(window))
            .max()
    }

    /// Whether requests are being paid for with credits.
    pub fn is_on_credits(&self, now: Timestamp) -> bool {
        self.credits.available && self.spent_until(now).is_some()
    }

    /// The numbers and their age, on one line.
    pub fn describe(&self, now: Timestamp) -> String {
        let windows = self.windows.iter().map(|window| match self.expiry(window) {
            reset if reset <= now => format!("{} window expired", window.name()),
            reset => {
                format!(
                    "{} {:.0}% (resets in {})",
                    window.name(),
                    window.used_percent,
                    span(reset.since(now))
                )
            }
        });
        let credits = match self.credits {
            Credits { available: false, .. } => None,
            Credits { balance: Some(balance), .. } => Some(format!("{balance} credits left")),
            Credits { balance: None, .. } => Some("paid overage is on".to_owned()),
        };
        format!("{}; read {} ago", text::listed(windows.chain(credits)), span(now.since(self.at)))
    }

    pub(crate) fn current(&self, now: Timestamp) -> impl Iterator<Item = &Window> {
        self.windows.iter().filter(move |window| self.expiry(window) > now)
    }
}

impl Window {
    /// Its length as a name: `5h`, `7d`.
    pub fn name(&self) -> String {
        match self.minutes {
            minutes if minutes % 1440 == 0 => format!("{}d", minutes / 1440),
            minutes if minutes % 60 == 0 => format!("{}h", minutes / 60),
            minutes => format!("{minutes}m"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Consent::Quota, *};

    const READ: Timestamp = Timestamp(1_000_000);
    const RESET: Timestamp = Timestamp(2_000_000);

    fn reading(used_percent: f64, available: bool) -> Reading {
        let windows = vec![Window { minutes: 300, used_percent, resets_at: Some(RESET) }];
        Reading { at: READ, windows, credits: Credits { available, balance: None } }
    }

    fn gate(reading: &Reading, consents: &[Consent], now: Timestamp) -> Gate {
        Allowance { warn_at_percent: 90.0, consents: consents.to_vec(), urged_at: None }.gate(reading, now)
    }

    #[test]
    fn the_threshold_applies_to_the_number_that_is_shown() {
        assert_eq!(gate(&reading(89.4, false), &[], READ), Gate::Open);
        assert_eq!(gate(&reading(89.6, false), &[], READ), Gate::Hold(vec![Quota]));
        assert_eq!(gate(&reading(95.0, true), &[Quota], READ), Gate::Open);
    }

    #[test]
    fn one_yes_never_implies_the_other() {
        let spent = reading(100.0, true);
        assert_eq!(gate(&spent, &[Quota], READ), Gate::Hold(vec![Consent::Credits]));
        assert_eq!(gate(&spent, &[Consent::Credits], READ), Gate::Hold(vec![Quota]));
        assert_eq!(gate(&spent, &[Quota, Consent::Credits], READ), Gate::Open);
    }

    #[test]
    fn a_spent_plan_without_credits_waits_for_its_reset() {
        assert_eq!(gate(&reading(100.0, false), &[Quota, Consent::Credits], READ), Gate::Wait(RESET));
    }

    #[test]
    fn an_expired_window_gates_nothing_and_shows_no_number() {
        let spent = reading(100.0, true);
        assert_eq!(gate(&spent, &[], RESET), Gate::Open);
        assert_eq!(spent.describe(RESET), "5h window expired, paid overage is on; read 16m 40s ago");
    }

    #[test]
    fn a_reset_from_before_the_reading_is_ignored() {
        let mut high = reading(95.0, false);
        high.windows[0].resets_at = Some(Timestamp(1));
        assert_eq!(gate(&high, &[], RESET), Gate::Hold(vec![Quota]));
        assert_eq!(gate(&high, &[], READ + Duration::from_hours(5)), Gate::Open);
    }

    #[test]
    fn a_reading_without_windows_does_not_hide_an_older_one() {
        let empty = Reading { at: RESET, ..Reading::default() };
        assert_eq!(Reading::newest(Some(reading(95.0, false)), Some(empty)), Some(reading(95.0, false)));
    }
}

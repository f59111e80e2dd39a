//! Whether a job may start or go on, given a reading and what a person has allowed.

use serde::{Deserialize, Serialize};

use crate::{Timestamp, model::QuotaReading};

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
    /// Going on past the job's budgets.
    Budget,
}

impl Consent {
    /// Whether a yes is about one account's plan, and so does not hold for another.
    pub(crate) fn is_for_one_plan(self) -> bool {
        matches!(self, Self::Quota | Self::Credits)
    }
}

display_as_serialized!(Consent);

/// What one job may spend.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SpendingPolicy {
    /// The share of a window from which a job needs a yes.
    #[serde(rename = "warn_at_percent")]
    pub hold_at_percent: f64,
    /// What a person has allowed for this job.
    pub consents: Vec<Consent>,
    /// When a person told it to try, whatever the readings until then say of a spent plan.
    #[serde(rename = "urged_at")]
    pub quota_override_at: Option<Timestamp>,
}

/// The gate's answer.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum QuotaDecision {
    /// The job may start.
    Open,
    /// A person must allow each of these.
    Hold(Vec<Consent>),
    /// The plan is spent, and nothing else would pay, until then.
    Wait(Timestamp),
}

impl SpendingPolicy {
    /// Decides whether a job may start.
    pub fn gate(&self, reading: &QuotaReading, now: Timestamp) -> QuotaDecision {
        let is_on_credits = reading.is_on_credits(now);
        let reset = reading.spent_until(now);
        if let Some(reset) = reset.filter(|_| !is_on_credits && self.quota_override_at < Some(reading.at)) {
            return QuotaDecision::Wait(reset);
        }
        let high = reading.current(now).any(|window| window.used_percent.round() >= self.hold_at_percent);
        let needed = [(Consent::Quota, high), (Consent::Credits, is_on_credits)];
        let missing =
            needed.into_iter().filter(|(consent, needed)| *needed && !self.consents.contains(consent));
        let missing: Vec<_> = missing.map(|(consent, _)| consent).collect();
        if missing.is_empty() { QuotaDecision::Open } else { QuotaDecision::Hold(missing) }
    }

    /// Whether a running turn must stop, because its next request would be paid for without a yes.
    pub fn must_stop_turn(&self, reading: &QuotaReading, now: Timestamp) -> bool {
        reading.is_on_credits(now) && !self.consents.contains(&Consent::Credits)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::{Consent::Quota, *};
    use crate::model::quota::{Credits, ModelBilling, Window};

    const READ: Timestamp = Timestamp(1_000_000);
    const RESET: Timestamp = Timestamp(2_000_000);

    fn reading(used_percent: f64, available: bool) -> QuotaReading {
        let windows =
            vec![Window { minutes: 300, used_percent, resets_at: Some(RESET), ..Window::default() }];
        QuotaReading {
            at: READ,
            windows,
            credits: Credits { available, ..Credits::default() },
            ..QuotaReading::default()
        }
    }

    fn gate(reading: &QuotaReading, consents: &[Consent], now: Timestamp) -> QuotaDecision {
        SpendingPolicy { hold_at_percent: 90.0, consents: consents.to_vec(), quota_override_at: None }
            .gate(reading, now)
    }

    #[test]
    fn the_threshold_applies_to_the_number_that_is_shown() {
        assert_eq!(gate(&reading(89.4, false), &[], READ), QuotaDecision::Open);
        assert_eq!(gate(&reading(89.6, false), &[], READ), QuotaDecision::Hold(vec![Quota]));
        assert_eq!(gate(&reading(95.0, true), &[Quota], READ), QuotaDecision::Open);
    }

    #[test]
    fn one_yes_never_implies_the_other() {
        let spent = reading(100.0, true);
        assert_eq!(gate(&spent, &[Quota], READ), QuotaDecision::Hold(vec![Consent::Credits]));
        assert_eq!(gate(&spent, &[Consent::Credits], READ), QuotaDecision::Hold(vec![Quota]));
        assert_eq!(gate(&spent, &[Quota, Consent::Credits], READ), QuotaDecision::Open);
    }

    #[test]
    fn a_spent_plan_without_credits_waits_for_its_reset() {
        assert_eq!(
            gate(&reading(100.0, false), &[Quota, Consent::Credits], READ),
            QuotaDecision::Wait(RESET)
        );
    }

    #[test]
    fn an_expired_window_gates_nothing_and_shows_no_number() {
        let spent = reading(100.0, true);
        assert_eq!(gate(&spent, &[], RESET), QuotaDecision::Open);
        assert_eq!(spent.describe(RESET), "5h window expired, paid overage is on; read 16m 40s ago");
    }

    #[test]
    fn a_reset_from_before_the_reading_is_ignored() {
        let mut high = reading(95.0, false);
        high.windows[0].resets_at = Some(Timestamp(1));
        assert_eq!(gate(&high, &[], RESET), QuotaDecision::Hold(vec![Quota]));
        assert_eq!(gate(&high, &[], READ + Duration::from_hours(5)), QuotaDecision::Open);
    }

    #[test]
    fn a_window_gates_only_the_models_that_it_covers() {
        let mut spent = reading(100.0, true);
        spent.windows[0].model = Some("opus".into());
        let of = |model| gate(&spent.clone().adding_models([model]), &[], READ);
        assert_eq!(
            (of("haiku"), of("Claude-Opus-5")),
            (QuotaDecision::Open, QuotaDecision::Hold(vec![Quota, Consent::Credits]))
        );
    }

    #[test]
    fn a_model_that_is_billed_to_credits_needs_that_yes_whatever_is_left_of_the_plan() {
        let charges = vec![ModelBilling { model: "opus (fast)".into(), on_credits: true, read_at: None }];
        let plan = QuotaReading { charges, ..reading(5.0, false) };
        let of = |model| gate(&plan.clone().adding_models([model]), &[Quota], RESET);
        assert_eq!(
            (of("opus"), of("opus (fast)")),
            (QuotaDecision::Open, QuotaDecision::Hold(vec![Consent::Credits]))
        );
    }
}

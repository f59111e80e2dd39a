//! Readings of a plan's allowance, and the gate that keeps a job from spending by surprise.

mod gate;
mod merge;

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{
    Timestamp,
    base::{text, time::duration_text},
};

pub use self::gate::{Consent, QuotaDecision, SpendingPolicy};

/// Whose plan or key a worker uses, as two fingerprints. Both are empty for a product that does not tell.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Account {
    /// The product's own directory, and the keys that its worker gets. A thread belongs to this.
    pub profile: String,
    /// Who pays. A reading belongs to this.
    pub payer: String,
    /// Whether an API key or a cloud is known to pay, so that there is no plan to read.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub pays_by_use: bool,
}

/// What is known of a plan. A product may report only a part of it, and [`QuotaReading::merge`] adds the parts up.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct QuotaReading {
    /// The time of the product's own event, not of our seeing it.
    pub at: Timestamp,
    /// The allowances that the product gave a number for.
    pub windows: Vec<Window>,
    /// What pays once the plan is spent.
    pub credits: Credits,
    /// Which models are billed to credits, however much of the plan is left.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub charges: Vec<ModelBilling>,
    /// The models of the job that it was read for. What is known of other models does not gate that job.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub models: Vec<String>,
}

/// One rolling allowance, such as five hours or a week.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename = "QuotaWindow"))]
#[serde(rename_all = "camelCase")]
pub struct Window {
    /// The window's length.
    pub minutes: u64,
    /// From 0 to 100.
    pub used_percent: f64,
    /// When the window starts afresh.
    pub resets_at: Option<Timestamp>,
    /// A part of the name of each model that it covers, in lower case. Without one it covers them all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// When the window was read, if not with the rest of its reading.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub read_at: Option<Timestamp>,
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
    /// When this was read, if not with the rest of its reading.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub read_at: Option<Timestamp>,
}

/// Whether credits pay for one model while the plan is not spent. It holds until the product says otherwise.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct ModelBilling {
    /// The model, with its speed where that is billed apart.
    pub model: String,
    /// Whether credits pay for it.
    pub on_credits: bool,
    /// When this was read, if not with the rest of its reading.
    pub read_at: Option<Timestamp>,
}

impl Account {
    /// Whether the product does not tell, or has not been looked at.
    pub fn is_unknown(&self) -> bool {
        self.payer.is_empty()
    }
}

impl QuotaReading {
    /// One that says nothing yet.
    pub fn empty(at: Timestamp) -> Self {
        Self { at, credits: Credits::UNKNOWN, ..Self::default() }
    }

    /// Whether the reading has nothing to show.
    pub fn is_empty(&self) -> bool {
        self.windows.is_empty() && self.charged_models().next().is_none()
    }

    /// This reading, for a job that uses `models` too.
    #[must_use]
    pub fn adding_models(mut self, models: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.models.extend(models.into_iter().map(|model| model.as_ref().to_owned()));
        self.models.sort_unstable();
        self.models.dedup();
        self
    }

    /// This reading, less what no longer says anything.
    #[must_use]
    pub fn without_expired(mut self, now: Timestamp) -> Self {
        self.windows = self.windows.iter().filter(|window| window.expiry(self.at) > now).cloned().collect();
        self.charges.retain(|charge| charge.on_credits);
        self
    }

    /// The longest window that covers every model, which a budget in percent is measured by.
    pub fn longest_window(&self) -> Option<&Window> {
        self.windows.iter().filter(|window| window.model.is_none()).max_by_key(|window| window.minutes)
    }

    /// When the next of its job's windows resets, which may open the gate.
    pub fn next_reset(&self, now: Timestamp) -> Option<Timestamp> {
        self.current(now).map(|window| window.expiry(self.at)).min()
    }

    /// When the plan can be used again, if it is spent for its job.
    pub fn spent_until(&self, now: Timestamp) -> Option<Timestamp> {
        self.spent(now).map(|window| window.expiry(self.at)).max()
    }

    /// Whether the reading's job's requests are paid for with credits.
    pub fn is_on_credits(&self, now: Timestamp) -> bool {
        self.uses_credit_model() || (self.credits.available && self.spent(now).next().is_some())
    }

    /// Whether credits pay for one of its job's models, whatever is left of the plan.
    pub fn uses_credit_model(&self) -> bool {
        self.charged_models().any(|model| self.models.contains(model))
    }

    /// The numbers and their age, on one line.
    pub fn describe(&self, now: Timestamp) -> String {
        let windows = self.windows.iter().map(|window| {
            let (name, used) = (window.name(), window.used_percent);
            match window.expiry(self.at) {
                reset if reset <= now => format!("{name} window expired"),
                reset => format!("{name} {used:.0}% (resets in {})", duration_text(reset.since(now))),
            }
        });
        let credits = match self.credits {
            Credits { available: false, .. } => None,
            Credits { balance: Some(balance), .. } => Some(format!("{balance} credits left")),
            Credits { balance: None, .. } => Some("paid overage is on".to_owned()),
        };
        let charges = self.charged_models().map(|model| format!("{model} is billed to credits"));
        match text::listed(windows.chain(credits).chain(charges)) {
            facts if facts.is_empty() => "no numbers".into(),
            facts => format!("{facts}; read {} ago", duration_text(now.since(self.at))),
        }
    }

    /// The windows that cover its job, and have not reset.
    fn current(&self, now: Timestamp) -> impl Iterator<Item = &Window> {
        self.windows.iter().filter(move |window| window.covers(&self.models) && window.expiry(self.at) > now)
    }

    fn spent(&self, now: Timestamp) -> impl Iterator<Item = &Window> {
        self.current(now).filter(|window| window.used_percent >= 100.0)
    }

    fn charged_models(&self) -> impl Iterator<Item = &String> {
        self.charges.iter().filter(|charge| charge.on_credits).map(|charge| &charge.model)
    }
}

impl Window {
    /// The window's length and its model as a name: `5h`, `7d opus`.
    pub fn name(&self) -> String {
        let length = match self.minutes {
            minutes if minutes % 1440 == 0 => format!("{}d", minutes / 1440),
            minutes if minutes % 60 == 0 => format!("{}h", minutes / 60),
            minutes => format!("{minutes}m"),
        };
        self.model.as_ref().map_or(length.clone(), |model| format!("{length} {model}"))
    }

    fn length(&self) -> Duration {
        Duration::from_secs(self.minutes.saturating_mul(60))
    }

    /// When the window stops counting, as part of a reading from `at`. A reset from before it was read is nonsense.
    fn expiry(&self, at: Timestamp) -> Timestamp {
        let read_at = self.read_at.unwrap_or(at);
        self.resets_at.filter(|reset| *reset > read_at).unwrap_or(read_at + self.length())
    }

    fn covers(&self, models: &[String]) -> bool {
        self.model.as_ref().is_none_or(|part| models.iter().any(|model| model.to_lowercase().contains(part)))
    }
}

impl Credits {
    /// For a report that does not mention credits. What is known of them then stays.
    pub const UNKNOWN: Self = Self { available: false, balance: None, read_at: Some(Timestamp(0)) };
}

//! Whether a tier can be used, and what has been learnt about its route.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    Timestamp,
    model::{QuotaReading, Route, Stall, Tier},
};

/// Whether a tier can be routed to.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, derive_more::Display)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(tag = "state", rename_all = "kebab-case")]
#[expect(missing_docs, reason = "each variant's comment covers its fields")]
pub enum TierCondition {
    /// The tier can be routed to.
    #[display("usable")]
    Usable,
    /// The tier was switched off by hand.
    #[display("switched off")]
    Off,
    /// The tier's program or its provider is not there.
    #[display("unavailable: {reason}")]
    Unavailable { reason: String },
    /// The tier is out of quota or had an outage, and returns by itself.
    #[display("cooling until {until}: {reason}")]
    Cooling { reason: String, until: Timestamp },
    /// The tier kept failing, and stays out until it is retried or cleared.
    #[display("marked: {reason}")]
    Marked { reason: String },
}

/// What is known about routes, under their names. Only the TierHealth actor changes it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Health {
    /// The routes that are cooling or marked.
    pub troubles: BTreeMap<String, TierCondition>,
    /// What the last probe of each found.
    pub pins: BTreeMap<String, ProbeResult>,
}

/// What one real call of a route found.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct ProbeResult {
    /// Whether the probe answered.
    pub ok: bool,
    /// When.
    pub at: Timestamp,
    /// The start of the answer, or the error.
    pub text: String,
}

/// Something that has been learnt about a route.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum HealthUpdate {
    /// The route is cooling or marked.
    Trouble(TierCondition),
    /// The route was probed.
    Probed(ProbeResult),
    /// A person or a parent has cleared it, or it has answered while it was cooling.
    Cleared,
}

/// What else bears on a tier.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct TierFacts {
    /// Why the tier's program or its provider cannot be reached.
    pub unavailable: Option<String>,
    /// Why the tier's product takes no jobs.
    pub stall: Option<Stall>,
    /// The newest reading of the tier's product's plan, unless the gate is off.
    pub reading: Option<QuotaReading>,
}

impl Health {
    /// Whether `tier` can be routed to.
    pub fn condition_of(&self, tier: &Tier, facts: TierFacts, now: Timestamp) -> TierCondition {
        let reset =
            facts.reading.filter(|plan| !plan.credits.available).and_then(|plan| plan.spent_until(now));
        match (facts.unavailable, self.condition(&tier.route, now), facts.stall, reset) {
            _ if !tier.enabled => TierCondition::Off,
            (Some(reason), ..) => TierCondition::Unavailable { reason },
            (_, TierCondition::Usable, Some(Stall { failure, until: None, .. }), _) => {
                TierCondition::Unavailable { reason: failure.message }
            }
            (_, TierCondition::Usable, Some(Stall { failure, until: Some(until), .. }), _) if until > now => {
                TierCondition::Cooling { reason: failure.message, until }
            }
            (_, TierCondition::Usable, _, Some(until)) => {
                TierCondition::Cooling { reason: "its plan is spent".into(), until }
            }
            (_, condition, ..) => condition,
        }
    }

    /// What has been learnt of `route`, as far as it holds at `now`.
    pub fn condition(&self, route: &Route, now: Timestamp) -> TierCondition {
        match self.troubles.get(&route.key()) {
            Some(TierCondition::Cooling { until, .. }) if *until <= now => TierCondition::Usable,
            trouble => trouble.cloned().unwrap_or(TierCondition::Usable),
        }
    }

    /// Takes in a finding. Doing so twice changes nothing more.
    pub fn learn(&mut self, route: &Route, finding: HealthUpdate) {
        let name = route.key();
        match finding {
            // A mark does not run out because an outage came on top of it.
            HealthUpdate::Trouble(TierCondition::Cooling { .. })
                if matches!(self.troubles.get(&name), Some(TierCondition::Marked { .. })) => {}
            HealthUpdate::Trouble(condition) => drop(self.troubles.insert(name, condition)),
            HealthUpdate::Cleared => drop(self.troubles.remove(&name)),
            HealthUpdate::Probed(pin) => {
                self.troubles.retain(|troubled, _| !(pin.ok && *troubled == name));
                self.pins.insert(name, pin);
            }
        }
    }
}

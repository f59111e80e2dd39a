//! What a routed job keeps of its way down the ladder.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{
    ProductId,
    model::{Account, Budget, Config, Measures, RouteRequest, Tier, Usage},
};

/// The part of a job's record that only a routed job has.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Routing {
    /// What the job's caller asked for.
    pub wish: RouteRequest,
    /// The ladder when it was submitted. Later edits do not reach it.
    pub tiers: Vec<Tier>,
    /// Why some of those could not be reached then, by their ids.
    pub unavailable: BTreeMap<String, String>,
    /// The fingerprint of the job's environment for each of those products.
    pub environments: BTreeMap<ProductId, String>,
    /// Whose login each of those products had then.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub accounts: BTreeMap<ProductId, Account>,
    /// How the job is supervised.
    pub rules: RoutingRules,
    /// Whether the job only tests its tier, with one call.
    pub is_probe: bool,
    /// The tier that the job is on.
    pub tier: Option<Tier>,
    /// Why the job is on that tier.
    pub why: String,
    /// Whether the job stays there until it fails. Until then it is routed afresh, as tiers come and go.
    #[serde(rename = "isSettled")]
    pub stays_on_tier: bool,
    /// Whether the job has left a read-only tier. A failure must not be a way to more authority.
    pub was_read_only: bool,
    /// How often the job has failed there.
    pub failures: u32,
    /// The tiers that the job has left.
    #[serde(rename = "left")]
    pub former: Vec<FormerTier>,
    /// What a worker that starts afresh is told of the attempts before it.
    pub handover: Vec<String>,
}

/// How failures on a tier are dealt with.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RoutingRules {
    /// How often a job may fail on one tier.
    pub tier_attempts: u32,
    /// How often it may move to another tier.
    pub max_moves: usize,
    /// The pause before it is tried on the same tier again.
    pub retry_delay: Duration,
    /// How long a tier rests after an outage, or after a spent plan that names no reset.
    pub cooldown: Duration,
}

/// A tier that a job has left.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FormerTier {
    /// The tier.
    pub tier: Tier,
    /// The job's working time until then.
    #[serde(rename = "worked")]
    pub total_worked: Duration,
    /// The job's usage until then.
    #[serde(rename = "usage")]
    pub total_usage: Usage,
}

impl Routing {
    /// The routing of a job that tests `tier`, whatever is known against it.
    pub fn probe(tier: Tier, rules: RoutingRules) -> Self {
        let (tiers, why) = (vec![tier.clone()], "it is being tested".into());
        Self { tiers, rules, is_probe: true, tier: Some(tier), why, stays_on_tier: true, ..Self::default() }
    }

    /// Makes the tiers on a host's own models unavailable, for this `reason`.
    pub fn rule_out_subagents(&mut self, reason: &str) {
        let hosted = self.tiers.iter().filter(|tier| tier.route.product().is_none());
        self.unavailable.extend(hosted.map(|tier| (tier.id.clone(), reason.to_owned())));
    }

    /// Makes the tiers unavailable on which a job could change nothing.
    pub fn rule_out_read_only(&mut self) {
        let read_only = self.tiers.iter().filter(|tier| tier.readonly);
        let reason = "it is read-only, so it would have nothing to land";
        self.unavailable.extend(read_only.map(|tier| (tier.id.clone(), reason.to_owned())));
    }

    /// Makes the tiers unavailable that cannot measure a limit of `budgets`.
    pub fn rule_out_unmeasured(&mut self, budgets: &[Budget], config: &Config) {
        for tier in &self.tiers {
            if let Some(limit) = self.measures_on(tier, config).first_missed(budgets) {
                let reason = format!("it cannot measure a budget of {limit}");
                self.unavailable.entry(tier.id.clone()).or_insert(reason);
            }
        }
    }

    /// What is measured of the job while it is on `tier`.
    pub fn measures_on(&self, tier: &Tier, config: &Config) -> Measures {
        let Some(id) = tier.route.product() else { return Measures::SUBAGENT };
        let account = self.accounts.get(id).cloned().unwrap_or_default();
        config.product(id).map(|product| Measures::of(product, &account)).unwrap_or_default()
    }

    pub(crate) fn former_ids(&self) -> Vec<&str> {
        self.former.iter().map(|left| left.tier.id.as_str()).collect()
    }
}

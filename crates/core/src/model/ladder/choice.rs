//! Which tier of a ladder a task goes to.

use serde::{Deserialize, Serialize};

use super::{RESERVED_IDS, no_such_tier};
use crate::{
    Error, Result, Timestamp,
    base::text::listed,
    model::{Route, RouteRequest, RouteTarget, Tier, TierCondition},
};

/// Where a task goes, and why.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct RouteChoice {
    /// The tier that gets it, and then those that it would fall back to. Empty if it has to wait.
    pub chain: Vec<Tier>,
    /// When a tier returns, if it has to wait.
    pub wait_until: Option<Timestamp>,
    /// The reasons, for people.
    pub why: String,
}

/// A ladder at one moment.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Ladder {
    /// The ladder's tiers, strongest first.
    pub tiers: Vec<(Tier, TierCondition)>,
    /// Whether the caller is a host's session, which can have subagents.
    pub can_use_host: bool,
}

impl Ladder {
    /// Routes a task: to the weakest usable tier that covers its difficulty, else the strongest usable one.
    pub fn choose(&self, wish: &RouteRequest) -> Result<RouteChoice> {
        let choice = |chain, why: String| Ok(RouteChoice { chain, wait_until: None, why });
        if let Some(id) = &wish.tier {
            let (tier, condition) = self.find(id)?;
            if !matches!(condition, TierCondition::Usable | TierCondition::Cooling { .. }) {
                let message = format!("tier `{}` is {condition}; choose another, or fix it first", tier.id);
                return Err(Error::Usage(message));
            }
            return choice(vec![tier.clone()], "it was asked for".into());
        }
        let Some(difficulty) = wish.difficulty else {
            if !self.can_use_host && !self.tiers.is_empty() {
                return Err(Error::Usage("no difficulty or route was given; give the task one".into()));
            }
            return self.inherit("no difficulty or route was given");
        };
        let (usable, note) = self.candidates(wish);
        let covering = usable.iter().rposition(|tier| tier.ceiling >= difficulty);
        if let Some(tier) = usable.get(covering.unwrap_or(0)) {
            let ceiling = tier.ceiling;
            let why = match covering {
                Some(_) => {
                    format!("it is the weakest usable tier whose ceiling, {ceiling}, covers {difficulty}")
                }
                None => format!("no usable tier covers {difficulty}, and it is the strongest"),
            };
            let (stronger, from_here) = usable.split_at(covering.unwrap_or(0));
            let chain = from_here.iter().chain(stronger.iter().rev().filter(|tier| !tier.readonly));
            return choice(chain.copied().cloned().collect(), why + note);
        }
        let returns = self.tiers.iter().filter_map(|(_, condition)| match condition {
            TierCondition::Cooling { until, .. } => Some(*until),
            _ => None,
        });
        match (returns.min(), self.last_resort()) {
            (Some(time), _) => {
                let why = format!("no tier is usable until {time}");
                Ok(RouteChoice { chain: Vec::new(), wait_until: Some(time), why })
            }
            (None, Some(fallback)) => {
                choice(vec![fallback], "every tier that is switched on is marked".into())
            }
            (None, None) if self.tiers.is_empty() => self.inherit("the ladder is empty"),
            (None, None) => {
                let states =
                    self.tiers.iter().map(|(tier, condition)| format!("`{}` is {condition}", tier.id));
                self.inherit(&format!("no tier is usable ({})", listed(states)))
            }
        }
    }

    /// The choice to go on where a thread is, with the tier's settings as they are now. There is none if the
    /// tier has been switched off or taken out.
    pub fn stay_on(&self, tier: &Tier) -> Option<RouteChoice> {
        let listed = self.tiers.iter().filter(|(other, _)| other.route == tier.route && other.enabled);
        let listed = listed.map(|(other, _)| other).max_by_key(|other| other.id == tier.id);
        let tier = listed.or(RESERVED_IDS.contains(&tier.id.as_str()).then_some(tier))?;
        Some(RouteChoice { chain: vec![tier.clone()], wait_until: None, why: "its thread is there".into() })
    }

    /// Where a task goes after it has failed on the tier `id`: to the next weaker one that it has not `left`
    /// before, or else up.
    pub fn after_failure(&self, id: &str, wish: &RouteRequest, left: &[&str]) -> Option<Tier> {
        let failed = self.position(id).filter(|_| wish.tier.is_none())?;
        let is_next =
            |tier: &&Tier| self.position(&tier.id) > Some(failed) && !left.contains(&tier.id.as_str());
        let weaker = self.candidates(wish).0.into_iter().find(is_next);
        weaker.cloned().or_else(|| self.above(id, wish, left)).or_else(|| self.last_resort())
    }

    /// The next stronger tier than `id` that can write, and that a task has not `left` before.
    pub fn above(&self, id: &str, wish: &RouteRequest, left: &[&str]) -> Option<Tier> {
        let here = self.position(id).filter(|_| wish.tier.is_none())?;
        let is_fit = |tier: &&Tier| !tier.readonly && !left.contains(&tier.id.as_str());
        let usable = self.candidates(wish).0.into_iter().filter(is_fit);
        usable.take_while(|tier| self.position(&tier.id) < Some(here)).last().cloned()
    }

    fn position(&self, id: &str) -> Option<usize> {
        self.tiers.iter().position(|(tier, _)| tier.id == id)
    }

    /// A tier by what a user typed.
    pub fn find(&self, id: &str) -> Result<&(Tier, TierCondition)> {
        let found = self.tiers.iter().find(|(tier, _)| tier.id.eq_ignore_ascii_case(id.trim()));
        found.ok_or_else(|| no_such_tier(id, self.tiers.iter().map(|(tier, _)| tier)))
    }

    /// The usable tiers with every tag that is needed or, with a note, all usable ones if none has them.
    fn candidates(&self, wish: &RouteRequest) -> (Vec<&Tier>, &'static str) {
        let usable = self.tiers.iter().filter(|(_, it)| *it == TierCondition::Usable).map(|(tier, _)| tier);
        let has_tags =
            |tier: &&Tier| wish.needs.iter().all(|need| tier.tags.contains(&need.trim().to_lowercase()));
        match usable.clone().filter(has_tags).collect::<Vec<_>>() {
            tagged if tagged.is_empty() => (usable.collect(), "; no usable tier has the tags that it needs"),
            tagged => (tagged, ""),
        }
    }

    /// The built-in fallback. It stands in for marked tiers only: one that is switched off was a choice.
    fn last_resort(&self) -> Option<Tier> {
        let any = |is: fn(&TierCondition) -> bool| self.tiers.iter().any(|(_, condition)| is(condition));
        let all_marked = any(|condition| matches!(condition, TierCondition::Marked { .. }))
            && !any(|condition| matches!(condition, TierCondition::Usable | TierCondition::Cooling { .. }));
        let target = RouteTarget::Provider("deepseek-official".into());
        let route = Route { target, model: Some("deepseek-flash".into()), effort: Some("high".into()) };
        let readonly = self.tiers.iter().all(|(tier, _)| tier.readonly || !tier.enabled);
        (all_marked && self.can_use_host).then(|| Tier { readonly, ..Tier::unlisted("fallback", route) })
    }

    fn inherit(&self, reason: &str) -> Result<RouteChoice> {
        if !self.can_use_host {
            let message = format!("{reason}; add a product's tier with `laneway ladder add`, or name a lane");
            return Err(Error::Usage(message));
        }
        let route = Route { target: RouteTarget::Parent, model: None, effort: None };
        let why = format!("{reason}, so it has its parent's route");
        Ok(RouteChoice { chain: vec![Tier::unlisted("inherit", route)], wait_until: None, why })
    }
}

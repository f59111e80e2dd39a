//! Changes that a tool or the CLI can make to the lanes and the ladder.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{
    Error, LaneId, ProductId, Result,
    model::{Config, Lane, Tier, ladder::no_such_tier},
};

/// A request to change one lane.
#[derive(Debug, Clone, PartialEq, Eq)]
#[expect(missing_docs, reason = "the types of the other fields say it")]
pub struct LaneEdit {
    pub lane: LaneId,
    pub change: LaneChange,
    /// Values for `role`, `model`, `effort` or `speed`. `None` unsets one.
    pub fields: Vec<(&'static str, Option<String>)>,
}

/// What an edit does to its lane.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum LaneChange {
    /// Makes the lane, on this product.
    Add(ProductId),
    /// Only sets fields.
    Set,
    /// Takes the lane out of the config. Its jobs and threads stay on record.
    Remove,
}

impl LaneEdit {
    /// This edit with the ids that its names mean. A new lane is called what it was typed as.
    #[must_use]
    pub fn resolved(&self, config: &Config) -> Self {
        let mut edit = self.clone();
        match edit.change {
            LaneChange::Add(product) => edit.change = LaneChange::Add(config.product_meant(product)),
            LaneChange::Set | LaneChange::Remove => edit.lane = config.lane_meant(edit.lane),
        }
        edit
    }

    /// Checks the edit against the lanes on offer. The edited file is checked as a whole afterwards.
    pub fn check(&self, config: &Config, offered: &[Lane]) -> Result<()> {
        match &self.change {
            LaneChange::Add(_) if offered.iter().any(|lane| lane.id == self.lane) => {
                Err(Error::Usage(format!("lane `{}` exists already; change it with `set`", self.lane)))
            }
            LaneChange::Add(product) => config.find_product(product.as_str()).map(drop),
            LaneChange::Set if self.fields.is_empty() => {
                Err(Error::Usage("nothing to set; give a role, model, effort or speed".into()))
            }
            LaneChange::Set => config.lane_among(offered, self.lane.as_str()).map(drop),
            LaneChange::Remove => match config.lane_among(offered, self.lane.as_str())? {
                lane if config.declared_lanes().contains(lane) => Ok(()),
                Lane { id, product, .. } => Err(Error::Usage(format!(
                    "`{id}` is a default lane; to be rid of it, set `workers.{product}.enabled` to false"
                ))),
            },
        }
    }
}

/// A request to change one tier of a ladder.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct TierEdit {
    /// The tier. A new one is given an id if it has none.
    pub id: Option<String>,
    /// What happens to the tier.
    pub change: TierChange,
    /// Values for a tier's keys in the config. Null unsets one.
    #[cfg_attr(feature = "typescript", ts(type = "Record<string, unknown>"))]
    pub fields: Map<String, Value>,
    /// Whether the caller's workspace gets a ladder of its own first, if it has none.
    pub own_ladder: bool,
}

/// What an edit does to its tier.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum TierChange {
    /// Makes the tier, at this position from 1, or else as the weakest.
    Add(Option<usize>),
    /// Only sets fields.
    Set,
    /// Takes the tier out.
    Remove,
    /// Swaps the tier with the one at this position, from 1.
    Move(usize),
}

impl TierEdit {
    /// An edit that sets those of the object `given`'s keys that are not null. A tier has a `worker` or a
    /// `provider`, so setting one unsets the other.
    pub fn new(id: Option<String>, change: TierChange, given: Value, own_ladder: bool) -> Self {
        let mut fields = if let Value::Object(fields) = given { fields } else { Map::new() };
        fields.retain(|_, value| !value.is_null());
        for (set, other) in [("worker", "provider"), ("provider", "worker"), ("provider", "host")] {
            if fields.get(set).is_some_and(|value| !value.is_null()) {
                fields.entry(other).or_insert(Value::Null);
            }
        }
        Self { id, change, fields, own_ladder }
    }

    /// This edit with the id that its `worker` means.
    #[must_use]
    #[doc(hidden)]
    pub fn resolved(&self, config: &Config) -> Self {
        let mut edit = self.clone();
        if let Some(Value::String(worker)) = edit.fields.get_mut("worker")
            && let Ok(typed) = worker.parse()
        {
            *worker = config.product_meant(typed).into();
        }
        edit
    }

    /// Refuses a machine that the config does not use that product on yet. Only a person can add one.
    #[doc(hidden)]
    pub fn check_machine(&self, config: &Config) -> Result<()> {
        let worker = self.fields.get("worker").and_then(Value::as_str).filter(|worker| worker.contains('@'));
        if worker.is_some_and(|worker| config.find_product(worker).is_err())
            || self.fields.get("host").is_some_and(|host| !host.is_null())
        {
            return Err(Error::Forbidden("only a person can put a tier on another machine".into()));
        }
        Ok(())
    }

    /// The id of the edit's tier in `tiers` and its index there, or for a new one where it goes. The edited file is
    /// checked as a whole afterwards.
    pub fn locate(&self, tiers: &[Tier]) -> Result<(String, usize)> {
        let index = |id: &str| tiers.iter().position(|tier| tier.id.eq_ignore_ascii_case(id.trim()));
        let in_range = |position: usize, last: usize| match (1..=last).contains(&position) {
            true => Ok(position - 1),
            false => Err(Error::Usage(format!("the position must be from 1, the strongest, to {last}"))),
        };
        if let TierChange::Add(position) = self.change {
            let free = (1..).map(|number| format!("t{number}")).find(|id| index(id).is_none());
            let end = tiers.len() + 1;
            let id = self.id.clone().or(free).unwrap_or_default();
            return Ok((id, in_range(position.unwrap_or(end), end)?));
        }
        let id = self.id.as_deref().ok_or(Error::Usage("name the tier by its `id`".into()))?;
        let found = index(id).ok_or_else(|| no_such_tier(id, tiers.iter()))?;
        match self.change {
            TierChange::Move(position) => drop(in_range(position, tiers.len())?),
            TierChange::Set if self.fields.is_empty() => {
                return Err(Error::Usage("there is nothing to set".into()));
            }
            _ => {}
        }
        Ok((tiers[found].id.clone(), found))
    }
}

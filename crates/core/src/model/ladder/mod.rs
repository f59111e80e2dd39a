//! The ladder: tiers, strongest first, each with a route to a model.

mod choice;
mod health;
pub mod routing;

use derive_more::Display;

use serde::{Deserialize, Serialize};

use crate::{Error, ProductId, Result, base::text::listed};

pub use self::{
    choice::{Ladder, RouteChoice},
    health::{Health, HealthUpdate, ProbeResult, TierCondition, TierFacts},
};

/// How many tiers a ladder can have, and the highest difficulty.
pub const TIERS: u8 = 10;
/// The ids of the tiers that are in no ladder.
pub const RESERVED_IDS: [&str; 2] = ["inherit", "fallback"];

/// A route with a ceiling.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Display)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[display("`{id}` ({route})")]
pub struct Tier {
    /// The tier's name in its ladder.
    pub id: String,
    /// The tier's name for people.
    pub label: Option<String>,
    /// Who does its work.
    pub route: Route,
    /// The hardest task that the tier should get.
    pub ceiling: u8,
    /// What the tier is good at, in lower case.
    pub tags: Vec<String>,
    /// Whether the tier's children may only read.
    pub readonly: bool,
    /// Whether the tier is switched on.
    pub enabled: bool,
}

/// A model, and where it runs. Health belongs to routes, so it is the same in every ladder.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Display)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[display("{}", self.key())]
pub struct Route {
    /// Where.
    pub target: RouteTarget,
    /// Which model. A product can be left to choose.
    pub model: Option<String>,
    /// The route's reasoning effort.
    pub effort: Option<String>,
}

/// Where a route runs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum RouteTarget {
    /// On an agent CLI.
    Product(ProductId),
    /// As a subagent of the host, on this provider.
    Provider(String),
    /// As a subagent of the host, on whatever its parent uses.
    Parent,
}

/// What a caller says about where its task should go.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(default)]
pub struct RouteRequest {
    /// From 1 to 10.
    pub difficulty: Option<u8>,
    /// A tier's id. It beats the difficulty, and has no fallback.
    pub tier: Option<String>,
    /// Tags that the tier should have.
    pub needs: Vec<String>,
}

pub(crate) fn no_such_tier<'a>(id: &str, tiers: impl Iterator<Item = &'a Tier>) -> Error {
    Error::Usage(match listed(tiers.map(|tier| &tier.id)) {
        known if known.is_empty() => format!("there is no tier `{id}`, since the ladder is empty"),
        known => format!("there is no tier `{id}`; use one of {known}"),
    })
}

impl RouteRequest {
    /// The difficulty of a dry run that is given none.
    pub const DEFAULT_DIFFICULTY: u8 = 5;

    /// Refuses a difficulty that no tier can have.
    pub fn check(&self) -> Result<()> {
        if self.difficulty.is_some_and(|difficulty| !(1..=TIERS).contains(&difficulty)) {
            return Err(Error::Usage(format!("the difficulty must be from 1 to {TIERS}")));
        }
        Ok(())
    }

    /// The difficulty that a model means by `given`. Models write 0 for one that they have no view on.
    pub fn nearest_difficulty(given: f64) -> u8 {
        if given == 0.0 { Self::DEFAULT_DIFFICULTY } else { given.round().clamp(1.0, TIERS.into()) as u8 }
    }
}

impl Route {
    /// The name under which what is known of the route is stored. It must never change.
    pub fn key(&self) -> String {
        let model = self.model.as_deref();
        let name = match &self.target {
            RouteTarget::Parent => "the parent's model".to_owned(),
            RouteTarget::Product(product) => {
                model.map_or(product.to_string(), |model| format!("{product} {model}"))
            }
            RouteTarget::Provider(provider) => format!("{provider}/{}", model.unwrap_or_default()),
        };
        self.effort.as_ref().map_or(name.clone(), |effort| format!("{name}@{effort}"))
    }

    /// The product that runs it, unless the host does.
    pub fn product(&self) -> Option<&ProductId> {
        if let RouteTarget::Product(product) = &self.target { Some(product) } else { None }
    }
}

impl Tier {
    /// A tier that is in no ladder.
    pub fn unlisted(id: &str, route: Route) -> Self {
        let id = id.to_owned();
        Self { id, label: None, route, ceiling: TIERS, tags: Vec::new(), readonly: false, enabled: true }
    }
}

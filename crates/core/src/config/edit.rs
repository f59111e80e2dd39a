//! Changes that a tool or the CLI can make to the lanes.

use super::Config;
use crate::{Error, LaneId, ProductId};

/// A request to change one lane.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LaneEdit {
    /// The lane.
    pub lane: LaneId,
    /// What happens to it.
    pub change: LaneChange,
    /// Values for `role`, `model`, `effort` or `speed`. `None` unsets one.
    pub fields: Vec<(&'static str, Option<String>)>,
}

/// What an edit does to its lane.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum LaneChange {
    /// Makes it, on this product.
    Add(ProductId),
    /// Only sets fields.
    Set,
    /// Takes it out of the config. Its jobs and threads stay on record.
    Remove,
}

impl LaneEdit {
    /// Checks it against the lanes that exist. The edited file is checked as a whole afterwards.
    pub fn check(&self, config: &Config) -> Result<(), Error> {
        match &self.change {
            LaneChange::Add(_) if config.lanes.iter().any(|lane| lane.id == self.lane) => {
                Err(Error::Usage(format!("lane `{}` exists already; change it with `set`", self.lane)))
            }
            LaneChange::Add(product) => config.find_product(product.as_str()).map(drop),
            LaneChange::Set if self.fields.is_empty() => {
                Err(Error::Usage("nothing to set; give a role, model, effort or speed".into()))
            }
            LaneChange::Set | LaneChange::Remove => config.find_lane(self.lane.as_str()).map(drop),
        }
    }
}

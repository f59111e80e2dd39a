//! Lanes and products: what there is, what state it is in, and changes to it.

use serde::{Deserialize, Serialize};

use crate::{
    LaneId, ProductId,
    model::{LaneChange, LaneEdit},
    rules::Access,
    view::{LaneView, ModelList, ProductStatus, QuotaView},
};

operations! {
    /// Gives the lanes on offer, with their state. A session is told nothing of jobs that it does not read.
    "lanes" ListLanes {} -> Vec<LaneView>, for DELEGATORS;
    /// Changes a lane in the config, or with a `worker` adds it.
    "saveLane" SaveLane { lane: LaneId, worker: Option<ProductId>, fields: LaneFields } -> (), for DELEGATORS,
        |_op| Access::default().needs_write_to("change lanes");
    /// Takes a lane out of the config. Its jobs and threads stay on record.
    "removeLane" RemoveLane { lane: LaneId } -> (), for DELEGATORS, |_op| Access::default().needs_write_to("change lanes");
    /// Gives the models of one product, or of all that are installed. It asks no model. A list from the last ten
    /// minutes is reused, unless `fresh` is set.
    "models" ListModels { product: Option<String>, fresh: bool } -> Vec<ModelList>, for DELEGATORS;
    /// Says whether each product on offer is installed, signed in and confined.
    "doctor" Doctor {} -> Vec<ProductStatus>, for PERSON_OR_PAGE;
    /// Gives the plan of each product's account, and of each lane that sets variables of its own, as last read.
    "quota" GetQuota {} -> Vec<QuotaView>, for DELEGATORS;
}

/// A lane's settings. One that is left out stays as it is, and an empty one is unset.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
#[expect(missing_docs, reason = "they are the keys of a lane in the config")]
pub struct LaneFields {
    pub role: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub speed: Option<String>,
}

impl From<SaveLane> for LaneEdit {
    fn from(SaveLane { lane, worker, fields }: SaveLane) -> Self {
        let LaneFields { role, model, effort, speed } = fields;
        let fields = [("role", role), ("model", model), ("effort", effort), ("speed", speed)];
        let unless_empty = |value: &str| (!value.is_empty()).then(|| value.to_owned());
        let fields = fields.into_iter().filter_map(|(key, value)| Some((key, unless_empty(value?.trim()))));
        Self { lane, change: worker.map_or(LaneChange::Set, LaneChange::Add), fields: fields.collect() }
    }
}

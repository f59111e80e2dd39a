//! What was settled when a job was submitted.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{
    JobId, LaneId, ProductId,
    model::{Grants, ModelOptions, Product, TurnOptions},
};

/// Where and how a job runs. Only a move to another tier changes this.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "`JobView` and `Task` describe the other fields")]
pub struct JobSpec {
    pub lane: LaneId,
    #[serde(rename = "product")]
    pub executor: Executor,
    /// The submission's id, as a fingerprint.
    pub request: String,
    pub owner: Option<String>,
    pub notify: bool,
    pub outside_workspace: bool,
    /// The stored environment's fingerprint.
    #[serde(rename = "environment")]
    pub environment_id: String,
    pub tuning: ModelOptions,
    /// The part of those that differs from the lane's.
    pub overrides: ModelOptions,
    /// What the task asks of its worker besides.
    #[serde(flatten)]
    pub options: TurnOptions,
    pub new_session: bool,
    pub foreground: bool,
    pub timeout: Option<Duration>,
    #[serde(default, skip_serializing_if = "Grants::is_empty")]
    pub grants: Grants,
}

/// Who does a job's work.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Executor {
    /// The host of the job's owner, with a subagent. A routed job that has no tier yet has this too.
    #[serde(rename = "dsh")]
    Host,
    /// A worker of this product.
    #[serde(untagged)]
    Product(ProductId),
}

impl Executor {
    /// The product, unless the host does the work.
    pub fn product(&self) -> Option<&ProductId> {
        if let Self::Product(product) = self { Some(product) } else { None }
    }

    /// The other machine that does the work, if one does.
    pub fn machine(&self) -> Option<&str> {
        self.product()?.machine()
    }

    /// The name that users see in place of a product's.
    pub fn name(&self) -> ProductId {
        self.product().cloned().unwrap_or_else(|| Product::no_worker().id)
    }
}

/// The jobs that were made from one task. Their owner gets one notice, when the last has ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Group {
    /// The jobs, in the order of their lanes.
    pub jobs: Vec<JobId>,
    /// The submission's id, as a fingerprint.
    pub request: String,
}

impl Group {
    pub(crate) fn notice_id(&self) -> String {
        format!("group.{}", self.request)
    }
}

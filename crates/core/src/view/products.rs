//! Products, their models and their quotas as users see them.

use super::JobView;
use crate::{LaneId, ProductId, Timestamp, model::QuotaReading};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// The models that a product offers.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct ModelList {
    /// The product.
    pub product: ProductId,
    /// The product's models.
    pub models: Vec<Model>,
    /// Why the product gave none.
    pub error: Option<String>,
}

/// What `doctor` finds out about a product.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct ProductStatus {
    /// The product.
    pub product: ProductId,
    /// The product's program, if it is installed.
    pub path: Option<PathBuf>,
    /// What the program says its version is.
    pub version: Option<String>,
    /// Whether a worker would be signed in, if the product can tell.
    pub signed_in: Option<bool>,
    /// Whether a sandbox holds its workers to their authority.
    pub confined: bool,
    /// Each thing that is wrong, with its fix.
    pub problems: Vec<String>,
}

/// A model that a product offers.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename = "ProductModel"))]
pub struct Model {
    /// What to put in a lane's `model`.
    pub id: String,
    /// The efforts that the model takes, if the product says.
    pub efforts: Vec<String>,
}

/// A product's plan, as last read.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct QuotaView {
    /// The product.
    pub product: ProductId,
    /// The lane, if that has an account of its own.
    pub lane: Option<LaneId>,
    /// The reading, less the windows that have expired. `None` if the product has given no numbers.
    pub reading: Option<QuotaReading>,
    /// How old that is.
    pub age_seconds: Option<u64>,
    /// The reading and its age, in words.
    pub summary: String,
}

impl ProductStatus {
    /// The status of a product about which nothing is known yet.
    pub fn unknown(product: ProductId) -> Self {
        Self { product, path: None, version: None, signed_in: None, confined: false, problems: Vec::new() }
    }

    /// Whether nothing that is known keeps the product from taking a job.
    pub fn is_ready(&self) -> bool {
        self.path.is_some() && self.signed_in != Some(false)
    }
}

impl QuotaView {
    /// The view of what is known of an account's plan.
    pub fn new(product: ProductId, lane: Option<LaneId>, last: Option<QuotaReading>, now: Timestamp) -> Self {
        let reading = last.filter(|reading| !reading.is_empty());
        Self {
            product,
            lane,
            age_seconds: reading.as_ref().map(|reading| now.since(reading.at).as_secs()),
            summary: reading.as_ref().map_or("no reading".to_owned(), |reading| reading.describe(now)),
            reading: reading.map(|reading| reading.without_expired(now)),
        }
    }

    /// The one of `plans` that pays for `job`, if it has been read. A lane's own plan comes after its product's.
    pub fn of_job<'a>(plans: &'a [Self], job: &JobView) -> Option<&'a Self> {
        let is_its = |plan: &&Self| {
            plan.product == job.worker && plan.lane.as_ref().is_none_or(|lane| *lane == job.lane)
        };
        plans.iter().rfind(is_its).filter(|plan| plan.reading.is_some())
    }
}

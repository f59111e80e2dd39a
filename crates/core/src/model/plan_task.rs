//! A job's place in a plan.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// The task of a plan that a job carries out. A follow-up that can write has its parent's.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(default, rename_all = "camelCase")]
pub struct PlanTask {
    /// The plan's fingerprint, which is the same each time that its file is run.
    pub id: String,
    /// The real path of the plan's file.
    pub file: PathBuf,
    /// The task's heading.
    pub name: String,
}

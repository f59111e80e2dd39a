//! A job's place in a plan.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::id::fingerprint;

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
    /// The fingerprint of the task's own text and its branch. A success counts for as long as this is the same.
    pub work: String,
    /// The fingerprint of all that the file says of the task.
    pub definition: String,
    /// The fingerprint of the request that ran the file.
    pub run: String,
    /// The id of the budget that the plan's jobs share, if it has one.
    pub budget: Option<String>,
}

/// The fingerprint of the plan in the real path `file`, for the project at `root`.
pub fn plan_id(file: &Path, root: &Path) -> String {
    fingerprint([file, root].map(|path| path.as_os_str().as_encoded_bytes()))
}

/// What is the same in all spellings of a task's name.
pub fn task_key(name: &str) -> String {
    name.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}

//! The jobs that were made from one task, for second opinions.

use serde::{Deserialize, Serialize};

use crate::JobId;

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

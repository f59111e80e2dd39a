//! What children tell their parent. It waits in the parent's inbox until the parent takes it.

use serde::{Deserialize, Serialize};

use super::Child;
use crate::{
    Error, LaneId, Result, Timestamp,
    base::{limits, text::base36},
};

/// One record in an inbox.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct ChildReport {
    /// The session that the report is for.
    pub owner: String,
    /// The report's place in the inbox.
    pub seq: u64,
    /// The child that the report is from or about, with its label.
    pub from: String,
    /// The id of the child that the report is from or about. A summary has none.
    pub child: Option<LaneId>,
    /// What sort it is.
    pub kind: ReportKind,
    /// What the report says.
    pub text: String,
    /// When the report was written.
    pub at: Timestamp,
}

/// The sorts of report.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum ReportKind {
    /// How the work is going.
    Progress,
    /// What came of it.
    Result,
    /// Why the work cannot go on.
    Blocked,
    /// What the child needs to know.
    Question,
    /// The child asked for more than its level.
    Permission,
    /// The child moved to another tier.
    Retry,
    /// The parent's own summary of other reports.
    Summary,
}

/// The reports that were last sent by one child, or last drained by one parent. A request that is sent again
/// finds its answer here.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReportReceipts(Vec<(String, String)>);

impl ChildReport {
    /// A report from `child`, still without its place.
    pub fn new(child: &Child, kind: ReportKind, text: String, now: Timestamp) -> Result<Self> {
        check_text("a report", &text)?;
        Ok(Self::about(child, kind, text, now))
    }

    /// The report that stands for `replaced`, in the place of the first.
    pub fn summary(replaced: &[Self], text: String, now: Timestamp) -> Result<Self> {
        check_text("a summary", &text)?;
        let advice = "there is nothing to compact; `peek` at the reports first, or name their `ids`";
        let first = replaced.first().ok_or(Error::Usage(advice.into()))?.clone();
        Ok(Self { from: "compacted".into(), child: None, kind: ReportKind::Summary, text, at: now, ..first })
    }

    /// The report's name, for draining it alone.
    pub fn id(&self) -> String {
        format!("r-{}", base36(self.seq))
    }

    /// The place that an [id](Self::id) stands for.
    pub fn seq_of(id: &str) -> Option<u64> {
        u64::from_str_radix(id.trim().strip_prefix("r-")?, 36).ok()
    }

    /// A report of our own about `child`.
    pub fn about(child: &Child, kind: ReportKind, text: String, now: Timestamp) -> Self {
        let from = format!("{} ({})", child.id, child.label);
        Self { owner: child.parent.clone(), seq: 0, from, child: Some(child.id.clone()), kind, text, at: now }
    }
}

impl ReportReceipts {
    /// What `request` was answered with.
    pub fn get(&self, request: &str) -> Option<&str> {
        self.0.iter().find(|(known, _)| known == request).map(|(_, answer)| answer.as_str())
    }

    /// Adds an answer, and forgets all but the last `keep`.
    pub fn add(&mut self, request: String, answer: String, keep: usize) {
        self.0.push((request, answer));
        self.0.drain(..self.0.len().saturating_sub(keep));
    }
}

display_as_serialized!(ReportKind);

/// Refuses a report or a note that is blank or too large.
pub(crate) fn check_text(what: &str, text: &str) -> Result<()> {
    if text.trim().is_empty() {
        return Err(Error::Usage(format!("{what} needs some `text`")));
    }
    let advice = "put the material in a file, and name that";
    Error::check_bytes(what, text.len() as u64, limits::NOTE_BYTES as u64, advice)
}

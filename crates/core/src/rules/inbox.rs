//! Which reports a parent takes out of its inbox.

use crate::model::{ChildReport, ReportKind};

/// One reading of an inbox ends after this many reports.
pub const PAGE_REPORTS: usize = 200;
/// One reading of an inbox also ends once it has this many bytes.
const PAGE_BYTES: usize = 48 * 1024;

/// As many of `reports`, from the first, as fit one reading.
pub fn page(mut reports: Vec<ChildReport>) -> Vec<ChildReport> {
    let mut bytes = 0;
    reports.truncate(PAGE_REPORTS);
    reports.retain(|report| {
        let has_room = bytes < PAGE_BYTES;
        bytes += report.text.len();
        has_room
    });
    reports
}

/// Whether a summary that names no reports replaces `report`, when the parent has peeked up to the place `seen`. A
/// result or a question may have come since the summary was written, and must not go unseen.
pub fn is_replaced_by_summary(report: &ChildReport, seen: Option<u64>) -> bool {
    report.kind == ReportKind::Progress || Some(report.seq) <= seen
}

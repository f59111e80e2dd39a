//! Which reports a parent takes out of its inbox.

use crate::model::report::ChildReport;

/// One reading of an inbox ends after this many reports, or once it has this many bytes.
pub const PAGE: (usize, usize) = (200, 48 * 1024);

/// As many of `reports`, from the first, as fit one reading.
pub fn page(mut reports: Vec<ChildReport>) -> Vec<ChildReport> {
    let fitting = reports.iter().take(PAGE.0).scan(0, |bytes, report| {
        let has_room = *bytes < PAGE.1;
        *bytes += report.text.len();
        has_room.then_some(())
    });
    reports.truncate(fitting.count());
    reports
}

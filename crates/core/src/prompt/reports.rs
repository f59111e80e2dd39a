//! The words in which a parent reads its children's reports.

use std::collections::BTreeMap;

use crate::{
    Job, Timestamp,
    base::text::{clip_middle, fenced},
    model::{Child, ChildReport, ReportKind},
    view::JobView,
};

impl ChildReport {
    /// The report that tells how `job` ended. `answer` is its whole answer.
    #[doc(hidden)]
    pub fn ending(child: &Child, job: &Job, answer: Option<&str>, limit: usize, now: Timestamp) -> Self {
        let view = JobView::of_record(job, now);
        let tier = job.tier().map(|tier| format!(" on {tier}")).unwrap_or_default();
        let mut lines = vec![format!("{} is {}{tier}.", job.id, view.status_text())];
        lines.extend(view.remarks(12, 5));
        lines.extend(answer.map(|answer| clip_middle(answer, limit).into_owned()));
        if answer.is_some_and(|answer| answer.len() > limit) {
            lines.push(format!("check_external_job (job_id \"{}\") has more of the answer.", job.id));
        }
        let is_result = view.succeeded() && view.blockers.is_none();
        let kind = if is_result { ReportKind::Result } else { ReportKind::Blocked };
        Self::about(child, kind, lines.join("\n"), now)
    }
}

/// Reports for a model to read: by child, each child's in order.
pub fn render(reports: &[ChildReport]) -> String {
    let mut children: Vec<(&str, String)> = Vec::new();
    for report in reports {
        let entry = format!("\n\n{} ({}):\n{}", report.id(), report.kind, fenced(&report.text));
        match children.iter_mut().find(|(from, _)| *from == report.from) {
            Some((_, entries)) => *entries += &entry,
            None => children.push((&report.from, entry)),
        }
    }
    children.iter().map(|(from, entries)| format!("## {from}{entries}")).collect::<Vec<_>>().join("\n\n")
}

/// What wakes a parent whose inbox has this many reports from each child. It holds none of their words.
pub fn wake_text(pending: &BTreeMap<String, usize>) -> String {
    let reports: usize = pending.values().sum();
    let children = pending.len();
    format!(
        "[laneway] Reports pending: {reports}, from {children} of your children. Read them with supa_inbox drain."
    )
}

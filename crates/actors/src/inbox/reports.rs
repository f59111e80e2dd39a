//! The reports to a parent: taking them in, handing them out, and waking the parent for them.

use std::{collections::BTreeSet, sync::Arc};

use laneway_core::{
    Error, LaneId, Result, StoreResult,
    api::DrainedReports,
    model::{ChildReport, Notice},
    ports::Host,
    prompt,
    rules::{WakeDelay, inbox},
};

use super::{InboxActor, Message};
use crate::{spawn_owned, tree::registry::Reply};

/// How many of a child's reports are recognised when they are sent again.
const REMEMBERED_POSTS: usize = 16;
/// How many of a parent's requests to take reports out are recognised when they are sent again.
const REMEMBERED_TAKES: usize = 2;
/// Pending reports are counted up to here.
const MAX_COUNTED: usize = 1000;

/// A report on its way in.
pub(crate) struct PostedReport {
    pub report: ChildReport,
    pub child: LaneId,
    pub request: String,
    /// Gets the report's id.
    pub reply: Reply<String>,
}

/// A parent's request to take reports out: those with these ids, or else the oldest.
#[derive(Clone)]
pub(crate) struct DrainRequest {
    pub ids: Vec<String>,
    /// What takes their place, instead of their being read.
    pub summary: Option<String>,
    pub request: String,
}

impl InboxActor {
    /// Commits all that has been posted since the last time, together.
    pub(super) async fn flush(&mut self) -> StoreResult<()> {
        let mut batch = self.needs.records.batch();
        let mut answers = Vec::new();
        for PostedReport { report, child, request, reply } in std::mem::take(&mut self.posted) {
            let mut receipts = batch.receipts(child.as_str())?;
            let id = receipts.get(&request).map(str::to_owned).unwrap_or_else(|| {
                let report = ChildReport { seq: self.needs.ids.next_seq(), ..report };
                receipts.add(request, report.id(), REMEMBERED_POSTS);
                batch.put_receipts(child.as_str(), &receipts);
                batch.put_waking_report(&report);
                report.id()
            });
            answers.push((reply, id));
        }
        let outcome = batch.commit().await;
        for (reply, id) in answers {
            let _ = reply.send(outcome.clone().map(|()| id).map_err(Error::from));
        }
        outcome
    }

    pub(super) fn peek(&mut self) -> Result<Vec<ChildReport>> {
        let reports = inbox::page(self.needs.records.reports(&self.owner, inbox::PAGE_REPORTS)?);
        self.peeked = reports.last().map(|last| last.seq).or(self.peeked);
        Ok(reports)
    }

    pub(super) async fn drain(&mut self, drain: DrainRequest) -> Result<DrainedReports> {
        let DrainRequest { ids, summary, request } = drain;
        let (records, owner) = (&self.needs.records, &self.owner);
        let notice_id = format!("drain.{request}");
        let mut batch = records.batch();
        let mut receipts = batch.receipts(owner)?;
        if let Some(text) = receipts.get(&request) {
            return Ok(DrainedReports { reports: Vec::new(), text: text.to_owned(), notice_id });
        }
        let named: BTreeSet<_> = ids.iter().filter_map(|id| ChildReport::seq_of(id)).collect();
        let find = |seq: &u64| records.report(owner, *seq).transpose();
        let reports = match (&ids[..], &summary) {
            ([], Some(_)) => {
                let pending = records.reports(owner, usize::MAX)?.into_iter();
                let seen = self.peeked.take();
                pending.filter(|report| inbox::is_replaced_by_summary(report, seen)).collect()
            }
            ([], None) => records.reports(owner, inbox::PAGE_REPORTS)?,
            _ => named.iter().filter_map(find).collect::<Result<_, _>>()?,
        };
        let reports = if summary.is_some() { reports } else { inbox::page(reports) };
        reports.iter().for_each(|report| batch.remove_report(report));

        let text = if let Some(summary) = summary {
            let summary = ChildReport::summary(&reports, summary, self.needs.clock.now())?;
            batch.put_report(&summary);
            format!("{} reports were replaced by {}.", reports.len(), summary.id())
        } else {
            let drained = reports.len();
            let remaining = match records.reports(owner, MAX_COUNTED + drained)?.len() - drained {
                MAX_COUNTED => format!("{MAX_COUNTED} or more"),
                count => count.to_string(),
            };
            let shown = prompt::reports::render(&reports);
            let text = format!("{shown}\n\nDrained: {drained}. Remaining: {remaining}.");
            if !reports.is_empty() {
                batch.put_notice(&self.notice(notice_id.clone(), "Reports from your children", text.clone()));
            }
            text.trim_start().to_owned()
        };
        receipts.add(request, text.clone(), REMEMBERED_TAKES);
        batch.put_receipts(owner, &receipts);
        batch.commit().await?;
        Ok(DrainedReports { reports, text, notice_id })
    }

    /// Lets unread reports gather for a while, and then waits for the parent to be idle.
    pub(super) fn schedule_wake(&mut self, host: &Arc<dyn Host>) -> StoreResult<()> {
        let is_scheduled = self.wake_timer.as_ref().is_some_and(|(current, _)| Arc::ptr_eq(current, host));
        if is_scheduled || !self.is_wake_due()? {
            return Ok(());
        }
        let coalesce = self.needs.config.last_valid().map(|config| config.supa.coalesce).unwrap_or_default();
        let (needs, to, myself) = (Arc::clone(&self.needs), Arc::clone(host), self.myself.clone());
        let owner = self.owner.clone();
        let wake = async move {
            let count = || needs.records.reports(&owner, MAX_COUNTED).map_or(0, |reports| reports.len());
            let mut gathering = WakeDelay::new(count());
            loop {
                tokio::time::sleep(coalesce).await;
                if gathering.step_is_last(count(), needs.child_limits.count(&owner)) {
                    break;
                }
            }
            while to.wait_until_idle(&owner).await.is_err() {
                tokio::time::sleep(super::REDELIVERY).await;
            }
            let _ = myself.cast(Message::WakeParent);
        };
        self.wake_timer = Some((Arc::clone(host), spawn_owned(wake)));
        Ok(())
    }

    /// Wakes the parent with a pointer, unless it has read its reports meanwhile.
    pub(super) async fn wake(&mut self) -> StoreResult<()> {
        self.wake_timer = None;
        let mut batch = self.needs.records.batch();
        if self.is_wake_due()? {
            let wake_text = prompt::reports::wake_text(
                &self.needs.records.count_reports_by(&self.owner, |report| report.from)?,
            );
            let id = format!("wake.{}", uuid::Uuid::new_v4().simple());
            batch.put_notice(&self.notice(id, "Your children have reported", wake_text));
            batch.set_needs_wake(&self.owner, false);
        }
        batch.commit().await
    }

    /// A session that has switched off is woken once it is on again.
    fn is_wake_due(&self) -> StoreResult<bool> {
        let (records, owner) = (&self.needs.records, &self.owner);
        Ok(records.needs_wake(owner)?
            && records.session(owner)?.opted_in != Some(false)
            && !records.reports(owner, 1)?.is_empty())
    }

    fn notice(&self, id: String, summary: &str, text: String) -> Notice {
        let (owner, seq) = (self.owner.clone(), self.needs.ids.next_seq());
        Notice { id, owner, seq, job: None, summary: summary.into(), text }
    }
}

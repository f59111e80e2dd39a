//! A parent's mail: taking it in, handing it out, and waking the parent for it.

use std::sync::Arc;

use laneway_core::{
    Error, LaneId, StoreError,
    model::{
        notice::Notice,
        report::{ChildReport, ReportKind},
    },
    ports::Host,
    prompt::reports,
    rules::{inbox, wake_delay::WakeDelay},
};

use super::{Inbox, Message};
use crate::{OwnedTask, now, registry::Reply};

/// How many of a child's requests, and of a parent's, are recognised when they are sent again.
const REMEMBERED: (usize, usize) = (16, 2);
/// Pending reports are counted up to here.
const COUNTED: usize = 1000;

/// A report on its way in.
pub(crate) struct Post {
    pub report: ChildReport,
    pub child: LaneId,
    pub request: String,
    /// Gets its id.
    pub reply: Reply<String>,
}

/// A parent's request to take reports out: those with these ids, or else the oldest.
#[derive(Clone)]
pub(crate) struct Take {
    pub ids: Vec<String>,
    /// What takes their place, instead of their being read.
    pub summary: Option<String>,
    pub request: String,
}

/// Reports that were taken out of an inbox.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Drained {
    /// For the model to read.
    pub text: String,
    /// The id of a notice with the same text. A host skips it if the session has this reply for good, so the
    /// reports arrive once whoever dies in between.
    pub notice_id: String,
}

impl Inbox {
    /// Commits all that has been posted since the last time, together.
    pub(super) async fn flush(&mut self) -> Result<(), StoreError> {
        let mut batch = self.context.records.batch();
        let mut answers = Vec::new();
        for Post { report, child, request, reply } in std::mem::take(&mut self.posted) {
            let mut receipts = batch.receipts(child.as_str())?;
            let id = receipts.get(&request).map(str::to_owned).unwrap_or_else(|| {
                let report = ChildReport { seq: self.context.next_seq(), ..report };
                receipts.add(request, report.id(), REMEMBERED.0);
                batch.put_receipts(child.as_str(), &receipts);
                batch.put_unread_report(&report);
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

    pub(super) async fn take(&mut self, Take { ids, summary, request }: Take) -> Result<Drained, Error> {
        let (records, owner) = (&self.context.records, &self.owner);
        let notice_id = format!("drain.{request}");
        let mut batch = records.batch();
        let mut receipts = batch.receipts(owner)?;
        if let Some(text) = receipts.get(&request) {
            return Ok(Drained { text: text.to_owned(), notice_id });
        }
        let mut named: Vec<_> = ids.iter().filter_map(|id| ChildReport::seq_of(id)).collect();
        named.sort_unstable();
        named.dedup();
        let reports = match (&ids[..], &summary) {
            // A result or a question may have come since the summary was written, and must not go unseen.
            ([], Some(_)) => {
                let pending = records.reports(owner, None, usize::MAX)?.into_iter();
                let seen = self.context.peeked.lock().remove(owner);
                pending
                    .filter(|report| report.kind == ReportKind::Progress || Some(report.seq) <= seen)
                    .collect()
            }
            ([], None) => records.reports(owner, None, inbox::PAGE.0)?,
            _ => named
                .into_iter()
                .filter_map(|seq| records.report(owner, seq).transpose())
                .collect::<Result<_, _>>()?,
        };
        let reports = if summary.is_some() { reports } else { inbox::page(reports) };
        reports.iter().for_each(|report| batch.remove_report(report));

        let text = if let Some(summary) = summary {
            let summary = ChildReport::summary(&reports, summary, now())?;
            batch.put_report(&summary);
            format!("{} reports were replaced by {}.", reports.len(), summary.id())
        } else {
            let remaining = match records.reports(owner, None, COUNTED + reports.len())?.len() - reports.len()
            {
                COUNTED => format!("{COUNTED} or more"),
                count => count.to_string(),
            };
            let text = format!(
                "{}\n\nDrained: {}. Remaining: {remaining}.",
                reports::render(&reports),
                reports.len()
            );
            if !reports.is_empty() {
                batch.put_notice(&self.notice(notice_id.clone(), "Reports from your children", text.clone()));
            }
            text.trim_start().to_owned()
        };
        receipts.add(request, text.clone(), REMEMBERED.1);
        batch.put_receipts(owner, &receipts);
        batch.commit().await?;
        Ok(Drained { text, notice_id })
    }

    /// Lets unread mail gather for a while, and then waits for the parent to be idle.
    pub(super) fn set_bell(&mut self, host: &Arc<dyn Host>) -> Result<(), StoreError> {
        let owner = self.owner.clone();
        if self.bell.as_ref().is_some_and(|(current, _)| Arc::ptr_eq(current, host)) || !self.is_wake_due()? {
            return Ok(());
        }
        let coalesce = self.context.working_config().map(|config| config.supa.coalesce).unwrap_or_default();
        let (context, to, myself) = (Arc::clone(&self.context), Arc::clone(host), self.myself.clone());
        let ring = async move {
            let count = || context.records.reports(&owner, None, COUNTED).map_or(0, |reports| reports.len());
            let mut gathering = WakeDelay::new(count());
            loop {
                tokio::time::sleep(coalesce).await;
                if gathering.is_over(count(), context.children.length(&owner)) {
                    break;
                }
            }
            while to.idle(&owner).await.is_err() {
                tokio::time::sleep(super::REDELIVERY).await;
            }
            let _ = myself.cast(Message::Ring);
        };
        self.bell = Some((Arc::clone(host), OwnedTask::spawn(ring)));
        Ok(())
    }

    /// Wakes the parent with a pointer, unless it has read its mail meanwhile.
    pub(super) async fn ring(&mut self) -> Result<(), StoreError> {
        self.bell = None;
        let mut batch = self.context.records.batch();
        if self.is_wake_due()? {
            let pointer = reports::pointer(&self.context.records.pending(&self.owner)?);
            let id = format!("wake.{}", uuid::Uuid::new_v4().simple());
            batch.put_notice(&self.notice(id, "Your children have reported", pointer));
            batch.set_unread(&self.owner, false);
        }
        batch.commit().await
    }

    /// A session that has switched off is woken once it is on again.
    fn is_wake_due(&self) -> Result<bool, StoreError> {
        let (records, owner) = (&self.context.records, &self.owner);
        Ok(records.has_unread(owner)?
            && records.session(owner)?.opted_in != Some(false)
            && !records.reports(owner, None, 1)?.is_empty())
    }

    fn notice(&self, id: String, summary: &str, text: String) -> Notice {
        Notice {
            id,
            owner: self.owner.clone(),
            seq: self.context.next_seq(),
            job: None,
            summary: summary.into(),
            text,
        }
    }
}

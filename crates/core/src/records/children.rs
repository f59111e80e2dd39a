//! The records of the ladder and of sessions that lead children.

use std::collections::BTreeMap;

use super::{Batch, IndexEntry, Records, Result, keys::*};
use crate::{
    Job, JobId, LaneId, StoreError,
    model::{Child, ChildReport, Health, ReportReceipts, SessionRecord},
};

impl Records {
    /// What is known about routes.
    pub fn health(&self) -> Result<Health> {
        Ok(self.get(HEALTH_KEY)?.unwrap_or_default())
    }

    /// A child. A damaged one is an error, since its record bounds its authority.
    pub fn child(&self, id: &LaneId) -> Result<Option<Child>> {
        self.get_or_damaged(&child_key(id))
    }

    /// A session's children, newest first.
    pub fn children(&self, parent: &str) -> Result<Vec<Child>> {
        let ids = self.all(&owner_prefix("children", parent))?;
        ids.iter().rev().filter_map(|id| self.get(&child_key(id)).transpose()).collect()
    }

    /// The newest jobs of these children, or of all.
    pub fn routed_jobs(&self, children: Option<&[LaneId]>, limit: usize) -> Result<Vec<Job>> {
        let all = || vec![format!("lane/{}", LaneId::CHILD_PREFIX)];
        let mut ids = Vec::new();
        let own = |children: &[LaneId]| children.iter().map(|id| format!("lane/{id}/")).collect();
        for index in children.map_or_else(all, own) {
            ids.extend(self.all::<IndexEntry>(&index)?.into_iter().map(|listing| listing.id));
        }
        ids.sort_unstable_by(|a, b| b.cmp(a));
        self.jobs_by_id(ids.into_iter().take(limit))
    }

    /// What is remembered of a session. One whose record is damaged may have opted out, and is taken to have.
    pub fn session(&self, id: &str) -> Result<SessionRecord> {
        let new = |opted_in| SessionRecord { id: id.to_owned(), opted_in, ..SessionRecord::default() };
        match self.get_or_damaged(&session_key(id)) {
            Err(StoreError::Damaged { .. }) => Ok(new(Some(false))),
            record => Ok(record?.unwrap_or_else(|| new(None))),
        }
    }

    /// The oldest reports in an inbox.
    pub fn reports(&self, owner: &str, limit: usize) -> Result<Vec<ChildReport>> {
        Ok(self.first(&owner_prefix("mail", owner), limit)?.into_iter().map(backfill_child).collect())
    }

    /// One report, if it is pending.
    pub fn report(&self, owner: &str, seq: u64) -> Result<Option<ChildReport>> {
        Ok(self.get(&report_key(owner, seq))?.map(backfill_child))
    }

    /// How many reports are pending from each `sender`.
    pub fn count_reports_by<K: Ord>(
        &self,
        owner: &str,
        sender: impl Fn(ChildReport) -> K,
    ) -> Result<BTreeMap<K, usize>> {
        let mut counts = BTreeMap::new();
        for report in self.each(&owner_prefix("mail", owner)) {
            *counts.entry(sender(backfill_child(report?.1))).or_default() += 1;
        }
        Ok(counts)
    }

    /// Whether there is mail that its owner has not been woken for.
    pub fn needs_wake(&self, owner: &str) -> Result<bool> {
        Ok(self.get(&owner_prefix("unread", owner))?.unwrap_or(false))
    }
}

impl Batch {
    /// Stores what is known about routes.
    pub fn put_health(&mut self, health: &Health) {
        self.put(HEALTH_KEY.into(), health);
    }

    /// A child.
    pub fn child(&self, id: &LaneId) -> Result<Option<Child>> {
        self.get(&child_key(id))
    }

    /// Stores a child.
    pub fn put_child(&mut self, child: &Child) {
        self.put(child_key(&child.id), child);
        self.put(children_key(child), &child.id);
    }

    /// Forgets a child whose jobs are gone.
    pub fn remove_child(&mut self, child: &Child) {
        let keys = [child_key(&child.id), children_key(child)];
        keys.into_iter().chain(receipts_keys(&child.id)).for_each(|key| self.remove(key));
    }

    /// Stores what is remembered of a session.
    pub fn put_session(&mut self, record: &SessionRecord) {
        self.put(session_key(&record.id), record);
    }

    /// Adds a report to its owner's inbox, or replaces the one in its place.
    pub fn put_report(&mut self, report: &ChildReport) {
        self.put(report_key(&report.owner, report.seq), report);
        self.note_sequence(report.seq);
    }

    /// Adds a report that its owner is to be woken for.
    pub fn put_waking_report(&mut self, report: &ChildReport) {
        self.put_report(report);
        self.set_needs_wake(&report.owner, true);
    }

    /// Takes a report out again.
    pub fn remove_report(&mut self, report: &ChildReport) {
        self.remove(report_key(&report.owner, report.seq));
    }

    /// Notes whether there is mail that `owner` has not been woken for.
    pub fn set_needs_wake(&mut self, owner: &str, is_due: bool) {
        self.put(owner_prefix("unread", owner), &is_due);
    }

    /// The job of `child` to which its parent's request with this fingerprint has supplied context, if it has.
    pub fn job_given_context(&self, child: &LaneId, request: &str) -> Result<Option<JobId>> {
        Ok(self.receipts(&format!("to {child}"))?.get(request).and_then(|id| id.parse().ok()))
    }

    /// Notes that a request has supplied context to `job`. The last few are remembered.
    pub fn put_supplied_context(&mut self, child: &LaneId, request: String, job: JobId) -> Result<()> {
        let sender = format!("to {child}");
        let mut receipts = self.receipts(&sender)?;
        receipts.add(request, job.to_string(), 8);
        self.put_receipts(&sender, &receipts);
        Ok(())
    }

    /// The answers to `sender`'s last requests.
    pub fn receipts(&self, sender: &str) -> Result<ReportReceipts> {
        Ok(self.get(&owner_prefix("receipts", sender))?.unwrap_or_default())
    }

    /// Stores the answers to `sender`'s last requests.
    pub fn put_receipts(&mut self, sender: &str, receipts: &ReportReceipts) {
        self.put(owner_prefix("receipts", sender), receipts);
    }
}

/// Format 1 of the store has reports that name their child only in `from`.
fn backfill_child(report: ChildReport) -> ChildReport {
    let named = report.from.split_once(' ').and_then(|(id, _)| id.parse().ok());
    ChildReport { child: report.child.or(named), ..report }
}

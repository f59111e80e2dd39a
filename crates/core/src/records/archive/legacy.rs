//! Records from the plugins that Laneway replaces. Each is taken in once, so that a second import brings back
//! no report that was read, no mark that was cleared and no job that was pruned.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};

use super::{Imported, Importer, Line};
use crate::{
    Job, JobId, LaneId, Status, StoreError, Timestamp,
    base::id::fingerprint,
    job::TextKind,
    model::{
        event::Usage,
        ladder::{Condition, HealthUpdate, ProbeResult, Route},
        report::ChildReport,
        turn::Exchange,
    },
    records::keys::{daily_stats_key, inherited_key, last_key, request_key, thread_key},
    rules::{stats::DailyStats, thread::Thread},
};

/// A predecessor's record, in Laneway's terms.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LegacyRecord {
    /// The record's [name](Self::origin) for good.
    pub origin: String,
    /// What the record holds.
    pub record: LegacyData,
}

/// What can be inherited. One record names another by its origin, since a job may not get to keep its id.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "each variant's comment covers its fields")]
pub enum LegacyData {
    /// A job that has ended. If its id is taken, it gets one above `last`, the predecessor's highest.
    Job { job: Box<Job>, texts: BTreeMap<TextKind, String>, parent: Option<String>, last: JobId },
    /// A lane's thread under its [key](Thread::key), and the last jobs that worked in it.
    Thread { key: String, session: String, jobs: Vec<String> },
    /// The conversation of a product that remembers nothing.
    History { session: String, exchanges: Vec<Exchange> },
    /// A route that kept failing.
    Mark { route: Route, condition: Condition },
    /// What a probe of a route found.
    Probe { route: Route, pin: ProbeResult },
    /// A session that leads children.
    OptIn { session: String },
    /// A report that its parent has yet to read.
    Report(ChildReport),
    /// A child's attempt, of which only the totals are known.
    Run { at: Timestamp, status: Status, worked: Duration, usage: Usage },
}

impl LegacyRecord {
    /// The origin of the record that `parts` tell from all others, wherever its file is moved.
    pub fn origin(parts: &[&str]) -> String {
        fingerprint(["inherited"].iter().chain(parts))
    }

    /// The line that imports it.
    pub fn into_line(self) -> Result<String, StoreError> {
        crate::records::archive::encode(&Line::Legacy(self))
    }
}

impl Importer<'_> {
    pub(super) fn inherit(
        &mut self,
        LegacyRecord { origin, record }: LegacyRecord,
    ) -> Result<Imported, StoreError> {
        if !self.batch.put_if_absent(inherited_key(&origin), &())? {
            return Ok(Imported::Known);
        }
        // What Laneway has of its own is newer.
        let is_new = match record {
            LegacyData::Job { mut job, texts, parent, last } => {
                job.parent = parent.map(|origin| self.imported_as(&origin)).transpose()?.flatten();
                job.order.request = origin;
                return self.inherit_job(*job, &texts, last);
            }
            LegacyData::Thread { key, session, jobs } => {
                let recent = jobs.iter().filter_map(|origin| self.imported_as(origin).transpose());
                let recent = recent.collect::<Result<_, _>>()?;
                let thread = Thread { session: Some(session), recent, ..Thread::default() };
                // A list of lanes shows each with the thread of its last job.
                if let Some(last) = thread.recent.last().map(|id| self.batch.job(*id)).transpose()?.flatten()
                {
                    self.batch.put_if_absent(last_key(&last.order.lane), &last.id)?;
                }
                let own = self.batch.get::<Thread>(&thread_key(&key))?.and_then(|own| own.session);
                own.is_none().then(|| self.batch.put(thread_key(&key), &thread)).is_some()
            }
            LegacyData::History { session, exchanges } => {
                let is_new = self.batch.history(&session)?.is_empty();
                for exchange in exchanges.iter().filter(|_| is_new) {
                    self.batch.push_exchange(&session, exchange)?;
                }
                is_new
            }
            LegacyData::Mark { route, condition } => self.learn(route, HealthUpdate::Trouble(condition))?,
            LegacyData::Probe { route, pin } => self.learn(route, HealthUpdate::Probed(pin))?,
            LegacyData::OptIn { session } => {
                let mut record = self.records.session(&session)?;
                let is_new = record.opted_in.is_none();
                record.opted_in.get_or_insert(true);
                self.batch.put_session(&record);
                is_new
            }
            LegacyData::Report(report) => {
                self.batch.put_unread_report(&ChildReport { seq: (self.next_seq)(), ..report });
                true
            }
            LegacyData::Run { at, status, worked, usage } => {
                let empty = DailyStats::empty(at, &LaneId::child(""));
                let mut daily_stats = self.batch.get(&daily_stats_key(&empty))?.unwrap_or(empty);
                daily_stats.count(status, worked, usage);
                self.batch.put(daily_stats_key(&daily_stats), &daily_stats);
                true
            }
        };
        Ok(if is_new { Imported::Added } else { Imported::Known })
    }

    fn inherit_job(
        &mut self,
        mut job: Job,
        texts: &BTreeMap<TextKind, String>,
        last: JobId,
    ) -> Result<Imported, StoreError> {
        let old = job.id;
        if self.batch.job(old)?.is_some() {
            job.id = JobId(self.highest.max(last).0 + 1);
            job.warnings.push(format!("it was {old} before it was imported"));
        }
        let outcome = self.add_job(&mut job, texts)?;
        if outcome != Imported::Added {
            return Ok(outcome);
        }
        self.batch.daily_stats(&job)?;
        Ok(if job.id == old { outcome } else { Imported::Renumbered { from: old, to: job.id } })
    }

    fn imported_as(&self, origin: &str) -> Result<Option<JobId>, StoreError> {
        self.batch.get(&request_key(origin))
    }

    fn learn(&mut self, route: Route, finding: HealthUpdate) -> Result<bool, StoreError> {
        let (health, name) = (self.records.health()?, route.key());
        let is_probed = matches!(finding, HealthUpdate::Probed(_)) && health.pins.contains_key(&name);
        let is_new = !is_probed && !health.troubles.contains_key(&name);
        self.findings.extend(is_new.then_some((route, finding)));
        Ok(is_new)
    }
}

//! Records from the plugins that Laneway replaces. Each is taken in once, so that a second import brings back
//! no report that was read, no mark that was cleared and no job that was pruned.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};

use super::{ExportLine, Imported, Importer};
use crate::{
    Job, JobId, LaneId, Status, StoreResult, Timestamp,
    base::id::fingerprint,
    job::TextKind,
    model::{ChildReport, Exchange, HealthUpdate, ProbeResult, Route, TierCondition, Usage},
    records::keys::LEGACY_STATS,
    records::keys::{imported_key, last_job_key, request_key, thread_key},
    rules::{DailyStats, Thread},
};

/// A predecessor's record, in Laneway's terms.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LegacyRecord {
    /// The record's [name](Self::legacy_id) for good.
    #[serde(rename = "origin")]
    pub legacy_id: String,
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
    Mark { route: Route, condition: TierCondition },
    /// What a probe of a route found.
    #[serde(rename = "pin")]
    Probe { route: Route, pin: ProbeResult },
    /// A session that leads children.
    OptIn { session: String },
    /// A report that its parent has yet to read.
    #[serde(rename = "letter")]
    Report(ChildReport),
    /// A child's attempt, of which only the totals are known.
    Run { at: Timestamp, status: Status, worked: Duration, usage: Usage },
}

impl LegacyRecord {
    /// The id of the record that `parts` tell from all others, wherever its file is moved.
    pub fn legacy_id(parts: &[&str]) -> String {
        fingerprint(["inherited"].iter().chain(parts))
    }

    /// The line that imports it.
    pub fn into_line(self) -> StoreResult<String> {
        super::encode(&ExportLine::Legacy(self))
    }
}

impl Importer<'_> {
    pub(super) fn add_legacy(&mut self, legacy: LegacyRecord) -> StoreResult<Imported> {
        let LegacyRecord { legacy_id, record } = legacy;
        if !self.batch.put_if_absent(imported_key(&legacy_id), &())? {
            return Ok(Imported::Known);
        }
        // What Laneway has of its own is newer.
        let is_new = match record {
            LegacyData::Job { mut job, texts, parent, last } => {
                let parent = parent.map(|legacy_id| self.imported_as(&legacy_id)).transpose()?.flatten();
                let old = job.id;
                let is_taken = self.batch.job(old)?.is_some();
                let id = if is_taken { JobId(self.highest.max(last).0 + 1) } else { old };
                job.set_imported_ids(legacy_id, parent, id);
                let outcome = self.add_job(&mut job, &texts)?;
                if outcome != Imported::Added {
                    return Ok(outcome);
                }
                self.batch.count(DailyStats::for_job(&job), LEGACY_STATS, |stats| stats.add(&job))?;
                return Ok(if is_taken { Imported::Renumbered { from: old, to: job.id } } else { outcome });
            }
            LegacyData::Thread { key, session, jobs } => {
                let recent = jobs.iter().filter_map(|legacy_id| self.imported_as(legacy_id).transpose());
                let recent = recent.collect::<Result<_, _>>()?;
                let thread = Thread { id: Some(session), recent, ..Thread::default() };
                // A list of lanes shows each with the thread of its last job.
                let last = thread.recent.last().map_or(Ok(None), |id| self.batch.job(*id))?;
                if let Some(last) = last {
                    self.batch.put_if_absent(last_job_key(&last.spec().lane), &last.id)?;
                }
                let own = self.batch.get::<Thread>(&thread_key(&key))?.and_then(|own| own.id);
                if own.is_none() {
                    self.batch.put(thread_key(&key), &thread);
                }
                own.is_none()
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
                let is_new = self.records.session(&session)?.opted_in.is_none();
                self.changes.opted_in.extend(is_new.then_some(session));
                is_new
            }
            LegacyData::Report(report) => {
                self.batch.put_waking_report(&ChildReport { seq: (self.next_seq)(), ..report });
                true
            }
            LegacyData::Run { at, status, worked, usage } => {
                let empty = DailyStats::empty(at, LaneId::all_children());
                self.batch.count(empty, LEGACY_STATS, |stats| stats.count(status, worked, usage))?;
                true
            }
        };
        Ok(if is_new { Imported::Added } else { Imported::Known })
    }

    fn imported_as(&self, legacy_id: &str) -> StoreResult<Option<JobId>> {
        self.batch.get(&request_key(legacy_id))
    }

    fn learn(&mut self, route: Route, update: HealthUpdate) -> StoreResult<bool> {
        let (health, name) = (self.records.health()?, route.key());
        let is_probed = matches!(update, HealthUpdate::Probed(_)) && health.pins.contains_key(&name);
        let is_new = !is_probed && !health.troubles.contains_key(&name);
        self.changes.health.extend(is_new.then_some((route, update)));
        Ok(is_new)
    }
}

//! Finds the records that nothing needs any more, once jobs have been pruned.

use std::collections::BTreeSet;

use super::{Batch, Records, Result, keys::*};
use crate::{
    JobId, LaneId, Timestamp,
    model::{ChildReport, SessionRecord},
    rules::Thread,
};

impl Records {
    /// The lanes that have unfinished jobs, in no order.
    pub fn busy_lanes(&self) -> Result<BTreeSet<LaneId>> {
        Ok(self.keys("live/")?.iter().filter_map(|key| lane_of(key)).collect())
    }

    fn has_job(&self, id: JobId) -> Result<bool> {
        Ok(!self.keys(&job_key(id))?.is_empty())
    }
}

impl Batch {
    /// Forgets the threads and last jobs of idle lanes, where those jobs are gone. No job may be submitted meanwhile.
    pub fn remove_unused_threads(&mut self) -> Result<()> {
        let records = self.records.clone();
        let busy = records.busy_lanes()?;
        let idle_lane = |key: &str| lane_of(key).filter(|lane| !busy.contains(lane));
        for entry in records.each::<JobId>("last/") {
            let (key, job) = entry?;
            if idle_lane(&key).is_some() && !records.has_job(job)? {
                self.remove(key);
            }
        }
        for entry in records.each::<Thread>("thread/") {
            let (key, thread) = entry?;
            let Some(lane) = idle_lane(&key) else { continue };
            // A thread that was imported has had no job here yet.
            let mut is_used = thread.recent.is_empty() && thread.id.is_some() && !lane.is_reserved();
            for job in thread.recent {
                is_used = is_used || records.has_job(job)?;
            }
            if !is_used {
                self.remove(key);
            }
        }
        Ok(())
    }

    /// Forgets the sessions that are not `attached`, have no job or child left, and have had no mail and made no
    /// choice since `cutoff`. That one has opted out is kept, since it would otherwise follow the config again.
    pub fn remove_dead_sessions(&mut self, attached: &[String], cutoff: Timestamp) -> Result<()> {
        let records = self.records.clone();
        let mut alive: BTreeSet<_> = attached.iter().map(|id| owner_prefix("", id)).collect();
        let mut note = |key: &str| alive.extend(owner_part(key).map(str::to_owned));
        for key in records.keys("owner/")?.iter().chain(&records.keys("children/")?) {
            note(key);
        }
        for entry in records.each::<ChildReport>("mail/") {
            let (key, report) = entry?;
            if report.at > cutoff {
                note(&key);
            }
        }
        let mut kept = BTreeSet::new();
        for entry in records.each::<SessionRecord>("session/") {
            let (key, record) = entry?;
            if record.changed_at > Some(cutoff) {
                note(&key);
            } else if record.opted_in == Some(false) {
                kept.insert(key);
            }
        }
        for child in records.keys("child/")?.iter().filter_map(|key| lane_of(key)) {
            kept.extend(receipts_keys(&child));
        }
        for kind in ["session/", "inbox/", "mail/", "unread/", "receipts/"] {
            let is_dead =
                |key: &String| !kept.contains(key) && owner_part(key).is_some_and(|it| !alive.contains(it));
            records.keys(kind)?.into_iter().filter(is_dead).for_each(|key| self.remove(key));
        }
        Ok(())
    }
}

/// The lane in a key whose second part is one.
fn lane_of(key: &str) -> Option<LaneId> {
    key.split('/').nth(1)?.parse().ok()
}

/// The part of a key that [`owner_prefix`] makes of the owner: its fingerprint, between slashes.
fn owner_part(key: &str) -> Option<&str> {
    let rest = &key[key.find('/')?..];
    rest.get(..rest[1..].find('/')? + 2)
}

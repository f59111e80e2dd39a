//! Makes records safe to use that a repair has pieced together. Any of them may be missing, may lack its last
//! change, or may have been deleted since.

use std::collections::BTreeSet;
use strum::VariantArray;

use super::{Records, Result, archive::HIGHEST_ID, keys::*};
use crate::{
    Job, JobId,
    job::TextKind,
    model::{Losses, SessionRecord},
};

/// How many ids are left out, since jobs of which there is no trace may have had them.
const SKIPPED_IDS: u64 = 10_000;
/// The indexes that are made anew from the jobs.
const INDEXES: [&str; 12] = [
    "live/",
    "lane/",
    "status/",
    "owner/",
    "worktree/",
    "last/",
    "next/",
    "plan/",
    "active/",
    "spent/",
    "ended/",
    "open/",
];

impl Records {
    /// Makes the indexes anew, takes back every yes that may have been withdrawn, and says what is missing.
    pub async fn rebuild(&self) -> Result<Losses> {
        let (mut batch, mut losses) = (self.batch(), Losses::default());
        let (mut known, mut present) = (BTreeSet::new(), BTreeSet::new());
        for index in INDEXES {
            for key in self.keys(index)? {
                known.extend(job_of(&key));
                batch.remove(key);
            }
        }
        known.extend(self.keys("text/")?.iter().filter_map(|key| job_of(key)));
        known.extend(self.all::<JobId>("request/")?);
        for entry in self.each::<Job>("job/") {
            let (key, mut job) = entry?;
            if key != job_key(job.id) {
                batch.remove(key);
                continue;
            }
            present.insert(job.id);
            if self.with_texts(&job, TextKind::VARIANTS)?.0 != job {
                losses.incomplete.push(job.id);
            }
            if !job.has_ended() {
                losses.stopped.push(job.id);
                job.forget_consents();
            }
            batch.put_job(None, &job);
            if job.run().attempts > 0 {
                batch.put(last_job_key(&job.spec().lane), &job.id);
            }
        }
        for entry in self.each::<SessionRecord>("session/") {
            let (_, record) = entry?;
            batch.put_session(&SessionRecord { opted_in: record.opted_in.map(|_| false), ..record });
        }

        known.retain(|id| *id <= HIGHEST_ID);
        losses.newest = known.last().max(present.last()).copied();
        let (pruned, newest) =
            (self.get(ID_FLOOR_KEY)?.unwrap_or(JobId(0)), losses.newest.unwrap_or(JobId(0)));
        // Ids are given out in order, so a gap is a job of which every trace is lost.
        let gaps = (pruned.0 + 1..newest.0).map(JobId).filter(|id| !present.contains(id));
        known.extend(gaps.take(SKIPPED_IDS as usize));
        losses.missing = known.difference(&present).copied().collect();
        let highest = JobId(newest.max(pruned).0 + SKIPPED_IDS);
        batch.put(ID_FLOOR_KEY.into(), &highest);
        batch.put(UNCERTAIN_KEY.into(), &highest);
        batch.commit().await.map(|()| losses)
    }

    /// Up to this id, a job that is stored as unfinished may have ended: a repair could not tell.
    pub fn highest_uncertain_id(&self) -> Result<Option<JobId>> {
        self.get(UNCERTAIN_KEY)
    }
}

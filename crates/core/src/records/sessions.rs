//! The jobs and notices of one session, found through the indexes so that no other job is read.

use std::collections::{BTreeMap, BTreeSet};

use super::{IndexEntry, Records, Result, keys::*};
use crate::{JobId, Status, model::Notice, rules::ReadScope, view::Filter};

impl Records {
    /// A session's unfinished jobs: those that are held, running, waiting and then queued, each oldest first.
    pub fn open_ids(&self, owner: &str) -> Result<Vec<(Status, JobId)>> {
        let mut open = Vec::new();
        for status in [Status::Held, Status::Running, Status::Waiting, Status::Queued] {
            let listings = self.all::<IndexEntry>(&format!("status/{status}/"))?;
            let own = listings.into_iter().filter(|listing| listing.owner.as_deref() == Some(owner));
            open.extend(own.map(|listing| (status, listing.id)));
        }
        Ok(open)
    }

    /// How many jobs of each status `by` reads, and the newest of them that match.
    pub fn readable(&self, by: &ReadScope, filter: &Filter) -> Result<(BTreeMap<Status, u64>, Vec<JobId>)> {
        let (mut counts, mut ids) = (BTreeMap::new(), BTreeSet::new());
        for &status in Status::ALL {
            for entry in self.each::<IndexEntry>(&format!("status/{status}/")) {
                let (_, listing) = entry?;
                if self.is_readable(by, &listing)? {
                    *counts.entry(status).or_default() += 1;
                    if listing.matches(filter) && filter.status.is_none_or(|wanted| wanted == status) {
                        ids.insert(listing.id);
                    }
                }
            }
        }
        Ok((counts, ids.into_iter().rev().take(filter.limit).collect()))
    }

    /// The oldest notices in a session's inbox.
    pub fn notices(&self, owner: &str, limit: usize) -> Result<Vec<Notice>> {
        self.first(&owner_prefix("inbox", owner), limit)
    }

    fn is_readable(&self, reader: &ReadScope, listing: &IndexEntry) -> Result<bool> {
        Ok(match &listing.related_dirs {
            Some(related_dirs) => reader.reads_from(listing.owner.as_deref(), related_dirs),
            None => self.jobs_by_id([listing.id])?.iter().any(|job| reader.reads(job)),
        })
    }
}

//! The jobs and notices of one session, found through the indexes so that no other job is read.

use std::collections::BTreeMap;

use super::{IndexEntry, Records, Result, keys::*};
use crate::{JobId, Status, model::Notice, ports::Direction, rules::ReadScope, view::Filter};

/// How many index entries are in memory at once.
const PAGE: usize = 1024;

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

    /// How many jobs of each status `reader` reads, and the newest of them that match.
    pub fn readable(
        &self,
        reader: &ReadScope,
        filter: &Filter,
    ) -> Result<(BTreeMap<Status, u64>, Vec<JobId>)> {
        let (mut counts, mut ids) = (BTreeMap::new(), Vec::new());
        for status in Status::ALL {
            let (index, mut from) = (format!("status/{status}/"), None);
            loop {
                let mut page = self.page::<IndexEntry>(&index, from.as_deref(), Direction::Backward, PAGE)?;
                for (_, listing) in &page {
                    if self.is_readable(reader, listing)? {
                        *counts.entry(status).or_default() += 1;
                        if listing.matches(filter) && filter.status.is_none_or(|wanted| wanted == status) {
                            ids.push(listing.id);
                        }
                    }
                }
                let Some((last, _)) = page.pop() else { break };
                from = Some(last);
            }
        }
        ids.sort_unstable_by(|a, b| b.cmp(a));
        // A job that changed its status between two scans is in both.
        ids.dedup();
        ids.truncate(filter.limit);
        Ok((counts, ids))
    }

    /// The oldest notices in a session's inbox.
    pub fn notices(&self, owner: &str, limit: usize) -> Result<Vec<Notice>> {
        let page = self.page(&owned("inbox", owner), None, Direction::Forward, limit)?;
        Ok(page.into_iter().map(|(_, notice)| notice).collect())
    }

    fn is_readable(&self, reader: &ReadScope, listing: &IndexEntry) -> Result<bool> {
        Ok(match &listing.places {
            Some(places) => reader.reads_from(listing.owner.as_deref(), places),
            None => self.jobs_by_id([listing.id])?.iter().any(|job| reader.reads(job)),
        })
    }
}

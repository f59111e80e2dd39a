//! Reading around damaged records, and what people are told of damage.

use super::RawEntry;
use std::{collections::BTreeMap, ops::Range};
use strum::VariantArray;

use serde::de::IgnoredAny;

use super::{Records, Result, keys::job_of};
use crate::{
    Job, StoreError,
    job::TextKind,
    model::{Damage, DamagedRecord, Repair},
    ports::Direction,
};

impl Records {
    /// `repairs`, and the damaged records that reads have met.
    pub fn damage(&self, repairs: Vec<Repair>) -> Damage {
        let damaged = self.damaged.lock().clone();
        let records =
            damaged.into_iter().map(|(key, reason)| DamagedRecord { job: job_of(&key), key, reason });
        Damage { repairs, records: records.collect() }
    }

    /// Reads every record, so that [`Self::damage`] knows all that are damaged.
    pub fn read_all(&self) -> Result<()> {
        self.each::<IgnoredAny>("").try_for_each(|record| record.map(drop))?;
        self.each("job/").try_for_each(|job| self.with_texts(&job?.1, TextKind::VARIANTS).map(drop))
    }

    /// A job, with those of its texts of these `kinds` that are too long for its record. A text that is lost is
    /// cut to what the record holds, and the job says so. One that has lost its answer has failed.
    pub fn with_texts(&self, job: &Job, kinds: &[TextKind]) -> Result<(Job, BTreeMap<TextKind, String>)> {
        let (mut job, mut texts) = (job.clone(), BTreeMap::new());
        for &kind in kinds {
            match self.batch().long_text(&job, kind) {
                Ok(text) => texts.extend(text.map(|text| (kind, text))),
                Err(error @ StoreError::Damaged { .. }) => job.mark_text_lost(kind, &error),
                Err(error) => return Err(error),
            }
        }
        Ok((job, texts))
    }

    /// Passes on the outcome of a read, after noting any damage.
    pub(super) fn note_damage<T>(&self, read: Result<T>) -> Result<T> {
        if let Err(StoreError::Damaged { key, reason }) = &read {
            self.damaged.lock().insert(key.clone(), reason.clone());
        }
        read
    }

    /// Forgets the damage of records that are about to be replaced.
    pub(super) fn forget_damage(&self, is_replaced: impl Fn(&str) -> bool) {
        self.damaged.lock().retain(|key, _| !is_replaced(key));
    }

    /// Scans the store, and goes on past the values that it cannot read.
    pub(super) fn scan(
        &self,
        mut keys: Range<String>,
        direction: Direction,
        limit: usize,
    ) -> Result<Vec<RawEntry>> {
        let mut entries = Vec::new();
        while entries.len() < limit {
            let (key, error) = match self.store.scan(&keys.start..&keys.end, direction, limit - entries.len())
            {
                Ok(rest) => {
                    entries.extend(rest.into_iter().map(|(key, bytes)| (key, Ok(bytes))));
                    break;
                }
                Err(ref error @ StoreError::Damaged { ref key, .. }) if keys.contains(key) => {
                    (key.clone(), error.clone())
                }
                Err(error) => return Err(error),
            };
            let (below, above) = (keys.start..key.clone(), format!("{key}\0")..keys.end);
            let earlier;
            (earlier, keys) = if direction == Direction::Forward { (below, above) } else { (above, below) };
            entries.extend(self.scan(earlier, direction, limit - entries.len())?);
            entries.push((key, Err(error)));
        }
        entries.truncate(limit);
        Ok(entries)
    }
}

/// Takes a damaged record for one that is not there.
pub(super) fn none_if_damaged<T>(read: Result<Option<T>>) -> Result<Option<T>> {
    match read {
        Err(StoreError::Damaged { .. }) => Ok(None),
        read => read,
    }
}

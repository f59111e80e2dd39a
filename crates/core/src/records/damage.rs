//! Reading around damaged records, and what people are told of damage.

use std::{collections::BTreeMap, fmt, ops::Range, path::PathBuf, sync::PoisonError};

use serde::{Deserialize, Serialize, de::IgnoredAny};

use super::{Records, Result, keys::job_of};
use crate::{
    Failure, FailureKind, Job, JobId, Status, StoreError, Timestamp,
    event::remark,
    job::{State, Text, TextKind},
    ports::Direction,
    text::listed,
};

/// How many ids or records a message names.
const SHOWN: usize = 20;

/// What is known to be wrong with a store. As text, it has a line for each finding.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Damage {
    /// The repairs whose damaged files are still kept.
    pub repairs: Vec<Repair>,
    /// The records that could not be read since the store was opened.
    pub records: Vec<DamagedRecord>,
}

/// A store's files were damaged, and have been made anew.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Repair {
    /// When that was.
    pub at: Timestamp,
    /// What was wrong.
    pub cause: String,
    /// The directory that holds the damaged files.
    pub kept: PathBuf,
    /// What it could not bring back. `None` means that it brought back every record.
    pub losses: Option<Losses>,
}

/// What a repair found to be missing. Any other record may lack its last change.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Losses {
    /// The newest job of which there is a trace. Any that came after it are missing.
    pub newest: Option<JobId>,
    /// The jobs up to that one that are missing.
    pub missing: Vec<JobId>,
    /// The jobs that lack a text.
    pub incomplete: Vec<JobId>,
    /// The jobs that were found unfinished. They are stopped, since they may have run.
    pub stopped: Vec<JobId>,
}

/// A record that cannot be read.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DamagedRecord {
    /// Its key in the store.
    pub key: String,
    /// The job that it belongs to, if to one.
    pub job: Option<JobId>,
    /// What is wrong with it.
    pub reason: String,
}

impl Damage {
    /// Whether nothing is known to be wrong.
    pub fn is_empty(&self) -> bool {
        self.repairs.is_empty() && self.records.is_empty()
    }

    /// Whether a record is, or may be, missing.
    pub fn has_losses(&self) -> bool {
        !self.records.is_empty() || self.repairs.iter().any(|repair| repair.losses.is_some())
    }
}

impl Records {
    /// `repairs`, and the damaged records that reads have met.
    pub fn damage(&self, repairs: Vec<Repair>) -> Damage {
        let damaged = self.damaged.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let records =
            damaged.into_iter().map(|(key, reason)| DamagedRecord { job: job_of(&key), key, reason });
        Damage { repairs, records: records.collect() }
    }

    /// Reads every record, so that [`Self::damage`] knows all that are damaged.
    pub fn read_all(&self) -> Result<()> {
        self.for_each("", |_, IgnoredAny| Ok(()))?;
        self.for_each("job/", |_, job: Job| self.with_texts(&job, &TextKind::ALL).map(drop))
    }

    /// A job, with those of its texts of these `kinds` that are too long for its record. A text that is lost is
    /// cut to what the record holds, and the job says so. One that has lost its answer has failed.
    pub fn with_texts(&self, job: &Job, kinds: &[TextKind]) -> Result<(Job, BTreeMap<TextKind, String>)> {
        let (mut job, mut texts) = (job.clone(), BTreeMap::new());
        for &kind in kinds {
            match self.batch().long_text(&job, kind) {
                Ok(text) => texts.extend(text.map(|text| (kind, text))),
                Err(error @ StoreError::Damaged { .. }) => job.lose(kind, &error),
                Err(error) => return Err(error),
            }
        }
        Ok((job, texts))
    }

    /// Passes on the outcome of a read, after noting any damage.
    pub(super) fn noted<T>(&self, read: Result<T>) -> Result<T> {
        if let Err(StoreError::Damaged { key, reason }) = &read {
            self.damaged.lock().unwrap_or_else(PoisonError::into_inner).insert(key.clone(), reason.clone());
        }
        read
    }

    /// Forgets the damage of records that are about to be replaced.
    pub(super) fn forget_damage(&self, is_replaced: impl Fn(&str) -> bool) {
        self.damaged.lock().unwrap_or_else(PoisonError::into_inner).retain(|key, _| !is_replaced(key));
    }

    /// Scans the store, and goes on past the values that it cannot read.
    pub(super) fn scan(
        &self,
        mut keys: Range<String>,
        direction: Direction,
        limit: usize,
    ) -> Result<Vec<(String, Result<Vec<u8>>)>> {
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

impl Job {
    fn lose(&mut self, kind: TextKind, error: &StoreError) {
        let text = match kind {
            TextKind::Task => Some(&mut self.task),
            TextKind::Packet => Some(&mut self.packet),
            TextKind::Result => self.result.as_mut(),
            // The start of a patch would pass for all of it.
            TextKind::Diff => {
                self.diff = None;
                None
            }
        };
        if let Some(text) = text {
            *text = Text::of(&text.start);
        }
        let message = format!("its whole {kind} is lost, since {error}");
        if kind == TextKind::Result && self.status() == Status::Completed {
            self.state = State::Ended(Status::Failed);
            self.failure = Some(Failure::new(FailureKind::Error, message));
        } else {
            remark(&mut self.warnings, &message);
        }
    }
}

/// Takes a damaged record for one that is not there.
pub(super) fn intact<T>(read: Result<Option<T>>) -> Result<Option<T>> {
    match read {
        Err(StoreError::Damaged { .. }) => Ok(None),
        read => read,
    }
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.repairs.iter().try_for_each(|repair| writeln!(f, "{repair}"))?;
        for DamagedRecord { key, job, reason } in self.records.iter().take(SHOWN) {
            let of_job = job.map(|job| format!(" of {job}")).unwrap_or_default();
            writeln!(f, "the record `{key}`{of_job} is damaged, and was left out: {reason}")?;
        }
        match self.records.len().saturating_sub(SHOWN) {
            0 => Ok(()),
            more => writeln!(f, "{more} more records are damaged; `laneway doctor --json` names them"),
        }
    }
}

impl fmt::Display for Repair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the store was found damaged at {} ({}). ", self.at, self.cause)?;
        match &self.losses {
            None => write!(f, "Every record was brought back. ")?,
            Some(losses) => write!(f, "{losses} ")?,
        }
        write!(f, "The damaged files are in {}; move or delete that to end this message", self.kept.display())
    }
}

impl fmt::Display for Losses {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(newest) = self.newest else { return write!(f, "No job could be brought back.") };
        write!(
            f,
            "What was intact has been brought back, but last changes and any job after {newest} may be missing."
        )?;
        let lists = [
            ("Missing", &self.missing),
            ("Lacking a text", &self.incomplete),
            ("Stopped, since they may have run", &self.stopped),
        ];
        for (name, jobs) in lists.into_iter().filter(|(_, jobs)| !jobs.is_empty()) {
            let more = jobs.len().saturating_sub(SHOWN);
            let more = if more == 0 {
                String::new()
            } else {
                format!(" and {more} more (see `laneway doctor --json`)")
            };
            write!(f, " {name}: {}{more}.", listed(jobs.iter().take(SHOWN)))?;
        }
        Ok(())
    }
}

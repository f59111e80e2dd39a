//! The port for the attempts' logs.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{Entry, JobId, Result, Timestamp};

/// The attempts' logs.
pub trait Logs: Send + Sync {
    /// Some of a job's entries from `cursor` on, which is moved past them. None means that there are no more.
    fn read(&self, job: JobId, attempts: u32, cursor: &mut Cursor) -> Result<Vec<Entry>>;

    /// The last few of a job's entries within a range. It takes no longer for a long log.
    fn read_back(&self, job: JobId, within: Range<Cursor>) -> Result<LogPage>;

    /// Deletes the logs that were last written before `cutoff`, unless `keep` wants that kind of their job's. Says
    /// how many.
    fn trim(&self, cutoff: Timestamp, keep: &dyn Fn(JobId, LogKind) -> bool) -> Result<usize>;
}

/// What is logged of a job.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LogKind {
    /// What happened in an attempt.
    Events,
    /// What the job's protected paths held, which a follow-up is held to as well.
    Baseline,
}

/// A place in a job's logs. The default is their start.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Cursor {
    /// How many attempts have been read to their end.
    pub attempts: u32,
    /// The position in the next one's log.
    pub offset: u64,
}

/// A part of a job's logs.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct LogPage {
    /// Oldest first.
    pub entries: Vec<Entry>,
    /// Where the page starts.
    pub start: Cursor,
    /// Where the page ends.
    pub end: Cursor,
}

//! Tells the files that a worker wrote from the user's own, by when they were changed.
//!
//! Each checkout and worktree has a record of the periods in which workers could write there. A file's time of
//! change cannot be set back, so one that lies in such a period is a worker's until the user saves the file again.

use std::{
    fs::{self, File},
    io::{self, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    time::SystemTime,
};

use laneway_core::{id::fingerprint, job::layout, project::Project};

/// The end of a period that still runs, or whose keeper died.
const OPEN: i64 = i64::MAX;
const TIME_BYTES: usize = size_of::<i64>();

/// A period in which a worker can write. It ends when this is dropped.
pub(crate) struct WorkPeriod {
    record: PathBuf,
    /// Where in the record its end stands.
    offset: u64,
}

impl WorkPeriod {
    /// Begins one in the files of `project` that lie under `top`.
    pub fn begin(project: &Project, top: &Path) -> io::Result<Self> {
        let record = record_of(project, top);
        fs::create_dir_all(project.store.join(layout::PERIODS))?;
        let mut file = File::options().create(true).append(true).open(&record)?;
        file.write_all([now(), OPEN].map(i64::to_le_bytes).as_flattened())?;
        Ok(Self { record, offset: file.stream_position()?.saturating_sub(TIME_BYTES as u64) })
    }

    fn end(&self) -> io::Result<()> {
        let mut file = File::options().write(true).open(&self.record)?;
        file.seek(SeekFrom::Start(self.offset))?;
        file.write_all(&now().to_le_bytes())
    }
}

impl Drop for WorkPeriod {
    fn drop(&mut self) {
        if let Err(error) = self.end() {
            tracing::debug!(record = ?self.record, %error, "a period of work stays open");
        }
    }
}

/// The periods of work in one checkout or worktree, oldest first. Each ends no sooner than the one before it.
pub(crate) struct WorkPeriods(Vec<(i64, i64)>);

impl WorkPeriods {
    pub fn read(project: &Project, top: &Path) -> Self {
        let bytes = fs::read(record_of(project, top)).unwrap_or_default();
        let (periods, _) = bytes.as_chunks::<TIME_BYTES>().0.as_chunks();
        Self::new(periods.iter().map(|times| times.map(i64::from_le_bytes).into()).collect())
    }

    fn new(mut periods: Vec<(i64, i64)>) -> Self {
        periods.sort_unstable();
        let mut latest_end = 0;
        for index in 0..periods.len() {
            // A worker whose keeper died is ended before the next one starts.
            let next_start = periods.get(index + 1).map_or(OPEN, |(start, _)| *start);
            let (_, end) = &mut periods[index];
            latest_end = latest_end.max(if *end == OPEN { next_start } else { *end });
            *end = latest_end;
        }
        Self(periods)
    }

    /// Whether a worker could write at this time, in nanoseconds since 1970.
    pub fn cover(&self, time: i64) -> bool {
        let begun = &self.0[..self.0.partition_point(|(start, _)| *start < time)];
        begun.last().is_some_and(|(_, end)| time <= *end)
    }
}

fn record_of(project: &Project, top: &Path) -> PathBuf {
    project.store.join(layout::PERIODS).join(fingerprint([top.as_os_str().as_encoded_bytes()]))
}

fn now() -> i64 {
    let elapsed = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    elapsed.as_nanos().try_into().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn periods_may_overlap_and_an_open_one_lasts_until_the_next() {
        let periods = WorkPeriods::new(vec![(2, 7), (3, 4), (9, OPEN), (11, 12), (14, OPEN)]);
        let covered: Vec<_> = (0..=16).filter(|time| periods.cover(*time)).collect();
        assert_eq!(covered, [3, 4, 5, 6, 7, 10, 11, 12, 15, 16]);
    }
}

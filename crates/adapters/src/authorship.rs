//! Tells the files that a worker wrote from the user's own, by when they were changed.
//!
//! Each directory that workers have been given has a record of the periods in which they could write there. A file's
//! time of change cannot be set back, so one that lies in such a period is a worker's until the user saves it again.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::{self, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    rc::Rc,
    time::SystemTime,
};

use laneway_core::{Error, Result, base::id::fingerprint};

use crate::home::Home;

/// The end of a period that still runs, or whose keeper died.
const OPEN: i64 = i64::MAX;
const NUMBER_BYTES: usize = size_of::<i64>();

/// A period in which a worker can write to one directory. It ends when this is dropped.
pub(crate) struct WorkPeriod {
    pub root: PathBuf,
    record: PathBuf,
    /// Where in the record its end stands.
    offset: u64,
    /// Every running period shares this lock, which a keeper's death lets go of.
    _lock: File,
}

/// One entry of a record. Times are in nanoseconds since 1970.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct PeriodEntry {
    start: i64,
    /// Whether no other was running at its start, so that those still open had died.
    began_alone: bool,
    end: i64,
}

impl WorkPeriod {
    /// Begins a period for all that lies at or below `root`, which is a real path.
    pub fn begin(home: &Home, root: &Path) -> Result<Self> {
        let record = record_of(home, root);
        let begin = || {
            // One begins at a time, or two could each find that they are alone.
            let beginning = File::create(record.with_extension("begin"))?;
            beginning.lock()?;
            let lock = File::create(record.with_extension("lock"))?;
            let began_alone = lock.try_lock().is_ok();
            if began_alone {
                lock.unlock()?;
            }
            lock.lock_shared()?;
            let mut file = File::options().create(true).append(true).open(&record)?;
            file.write_all([now(), began_alone.into(), OPEN].map(i64::to_le_bytes).as_flattened())?;
            io::Result::Ok((file.stream_position()?.saturating_sub(NUMBER_BYTES as u64), lock))
        };
        let (offset, _lock) = begin().map_err(Error::io("write", &record))?;
        Ok(Self { root: root.to_owned(), record, offset, _lock })
    }
}

impl Drop for WorkPeriod {
    fn drop(&mut self) {
        let end = |mut file: File| {
            file.seek(SeekFrom::Start(self.offset))?;
            file.write_all(&now().to_le_bytes())
        };
        if let Err(error) = File::options().write(true).open(&self.record).and_then(end) {
            tracing::debug!(record = ?self.record, %error, "a period of work stays open");
        }
    }
}

/// Reads the records, and remembers those of directories and links.
pub(crate) struct Authorship<'a> {
    home: &'a Home,
    /// The periods of each directory.
    records: HashMap<PathBuf, Rc<[PeriodEntry]>>,
    /// Each path that has been asked about.
    paths: HashMap<PathBuf, PathRecords>,
}

struct PathRecords {
    real: PathBuf,
    /// The path's own record, and those of the directories above it.
    records: Vec<Rc<[PeriodEntry]>>,
}

impl<'a> Authorship<'a> {
    pub fn new(home: &'a Home) -> Self {
        Self { home, records: HashMap::new(), paths: HashMap::new() }
    }

    /// Whether a worker could write to `path` at `time`.
    pub fn could_write(&mut self, path: &Path, time: i64) -> bool {
        self.records_of(path).records.iter().any(|periods| covers(periods, time))
    }

    /// Whether a worker could write at `time` to a `file` that is no link. Many share a directory, which is looked up
    /// once.
    pub fn could_write_non_link(&mut self, file: &Path, time: i64) -> bool {
        let Some((directory, name)) = file.parent().zip(file.file_name()) else { return false };
        self.could_write(directory, time)
            || covers(&read(self.home, &self.records_of(directory).real.join(name)), time)
    }

    fn records_of(&mut self, path: &Path) -> &PathRecords {
        let Self { home, records, paths } = self;
        paths.entry(path.to_owned()).or_insert_with(|| {
            // A worker can change a link, or what it leads to.
            let real = dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned());
            let record = |root: &Path| {
                records.entry(root.to_owned()).or_insert_with(|| read(home, root).into()).clone()
            };
            let records =
                path.ancestors().chain(real.ancestors()).map(record).filter(|it| !it.is_empty()).collect();
            PathRecords { real, records }
        })
    }
}

fn read(home: &Home, root: &Path) -> Vec<PeriodEntry> {
    let bytes = fs::read(record_of(home, root)).unwrap_or_default();
    let (entries, _) = bytes.as_chunks::<NUMBER_BYTES>().0.as_chunks();
    let entries = entries.iter().map(|numbers| numbers.map(i64::from_le_bytes));
    let periods = entries.map(|[start, alone, end]| PeriodEntry { start, began_alone: alone != 0, end });
    let periods = normalize(periods.collect());
    // If its keeper has died, an empty period ends it, and what the user saves from now on is theirs.
    if periods.last().is_some_and(|period| period.end == OPEN) {
        let _ = WorkPeriod::begin(home, root);
    }
    periods
}

/// Sorts `periods`, ends those that died, and has each end no sooner than the one before it.
fn normalize(mut periods: Vec<PeriodEntry>) -> Vec<PeriodEntry> {
    periods.sort_unstable();
    let mut next_alone = OPEN;
    for period in periods.iter_mut().rev() {
        if period.end == OPEN {
            period.end = next_alone;
        }
        if period.began_alone {
            next_alone = period.start;
        }
    }
    let mut latest_end = 0;
    for period in &mut periods {
        latest_end = latest_end.max(period.end);
        period.end = latest_end;
    }
    periods
}

fn covers(periods: &[PeriodEntry], time: i64) -> bool {
    let begun = &periods[..periods.partition_point(|period| period.start < time)];
    begun.last().is_some_and(|period| time <= period.end)
}

fn record_of(home: &Home, root: &Path) -> PathBuf {
    home.periods().join(fingerprint([root.as_os_str().as_encoded_bytes()]))
}

fn now() -> i64 {
    let elapsed = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    elapsed.as_nanos().try_into().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn periods_may_overlap_and_one_that_died_lasts_until_another_begins_alone() {
        let periods = [(2, true, 7), (3, false, 4), (9, true, OPEN), (10, false, 11), (13, true, 14)];
        let periods = normalize(
            periods.map(|(start, began_alone, end)| PeriodEntry { start, began_alone, end }).into(),
        );
        let covered: Vec<_> = (0..=16).filter(|time| covers(&periods, *time)).collect();
        assert_eq!(covered, [3, 4, 5, 6, 7, 10, 11, 12, 13, 14]);
    }

    #[test]
    fn a_running_period_outlasts_another_and_covers_all_below_it() {
        let directory = tempfile::tempdir().unwrap();
        let (home, root) = (Home::open(directory.path()).unwrap(), Path::new("/src"));
        let is_covered = |file: &str| Authorship::new(&home).could_write(file.as_ref(), now() + 1);
        let running = WorkPeriod::begin(&home, root).unwrap();
        drop(WorkPeriod::begin(&home, root).unwrap());
        assert!(is_covered("/src/app/.mcp.json") && !is_covered("/other/.mcp.json"));
        drop(running);
        assert!(!is_covered("/src/app/.mcp.json"));
    }

    #[test]
    fn a_period_may_be_of_one_file() {
        let directory = tempfile::tempdir().unwrap();
        let home = Home::open(directory.path()).unwrap();
        let _running = WorkPeriod::begin(&home, "/src/hooks/a.sh".as_ref()).unwrap();
        let is_covered = |file: &str| Authorship::new(&home).could_write_non_link(file.as_ref(), now() + 1);
        assert!(is_covered("/src/hooks/a.sh") && !is_covered("/src/hooks/b.sh"));
    }

    #[test]
    fn a_period_whose_keeper_died_ends_when_it_is_next_read() {
        let directory = tempfile::tempdir().unwrap();
        let (home, root) = (Home::open(directory.path()).unwrap(), Path::new("/src"));
        fs::write(record_of(&home, root), [1, 1, OPEN].map(i64::to_le_bytes).as_flattened()).unwrap();
        let is_covered = || Authorship::new(&home).could_write(root, now() + 1);
        assert_eq!([is_covered(), is_covered()], [true, false]);
    }
}

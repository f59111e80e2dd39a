//! The attempts' logs: one file of JSON lines each, which only the attempt's keeper writes.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom},
    ops::Range,
    path::PathBuf,
};

use laneway_core::{
    AttemptId, Entry, Error, Event, JobId, Result, Timestamp,
    base::{limits, text},
    ports::{Cursor, LogKind, LogPage, Logs},
};

use crate::{disk::if_found, home::Home};

const BASELINE: &str = "protected.json";
/// About how much one read returns.
const PAGE_BYTES: u64 = 1 << 20;
/// How many entries one read backwards returns at most, and how much it looks through at a time.
const BACK_ENTRIES: usize = 60;
const BACK_BLOCK_BYTES: u64 = 64 << 10;

/// The logs in a home.
#[derive(Debug, Clone)]
pub struct LogFiles(PathBuf);

impl LogFiles {
    /// The logs in `home`.
    pub fn new(home: &Home) -> Self {
        Self(home.logs())
    }

    pub(crate) fn path(&self, attempt: AttemptId) -> PathBuf {
        self.0.join(format!("{attempt}.jsonl"))
    }

    pub(crate) fn baseline(&self, job: JobId) -> PathBuf {
        self.0.join(format!("{job}.{BASELINE}"))
    }

    /// The copy here of a log that is written on another machine.
    pub(crate) fn open_copy(&self, attempt: AttemptId) -> io::Result<LogCopy> {
        let (mut last, mut offset) = (0, 0);
        while let Some(entry) = self.page(attempt, &mut offset)?.pop() {
            last = entry.seq;
        }
        let file = File::options().create(true).append(true).open(self.path(attempt))?;
        // A kill may have torn the last line.
        file.set_len(offset)?;
        Ok(LogCopy { file, last })
    }

    /// Some entries from `offset` on, which is moved past them. A line that is still being written is left
    /// for later, and one that a crash has torn is skipped.
    pub(crate) fn page(&self, attempt: AttemptId, offset: &mut u64) -> io::Result<Vec<Entry>> {
        let Some(file) = if_found(File::open(self.path(attempt)))? else { return Ok(Vec::new()) };
        let mut file = BufReader::new(file);
        let start = file.seek(SeekFrom::Start(*offset))?;
        let (mut entries, mut line) = (Vec::new(), Vec::new());
        while entries.is_empty() || *offset - start < PAGE_BYTES {
            line.clear();
            file.read_until(b'\n', &mut line)?;
            if !line.ends_with(b"\n") {
                break;
            }
            *offset += line.len() as u64;
            entries.extend(serde_json::from_slice(&line));
        }
        Ok(entries)
    }

    /// The last whole lines within a range, `count` at most, and the part of the range that they take up.
    fn page_back(
        &self,
        attempt: AttemptId,
        within: Range<u64>,
        count: usize,
    ) -> io::Result<(Vec<Entry>, Range<u64>)> {
        let Some(mut file) = if_found(File::open(self.path(attempt)))? else {
            return Ok((Vec::new(), within.start..within.start));
        };
        let mut unread = within.end.min(file.metadata()?.len());
        let mut read = |part: Range<u64>| {
            let mut bytes = vec![0; (part.end - part.start) as usize];
            file.seek(SeekFrom::Start(part.start)).and_then(|_| file.read_exact(&mut bytes)).map(|()| bytes)
        };
        // Where lines end, last first.
        let mut breaks = Vec::<u64>::new();
        let is_enough = |breaks: &[u64]| match breaks {
            [last, .., first] => breaks.len() > count || last - first > PAGE_BYTES,
            _ => false,
        };
        while unread > within.start && !is_enough(&breaks) {
            let from = unread.saturating_sub(BACK_BLOCK_BYTES).max(within.start);
            let block = read(from..unread)?;
            breaks.extend(memchr::memrchr_iter(b'\n', &block).map(|index| from + index as u64 + 1));
            unread = from;
        }
        breaks.extend((unread <= within.start).then_some(within.start));
        let taken = breaks[count.min(breaks.len() - 1)]..breaks[0];
        let lines = read(taken.clone())?;
        Ok((lines.split(|byte| *byte == b'\n').flat_map(serde_json::from_slice).collect(), taken))
    }
}

/// The whole answer is in the log for recovery. Readers get it from the job.
fn clip_answer(entry: &mut Entry) {
    if let Event::End(end) = &mut entry.event {
        end.answer = text::clip_middle(&end.answer, limits::EVENT_BYTES).into_owned();
        end.diff = String::new();
    }
}

/// An attempt's log, as far as it has come from another machine.
pub(crate) struct LogCopy {
    file: File,
    /// The number of the copy's last entry.
    pub last: u64,
}

impl LogCopy {
    /// Adds those of `entries` that are new. Trouble with the log must not cost the job its result.
    pub fn append(&mut self, entries: &[Entry]) {
        let mut lines = Vec::new();
        for entry in entries {
            if entry.seq > self.last && serde_json::to_writer(&mut lines, entry).is_ok() {
                lines.push(b'\n');
                self.last = entry.seq;
            }
        }
        if let Err(error) = io::Write::write_all(&mut self.file, &lines) {
            tracing::warn!("cannot write a log: {error}");
        }
    }
}

impl Logs for LogFiles {
    fn read(&self, job: JobId, attempts: u32, cursor: &mut Cursor) -> Result<Vec<Entry>> {
        loop {
            let attempt = AttemptId { job, number: cursor.attempts.saturating_add(1) };
            let mut entries =
                self.page(attempt, &mut cursor.offset).map_err(Error::io("read", &self.path(attempt)))?;
            if !entries.is_empty() || attempt.number >= attempts {
                entries.iter_mut().for_each(clip_answer);
                return Ok(entries);
            }
            *cursor = Cursor { attempts: attempt.number, offset: 0 };
        }
    }

    fn read_back(&self, job: JobId, within: Range<Cursor>) -> Result<LogPage> {
        let mut page = LogPage { entries: Vec::new(), start: within.start, end: within.start };
        for attempts in (within.start.attempts..=within.end.attempts).rev() {
            let attempt = AttemptId { job, number: attempts.saturating_add(1) };
            let bound = |cursor: Cursor| (cursor.attempts == attempts).then_some(cursor.offset);
            let part = bound(within.start).unwrap_or(0)..bound(within.end).unwrap_or(u64::MAX);
            let read = self.page_back(attempt, part.clone(), BACK_ENTRIES - page.entries.len());
            let (mut entries, taken) = read.map_err(Error::io("read", &self.path(attempt)))?;
            entries.iter_mut().for_each(clip_answer);
            page.entries.splice(0..0, entries);
            page.start = Cursor { attempts, offset: taken.start };
            if attempts == within.end.attempts {
                page.end = Cursor { attempts, offset: taken.end };
            }
            if taken.start > part.start {
                break;
            }
        }
        Ok(page)
    }

    fn trim(&self, cutoff: Timestamp, keep: &dyn Fn(JobId, LogKind) -> bool) -> Result<usize> {
        let is_due = |entry: &fs::DirEntry| {
            let name = entry.file_name().into_string().ok()?;
            let (job, rest) = name.split_once('.')?;
            let (job, kind) =
                (job.parse().ok()?, if rest == BASELINE { LogKind::Baseline } else { LogKind::Events });
            Some(Timestamp::from(entry.metadata().ok()?.modified().ok()?) <= cutoff && !keep(job, kind))
        };
        let entries = fs::read_dir(&self.0).map_err(Error::io("list", &self.0))?.flatten();
        let due = entries.filter(|entry| is_due(entry) == Some(true));
        Ok(due.flat_map(|entry| fs::remove_file(entry.path())).count())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::fixed_cases(40))]

        #[test]
        fn reading_backwards_gives_what_reading_forwards_does(
            attempts in prop::collection::vec(
                prop::collection::vec(prop_oneof![30 => 0..200usize, 1 => 60_000..70_000usize], 0..130),
                1..4,
            ),
        ) {
            let directory = tempfile::tempdir().unwrap();
            let (logs, job) = (LogFiles(directory.path().to_owned()), JobId(1));
            for (number, sizes) in (1..).zip(&attempts).filter(|(_, sizes)| !sizes.is_empty()) {
                let lines = (1..).zip(sizes).map(|(seq, size)| {
                    let event = Event::Text { text: "x".repeat(*size) };
                    serde_json::to_string(&Entry { attempt: number, seq, at: Timestamp(0), event }).unwrap() + "\n"
                });
                let unfinished = r#"{"attempt":"#;
                fs::write(logs.path(AttemptId { job, number }), lines.collect::<String>() + unfinished).unwrap();
            }
            let (count, mut cursor, mut forwards) = (attempts.len() as u32, Cursor::default(), Vec::new());
            while let entries @ [_, ..] = &logs.read(job, count, &mut cursor).unwrap()[..] {
                forwards.extend_from_slice(entries);
            }
            let (mut end, mut backwards) = (Cursor { attempts: count - 1, offset: u64::MAX }, Vec::new());
            prop_assert_eq!(logs.read_back(job, Cursor::default()..end).unwrap().end, cursor);
            while end != Cursor::default() {
                let page = logs.read_back(job, Cursor::default()..end).unwrap();
                prop_assert!(page.entries.len() <= BACK_ENTRIES);
                backwards.splice(0..0, page.entries);
                end = page.start;
            }
            prop_assert!(forwards == backwards);
        }
    }
}

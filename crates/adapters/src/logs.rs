//! The attempts' logs: one file of JSON lines each, which only the attempt's keeper writes.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Seek, SeekFrom},
    path::PathBuf,
};

use laneway_core::{
    AttemptId, Entry, Error, Event, JobId, Timestamp, limits,
    ports::{Cursor, Logs},
    text,
};

use crate::home::Home;

/// About how much one read returns.
const PAGE_BYTES: u64 = 1 << 20;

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

    /// Some entries from `offset` on, which is moved past them. A line that is still being written is left
    /// for later, and one that a crash has torn is skipped.
    pub(crate) fn page(&self, attempt: AttemptId, offset: &mut u64) -> io::Result<Vec<Entry>> {
        let mut file = match File::open(self.path(attempt)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            file => BufReader::new(file?),
        };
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
}

impl Logs for LogFiles {
    fn read(&self, job: JobId, attempts: u32, cursor: &mut Cursor) -> Result<Vec<Entry>, Error> {
        loop {
            let attempt = AttemptId { job, number: cursor.attempts.saturating_add(1) };
            let mut entries =
                self.page(attempt, &mut cursor.offset).map_err(Error::io("read", &self.path(attempt)))?;
            if !entries.is_empty() || attempt.number >= attempts {
                for entry in &mut entries {
                    // The whole answer is there for recovery. Readers get it from the job.
                    if let Event::End(end) = &mut entry.event {
                        end.answer = text::clip_middle(&end.answer, limits::EVENT_BYTES).into_owned();
                    }
                }
                return Ok(entries);
            }
            *cursor = Cursor { attempts: attempt.number, offset: 0 };
        }
    }

    fn trim(&self, cutoff: Timestamp, keep: &dyn Fn(JobId) -> bool) -> Result<usize, Error> {
        let is_due = |entry: &fs::DirEntry| {
            let job = entry.file_name().to_str()?.split('.').next()?.parse().ok()?;
            Some(Timestamp::from(entry.metadata().ok()?.modified().ok()?) <= cutoff && !keep(job))
        };
        let entries = fs::read_dir(&self.0).map_err(Error::io("list", &self.0))?.flatten();
        Ok(entries
            .filter(|entry| is_due(entry) == Some(true) && fs::remove_file(entry.path()).is_ok())
            .count())
    }
}

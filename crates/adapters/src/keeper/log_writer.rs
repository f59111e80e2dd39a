//! Writes one attempt's log: numbered, bounded in size, and without secrets.

use std::{
    fs::File,
    io::{self, BufWriter, Write},
    path::PathBuf,
};

use laneway_core::{
    AttemptId, Entry, Event,
    base::{limits, text},
    model::{AttemptEnd, AttemptSummary, Ending, Vars},
    ports::{driver::Launch, keeper_protocol::Attempt},
};

use super::callback_server;
use crate::{logs::LogFiles, now, os};

pub(super) struct LogWriter {
    attempt: u32,
    path: PathBuf,
    /// Trouble with the log must not cost the job its result, so it is only noted.
    file: io::Result<BufWriter<File>>,
    seq: u64,
    bytes: u64,
    pub secrets: Vars,
    pub summary: AttemptSummary,
}

impl LogWriter {
    pub fn create(logs: &LogFiles, attempt: &Attempt) -> Self {
        Self { secrets: attempt.launch.env.only(&attempt.secret_names), ..Self::open(logs, attempt.id) }
    }

    /// Also keeps out the token with which the worker of `launch` reaches its keeper.
    pub fn hide_token(&mut self, launch: &Launch) {
        let variables = launch.callbacks.iter().flat_map(|server| server.env.0.clone());
        self.secrets.0.extend(variables.filter(|(name, _)| name == callback_server::TOKEN));
    }

    /// The last entry of an attempt's log, if that was closed.
    pub fn end_of(logs: &LogFiles, attempt: AttemptId) -> Option<Entry> {
        entries(logs, attempt).find(|entry| matches!(entry.event, Event::End(_)))
    }

    /// Picks up a log that an earlier keeper left open.
    pub fn reopen(logs: &LogFiles, attempt: AttemptId) -> Self {
        let (mut summary, mut seq, mut began) = (AttemptSummary::default(), 0, None);
        for entry in entries(logs, attempt) {
            if matches!(entry.event, Event::Prompt { .. }) {
                summary.forget_old_starting_point(entry.at);
            }
            summary.absorb(&entry.event);
            summary.worked = entry.at.since(*began.get_or_insert(entry.at));
            seq = entry.seq;
        }
        let mut writer = Self { seq, summary, ..Self::open(logs, attempt) };
        // The last line may be torn.
        writer.with_file(|file| file.write_all(b"\n"));
        writer
    }

    /// Logs an event, and gives it back as an entry if it is a milestone.
    pub fn record(&mut self, mut event: Event) -> Option<Entry> {
        if let Some(text) = event.text_mut() {
            self.secrets.redact(text);
            if text.len() > limits::EVENT_BYTES {
                *text = text::clip_middle(text, limits::EVENT_BYTES).into_owned();
            }
        }
        self.summary.absorb(&event);
        let was_full = self.is_full();
        if was_full && !event.is_milestone() {
            return None;
        }
        let entry = self.number(event);
        let mut line = serde_json::to_vec(&entry).unwrap_or_default();
        line.push(b'\n');
        self.bytes += line.len() as u64;
        // Each line goes out at once, for those who follow the log and for a keeper that takes over.
        self.with_file(|file| file.write_all(&line).and_then(|()| file.flush()));
        if self.is_full() && !was_full {
            let text =
                format!("the log reached {} MiB, and leaves out what followed", limits::LOG_BYTES >> 20);
            self.summary.warn(&text);
        }
        entry.event.is_milestone().then_some(entry)
    }

    /// Logs the last event. Also says whether the log holds it.
    pub fn close(mut self, mut event: Event, sync: bool) -> (Entry, bool) {
        if let Event::End(end) = &mut event {
            self.redact_end(end);
        }
        let entry = self.number(event);
        let directory = self.path.with_file_name("");
        self.with_file(|file| {
            serde_json::to_writer(&mut *file, &entry)?;
            file.write_all(b"\n")?;
            file.flush()?;
            if sync { file.get_ref().sync_data().and(os::sync_directory(&directory)) } else { Ok(()) }
        });
        (entry, self.file.is_ok())
    }

    fn open(logs: &LogFiles, attempt: AttemptId) -> Self {
        let path = logs.path(attempt);
        let file = File::options().create(true).append(true).open(&path).map(BufWriter::new);
        let (secrets, summary) = Default::default();
        Self { attempt: attempt.number, path, file, seq: 0, bytes: 0, secrets, summary }
    }

    fn number(&mut self, event: Event) -> Entry {
        self.seq += 1;
        Entry { attempt: self.attempt, seq: self.seq, at: now(), event }
    }

    fn is_full(&self) -> bool {
        self.bytes >= limits::LOG_BYTES
    }

    pub fn redact_end(&self, end: &mut AttemptEnd) {
        let message =
            if let Ending::Failed(failure) = &mut end.ending { Some(&mut failure.message) } else { None };
        let outputs = end.evidence.iter_mut().map(|evidence| &mut evidence.output);
        let texts = [&mut end.answer, &mut end.stderr, &mut end.diff].into_iter().chain(outputs);
        texts.chain(message).for_each(|text| self.secrets.redact(text));
    }

    fn with_file(&mut self, write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>) {
        if let Ok(Err(error)) = self.file.as_mut().map(write) {
            tracing::warn!("cannot write {}: {error}", self.path.display());
            self.file = Err(error);
        }
    }
}

fn entries(logs: &LogFiles, attempt: AttemptId) -> impl Iterator<Item = Entry> {
    let mut offset = 0;
    std::iter::from_fn(move || logs.page(attempt, &mut offset).ok().filter(|page| !page.is_empty())).flatten()
}

//! The whole store as JSON Lines: a header, one record a line, and an end mark. Indexes are rebuilt on import.
//! Environments are left out, since an imported job never runs.

mod legacy;

use std::collections::BTreeMap;
use strum::VariantArray;

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{Batch, Records, keys::*};
use crate::{
    Failure, FailureKind, Job, JobId, ProductId, Result, StoreError, StoreResult, Timestamp,
    job::{FinalStatus, TextHead, TextKind},
    model::{Child, ChildReport, Exchange, Health, HealthUpdate, Notice, QuotaReading, Route, SessionRecord},
    ports::Direction,
    rules::{DailyStats, Thread},
};

pub use self::legacy::{LegacyData, LegacyRecord};

/// The version of these lines.
const FORMAT: u32 = 1;
/// Later jobs can count on from any id up to this.
pub const HIGHEST_ID: JobId = JobId(1 << 40);
/// The kinds of record, in the order in which they are written.
const PREFIXES: [&str; 11] = [
    "job/",
    "thread/",
    "history/",
    "inbox/",
    "quota/",
    "tally/",
    "health/",
    "child/",
    "session/",
    "inherited/",
    "mail/",
];
/// A page ends after this many records.
const PAGE_RECORDS: usize = 500;
/// A page also ends once it has this many bytes.
const PAGE_BYTES: usize = 4 << 20;

/// One line.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum ExportLine {
    Laneway {
        format: u32,
    },
    Job {
        record: Box<Job>,
        texts: BTreeMap<TextKind, String>,
    },
    Thread {
        key: String,
        record: Thread,
    },
    Exchange {
        key: String,
        record: Exchange,
    },
    Notice(Notice),
    Quota {
        product: ProductId,
        #[serde(default, skip_serializing_if = "String::is_empty")]
        payer: String,
        reading: QuotaReading,
    },
    #[serde(rename = "tally")]
    Stats(DailyStats),
    #[serde(rename = "legacyTally")]
    LegacyStats(DailyStats),
    #[serde(rename = "sideTally")]
    SideStats(DailyStats),
    Health(Health),
    Child(Child),
    Session(SessionRecord),
    #[serde(rename = "letter")]
    Report(ChildReport),
    #[serde(rename = "heirloom")]
    Legacy(LegacyRecord),
    Inherited {
        #[serde(rename = "origin")]
        legacy_id: String,
    },
    End,
}

/// A part of an export.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ExportPage {
    /// Lines of JSON.
    pub lines: Vec<String>,
    /// Where the next page starts, if there is one.
    pub next: Option<String>,
}

/// What became of one imported line.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Imported {
    /// The line's record is now in the store.
    Added,
    /// The line's job is now in the store, under a new id.
    Renumbered {
        /// The id that the line had, which is another job's here.
        from: JobId,
        /// The id that the job has now.
        to: JobId,
    },
    /// The store had it already.
    Known,
    /// The line holds no record.
    Blank,
    /// The line shows that the export is whole.
    End,
    /// The line was left out, for this reason.
    Refused(String),
}

/// The page that follows the place `after`, or the first. Damaged records are left out, and `records` names them.
pub fn export(records: &Records, after: Option<&str>) -> Result<ExportPage> {
    let mut page = ExportPage::default();
    let mut bytes = 0;
    if after.is_none() {
        page.lines.push(encode(&ExportLine::Laneway { format: FORMAT })?);
    }
    let is_done = |prefix: &&str| after.is_some_and(|after| !after.starts_with(prefix));
    for prefix in PREFIXES.into_iter().skip_while(is_done) {
        let mut from = after.filter(|after| after.starts_with(prefix)).map(str::to_owned);
        while let Some((key, line)) = next_line(records, prefix, from.as_deref())? {
            let line = encode(&line)?;
            bytes += line.len();
            page.lines.push(line);
            if page.lines.len() >= PAGE_RECORDS || bytes >= PAGE_BYTES {
                return Ok(ExportPage { next: Some(key), ..page });
            }
            from = Some(key);
        }
    }
    page.lines.push(encode(&ExportLine::End)?);
    Ok(page)
}

fn next_line(records: &Records, kind: &str, from: Option<&str>) -> StoreResult<Option<(String, ExportLine)>> {
    fn next<T: DeserializeOwned>(
        (records, kind, from): (&Records, &str, Option<&str>),
        line: impl FnOnce(&str, T) -> StoreResult<ExportLine>,
    ) -> StoreResult<Option<(String, ExportLine)>> {
        let found = records.iter(kind, from, Direction::Forward, 1).next().transpose()?;
        found.map(|(key, record)| line(&key[kind.len()..], record).map(|line| (key, line))).transpose()
    }
    let place = (records, kind, from);
    match kind {
        "job/" => next(place, |_, job: Job| {
            let (job, texts) = records.with_texts(&job, TextKind::VARIANTS)?;
            Ok(ExportLine::Job { record: job.into(), texts })
        }),
        "thread/" => next(place, |key, record| Ok(ExportLine::Thread { key: key.to_owned(), record })),
        "history/" => next(place, |key, record| Ok(ExportLine::Exchange { key: key.to_owned(), record })),
        "inbox/" => next(place, |_, notice| Ok(ExportLine::Notice(notice))),
        "quota/" => next(place, |key, reading| {
            let (product, payer) = key.split_once('/').unwrap_or((key, ""));
            match product.parse() {
                Ok(product) => Ok(ExportLine::Quota { product, payer: payer.to_owned(), reading }),
                Err(error) => Err(StoreError::Damaged { key: key.to_owned(), reason: format!("{error}") }),
            }
        }),
        "tally/" => next(place, |key, stats| {
            Ok(if key.ends_with(LEGACY_STATS) {
                ExportLine::LegacyStats(stats)
            } else if key.matches('/').count() > 1 {
                ExportLine::SideStats(stats)
            } else {
                ExportLine::Stats(stats)
            })
        }),
        "health/" => next(place, |_, health| Ok(ExportLine::Health(health))),
        "child/" => next(place, |_, child| Ok(ExportLine::Child(child))),
        "session/" => next(place, |_, record| Ok(ExportLine::Session(record))),
        "inherited/" => next(place, |id, ()| Ok(ExportLine::Inherited { legacy_id: id.to_owned() })),
        _ => next(place, |_, report| Ok(ExportLine::Report(report))),
    }
}

fn encode(line: &ExportLine) -> StoreResult<String> {
    serde_json::to_string(line).map_err(|error| StoreError::Unavailable(error.to_string()))
}

/// What an import changes in records that other actors write.
#[derive(Debug, Default)]
pub struct ImportedHealthAndOptIns {
    /// What the ladder has to learn.
    pub health: Vec<(Route, HealthUpdate)>,
    /// The sessions that have opted in.
    pub opted_in: Vec<String>,
}

/// Adds lines to a store. Nothing that the store has is replaced, so an import is safe to repeat.
pub struct Importer<'a> {
    records: &'a Records,
    batch: Batch,
    changes: ImportedHealthAndOptIns,
    highest: JobId,
    next_seq: &'a (dyn Fn() -> u64 + Sync),
    now: Timestamp,
}

impl<'a> Importer<'a> {
    /// No job may be numbered until its batch is committed. `next_seq` gives out places in inboxes.
    pub fn new(
        records: &'a Records,
        next_seq: &'a (dyn Fn() -> u64 + Sync),
        now: Timestamp,
    ) -> StoreResult<Self> {
        let (batch, highest) = (records.batch(), records.highest_id()?);
        Ok(Self { records, batch, changes: ImportedHealthAndOptIns::default(), highest, next_seq, now })
    }

    /// Takes in one line, and says what became of it.
    pub fn take(&mut self, line: &str) -> StoreResult<Imported> {
        let line = line.trim_start_matches('\u{feff}').trim();
        match serde_json::from_str(line) {
            Ok(line) => self.add(line),
            Err(_) if line.is_empty() => Ok(Imported::Blank),
            Err(error) => {
                Ok(Imported::Refused(format!("this is not a line from `laneway export` ({error})")))
            }
        }
    }

    /// What other actors have to change, and then the new records to commit.
    pub fn finish(self) -> (ImportedHealthAndOptIns, Batch) {
        (self.changes, self.batch)
    }

    fn add(&mut self, line: ExportLine) -> StoreResult<Imported> {
        let batch = &mut self.batch;
        let is_new = match line {
            ExportLine::Laneway { format: ..=FORMAT } => return Ok(Imported::Blank),
            ExportLine::Laneway { format } => return Err(StoreError::Newer { found: format.to_string() }),
            ExportLine::Job { mut record, texts } => return self.add_job(&mut record, &texts),
            ExportLine::Legacy(legacy_record) => return self.add_legacy(legacy_record),
            ExportLine::Inherited { legacy_id } => batch.put_if_absent(imported_key(&legacy_id), &())?,
            ExportLine::End => return Ok(Imported::End),
            // Under their ids this store may have other jobs, which a re-brief must not quote.
            ExportLine::Thread { key, mut record } => {
                let jobs = record.recent.iter().filter_map(|id| batch.job(*id).transpose());
                let jobs = jobs.collect::<Result<Vec<_>, _>>()?;
                record.recent =
                    jobs.iter().filter(|job| key.starts_with(&Thread::key(job))).map(|job| job.id).collect();
                batch.put_if_absent(thread_key(&key), &record)?
            }
            ExportLine::Exchange { key, record } => batch.put_if_absent(format!("history/{key}"), &record)?,
            ExportLine::Quota { product, payer, reading } => {
                batch.put_if_absent(quota_key(&product, &payer), &reading)?
            }
            ExportLine::Stats(stats) => batch.put_if_absent(stats_key(&stats, ""), &stats)?,
            ExportLine::LegacyStats(stats) => batch.put_if_absent(stats_key(&stats, LEGACY_STATS), &stats)?,
            ExportLine::SideStats(stats) => batch.put_if_absent(stats_key(&stats, SIDE_STATS), &stats)?,
            ExportLine::Health(health) => batch.put_if_absent(HEALTH_KEY.into(), &health)?,
            ExportLine::Session(record) => batch.put_if_absent(session_key(&record.id), &record)?,
            ExportLine::Child(child) => {
                let is_new = batch.child(&child.id)?.is_none();
                if is_new {
                    batch.put_child(&child);
                }
                is_new
            }
            ExportLine::Report(report)
                if batch.put_if_absent(report_key(&report.owner, report.seq), &report)? =>
            {
                batch.put_waking_report(&report);
                true
            }
            ExportLine::Report(_) => false,
            // Under its id this store may have another job, which the notice is not about.
            ExportLine::Notice(notice) => {
                let job = notice.job.map(|(id, _)| batch.job(id)).transpose()?;
                let is_ours =
                    job.is_none_or(|job| job.is_some_and(|job| notice.id.ends_with(&job.spec().request)));
                let is_new = is_ours && batch.put_if_absent(notice_key(&notice), &notice)?;
                if is_new {
                    batch.put_notice(&notice);
                }
                is_new
            }
        };
        Ok(if is_new { Imported::Added } else { Imported::Known })
    }

    fn add_job(&mut self, job: &mut Job, texts: &BTreeMap<TextKind, String>) -> StoreResult<Imported> {
        let (batch, id) = (&mut self.batch, job.id);
        if id > HIGHEST_ID {
            return Ok(Imported::Refused(format!("{id} is too high for later jobs to count on from")));
        }
        match batch.job(id)? {
            Some(stored) if stored.spec().request == job.spec().request => {
                // A text that the store has lost is brought back.
                let mut is_new = false;
                for (kind, text) in
                    texts.iter().filter(|(kind, it)| stored.text(**kind) == Some(&TextHead::of(it)))
                {
                    is_new |= batch.put_if_absent(text_key(id, *kind), text)?;
                }
                return Ok(if is_new { Imported::Added } else { Imported::Known });
            }
            Some(_) => {
                return Ok(Imported::Refused(format!("{id} is another job here; import into a new home")));
            }
            None => {}
        }
        let is_long = |kind: &TextKind| job.text(*kind).is_some_and(|text| !text.is_whole());
        if let Some(kind) =
            TextKind::VARIANTS.iter().copied().filter(is_long).find(|kind| !texts.contains_key(kind))
        {
            return Ok(Imported::Refused(format!("the {kind} of {id} is missing from its line")));
        }
        // The home that it came from may still run it.
        if !job.has_ended() {
            let message = "it was unfinished when it was exported; resume it if it did not finish there";
            job.give_up(Failure::new(FailureKind::Interrupted, message), FinalStatus::Retryable, self.now);
        }
        for (kind, text) in texts {
            batch.put_text(id, *kind, text);
        }
        batch.put_job(None, job);
        self.highest = self.highest.max(id);
        Ok(Imported::Added)
    }
}

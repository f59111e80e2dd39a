//! The whole store as JSON Lines: a header, one record a line, and an end mark. Indexes are rebuilt on import.
//! Environments are left out, since an imported job never runs.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    Error, Failure, FailureKind, Job, JobId, ProductId, Status, StoreError, Timestamp,
    driver::Exchange,
    job::TextKind,
    ladder::Health,
    notice::Notice,
    ports::Direction,
    quota::Reading,
    records::{
        Batch, Records,
        keys::{HEALTH_KEY, letter_key, notice_key, quota_key, session_key, tally_key, thread_key},
    },
    stats::Tally,
    supa::{child::Child, mail::Letter, session::SessionRecord},
    thread::Thread,
};

/// The version of these lines.
const FORMAT: u32 = 1;
const HIGHEST_ID: JobId = JobId(1 << 40);
/// The kinds of record, in the order in which they are written.
const PREFIXES: [&str; 10] =
    ["job/", "thread/", "history/", "inbox/", "quota/", "tally/", "health/", "child/", "session/", "mail/"];
/// A page ends after this many records, or once it has this many bytes.
const PAGE: (usize, usize) = (500, 4 << 20);

/// One line.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Line {
    Laneway { format: u32 },
    Job { record: Box<Job>, texts: BTreeMap<TextKind, String> },
    Thread { key: String, record: Thread },
    Exchange { key: String, record: Exchange },
    Notice(Notice),
    Quota { product: ProductId, reading: Reading },
    Tally(Tally),
    Health(Health),
    Child(Child),
    Session(SessionRecord),
    Letter(Letter),
    End,
}

/// A part of an export.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Page {
    /// Lines of JSON.
    pub lines: Vec<String>,
    /// Where the next page starts, if there is one.
    pub next: Option<String>,
}

/// What became of one imported line.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Imported {
    /// Its record is now in the store.
    Added,
    /// The store had it already.
    Known,
    /// It holds no record.
    Blank,
    /// It shows that the export is whole.
    End,
    /// It was left out, for this reason.
    Refused(String),
}

/// The page that follows the place `after`, or the first.
pub fn export(records: &Records, after: Option<&str>) -> Result<Page, Error> {
    let mut page = Page::default();
    let mut bytes = 0;
    if after.is_none() {
        page.lines.push(encode(&Line::Laneway { format: FORMAT })?);
    }
    for prefix in
        PREFIXES.into_iter().skip_while(|prefix| after.is_some_and(|after| !after.starts_with(prefix)))
    {
        let mut from = after.filter(|after| after.starts_with(prefix)).map(str::to_owned);
        while let Some((key, line)) = next_line(records, prefix, from.as_deref())? {
            let line = encode(&line)?;
            bytes += line.len();
            page.lines.push(line);
            if page.lines.len() >= PAGE.0 || bytes >= PAGE.1 {
                return Ok(Page { next: Some(key), ..page });
            }
            from = Some(key);
        }
    }
    page.lines.push(encode(&Line::End)?);
    Ok(page)
}

fn next_line(
    records: &Records,
    prefix: &str,
    from: Option<&str>,
) -> Result<Option<(String, Line)>, StoreError> {
    fn next<T: DeserializeOwned>(
        (records, prefix, from): (&Records, &str, Option<&str>),
        line: impl FnOnce(&str, T) -> Result<Line, StoreError>,
    ) -> Result<Option<(String, Line)>, StoreError> {
        let found = records.page(prefix, from, Direction::Forward, 1)?.pop();
        found.map(|(key, record)| line(&key[prefix.len()..], record).map(|line| (key, line))).transpose()
    }
    let place = (records, prefix, from);
    match prefix {
        "job/" => next(place, |_, job: Job| {
            let mut texts = BTreeMap::new();
            for kind in long_texts(&job) {
                texts.extend(records.text(&job, kind)?.map(|text| (kind, text)));
            }
            Ok(Line::Job { record: job.into(), texts })
        }),
        "thread/" => next(place, |key, record| Ok(Line::Thread { key: key.to_owned(), record })),
        "history/" => next(place, |key, record| Ok(Line::Exchange { key: key.to_owned(), record })),
        "inbox/" => next(place, |_, notice| Ok(Line::Notice(notice))),
        "quota/" => next(place, |key, reading| match key.parse() {
            Ok(product) => Ok(Line::Quota { product, reading }),
            Err(error) => Err(StoreError::Damaged { key: key.to_owned(), reason: format!("{error}") }),
        }),
        "tally/" => next(place, |_, tally| Ok(Line::Tally(tally))),
        "health/" => next(place, |_, health| Ok(Line::Health(health))),
        "child/" => next(place, |_, child| Ok(Line::Child(child))),
        "session/" => next(place, |_, record| Ok(Line::Session(record))),
        _ => next(place, |_, letter| Ok(Line::Letter(letter))),
    }
}

fn encode(line: &Line) -> Result<String, StoreError> {
    serde_json::to_string(line).map_err(|error| StoreError::Unavailable(error.to_string()))
}

/// Adds the records in `lines` to `batch`, and says what became of each. Nothing that the store has is
/// replaced, so an import is safe to repeat.
pub fn import(batch: &mut Batch, lines: &[String], now: Timestamp) -> Result<Vec<Imported>, StoreError> {
    let one = |line: &String| match line.trim_start_matches('\u{feff}').trim() {
        "" => Ok(Imported::Blank),
        line => match serde_json::from_str(line) {
            Ok(line) => add(batch, line, now),
            Err(error) => {
                Ok(Imported::Refused(format!("this is not a line from `laneway export` ({error})")))
            }
        },
    };
    lines.iter().map(one).collect()
}

fn add(batch: &mut Batch, line: Line, now: Timestamp) -> Result<Imported, StoreError> {
    let is_new = match line {
        Line::Laneway { format: ..=FORMAT } => return Ok(Imported::Blank),
        Line::Laneway { format } => return Err(StoreError::Newer { found: format.to_string() }),
        Line::Job { record, texts } => return add_job(batch, *record, &texts, now),
        Line::End => return Ok(Imported::End),
        // Under their ids this store may have other jobs, which a re-brief must not quote.
        Line::Thread { key, mut record } => {
            let jobs = record
                .recent
                .iter()
                .filter_map(|id| batch.job(*id).transpose())
                .collect::<Result<Vec<_>, _>>()?;
            record.recent = jobs.iter().filter(|job| Thread::key(job) == key).map(|job| job.id).collect();
            batch.put_if_absent(thread_key(&key), &record)?
        }
        Line::Exchange { key, record } => batch.put_if_absent(format!("history/{key}"), &record)?,
        Line::Quota { product, reading } => batch.put_if_absent(quota_key(&product), &reading)?,
        Line::Tally(tally) => batch.put_if_absent(tally_key(&tally), &tally)?,
        Line::Health(health) => batch.put_if_absent(HEALTH_KEY.into(), &health)?,
        Line::Session(record) => batch.put_if_absent(session_key(&record.id), &record)?,
        Line::Child(child) => batch.child(&child.id)?.is_none().then(|| batch.put_child(&child)).is_some(),
        Line::Letter(letter) if batch.put_if_absent(letter_key(&letter.owner, letter.seq), &letter)? => {
            batch.put_unread_letter(&letter);
            true
        }
        Line::Letter(_) => false,
        // Under its id this store may have another job, which the notice is not about.
        Line::Notice(notice) => {
            let job = notice.job.map(|(id, _)| batch.job(id)).transpose()?;
            let is_ours =
                job.is_none_or(|job| job.is_some_and(|job| notice.id.ends_with(&job.order.request)));
            (is_ours && batch.put_if_absent(notice_key(&notice), &notice)?)
                .then(|| batch.put_notice(&notice))
                .is_some()
        }
    };
    Ok(if is_new { Imported::Added } else { Imported::Known })
}

fn add_job(
    batch: &mut Batch,
    mut job: Job,
    texts: &BTreeMap<TextKind, String>,
    now: Timestamp,
) -> Result<Imported, StoreError> {
    let id = job.id;
    if id > HIGHEST_ID {
        return Ok(Imported::Refused(format!("{id} is too high for later jobs to count on from")));
    }
    match batch.job(id)? {
        Some(stored) if stored.order.request == job.order.request => return Ok(Imported::Known),
        Some(_) => return Ok(Imported::Refused(format!("{id} is another job here; import into a new home"))),
        None => {}
    }
    if let Some(kind) = long_texts(&job).find(|kind| !texts.contains_key(kind)) {
        return Ok(Imported::Refused(format!("the {kind} of {id} is missing from its line")));
    }
    // The home that it came from may still run it.
    if !job.has_ended() {
        let message = "it was unfinished when it was exported; resume it if it did not finish there";
        job.give_up(Failure::new(FailureKind::Interrupted, message), Status::Retryable, now);
    }
    for (kind, text) in texts {
        batch.put_text(id, *kind, text);
    }
    batch.put_job(None, &job);
    Ok(Imported::Added)
}

fn long_texts(job: &Job) -> impl Iterator<Item = TextKind> {
    TextKind::ALL.into_iter().filter(|kind| job.text(*kind).is_some_and(|text| !text.is_whole()))
}

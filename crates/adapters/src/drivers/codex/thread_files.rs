//! The files in which Codex records its threads. They hold what its protocol does not tell: readings of the
//! plan from use outside Laneway, and the writes that its sandbox blocked.

use std::{
    cmp::Reverse,
    collections::BTreeMap,
    fs::File,
    io::{Read, Seek, SeekFrom},
    path::{Path, PathBuf},
    time::Duration,
};

use laneway_core::{
    Event, Timestamp,
    model::{QuotaReading, Vars},
};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;

use super::{LOGIN_FILE, codex_home, limits::Limits};
use crate::drivers::{parse_time, vendor_sandbox};

const DAY: Duration = Duration::from_hours(24);
const FILES_PER_DAY: usize = 40;
const QUOTA_TAIL_BYTES: u64 = 512 * 1024;
const TURN_TAIL_BYTES: u64 = 4 * 1024 * 1024;
/// How long a directory's choice of files holds. Adding to a file does not show on its directory.
const LISTING_LIFE: Duration = Duration::from_secs(30);
/// A file system's clock ticks coarsely, so two changes this close can have one time.
const MTIME_GRAIN: Duration = Duration::from_millis(20);

/// What has been read of the rollouts so far, by Codex's home and by day.
static ROLLOUT_CACHE: Mutex<BTreeMap<PathBuf, BTreeMap<String, DayDirectory>>> = Mutex::new(BTreeMap::new());

#[derive(Default)]
struct DayDirectory {
    listed: Timestamp,
    files: BTreeMap<PathBuf, Rollout>,
}

#[derive(Default)]
struct Rollout {
    /// The file's length when it was last read, and the end of its last whole line.
    length: u64,
    offset: u64,
    reading: Option<QuotaReading>,
}

/// The newest reading in the last four days' files. It reads only what was added since the last call.
pub fn newest_reading(env: &Vars) -> Option<QuotaReading> {
    let (home, now) = (codex_home(env), crate::now());
    // Directories are named after the local day, which is at most one away from the day in UTC.
    let names: Vec<_> = (0..6).map(|back| (now + DAY).before(DAY * back).day().replace('-', "/")).collect();
    let mut homes = ROLLOUT_CACHE.lock();
    let days = homes.entry(home.clone()).or_default();
    days.retain(|name, _| names.contains(name));
    for name in names {
        let directory = home.join("sessions").join(&name);
        days.entry(name).or_default().list(&directory, now);
    }

    // Names begin with a time, so the files most likely to win come first.
    let mut newest: Option<QuotaReading> = None;
    for (path, file) in days.values_mut().flat_map(|day| &mut day.files).rev() {
        file.catch_up(path, newest.as_ref().map(|reading| reading.at));
        if file.reading.as_ref().map(|it| it.at) > newest.as_ref().map(|it| it.at) {
            newest.clone_from(&file.reading);
        }
    }
    // The files do not say whose they are, and those from before a sign-in may be another account's.
    let signed_in = stat(&home.join(LOGIN_FILE)).map(|(_, changed)| changed).filter(|time| *time <= now);
    newest.filter(|reading| Some(reading.at) >= signed_in)
}

impl DayDirectory {
    fn list(&mut self, directory: &Path, now: Timestamp) {
        let Some((_, changed)) = stat(directory) else { return self.files.clear() };
        if changed + MTIME_GRAIN < self.listed && now.since(self.listed) < LISTING_LIFE {
            return;
        }
        let mut paths: Vec<_> =
            crate::paths::entries(directory).filter(|it| it.extension() == Some("jsonl".as_ref())).collect();
        if paths.len() > FILES_PER_DAY {
            paths.sort_by_cached_key(|path| Reverse(stat(path).map(|(_, changed)| changed)));
            paths.truncate(FILES_PER_DAY);
        }
        let mut known = std::mem::take(&mut self.files);
        let entry = |path| known.remove_entry(&path).unwrap_or((path, Rollout::default()));
        self.files = paths.into_iter().map(entry).collect();
        self.listed = now;
    }
}

impl Rollout {
    /// Reads what was added, unless that is too old to beat a reading from `best`.
    fn catch_up(&mut self, path: &Path, best: Option<Timestamp>) {
        let Some((length, changed)) = stat(path) else { return };
        if length == self.length || best.is_some_and(|best| changed + MTIME_GRAIN < best) {
            return;
        }
        if length < self.length {
            *self = Self::default();
        }
        let (text, end) = tail(path, self.offset, QUOTA_TAIL_BYTES).unwrap_or_default();
        (self.length, self.offset) = (length, end);
        let mut candidates = text.lines().rev().filter(|line| line.contains("\"rate_limits\""));
        let reading = candidates.find_map(|line| {
            let Record { timestamp, payload } = serde_json::from_str(line).ok()?;
            let reading =
                payload.rate_limits.filter(Limits::is_complete)?.reading(parse_time(&timestamp)?)?;
            (!reading.is_from_future(crate::now())).then_some(reading)
        });
        self.reading = reading.or(self.reading.take());
    }
}

#[derive(Deserialize)]
struct Record {
    timestamp: String,
    payload: Payload,
}

#[derive(Deserialize)]
struct Payload {
    rate_limits: Option<Limits>,
    /// What a tool gave back: a string, or a list of parts.
    #[serde(default)]
    output: Value,
}

pub fn length(path: &Path) -> u64 {
    stat(path).map_or(0, |(length, _)| length)
}

/// The blocked writes and hosts that are recorded from `offset` on.
pub fn denials(path: &Path, offset: u64) -> Vec<Event> {
    let (text, _) = tail(path, offset, TURN_TAIL_BYTES).unwrap_or_default();
    let records = text.lines().filter(|line| line.contains("_call_output\""));
    let outputs = records.filter_map(|line| Some(serde_json::from_str::<Record>(line).ok()?.payload.output));
    let denials = outputs.flat_map(|output| match output {
        Value::Array(parts) => parts.iter().filter_map(|part| denial(part["text"].as_str()?)).collect(),
        other => Vec::from_iter(other.as_str().and_then(denial)),
    });
    denials.collect()
}

/// A command's result is JSON if a script ran the command, and otherwise has a header in words.
fn denial(result: &str) -> Option<Event> {
    if let Some((_, rest)) = result.split_once("Network access to ")
        && let Some((host, _)) = rest.split_once(" was blocked: ")
    {
        return Some(Event::Denied { tool: "network".into(), target: host.trim_matches(['\\', '"']).into() });
    }
    if let Ok(result) = serde_json::from_str::<Value>(result) {
        return vendor_sandbox::blocked_access(result["output"].as_str()?)
            .filter(|_| result["exit_code"] != 0);
    }
    let (header, output) = result.split_once("Output:\n")?;
    let code = header.lines().find_map(|line| line.strip_prefix("Process exited with code "))?;
    vendor_sandbox::blocked_access(output).filter(|_| code != "0")
}

fn stat(path: &Path) -> Option<(u64, Timestamp)> {
    let metadata = path.metadata().ok()?;
    Some((metadata.len(), metadata.modified().ok()?.into()))
}

/// At most the last `max` bytes from `offset` on, and where the last whole line in them ends.
fn tail(path: &Path, offset: u64, max: u64) -> Option<(String, u64)> {
    let mut file = File::open(path).ok()?;
    let start = file.seek(SeekFrom::Start(length(path).saturating_sub(max).max(offset))).ok()?;
    let mut bytes = Vec::new();
    file.take(max).read_to_end(&mut bytes).ok()?;
    let end = start + memchr::memrchr(b'\n', &bytes).map_or(0, |at| at as u64 + 1);
    Some((String::from_utf8_lossy(&bytes).into_owned(), end))
}

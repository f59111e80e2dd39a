//! Reading records, and how they are encoded.

pub mod archive;
mod batch;
mod children;
mod damage;
mod edits;
pub(crate) mod keys;
mod outbox;
mod plan_notices;
mod prune;
mod related;
mod repair;
mod search;
mod sessions;
mod status;
mod stored_threads;
mod worktree;

pub use self::{batch::Batch, edits::EditReceipt};
use itertools::Itertools;
use parking_lot::Mutex;

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    path::PathBuf,
    sync::Arc,
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use self::{damage::none_if_damaged, keys::*};
use crate::{
    Job, JobId, LaneId, ProductId, Status, StoreError,
    base::LaneAddress,
    job::TextKind,
    model::{Account, QuotaReading},
    ports::{Direction, Store},
    rules::DailyStats,
    view::Filter,
};

/// The first byte of every value. The rest is MessagePack with named fields, so fields can be added.
const VERSION: u8 = 1;
/// Sorts after every character that keys are made of.
const LAST: char = '~';
/// How many records [`Records::each`] has in memory at once.
const PAGE: usize = 64;

type Result<T> = std::result::Result<T, StoreError>;
/// A key, with its value unless that is damaged.
type RawEntry = (String, Result<Vec<u8>>);

/// Typed access to a [`Store`]. A damaged record is noted for [`Self::damage`], and then taken as absent, except
/// by the reads that say otherwise.
#[derive(Clone)]
pub struct Records {
    store: Arc<dyn Store>,
    /// What is wrong with each damaged record that has been met, by key.
    damaged: Arc<Mutex<BTreeMap<String, String>>>,
}

impl Records {
    /// Typed access to `store`.
    pub fn new(store: Arc<dyn Store>) -> Self {
        Self { store, damaged: Arc::default() }
    }

    /// An empty batch of writes.
    pub fn batch(&self) -> Batch {
        Batch::new(self.clone())
    }

    /// One of a job's texts, as [`Batch::text`] gives it.
    pub fn text(&self, job: &Job, kind: TextKind) -> Result<Option<String>> {
        self.batch().text(job, kind)
    }

    /// A job. A damaged one is an error.
    pub fn job(&self, id: JobId) -> Result<Option<Job>> {
        self.get_or_damaged(&job_key(id))
    }

    /// The job that a submission made. Damage is an error, since the submission must not make another.
    pub fn submitted(&self, request: &str) -> Result<Option<Job>> {
        self.job_named_by(&request_key(request))
    }

    /// The last job that a lane started.
    pub fn last_started(&self, lane: &LaneId) -> Result<Option<Job>> {
        none_if_damaged(self.job_named_by(&last_job_key(lane)))
    }

    /// The highest id that was ever stored.
    pub fn highest_id(&self) -> Result<JobId> {
        let newest =
            self.scan(under("job/"), Direction::Backward, 1)?.pop().and_then(|(key, _)| job_of(&key));
        Ok(newest.max(self.get(ID_FLOOR_KEY)?).unwrap_or(JobId(0)))
    }

    /// About the highest place that any inbox has given out.
    pub fn highest_sequence(&self) -> Result<u64> {
        Ok(self.get("sequence")?.unwrap_or(0))
    }

    /// The ids of the unfinished jobs, of one lane or of all, oldest first within a lane.
    pub fn live_ids(&self, lane: Option<&LaneId>) -> Result<Vec<JobId>> {
        self.all(&lane.map_or("live/".to_owned(), |lane| format!("live/{lane}/")))
    }

    /// The lanes that have unfinished jobs. Those whose last job may still have a worker come first, and
    /// then those that have waited longest.
    pub fn live_lanes(&self) -> Result<Vec<LaneAddress>> {
        let mut lanes = Vec::new();
        let mut from = None;
        while let Some(oldest) = self.iter("live/", from.as_deref(), Direction::Forward, 1).next() {
            let (key, id) = oldest?;
            let Some(job) = none_if_damaged(self.job(id))? else {
                from = Some(key);
                continue;
            };
            from = Some(format!("live/{}/{LAST}", job.queue()));
            let is_idle = self.last_started(job.queue())?.is_none_or(|job| job.running().is_none());
            lanes.push((is_idle, id, job.address()));
        }
        lanes.sort_unstable();
        Ok(lanes.into_iter().map(|(.., lane)| lane).collect())
    }

    /// The unfinished jobs, of one lane or of all.
    pub fn live(&self, lane: Option<&LaneId>) -> Result<Vec<Job>> {
        self.jobs_by_id(self.live_ids(lane)?)
    }

    /// Whether any unfinished job passes `test`. It reads jobs only until one does, and the running ones first.
    pub fn has_live(&self, test: impl Fn(&Job) -> bool) -> Result<bool> {
        let running = self.each::<IndexEntry>(&format!("status/{}/", Status::Running));
        let live = self.each::<JobId>("live/").map_ok(|(_, id)| id);
        for id in running.map_ok(|(_, entry)| entry.id).chain(live) {
            if none_if_damaged(self.job(id?))?.is_some_and(|job| !job.has_ended() && test(&job)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The jobs with these `ids`, as far as they exist.
    pub fn jobs_by_id(&self, ids: impl IntoIterator<Item = JobId>) -> Result<Vec<Job>> {
        ids.into_iter().filter_map(|id| none_if_damaged(self.job(id)).transpose()).collect()
    }

    /// The newest jobs that match, read through the narrowest index.
    pub fn jobs(&self, filter: &Filter) -> Result<Vec<Job>> {
        if filter.needs_records() { self.search(filter) } else { self.jobs_by_id(self.newest_ids(filter)?) }
    }

    /// The newest jobs whose entries in the indexes match.
    fn newest_ids(&self, filter: &Filter) -> Result<Vec<JobId>> {
        let indexes = match (filter.status, &filter.owner, &filter.lane) {
            (Some(status), ..) => vec![format!("status/{status}/")],
            (None, Some(owner), _) => vec![owner_prefix("owner", owner)],
            (None, None, Some(lane)) => vec![format!("lane/{lane}/")],
            (None, None, None) => Status::ALL.iter().map(|status| format!("status/{status}/")).collect(),
        };
        // A job that changes its status between two scans is in both.
        let mut ids = BTreeSet::new();
        for index in indexes {
            let from = filter.before.map(|id| format!("{index}{}", number(id)));
            let page = filter.limit.clamp(8, 1024);
            let newest = self.iter::<IndexEntry>(&index, from.as_deref(), Direction::Backward, page);
            for entry in newest.filter_ok(|(_, entry)| entry.matches(filter)).take(filter.limit) {
                ids.insert(entry?.1.id);
            }
        }
        Ok(ids.into_iter().rev().take(filter.limit).collect())
    }

    /// What the workers of an account have read, or else the product's reading whose account is not known.
    pub fn reading(&self, product: &ProductId, account: &Account) -> Result<Option<QuotaReading>> {
        let own = self.get(&quota_key(product, &account.payer))?;
        own.map_or_else(|| self.get(&quota_key(product, "")), |own| Ok(Some(own)))
    }

    /// The totals of every day and lane, in that order.
    pub fn stats(&self) -> Result<Vec<DailyStats>> {
        let mut merged = BTreeMap::<_, DailyStats>::new();
        for stats in self.all::<DailyStats>("tally/")? {
            match merged.get_mut(&stats_key(&stats, "")) {
                Some(known) => known.merge(stats),
                None => drop(merged.insert(stats_key(&stats, ""), stats)),
            }
        }
        Ok(merged.into_values().collect())
    }

    fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        none_if_damaged(self.get_or_damaged(key))
    }

    fn get_or_damaged<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let read = self.store.get(key).and_then(|bytes| bytes.map(|bytes| decode(key, &bytes)).transpose());
        self.note_damage(read)
    }

    /// The intact records under `prefix` after the key `from`, which are read from the store `page` at a time.
    fn iter<T: DeserializeOwned>(
        &self,
        prefix: &str,
        from: Option<&str>,
        direction: Direction,
        page: usize,
    ) -> impl Iterator<Item = Result<(String, T)>> + use<'_, T> {
        let keys = from.map_or(under(prefix), |from| after(under(prefix), from, direction));
        self.entries(keys, direction, page).flat_map(|entry| {
            let read = entry.and_then(|(key, bytes)| Ok(Some((decode(&key, &bytes?)?, key))));
            let read = none_if_damaged(self.note_damage(read)).transpose();
            read.map(|read| read.map(|(record, key)| (key, record)))
        })
    }

    /// The intact records under `prefix`, in order.
    fn each<T: DeserializeOwned>(
        &self,
        prefix: &str,
    ) -> impl Iterator<Item = Result<(String, T)>> + use<'_, T> {
        self.iter(prefix, None, Direction::Forward, PAGE)
    }

    /// The first `limit` intact records under `prefix`.
    fn first<T: DeserializeOwned>(&self, prefix: &str, limit: usize) -> Result<Vec<T>> {
        self.iter(prefix, None, Direction::Forward, limit).take(limit).map_ok(|(_, record)| record).collect()
    }

    /// Every intact record under `prefix`, from one scan.
    fn all<T: DeserializeOwned>(&self, prefix: &str) -> Result<Vec<T>> {
        self.first(prefix, usize::MAX)
    }

    /// The keys under `prefix`, those of damaged records included.
    fn keys(&self, prefix: &str) -> Result<Vec<String>> {
        self.entries(under(prefix), Direction::Forward, PAGE).map_ok(|(key, _)| key).collect()
    }

    fn entries(
        &self,
        keys: Range<String>,
        direction: Direction,
        page: usize,
    ) -> impl Iterator<Item = Result<RawEntry>> {
        let mut rest = Some(keys);
        let next_page = move || {
            let keys = rest.take()?;
            let entries = self.scan(keys.clone(), direction, page);
            let last = entries.iter().flatten().nth(page.saturating_sub(1));
            rest = last.map(|(last, _)| after(keys, last, direction));
            Some(entries)
        };
        std::iter::from_fn(next_page).flatten_ok()
    }

    fn job_named_by(&self, key: &str) -> Result<Option<Job>> {
        self.get_or_damaged(key)?.map_or(Ok(None), |id| self.job(id))
    }
}

/// An index entry: enough to filter by, without reading the job.
#[derive(Serialize, Deserialize)]
struct IndexEntry {
    id: JobId,
    lane: LaneId,
    product: ProductId,
    owner: Option<String>,
    /// The job's [`Job::related_dirs`], if the entry was written with them.
    #[serde(default, rename = "places")]
    related_dirs: Option<Vec<PathBuf>>,
}

impl IndexEntry {
    fn of(job: &Job) -> Self {
        let (spec, related_dirs) = (job.spec(), Some(job.related_dirs()));
        Self {
            id: job.id,
            lane: spec.lane.clone(),
            product: spec.executor.name(),
            owner: spec.owner.clone(),
            related_dirs,
        }
    }

    fn matches(&self, filter: &Filter) -> bool {
        filter.lane.as_ref().is_none_or(|lane| *lane == self.lane)
            && filter.product.as_ref().is_none_or(|product| *product == self.product)
            && (filter.owner.is_none() || filter.owner == self.owner)
    }
}

fn under(prefix: &str) -> Range<String> {
    prefix.to_owned()..format!("{prefix}{LAST}")
}

/// The part of `keys` that a scan in `direction` comes to after `key`.
fn after(keys: Range<String>, key: &str, direction: Direction) -> Range<String> {
    match direction {
        Direction::Forward => format!("{key}\0")..keys.end,
        Direction::Backward => keys.start..key.to_owned(),
    }
}

fn decode<T: DeserializeOwned>(key: &str, bytes: &[u8]) -> Result<T> {
    let damaged = |reason: String| StoreError::Damaged { key: key.to_owned(), reason };
    match bytes.split_first() {
        Some((&VERSION, body)) => rmp_serde::from_slice(body).map_err(|error| damaged(error.to_string())),
        Some((&version, _)) if version > VERSION => Err(StoreError::Newer { found: version.to_string() }),
        _ => Err(damaged("it has no version".into())),
    }
}

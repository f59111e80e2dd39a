//! Where each record lives in the store, and how it is encoded.
//!
//! | Key | Value |
//! |---|---|
//! | `job/<n>` | [`Job`] |
//! | `text/<n>/<kind>` | a text that is too long for its job's record |
//! | `live/<lane>/<n>`, `lane/<lane>/<n>`, `status/<status>/<n>` | indexes of jobs |
//! | `request/<id>` | the job that a submission made |
//! | `last/<lane>` | the last job that a lane started |
//! | `thread/<lane>/<hash>` | [`Thread`] |
//! | `env/<hash>` | [`Environment`] |
//! | `inbox/<owner>/<seq>` | [`Notice`] |
//! | `quota/<product>` | [`Reading`] |
//! | `tally/<day>/<lane>` | [`Tally`] |
//! | `pruned` | the highest job id when jobs were last pruned |
//! | `sequence` | about the highest place in any inbox |

pub(crate) mod supa;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde::{
    Serialize,
    de::{DeserializeOwned, IgnoredAny},
};

use crate::{
    Job, JobId, LaneId, ProductId, Status, StoreError,
    environment::Environment,
    job::{Text, TextKind},
    notice::Notice,
    ports::{Direction, Store},
    quota::Reading,
    stats::Tally,
    thread::Thread,
    view::Filter,
};

/// The first byte of every value. The rest is MessagePack with named fields, so fields can be added.
const VERSION: u8 = 1;
/// Sorts after every character that keys are made of.
const LAST: char = '~';

type Result<T> = std::result::Result<T, StoreError>;

/// Typed access to a [`Store`].
#[derive(Clone)]
pub struct Records(Arc<dyn Store>);

/// Writes that are committed together. Its own reads see them already.
pub struct Batch {
    records: Records,
    writes: BTreeMap<String, Option<Vec<u8>>>,
    error: Option<StoreError>,
}

impl Records {
    /// Typed access to `store`.
    pub fn new(store: Arc<dyn Store>) -> Self {
        Self(store)
    }

    /// An empty batch of writes.
    pub fn batch(&self) -> Batch {
        Batch { records: self.clone(), writes: BTreeMap::new(), error: None }
    }

    /// One of a job's texts, whole.
    pub fn text(&self, job: &Job, kind: TextKind) -> Result<Option<String>> {
        self.batch().text(job, kind)
    }

    /// A job.
    pub fn job(&self, id: JobId) -> Result<Option<Job>> {
        self.get(&job_key(id))
    }

    /// The job that a submission made.
    pub fn submitted(&self, request: &str) -> Result<Option<Job>> {
        self.job_named_by(&format!("request/{request}"))
    }

    /// The last job that a lane started.
    pub fn last_started(&self, lane: &LaneId) -> Result<Option<Job>> {
        self.job_named_by(&format!("last/{lane}"))
    }

    /// The highest id that was ever stored.
    pub fn highest_id(&self) -> Result<JobId> {
        let newest = self.page::<Job>("job/", None, Direction::Backward, 1)?.pop().map(|(_, job)| job.id);
        Ok(newest.max(self.get("pruned")?).unwrap_or(JobId(0)))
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
    pub fn live_lanes(&self) -> Result<Vec<LaneId>> {
        let mut lanes = Vec::new();
        let mut from = None;
        while let Some((_, id)) = self.page::<JobId>("live/", from.as_deref(), Direction::Forward, 1)?.pop() {
            let Some(Job { order, .. }) = self.job(id)? else { break };
            from = Some(format!("live/{}/{LAST}", order.lane));
            let is_idle = self.last_started(&order.lane)?.is_none_or(|job| job.running().is_none());
            lanes.push((is_idle, id, order.lane));
        }
        lanes.sort_unstable();
        Ok(lanes.into_iter().map(|(.., lane)| lane).collect())
    }

    /// The unfinished jobs, of one lane or of all.
    pub fn live(&self, lane: Option<&LaneId>) -> Result<Vec<Job>> {
        self.jobs_by_id(self.live_ids(lane)?)
    }

    /// Those of `ids` that exist.
    pub fn jobs_by_id(&self, ids: impl IntoIterator<Item = JobId>) -> Result<Vec<Job>> {
        ids.into_iter().filter_map(|id| self.job(id).transpose()).collect()
    }

    /// The newest jobs that match, read through the narrowest index.
    pub fn jobs(&self, filter: &Filter) -> Result<Vec<Job>> {
        let indexes = match (filter.status, &filter.lane) {
            (Some(status), _) => vec![format!("status/{status}/")],
            (None, Some(lane)) => vec![format!("lane/{lane}/")],
            (None, None) => Status::ALL.map(|status| format!("status/{status}/")).into(),
        };
        let mut ids = Vec::new();
        for index in indexes {
            let mut from = filter.before.map(|id| format!("{index}{}", number(id)));
            let enough = ids.len().saturating_add(filter.limit);
            while ids.len() < enough {
                let size = filter.limit.clamp(32, 1024);
                let page = self.page::<Listing>(&index, from.as_deref(), Direction::Backward, size)?;
                ids.extend(
                    page.iter().filter(|(_, listing)| listing.matches(filter)).map(|(_, listing)| listing.id),
                );
                match page.into_iter().nth(size - 1) {
                    Some((last, _)) => from = Some(last),
                    None => break,
                }
            }
        }
        ids.sort_unstable_by(|a, b| b.cmp(a));
        // A job that changed its status between two scans is in both.
        ids.dedup();
        self.jobs_by_id(ids.into_iter().take(filter.limit))
    }

    /// The oldest notice in a session's inbox.
    pub fn first_notice(&self, owner: &str) -> Result<Option<Notice>> {
        Ok(self.page(&inbox_key(owner), None, Direction::Forward, 1)?.pop().map(|(_, notice)| notice))
    }

    /// The last reading that a product's workers gave.
    pub fn reading(&self, product: &ProductId) -> Result<Option<Reading>> {
        self.get(&quota_key(product))
    }

    /// Every tally, by day and then lane.
    pub fn tallies(&self) -> Result<Vec<Tally>> {
        self.all("tally/")
    }

    fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        self.0.get(key)?.map(|bytes| decode(key, &bytes)).transpose()
    }

    /// Up to `limit` records under `prefix`, starting after the key `from`.
    pub(crate) fn page<T: DeserializeOwned>(
        &self,
        prefix: &str,
        from: Option<&str>,
        direction: Direction,
        limit: usize,
    ) -> Result<Vec<(String, T)>> {
        let (start, end) = match (from, direction) {
            (Some(from), Direction::Forward) => (format!("{from}\0"), format!("{prefix}{LAST}")),
            (Some(from), Direction::Backward) => (prefix.to_owned(), from.to_owned()),
            (None, _) => (prefix.to_owned(), format!("{prefix}{LAST}")),
        };
        let entries = self.0.scan(start.as_str()..end.as_str(), direction, limit)?;
        entries.into_iter().map(|(key, bytes)| decode(&key, &bytes).map(|value| (key, value))).collect()
    }

    fn all<T: DeserializeOwned>(&self, prefix: &str) -> Result<Vec<T>> {
        Ok(self
            .page(prefix, None, Direction::Forward, usize::MAX)?
            .into_iter()
            .map(|(_, value)| value)
            .collect())
    }

    fn job_named_by(&self, key: &str) -> Result<Option<Job>> {
        self.get(key)?.map_or(Ok(None), |id| self.job(id))
    }
}

impl Batch {
    /// Returns once all of it is on disk.
    pub async fn commit(self) -> Result<()> {
        match self.error {
            Some(error) => Err(error),
            None if self.writes.is_empty() => Ok(()),
            None => self.records.0.commit(self.writes.into_iter().collect()).await,
        }
    }

    /// One of a job's texts, whole.
    pub fn text(&self, job: &Job, kind: TextKind) -> Result<Option<String>> {
        match job.text(kind) {
            Some(text) if !text.is_whole() => self.require(text_key(job.id, kind)).map(Some),
            text => Ok(text.map(|text| text.start.clone())),
        }
    }

    /// The thread that belongs to a job's lane, directory and model.
    pub fn thread(&self, job: &Job) -> Result<Thread> {
        Ok(self.get(&thread_key(&Thread::key(job)))?.unwrap_or_default())
    }

    /// The environment that a job was submitted with.
    pub fn environment(&self, job: &Job) -> Result<Environment> {
        self.require(environment_key(&job.order.environment))
    }

    /// Counts a job that has ended. Only its lane may do this, since it reads and then writes.
    pub fn tally(&mut self, job: &Job) -> Result<()> {
        let empty = Tally::for_job(job);
        let key = tally_key(&empty);
        let mut tally = self.get(&key)?.unwrap_or(empty);
        tally.add(job);
        self.put(key, &tally);
        Ok(())
    }

    /// Stores a job and keeps its indexes right. `was` is its stored status, if it is stored.
    pub fn put_job(&mut self, was: Option<Status>, job: &Job) {
        let [live, lane, status, request] = index_keys(job);
        if was.is_none() {
            self.put(request, &job.id);
            self.put(live.clone(), &job.id);
        }
        // A routed job changes its product as it goes.
        if was.is_none() || job.routing.is_some() {
            self.put(lane, &Listing::of(job));
        }
        if was != Some(job.status()) || job.routing.is_some() {
            was.into_iter().for_each(|was| self.remove(status_key(was, job.id)));
            self.put(status, &Listing::of(job));
            if job.running().is_some() {
                self.put(format!("last/{}", job.order.lane), &job.id);
            }
        }
        if job.has_ended() {
            self.remove(live);
        }
        self.put(job_key(job.id), job);
    }

    /// Forgets a job that has ended. No id up to `highest` will be given out again.
    pub fn remove_job(&mut self, job: &Job, highest: JobId) {
        let texts = TextKind::ALL.map(|kind| text_key(job.id, kind));
        index_keys(job).into_iter().chain(texts).chain([job_key(job.id)]).for_each(|key| self.remove(key));
        self.put("pruned".into(), &highest);
    }

    /// Stores whatever of a text does not fit a job's record, and gives what does.
    pub fn put_text(&mut self, job: JobId, kind: TextKind, whole: &str) -> Text {
        let text = Text::of(whole);
        if !text.is_whole() {
            self.put(text_key(job, kind), &whole);
        }
        text
    }

    /// Stores the thread that belongs to a job's lane, directory and model.
    pub fn put_thread(&mut self, job: &Job, thread: &Thread) {
        self.put(thread_key(&Thread::key(job)), thread);
    }

    /// Stores an environment under its fingerprint, once.
    pub fn put_environment(&mut self, fingerprint: &str, environment: &Environment) -> Result<()> {
        self.put_if_absent(environment_key(fingerprint), environment).map(drop)
    }

    /// Forgets the environments that no unfinished job has.
    pub fn remove_unused_environments(&mut self) -> Result<()> {
        let live = self.records.live(None)?;
        let routed =
            live.iter().flat_map(|job| &job.routing).flat_map(|routing| routing.environments.values());
        let used: BTreeSet<_> = live
            .iter()
            .map(|job| &job.order.environment)
            .chain(routed)
            .map(|name| environment_key(name))
            .collect();
        let stored = self.records.page::<IgnoredAny>("env/", None, Direction::Forward, usize::MAX)?;
        stored.into_iter().filter(|(key, _)| !used.contains(key)).for_each(|(key, _)| self.remove(key));
        Ok(())
    }

    /// Adds a notice to its owner's inbox.
    pub fn put_notice(&mut self, notice: &Notice) {
        self.put(notice_key(notice), notice);
        self.note_sequence(notice.seq);
    }

    /// Takes it out again.
    pub fn remove_notice(&mut self, notice: &Notice) {
        self.remove(notice_key(notice));
    }

    /// Stores a product's reading.
    pub fn put_reading(&mut self, product: &ProductId, reading: &Reading) {
        self.put(quota_key(product), reading);
    }

    fn note_sequence(&mut self, seq: u64) {
        if self.get::<u64>("sequence").is_ok_and(|highest| highest < Some(seq)) {
            self.put("sequence".into(), &seq);
        }
    }

    pub(crate) fn job(&self, id: JobId) -> Result<Option<Job>> {
        self.get(&job_key(id))
    }

    /// Says whether it was absent.
    pub(crate) fn put_if_absent(&mut self, key: String, value: &impl Serialize) -> Result<bool> {
        let is_absent = !self.writes.contains_key(&key) && self.records.0.get(&key)?.is_none();
        if is_absent {
            self.put(key, value);
        }
        Ok(is_absent)
    }

    fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        match self.writes.get(key) {
            Some(pending) => pending.as_ref().map(|bytes| decode(key, bytes)).transpose(),
            None => self.records.get(key),
        }
    }

    fn require<T: DeserializeOwned>(&self, key: String) -> Result<T> {
        self.get(&key)?.ok_or(StoreError::Damaged { key, reason: "it is missing".into() })
    }

    fn put(&mut self, key: String, value: &impl Serialize) {
        let mut bytes = vec![VERSION];
        match rmp_serde::encode::write_named(&mut bytes, value) {
            Ok(()) => drop(self.writes.insert(key, Some(bytes))),
            Err(error) => {
                self.error = Some(StoreError::Unavailable(format!("cannot encode `{key}`: {error}")))
            }
        }
    }

    fn remove(&mut self, key: String) {
        self.writes.insert(key, None);
    }
}

/// An index entry: enough to filter by, without reading the job.
#[derive(Serialize, serde::Deserialize)]
struct Listing {
    id: JobId,
    lane: LaneId,
    product: ProductId,
}

impl Listing {
    fn of(job: &Job) -> Self {
        Self { id: job.id, lane: job.order.lane.clone(), product: job.order.product.clone() }
    }

    fn matches(&self, filter: &Filter) -> bool {
        filter.lane.as_ref().is_none_or(|lane| *lane == self.lane)
            && filter.product.as_ref().is_none_or(|product| *product == self.product)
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

/// Of a fixed width, so that keys sort as the ids do.
fn number(id: JobId) -> String {
    format!("{:016}", id.0)
}

fn job_key(id: JobId) -> String {
    format!("job/{}", number(id))
}

fn text_key(id: JobId, kind: TextKind) -> String {
    format!("text/{}/{kind}", number(id))
}

fn status_key(status: Status, id: JobId) -> String {
    format!("status/{status}/{}", number(id))
}

fn index_keys(job: &Job) -> [String; 4] {
    let (lane, n) = (&job.order.lane, number(job.id));
    let request = format!("request/{}", job.order.request);
    [format!("live/{lane}/{n}"), format!("lane/{lane}/{n}"), status_key(job.status(), job.id), request]
}

pub(crate) fn thread_key(key: &str) -> String {
    format!("thread/{key}")
}

pub(crate) fn tally_key(tally: &Tally) -> String {
    format!("tally/{}/{}", tally.day, tally.lane)
}

fn environment_key(fingerprint: &str) -> String {
    format!("env/{fingerprint}")
}

pub(crate) fn quota_key(product: &ProductId) -> String {
    format!("quota/{product}")
}

fn inbox_key(owner: &str) -> String {
    supa::owned("inbox", owner)
}

pub(crate) fn notice_key(notice: &Notice) -> String {
    format!("{}{:020}", inbox_key(&notice.owner), notice.seq)
}

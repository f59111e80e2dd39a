//! Reading records, and how they are encoded.

mod batch;
mod edits;
mod history;
pub(crate) mod keys;
mod sessions;
mod supa;
mod worktree;

use std::{path::PathBuf, sync::Arc};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use self::keys::*;
pub use self::{batch::Batch, edits::EditReceipt};
use crate::{
    Job, JobId, LaneId, ProductId, Status, StoreError,
    job::TextKind,
    ports::{Direction, Store},
    quota::Reading,
    stats::Tally,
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

impl Records {
    /// Typed access to `store`.
    pub fn new(store: Arc<dyn Store>) -> Self {
        Self(store)
    }

    /// An empty batch of writes.
    pub fn batch(&self) -> Batch {
        Batch::new(self.clone())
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
        self.job_named_by(&request_key(request))
    }

    /// The last job that a lane started.
    pub fn last_started(&self, lane: &LaneId) -> Result<Option<Job>> {
        self.job_named_by(&last_key(lane))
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
        let indexes = match (filter.status, &filter.owner, &filter.lane) {
            (Some(status), ..) => vec![format!("status/{status}/")],
            (None, Some(owner), _) => vec![owned("owner", owner)],
            (None, None, Some(lane)) => vec![format!("lane/{lane}/")],
            (None, None, None) => Status::ALL.map(|status| format!("status/{status}/")).into(),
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

/// An index entry: enough to filter by, without reading the job.
#[derive(Serialize, Deserialize)]
struct Listing {
    id: JobId,
    lane: LaneId,
    product: ProductId,
    #[serde(default)]
    owner: Option<String>,
    /// The job's [`Job::places`], if the entry was written with them.
    #[serde(default)]
    places: Option<Vec<PathBuf>>,
}

impl Listing {
    fn of(job: &Job) -> Self {
        let order = &job.order;
        Self {
            id: job.id,
            lane: order.lane.clone(),
            product: order.product.clone(),
            owner: order.owner.clone(),
            places: Some(job.places()),
        }
    }

    fn matches(&self, filter: &Filter) -> bool {
        filter.lane.as_ref().is_none_or(|lane| *lane == self.lane)
            && filter.product.as_ref().is_none_or(|product| *product == self.product)
            && (filter.owner.is_none() || filter.owner == self.owner)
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

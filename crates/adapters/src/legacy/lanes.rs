//! The lanes as `dsh-external-workers` saw them: those of its config, overlaid with the records in its store.

use std::path::{Path, PathBuf};

use laneway_core::{
    LaneId, ProductId,
    records::archive::LegacyData,
    rules::{Thread, thread::RECENT_JOBS},
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    ImportPlan,
    jobs::JobSummary,
    read::{Object, non_blank},
    workers::OldConfig,
};
use crate::paths;

const SETTING_KEYS: [&str; 4] = ["role", "model", "effort", "speed"];

pub(super) struct OldLanes {
    /// The lanes, in the plugin's order.
    all: Vec<Lane>,
    /// Whether a config could not be read, so that there may be more.
    pub is_partial: bool,
}

struct Lane {
    id: LaneId,
    product: ProductId,
    /// The config that declares it.
    file: Option<PathBuf>,
    /// The values of [`SETTING_KEYS`].
    settings: [Option<String>; 4],
    stored: Option<StoredLane>,
}

#[derive(Deserialize)]
struct Entry {
    id: LaneId,
    worker: ProductId,
    role: Option<String>,
    model: Option<String>,
    effort: Option<String>,
    speed: Option<String>,
    #[serde(flatten)]
    unknown: Object,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct StoredLane {
    worker: ProductId,
    cwd: PathBuf,
    session_id: Option<String>,
    role: Option<String>,
    model: Option<String>,
    effort: Option<String>,
    speed: Option<String>,
}

impl OldLanes {
    /// The lane of a job that names `lane`. One from before lanes existed names its product.
    pub fn lane_of(&self, lane: Option<LaneId>, product: &ProductId) -> LaneId {
        let named = lane.unwrap_or_else(|| product.lane());
        let is_gone = named == product.lane() && self.all.iter().all(|lane| lane.id != named);
        let successor = self.all.iter().find(|lane| is_gone && lane.product == *product);
        successor.map_or(named, |lane| lane.id.clone())
    }

    pub fn directories(&self) -> impl Iterator<Item = PathBuf> {
        self.all.iter().filter_map(|lane| Some(lane.stored.as_ref()?.cwd.clone()))
    }
}

impl Lane {
    fn bare(id: LaneId, product: ProductId) -> Self {
        Self { id, product, file: None, settings: Default::default(), stored: None }
    }
}

impl ImportPlan<'_> {
    pub(super) fn read_lanes(&mut self, store: &Path, declared: &OldConfig, records: Object) -> OldLanes {
        let mut lanes: Vec<Lane> = Vec::new();
        for (file, entry) in &declared.lanes {
            let name = format!("lane {}", entry.get("id").unwrap_or(&Value::Null));
            let Some(entry) = self.record::<Entry>(file, &name, entry.clone().into()) else { continue };
            for key in entry.unknown.keys().filter(|key| !key.starts_with('_')) {
                self.problem(file, format!("{name}: `{key}` is not a setting of a lane, so it was left out"));
            }
            let settings = [&entry.role, &entry.model, &entry.effort, &entry.speed].map(non_blank);
            let Entry { id, worker, .. } = entry;
            match lanes.iter().find(|lane| lane.id == id) {
                Some(first) if (&first.product, &first.settings) == (&worker, &settings) => {}
                Some(_) => self.note(file, format!("{name} is declared twice; the first counts")),
                None => lanes.push(Lane { file: Some(file.clone()), settings, ..Lane::bare(id, worker) }),
            }
        }
        if lanes.is_empty() {
            let products = ["claude", "gpt"].into_iter().chain(declared.recipes.iter().map(String::as_str));
            lanes.extend(products.flat_map(str::parse).map(|id: ProductId| Lane::bare(id.lane(), id)));
        }

        let read = |(key, record): (String, Value)| {
            let name = format!("lane {key}");
            let id = self.record::<LaneId>(store, &name, key.into())?;
            Some((id, self.record::<StoredLane>(store, &name, record)?))
        };
        let mut records: Vec<_> = records.into_iter().filter_map(read).collect();
        // A record from before lanes existed is adopted only by a lane that has none of its own.
        records.sort_by_key(|(id, stored)| *id == stored.worker.lane());
        for (id, stored) in records {
            let own = lanes.iter().position(|lane| lane.id == id);
            let first = lanes.iter_mut().find(|lane| lane.product == stored.worker);
            let is_old = own.is_none() && id == stored.worker.lane();
            if let Some(successor) = first.filter(|first| is_old && first.stored.is_none()) {
                successor.stored = Some(stored);
                continue;
            }
            let lane = match own {
                Some(index) => &mut lanes[index],
                None => lanes.push_mut(Lane::bare(id, stored.worker.clone())),
            };
            let newer = [&stored.role, &stored.model, &stored.effort, &stored.speed].map(non_blank);
            lane.settings.iter_mut().zip(newer).for_each(|(value, newer)| *value = newer.or(value.take()));
            // A thread belongs to the product that began it.
            lane.stored = Some(stored).filter(|stored| stored.worker == lane.product);
        }
        OldLanes { all: lanes, is_partial: declared.is_partial }
    }

    /// Offers the config the lanes, and the store their threads.
    pub(super) fn offer_lanes(&mut self, store: &Path, old_lanes: &OldLanes, jobs: &[JobSummary]) {
        for lane in &old_lanes.all {
            let mut entry = json!({ "id": lane.id, "worker": lane.product });
            for (key, value) in SETTING_KEYS.iter().zip(&lane.settings).filter(|(_, value)| value.is_some()) {
                entry[key] = json!(value);
            }
            let root = paths::expand(&self.draft.config().workspace_root, self.options.env);
            let own = real_path(&self.options.home.path().join(root).join(lane.id.as_str()));
            let kept = lane.stored.as_ref().filter(|stored| stored.cwd.is_absolute() && stored.cwd.is_dir());
            let cwd = kept.map_or(own.clone(), |stored| real_path(&stored.cwd));
            if cwd != own {
                entry["cwd"] = cwd.to_string_lossy().into();
            }
            if let Some(session) = lane.stored.as_ref().and_then(|stored| non_blank(&stored.session_id)) {
                let is_in_thread =
                    |job: &&JobSummary| job.lane == lane.id && job.session.as_ref() == Some(&session);
                let mut jobs: Vec<_> =
                    jobs.iter().filter(is_in_thread).map(|job| job.legacy_id.clone()).collect();
                jobs.drain(..jobs.len().saturating_sub(RECENT_JOBS));
                self.add_thread(Thread::key_of(&lane.id, &lane.product, &cwd, None), session, jobs);
            }
            // A product that has no declared lane gets this one by default.
            let is_default = lane.file.is_none()
                && entry == json!({ "id": lane.product, "worker": lane.product })
                && old_lanes.all.iter().all(|other| other.id == lane.id || other.product != lane.product)
                && (lane.stored.is_none() || self.draft.config().lane(&lane.id).is_some());
            if !is_default {
                self.offer_item(lane.file.as_deref().unwrap_or(store), &["lanes"], None, &entry);
            }
        }
        for lane in std::mem::take(&mut self.options.lanes_in_use) {
            if self.draft.config().lane(&lane.id).is_none() {
                self.offer_item(store, &["lanes"], None, &json!({ "id": lane.id, "worker": lane.product }));
            }
        }
    }

    pub(super) fn add_thread(&mut self, key: String, session: String, jobs: Vec<String>) {
        let record = LegacyData::Thread { key: key.clone(), session: session.clone(), jobs };
        self.add_record(&["thread", &key, &session], record);
    }
}

/// The path without links that a directory has, or will have once it is made.
pub(super) fn real_path(path: &Path) -> PathBuf {
    paths::resolve(path).unwrap_or_else(|| path.to_owned())
}

//! What a host's web page shows. No view grows with the store or with a log.
//!
//! A page never polls. It names a [`View`] and the stamp of what it shows, and is answered once that is stale. What a
//! person does on the page is one of core's operations.

use std::{path::PathBuf, time::Duration};

use laneway_actors::Supervisor;
use laneway_core::{
    JobId, LaneId, ProductId, Result, Status, Timestamp,
    api::*,
    base::{
        Caller, Session,
        id::fingerprint,
        text::{clip, clip_middle, one_line},
    },
    model::{Origin, QuotaReading, Verdict, changes},
    view::{Filter, JobView, TierView},
};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::time::{sleep, timeout};

use crate::{protocol::LadderContext, server::json};

/// A burst of commits within this time makes one update.
const DEBOUNCE: Duration = Duration::from_millis(40);
/// How often a view is looked at for changes that nothing announces: the clock's, and those of other
/// processes' files. Keepers write the logs, so a running job's is looked at more often.
const VIEW_POLL: Duration = Duration::from_secs(1);
const RUNNING_LOG_POLL: Duration = Duration::from_millis(60);
/// The most jobs or children in one view.
const MAX_ROWS: usize = 200;
const SESSION_JOBS: usize = 12;
const REPORT_BYTES: usize = 2 << 10;
/// The most of a task, an answer or a diff. A browser would stall on megabytes.
const TEXT_BYTES: usize = 128 << 10;

methods! {
    /// Gives a view, once its stamp is another than `seen`.
    "page.watch" Watch { view: View, seen: Option<String> } -> ViewUpdate;
    /// Gives as much of a job's diff as a page can show, without the contents of binary files.
    "page.diff" ReadableDiff { job: JobId } -> String;
}

/// Something to keep up to date.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum View {
    /// A `SessionJobs`.
    Session { caller: Session },
    /// The `LaneView`s.
    Lanes,
    /// A `JobPage`.
    Jobs { filter: Filter },
    /// A `JobView`, with as much of its texts as a page can show.
    Job { job: JobId },
    /// The newest `LogPage` of a job's log. It starts where the last one ended, unless too much has come since.
    Log { job: JobId },
    /// A session's `ChildCards`.
    Children { session: String },
    /// The `TimelineEntry`s of the newest jobs.
    Timeline,
    /// The `ConfigView`.
    Setup,
    /// A `LadderView`.
    Ladder { place: LadderContext },
}

/// A view as it is now.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ViewUpdate {
    /// What to send as `seen` next.
    stamp: String,
    /// The view, or null if there is an error.
    #[cfg_attr(test, ts(type = "unknown"))]
    value: Option<Box<RawValue>>,
    /// Why the view cannot be shown for now.
    error: Option<String>,
}

/// Some jobs, newest first.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct JobPage {
    /// The jobs, with long texts shortened.
    jobs: Vec<JobView>,
    /// Whether older ones match too.
    more: bool,
}

/// When a job ran.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct TimelineEntry {
    id: JobId,
    lane: LaneId,
    /// The lane's name for people, if it is a child.
    label: Option<String>,
    status: Status,
    verdict: Verdict,
    blockers: Option<String>,
    task: String,
    start: Timestamp,
    end: Option<Timestamp>,
}

/// The config, and the products in it.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct ConfigView {
    config_path: PathBuf,
    /// Where lanes have their directories.
    workspace_root: String,
    /// The quota gate's threshold, unless it is switched off.
    warn_at_percent: Option<f64>,
    products: Vec<ProductCard>,
    /// The plans of the products that have given numbers.
    plans: Vec<QuotaCard>,
}

/// A product.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ProductCard {
    id: ProductId,
    label: String,
    enabled: bool,
}

/// A product's plan, as last read.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct QuotaCard {
    product: ProductId,
    /// The lane, if that has an account of its own.
    lane: Option<LaneId>,
    /// The reading, less the windows that have expired.
    reading: QuotaReading,
}

/// The ladder of a place.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct LadderView {
    /// The tiers, strongest first.
    tiers: Vec<TierView>,
    #[serde(flatten)]
    source: LadderSource,
}

/// The requests of a page.
pub(crate) struct Page<'a> {
    pub supervisor: &'a Supervisor,
    pub origin: &'a Origin,
}

impl Page<'_> {
    /// The origin of the page's requests about `place`.
    pub fn origin_at(&self, place: Option<&LadderContext>) -> Result<Origin> {
        let caller = Caller::Page { session: place.and_then(|place| place.session.clone()) };
        let origin = Origin { caller, ..self.origin.clone() };
        let Some(LadderContext { directory, .. }) = place else { return Ok(origin) };
        self.supervisor.origin_in(&origin, directory.as_deref())
    }

    pub async fn diff(&self, ReadableDiff { job }: ReadableDiff) -> Result<String> {
        let patch = self.supervisor.call(self.origin, Diff { job }).await?;
        Ok(clip_middle(&changes::without_binaries(&patch), TEXT_BYTES).into_owned())
    }

    /// Waits until `view` is no longer as `seen`. An error is a state like any other, since it can pass.
    pub async fn watch(&self, Watch { view, seen }: Watch) -> ViewUpdate {
        let mut changes = self.supervisor.changes();
        loop {
            if seen.is_some() {
                sleep(DEBOUNCE).await;
            }
            changes.mark_unchanged();
            let update = self.read_view(view.clone(), seen.as_deref()).await.unwrap_or_else(|error| {
                let error = error.to_string();
                ViewUpdate { stamp: fingerprint([error.as_str()]), value: None, error: Some(error) }
            });
            if seen.as_ref() != Some(&update.stamp) {
                return update;
            }
            let summary = |job| self.supervisor.query(self.origin, GetJobSummary { job });
            let is_running = |job| summary(job).is_ok_and(|job| job.status == Status::Running);
            let is_streaming = matches!(view, View::Log { job } if is_running(job));
            let _ = timeout(if is_streaming { RUNNING_LOG_POLL } else { VIEW_POLL }, changes.changed()).await;
        }
    }

    async fn read_view(&self, view: View, seen: Option<&str>) -> Result<ViewUpdate> {
        let Self { supervisor, origin } = *self;
        let mut stamp = None;
        let value = match view {
            View::Session { caller: session } => {
                json(supervisor.call(origin, GetSessionJobs { session, limit: SESSION_JOBS }).await?)
            }
            View::Lanes => json(supervisor.call(origin, ListLanes {}).await?),
            View::Jobs { filter } => {
                let limit = filter.limit.min(MAX_ROWS);
                let mut jobs = supervisor.query(origin, ListJobs(Filter { limit: limit + 1, ..filter }))?;
                let more = jobs.drain(limit.min(jobs.len())..).len() > 0;
                json(JobPage { jobs, more })
            }
            View::Job { job } => {
                // The whole texts are read only once the record has changed.
                let summary = json(supervisor.query(origin, GetJobSummary { job })?)?;
                let is_seen = seen == Some(stamp.insert(fingerprint([summary.get()])));
                if is_seen { Ok(summary) } else { json(self.job(job)?) }
            }
            View::Log { job } => {
                let start = seen.and_then(|seen| serde_json::from_str(seen).ok()).unwrap_or_default();
                let page = supervisor.query(origin, ReadLogBack { job, start, end: None })?;
                stamp = Some(json(page.end)?.to_string());
                json(page)
            }
            View::Children { session } => {
                let mut cards = supervisor.call(origin, GetChildCards { session, limit: MAX_ROWS }).await?;
                for report in cards.children.iter_mut().flat_map(|card| &mut card.reports) {
                    report.text = clip(&report.text, REPORT_BYTES).into_owned();
                }
                json(cards)
            }
            View::Timeline => json(self.timeline().await?),
            View::Setup => json(self.setup()?),
            View::Ladder { place } => {
                let origin = self.origin_at(Some(&place))?;
                let tiers = supervisor.call(&origin, ListTiers {}).await?;
                json(LadderView { tiers, source: supervisor.call(&origin, GetLadderSource {}).await? })
            }
        }?;
        let stamp = stamp.unwrap_or_else(|| fingerprint([value.get()]));
        Ok(ViewUpdate { stamp, value: Some(value), error: None })
    }

    fn job(&self, job: JobId) -> Result<JobView> {
        let mut job = self.supervisor.query(self.origin, GetStoredJob { job })?;
        let findings = job.review.as_mut().map(|review| &mut review.findings);
        for text in [&mut job.task].into_iter().chain(&mut job.result_text).chain(findings) {
            job.shortened |= text.len() > TEXT_BYTES;
            *text = clip_middle(text, TEXT_BYTES).into_owned();
        }
        Ok(job)
    }

    async fn timeline(&self) -> Result<Vec<TimelineEntry>> {
        let mut spans = Vec::new();
        let newest = ListJobs(Filter { limit: MAX_ROWS, ..Filter::default() });
        for job in self.supervisor.query(self.origin, newest)? {
            let JobView { id, lane, status, verdict, started_at, finished_at: end, .. } = job;
            let Some(start) = started_at else { continue };
            let label = self.supervisor.call(self.origin, GetChildLabel { lane: lane.clone() }).await?;
            let (task, blockers) = (one_line(&job.task, 120), job.blockers.map(|text| one_line(&text, 120)));
            spans.push(TimelineEntry { id, lane, label, status, verdict, blockers, task, start, end });
        }
        Ok(spans)
    }

    fn setup(&self) -> Result<ConfigView> {
        let config = self.supervisor.config()?;
        let products = config.products.iter().map(|product| ProductCard {
            id: product.id.clone(),
            label: product.label.clone(),
            enabled: product.enabled,
        });
        let plans = self.supervisor.query(self.origin, GetQuota {})?.into_iter().filter_map(|plan| {
            Some(QuotaCard { product: plan.product, lane: plan.lane, reading: plan.reading? })
        });
        Ok(ConfigView {
            config_path: config.path.clone(),
            workspace_root: config.workspace_root.clone(),
            warn_at_percent: config.hold_at_percent,
            products: products.collect(),
            plans: plans.collect(),
        })
    }
}

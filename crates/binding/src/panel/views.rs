//! What the page shows. No view grows with the store or with a log.

use std::{path::PathBuf, sync::Arc, time::Duration};

use laneway_core::{
    Error, JobId, LaneId, ProductId, Status, Timestamp,
    base::{
        id::fingerprint,
        text::{clip, clip_middle, one_line},
    },
    model::{check::Verdict, quota::QuotaReading, report::ChildReport},
    ports::Cursor,
    view::{Filter, JobView, TierView},
};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::time::{sleep, timeout};

use super::{LadderPlace, Panel, TEXT_BYTES};
use crate::{
    host::{Caller, Role, Scope},
    server::{Answer, json},
};

/// A burst of commits within this time makes one update.
const SETTLE: Duration = Duration::from_millis(40);
/// How often a view is looked at for changes that nothing announces: the clock's, and those of other
/// processes' files. Keepers write the logs, so a running job's is looked at more often.
const LOOK_AGAIN: Duration = Duration::from_secs(1);
const LOOK_AT_LOG: Duration = Duration::from_millis(60);
/// The most jobs or children in one view.
const MOST: usize = 200;
const SESSION_JOBS: usize = 12;
const REPORT_BYTES: usize = 2 << 10;

/// Something to keep up to date.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "camelCase")]
#[expect(missing_docs, reason = "each variant's comment covers its fields")]
pub enum View {
    /// A `SessionView`.
    Session { caller: Caller },
    /// The `LaneView`s.
    Lanes,
    /// A `JobPage`.
    Jobs {
        #[cfg_attr(test, ts(type = "Partial<Filter>"))]
        filter: Filter,
    },
    /// A `JobView`, with as much of its texts as a page can show.
    Job { job: JobId },
    /// The newest `LogPage` of a job's log. It starts where the last one ended, unless too much has come since.
    Log { job: JobId },
    /// A session's `Children`.
    Children { session: String },
    /// The `Span`s of the newest jobs.
    Timeline,
    /// The `Setup`.
    Setup,
    /// A `LadderView`.
    Ladder { place: LadderPlace },
}

/// A view as it is now.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Update {
    /// What to send as `seen` next.
    pub stamp: String,
    /// The view, or null if there is an error.
    #[cfg_attr(test, ts(type = "unknown"))]
    pub value: Option<Box<RawValue>>,
    /// Why it cannot be shown for now.
    pub error: Option<String>,
}

/// What is shown around a session's own conversation.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct SessionView {
    /// What the session is to the ladder.
    pub role: Role,
    /// Which sessions have the tools.
    pub scope: Scope,
    /// A few of its jobs: those that need a person, the other unfinished ones, and then the newest.
    pub jobs: Vec<JobView>,
    /// How many are unfinished in all.
    pub open: usize,
}

/// Some jobs, newest first.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct JobPage {
    /// The jobs, with long texts shortened.
    pub jobs: Vec<JobView>,
    /// Whether older ones match too.
    pub more: bool,
}

/// A session's newest children.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Children {
    /// Newest first.
    pub children: Vec<ChildCard>,
    /// How many it has in all.
    pub total: usize,
}

/// A child.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ChildCard {
    /// The child's name for people.
    pub label: String,
    /// The child's newest job, whose lane is the child's id.
    pub job: JobView,
    /// The oldest of the child's reports that the parent has not taken, shortened.
    pub reports: Vec<ChildReport>,
    /// How many there are in all.
    pub pending: usize,
}

/// When a job ran.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[expect(missing_docs, reason = "they are a job's fields")]
pub struct Span {
    pub id: JobId,
    pub lane: LaneId,
    /// The lane's name for people, if it is a child.
    pub label: Option<String>,
    pub status: Status,
    pub verdict: Verdict,
    pub blockers: Option<String>,
    pub task: String,
    pub start: Timestamp,
    pub end: Option<Timestamp>,
}

/// The config, and the products in it.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Setup {
    /// The file.
    pub config_path: PathBuf,
    /// Where lanes have their directories.
    pub workspace_root: String,
    /// The quota gate's threshold, unless it is switched off.
    pub warn_at_percent: Option<f64>,
    /// The products.
    pub products: Vec<ProductCard>,
    /// The plans of those that have given numbers.
    pub plans: Vec<QuotaCard>,
}

/// A product.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[expect(missing_docs, reason = "they are a product's fields")]
pub struct ProductCard {
    pub id: ProductId,
    pub label: String,
    pub enabled: bool,
}

/// A product's plan, as last read.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct QuotaCard {
    /// The product.
    pub product: ProductId,
    /// The lane, if that has an account of its own.
    pub lane: Option<LaneId>,
    /// The reading, less the windows that have expired.
    pub reading: QuotaReading,
}

/// The ladder of a place.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct LadderView {
    /// Strongest first.
    pub tiers: Vec<TierView>,
    /// Whether the ladder is the workspace's own.
    pub own: bool,
    /// The directories that have one of their own, as the config writes them.
    pub workspaces: Vec<String>,
}

impl Panel<'_> {
    /// Waits until `view` is no longer as `seen`. An error is a state like any other, since it can pass.
    pub(super) async fn watch(&self, view: &View, seen: Option<&str>) -> Update {
        let mut changes = self.supervisor.changes();
        let mut is_following = seen.is_some();
        loop {
            if is_following {
                sleep(SETTLE).await;
            }
            changes.mark_unchanged();
            let update = self.look(view, seen).await.unwrap_or_else(|error| {
                let error = error.to_string();
                Update { stamp: fingerprint([error.as_str()]), value: None, error: Some(error) }
            });
            if seen != Some(&update.stamp) {
                return update;
            }
            let is_running = |job| self.supervisor.brief(job).is_ok_and(|job| job.status == Status::Running);
            let is_streaming = matches!(view, View::Log { job } if is_running(*job));
            let _ = timeout(if is_streaming { LOOK_AT_LOG } else { LOOK_AGAIN }, changes.changed()).await;
            is_following = true;
        }
    }

    async fn look(&self, view: &View, seen: Option<&str>) -> Result<Update, Error> {
        let supervisor = self.supervisor;
        let mut stamp = None;
        let value = match view {
            View::Session { caller } => self.session(caller),
            View::Lanes => json(supervisor.lanes(&self.origin.env).await?),
            View::Jobs { filter } => {
                let limit = filter.limit.min(MOST);
                let mut jobs = supervisor.jobs(&Filter { limit: limit + 1, ..filter.clone() })?;
                let more = jobs.drain(limit.min(jobs.len())..).len() > 0;
                json(JobPage { jobs, more })
            }
            View::Job { job } => {
                // The whole texts are read only once the record has changed.
                let brief = json(supervisor.brief(*job)?)?;
                let is_seen = seen == Some(stamp.insert(fingerprint([brief.get()])));
                if is_seen { Ok(brief) } else { self.job(*job) }
            }
            View::Log { job } => {
                let start = seen.and_then(|seen| serde_json::from_str::<Cursor>(seen).ok());
                let page = supervisor.log_back(*job, start.unwrap_or_default(), None)?;
                stamp = Some(json(page.end)?.to_string());
                json(page)
            }
            View::Children { session } => self.children(session),
            View::Timeline => self.timeline(),
            View::Setup => self.setup(),
            View::Ladder { place } => {
                let origin = self.session_in(place)?;
                json(LadderView {
                    tiers: supervisor.tiers(&origin).await?,
                    own: supervisor.has_own_ladder(&origin)?,
                    workspaces: supervisor
                        .config()?
                        .supa
                        .workspaces
                        .iter()
                        .map(|(key, _)| key.clone())
                        .collect(),
                })
            }
        }?;
        Ok(Update {
            stamp: stamp.unwrap_or_else(|| fingerprint([value.get()])),
            value: Some(value),
            error: None,
        })
    }

    fn session(&self, caller: &Caller) -> Answer {
        let supervisor = self.supervisor;
        let (count, open) = supervisor.foremost_jobs(&caller.session, SESSION_JOBS)?;
        let owner = Some(caller.session.clone());
        let newest = supervisor.jobs(&Filter { owner, limit: SESSION_JOBS, ..Filter::default() })?;
        let ended = newest.into_iter().filter(|job| job.ended && open.iter().all(|open| open.id != job.id));
        let briefs = open.iter().map(|job| JobView::brief(job, laneway_actors::now()));
        let origin = supervisor.model_origin(caller.clone().into(), Arc::clone(&self.origin.env));
        json(SessionView {
            role: Role::from(&supervisor.role(&origin)?),
            scope: Scope::from(&supervisor.working_config()?.scope),
            jobs: briefs.chain(ended).take(SESSION_JOBS).collect(),
            open: count,
        })
    }

    fn job(&self, id: JobId) -> Answer {
        let mut job = self.supervisor.job(id)?;
        for text in [&mut job.task].into_iter().chain(&mut job.result_text) {
            job.shortened |= text.len() > TEXT_BYTES;
            *text = clip_middle(text, TEXT_BYTES).into_owned();
        }
        json(job)
    }

    fn children(&self, session: &str) -> Answer {
        let supervisor = self.supervisor;
        let (children, reports) = (supervisor.children(session)?, supervisor.reports(session)?);
        let (total, pending) = (children.len(), supervisor.pending(session)?);
        let cards = children.into_iter().take(MOST).map(|view| {
            let is_sender = |from: &str| from.starts_with(view.child.id.as_str());
            let reports = reports.iter().filter(|report| is_sender(&report.from));
            Ok(ChildCard {
                job: supervisor.brief(view.job)?,
                reports: reports
                    .map(|report| ChildReport {
                        text: clip(&report.text, REPORT_BYTES).into_owned(),
                        ..report.clone()
                    })
                    .collect(),
                pending: pending.iter().filter(|(from, _)| is_sender(from)).map(|(_, count)| count).sum(),
                label: view.child.label,
            })
        });
        json(Children { children: cards.collect::<Result<_, Error>>()?, total })
    }

    fn timeline(&self) -> Answer {
        let mut spans = Vec::new();
        for job in self.supervisor.jobs(&Filter { limit: MOST, ..Filter::default() })? {
            let JobView { id, lane, status, verdict, started_at: Some(start), finished_at: end, .. } = job
            else {
                continue;
            };
            let label = self.supervisor.child(&lane)?.map(|child| child.label);
            let (task, blockers) = (one_line(&job.task, 120), job.blockers.map(|text| one_line(&text, 120)));
            spans.push(Span { id, lane, label, status, verdict, blockers, task, start, end });
        }
        json(spans)
    }

    fn setup(&self) -> Answer {
        let config = self.supervisor.config()?;
        let products = config.products.iter().map(|product| ProductCard {
            id: product.id.clone(),
            label: product.label.clone(),
            enabled: product.enabled,
        });
        let plans = self.supervisor.quota(&self.origin.env)?.into_iter();
        json(Setup {
            config_path: config.path.clone(),
            workspace_root: config.workspace_root.clone(),
            warn_at_percent: config.warn_at_percent,
            products: products.collect(),
            plans: plans
                .filter_map(|plan| {
                    Some(QuotaCard { product: plan.product, lane: plan.lane, reading: plan.reading? })
                })
                .collect(),
        })
    }
}

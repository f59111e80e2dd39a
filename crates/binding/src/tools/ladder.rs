//! `supa_models` and `supa_stats`.

use std::time::Duration;

use laneway_core::{
    Error, Job,
    base::text::one_line,
    model::{
        config::{TierChange, TierEdit},
        ladder::{RouteRequest, TIERS},
    },
    view::{ModelList, Probe, RouteStats, TierView, route_stats},
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{
    Call,
    arguments::{needed, within},
    render,
};

/// The difficulty that 0 stands for, and that of a dry run with none.
const MIDDLING: f64 = 5.0;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Models {
    action: Action,
    /// The tier.
    id: Option<String>,
    label: Option<String>,
    /// llm needs provider and model; cli needs driver.
    kind: Option<Kind>,
    /// An agent CLI, such as claude or codex.
    driver: Option<String>,
    provider: Option<String>,
    model: Option<String>,
    reasoning_effort: Option<String>,
    /// The hardest task that it gets, 1 to 10.
    ceiling: Option<u8>,
    tags: Option<Vec<String>>,
    readonly: Option<bool>,
    enabled: Option<bool>,
    /// For add; 0 is the strongest.
    rank: Option<usize>,
    /// For move; 1 is the strongest.
    to_index: Option<usize>,
    difficulty: Option<f64>,
    needs: Option<Vec<String>>,
    /// For pin: skip the cache.
    force: Option<bool>,
    /// Edit a copy of the ladder for this workspace only.
    here: Option<bool>,
    #[schemars(skip)]
    command: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    List,
    Scan,
    Pin,
    Add,
    Set,
    Remove,
    Move,
    Route,
    Clear,
    Retry,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Llm,
    Cli,
    Codex,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Stats {
    action: Option<StatsAction>,
    scope: Option<Scope>,
    /// For recent: 1 to 100; default 20.
    limit: Option<i64>,
    /// How far back; 0 is all.
    hours: Option<f64>,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum StatsAction {
    Summary,
    Recent,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Scope {
    Session,
    All,
}

impl Call<'_> {
    pub(super) async fn ladder(&self, args: Models) -> Result<String, Error> {
        let (supervisor, origin, id) = (self.supervisor, &self.origin, args.id.as_deref());
        let edit = async |change, done: &'static str| {
            let id = supervisor.edit_ladder(origin, &args.edit(change)?, self.request_id).await?;
            Ok::<_, Error>(format!("Tier `{id}` was {done}."))
        };
        let done = match args.action {
            Action::List => return self.tiers().await,
            Action::Scan => return Ok(scans(&supervisor.scan(origin).await?)),
            Action::Route => {
                let wish = wish(args.difficulty.or(Some(MIDDLING)), args.id, args.needs);
                return Ok(supervisor.dry_run(origin, &wish).await?.to_string());
            }
            Action::Add => {
                edit(TierChange::Add(args.rank.map(|rank| rank.saturating_add(1))), "added").await?
            }
            Action::Set => edit(TierChange::Set, "changed").await?,
            Action::Remove => edit(TierChange::Remove, "removed").await?,
            Action::Move => edit(TierChange::Move(needed(args.to_index, "to_index")?), "moved").await?,
            Action::Clear => self.clear(id, args.here == Some(true)).await?,
            Action::Retry => {
                supervisor.retry_tier(origin, needed(id, "id")?, self.request_id).await?.to_string()
            }
            Action::Pin => {
                let force = args.force == Some(true);
                let routes =
                    supervisor.routes_to_pin(origin, args.driver.as_deref(), args.model.as_deref()).await?;
                match &supervisor.pin_routes(origin, routes, force, self.request_id).await?[..] {
                    [] => "No tier runs on an agent CLI, so there is nothing to pin.".into(),
                    probes => probes.iter().map(Probe::to_string).collect::<Vec<_>>().join("\n"),
                }
            }
        };
        Ok(format!("{done}\n\n{}", self.tiers().await?))
    }

    pub(super) async fn tiers(&self) -> Result<String, Error> {
        Ok(match &self.supervisor.tiers(&self.origin).await?[..] {
            [] => "The ladder is empty, so children have your own model if your host has subagents. Add tiers with supa_models.".into(),
            tiers => render::table(TierView::HEADINGS, tiers.iter().map(TierView::cells)),
        })
    }

    pub(super) fn stats(&self, args: &Stats) -> Result<String, Error> {
        let session = (args.scope != Some(Scope::All)).then_some(self.session);
        let age = args.hours.and_then(|hours| Duration::try_from_secs_f64(hours * 3600.0).ok());
        let mut jobs = self.supervisor.routed_jobs(session, age.filter(|age| !age.is_zero()))?;
        jobs.retain(|job| self.reader.reads(job));
        if jobs.is_empty() {
            return Ok("No job has been routed.".into());
        }
        if args.action == Some(StatsAction::Recent) {
            let row = |job: &Job| {
                let tier = job.tier().map(ToString::to_string).unwrap_or_default();
                let (child, task) = (job.order.lane.to_string(), one_line(&job.task.start, 80));
                [job.id.to_string(), child, tier, job.status().describe(job.final_blockers()), task]
            };
            let rows = jobs.iter().take(within(args.limit.unwrap_or(20), 100)).map(row);
            return Ok(render::table(["job", "child", "tier", "status", "task"], rows));
        }
        let row = |(route, stats): (String, RouteStats)| {
            let [started, done, failed, mean, reuses, tokens] =
                [stats.started, stats.done, stats.failed, stats.mean_ms, stats.reuses, stats.tokens]
                    .map(|n| n.to_string());
            [route, started, done, failed, mean, reuses, tokens, stats.tasks.join("; ")]
        };
        let header = ["route", "started", "done", "failed", "mean ms", "reuses", "tokens", "last tasks"];
        Ok(render::table(header, route_stats(&jobs).into_iter().map(row)))
    }

    /// A tier that is named is also switched on.
    async fn clear(&self, id: Option<&str>, here: bool) -> Result<String, Error> {
        let is_named = |view: &TierView| id.is_some_and(|id| view.tier.id.eq_ignore_ascii_case(id.trim()));
        if self.supervisor.tiers(&self.origin).await?.iter().any(|view| is_named(view) && !view.tier.enabled)
        {
            let edit =
                TierEdit::new(id.map(str::to_owned), TierChange::Set, json!({ "enabled": true }), here);
            self.supervisor.edit_ladder(&self.origin, &edit, self.request_id).await?;
        }
        self.supervisor.clear_tiers(&self.origin, id).await?;
        Ok("Cleared.".into())
    }
}

impl Models {
    fn edit(&self, change: TierChange) -> Result<TierEdit, Error> {
        if self.command.is_some() {
            let advice = "the user can add a recipe under `products` in the config; name that as `driver`";
            return Err(Error::Forbidden(format!("a tool cannot choose a command to run: {advice}")));
        }
        let worker = match (&self.kind, self.driver.as_deref()) {
            (Some(Kind::Llm), _) => None,
            (Some(Kind::Codex), _) => Some("gpt"),
            (Some(Kind::Cli), driver) => Some(needed(driver, "driver")?),
            (None, driver) => driver,
        };
        let given = json!({
            "worker": worker, "provider": self.provider.as_ref().filter(|_| worker.is_none()), "model": self.model,
            "effort": self.reasoning_effort, "label": self.label, "ceiling": self.ceiling, "tags": self.tags,
            "readonly": self.readonly, "enabled": self.enabled,
        });
        Ok(TierEdit::new(self.id.clone(), change, given, self.here == Some(true)))
    }
}

/// Where a model wants a task to go.
pub(super) fn wish(
    difficulty: Option<f64>,
    tier: Option<String>,
    needs: Option<Vec<String>>,
) -> RouteRequest {
    let nearest =
        |given: f64| if given == 0.0 { MIDDLING } else { given.round().clamp(1.0, TIERS.into()) } as u8;
    RouteRequest { difficulty: difficulty.map(nearest), tier, needs: needs.unwrap_or_default() }
}

fn scans(scans: &[ModelList]) -> String {
    let section = |ModelList { product, models, error }: &ModelList| {
        format!("## {product}\n\n{}", error.clone().unwrap_or_else(|| render::models(models)))
    };
    match scans {
        [] => "No agent CLI is installed.".into(),
        _ => scans.iter().map(section).collect::<Vec<_>>().join("\n\n"),
    }
}

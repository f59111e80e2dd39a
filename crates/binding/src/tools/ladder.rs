//! `supa_models` and `supa_stats`.

use std::time::Duration;

use laneway_core::{
    Error, Result,
    api::*,
    base::text::one_line,
    model::{RouteRequest, Tier, TierChange, TierEdit},
    view::{JobView, RouteStats},
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{
    Call,
    arguments::{clamp_count, needed},
    render,
};
use crate::describe;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct LadderArgs {
    action: Action,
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
pub(super) struct StatsArgs {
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
    pub(super) async fn ladder(&self, args: LadderArgs) -> Result<String> {
        let edit = async |change, done: &'static str| {
            let id = self.call(EditTier(args.edit(change)?)).await?;
            Ok::<_, Error>(format!("Tier `{id}` was {done}."))
        };
        let done = match args.action {
            Action::List => return self.tiers().await,
            Action::Scan => {
                return Ok(render::model_lists(&self.call(ListModels { product: None, fresh: true }).await?));
            }
            Action::Route => {
                let request = route_request(args.difficulty, args.id, args.needs);
                return Ok(describe::route_choice(&self.call(DryRun(request)).await?));
            }
            Action::Add => {
                edit(TierChange::Add(args.rank.map(|rank| rank.saturating_add(1))), "added").await?
            }
            Action::Set => edit(TierChange::Set, "changed").await?,
            Action::Remove => edit(TierChange::Remove, "removed").await?,
            Action::Move => edit(TierChange::Move(needed(args.to_index, "to_index")?), "moved").await?,
            Action::Clear => {
                let own_ladder = args.here == Some(true);
                self.call(ClearTiers { id: args.id, switch_on: true, own_ladder }).await?;
                "Cleared.".into()
            }
            Action::Retry => describe::probe(&self.call(RetryTier { id: needed(args.id, "id")? }).await?),
            Action::Pin => {
                let (product, model, force) = (args.driver, args.model, args.force == Some(true));
                describe::probes(&self.call(ProbeTiers { product, model, force }).await?)
            }
        };
        Ok(format!("{done}\n\n{}", self.tiers().await?))
    }

    pub(super) async fn tiers(&self) -> Result<String> {
        Ok(match &self.call(ListTiers {}).await?[..] {
            [] => "The ladder is empty, so children have your own model if your host has subagents. Add tiers with supa_models.".into(),
            tiers => render::table(describe::TIER_HEADINGS, tiers.iter().map(describe::tier_cells)),
        })
    }

    pub(super) async fn stats(&self, args: StatsArgs) -> Result<String> {
        let all_sessions = args.scope == Some(Scope::All);
        let age = args.hours.and_then(|hours| Duration::try_from_secs_f64(hours * 3600.0).ok());
        let age = age.filter(|age| !age.is_zero());
        let RouteTotals { routes, recent } = self.call(GetRouteTotals { all_sessions, age }).await?;
        if recent.is_empty() {
            return Ok("No job has been routed.".into());
        }
        if args.action == Some(StatsAction::Recent) {
            let row = |(job, tier): (JobView, Option<Tier>)| {
                let tier = tier.map(|tier| tier.to_string()).unwrap_or_default();
                [job.id.to_string(), job.lane.to_string(), tier, job.status_text(), one_line(&job.task, 80)]
            };
            let rows = recent.into_iter().take(clamp_count(args.limit.unwrap_or(20), 100)).map(row);
            return Ok(render::table(["job", "child", "tier", "status", "task"], rows));
        }
        let row = |(route, stats): (String, RouteStats)| {
            let [started, done, failed, mean, reuses, tokens] =
                [stats.started, stats.done, stats.failed, stats.mean_ms, stats.reuses, stats.tokens]
                    .map(|n| n.to_string());
            [route, started, done, failed, mean, reuses, tokens, stats.tasks.join("; ")]
        };
        let header = ["route", "started", "done", "failed", "mean ms", "reuses", "tokens", "last tasks"];
        Ok(render::table(header, routes.into_iter().map(row)))
    }
}

impl LadderArgs {
    fn edit(&self, change: TierChange) -> Result<TierEdit> {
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
pub(super) fn route_request(
    difficulty: Option<f64>,
    tier: Option<String>,
    needs: Option<Vec<String>>,
) -> RouteRequest {
    let difficulty = difficulty.map(RouteRequest::nearest_difficulty);
    RouteRequest { difficulty, tier, needs: needs.unwrap_or_default() }
}

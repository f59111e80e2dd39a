//! `laneway ladder`, and the options that route a task on it.

use clap::Subcommand;
use laneway_binding::protocol::Request;
use laneway_core::{
    base::text::listed,
    model::{
        config::{TierChange, TierEdit},
        ladder::{RouteChoice, RouteRequest},
    },
    view::{ModelList, Probe, TierView},
};
use serde_json::json;

use super::{Cli, Outcome, exit_code, jobs::request_id, render};

#[derive(Default, Subcommand)]
pub(super) enum LadderCommand {
    /// List the tiers, strongest first
    #[default]
    List,
    /// Add a tier, as the weakest
    Add {
        /// Its id [default: t1, t2, ...]
        id: Option<String>,
        /// Put it here instead, counted from 1, the strongest
        #[arg(long)]
        position: Option<usize>,
        #[command(flatten)]
        options: TierOptions,
    },
    /// Change a tier
    Set {
        id: String,
        #[command(flatten)]
        options: TierOptions,
    },
    /// Take a tier out
    Remove {
        id: String,
        #[command(flatten)]
        scope: Scope,
    },
    /// Swap a tier with the one at a position, counted from 1, the strongest
    Move {
        id: String,
        position: usize,
        #[command(flatten)]
        scope: Scope,
    },
    /// Say where a task would go, and why. This costs nothing
    Route(RouteOptions),
    /// Lift the mark or the cool-down of a tier, or of all, without testing it
    Clear { id: Option<String> },
    /// Make one real call of a tier. An answer lifts its mark
    Retry { id: String },
    /// List every installed product's models. This costs nothing
    Scan,
    /// Make one real call of each product's tier, or of each effort of a model. Each call uses quota
    Pin {
        model: Option<String>,
        /// Call even the routes that have passed before
        #[arg(long)]
        force: bool,
    },
}

#[derive(clap::Args)]
pub(super) struct TierOptions {
    /// The agent CLI that it runs on
    #[arg(long, conflicts_with = "provider")]
    worker: Option<String>,
    /// The other machine that it runs on, as ssh knows it
    #[arg(long, conflicts_with = "provider")]
    host: Option<String>,
    /// Or the DSH provider
    #[arg(long)]
    provider: Option<String>,
    /// Its model
    #[arg(long)]
    model: Option<String>,
    /// Its reasoning effort
    #[arg(long)]
    effort: Option<String>,
    /// Its name for people
    #[arg(long)]
    label: Option<String>,
    /// The hardest task that it should get, from 1 to 10 [default: 11 less its position]
    #[arg(long)]
    ceiling: Option<u8>,
    /// What it is good at
    #[arg(long = "tag", value_name = "TAG")]
    tags: Option<Vec<String>>,
    /// Whether its jobs may only read
    #[arg(long, num_args = 0..=1, default_missing_value = "true")]
    readonly: Option<bool>,
    /// Whether it is switched on
    #[arg(long, num_args = 0..=1, default_missing_value = "true")]
    enabled: Option<bool>,
    #[command(flatten)]
    scope: Scope,
}

#[derive(clap::Args)]
pub(super) struct Scope {
    /// Give this directory a ladder of its own first, as a copy of the one that applies
    #[arg(long)]
    here: bool,
}

#[derive(clap::Args)]
pub(super) struct RouteOptions {
    /// Have the ladder choose the product and model, for a task this hard
    #[arg(long, value_name = "1-10", value_parser = clap::value_parser!(u8).range(1..=10))]
    difficulty: Option<u8>,
    /// Use this tier, with no fallback
    #[arg(long, value_name = "TIER")]
    route: Option<String>,
    /// Prefer tiers with this tag
    #[arg(long = "needs", value_name = "TAG", requires = "difficulty")]
    needs: Vec<String>,
}

impl Cli {
    pub(super) async fn ladder(mut self, command: LadderCommand) -> Outcome {
        let edit = |id, change, scope: Scope| TierEdit::new(Some(id), change, json!({}), scope.here);
        let request = |edit| Request::EditLadder { edit, request_id: request_id() };
        let change = match command {
            LadderCommand::List => return self.report(&Request::Tiers, |found: &Vec<_>| tiers(found)).await,
            LadderCommand::Add { id, position, options } => {
                request(options.edit(id, TierChange::Add(position)))
            }
            LadderCommand::Set { id, options } => request(options.edit(Some(id), TierChange::Set)),
            LadderCommand::Remove { id, scope } => request(edit(id, TierChange::Remove, scope)),
            LadderCommand::Move { id, position, scope } => {
                request(edit(id, TierChange::Move(position), scope))
            }
            LadderCommand::Clear { id } => Request::ClearTiers { id },
            LadderCommand::Route(options) => {
                let wish = Option::from(options)
                    .unwrap_or(RouteRequest { difficulty: Some(5), ..RouteRequest::default() });
                return self.report(&Request::DryRun(wish), RouteChoice::to_string).await;
            }
            LadderCommand::Scan => return self.models(None, true).await,
            LadderCommand::Retry { id } => {
                let probe: Probe =
                    self.daemon.call(&Request::RetryTier { id, request_id: request_id() }).await?;
                self.out.result(&probe, Probe::to_string)?;
                return Ok(exit_code(probe.ok == Some(true)));
            }
            LadderCommand::Pin { model, force } => return self.pin(model, force).await,
        };
        self.daemon.call::<serde::de::IgnoredAny>(&change).await?;
        self.report(&Request::Tiers, |found: &Vec<_>| tiers(found)).await
    }

    async fn pin(mut self, model: Option<String>, force: bool) -> Outcome {
        let probes: Vec<Probe> =
            self.daemon.call(&Request::Pin { model, force, request_id: request_id() }).await?;
        self.out.result(&probes[..], |probes| match probes {
            [] => "No tier runs on an agent CLI, so there is nothing to pin.".into(),
            _ => probes.iter().map(Probe::to_string).collect::<Vec<_>>().join("\n"),
        })?;
        Ok(exit_code(probes.iter().all(|probe| probe.ok == Some(true))))
    }
}

impl TierOptions {
    fn edit(self, id: Option<String>, change: TierChange) -> TierEdit {
        let Self { worker, host, provider, model, effort, label, ceiling, tags, readonly, enabled, scope } =
            self;
        let given = json!({
            "worker": worker, "host": host, "provider": provider, "model": model, "effort": effort, "label": label,
            "ceiling": ceiling, "tags": tags, "readonly": readonly, "enabled": enabled,
        });
        TierEdit::new(id, change, given, scope.here)
    }
}

impl From<RouteOptions> for Option<RouteRequest> {
    fn from(RouteOptions { difficulty, route, needs }: RouteOptions) -> Self {
        (difficulty.is_some() || route.is_some()).then_some(RouteRequest { difficulty, tier: route, needs })
    }
}

fn tiers(tiers: &[TierView]) -> String {
    if tiers.is_empty() {
        return "The ladder is empty. Add its strongest tier first: `laneway ladder add --worker gpt --effort high`.".into();
    }
    let headings = TierView::HEADINGS.map(str::to_uppercase);
    render::table(headings.each_ref().map(String::as_str), tiers.iter().map(TierView::cells))
}

pub(super) fn models(scans: &[ModelList]) -> String {
    if scans.iter().all(|scan| scan.models.is_empty() && scan.error.is_none()) {
        return "No installed product lists its models.".into();
    }
    let rows = scans.iter().flat_map(|ModelList { product, models, error }| {
        let models =
            models.iter().map(|model| [product.to_string(), model.id.clone(), listed(&model.efforts)]);
        models.chain(error.iter().map(|error| [product.to_string(), "-".into(), error.clone()]))
    });
    render::table(["PRODUCT", "MODEL", "EFFORTS"], rows)
}

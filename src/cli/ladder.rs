//! `laneway ladder`, and the options that route a task on it.

use clap::Subcommand;
use laneway_binding::describe;
use laneway_core::{
    api::*,
    model::{RouteRequest, TierChange, TierEdit},
};
use serde_json::json;

use super::{Cli, CommandResult, render};

#[derive(Default, Subcommand)]
pub(super) enum LadderCommand {
    /// List the tiers, strongest first
    #[default]
    List,
    /// Add a tier, as the weakest
    Add {
        /// The tier's id [default: t1, t2, ...]
        id: Option<String>,
        /// Put the tier at this position instead, counted from 1, the strongest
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

// The fields are named as the keys of a tier in the config.
#[derive(clap::Args, serde::Serialize)]
pub(super) struct TierOptions {
    /// The agent CLI that the tier runs on
    #[arg(long, conflicts_with = "provider")]
    worker: Option<String>,
    /// The other machine that the tier runs on, as ssh knows it
    #[arg(long, conflicts_with = "provider")]
    host: Option<String>,
    /// The DSH provider that the tier runs on, instead of an agent CLI
    #[arg(long)]
    provider: Option<String>,
    /// The tier's model
    #[arg(long)]
    model: Option<String>,
    /// The tier's reasoning effort
    #[arg(long)]
    effort: Option<String>,
    /// The tier's name for people
    #[arg(long)]
    label: Option<String>,
    /// The hardest task that the tier should get, from 1 to 10 [default: 11 less its position]
    #[arg(long)]
    ceiling: Option<u8>,
    /// What the tier is good at
    #[arg(long = "tag", value_name = "TAG")]
    tags: Option<Vec<String>>,
    /// Whether the tier's jobs may only read
    #[arg(long, num_args = 0..=1, default_missing_value = "true")]
    readonly: Option<bool>,
    /// Whether the tier is switched on
    #[arg(long, num_args = 0..=1, default_missing_value = "true")]
    enabled: Option<bool>,
    #[command(flatten)]
    #[serde(skip)]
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
    pub(super) async fn ladder(mut self, command: LadderCommand) -> CommandResult {
        let edit =
            |id, change, scope: Scope| EditTier(TierEdit::new(Some(id), change, json!({}), scope.here));
        let edit = match command {
            LadderCommand::Add { id, position, options } => options.edit(id, TierChange::Add(position)),
            LadderCommand::Set { id, options } => options.edit(Some(id), TierChange::Set),
            LadderCommand::Remove { id, scope } => edit(id, TierChange::Remove, scope),
            LadderCommand::Move { id, position, scope } => edit(id, TierChange::Move(position), scope),
            LadderCommand::List => return self.print_call(ListTiers {}, render::tiers).await,
            LadderCommand::Clear { id } => {
                self.daemon.call(ClearTiers { id, switch_on: false, own_ladder: false }).await?;
                return self.print_call(ListTiers {}, render::tiers).await;
            }
            LadderCommand::Route(route) => {
                return self.print_call(DryRun(route.into()), describe::route_choice).await;
            }
            LadderCommand::Scan => {
                return self.print_call(ListModels { product: None, fresh: true }, render::models).await;
            }
            LadderCommand::Retry { id } => {
                let probe = self.daemon.call(RetryTier { id }).await?;
                return self.print(&probe, describe::probe, probe.ok == Some(true));
            }
            LadderCommand::Pin { model, force } => {
                let probes = self.daemon.call(ProbeTiers { product: None, model, force }).await?;
                let all_work = probes.iter().all(|probe| probe.ok == Some(true));
                return self.print(&probes[..], describe::probes, all_work);
            }
        };
        self.daemon.call(edit).await?;
        self.print_call(ListTiers {}, render::tiers).await
    }
}

impl TierOptions {
    fn edit(self, id: Option<String>, change: TierChange) -> EditTier {
        EditTier(TierEdit::new(id, change, json!(self), self.scope.here))
    }
}

impl From<RouteOptions> for RouteRequest {
    fn from(RouteOptions { difficulty, route, needs }: RouteOptions) -> Self {
        Self { difficulty, tier: route, needs }
    }
}

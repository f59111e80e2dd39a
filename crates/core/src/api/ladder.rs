//! The ladder of the caller's directory: looking at it, changing it, and testing its tiers.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{
    model::{Route, RouteChoice, RouteRequest, Tier, TierEdit},
    rules::Access,
    view::{JobView, Probe, RouteStats, TierView},
};

operations! {
    /// Gives the tiers, strongest first.
    "tiers" ListTiers {} -> Vec<TierView>, for PERSON_OR_PARENT;
    /// Says whether the directory has a ladder of its own, and which others have.
    "ladderSource" GetLadderSource {} -> LadderSource, for PERSON_OR_PAGE;
    /// Says where a task would go, and why. It costs nothing. The difficulty is middling unless one is given.
    "dryRun" DryRun(RouteRequest) -> RouteChoice, for PERSON_OR_PARENT;
    /// Changes a tier in the config, and gives its id.
    "editLadder" EditTier(TierEdit) -> String, for PERSON_OR_PARENT, |_op| Access::default().needs_write_to("change the ladder");
    /// Lifts the mark or the cool-down of the tier `id`, or of all, without testing them. With `switch_on`, a tier that
    /// is named is also switched on, in a ladder of the directory's own if `own_ladder` is set.
    "clearTiers" ClearTiers { id: Option<String>, #[serde(default)] switch_on: bool, #[serde(default)] own_ladder: bool }
        -> (), for PERSON_OR_PARENT;
    /// Makes one real call of a tier. An answer lifts its mark.
    "retryTier" RetryTier { id: String } -> Probe, for PERSON_OR_PARENT;
    /// Does what [`ProbeRoutes`] does for each effort of `model`, or else for each tier that runs on a product. Only
    /// the routes of `product` count, if it is given.
    "pin" ProbeTiers { product: Option<String>, model: Option<String>, force: bool } -> Vec<Probe>, for PERSON_OR_PARENT;
    /// Makes one real call of each route. A route that has passed is not called again, unless `force` is set. It stops
    /// at a call that the quota gate holds back.
    "probeRoutes" ProbeRoutes { routes: Vec<Route>, force: bool } -> Vec<Probe>, for PERSON_OR_PAGE;
    /// Sums up the routed jobs of the session, or of all sessions, that are no older than `age`.
    "routeTotals" GetRouteTotals { all_sessions: bool, #[cfg_attr(feature = "typescript", ts(skip))] age: Option<Duration> }
        -> RouteTotals, for PARENT;
}

/// Where a directory's ladder comes from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct LadderSource {
    /// Whether the ladder is the directory's own.
    pub own: bool,
    /// The directories that have one of their own, as the config writes them.
    pub workspaces: Vec<String>,
}

/// What the routes have done.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RouteTotals {
    /// The totals, by route.
    pub routes: BTreeMap<String, RouteStats>,
    /// The newest hundred jobs, each with its tier.
    pub recent: Vec<(JobView, Option<Tier>)>,
}

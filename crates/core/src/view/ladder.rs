//! Tiers and routed work as users see them.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{
    Job, JobId, Status,
    base::{text::one_line, time::millis},
    model::{ProbeResult, Tier, TierCondition, Usage},
};

/// A tier at one moment.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct TierView {
    /// From 1, the strongest.
    pub position: usize,
    /// The tier's settings.
    #[serde(flatten)]
    pub tier: Tier,
    /// Whether the tier can be routed to.
    #[serde(flatten)]
    pub condition: TierCondition,
    /// What the last probe of its route found.
    pub pin: Option<ProbeResult>,
}

/// What probing one route came to.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Probe {
    /// The route.
    pub route: String,
    /// The job that made the call. There is none if an earlier pass was reused.
    pub job: Option<JobId>,
    /// Whether the route answered, or `None` while the job is held or waiting.
    pub ok: Option<bool>,
    /// The answer, the error, or why it has not run.
    pub text: String,
}

/// What one route has done.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RouteStats {
    /// Jobs that began on it.
    pub started: u64,
    /// Jobs that the route completed.
    pub done: u64,
    /// Jobs that failed on the route, whether or not another tier finished them.
    pub failed: u64,
    /// Jobs that continued a child.
    pub reuses: u64,
    /// The mean working time of those that it completed.
    pub mean_ms: u64,
    /// Input and output tokens.
    pub tokens: u64,
    /// The route's last three tasks.
    pub tasks: Vec<String>,
}

/// Sums up `jobs`, which come newest first, by route.
pub fn route_stats(jobs: &[Job]) -> BTreeMap<String, RouteStats> {
    let tokens = |usage: Usage| usage.input_tokens.saturating_add(usage.output_tokens);
    let mut routes = BTreeMap::<String, RouteStats>::new();
    for (job, routing) in jobs.iter().filter_map(|job| Some((job, job.routing()?))) {
        let left =
            routing.former.iter().map(|it| (&it.tier, Status::Failed, it.total_worked, it.total_usage));
        let tier = job.tier().filter(|_| job.run().attempts > 0);
        let last = tier.map(|tier| (tier, job.status(), job.run().worked, job.output().usage));
        let mut before = (Duration::ZERO, 0);
        for (tier, status, worked, usage) in left.chain(last) {
            let stats = routes.entry(tier.route.to_string()).or_default();
            stats.started += 1;
            stats.reuses += u64::from(job.input().parent.is_some());
            stats.failed += u64::from(matches!(status, Status::Failed | Status::Retryable | Status::Blocked));
            stats.tokens += tokens(usage).saturating_sub(before.1);
            if status == Status::Completed {
                stats.done += 1;
                stats.mean_ms += millis(worked.saturating_sub(before.0));
            }
            stats.tasks.extend((stats.tasks.len() < 3).then(|| one_line(&job.input().task.start, 60)));
            before = (worked, tokens(usage));
        }
    }
    routes.values_mut().for_each(|stats| stats.mean_ms /= stats.done.max(1));
    routes
}

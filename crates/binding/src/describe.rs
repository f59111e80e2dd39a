//! The words and table cells that the tools and the command line share.

use laneway_core::{
    JobId,
    api::ClosedWorktree,
    base::{
        text::{listed, one_line},
        time::duration_text,
    },
    model::{RouteChoice, Tier, Usage, Verdict, WorktreeState},
    view::{JobView, Probe, QuotaView, TierView},
};

/// What stands in place of an empty table of lanes.
pub const NO_LANES: &str =
    "There is no lane, since no agent CLI is installed. `laneway doctor` says how to get one.";
/// The headings of [`tier_cells`].
pub const TIER_HEADINGS: [&str; 6] = ["position", "tier", "route", "ceiling", "tags", "state"];

/// A job's record as names and values: everything but its texts and its [remarks](JobView::remarks).
pub fn facts(job: &JobView) -> impl Iterator<Item = (&'static str, String)> {
    let took = job.finished_at.zip(job.started_at).map(|(end, start)| duration_text(end.since(start)));
    let others = job.group.iter().filter(|id| **id != job.id);
    let limits = listed(job.budgets.iter().flat_map(|budget| &budget.limits));
    let facts = [
        ("Status", Some(job.status_text())),
        ("Lane", Some(format!("{} ({})", job.lane, job.worker))),
        ("Directory", Some(format!("{} ({})", job.cwd.display(), job.authority))),
        ("Allowed", (!job.allowed.is_empty()).then(|| listed(&job.allowed))),
        ("Tier", job.tier.clone()),
        ("Session", job.session_id.clone()),
        ("Continues", job.parent_job_id.map(|id| id.to_string())),
        ("After", (!job.after.is_empty()).then(|| listed(&job.after))),
        ("Review of", job.review_of.map(|id| id.to_string())),
        ("Onto", job.onto.clone()),
        ("Alongside", (!job.group.is_empty()).then(|| listed(others))),
        ("Owner", job.owner_session_id.clone()),
        ("Asked for", job.tuning.describe()),
        ("Model used", job.actual_model.clone()),
        ("Usage", (job.usage != Usage::default()).then(|| job.usage.to_string())),
        ("Budget", (!limits.is_empty()).then_some(limits)),
        ("Until", job.budgets.iter().filter_map(|budget| budget.until).min().map(|time| time.to_string())),
        ("Attempts", Some(job.attempts.to_string())),
        ("Created", Some(job.created_at.to_string())),
        ("Started", job.started_at.map(|time| time.to_string())),
        ("Finished", job.finished_at.map(|time| time.to_string())),
        ("Took", took),
    ];
    facts.into_iter().filter_map(|(name, value)| Some((name, value?)))
}

/// A job's status and verdict, for whoever had its checks run.
pub fn verdict(job: &JobView) -> String {
    format!("{} is {}, {}.", job.id, job.status_text(), job.verdict)
}

/// The reply to whoever steered a job.
pub fn steered(job: JobId) -> String {
    format!("The worker of {job} has the message.")
}

/// What has become of a job's change, for whoever asked to undo it.
pub fn undone(job: &JobView) -> String {
    match job.change.as_ref().filter(|change| change.undone) {
        Some(change) => format!("The change of {} is taken back: {}.", job.id, change.capture.summary),
        None => format!("{} changed nothing.", job.id),
    }
}

/// What became of a worktree, for whoever applied or discarded it.
pub fn closed_worktree(ClosedWorktree { job, kept, left }: &ClosedWorktree) -> String {
    let (id, worktree) = (job.id, job.worktree.as_ref());
    let state = worktree.and_then(|worktree| worktree.describe());
    let mut lines = vec![format!("{id} is finished. {}.", state.as_deref().unwrap_or("Worktree: discarded"))];
    if worktree.is_some_and(|worktree| worktree.state == WorktreeState::Applied) {
        if job.verdict == Verdict::Stale {
            lines
                .push("It had changed since its checks ran, so they say nothing of what was applied.".into());
        }
        let blocked = job.checks.iter().filter(|check| check.remedy.is_some());
        lines.extend(blocked.map(|check| format!("It is unchecked: `{}` {}.", check.name, check.outcome)));
    }
    if let Some(path) = kept {
        lines.push(format!(
            "{} holds more than that diff, so it was kept. Copy what you need from it, and then discard {id} to delete it.",
            path.display()
        ));
    }
    [&lines[..], left].concat().join("\n")
}

/// Whose plan a quota is.
pub fn quota_owner(QuotaView { product, lane, .. }: &QuotaView) -> String {
    lane.as_ref().map_or(product.to_string(), |lane| format!("{product} in lane {lane}"))
}

/// A tier's row in a table.
pub fn tier_cells(TierView { position, tier, condition, pin }: &TierView) -> [String; 6] {
    let Tier { id, label, route, ceiling, tags, readonly, .. } = tier;
    let tags = listed(tags.iter().map(String::as_str).chain(readonly.then_some("read-only")));
    let name = label.as_ref().map_or(id.clone(), |label| format!("{id} ({})", one_line(label, 40)));
    let pin = pin.as_ref().map_or("", |pin| if pin.ok { " (pinned)" } else { " (its last probe failed)" });
    [position.to_string(), name, route.to_string(), ceiling.to_string(), tags, format!("{condition}{pin}")]
}

/// Where a task would go, and why.
pub fn route_choice(RouteChoice { chain, why, .. }: &RouteChoice) -> String {
    match &chain[..] {
        [] => format!("It would wait: {why}."),
        [tier] => format!("It goes to {tier}: {why}. There is no other tier to fall back to."),
        [tier, others @ ..] => format!("It goes to {tier}: {why}. It would fall back to {}.", listed(others)),
    }
}

/// What one test call of a route found.
pub fn probe(Probe { route, job, ok, text }: &Probe) -> String {
    let verdict = ok.map_or("not run", |ok| if ok { "works" } else { "fails" });
    let source = job.map_or("an earlier call".to_owned(), |job| job.to_string());
    format!("{route}: {verdict} ({source}): {text}")
}

/// What the test calls of a ladder's tiers found, a line each.
pub fn probes(probes: &[Probe]) -> String {
    match probes {
        [] => "No tier runs on an agent CLI, so there is nothing to pin.".into(),
        _ => probes.iter().map(probe).collect::<Vec<_>>().join("\n"),
    }
}

/// The cell for a value that may be missing.
pub fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}

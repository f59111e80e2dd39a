//! Jobs, logs and reports as text for people.

use std::{path::Path, time::Duration};

use comfy_table::{ContentArrangement, Table, presets};
use laneway_adapters::now;
use laneway_binding::describe::{self, or_dash};
use laneway_core::{
    Entry, Event, Status, Timestamp,
    api::{CheckResults, Pruned},
    base::{
        limits,
        text::{clip_middle, listed, one_line},
        time::duration_text,
    },
    model::{Budget, Ending, Evidence, Limit, ReviewVerdict, Spent, Verdict, WorktreeState, check},
    rules::DailyStats,
    view::{JobState, JobView, LaneView, ModelList, ProductStatus, QuotaView, TierView},
};

use super::tool_call;

pub(super) fn status(job: &JobView) -> String {
    format!("{} is {}.", job.id, job.status_text())
}

/// What stands beside an answer.
pub(super) fn ending(job: &JobView) -> String {
    let took = job.finished_at.map(|end| format!(" after {}", duration_text(end.since(job.created_at))));
    let place = job.tier.as_ref().map_or(format!("lane {}", job.lane), |tier| format!("tier {tier}"));
    let mut lines = vec![format!("{} {}{} ({place}).", job.id, job.status_text(), took.unwrap_or_default())];
    lines.extend(status_details(job));
    lines.join("\n")
}

/// A job whose checks have just run again.
pub(super) fn verdict(job: &JobView) -> String {
    [describe::verdict(job)].into_iter().chain(status_details(job)).collect::<Vec<_>>().join("\n")
}

/// What checks found in a fresh worktree.
pub(super) fn check_results(results: &CheckResults) -> String {
    let one = |check: &Evidence| {
        let Evidence { name, passed, outcome, remedy, .. } = check;
        let finding = match remedy {
            _ if *passed => format!("`{name}` passes in a fresh worktree."),
            Some(remedy) => format!("`{name}` {outcome}. {remedy}"),
            None => format!("`{name}` runs in a fresh worktree, and fails there: it {outcome}."),
        };
        [finding].into_iter().chain(output(check))
    };
    let warnings = results.warnings.iter().map(|warning| format!("Warning: {warning}"));
    results.checks.iter().flat_map(one).chain(warnings).collect::<Vec<_>>().join("\n")
}

/// A job's remarks, what its failed checks printed, and what to do next.
fn status_details(job: &JobView) -> impl Iterator<Item = String> {
    let is_approved = job.review.as_ref().is_some_and(|it| it.verdict == Some(ReviewVerdict::Approve));
    let findings = findings(job).map(|text| {
        format!("Findings of the review:\n{}", clip_middle(&text, if is_approved { 600 } else { 2000 }))
    });
    let budgets = budgets(job).map(|budget| format!("Budget: {budget}"));
    let outputs = job.checks.iter().filter_map(output);
    job.remarks(12, 5).into_iter().chain(budgets).chain(outputs).chain(findings).chain(next_step(job))
}

fn findings(job: &JobView) -> Option<String> {
    Some(job.review.as_ref()?.findings_text().to_owned()).filter(|text| !text.is_empty())
}

fn budgets(job: &JobView) -> impl Iterator<Item = String> {
    job.budgets
        .iter()
        .zip(&job.budgets_spent)
        .filter(|(it, _)| it.has_limit())
        .map(|(limits, spent)| budget(limits, *spent))
}

/// What has been `spent` against each limit of a budget.
pub(super) fn budget(budget: &Budget, spent: Spent) -> String {
    let limits = budget.limits.iter().map(|limit| match limit {
        Limit::Tokens(_) => format!("{} of {limit} tokens", rounded(spent.tokens)),
        _ => limit.describe(spent),
    });
    listed(limits.chain(budget.until.map(|until| format!("until {}", local_time(until)))))
}

/// A large number as `950`, `12.3k` or `4.5M`.
pub(super) fn rounded(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        1000..999_950 => format!("{:.1}k", number as f64 / 1e3),
        _ => format!("{:.1}M", number as f64 / 1e6),
    }
}

/// `1 job` or `2 jobs`.
pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A moment to the minute, with its day unless that is today.
pub(super) fn local_time(moment: Timestamp) -> String {
    let (then, today) = (local(moment), local(now()).date());
    let format = match then.date() {
        day if day == today => "%H:%M",
        day if day.tomorrow().is_ok_and(|next| next == today) => "%H:%M yesterday",
        day if today.tomorrow().is_ok_and(|next| next == day) => "%H:%M tomorrow",
        _ => "%F %H:%M",
    };
    then.strftime(format).to_string()
}

/// The time of day, to the second.
pub(super) fn clock_time(moment: Timestamp) -> String {
    local(moment).strftime("%T").to_string()
}

fn local(moment: Timestamp) -> jiff::civil::DateTime {
    let time = i64::try_from(moment.0).ok().and_then(|millis| jiff::Timestamp::from_millisecond(millis).ok());
    time.unwrap_or_default().to_zoned_datetime(jiff::tz::TimeZone::system()).datetime()
}

fn output(check: &Evidence) -> Option<String> {
    let output = check.output.trim_end();
    (!check.passed && !output.is_empty()).then(|| format!("{}:\n{}", check.name, clip_middle(output, 2000)))
}

fn next_step(job: &JobView) -> Option<String> {
    let id = job.id;
    let open = job.worktree.as_ref().filter(|it| it.state == WorktreeState::Open && !it.files.is_empty());
    let is_closed = job.worktree.as_ref().is_some_and(|it| it.state != WorktreeState::Open);
    Some(match open {
        _ if !job.ended => return None,
        _ if job.only_needs_checks() => format!(
            "Its work is kept. Next: laneway check {id}, which costs no turn, or laneway check {id} --check COMMAND for another check"
        ),
        _ if matches!(job.status, Status::Retryable | Status::Blocked) => {
            format!("To go on from here: laneway resume {id} \"Go on.\"")
        }
        _ if job.verdict == Verdict::Stale && !is_closed => format!("Next: laneway check {id}"),
        Some(worktree) if worktree.is_faulty || job.onto.is_some() || job.state == JobState::Unapproved => {
            format!(
                "Next: laneway diff {id}, then laneway resume {id} \"What to mend\" or laneway discard {id}"
            )
        }
        Some(_) => format!("Next: laneway diff {id}, then laneway apply {id} or laneway discard {id}"),
        None if job.blockers.is_some() => {
            format!("To go on from here: laneway resume {id} \"What has changed\"")
        }
        None => return None,
    })
}

pub(super) fn job(job: &JobView) -> String {
    let plan = job.plan.as_ref().map(|plan| format!("{} in {}", plan.name, plan.file.display()));
    let more = [
        ("State", (job.state.describe() != job.status_text()).then(|| job.state.describe())),
        ("Plan task", plan),
        ("Reviewer", job.review.as_ref().map(|review| format!("lane {}", review.lane))),
    ];
    let more = more.into_iter().filter_map(|(name, value)| Some((name, value?)));
    // A person is told what has been spent of each limit, and the end time in their own zone.
    let facts = describe::facts(job).filter(|(name, _)| !["Budget", "Until"].contains(name));
    let facts = facts.chain(more).chain(budgets(job).map(|budget| ("Budget", budget)));
    let facts = facts.map(|(name, value)| format!("{name:<12}{value}"));
    let facts = [format!("{:<12}{}", "Job", job.id)].into_iter().chain(facts).collect::<Vec<_>>().join("\n");
    let stderr =
        (job.failure_kind.is_some() && !job.stderr_tail.trim().is_empty()).then_some(&job.stderr_tail);
    let failures = Some(check::failures(&job.checks)).filter(|text| !text.is_empty());
    let files = Some(job.changed_files().join("\n")).filter(|text| !text.is_empty());
    let findings = findings(job);
    let sections = [
        ("Task", Some(&job.task)),
        ("Answer", job.result_text.as_ref()),
        ("Findings of the review", findings.as_ref()),
        ("Failed checks", failures.as_ref()),
        ("Changed files", files.as_ref()),
        ("End of stderr", stderr),
    ];
    let sections =
        sections.into_iter().filter_map(|(title, text)| Some(format!("{title}:\n{}", text?.trim_end())));
    let parts = [facts, job.remarks(limits::LISTED_FILES, limits::WARNINGS_PER_JOB).join("\n")]
        .into_iter()
        .chain(sections);
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

pub(super) fn jobs(jobs: &[JobView]) -> String {
    let row = |job: &JobView| {
        let took =
            job.started_at.map(|start| duration_text(job.finished_at.unwrap_or_else(now).since(start)));
        let age = duration_text(now().since(job.created_at));
        let name = job.plan.as_ref().map(|plan| format!("{}: ", plan.name)).unwrap_or_default();
        let task = one_line(&(name + job.task.trim_start()), 60);
        [job.id.to_string(), job.lane.to_string(), job.state_text(), age, or_dash(took), task]
    };
    table(["JOB", "LANE", "STATUS", "AGE", "TOOK", "TASK"], jobs.iter().map(row))
}

pub(super) fn entry(entry: &Entry) -> String {
    let (label, text) = match &entry.event {
        Event::Worker { pid } => ("worker", format!("pid {pid}, attempt {}", entry.attempt)),
        Event::Prompt { text } => ("prompt", text.clone()),
        Event::Steer { text } => ("steer", text.clone()),
        Event::Report(report) => ("report", format!("({}) {}", report.kind, report.text)),
        Event::Question(asked) => ("asks", asked.text.clone()),
        Event::Answer { text } => ("answer", text.clone().unwrap_or("none came".into())),
        Event::Thread { id } => ("thread", id.clone()),
        Event::Model { name } => ("model", name.clone()),
        Event::Text { text } => ("text", text.clone()),
        Event::Reasoning { text } => ("thinks", text.clone()),
        Event::ToolCall { name, input, .. } => ("tool", tool_call::describe(name, input)),
        Event::ToolResult { output, failed, .. } => {
            (if *failed { "failed" } else { "result" }, output.clone())
        }
        Event::Denied { tool, target } => ("refused", format!("{tool}: {}", tool_call::subject(target))),
        Event::Usage(usage) => ("usage", usage.to_string()),
        Event::Quota { reading } => ("quota", reading.describe(entry.at)),
        Event::Compacted => ("thread", "was compacted".into()),
        Event::Warning { text } => ("warning", text.clone()),
        Event::End(end) => ("end", ending_of(&end.ending)),
        _ => return String::new(),
    };
    let start = format!("{} {label:<8}", clock_time(entry.at));
    start.clone() + &text.trim_end().replace('\n', &format!("\n{}", " ".repeat(start.len())))
}

pub(super) fn ending_of(ending: &Ending) -> String {
    match ending {
        Ending::Answered => "answered".into(),
        Ending::Failed(failure) => format!("{}: {failure}", failure.kind),
        Ending::Canceled => "canceled".into(),
        Ending::QuotaStop => "stopped by the quota gate".into(),
        Ending::BudgetStop => "stopped by its budget".into(),
    }
}

pub(super) fn lanes(lanes: &[LaneView]) -> String {
    if lanes.is_empty() {
        return describe::NO_LANES.into();
    }
    let row = |lane: &LaneView| {
        let state = lane.running.map_or(lane.state.to_string(), |job| format!("runs {job}"));
        let (tuning, role) = (or_dash(lane.tuning.describe()), or_dash(lane.role.as_ref()));
        let (queued, last) = (lane.queued.to_string(), or_dash(lane.last_job_id));
        [lane.id.to_string(), lane.worker.to_string(), tuning, state, queued, last, role]
    };
    let problems =
        lanes.iter().filter_map(|lane| Some(format!("\n\n{}: {}", lane.id, lane.last_error.as_ref()?)));
    table(["LANE", "PRODUCT", "MODEL", "STATE", "QUEUED", "LAST JOB", "ROLE"], lanes.iter().map(row))
        + &problems.collect::<String>()
}

pub(super) fn quota(plans: &[QuotaView]) -> String {
    table(["PRODUCT", "PLAN"], plans.iter().map(|plan| [describe::quota_owner(plan), plan.summary.clone()]))
}

pub(super) fn stats(days: &[DailyStats]) -> String {
    if days.is_empty() {
        return "No job has ended yet.".into();
    }
    let row = |day: &DailyStats| {
        [
            day.day.clone(),
            day.lane.to_string(),
            listed(day.statuses.iter().map(|(status, count)| format!("{count} {status}"))),
            duration_text(Duration::from_millis(day.worked_ms)),
            day.usage.input_tokens.to_string(),
            day.usage.output_tokens.to_string(),
            or_dash(day.usage.cost_usd.map(|cost| format!("${cost:.4}"))),
            or_dash((day.credits_spent > 0.0).then(|| format!("{:.2}", day.credits_spent))),
        ]
    };
    let header = ["DAY (UTC)", "LANE", "JOBS", "TIME", "TOKENS IN", "TOKENS OUT", "LIST PRICE", "CREDITS"];
    table(header, days.iter().map(row))
}

pub(super) fn doctor(config: &Path, products: &[ProductStatus]) -> String {
    let yes_no = |fact: bool| if fact { "yes" } else { "no" };
    let row = |status: &ProductStatus| {
        let known = |fact: Option<bool>| or_dash(fact.filter(|_| status.path.is_some()).map(yes_no));
        [
            status.product.to_string(),
            status.path.as_ref().map_or("no".into(), |path| path.display().to_string()),
            or_dash(status.version.as_ref()),
            known(status.signed_in),
            known(Some(status.confined)),
        ]
    };
    let problems =
        products.iter().flat_map(|it| it.problems.iter().map(|text| format!("\n{}: {text}", it.product)));
    format!(
        "Config: {}{}\n\n{}\n{}",
        config.display(),
        if config.exists() { "" } else { " (absent, so the defaults apply)" },
        table(["PRODUCT", "INSTALLED", "VERSION", "SIGNED IN", "CONFINED"], products.iter().map(row)),
        problems.collect::<String>(),
    )
}

pub(super) fn tiers(tiers: &[TierView]) -> String {
    if tiers.is_empty() {
        return "The ladder is empty. Add its strongest tier first: `laneway ladder add --worker gpt --effort high`.".into();
    }
    let headings = describe::TIER_HEADINGS.map(str::to_uppercase);
    table(headings.each_ref().map(String::as_str), tiers.iter().map(describe::tier_cells))
}

pub(super) fn models(lists: &[ModelList]) -> String {
    if lists.iter().all(|list| list.models.is_empty() && list.error.is_none()) {
        return "No installed product lists its models.".into();
    }
    let rows = lists.iter().flat_map(|ModelList { product, models, error }| {
        let models =
            models.iter().map(|model| [product.to_string(), model.id.clone(), listed(&model.efforts)]);
        models.chain(error.iter().map(|error| [product.to_string(), "-".into(), error.clone()]))
    });
    table(["PRODUCT", "MODEL", "EFFORTS"], rows)
}

pub(super) fn pruned_logs(pruned: &Pruned) -> String {
    format!("Logs deleted: {}.", pruned.logs)
}

pub(super) fn pruned_jobs(pruned: &Pruned) -> String {
    format!("Jobs deleted: {}. {}", pruned.jobs, pruned_logs(pruned))
}

pub(super) fn table<const N: usize>(header: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_content_arrangement(ContentArrangement::Dynamic)
        .set_header(header)
        .add_rows(rows);
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.trim_fmt()
}

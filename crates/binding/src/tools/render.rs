//! Jobs and lanes as Markdown, for a model to read.

use laneway_core::{
    JobId, Status,
    base::text::{clip_middle, fenced, listed, one_line},
    model::{Review, ReviewVerdict, changes, check},
    view::{JobView, LaneView, Model, ModelList, QuotaView},
};

use crate::describe::{self, or_dash};

const RESULT_BYTES: usize = 12_000;
const MODELS: usize = 40;

pub(crate) fn job(job: &JobView) -> String {
    let facts = describe::facts(job).map(|(name, value)| format!("{name}: {value}"));
    let lines =
        [format!("Task: {}", one_line(&job.task, 200))].into_iter().chain(facts).chain(job.remarks(30, 20));
    let mut text =
        format!("# Job {}\n{}", job.id, lines.map(|line| format!("\n- {line}")).collect::<String>());
    if let Some(result) = &job.result_text {
        let title = if job.status == Status::Completed { "answer" } else { "partial answer" };
        text += &format!("\n\n## The worker's {title}\n\n{}", fenced(&clip_middle(result, RESULT_BYTES)));
        if result.len() > RESULT_BYTES {
            text += &format!("\n\nFor the part that is cut, resume {} and ask for it as a file.", job.id);
        }
    }
    text + &failed_checks(job) + &findings(job) + &changed_files(job)
}

/// A job whose checks have run again, without its answer.
pub(super) fn verdict(job: &JobView) -> String {
    let remarks = job.remarks(0, 0).join("\n");
    format!("{}\n{remarks}{}{}", describe::verdict(job), failed_checks(job), changed_files(job))
}

fn failed_checks(job: &JobView) -> String {
    match check::failures(&job.checks) {
        failures if failures.is_empty() => failures,
        failures => format!("\n\n## Failed checks\n\n{}", clip_middle(&failures, RESULT_BYTES / 2)),
    }
}

fn findings(job: &JobView) -> String {
    let is_open =
        |review: &&Review| review.verdict != Some(ReviewVerdict::Approve) && !review.findings.is_empty();
    let Some(review) = job.review.as_ref().filter(is_open) else { return String::new() };
    format!("\n\n## The review\n\n{}", fenced(&clip_middle(&review.findings, RESULT_BYTES / 2)))
}

fn changed_files(job: &JobView) -> String {
    let actions = match &job.worktree {
        _ if job.changed_files().is_empty() => return String::new(),
        Some(_) if job.landed.is_some() => "diff",
        Some(worktree) if worktree.is_faulty => "diff, check and discard",
        Some(_) => "diff, apply and discard",
        None => "diff and undo",
    };
    let files = fenced(&job.changed_files().join("\n"));
    format!("\n\n## Changed files\n\n{files}\n\ncontrol_external_job has {actions}.")
}

pub(super) fn diff(job: JobId, patch: &str) -> String {
    if patch.is_empty() {
        return format!("{job} changed nothing.");
    }
    let patch = changes::without_binaries(patch);
    format!("The diff of {job}:\n\n{}", fenced(&clip_middle(&patch, 4 * RESULT_BYTES)))
}

pub(super) fn stderr(job: &JobView) -> String {
    format!("\n\n## The end of stderr\n\n{}", fenced(&job.stderr_tail))
}

/// The reply to a call that has left its job unfinished.
pub(super) fn open_job(job: &JobView, quota: Option<&QuotaView>) -> String {
    let thread = match (&job.session_id, job.attempts, job.new_session) {
        (Some(session), ..) => format!(", continuing session {session}"),
        (None, 1.., _) | (None, _, true) => ", in a new session".to_owned(),
        _ => String::new(),
    };
    let mut lines =
        vec![format!("{} is {} on {} in lane `{}`{thread}.", job.id, job.status, job.worker, job.lane)];
    lines.extend(job.remarks(0, 0));
    if job.status == Status::Held {
        let advice =
            "Only the user can allow it, and is asked where that is possible. Do not delegate it again.";
        lines.push(advice.into());
    }
    lines.push(format!("To look at it, call check_external_job with job_id \"{}\".", job.id));
    lines.extend(quota.filter(|_| job.quota.is_none()).map(plan));
    lines.join("\n")
}

/// What a reply adds for a job that has outlasted the call.
pub(super) fn wait_again(job: JobId) -> String {
    format!(
        "\n\nThis call's time is up, and {job} goes on. Do not delegate it again. To wait for it, call \
         check_external_job with job_id \"{job}\" and wait true."
    )
}

pub(super) fn plan(plan: &QuotaView) -> String {
    format!("Quota of {}: {}.", describe::quota_owner(plan), plan.summary)
}

pub(super) fn jobs(jobs: &[JobView]) -> String {
    let row = |job: &JobView| {
        let (created, task) = (job.created_at.to_string(), one_line(&job.task, 80));
        [job.id.to_string(), job.lane.to_string(), job.status_text(), created, task]
    };
    table(["job", "lane", "status", "created", "task"], jobs.iter().map(row))
}

pub(super) fn lanes(lanes: &[LaneView]) -> String {
    if lanes.is_empty() {
        return describe::NO_LANES.into();
    }
    let row = |lane: &LaneView| {
        let program = or_dash(lane.cli_path.as_ref().map(|path| path.display()));
        let [model, effort, speed] = lane.tuning.fields().map(|(_, value)| or_dash(value.as_ref()));
        let [role, session, last] =
            [&lane.role, &lane.session_id, &lane.last_model].map(|cell| or_dash(cell.as_ref()));
        let (id, product, state) = (lane.id.to_string(), lane.worker.to_string(), lane.state.to_string());
        [id, product, role, model, effort, speed, state, session, last, program]
    };
    let header =
        ["lane", "product", "role", "model", "effort", "speed", "state", "session", "last ran", "program"];
    let problem = |lane: &LaneView| Some(format!("\n\nLane `{}`: {}", lane.id, lane.last_error.as_ref()?));
    table(header, lanes.iter().map(row)) + &lanes.iter().filter_map(problem).collect::<String>()
}

pub(super) fn model_lists(lists: &[ModelList]) -> String {
    let section = |list: &ModelList| {
        format!("## {}\n\n{}", list.product, list.error.clone().unwrap_or_else(|| models(&list.models)))
    };
    match lists {
        [] => "No agent CLI is installed.".into(),
        _ => lists.iter().map(section).collect::<Vec<_>>().join("\n\n"),
    }
}

fn models(models: &[Model]) -> String {
    let line = |model: &Model| match &model.efforts[..] {
        [] => format!("- {}", model.id),
        efforts => format!("- {} (efforts: {})", model.id, listed(efforts)),
    };
    let more =
        models.len().checked_sub(MODELS).filter(|more| *more > 0).map(|more| format!("- and {more} more"));
    let lines: Vec<_> = models.iter().take(MODELS).map(line).chain(more).collect();
    if lines.is_empty() { "It lists no models.".into() } else { lines.join("\n") }
}

pub(super) fn table<const N: usize>(header: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let line = |cells: [String; N]| {
        format!("| {} |", cells.map(|cell| one_line(&cell, 300).replace('|', "\\|")).join(" | "))
    };
    let top = [header, ["---"; N]].map(|cells| cells.map(str::to_owned));
    top.into_iter().chain(rows).map(line).collect::<Vec<_>>().join("\n")
}

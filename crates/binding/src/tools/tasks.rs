//! The tools that start a job. An option of a job is added to their arguments here, and to the `Task` made from those.

use std::{
    path::PathBuf,
    time::{Duration, SystemTime},
};

use jiff::tz::TimeZone;
use laneway_core::{
    Authority, Error, JobId, Result, Timestamp,
    api::{AskConsentAgain, ContinueChild, SpawnChild, SpawnedChild, Submit, SubmitEach},
    base::time::parse_moment,
    model::{Limit, ModelOptions, Task},
    prompt::ChildRequest,
    rules::notices::covered_notice,
    view::JobView,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{
    Call,
    arguments::{has_items, parse, refuse_unused},
    children::GrantedAuthority,
    ladder::route_request,
};
use crate::host::ToolReply;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct DelegateArgs {
    task: String,
    /// Paths to inline.
    context_files: Option<Vec<PathBuf>>,
    /// Paths.
    logs: Option<Vec<PathBuf>>,
    images: Option<Vec<PathBuf>>,
    references: Option<Vec<String>>,
    acceptance: Option<Vec<String>>,
    /// Commands that must pass.
    checks: Option<Vec<String>>,
    /// Paths it must not change.
    protect: Option<Vec<PathBuf>>,
    worktree: Option<bool>,
    /// Ids of results to inline.
    from_jobs: Option<Vec<String>>,
    /// Ids to succeed first.
    after: Option<Vec<String>>,
    /// Reviewer's lane.
    review: Option<String>,
    /// Branch to commit on.
    onto: Option<String>,
    /// $5, 2M tokens or 25%.
    budget: Option<Vec<String>>,
    /// 07:00 or 8h.
    until: Option<String>,
    lane: Option<String>,
    /// Run on each.
    lanes: Option<Vec<String>>,
    /// Default: the lane's own.
    cwd: Option<PathBuf>,
    model: Option<String>,
    effort: Option<String>,
    speed: Option<String>,
    new_session: Option<bool>,
    /// Wait up to an hour.
    foreground: Option<bool>,
    timeout_minutes: Option<u32>,
    /// If held, ask the user again.
    allow_quota: Option<bool>,
    allow_credits: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ResumeArgs {
    job_id: String,
    instruction: String,
    /// Paths to inline.
    extra_context: Option<Vec<PathBuf>>,
    acceptance: Option<Vec<String>>,
    checks: Option<Vec<String>>,
    protect: Option<Vec<PathBuf>>,
    review: Option<String>,
    onto: Option<String>,
    budget: Option<Vec<String>>,
    until: Option<String>,
    /// Wait up to an hour.
    foreground: Option<bool>,
    timeout_minutes: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct SpawnArgs {
    /// The whole assignment.
    brief: String,
    label: Option<String>,
    acceptance: Option<String>,
    /// 1 to 10. Without it or route, the child has your model.
    difficulty: Option<f64>,
    /// A tier's id; no fallback.
    route: Option<String>,
    /// Tags for the tier.
    needs: Option<Vec<String>>,
    /// Ledger ids or tags to include.
    notes: Option<Vec<String>>,
    include_ledger: Option<bool>,
    /// Paths to inline.
    files: Option<Vec<PathBuf>>,
    /// Include this many of your last messages.
    transcript_messages: Option<usize>,
    extra: Option<String>,
    cwd: Option<PathBuf>,
    /// Commands that must pass.
    checks: Option<Vec<String>>,
    protect: Option<Vec<PathBuf>>,
    /// Only on CLI tiers.
    worktree: Option<bool>,
    from_jobs: Option<Vec<String>>,
    after: Option<Vec<String>>,
    review: Option<String>,
    onto: Option<String>,
    budget: Option<Vec<String>>,
    until: Option<String>,
    authority: Option<GrantedAuthority>,
    /// A child's id: send it only the brief, in its thread.
    r#continue: Option<String>,
    // Every child has a thread of its own anyway.
    #[serde(rename = "fresh")]
    #[schemars(skip)]
    _fresh: Option<bool>,
}

impl Call<'_> {
    pub(super) async fn delegate(&self, tool: &str, args: Value) -> Result<ToolReply> {
        let config = self.supervisor.config()?;
        let Some(product) = config.products.iter().find(|product| product.tool == tool) else {
            return Err(Error::Usage(format!("there is no tool `{tool}` any more")));
        };
        let args: DelegateArgs = parse(args)?;
        let task = Task {
            product: Some(product.id.clone()),
            lane: args.lane,
            cwd: args.cwd,
            acceptance: args.acceptance.unwrap_or_default(),
            references: args.references.unwrap_or_default(),
            files: args.context_files.unwrap_or_default(),
            logs: args.logs.unwrap_or_default(),
            images: args.images.unwrap_or_default(),
            tuning: ModelOptions { model: args.model, effort: args.effort, speed: args.speed },
            checks: args.checks.unwrap_or_default(),
            protect: args.protect.unwrap_or_default(),
            worktree: args.worktree.unwrap_or(false),
            from_jobs: job_ids(args.from_jobs)?,
            after: job_ids(args.after)?,
            review: args.review,
            onto: args.onto,
            budget: limits(args.budget)?,
            until: end_time(args.until)?,
            new_session: args.new_session.unwrap_or(false),
            ..timed_task(args.task, args.foreground, args.timeout_minutes)
        };
        // These flags allow nothing. A job that needs a yes is held, and its person is asked.
        if [args.allow_quota, args.allow_credits].contains(&Some(true))
            && let Some(held) = self.call(AskConsentAgain(task.clone())).await?
        {
            return Ok(self.reply(&held));
        }
        let jobs = match args.lanes.filter(|lanes| !lanes.is_empty()) {
            Some(lanes) => self.call(SubmitEach { task, lanes }).await?,
            None => vec![self.call(Submit(task)).await?],
        };
        self.wait_and_reply(jobs).await
    }

    pub(super) async fn resume(&self, args: ResumeArgs) -> Result<ToolReply> {
        let task = Task {
            continues: Some(args.job_id.parse()?),
            files: args.extra_context.unwrap_or_default(),
            acceptance: args.acceptance.unwrap_or_default(),
            checks: args.checks.unwrap_or_default(),
            protect: args.protect.unwrap_or_default(),
            review: args.review,
            onto: args.onto,
            budget: limits(args.budget)?,
            until: end_time(args.until)?,
            ..timed_task(args.instruction, args.foreground, args.timeout_minutes)
        };
        self.wait_and_reply(vec![self.call(Submit(task)).await?]).await
    }

    pub(super) async fn spawn(&self, args: SpawnArgs) -> Result<ToolReply> {
        if args.r#continue.is_some() {
            args.check_continuation()?;
        }
        let task = Task {
            acceptance: args.acceptance.into_iter().collect(),
            checks: args.checks.unwrap_or_default(),
            protect: args.protect.unwrap_or_default(),
            worktree: args.worktree.unwrap_or(false),
            from_jobs: job_ids(args.from_jobs)?,
            after: job_ids(args.after)?,
            review: args.review,
            onto: args.onto,
            budget: limits(args.budget)?,
            until: end_time(args.until)?,
            ..Task::new(args.brief)
        };
        let SpawnedChild { job, route, pack_bytes, cuts } = if let Some(child) = args.r#continue {
            self.call(ContinueChild { child, task }).await?
        } else {
            let older = self.messages.len().saturating_sub(args.transcript_messages.unwrap_or(0));
            let request = ChildRequest {
                task: Task {
                    wish: Some(route_request(args.difficulty, args.route, args.needs)),
                    files: args.files.unwrap_or_default(),
                    cwd: args.cwd,
                    authority: args.authority.map(Authority::from),
                    ..task
                },
                label: args.label,
                notes: args.notes.unwrap_or_default(),
                include_ledger: args.include_ledger.unwrap_or(false),
                messages: self.messages[older..].to_vec(),
                extra: args.extra,
            };
            self.call(SpawnChild(request)).await?
        };
        let mut lines =
            vec![format!("{} has {}, which is {}. Pack: {pack_bytes} bytes.", job.lane, job.id, job.status)];
        lines.extend((!route.is_empty()).then(|| format!("Route: {route}.")));
        lines.extend((!cuts.is_empty()).then(|| format!("Left out: {}.", cuts.join("; "))));
        lines.extend(job.remarks(0, 0));
        Ok(ToolReply { job: Some((&job).into()), ..lines.join("\n").into() })
    }

    /// The reply to a call that has stored these jobs, once those in the foreground have been waited for.
    async fn wait_and_reply(&self, mut jobs: Vec<JobView>) -> Result<ToolReply> {
        let advice = self.wait(&mut jobs, |job| job.foreground).await?;
        let text = jobs.iter().map(|job| self.reply(job).text).collect::<Vec<_>>().join("\n\n") + &advice;
        let open = jobs.first().filter(|_| jobs.iter().any(|job| !job.ended));
        let covered_notice = covered_notice(&jobs, self.session);
        Ok(ToolReply { job: open.map(Into::into), covered_notice, ..text.into() })
    }
}

impl SpawnArgs {
    /// Refuses what only a new child can be given.
    fn check_continuation(&self) -> Result<()> {
        refuse_unused(
            "a child that is continued keeps its tier, directory and level, and gets no pack, so put what it needs \
             in `brief`",
            [
                ("difficulty", self.difficulty.is_some_and(|difficulty| difficulty != 0.0)),
                ("route", self.route.is_some()),
                ("needs", has_items(self.needs.as_ref())),
                ("notes", has_items(self.notes.as_ref())),
                ("include_ledger", self.include_ledger == Some(true)),
                ("files", has_items(self.files.as_ref())),
                ("transcript_messages", self.transcript_messages.is_some_and(|count| count > 0)),
                ("extra", self.extra.is_some()),
                ("cwd", self.cwd.is_some()),
                ("authority", matches!(self.authority, Some(GrantedAuthority::Full))),
            ],
        )
    }
}

fn timed_task(text: String, foreground: Option<bool>, timeout_minutes: Option<u32>) -> Task {
    let timeout = timeout_minutes.map(|minutes| Duration::from_mins(minutes.into()));
    Task { foreground: foreground.unwrap_or(false), timeout, ..Task::new(text) }
}

fn job_ids(names: Option<Vec<String>>) -> Result<Vec<JobId>> {
    names.iter().flatten().map(|name| Ok(name.parse()?)).collect()
}

fn limits(texts: Option<Vec<String>>) -> Result<Vec<Limit>> {
    texts.iter().flatten().map(|text| text.parse()).collect()
}

fn end_time(text: Option<String>) -> Result<Option<Timestamp>> {
    let moment = text.map(|text| parse_moment(&text, SystemTime::now().into(), &TimeZone::system()));
    moment.transpose().map_err(|error| Error::Usage(format!("bad `until`: {error}")))
}

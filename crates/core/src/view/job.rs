//! A job as users see it, and what has come of it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{JobState, WorktreeView};
use crate::{
    Authority, Failure, FailureKind, Job, JobId, LaneId, ProductId, Status, Timestamp,
    base::{
        text::{head, listed, one_line},
        time::duration_text,
    },
    job::State,
    model::{
        Budget, Consent, Evidence, InPlaceChange, ModelOptions, PlanTask, QuotaReading, Review, Spent, Usage,
        Verdict, WorkerQuestion, WorkerReport, WorktreeState, check,
    },
};

/// A job at one moment.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct JobView {
    /// The job's id.
    pub id: JobId,
    /// The job's lane.
    pub lane: LaneId,
    /// The product that does the work, or `dsh` for a subagent.
    pub worker: ProductId,
    /// Where the job stands.
    pub status: Status,
    /// Where the job stands, in a word that says more than its status.
    #[serde(default)]
    pub state: JobState,
    /// Whether the job is over. A `blocked` job that only lacks a secret is not.
    pub ended: bool,
    /// Whether the job cannot go on until a person acts.
    #[serde(default)]
    pub needs_person: bool,
    /// The job that it cannot go on without: one that it starts after or follows up, or its review.
    pub waits_for: Option<JobId>,
    /// Why the job is not running, and what would make it go on.
    pub note: Option<String>,
    /// What a person must allow, while it is held.
    pub needs: Vec<Consent>,
    /// When the job goes on, while it is waiting.
    pub resumes_at: Option<Timestamp>,
    /// What the job's worker is waiting to be told. A steering message answers it.
    pub question: Option<WorkerQuestion>,
    /// The job's worker's newest report, while it runs.
    pub report: Option<WorkerReport>,
    /// The caller's words.
    pub task: String,
    /// The answer. A job that failed keeps as much of one as there was.
    pub result_text: Option<String>,
    /// What the job's worker says, in its answer, that it is blocked by. The job may be `completed` all the same.
    pub blockers: Option<String>,
    /// The hosts and paths that a person has allowed this job alone.
    #[serde(default)]
    pub allowed: Vec<String>,
    /// Whether the task or the answer is cut to its first 2 KiB, as in lists.
    pub shortened: bool,
    /// What checks made of the answer.
    pub verdict: Verdict,
    /// What each check found in the last answer.
    pub checks: Vec<Evidence>,
    /// How often a refuted answer went back to its present worker.
    pub repairs: u32,
    /// The job's worktree, if it has one.
    pub worktree: Option<WorktreeView>,
    /// What the job changed in its checkout, if it worked there directly.
    pub change: Option<InPlaceChange>,
    /// The jobs that must succeed before it starts.
    #[serde(default)]
    pub after: Vec<JobId>,
    /// The job's reviews, if it has a reviewer.
    pub review: Option<Review>,
    /// The job whose work it reviews, if it is a review.
    pub review_of: Option<JobId>,
    /// The branch that its work goes onto.
    pub onto: Option<String>,
    /// Its commit on that branch. A job that changed nothing has none.
    pub landed: Option<String>,
    /// Why a job with a reviewer, a branch or a plan is no success, although it is completed and not refuted.
    pub shortfall: Option<String>,
    /// The budgets that it counts towards.
    #[serde(default)]
    pub budgets: Vec<Budget>,
    /// What all the jobs of each of those budgets have spent. Lists leave it out.
    #[serde(default)]
    pub budgets_spent: Vec<Spent>,
    /// Its task in a plan.
    pub plan: Option<PlanTask>,
    /// The jobs that were given its task at once, itself included.
    pub group: Vec<JobId>,
    /// What sort of thing went wrong.
    pub failure_kind: Option<FailureKind>,
    /// The cause and the fix.
    pub last_error: Option<String>,
    /// Whether resuming it as it is may work.
    pub retryable: bool,
    /// The files in the job's `out/`: relative to `cwd` if they are inside it, and otherwise absolute.
    pub artifacts: Vec<PathBuf>,
    /// Refused tool calls, as `tool: target`.
    pub denials: Vec<String>,
    /// What the job's user should know besides.
    pub warnings: Vec<String>,
    /// The product's id for its thread.
    pub session_id: Option<String>,
    /// Whether the job was asked to start a new thread.
    pub new_session: bool,
    /// Whether the job's prompt carried a re-brief from the records.
    pub rebriefed: bool,
    /// The job that this one follows up.
    pub parent_job_id: Option<JobId>,
    /// The session that gets its notices.
    pub owner_session_id: Option<String>,
    /// The id of the notice that tells that session of this status.
    pub notice_id: Option<String>,
    /// The tier that the job is on, if it is routed.
    pub tier: Option<String>,
    /// The tiers that the job has left.
    pub fallbacks: Vec<String>,
    /// The model, effort and speed that were asked for.
    #[serde(flatten)]
    pub tuning: ModelOptions,
    /// The model that really answered.
    pub actual_model: Option<String>,
    /// Tokens and cost, for this job alone.
    pub usage: Usage,
    /// The fall in the credit balance while it ran.
    pub credits_spent: Option<f64>,
    /// Whether any of it ran on credits or overage.
    pub on_credits: bool,
    /// The reading that the job is held by, or else the last that it saw.
    pub quota: Option<QuotaReading>,
    /// What the worker may change.
    pub authority: Authority,
    /// The directory that the worker works in.
    pub cwd: PathBuf,
    /// The directory of the job's packet and its `out/`.
    pub job_dir: PathBuf,
    /// The job's packet, from the first attempt on.
    pub packet_path: PathBuf,
    /// The attached images.
    pub images: Vec<PathBuf>,
    /// Whether the job's caller waited for it.
    pub foreground: bool,
    /// The job's timeout. Zero is none.
    pub timeout_minutes: f64,
    /// How many attempts were started.
    pub attempts: u32,
    /// The last worker's process.
    pub pid: Option<u32>,
    /// How the last worker exited, if it did.
    pub exit_code: Option<i32>,
    /// The end of the job's stderr.
    pub stderr_tail: String,
    /// When the job was submitted.
    pub created_at: Timestamp,
    /// When the job's first attempt started.
    pub started_at: Option<Timestamp>,
    /// When the job ended.
    pub finished_at: Option<Timestamp>,
}

impl JobView {
    /// The view of `job`, with only as much of its texts as the record holds.
    #[doc(hidden)]
    pub fn of_record(job: &Job, now: Timestamp) -> Self {
        let (spec, input, run, output) = (job.spec(), job.input(), job.run(), job.output());
        let relative = |path: &PathBuf| path.strip_prefix(&input.cwd).unwrap_or(path).to_owned();
        let left = job.routing().into_iter().flat_map(|routing| &routing.former);
        let has_more_steps = input.reviewer.is_some() || input.onto.is_some() || input.plan.is_some();
        Self {
            id: job.id,
            lane: spec.lane.clone(),
            worker: spec.executor.name(),
            status: job.status(),
            state: JobState::of(job),
            ended: job.has_ended(),
            needs_person: job.needs_person(),
            waits_for: job.waits_for(),
            note: note(job, now),
            needs: if let State::Held(needs) = job.state() { needs.clone() } else { Vec::new() },
            resumes_at: if let State::Waiting(until) = *job.state() { Some(until) } else { None },
            question: run.callbacks.question.clone(),
            report: run.callbacks.report.clone(),
            task: input.task.start.clone(),
            result_text: output.result.as_ref().map(|result| result.start.clone()),
            blockers: job.final_blockers().map(str::to_owned),
            allowed: spec.grants.names().collect(),
            shortened: !input.task.is_whole() || output.result.as_ref().is_some_and(|text| !text.is_whole()),
            verdict: job.verdict(),
            checks: output.evidence.clone(),
            repairs: run.retries.repairs,
            worktree: WorktreeView::of(job),
            change: output.change.as_deref().cloned(),
            after: input.after.clone(),
            review: output.review.as_deref().cloned(),
            review_of: input.reviewed.as_ref().map(|reviewed| reviewed.job),
            onto: input.onto.as_ref().map(|onto| onto.branch.clone()),
            landed: output.landed.clone(),
            shortfall: job.shortfall().filter(|_| has_more_steps).map(str::to_owned),
            budgets: input.budgets.clone(),
            budgets_spent: Vec::new(),
            plan: input.plan.as_deref().cloned(),
            group: input.group.as_ref().map(|group| group.jobs.clone()).unwrap_or_default(),
            failure_kind: output.failure.as_ref().map(|failure| failure.kind),
            last_error: output.failure.as_ref().map(|failure| failure.message.clone()),
            retryable: job.status() == Status::Retryable,
            artifacts: output.artifacts.iter().map(relative).collect(),
            denials: output.denials.clone(),
            warnings: output.warnings.iter().cloned().chain(job.other_writers_warning()).collect(),
            session_id: run.thread.clone(),
            new_session: spec.new_session,
            rebriefed: run.rebriefed,
            parent_job_id: input.parent,
            owner_session_id: spec.owner.clone(),
            notice_id: job.notice_id(),
            tier: job.tier().map(|tier| tier.id.clone()),
            fallbacks: left.map(|left| left.tier.id.clone()).collect(),
            tuning: spec.tuning.clone(),
            actual_model: output.actual_model.clone(),
            usage: output.usage,
            credits_spent: Some((output.credits_spent * 1e4).round() / 1e4).filter(|spent| *spent > 0.0),
            on_credits: output.on_credits,
            quota: run.quota.clone().filter(|reading| !reading.is_empty()),
            authority: job.effective_authority(),
            cwd: input.cwd.clone(),
            job_dir: input.dir.clone(),
            packet_path: job.packet_path(),
            images: spec.options.images.clone(),
            foreground: spec.foreground,
            timeout_minutes: spec.timeout.unwrap_or_default().as_secs_f64() / 60.0,
            attempts: run.attempts,
            pid: run.pid,
            exit_code: output.exit_code,
            stderr_tail: output.stderr.clone(),
            created_at: input.created_at,
            started_at: run.started_at,
            finished_at: run.finished_at,
        }
    }

    /// The job's status in words, which do not pass a blocked worker's answer off as a plain success.
    pub fn status_text(&self) -> String {
        self.status.describe(self.blockers.as_deref())
    }

    /// Whether the job has an answer, its checks, if any, have verified its work as it is now, and it has been approved
    /// and landed if it was to be.
    pub fn succeeded(&self) -> bool {
        self.status == Status::Completed
            && matches!(self.verdict, Verdict::Verified | Verdict::Unchecked)
            && self.shortfall.is_none()
    }

    /// Whether its checks could not run, and nothing else is left to do: no review and no landing.
    pub fn only_needs_checks(&self) -> bool {
        self.failure_kind == Some(FailureKind::CannotCheck) && self.onto.is_none() && self.review.is_none()
    }

    /// What an approval of many jobs, which names `named`, allows this one: only what it is held for, and paid credits
    /// only by name. `None` if it passes this job over.
    pub fn consents_in_bulk(&self, named: &[Consent]) -> Option<Vec<Consent>> {
        let is_meant =
            |need: &Consent| if named.is_empty() { *need != Consent::Credits } else { named.contains(need) };
        let consents: Vec<_> = self.needs.iter().copied().filter(is_meant).collect();
        (!consents.is_empty()).then_some(consents)
    }

    /// The first files that the job changed, in its worktree or in place.
    pub fn changed_files(&self) -> &[String] {
        let in_place = self.change.as_ref().map(|change| &change.capture.files);
        self.worktree.as_ref().map(|worktree| &worktree.files).or(in_place).map_or(&[], Vec::as_slice)
    }

    /// What anyone who reads its answer should know too, a line each, with at most so many artifacts and
    /// refusals.
    pub fn remarks(&self, artifacts: usize, denials: usize) -> Vec<String> {
        fn some(label: &str, items: impl ExactSizeIterator<Item = String>, limit: usize) -> Option<String> {
            let count = items.len();
            let more = (count > limit).then(|| format!("and {} more", count - limit));
            (count > 0).then(|| format!("{label}: {}", listed(items.take(limit).chain(more))))
        }
        let failure = self.failure_kind.zip(self.last_error.as_ref());
        let credits = match self.credits_spent {
            Some(spent) => Some(format!("Credits spent: {spent}")),
            None => self.on_credits.then(|| "It ran on paid credits or overage.".to_owned()),
        };
        let blockers = self.blockers.as_ref().map(|text| one_line(text, 400));
        let paths = self.artifacts.iter().map(|path| self.cwd.join(path).display().to_string());
        let lines = [
            failure.map(|(kind, message)| format!("Failure ({kind}): {message}")),
            blockers.map(|text| format!("The worker says that it is blocked: {text}")),
            self.report.as_ref().map(WorkerReport::quoted),
            self.question.as_ref().map(WorkerQuestion::quoted),
            self.note.clone(),
            check::summary(self.verdict, &self.checks, self.repairs),
            self.review.as_ref().and_then(Review::describe),
            self.shortfall.as_ref().map(|why| format!("It has not succeeded: {why}. Resume it to go on.")),
            self.describe_landing().or_else(|| self.worktree.as_ref().filter(|_| self.ended)?.describe()),
            self.change.as_ref().and_then(InPlaceChange::describe),
            credits,
            some("Artifacts", paths, artifacts),
            some("Refused", self.denials.iter().cloned(), denials),
            self.rebriefed.then(|| "The worker was re-briefed from the records.".to_owned()),
        ];
        let warnings = self.warnings.iter().map(|warning| format!("Warning: {warning}"));
        lines.into_iter().flatten().chain(warnings).collect()
    }

    fn describe_landing(&self) -> Option<String> {
        let (branch, worktree) = (self.onto.as_ref()?, self.worktree.as_ref()?);
        let changes = worktree.summary.as_ref()?;
        match &self.landed {
            Some(commit) => Some(format!("Landed on {branch} as {}: {changes}", head(commit, 10))),
            None if worktree.state != WorktreeState::Open || changes.is_empty() => None,
            None => Some(format!("Worktree: {changes}, not yet on {branch}")),
        }
    }

    /// What has come of the job so far.
    pub fn outcome(&self) -> JobOutcome {
        let answer = self.result_text.clone().unwrap_or_default();
        let kind = self.failure_kind.unwrap_or(FailureKind::Error);
        let failure = Failure { kind, message: self.last_error.clone().unwrap_or_default(), retry_at: None };
        let (verdict, checks, blockers) = (self.verdict, self.checks.clone(), self.blockers.clone());
        match (self.status, verdict, &self.question, self.waits_for) {
            (Status::Completed, Verdict::Refuted, ..) => JobOutcome::Refuted { answer, checks },
            _ if let Some(reason) = self.shortfall.clone() => JobOutcome::NotAccepted { answer, reason },
            (Status::Completed, ..) => JobOutcome::Answered { answer, verdict, blockers },
            (Status::Canceled, ..) => JobOutcome::Canceled,
            _ if self.ended => JobOutcome::Failed { failure, retryable: self.retryable },
            (Status::Held, ..) => JobOutcome::NeedsApproval(self.needs.clone()),
            (.., Some(job)) if self.needs_person && self.failure_kind.is_none() => JobOutcome::Behind(job),
            _ if self.needs_person => JobOutcome::Stalled(failure),
            (_, _, Some(question), _) => JobOutcome::Asking(question.clone()),
            _ => JobOutcome::InProgress { resumes_at: self.resumes_at },
        }
    }
}

fn note(job: &Job, now: Timestamp) -> Option<String> {
    let id = job.id;
    Some(match job.state() {
        State::Held(needs) => {
            let will_reset = plan_behind(job, needs).is_some_and(|reading| !reading.uses_credit_model());
            let reset = if will_reset { " Otherwise it starts once the plan has reset." } else { "" };
            let wanted = describe_needs(job, needs, now);
            format!("It needs a person's yes to {wanted}: `{}`.{reset}", approve_command(id, needs))
        }
        State::Queued | State::Waiting(_) if job.run().lane_is_attached => {
            "A person has its lane, with `laneway attach`. It waits until they quit.".to_owned()
        }
        State::Waiting(until) if job.routing().is_some() && job.tier().is_none() => {
            format!(
                "Every tier is cooling down. It goes on by itself in {}, at {until}.",
                duration_text(until.since(now))
            )
        }
        State::Waiting(until) => {
            let plan = job.run().quota.as_ref().filter(|reading| reading.spent_until(now).is_some());
            let plan = plan.map(|reading| format!("The plan is spent ({}). ", reading.describe(now)));
            let (plan, pause) = (plan.unwrap_or_default(), duration_text(until.since(now)));
            format!("{plan}It goes on by itself in {pause}, at {until}; `laneway approve {id}` tries it now.")
        }
        State::Stalled => {
            let product = job.spec().executor.name();
            format!(
                "It stays queued, and is tried again by `laneway wait {id}`, or when {product} next gets a job."
            )
        }
        State::Queued => format!(
            "It waits for {} in the same checkout, since a job with checks has that to itself.",
            job.run().checkout_taken_by?
        ),
        State::AwaitsEarlierJob => {
            format!("It follows up {}, which needs a person first.", job.input().parent?)
        }
        State::AwaitsJob { job, is_stuck: false } => format!("It starts once {job} has succeeded."),
        State::AwaitsJob { job, is_stuck: true } => format!(
            "It starts after {job}, which has not succeeded and will not go on by itself. `laneway show {job}` says \
             why, and a follow-up that succeeds stands in for it."
        ),
        State::InReview { job, is_stuck: false } => format!("Its work is being reviewed by {job}."),
        State::InReview { job, is_stuck: true } => format!("Its review, {job}, needs a person first."),
        State::Landing => format!("Its work is being landed on {}.", job.input().onto.as_ref()?.branch),
        State::CannotLand => "It lands by itself once that is dealt with.".to_owned(),
        State::Running => job.how_to_answer()?,
        State::Canceling => "It is being cancelled.".to_owned(),
        _ => return None,
    })
}

/// The command that allows the job `id` all that it `needs`. Paid credits have to be named.
pub(crate) fn approve_command(id: JobId, needs: &[Consent]) -> String {
    let flags = needs.iter().filter(|_| needs.contains(&Consent::Credits));
    format!("laneway approve {id}{}", flags.map(|need| format!(" --{need}")).collect::<String>())
}

/// What a held job wants to do, with the real numbers.
pub(crate) fn describe_needs(job: &Job, needs: &[Consent], now: Timestamp) -> String {
    let wishes = needs.iter().map(|need| match need {
        Consent::Directory => {
            format!("work in {}, outside its session's workspace", job.input().cwd.display())
        }
        Consent::Quota => format!("use what is left of the {} plan", job.spec().executor.name()),
        Consent::Credits => "spend paid credits".to_owned(),
        Consent::Budget => {
            let reached = job.run().budget_reached.as_deref().unwrap_or("it is spent");
            format!("go on to its end past its budget ({reached})")
        }
    });
    let wishes = wishes.collect::<Vec<_>>().join(" and ");
    match plan_behind(job, needs) {
        Some(reading) => format!("{wishes} ({})", reading.describe(now)),
        None => wishes,
    }
}

/// The reading of the plan, if that is why the job has these `needs`.
fn plan_behind<'a>(job: &'a Job, needs: &[Consent]) -> Option<&'a QuotaReading> {
    job.run().quota.as_ref().filter(|_| needs.iter().any(|need| need.is_for_one_plan()))
}

/// What has come of a job so far. The first five variants are of a job that has ended.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's comment covers its fields")]
pub enum JobOutcome {
    /// The worker answered, and no check refutes its work. `blockers` is what it says kept it from finishing.
    Answered { answer: String, verdict: Verdict, blockers: Option<String> },
    /// The worker answered, and at least one of `checks` found its work at fault.
    Refuted { answer: String, checks: Vec<Evidence> },
    /// The worker answered and no check refutes its work, but for this `reason` it was not approved or did not land.
    NotAccepted { answer: String, reason: String },
    /// The job failed. If it is `retryable`, a follow-up may well work with nothing changed.
    Failed { failure: Failure, retryable: bool },
    /// Someone cancelled the job.
    Canceled,
    /// The job is held until a person approves each of these.
    NeedsApproval(Vec<Consent>),
    /// The job stays queued until a person deals with this failure, as by signing in.
    Stalled(Failure),
    /// The job waits for this job, which has failed or needs a person.
    Behind(JobId),
    /// The worker waits for an answer, which a steering message gives.
    Asking(WorkerQuestion),
    /// The job is queued or running, or goes on by itself at `resumes_at`.
    InProgress { resumes_at: Option<Timestamp> },
}

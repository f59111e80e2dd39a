//! A job's life. Each method is one transition: commit the job before acting on it.

use std::time::Duration;

use super::{
    FinalStatus, Group, JobInput, JobOutput, JobRun, JobSpec, Rework, State, TextHead, TextKind, blockers,
    parts::NoticeState,
};
use crate::{
    AttemptId, Failure, FailureKind, Job, JobId, Status, StoreError, Timestamp,
    base::{limits, text},
    model::{
        AttemptEnd, AttemptSummary, Consent, Ending, InPlaceChange, Progress, Review, Routing, Verdict,
        attempt::add_remark,
    },
};

/// How often a thread is resumed after its worker died.
pub const CRASH_RETRIES: u32 = 2;
/// How often a job is retried after an outage.
pub const OUTAGE_RETRIES: u32 = 3;
/// How often a job waits for its plan.
pub const QUOTA_RETRIES: u32 = 10;
/// How often real work gives a job back its retries after crashes and outages.
pub const MAX_RETRY_RENEWALS: u32 = 20;
/// An attempt in which the worker was active has done real work once it has written this much.
pub const REAL_WORK_TOKENS: u64 = 2000;
/// An attempt in which the worker was active has also done real work once it has run this long, since commands take
/// time and no tokens, and not every product counts those.
pub const REAL_WORK_TIME: Duration = Duration::from_mins(10);
/// A server that asks for a longer pause than this has run out, and is not merely busy.
const LONG_WAIT_AFTER: Duration = Duration::from_mins(1);

impl Job {
    /// Begins the job's next attempt, in `thread` or in a new one.
    pub fn start(&mut self, thread: Option<String>, is_rebriefed: bool, now: Timestamp) -> AttemptId {
        self.run.rebriefed |= is_rebriefed;
        if self.run.thread.is_none() {
            self.run.initial_thread.clone_from(&thread);
            self.run.thread = thread;
        }
        self.state = State::Running;
        self.run.attempts += 1;
        if let Some(routing) = &mut self.routing {
            routing.stays_on_tier = true;
        }
        self.run.started_at.get_or_insert(now);
        (self.run.pid, self.run.checkout_taken_by) = (None, None);
        self.run.quota = None;
        // A verdict is about the work as it was.
        if let Some(review) = &mut self.output.review {
            review.verdict = None;
        }
        // A job that waits out a stall is tried now and then to see whether its product is back. That is no news.
        if !self.run.waits_out_stall {
            self.notice_state.announced = None;
        }
        AttemptId { job: self.id, number: self.run.attempts }
    }

    /// Notes the job whose turn in their checkout this one waits for, if any.
    pub fn set_checkout_taken_by(&mut self, other: Option<JobId>) {
        self.run.checkout_taken_by = other;
    }

    /// Notes whether a person is attached to the job's lane.
    pub(crate) fn set_lane_attached(&mut self, is_attached: bool) {
        self.run.lane_is_attached = is_attached;
    }

    /// Whether pruning up to `cutoff` deletes the job. An open worktree can only be applied through its job.
    pub fn can_be_pruned(&self, cutoff: Timestamp) -> bool {
        self.run.finished_at.is_some_and(|time| time <= cutoff) && self.open_worktree().is_none()
    }

    /// Takes back an attempt that was committed and never reached its keeper.
    pub fn unstart(&mut self, now: Timestamp) {
        self.run.attempts = self.run.attempts.saturating_sub(1);
        match self.state {
            State::Canceling => self.end(FinalStatus::Canceled, now),
            _ => self.requeue(State::Queued),
        }
    }

    /// Notes what is known so far of the running attempt.
    pub fn note_pid_thread_warnings(&mut self, summary: &AttemptSummary) {
        self.run.pid = summary.pid.or(self.run.pid);
        summary.warnings.iter().for_each(|warning| add_remark(&mut self.output.warnings, warning));
        self.run.thread = summary.thread.clone().or(self.run.thread.take());
    }

    /// The job's result once the running attempt has said `answer`. A repair says only what it mended, so its answer is
    /// added to the `earlier` result.
    pub fn result_with_repair(&self, earlier: Option<&str>, answer: String) -> String {
        let repairs = self.run.retries.repairs;
        let title = match self.run.rework {
            Some(Rework::Findings) => "After the review".to_owned(),
            Some(Rework::Conflicts) => "After the conflicts".to_owned(),
            _ if repairs > 0 => format!("Repair {repairs}"),
            _ => return answer,
        };
        let Some(earlier) = earlier.filter(|_| !answer.is_empty()) else { return answer };
        let whole = format!("{}\n\n---\n\n# {title}\n\n{answer}", earlier.trim_end());
        text::clip_middle(&whole, limits::ANSWER_BYTES).into_owned()
    }

    /// Decides what follows the running attempt, which ended at `now`.
    pub fn finish_attempt(&mut self, end: &AttemptEnd, retry_delay: Duration, now: Timestamp) {
        if self.running().is_none() {
            return;
        }
        self.record_attempt_end(end);
        self.renew_retries(&end.summary);
        self.output.failure = None;
        match &end.ending {
            Ending::Answered if self.is_repairable() && self.has_repairs_left() => {
                self.run.retries.repairs += 1;
                self.requeue(State::Queued);
            }
            // An answer that beat the cancellation was paid for, and is kept.
            Ending::Answered => self.go_on_with_answer(now),
            Ending::Canceled => self.end(FinalStatus::Canceled, now),
            _ if self.state == State::Canceling => self.end(FinalStatus::Canceled, now),
            Ending::QuotaStop
                if self.can_start_or_resume()
                    && try_use_retry(&mut self.run.retries.quota_waits, QUOTA_RETRIES) =>
            {
                self.requeue(State::Queued)
            }
            Ending::QuotaStop => {
                let message = "the quota gate stopped it, and it cannot go on by itself; see `laneway quota`, then resume it";
                self.give_up(Failure::new(FailureKind::Quota, message), FinalStatus::Retryable, now);
            }
            // The gate holds it, and puts this in better words if it finds a budget spent too.
            Ending::BudgetStop => {
                self.run.budget_reached = Some("it was reached during a turn".into());
                self.requeue(State::Queued);
            }
            Ending::Failed(failure) => self.retry_or_end(failure, retry_delay, now),
        }
    }

    /// Has an answer that needs no repair reviewed and landed, as far as the job asks for that, or else ends the job.
    fn go_on_with_answer(&mut self, now: Timestamp) {
        let status = self.conclude_checks();
        let is_sound =
            status == FinalStatus::Completed && self.verdict() != Verdict::Refuted && !self.has_given_up();
        if !is_sound || self.state == State::Canceling {
            self.end(status, now);
        } else if self.input.reviewer.is_some() {
            self.state = State::ReviewDue;
        } else {
            self.land_or_complete(now);
        }
    }

    /// Whether another turn could change the work.
    pub(super) fn can_rework(&self) -> bool {
        self.time_left() != Some(Duration::ZERO)
    }

    /// Gives work that had passed its checks back to its author, with repairs of its own.
    pub(super) fn send_back(&mut self, rework: Rework) {
        (self.run.rework, self.run.retries.earlier_repairs) = (Some(rework), self.run.retries.repairs);
        self.requeue(State::Queued);
    }

    /// Ends the job, or marks it so that its keeper is told to.
    pub fn cancel(&mut self, now: Timestamp) {
        match self.state {
            State::Running => self.state = State::Canceling,
            State::Canceling | State::Ended(_) => {}
            // The branch may have moved already, which only its merge queue can tell.
            _ if self.run.landing.pending.is_some() => self.run.landing.is_canceled = true,
            _ => {
                self.output.failure = None;
                self.end(FinalStatus::Canceled, now);
            }
        }
    }

    /// Keeps the job queued while its product needs a person.
    pub fn stall(&mut self, failure: &Failure) {
        self.run.waits_out_stall = true;
        self.output.failure = Some(failure.clone());
        self.requeue(State::Stalled);
    }

    /// Ends the job for a reason that retrying would not change.
    pub fn give_up(&mut self, failure: Failure, status: FinalStatus, now: Timestamp) {
        self.output.failure = Some(failure);
        self.end(status, now);
    }

    /// What is left of its timeout.
    pub fn time_left(&self) -> Option<Duration> {
        // Each tier gets the whole time.
        let elsewhere = self.routing.as_ref().and_then(|it| it.former.last()).map(|tier| tier.total_worked);
        let worked = self.run.worked.saturating_sub(elsewhere.unwrap_or_default());
        self.spec.timeout.map(|timeout| timeout.saturating_sub(worked))
    }

    /// Faults that have real work between them are not one lasting fault, so they are counted afresh.
    fn renew_retries(&mut self, summary: &AttemptSummary) {
        let has_worked = summary.progress == Progress::Underway
            && (summary.usage.output_tokens >= REAL_WORK_TOKENS || summary.worked >= REAL_WORK_TIME);
        let retries = &mut self.run.retries;
        let has_faults = retries.crashes > 0 || retries.outages > 0;
        if has_worked && has_faults && try_use_retry(&mut retries.renewals, MAX_RETRY_RENEWALS) {
            (retries.crashes, retries.outages) = (0, 0);
        }
    }

    fn retry_or_end(&mut self, failure: &Failure, retry_delay: Duration, now: Timestamp) {
        use FailureKind as Kind;

        let can_go_on = self.can_start_or_resume();
        let next = match failure.kind {
            kind if kind.stalls_product() && self.run.waits_out_stall && can_go_on => State::Stalled,
            kind if kind.stalls_product() => State::Ended(FinalStatus::Blocked),
            Kind::SetupCommand | Kind::KeyWithheld => State::Ended(FinalStatus::Blocked),
            Kind::Config | Kind::Context | Kind::Refusal | Kind::BlockedByHook | Kind::Error => {
                State::Ended(FinalStatus::Failed)
            }
            Kind::ThreadLost => {
                self.run.thread = None;
                let untouched = self.run.progress < Progress::Underway;
                if untouched && try_use_retry(&mut self.run.retries.threads, 1) {
                    let warning = "the thread was gone, so a new one was started and re-briefed";
                    add_remark(&mut self.output.warnings, warning);
                    State::Queued
                } else {
                    State::Ended(FinalStatus::Retryable)
                }
            }
            _ if !can_go_on => State::Ended(FinalStatus::Retryable),
            Kind::Interrupted if try_use_retry(&mut self.run.retries.crashes, CRASH_RETRIES) => {
                add_remark(&mut self.output.warnings, &format!("resumed after an interruption: {failure}"));
                State::Queued
            }
            Kind::RateLimit | Kind::Server | Kind::ThreadLocked
                if try_use_retry(&mut self.run.retries.outages, OUTAGE_RETRIES) =>
            {
                let backoff = now + retry_delay * 4u32.pow(self.run.retries.outages - 1);
                State::Waiting(backoff.max(failure.retry_at.unwrap_or_default()))
            }
            Kind::Quota => match failure.retry_at.or_else(|| self.run.quota.as_ref()?.spent_until(now)) {
                Some(reset) if try_use_retry(&mut self.run.retries.quota_waits, QUOTA_RETRIES) => {
                    State::Waiting(reset.max(now + retry_delay))
                }
                _ => State::Ended(FinalStatus::Retryable),
            },
            _ => State::Ended(FinalStatus::Retryable),
        };
        self.note_failure(failure, now);
        match next {
            State::Ended(status) => self.end(status, now),
            state => self.requeue(state),
        }
    }

    /// Keeps the time that `failure` names only if that is far enough off for the job's owner to hear of.
    pub(crate) fn note_failure(&mut self, failure: &Failure, now: Timestamp) {
        self.output.failure = Some(Failure { retry_at: long_wait_until(failure, now), ..failure.clone() });
    }

    /// Work that was begun can only go on in the thread that knows of it.
    pub(crate) fn can_start_or_resume(&self) -> bool {
        self.run.progress < Progress::Underway || self.run.thread.is_some()
    }

    pub(crate) fn record_attempt_end(&mut self, end: &AttemptEnd) {
        let summary = &end.summary;
        self.note_pid_thread_warnings(summary);
        self.run.callbacks = Default::default();
        self.run.progress = self.run.progress.max(summary.progress);
        self.output.actual_model = summary.model.clone().or(self.output.actual_model.take());
        self.run.worked = self.run.worked.saturating_add(summary.worked);
        self.output.usage += summary.usage;
        let rises = self.spending_in(summary).rises;
        self.output.rises.extend(rises.into_iter().filter(|rise| rise.to > rise.from));
        self.output.credits_spent += summary.credits_spent;
        self.output.on_credits |= summary.on_credits;
        self.run.quota.clone_from(&summary.quota);
        summary.denials.iter().for_each(|denial| add_remark(&mut self.output.denials, denial));
        if !end.answer.is_empty() {
            self.output.result = Some(TextHead::of(&end.answer));
            self.output.blockers = blockers::reported(&end.answer);
        }
        if end.ending == Ending::Answered {
            self.output.evidence.clone_from(&end.evidence);
            (self.output.is_evidence_stale, self.run.rework) = (false, None);
        }
        // An older capture would not be what the worker left, nor what the checks judged.
        let has_own_files = self.input.reviewed.is_none();
        if has_own_files && (end.capture.is_some() || summary.progress == Progress::Underway) {
            let capture = end.capture.clone();
            self.output.is_evidence_stale |=
                end.ending != Ending::Answered && self.verdict() == Verdict::Verified;
            match &mut self.worktree {
                Some(worktree) => worktree.capture = capture,
                None => {
                    self.output.change =
                        capture.map(|capture| InPlaceChange { capture, undone: false }.into())
                }
            }
            self.output.diff = end.capture.as_ref().map(|_| TextHead::of(&end.diff));
        }
        self.output.artifacts.clone_from(&end.artifacts);
        self.output.exit_code = end.exit_code;
        self.output.stderr.clone_from(&end.stderr);
    }

    pub(crate) fn requeue(&mut self, state: State) {
        // A product may forget a thread in which nothing happened, and the lane's may change meanwhile.
        let progress = self.run.progress;
        if progress == Progress::Unsent || (state == State::Stalled && progress == Progress::Sent) {
            self.run.thread = None;
        }
        self.state = state;
    }

    pub(super) fn end(&mut self, status: FinalStatus, now: Timestamp) {
        self.state = State::Ended(status);
        self.run.finished_at = Some(now);
        self.notice_state.announced = None;
    }

    /// A job that is queued, or held if it would work outside its owner's workspace.
    pub fn new(id: JobId, spec: JobSpec, input: JobInput, routing: Option<Routing>) -> Self {
        let state = State::Held(vec![Consent::Directory]);
        let (worktree, run, output, notice_state) = Default::default();
        let routing = routing.map(Box::new);
        let mut job = Self { id, spec, input, routing, worktree, state, run, output, notice_state };
        if !job.spec.outside_workspace {
            job.state = job.unstarted_state();
        }
        job.output.review = job.input.reviewer.as_ref().map(|it| Review::new(it.lane.clone()).into());
        if let Some(tier) = job.tier().cloned() {
            job.move_to(tier);
        }
        job
    }

    /// Gives a new job its task and its packet, which names the job.
    pub fn set_texts(&mut self, task: TextHead, packet: TextHead) {
        (self.input.task, self.input.packet) = (task, packet);
    }

    /// Makes a new job one of several that were given the same task.
    pub fn join_group(&mut self, group: Group, warning: Option<String>) {
        self.input.group = Some(group.into());
        self.output.warnings.extend(warning);
    }

    /// Has a new job stay queued while its product is stalled, unless its caller waits for it.
    pub fn set_waits_out_stall(&mut self) {
        self.run.waits_out_stall = !self.spec.foreground;
    }

    /// This job, as one that another program has run to its end, and has told its owner of.
    #[must_use]
    pub fn into_imported(self, status: FinalStatus, run: JobRun, output: JobOutput) -> Self {
        let state = State::Ended(status);
        let notice_state = NoticeState { announced: Some(state.status()), ..NoticeState::default() };
        Self { state, run, output, notice_state, ..self }
    }

    /// Gives an imported job the request, the parent and the id that it has in this store.
    pub(crate) fn set_imported_ids(&mut self, request: String, parent: Option<JobId>, id: JobId) {
        if id != self.id {
            self.output.warnings.push(format!("it was {} before it was imported", self.id));
        }
        (self.spec.request, self.input.parent, self.id) = (request, parent, id);
    }

    pub(crate) fn mark_text_lost(&mut self, kind: TextKind, error: &StoreError) {
        let cut = |text: &TextHead| TextHead::of(&text.start);
        match kind {
            TextKind::Task => self.input.task = cut(&self.input.task),
            TextKind::Packet => self.input.packet = cut(&self.input.packet),
            TextKind::Result => self.output.result = self.output.result.as_ref().map(cut),
            // The start of a patch would pass for all of it.
            TextKind::Diff => self.output.diff = None,
        }
        let message = format!("its whole {kind} is lost, since {error}");
        if kind == TextKind::Result && self.status() == Status::Completed {
            self.state = State::Ended(FinalStatus::Failed);
            self.output.failure = Some(Failure::new(FailureKind::Error, message));
        } else {
            add_remark(&mut self.output.warnings, &message);
        }
    }

    /// Takes back every yes, since a repair of the store may have lost its withdrawal.
    pub(crate) fn forget_consents(&mut self) {
        self.run.consents.clear();
    }

    /// Ends a job that may have run already. A keeper that still has it is told to stop, and its answer is kept if
    /// it has one.
    pub fn stop_after_store_repair(&mut self, now: Timestamp) {
        let message = "the store was damaged, and the job may have run or been cancelled; resume it if it is still wanted";
        if self.running().is_some() {
            add_remark(&mut self.output.warnings, message);
            self.cancel(now);
        } else {
            self.give_up(Failure::new(FailureKind::Interrupted, message), FinalStatus::Retryable, now);
        }
    }
}

/// The end of the wait that `failure` asks for, if that is longer than a pause.
pub(crate) fn long_wait_until(failure: &Failure, now: Timestamp) -> Option<Timestamp> {
    failure.retry_at.filter(|time| time.since(now) > LONG_WAIT_AFTER)
}

/// Uses one of `limit` tries, if there is one left.
pub(super) fn try_use_retry(used: &mut u32, limit: u32) -> bool {
    let available = *used < limit;
    *used += u32::from(available);
    available
}

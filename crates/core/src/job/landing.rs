//! A job's way onto its branch. The branch's merge queue takes each step, and the job's lane commits it.

use super::{FinalStatus, Rework, State, TextHead};
use crate::{
    Error, Failure, FailureKind, Job, Result, Timestamp,
    base::{
        limits,
        text::{clip_middle, listed},
    },
    model::{BranchMove, BranchTip, LandingStep, Verdict, WorktreeState},
};

/// Git's tools show about this much of a commit's first line.
const SUBJECT_CHARS: usize = 72;
/// The most of a task that goes into a commit's message.
const MESSAGE_BYTES: usize = 4096;

/// What a merge queue does next for a job.
#[derive(Debug, Clone, PartialEq)]
pub enum LandingAction {
    /// Gives the pending move up, since it was not made and is no longer wanted.
    DropMove,
    /// Ends the job with no commit, since it has changed nothing.
    LandNothing,
    /// Merges the work onto the tip.
    Rebase,
    /// Runs the checks on the merged work.
    Check,
    /// Makes the job's commit, with the files of this one.
    Commit(String),
    /// Makes this move, unless it has been made.
    Move(BranchMove),
}

impl Job {
    /// Whether the job's work is to be landed, now or once a person has made that possible.
    pub fn is_landing(&self) -> bool {
        matches!(self.state, State::Landing | State::CannotLand)
    }

    /// What is to be done next to land the job on `tip`. `is_on_tip` says whether that has the files of its base.
    pub fn next_landing_action(&self, tip: &BranchTip, is_on_tip: bool) -> Result<LandingAction> {
        if let Some(pending) = &self.run.landing.pending {
            let is_unmade = tip.move_to(pending.to.clone()) == *pending;
            let is_unwanted = tip.check_is_free().is_err() || self.run.landing.is_canceled;
            return Ok(if is_unmade && is_unwanted {
                LandingAction::DropMove
            } else {
                LandingAction::Move(pending.clone())
            });
        }
        let work = self.require_capture()?;
        if work.summary.is_empty() {
            return Ok(LandingAction::LandNothing);
        }
        tip.check_is_free()?;
        let base = &self.require_worktree()?.base;
        let existed = self.input.onto.as_ref().is_some_and(|onto| onto.existed);
        if existed || (base.branch.is_some() && base.commit != tip.base.commit) {
            tip.check_exists()?;
        }
        Ok(if !is_on_tip {
            LandingAction::Rebase
        } else if self.output.is_evidence_stale && self.input.check_plan.is_some() {
            LandingAction::Check
        } else {
            LandingAction::Commit(work.commit.clone())
        })
    }

    /// Takes in a step of its landing. A job that is not landing, as when it has been cancelled, takes none.
    pub fn take_landing_step(&mut self, step: LandingStep, now: Timestamp) {
        if !self.is_landing() {
            return;
        }
        (self.state, self.output.failure) = (State::Landing, None);
        match step {
            LandingStep::Rebased { base, work, recording } => {
                self.renew_baseline();
                self.take_capture(recording.capture, TextHead::of(&recording.diff));
                self.take_rebase(&base, &work);
                if !work.conflicts.is_empty() {
                    self.return_conflicts(work.conflicts, now);
                }
            }
            LandingStep::Checked { evidence, recording } => {
                if let Some(recording) = recording {
                    self.take_capture(recording.capture, TextHead::of(&recording.diff));
                }
                (self.output.evidence, self.output.is_evidence_stale) = (evidence, false);
                self.conclude_landing_checks(now);
            }
            LandingStep::Moving(pending) => self.run.landing.pending = Some(pending),
            LandingStep::NotMoved => {
                self.run.landing.pending = None;
                if self.run.landing.is_canceled {
                    self.end(FinalStatus::Canceled, now);
                }
            }
            LandingStep::Landed(commit) => {
                (self.run.landing.pending, self.output.landed) = (None, commit);
                // A rebase that has left nothing to commit needs no checks.
                self.output.is_evidence_stale = false;
                self.set_worktree_state(WorktreeState::Landed, self.id);
                self.end(FinalStatus::Completed, now);
            }
            // Otherwise a repository that is gone would leave a job that nothing can end.
            LandingStep::Blocked(_) if self.run.landing.is_canceled => self.end(FinalStatus::Canceled, now),
            // The merged work may be the cause, and each new try could hold the merge queue for long.
            LandingStep::Blocked(failure) if failure.kind == FailureKind::SetupCommand => {
                self.give_up(failure, FinalStatus::Blocked, now);
            }
            LandingStep::Blocked(failure) => {
                (self.state, self.output.failure) = (State::CannotLand, Some(failure));
            }
        }
    }

    /// The message of the job's commit, from the `task` that its worktree was opened for.
    pub fn commit_message(&self, task: &str) -> String {
        let task =
            clip_middle(task.trim(), MESSAGE_BYTES).replace(|c: char| c.is_control() && c != '\n', " ");
        let (first, rest) = task.split_once('\n').unwrap_or((&task, ""));
        let name = self.input.plan.as_ref().map(|plan| format!("{}: ", plan.name)).unwrap_or_default();
        let line = format!("{name}{}", first.trim_start_matches('#').trim());
        let (subject, body) = match line.char_indices().nth(SUBJECT_CHARS) {
            Some((end, _)) => {
                let start = line[..end].rsplit_once(' ').map_or(&line[..end], |(words, _)| words);
                (format!("{start}…"), task.as_str())
            }
            None => (line, rest.trim()),
        };
        let trailer = format!("Laneway-Job: {}\n", self.id);
        let parts = [subject.as_str(), body, &trailer];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
    }

    /// Whether the job has landed, and its worktree has earlier jobs, or a copy on another machine.
    pub fn has_landed_with_sharers_or_copies(&self) -> bool {
        let has_sharers = self.worktree().is_some_and(|worktree| worktree.opener != self.id);
        self.has_landed() && (has_sharers || self.remote_products().next().is_some())
    }

    /// Refuses what must wait until the job's review and landing are over.
    pub fn check_no_review_or_landing_is_left(&self) -> Result<()> {
        if self.has_ended() || (self.input.onto.is_none() && self.input.reviewer.is_none()) {
            return Ok(());
        }
        let id = self.id;
        Err(Error::WrongState(format!(
            "{id} is {}, and its work is still to be reviewed or landed; wait for it, cancel it, or start a new job \
             after it",
            self.status()
        )))
    }

    /// Goes on with work that its checks and its review have let through.
    pub(super) fn land_or_complete(&mut self, now: Timestamp) {
        match (&self.input.onto, self.require_capture()) {
            (None, _) => self.end(FinalStatus::Completed, now),
            (Some(_), Ok(_)) => self.state = State::Landing,
            (Some(_), Err(error)) => {
                let failure = Failure::new(FailureKind::CannotLand, error.to_string());
                self.give_up(failure, FinalStatus::Retryable, now);
            }
        }
    }

    fn return_conflicts(&mut self, files: Vec<String>, now: Timestamp) {
        self.output.evidence.clear();
        if self.try_use_rework() {
            return self.send_back(Rework::Conflicts);
        }
        let message = format!("it conflicts with its branch in {}; resume it to resolve that", listed(files));
        self.give_up(Failure::new(FailureKind::CannotLand, message), FinalStatus::Retryable, now);
    }

    fn conclude_landing_checks(&mut self, now: Timestamp) {
        let may_repair = self.input.check_plan.as_ref().is_some_and(|plan| plan.repairs > 0);
        match self.verdict() {
            Verdict::Verified => {}
            Verdict::Refuted if may_repair && self.try_use_rework() => {
                self.send_back(Rework::FailsOnBranch);
                self.run.retries.repairs += 1;
            }
            _ => {
                let status = self.conclude_checks();
                self.end(status, now);
            }
        }
    }

    fn try_use_rework(&mut self) -> bool {
        self.can_rework()
            && super::lifecycle::try_use_retry(&mut self.run.landing.reworks, limits::LANDING_REWORKS)
    }
}

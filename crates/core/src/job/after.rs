//! Whether a job has succeeded, and the jobs that it starts after.

use super::State;
use crate::{
    Authority, Job, JobId, Status,
    model::{Onto, ReviewVerdict, Reviewer, Snapshot, Verdict, WorktreeState},
};

/// What has come of a job that others wait for, with its follow-ups.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// This job has succeeded: the one that was named, or one that stands in for it.
    Succeeded(JobId),
    /// This job goes on by itself, and may yet succeed.
    Pending(JobId),
    /// This job has ended with no success, or cannot go on until a person acts.
    Stuck(JobId),
}

impl Standing {
    /// The job that it names.
    pub fn job(self) -> JobId {
        let (Self::Succeeded(job) | Self::Pending(job) | Self::Stuck(job)) = self;
        job
    }
}

impl Job {
    /// Whether a worker has ever been started for the job.
    pub fn has_begun(&self) -> bool {
        self.run.attempts > 0
    }

    /// Whether the job is completed, not refuted, approved if it is reviewed, and landed if it has a branch.
    pub fn has_succeeded(&self) -> bool {
        self.is_completed_and_not_refuted() && self.shortfall().is_none()
    }

    /// Whether the job had changed files, and a person has discarded or undone that.
    pub fn is_work_thrown_away(&self) -> bool {
        let discarded = self.worktree().filter(|worktree| worktree.state == WorktreeState::Discarded);
        discarded.and_then(|worktree| worktree.capture.as_ref()).is_some_and(|work| !work.summary.is_empty())
            || self.output.change.as_ref().is_some_and(|change| change.undone)
    }

    /// An edit of refuted work makes its verdict stale, and proves nothing.
    fn is_completed_and_not_refuted(&self) -> bool {
        self.status() == Status::Completed && Verdict::of(&self.output.evidence) != Verdict::Refuted
    }

    /// Why a job that is completed, and not refuted, is no success all the same.
    pub fn shortfall(&self) -> Option<&'static str> {
        if !self.is_completed_and_not_refuted() {
            return None;
        }
        match self.output.review.as_ref().map(|review| review.verdict) {
            _ if self.has_given_up() => Some("its worker says that it is blocked, and changed nothing"),
            Some(Some(ReviewVerdict::Changes)) => Some("its review still asks for changes"),
            Some(Some(ReviewVerdict::None)) => Some("its review gave no verdict"),
            Some(None) => Some("it was not reviewed"),
            _ if self.input.onto.is_some() && !self.has_landed() => Some("it has not landed"),
            _ => None,
        }
    }

    /// Whether the worker names blockers and has changed nothing, so that passing checks say nothing of the task.
    pub(super) fn has_given_up(&self) -> bool {
        let in_place = self.output.change.as_ref().map(|change| &change.capture);
        let capture = self.worktree().and_then(|worktree| worktree.capture.as_ref()).or(in_place);
        self.output.blockers.is_some()
            && self.input.authority > Authority::ReadOnly
            && capture.is_some_and(|capture| capture.summary.is_empty())
    }

    /// Whether this job's success would be that of `earlier`, which it follows up or replaces. That of a job which only
    /// asks about the work, works elsewhere, or goes round a review is not. Only a person can leave the checks out,
    /// or choose another reviewer.
    pub fn stands_in_for(&self, earlier: &Self) -> bool {
        let (own, theirs) = (&self.input, &earlier.input);
        let is_same_branch = |onto: &Onto| own.onto.as_ref().is_some_and(|it| it.branch == onto.branch);
        let is_by_person = self.spec.owner.is_none();
        let is_reviewed =
            |by: &Reviewer| own.reviewer.as_ref().is_some_and(|it| is_by_person || it.lane == by.lane);
        own.replaces.is_some()
            || ((own.authority > Authority::ReadOnly || theirs.authority == Authority::ReadOnly)
                && self.source() == earlier.source()
                && theirs.onto.as_deref().is_none_or(is_same_branch)
                && theirs.reviewer.as_deref().is_none_or(is_reviewed)
                && (own.check_plan.is_some() || theirs.check_plan.is_none() || is_by_person))
    }

    /// The jobs that it starts after, less those that have succeeded.
    pub fn awaited_jobs(&self) -> &[JobId] {
        self.input.after.get(self.run.after_done.len()..).unwrap_or_default()
    }

    /// Takes in the `standing` of the first of its [awaited jobs](Self::awaited_jobs).
    pub fn take_standing(&mut self, standing: Standing) {
        if !matches!(self.state, State::AwaitsJob { .. }) {
            return;
        }
        self.state = match standing {
            Standing::Succeeded(job) => {
                self.run.after_done.push(job);
                self.unstarted_state()
            }
            Standing::Pending(job) => State::AwaitsJob { job, is_stuck: false },
            Standing::Stuck(job) => State::AwaitsJob { job, is_stuck: true },
        };
        if !self.needs_person() {
            self.notice_state.announced = None;
        }
    }

    /// The state of a job that needs nobody's yes.
    pub(super) fn unstarted_state(&self) -> State {
        self.awaited_jobs().first().map_or(State::Queued, |&job| State::AwaitsJob { job, is_stuck: false })
    }

    /// Whether the job counts on the commit that `earlier` has made on their branch since this job was submitted.
    pub fn builds_on(&self, earlier: &Self) -> bool {
        let branch = |job: &Self| job.input.onto.as_ref().map(|onto| onto.branch.clone());
        earlier.output.landed.is_some()
            && branch(self) == branch(earlier)
            && earlier.run.finished_at > Some(self.input.created_at)
    }

    /// Has the job's worktree start from `base`, which is its branch or its checkout as that is now.
    pub fn take_late_base(&mut self, base: Snapshot) {
        self.input.has_late_base = false;
        if let Some(worktree) = &mut self.worktree {
            worktree.base = base;
        }
    }
}

//! A job's state in one word, which says more than its status.

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::JobView;
use crate::{
    Job, Status,
    job::State,
    model::{ReviewVerdict, Verdict, WorktreeState},
};

/// Where a job stands, for a list. A job for which there is no better word has that of its [`Status`].
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, VariantArray,
)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum JobState {
    /// The job waits for its turn, or for another job.
    #[default]
    Queued,
    /// The job stays queued while its product needs a person.
    Stalled,
    /// The job waits for a person's yes.
    Held,
    /// The job goes on by itself at a known time.
    Waiting,
    /// A worker has the job.
    Running,
    /// The job's worker waits for an answer.
    Asking,
    /// Another lane reads the job's work.
    InReview,
    /// The job's work is in its branch's merge queue.
    Landing,
    /// The job's work lands once a person has made that possible.
    CannotLand,
    /// The job's work is on its branch.
    Landed,
    /// The job's worktree has been written to its checkout.
    Applied,
    /// The job has an answer, and nothing speaks against it.
    Completed,
    /// The job was completed, and its worktree has been thrown away.
    Discarded,
    /// The job has an answer, in which its worker says that it is blocked.
    WithBlockers,
    /// The job has an answer, which its review has not approved.
    Unapproved,
    /// The job has an answer, and has ended without reaching its branch.
    Unlanded,
    /// The job has an answer, which its checks found at fault.
    Refuted,
    /// The job went wrong, and would go wrong again.
    Failed,
    /// A person must sign in, install something, supply a secret or let a check run.
    Blocked,
    /// The job was cut short.
    Retryable,
    /// Someone cancelled the job.
    Canceled,
}

display_as_serialized!(JobState);

impl JobState {
    /// Every state.
    pub const ALL: &[Self] = <Self as VariantArray>::VARIANTS;

    /// The state of `job`.
    pub(crate) fn of(job: &Job) -> Self {
        let is_applied = job.worktree().is_some_and(|worktree| worktree.state == WorktreeState::Applied)
            && job.output().applied_follow_up.is_none();
        match (job.state(), job.status()) {
            (State::Stalled, _) => Self::Stalled,
            (State::Running, _) if job.run().callbacks.question.is_some() => Self::Asking,
            (State::ReviewDue | State::InReview { .. }, _) => Self::InReview,
            (State::Landing, _) => Self::Landing,
            (State::CannotLand, _) => Self::CannotLand,
            (State::Ended(_), _) if is_applied => Self::Applied,
            (_, Status::Completed) => Self::of_completed(job),
            (_, Status::Queued) => Self::Queued,
            (_, Status::Running) => Self::Running,
            (_, Status::Held) => Self::Held,
            (_, Status::Waiting) => Self::Waiting,
            (_, Status::Failed) => Self::Failed,
            (_, Status::Blocked) => Self::Blocked,
            (_, Status::Retryable) => Self::Retryable,
            (_, Status::Canceled) => Self::Canceled,
        }
    }

    fn of_completed(job: &Job) -> Self {
        let has_blockers = job.final_blockers().is_some();
        match job.output().review.as_ref().map(|review| review.verdict) {
            _ if job.has_landed() => Self::Landed,
            // An edit of refuted work makes its verdict stale, and proves nothing.
            _ if Verdict::of(&job.output().evidence) == Verdict::Refuted => Self::Refuted,
            Some(Some(ReviewVerdict::Changes | ReviewVerdict::None)) => Self::Unapproved,
            _ if has_blockers => Self::WithBlockers,
            Some(None) => Self::Unapproved,
            _ if job.input().onto.is_some() => Self::Unlanded,
            _ if job.worktree().is_some_and(|it| it.state == WorktreeState::Discarded) => Self::Discarded,
            _ => Self::Completed,
        }
    }

    /// The statuses that a job in this state can have.
    pub(crate) fn statuses(self) -> &'static [Status] {
        match self {
            Self::Queued | Self::Stalled => &[Status::Queued],
            Self::Held => &[Status::Held],
            Self::Waiting => &[Status::Waiting],
            Self::Running | Self::Asking | Self::InReview | Self::Landing => &[Status::Running],
            Self::CannotLand | Self::Blocked => &[Status::Blocked],
            Self::Landed | Self::Completed | Self::Discarded | Self::Refuted => &[Status::Completed],
            Self::WithBlockers | Self::Unapproved | Self::Unlanded => &[Status::Completed],
            Self::Failed => &[Status::Failed],
            Self::Retryable => &[Status::Retryable],
            Self::Canceled => &[Status::Canceled],
            Self::Applied => Status::ALL,
        }
    }

    /// Whether the job's worker has answered, and its work is on its way through review and landing.
    pub fn is_finishing(self) -> bool {
        matches!(self, Self::InReview | Self::Landing)
    }

    /// The state in a sentence or a table.
    pub fn describe(self) -> String {
        match self {
            Self::WithBlockers => "completed with blockers".into(),
            Self::Unapproved => "not approved".into(),
            Self::Unlanded => "not landed".into(),
            _ => self.to_string().replace('-', " "),
        }
    }
}

impl JobView {
    /// The job's state for a list, with its verdict where that does not make a setback look like a success.
    pub fn state_text(&self) -> String {
        let state = self.state.describe();
        match (self.state, self.verdict) {
            (JobState::Completed | JobState::Applied, verdict) if verdict != Verdict::Unchecked => {
                format!("{state}, {verdict}")
            }
            _ => state,
        }
    }
}

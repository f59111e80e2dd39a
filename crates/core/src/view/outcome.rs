//! What has come of a job, as one value to match on.

use crate::{
    Failure, FailureKind, JobId, Status, Timestamp,
    model::{Consent, Evidence, Verdict, WorkerQuestion},
    view::JobView,
};

/// What has come of a job so far. The first four variants are of a job that has ended.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's comment covers its fields")]
pub enum JobOutcome {
    /// The worker answered, and no check refutes its work. `blockers` is what it says kept it from finishing.
    Answered { answer: String, verdict: Verdict, blockers: Option<String> },
    /// The worker answered, and at least one of `checks` found its work at fault.
    Refuted { answer: String, checks: Vec<Evidence> },
    /// The job failed. If it is `retryable`, a follow-up may well work with nothing changed.
    Failed { failure: Failure, retryable: bool },
    /// Someone cancelled the job.
    Canceled,
    /// The job is held until a person approves each of these.
    NeedsApproval(Vec<Consent>),
    /// The job stays queued until a person deals with this failure, as by signing in.
    Stalled(Failure),
    /// The job follows up this job, which needs a person first.
    Behind(JobId),
    /// The worker waits for an answer, which a steering message gives.
    Asking(WorkerQuestion),
    /// The job is queued or running, or goes on by itself at `resumes_at`.
    InProgress { resumes_at: Option<Timestamp> },
}

impl JobView {
    /// What has come of the job so far.
    pub fn outcome(&self) -> JobOutcome {
        let answer = self.result_text.clone().unwrap_or_default();
        let kind = self.failure_kind.unwrap_or(FailureKind::Error);
        let failure = Failure { kind, message: self.last_error.clone().unwrap_or_default(), retry_at: None };
        let (verdict, checks, blockers) = (self.verdict, self.checks.clone(), self.blockers.clone());
        match (self.status, verdict, &self.question, self.parent_job_id) {
            (Status::Completed, Verdict::Refuted, ..) => JobOutcome::Refuted { answer, checks },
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

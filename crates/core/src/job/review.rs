//! A job's way through its reviews, and the job that makes each.

use std::path::PathBuf;

use super::{Executor, FinalStatus, JobInput, JobSpec, Rework, State};
use crate::{
    Authority, Error, Job, JobId, LaneId, Result, Status, Timestamp,
    base::{id::fingerprint, limits, text::clip_middle},
    model::{Consent, Grants, ModelOptions, ReviewVerdict, Reviewed, Reviewer, TurnOptions},
};

impl Job {
    /// The job that reviews this one's work as it is now. Its texts are still to be filled in.
    pub fn review_job(&self, reviewer: &Reviewer, id: JobId, dir: PathBuf, now: Timestamp) -> Self {
        let number = self.output.review.as_ref().map_or(0, |review| review.jobs.len());
        let request = fingerprint([&self.spec.request, &format!("review {number}")]);
        let input = JobInput {
            created_at: now,
            cwd: self.input.cwd.clone(),
            dir,
            workspace: self.input.workspace.clone(),
            authority: Authority::ReadOnly,
            project: self.input.project.clone(),
            // In its lane's queue, it could be behind the job that waits for it.
            side_queue: Some(LaneId::side(&request)),
            reviewed: Some(Reviewed { job: self.id, worktree: self.worktree().cloned() }.into()),
            budgets: self.input.budgets.clone(),
            ..JobInput::default()
        };
        let spec = JobSpec {
            lane: reviewer.lane.clone(),
            executor: Executor::Product(reviewer.product.clone()),
            request,
            owner: self.spec.owner.clone(),
            notify: false,
            outside_workspace: false,
            environment_id: reviewer.environment_id.clone(),
            tuning: reviewer.tuning.clone(),
            overrides: ModelOptions::default(),
            options: TurnOptions::default(),
            new_session: false,
            foreground: false,
            timeout: self.spec.timeout,
            grants: Grants::default(),
        };
        let mut review = Self::new(id, spec, input, None);
        review.run.consents.extend(self.run.consents.iter().filter(|consent| **consent == Consent::Budget));
        review
    }

    /// Has the job wait for its `review`, or ends it unapproved if there can be none.
    pub fn begin_review(&mut self, review: Result<JobId>, now: Timestamp) {
        let (State::ReviewDue, Some(reviews)) = (&self.state, &mut self.output.review) else { return };
        match review {
            Ok(job) => {
                reviews.jobs.push(job);
                self.state = State::InReview { job, is_stuck: false };
            }
            Err(error) => self.take_verdict(ReviewVerdict::None, &error.to_string(), now),
        }
    }

    /// Takes in its `review` as that is now, with the review's whole `answer`.
    pub fn take_review(&mut self, review: Option<&Self>, answer: &str, now: Timestamp) {
        let State::InReview { job, .. } = self.state else { return };
        match review {
            Some(review) if !review.has_ended() => {
                self.state = State::InReview { job, is_stuck: review.needs_person() };
            }
            Some(review) if review.status() == Status::Completed => {
                self.take_verdict(ReviewVerdict::of(answer), answer, now);
            }
            Some(review) => {
                let cause = review.output.failure.as_ref().map(|failure| format!(": {failure}"));
                let why = format!("{job} is {}{}", review.status(), cause.unwrap_or_default());
                self.take_verdict(ReviewVerdict::None, &why, now);
            }
            None => self.take_verdict(ReviewVerdict::None, &format!("{job} is not on record"), now),
        }
    }

    fn take_verdict(&mut self, verdict: ReviewVerdict, findings: &str, now: Timestamp) {
        let can_rework = self.can_rework();
        let Some(review) = &mut self.output.review else { return };
        review.verdict = Some(verdict);
        review.findings = clip_middle(findings.trim(), limits::FINDINGS_BYTES).into_owned();
        match verdict {
            ReviewVerdict::Approve => self.land_or_complete(now),
            ReviewVerdict::Changes if can_rework && review.rounds < limits::REVIEW_ROUNDS => {
                review.rounds += 1;
                self.send_back(Rework::Findings);
            }
            _ => self.end(FinalStatus::Completed, now),
        }
    }
}

impl Reviewer {
    /// Refuses to review work that is done on `machine`, unless a worktree takes it wherever the reviewer is.
    pub fn check_can_read(&self, machine: Option<&str>, has_worktree: bool) -> Result<()> {
        if has_worktree || self.product.machine() == machine {
            return Ok(());
        }
        let lane = &self.lane;
        Err(Error::Usage(format!(
            "lane `{lane}` is on another machine than the work; give the job a worktree"
        )))
    }
}

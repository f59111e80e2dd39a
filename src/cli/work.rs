//! The commands about a job's work: its diff, its checks, and bringing it into the checkout or out of it.

use std::process::ExitCode;

use laneway_actors::{CheckResults, ClosedWorktree};
use laneway_binding::protocol::Request;
use laneway_core::{JobId, model::check::Verdict, view::JobView};
use serde_json::json;

use super::{Cli, Outcome, exit_code, jobs::request_id, render};

impl Cli {
    pub(super) async fn diff(mut self, job: JobId) -> Outcome {
        let diff: String = self.daemon.call(&Request::Diff { job }).await?;
        self.out.exact_result(&json!({ "id": job, "diff": diff }), |_| diff.clone())?;
        Ok(ExitCode::SUCCESS)
    }

    pub(super) async fn check(mut self, job: JobId, checks: Vec<String>) -> Outcome {
        let job: JobView = self.daemon.call(&Request::Check { job, checks }).await?;
        self.out.result(&job, render::verdict)?;
        Ok(exit_code(job.verdict == Verdict::Verified || job.succeeded()))
    }

    pub(super) async fn try_checks(mut self, checks: Vec<String>) -> Outcome {
        let trial: CheckResults = self.daemon.call(&Request::TryChecks { checks }).await?;
        self.out.result(&trial, render::trial)?;
        Ok(exit_code(trial.checks.iter().all(|check| check.passed)))
    }

    pub(super) async fn apply(self, job: JobId, force: bool) -> Outcome {
        self.report(&Request::Apply { job, force }, ClosedWorktree::describe).await
    }

    pub(super) async fn discard(self, job: JobId) -> Outcome {
        self.report(&Request::Discard { job }, ClosedWorktree::describe).await
    }

    /// Prints the id of the job to apply, and nothing else, on stdout.
    pub(super) async fn rebase(mut self, id: JobId) -> Outcome {
        let mut job: JobView =
            self.daemon.call(&Request::Rebase { job: id, request_id: request_id() }).await?;
        if job.id != id {
            self.out.remark(&format!("{id} has conflicts, and its worker resolves them as {}.", job.id));
            job = self.watch(job.id).await?;
        }
        self.out.result(&job, |job| job.id.to_string())?;
        if !self.out.is_json() || !job.succeeded() {
            self.out.remark(&render::verdict(&job));
        }
        Ok(exit_code(job.succeeded()))
    }

    pub(super) async fn undo(self, job: JobId) -> Outcome {
        self.report(&Request::Undo { job }, JobView::describe_undo).await
    }
}

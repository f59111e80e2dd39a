//! The commands that finish a job's worktree.

use std::process::ExitCode;

use laneway_actors::Finished;
use laneway_binding::protocol::Request;
use laneway_core::JobId;
use serde_json::json;

use super::{Cli, Outcome};

impl Cli {
    pub(super) async fn diff(mut self, job: JobId) -> Outcome {
        let diff: String = self.daemon.call(&Request::Diff { job }).await?;
        self.out.result(&json!({ "id": job, "diff": diff }), |_| diff.clone())?;
        Ok(ExitCode::SUCCESS)
    }

    pub(super) async fn apply(self, job: JobId) -> Outcome {
        self.report(&Request::Apply { job }, Finished::describe).await
    }

    pub(super) async fn discard(self, job: JobId) -> Outcome {
        self.report(&Request::Discard { job }, Finished::describe).await
    }
}

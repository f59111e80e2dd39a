//! The commands that examine a job's work, or the machine that it is done on.

use std::{
    io::{self, IsTerminal},
    process::ExitCode,
};

use laneway_core::{JobId, api::*, model::Verdict};
use serde_json::json;

use super::{Cli, CommandResult, exit_code, patch, render, styled};

impl Cli {
    pub(super) async fn diff(mut self, job: JobId) -> CommandResult {
        let diff = self.daemon.call(Diff { job }).await?;
        let result = json!({ "id": job, "diff": diff });
        if io::stdout().is_terminal() {
            self.out.styled_result(&result, |_| patch::coloured(&diff))?;
        } else {
            self.out.exact_result(&result, |_| diff.clone())?;
        }
        Ok(ExitCode::SUCCESS)
    }

    pub(super) async fn diff_stat(mut self, job: JobId) -> CommandResult {
        let files = patch::stats(&self.daemon.call(Diff { job }).await?);
        let lines = |_: &_| patch::stat_lines(&files, styled::width());
        self.out.styled_result(&json!({ "id": job, "files": files }), lines)?;
        Ok(ExitCode::SUCCESS)
    }

    pub(super) async fn check(mut self, job: JobId, checks: Vec<String>) -> CommandResult {
        let job = self.daemon.call(Check { job, checks }).await?;
        self.print(&job, render::verdict, job.verdict == Verdict::Verified || job.succeeded())
    }

    pub(super) async fn try_checks(mut self, checks: Vec<String>) -> CommandResult {
        let results = self.daemon.call(TryChecks { checks }).await?;
        self.print(&results, render::check_results, results.checks.iter().all(|check| check.passed))
    }

    /// Prints the id of the job to apply, and nothing else, on stdout.
    pub(super) async fn rebase(mut self, id: JobId) -> CommandResult {
        let mut job = self.daemon.call(Rebase { job: id }).await?;
        if job.id != id {
            self.out.eprint(&format!("{id} has conflicts, and its worker resolves them as {}.", job.id));
            job = self.watch(job.id).await?;
        }
        self.out.result(&job, |job| job.id.to_string())?;
        if !self.out.json || !job.succeeded() {
            self.out.eprint(&render::verdict(&job));
        }
        Ok(exit_code(job.succeeded()))
    }

    /// Succeeds if at least one product can take a job, and the store lacks nothing.
    pub(super) async fn doctor(mut self) -> CommandResult {
        let damage = self.daemon.call(CheckStore {}).await?;
        let products = self.daemon.call(Doctor {}).await?;
        let undelivered = self.daemon.call(GetDeliveryFailures {}).await?;
        let home = &self.daemon.home;
        let ready: Vec<_> =
            products.iter().filter(|product| product.is_ready()).map(|product| &product.product).collect();
        let report = json!({
            "home": home.path().to_string_lossy(),
            "config": home.config().to_string_lossy(),
            "ready": ready,
            "products": products,
            "damage": damage,
            "notifyFailures": undelivered,
        });
        let store: String = damage.to_string().lines().map(|line| format!("\nstore: {line}")).collect();
        let notify = undelivered.map(|failures| format!("\nnotify: {failures}")).unwrap_or_default();
        let text = render::doctor(&home.config(), &products) + &store + &notify;
        self.print(&report, |_| text, !ready.is_empty() && !damage.has_losses())
    }
}

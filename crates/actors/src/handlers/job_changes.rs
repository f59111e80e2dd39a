//! The work of a job: its diff, its checks, and bringing it into the checkout or out of it.

use laneway_core::{
    Authority, Job, JobId, Result,
    api::*,
    job::TextKind,
    model::{CheckPlan, Product, Task, WorkdirSpec, check::validate_commands, worktree::no_checkout},
    prompt::retry::resolve_conflicts,
    view::JobView,
};

use super::{Call, Handler, submit::SubmissionPurpose};
use crate::{
    checkout::{self, WorktreeClosing},
    uninterrupted,
};

handlers! {
    Apply { job } => |call| call.close(job, WorktreeClosing::Apply).await;
    ApplyAnyway { job } => |call| call.close(job, WorktreeClosing::ApplyAnyway).await;
    Discard { job } => |call| call.close(job, WorktreeClosing::Discard).await;
}

impl Handler for Diff {
    async fn handle(self, call: &Call) -> Result<String> {
        let job = call.job(self.job)?;
        if job.running().is_some() {
            return PeekDiff { job: job.id }.handle(call).await;
        }
        call.shared.checkouts.update_capture(&call.origin, &job).await?;
        call.recorded_diff(&call.job(job.id)?)
    }
}

impl Handler for PeekDiff {
    async fn handle(self, call: &Call) -> Result<String> {
        let (job, env) = (call.job(self.job)?, &call.origin.env);
        if let Some(worktree) = job.open_worktree()
            && (job.running().is_some() || job.is_newest_and_idle(&call.shared.records.sharers(worktree)?))
            && let Some(recording) = call.shared.workdirs.read_changes(worktree, env).await?
        {
            return Ok(checkout::redacted(&call.shared.config, env, &job, recording.diff));
        }
        call.recorded_diff(&job)
    }
}

impl Handler for Check {
    async fn handle(self, call: &Call) -> Result<JobView> {
        validate_commands(&self.checks)?;
        call.shared.checkouts.check(&call.origin, &call.job(self.job)?, &self.checks).await?;
        call.view(&call.job(self.job)?)
    }
}

impl Handler for TryChecks {
    async fn handle(self, call: &Call) -> Result<CheckResults> {
        validate_commands(&self.checks)?;
        let (directories, origin, config) = (&call.shared.directories, &call.origin, call.config()?);
        let cwd = directories.find(origin, ".".as_ref(), &origin.cwd)?;
        let project = directories.project(origin, &config, &cwd)?;
        let base = directories.snapshot(origin, &cwd, &[]).await?.ok_or_else(|| no_checkout(&cwd))?;
        let task = Task { checks: self.checks, ..Task::default() };
        let spec = WorkdirSpec {
            // The processes of checks are ended by their job's number, so this one must be nobody else's.
            job: JobId(uuid::Uuid::new_v4().as_u64_pair().1),
            out_dir: project.data_dir.join("out"),
            authority: Authority::Workspace,
            env: origin.env.for_checks(&Product::no_worker(), project.pass_env()),
            plan: CheckPlan::of(&task, None, true, project.repo.as_deref(), &config.checks),
            worktree: None,
            records_in_place: false,
            recopies_ignored: false,
            is_landing: false,
            workspace: None,
            project,
            cwd,
        };
        let results = call.shared.workdirs.try_checks(&spec, base).await?;
        Ok(CheckResults { checks: results.evidence, warnings: results.warnings })
    }
}

impl Handler for Rebase {
    async fn handle(self, call: &Call) -> Result<JobView> {
        let (call, id) = (call.clone(), self.job);
        // A caller that goes away must not leave conflicts that no follow-up resolves.
        uninterrupted(async move {
            let request_id = Some(call.request_id());
            let follow_up = Task { continues: Some(id), repairs: Some(0), request_id, ..Task::default() };
            let request = call.fingerprint_of(&follow_up);
            let conflicts = call.shared.checkouts.rebase(&call.origin, &call.job(id)?, &request).await?;
            let job = match conflicts.map(|files| resolve_conflicts(&files)) {
                Some(text) => call.submit(Task { text, ..follow_up }, SubmissionPurpose::Conflicts).await?,
                None => call.shared.records.submitted(&request)?.map_or_else(|| call.job(id), Ok)?,
            };
            call.view(&job)
        })
        .await
    }
}

impl Handler for Undo {
    async fn handle(self, call: &Call) -> Result<JobView> {
        call.shared.checkouts.undo(&call.origin, &call.job(self.job)?).await?;
        call.view(&call.job(self.job)?)
    }
}

impl Call {
    async fn close(&self, id: JobId, closing: WorktreeClosing) -> Result<ClosedWorktree> {
        let left = self.shared.checkouts.close(&self.origin, &self.job(id)?, closing).await?;
        let job = self.job(id)?;
        let kept = Some(job.require_worktree()?.path.clone()).filter(|path| self.shared.files.exists(path));
        Ok(ClosedWorktree { job: self.summary(&job), kept, left })
    }

    fn recorded_diff(&self, job: &Job) -> Result<String> {
        self.shared.records.text(job, TextKind::Diff)?.ok_or_else(|| job.no_diff())
    }
}

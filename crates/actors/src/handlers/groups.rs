//! One task on several lanes at once, and earlier jobs as a task's context.

use std::{path::Path, sync::Arc};

use futures_util::future::join_all;
use laneway_core::{
    Authority, JobId, LaneId, Result,
    api::*,
    base::id::fingerprint,
    job::TextKind,
    model::{InlineLimits, Task},
    prompt::{EarlierJob, earlier_jobs},
    rules::groups,
    view::JobView,
};

use super::{Call, Handler, submit::SubmissionPurpose};
use crate::{lane::Submission, shared::Shared, shared_records::NewGroup, uninterrupted};

impl Handler for SubmitEach {
    async fn handle(self, call: &Call) -> Result<Vec<JobView>> {
        let (Shared { records, directories, .. }, origin) = (&*call.shared, &call.origin);
        let (task, config) = (call.with_default_directory(self.task, true)?, call.config()?);
        let request = call.fingerprint_of(&task);
        let lanes = groups::lanes(&config, &task, &self.lanes)
            .map_err(|error| call.suggest_offered(error, &config))?;
        let own = |lane: &LaneId| fingerprint([request.as_str(), lane.as_str()]);
        let mut is_known = false;
        for lane in &lanes {
            is_known |= records.submitted(&own(lane))?.is_some();
        }
        let directory = directories.find(origin, task.cwd.as_ref().unwrap_or(&origin.cwd), &origin.cwd)?;
        // Jobs that name no directory get worktrees of the caller's, if it is in a checkout.
        let is_callers = task.cwd.is_none() && directories.project(origin, &config, &directory)?.is_checkout;
        let mut submissions = Vec::new();
        for lane in &lanes {
            let task = Task { lane: Some(lane.to_string()), product: None, ..task.clone() };
            let mut submission =
                call.prepare(task.clone(), None, SubmissionPurpose::Plain, own(lane)).await?;
            if is_callers && submission.admission.input.authority > Authority::ReadOnly {
                let task = Task { cwd: Some(directory.clone()), ..task };
                submission = call.prepare(task, None, SubmissionPurpose::Plain, own(lane)).await?;
            }
            submissions.push(submission);
        }
        // Another snapshot would take the place of the one that the stored jobs start from.
        let warning =
            if is_known { None } else { call.isolate_writers(&task, &directory, &mut submissions).await? };
        // A caller that goes away must not leave jobs stored that no lane knows of.
        let ids = uninterrupted(store(Arc::clone(&call.shared), NewGroup { request, submissions, warning }))
            .await?;
        Ok(call.summaries(&records.jobs_by_id(ids)?))
    }
}

impl Call {
    /// Sees to it that no two jobs write to one directory. Gives what their user must know of that.
    async fn isolate_writers(
        &self,
        task: &Task,
        directory: &Path,
        submissions: &mut [Submission],
    ) -> Result<Option<String>> {
        let admissions = submissions.iter_mut().map(|submission| &mut submission.admission);
        let writers: Vec<_> =
            admissions.filter(|it| task.worktree || it.input.authority > Authority::ReadOnly).collect();
        if writers.is_empty() {
            return Ok(None);
        }
        let names: Vec<_> = writers.iter().map(|writer| writer.spec.request.as_str()).collect();
        let base = self.shared.directories.snapshot(&self.origin, directory, &names).await?;
        groups::isolate_writers(task, writers, directory, base)
    }

    /// The section of a packet that holds the earlier jobs which `task` names, if it names any.
    pub(super) fn earlier_jobs(
        &self,
        task: &Task,
        limits: InlineLimits,
    ) -> Result<Option<(&'static str, String)>> {
        let earlier = |id: &JobId| {
            let job = self.job(*id)?;
            Ok(EarlierJob { job: self.view(&job)?, diff: self.shared.records.text(&job, TextKind::Diff)? })
        };
        let jobs = task.from_jobs.iter().map(earlier).collect::<Result<Vec<_>>>()?;
        (!jobs.is_empty()).then(|| earlier_jobs::context(&jobs, limits.total_bytes)).transpose()
    }
}

/// Has the jobs of `group` committed together, and hands each to its lane.
async fn store(shared: Arc<Shared>, group: NewGroup) -> Result<Vec<JobId>> {
    // The actor must not wait for this itself: a lane that holds up upkeep may be waiting for the actor.
    let submitting = shared.ids.submission_lock.read().await;
    let jobs = shared.shared_records.store_group(group).await?;
    drop(submitting);
    // A lane that is degraded takes its job from the store when it is back, and must not hold up the others.
    join_all(jobs.iter().map(async |job| shared.lanes.adopt(&job.address(), &[job.id]).await)).await;
    Ok(jobs.iter().map(|job| job.id).collect())
}

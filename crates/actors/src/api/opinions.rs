//! One task on several lanes at once, and earlier jobs as a task's context.

use std::{path::Path, sync::Arc};

use laneway_core::{
    Authority, Error, Job, JobId, LaneId,
    base::id::fingerprint,
    job::{Group, TextKind},
    model::{config::InlineLimits, origin::Origin, task::Task},
    prompt::earlier_jobs::{self, EarlierJob},
    rules::opinions,
    view::JobView,
};

use super::{
    Supervisor,
    submit::{Purpose, request_of},
};
use crate::{
    context::Context,
    lane::{self, Message, Submission},
    now,
};

impl Supervisor {
    /// Stores a task as one job on each of `lanes`: all of them, or none. Those that can write get a worktree
    /// each, and their owner gets one notice.
    pub async fn submit_each(
        &self,
        origin: &Origin,
        task: Task,
        lanes: &[String],
    ) -> Result<Vec<JobView>, Error> {
        let request = request_of(origin, &task);
        let config = self.context.config()?;
        let lanes = opinions::lanes(&config, &task, lanes)
            .map_err(|error| self.suggest_offered(error, &config, &origin.env))?;
        self.check_named_jobs(origin, &task).await?;
        // Another snapshot would take the place of the one that the stored jobs start from.
        let own = |lane: &LaneId| fingerprint([request.as_str(), lane.as_str()]);
        let mut is_known = false;
        for lane in &lanes {
            is_known |= self.context.records.submitted(&own(lane))?.is_some();
        }
        let directory = self.directory(origin, task.cwd.as_ref().unwrap_or(&origin.cwd), &origin.cwd)?;
        // Jobs that name no directory get worktrees of the caller's, if it is in a checkout.
        let is_callers = task.cwd.is_none() && self.project(origin, &config, &directory)?.is_checkout;
        let mut submissions = Vec::new();
        for lane in &lanes {
            let task = Task { lane: Some(lane.to_string()), product: None, ..task.clone() };
            let mut submission = self.prepare(origin, task.clone(), Purpose::Plain, own(lane)).await?;
            if is_callers && submission.admission.authority > Authority::ReadOnly {
                let task = Task { cwd: Some(directory.clone()), ..task };
                submission = self.prepare(origin, task, Purpose::Plain, own(lane)).await?;
            }
            submissions.push(submission);
        }
        let warning = if is_known {
            None
        } else {
            self.keep_apart(origin, &task, &directory, &mut submissions).await?
        };
        // A caller that goes away must not leave jobs stored that no lane knows of.
        let stored = tokio::spawn(store(Arc::clone(&self.context), request, submissions, warning));
        let jobs = self.context.records.jobs_by_id(stored.await.unwrap_or(Err(Error::Stopped))?)?;
        Ok(jobs.iter().map(|job| JobView::brief(job, now())).collect())
    }

    /// Sees to it that no two of them write to one directory. Gives what their user must know of that.
    async fn keep_apart(
        &self,
        origin: &Origin,
        task: &Task,
        directory: &Path,
        submissions: &mut [Submission],
    ) -> Result<Option<String>, Error> {
        let admissions = submissions.iter_mut().map(|submission| &mut submission.admission);
        let writers: Vec<_> =
            admissions.filter(|it| task.worktree || it.authority > Authority::ReadOnly).collect();
        if writers.is_empty() {
            return Ok(None);
        }
        let names: Vec<_> = writers.iter().map(|writer| writer.order.request.as_str()).collect();
        let base = self.snapshot(origin, directory, &names).await?;
        opinions::keep_apart(task, writers, directory, base)
    }

    /// The section of a packet that holds the earlier jobs which `task` names, if it names any.
    pub(super) fn earlier_jobs(
        &self,
        task: &Task,
        limits: InlineLimits,
    ) -> Result<Option<(&'static str, String)>, Error> {
        let earlier = |id: &JobId| {
            let job = self.record(*id)?;
            Ok(EarlierJob { job: self.view(&job)?, diff: self.context.records.text(&job, TextKind::Diff)? })
        };
        let jobs = task.from_jobs.iter().map(earlier).collect::<Result<Vec<_>, Error>>()?;
        (!jobs.is_empty()).then(|| earlier_jobs::context(&jobs, limits.total_bytes)).transpose()
    }
}

/// Commits the jobs together, unless this request has done so before, and hands each to its lane.
async fn store(
    context: Arc<Context>,
    request: String,
    submissions: Vec<Submission>,
    warning: Option<String>,
) -> Result<Vec<JobId>, Error> {
    let records = &context.records;
    let turn = (context.numbering.read().await, context.shared_records.lock().await);
    let known =
        submissions.iter().filter_map(|it| records.submitted(&it.admission.order.request).transpose());
    let mut jobs = known.collect::<Result<Vec<Job>, _>>()?;
    if jobs.is_empty() {
        let mut batch = records.batch();
        for submission in &submissions {
            let queued = records.live_ids(Some(&submission.admission.order.lane))?.len();
            jobs.push(submission.make_job(&context, &mut batch, queued)?);
        }
        let group = Group { jobs: jobs.iter().map(|job| job.id).collect(), request };
        for job in &mut jobs {
            job.group = Some(group.clone().into());
            job.warnings.extend(warning.clone());
            batch.put_job(None, job);
        }
        batch.commit().await?;
    }
    drop(turn);
    // A lane that is degraded takes its job from the store when it is back, and must not hold up the others.
    let adopt =
        async |job: &Job| lane::ask(&context, &job.order.lane, |reply| Message::Adopt(job.id, reply)).await;
    futures_util::future::join_all(jobs.iter().map(adopt)).await;
    Ok(jobs.iter().map(|job| job.id).collect())
}

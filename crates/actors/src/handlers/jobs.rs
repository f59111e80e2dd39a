//! Reading, awaiting and controlling jobs.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use base64::prelude::{BASE64_STANDARD, Engine};
use laneway_core::{
    Error, Job, JobId, LaneId, Result,
    api::*,
    base::text::listed,
    job::State,
    model::{StallRetryCause, plan_id, task::check_message},
    ports::{Cursor, LogPage},
    prompt::notice,
    rules::{AttachLock, AttachableProduct, TerminalCommand, target},
    view::{Filter, JobView},
};

use super::{Call, Handler, ReadHandler};
use crate::{blocking, shared::Shared};

/// How often a log is looked at while someone follows it.
const LOG_POLL: Duration = Duration::from_millis(100);

queries! {
    GetStoredJob { job } => |call| call.view(&call.job(job)?);
    GetJobSummary { job } => |call| Ok(call.summary(&call.job(job)?));
    ListJobs(filter) => |call| Ok(call.summaries(&call.shared.records.jobs(&call.resolved(filter)?)?));
    ListOpenJobs { session } => |call| Ok(call.summaries(&call.open_jobs(&session)?));
    Rebrief { session } => |call| Ok(notice::open_jobs_reminder(&call.open_jobs(&session)?));
}

handlers! {
    Wait { job } => |call| call.wait_or(job, |_| false).await;
    WaitForQuestion { job, seen } => |call| call.wait_or(job, |it| it.run().callbacks.question != seen).await;
    WaitForEnd { job } => |call| call.view(&*call.until(job, Job::has_ended).await?);
    Steer { job, text } => |call| call.steer(&call.job(job)?, &call.request_id(), &text).await;
    CancelAll {} => |call| call.cancel_each(call.shared.records.live_ids(None)?).await;
}

impl Handler for GetJob {
    async fn handle(self, call: &Call) -> Result<JobView> {
        let job = call.job(self.job)?;
        if job.open_worktree().is_none() {
            return call.view(&job);
        }
        let refreshed = call.shared.checkouts.update_capture(&call.origin, &job).await;
        let mut view = call.view(&call.job(self.job)?)?;
        view.warnings.extend(refreshed.err().map(|error| format!("its worktree cannot be read: {error}")));
        Ok(view)
    }
}

impl Handler for GetOverview {
    async fn handle(self, call: &Call) -> Result<JobsOverview> {
        let ((counts, jobs), own) = (call.readable_jobs(call.resolved(self.0)?).await?, &call.session()?.id);
        let other_sessions = call.shared.hosts.sessions().iter().filter(|id| *id != own).count();
        let (jobs, has_losses) = (call.summaries(&jobs), GetDamage {}.answer(call)?.has_losses());
        Ok(JobsOverview { counts, jobs, other_sessions, has_losses })
    }
}

impl Handler for ReadLog {
    async fn handle(self, call: &Call) -> Result<LogEntries> {
        let (mut watch, mut cursor) = (call.shared.watchers.watch(self.job), self.cursor);
        loop {
            let job = call.job(self.job)?;
            let entries = call.shared.logs.read(job.id, job.run().attempts, &mut cursor)?;
            if !entries.is_empty() || !self.follow || job.has_ended() || job.needs_person() {
                return Ok(LogEntries { entries, cursor });
            }
            if tokio::time::timeout(LOG_POLL, watch.next()).await.is_err() {
                // A lane that is degraded neither starts nor ends the job.
                call.shared.lanes.health(&job.address()).await?;
            }
        }
    }
}

impl ReadHandler for ReadLogBack {
    fn answer(self, call: &Call) -> Result<LogPage> {
        let attempts = call.job(self.job)?.run().attempts.saturating_sub(1);
        let end = self.end.filter(|end| end.attempts <= attempts);
        call.shared.logs.read_back(self.job, self.start..end.unwrap_or(Cursor { attempts, offset: u64::MAX }))
    }
}

impl Handler for ReadArtifact {
    async fn handle(self, call: &Call) -> Result<String> {
        let (job, files) = (call.job(self.job)?, Arc::clone(&call.shared.files));
        let path = job.input().cwd.join(self.path);
        blocking(move || Ok(BASE64_STANDARD.encode(files.read_artifact(&job.input().dir, &path)?))).await
    }
}

impl Handler for Cancel {
    async fn handle(self, call: &Call) -> Result<JobView> {
        call.shared.lanes.cancel(&call.job(self.job)?.address(), &[self.job]).await?;
        Ok(call.summary(&call.job(self.job)?))
    }
}

impl Handler for Approve {
    async fn handle(self, call: &Call) -> Result<JobView> {
        let job = call.job(self.job)?;
        call.shared.lanes.approve(&job, &job.consents_to_approve(&self.consents)?).await?;
        Ok(call.summary(&call.job(self.job)?))
    }
}

impl Handler for AskConsentAgain {
    async fn handle(self, call: &Call) -> Result<Option<JobView>> {
        let (config, session) = (call.config()?, &call.session()?.id);
        let is_held = |job: &Job| target::is_held_duplicate(&config, &self.0, job);
        let Some(job) = call.open_jobs(session)?.into_iter().find(is_held) else { return Ok(None) };
        call.shared.inboxes.ask_consent_again(session, job.id).await?;
        call.view(&job).map(Some)
    }
}

impl Handler for Attach {
    async fn handle(self, call: &Call) -> Result<TerminalCommand> {
        let Shared { records, files, keepers, lanes, checkouts, .. } = &*call.shared;
        let job = call.job(self.job)?;
        let (id, lane) = (job.id, &job.spec().lane);
        let sharers = job.worktree().map(|worktree| records.sharers(worktree)).transpose()?;
        sharers.iter().flatten().chain([&job]).try_for_each(Job::check_no_review_or_landing_is_left)?;
        AttachableProduct::of(&job, &*call.config()?, &call.origin.caller)?;
        if ![AttachLock::Lane(lane), AttachLock::Job(id)].into_iter().all(|lock| files.is_lock_taken(lock)) {
            return Err(Error::Usage(format!("{id} and its lane are not held; use `laneway attach {id}`")));
        }
        loop {
            // Once the lane has answered, it has seen the lock, and any attempt that it began before is on record.
            lanes.wake(&job.address()).await?;
            let Some(attempt) = records.live(Some(job.queue()))?.iter().find_map(Job::running) else { break };
            call.until(attempt.job, |job| job.running().is_none()).await?;
        }
        let command = checkouts.attach(&call.origin, &job).await?;
        // A job that was running may have moved to another product.
        keepers.retire_one(job.queue(), &call.job(id)?.spec().executor.name()).await?;
        Ok(command)
    }
}

impl Call {
    /// `filter`, with the ids that its names mean.
    fn resolved(&self, mut filter: Filter) -> Result<Filter> {
        if let Some(file) = &filter.plan {
            let plans = self.shared.records.plans_of_file(file)?;
            if plans.is_empty() {
                return Err(Error::Usage(format!("{} has no jobs; `laneway plan` runs it", file.display())));
            }
            // One file is another plan in each project, and the caller means their own.
            if plans.len() > 1 && filter.plan_id.is_none() {
                let known: HashSet<_> =
                    plans.iter().filter_map(|job| Some(&job.input().plan.as_ref()?.id)).collect();
                let roots = filter.dir.as_ref().unwrap_or(&self.origin.cwd).ancestors();
                filter.plan_id = roots.map(|root| plan_id(file, root)).find(|id| known.contains(id));
                if filter.plan_id.is_none() && filter.dir.is_none() {
                    let all = listed(plans.iter().map(|job| job.project().root.display().to_string()));
                    let advice = "choose one with `--dir`";
                    return Err(Error::Usage(format!("{} has been run in {all}; {advice}", file.display())));
                }
            }
        }
        let Ok(config) = self.config() else { return Ok(filter) };
        filter.product = filter.product.map(|product| config.product_meant(product));
        // A lane that has left the config still has its jobs.
        if let Some(lane) = filter.lane.as_mut().filter(|lane| config.lane(lane).is_none())
            && self.newest_in(lane)?.is_none()
        {
            *lane = config.find_lane(lane.as_str())?.id.clone();
        }
        Ok(filter)
    }

    pub(super) fn newest_in(&self, lane: &LaneId) -> Result<Option<Job>> {
        let filter = Filter { lane: Some(lane.clone()), limit: 1, ..Filter::default() };
        Ok(self.shared.records.jobs(&filter)?.pop())
    }

    /// A session's unfinished jobs, oldest first.
    fn open_jobs(&self, session: &str) -> Result<Vec<Job>> {
        let ids: BTreeSet<_> = self.shared.records.open_ids(session)?.into_iter().map(|(_, id)| id).collect();
        Ok(self.shared.records.jobs_by_id(ids)?)
    }

    /// Adds a message to a running turn, once for each `id`.
    pub(super) async fn steer(&self, job: &Job, id: &str, text: &str) -> Result<JobView> {
        check_message("the message", text)?;
        self.shared.lanes.steer(job, id, text).await?;
        if self.job(job.id)?.run().callbacks.question.is_some() {
            // The news that the question is settled may still be in the lane's mailbox.
            self.shared.lanes.wake(&job.address()).await?;
        }
        Ok(self.summary(&self.job(job.id)?))
    }

    pub(super) async fn cancel_each(&self, mut ids: Vec<JobId>) -> Result<Vec<JobId>> {
        ids.sort_unstable_by(|a, b| b.cmp(a));
        let mut lanes = HashMap::<_, (bool, Vec<_>)>::new();
        for job in self.shared.records.jobs_by_id(ids.clone())? {
            let (is_running, ids) = lanes.entry(job.address()).or_default();
            *is_running |= job.running().is_some() || job.is_landing();
            ids.push(job.id);
        }
        // Lanes that wait for a worker go first, so that none starts a job because another has made room.
        let mut lanes: Vec<_> = lanes.into_iter().collect();
        // Among them the oldest go first, so that a job is not left unapproved by the end of its review.
        lanes.sort_unstable_by_key(|(_, (is_running, ids))| (*is_running, ids.last().copied()));
        for (lane, (_, ids)) in lanes {
            self.shared.lanes.cancel(&lane, &ids).await?;
        }
        Ok(ids)
    }

    async fn wait_or(&self, id: JobId, is_enough: impl Fn(&Job) -> bool) -> Result<JobView> {
        self.try_again(&self.job(id)?).await?;
        let is_stuck = |job: &Job| self.shared.records.is_stuck(job).unwrap_or(true);
        self.view(&*self.until(id, |job| job.has_ended() || is_stuck(job) || is_enough(job)).await?)
    }

    /// Whoever asks after a job that is stalled, or cannot land, may well have just dealt with the cause.
    pub(super) async fn try_again(&self, job: &Job) -> Result<()> {
        if *job.state() == State::Stalled {
            self.shared.products.allow_stall_retry(&job.spec().executor.name(), StallRetryCause::Asked);
            self.shared.lanes.wake_parked().await;
        }
        if *job.state() == State::CannotLand {
            self.shared.merge_queues.land(job).await?;
        }
        Ok(())
    }

    /// Tries each of `jobs` again. One try of a product is a try of all its stalled jobs.
    pub(super) async fn try_all_again(&self, jobs: &[JobId]) -> Result<()> {
        let mut products = HashSet::new();
        for job in self.shared.records.jobs_by_id(jobs.iter().copied())? {
            if *job.state() != State::Stalled || products.insert(job.spec().executor.name()) {
                self.try_again(&job).await?;
            }
        }
        Ok(())
    }

    pub(super) async fn until(&self, id: JobId, is_done: impl Fn(&Job) -> bool) -> Result<Arc<Job>> {
        let mut watch = self.shared.watchers.watch(id);
        let mut job = Arc::new(self.job(id)?);
        while !is_done(&job) {
            job = tokio::select! {
                biased;
                job = watch.next() => job,
                () = self.shared.stopped.cancelled() => return Err(Error::Stopped),
                // A lane that is degraded, or whose last commit failed, tells of no change.
                () = tokio::time::sleep(Duration::from_secs(2)) => {
                    self.shared.lanes.health(&job.address()).await?;
                    self.shared.records.job(id).ok().flatten().map_or(job, Arc::new)
                }
            };
        }
        Ok(job)
    }
}

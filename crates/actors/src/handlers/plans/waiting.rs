//! Follows the jobs of a plan. A change to one job costs the same however many the plan has.

use std::{collections::HashMap, time::Duration};

use laneway_core::{
    Error, JobId, Result,
    api::*,
    job::Standing,
    model::task_key,
    rules::plan::waiting::job_that_goes_on,
    view::{PlanEvent, PlanView},
};

use crate::{
    handlers::{Call, Handler},
    shared::Shared,
};

/// How long a job that is about to wake is waited for, before all are looked at again.
const WAKING: Duration = Duration::from_secs(1);

impl Handler for WaitForPlan {
    async fn handle(self, call: &Call) -> Result<PlanView> {
        let mut plan = self.0;
        let jobs =
            plan.tasks.iter().map(|task| task.job.as_ref().map(|job| job.id)).collect::<Option<Vec<_>>>();
        let jobs =
            jobs.ok_or_else(|| Error::Usage("a dry run has no jobs to wait for; submit the plan".into()))?;
        call.try_all_again(&jobs).await?;
        for (task, standing) in plan.tasks.iter_mut().zip(call.until_settled(&jobs).await?) {
            task.set_job(&call.job(standing.job())?, call.shared.clock.now());
        }
        plan.succeeded = plan.tasks.iter().all(|task| task.succeeded);
        Ok(plan)
    }
}

impl Handler for ReadPlanNews {
    async fn handle(self, call: &Call) -> Result<PlanNews> {
        let Shared { watchers, stopped, .. } = &*call.shared;
        let (mut changes, mut cursor) = (watchers.plans.changes(), self.cursor);
        loop {
            let (events, end) = watchers.plans.read(&self.plan, cursor.as_ref());
            let Some(events) = events else {
                return Ok(PlanNews { events: call.present_news(&self.plan)?, cursor: end });
            };
            if !events.is_empty() || !self.follow {
                return Ok(PlanNews { events, cursor: end });
            }
            cursor = Some(end);
            stopped
                .run_until_cancelled(changes.changed())
                .await
                .and_then(Result::ok)
                .ok_or(Error::Stopped)?;
        }
    }
}

impl Call {
    /// The standing of each of `jobs`, once none goes on by itself.
    async fn until_settled(&self, jobs: &[JobId]) -> Result<Vec<Standing>> {
        let Shared { records, lanes, watchers, plan_runs, .. } = &*self.shared;
        loop {
            for job in jobs {
                while let Standing::Pending(job) = self.standing(*job)? {
                    self.until(job, |job| job.has_ended() || job.needs_person()).await?;
                }
            }
            // The job that has just ended may have shown that a product is back, for which others are parked.
            lanes.wake_parked().await;
            // Another run of the file may have cancelled jobs that it has yet to replace.
            let no_run = plan_runs.lock.lock().await;
            let standings = jobs.iter().map(|job| self.standing(*job)).collect::<Result<Vec<_>, _>>()?;
            let going =
                job_that_goes_on(&standings, |id| records.batch().job(id), |id| records.successors(id))?;
            drop(no_run);
            let Some(going) = going else { return Ok(standings) };
            let mut watch = watchers.watch(going);
            let job = self.job(going)?;
            if job.needs_person() {
                lanes.health(&job.address()).await?;
                let _ = tokio::time::timeout(WAKING, watch.next()).await;
            } else {
                self.until(going, |job| job.has_ended() || job.needs_person()).await?;
            }
        }
    }

    /// Where the newest job of each task of the plan stands.
    fn present_news(&self, plan: &str) -> Result<Vec<PlanEvent>> {
        let Shared { records, clock, .. } = &*self.shared;
        let jobs = records.jobs_by_id(records.plan_ids(plan)?)?;
        let newest: HashMap<_, _> =
            jobs.iter().filter_map(|job| Some((task_key(&job.input().plan.as_ref()?.name), job))).collect();
        let mut events: Vec<_> =
            newest.into_values().filter_map(|job| PlanEvent::of(job, clock.now())).collect();
        events.sort_unstable_by_key(|event| event.job);
        Ok(events)
    }
}

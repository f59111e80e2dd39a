//! Runs a plan's file: decides what is left of it, and has all of that stored or none.

mod drafts;
mod waiting;

use std::{
    collections::{BTreeMap, HashMap},
    path::PathBuf,
    sync::Arc,
};

use laneway_core::{
    Job, JobId, Result, StoreResult,
    api::*,
    base::{LaneAddress, PlanError},
    job::Standing,
    model::{Budget, plan_id, task_key, worktree::no_checkout},
    rules::{
        after,
        plan::{
            Key, LocalTime, Plan,
            rerun::{Decision, History},
        },
    },
    view::{PlanAction, PlanView},
};

use self::drafts::Drafter;
use super::{Call, Handler};
use crate::{
    blocking,
    shared::Shared,
    shared_records::{NewPlanJob, NewPlanRun},
    uninterrupted,
};

/// One run of a plan's file.
struct PlanRun {
    plan: Plan,
    /// The plan's fingerprint.
    id: String,
    /// The real path of the file.
    file: PathBuf,
    /// The fingerprint of the request.
    request: String,
}

impl Handler for SubmitPlan {
    async fn handle(self, call: &Call) -> Result<PlanView> {
        let run = call.read_plan(self.file, self.time_zone).await?;
        let call = call.clone();
        // A caller that goes away must not leave jobs cancelled and not replaced, or stored and unknown to their lanes.
        uninterrupted(async move { call.run_plan(&run, self.dry_run).await }).await
    }
}

impl Call {
    async fn read_plan(&self, path: PathBuf, zone: Option<String>) -> Result<PlanRun> {
        let (Shared { files, directories, clock, .. }, origin) = (&*self.shared, &self.origin);
        let (files, base, env) = (Arc::clone(files), origin.cwd.clone(), origin.env.without_secrets());
        let now = clock.now();
        let (file, plan) = blocking(move || {
            let (file, text) = files.read_plan(&path, &base, &env)?;
            Ok((file, Plan::parse(&text, &LocalTime { now, zone: files.time_zone(zone.as_deref())? })))
        })
        .await?;
        // A directory that is missing is reported with the other mistakes.
        let named = plan.options.values(Key::Cwd).first();
        let named = named.and_then(|cwd| directories.find(origin, cwd.text.as_ref(), &origin.cwd).ok());
        let directory = named.map_or_else(|| directories.find(origin, ".".as_ref(), &origin.cwd), Ok)?;
        let project = directories.project(origin, &*self.config()?, &directory)?;
        let id = plan_id(&file, &project.root);
        Ok(PlanRun { plan, id, file, request: self.fingerprint(&self.request_id()) })
    }

    async fn run_plan(&self, run: &PlanRun, is_dry: bool) -> Result<PlanView> {
        let Shared { records, clock, plan_runs, .. } = &*self.shared;
        let (running, mut budget_id) = (plan_runs.lock.lock().await, None);
        let mut replacing = None;
        // A job that begins just as it is to be replaced is kept, which takes another round.
        let (mut view, jobs, decisions) = loop {
            let history = History::new(records.jobs_by_id(records.plan_ids(&run.id)?)?);
            let decisions =
                history.decide(&run.plan, (&run.request, clock.now()), |job| self.standing(job))?;
            let budget_id = budget_id.get_or_insert_with(|| history.budget_id(&run.id, &run.request));
            let budget = Budget::new(budget_id, &run.plan.budget, run.plan.until);
            let mut jobs = Drafter::new(self, run, budget)?.draft_all(&decisions).await?;
            let view = self.plan_view(run, &history, &decisions, &jobs)?;
            if is_dry {
                return Ok(view);
            }
            self.open_worktrees(&mut jobs).await?;
            if !jobs.is_empty() {
                replacing.get_or_insert_with(|| plan_runs.begin_replacing(&run.id));
            }
            if self.cancel_replaced(&decisions).await? {
                break (view, jobs, decisions);
            }
        };
        let stored = self.store_plan(run, jobs).await?;
        drop((replacing, running));
        self.wake_queues(&stored).await;

        let with_new_job = view.tasks.iter_mut().zip(decisions).filter(|(_, it)| it.action.makes_job());
        for ((task, _), job) in with_new_job.zip(&stored) {
            task.set_job(&self.job(job.id)?, clock.now());
        }
        Ok(view)
    }

    /// The plan before its new `jobs` are stored.
    fn plan_view(
        &self,
        run: &PlanRun,
        history: &History,
        decisions: &[Decision],
        jobs: &[NewPlanJob],
    ) -> Result<PlanView> {
        let (plan, mut jobs, mut tasks) = (&run.plan, jobs.iter(), Vec::new());
        let mut warnings: Vec<_> =
            PlanError::in_order(plan.warnings.clone()).map(|it| it.to_string()).collect();
        for (task, decision) in plan.tasks.iter().zip(decisions) {
            let earlier = decision.job.map(|id| self.job(id)).transpose()?;
            let new = if decision.action.makes_job() { jobs.next() } else { None };
            let new = new.map(|job| (&job.submission.admission.spec, &job.submission.admission.input));
            let Some(settings) = new.or(earlier.as_ref().map(|job| (job.spec(), job.input()))) else {
                continue;
            };
            let mut view = plan.task_view(task, decision.action, settings);
            if let Some(job) = &earlier {
                view.set_job(job, self.shared.clock.now());
                view.succeeded &= !decision.action.makes_job();
            }
            if let Some(job) = decision.job.filter(|_| decision.is_outdated) {
                let advice =
                    format!("for the change to count, run `laneway cancel {job}` and then this file");
                warnings
                    .push(format!("`{}` has changed, but {job} has begun and is kept; {advice}", task.name));
            }
            tasks.push(view);
        }
        warnings.extend(history.left_over(plan).into_iter().map(|(job, name)| {
            format!("the file no longer has `{name}`, whose job goes on; `laneway cancel {job}` ends it")
        }));
        let (id, file, succeeded) =
            (run.id.clone(), run.file.clone(), tasks.iter().all(|task| task.succeeded));
        Ok(PlanView { id, file, budget: plan.budget.clone(), until: plan.until, tasks, warnings, succeeded })
    }

    /// Gives a worktree to each of `jobs` that asks for one and has none of its branch, from one snapshot a directory.
    async fn open_worktrees(&self, jobs: &mut [NewPlanJob]) -> Result<()> {
        let mut by_directory = BTreeMap::<_, Vec<_>>::new();
        for submission in jobs.iter_mut().map(|job| &mut job.submission) {
            if submission.task.worktree && !submission.admission.is_isolated() {
                let admission = &mut submission.admission;
                by_directory.entry(admission.input.cwd.clone()).or_default().push(admission);
            }
        }
        for (directory, admissions) in by_directory {
            // A job that starts after others takes a snapshot of its own then.
            let at_once = admissions.iter().filter(|it| it.input.after.is_empty());
            let names: Vec<_> = at_once.map(|it| it.spec.request.as_str()).collect();
            let base = self.shared.directories.snapshot(&self.origin, &directory, &names).await?;
            let base = base.ok_or_else(|| no_checkout(&directory))?;
            admissions.into_iter().for_each(|it| it.open_worktree(base.clone()));
        }
        Ok(())
    }

    /// Cancels the jobs that are to be replaced, unless they have begun meanwhile. Says whether all have ended.
    async fn cancel_replaced(&self, decisions: &[Decision]) -> Result<bool> {
        let Shared { records, lanes, .. } = &*self.shared;
        // The last go first, so that none starts because another has made room.
        let replaced = decisions.iter().rev().filter(|it| it.action == PlanAction::Replace);
        let replaced: Vec<_> = replaced.filter_map(|it| it.job).collect();
        for (queue, jobs) in by_queue(&records.jobs_by_id(replaced.clone())?) {
            lanes.cancel_unless_begun(&queue, &jobs).await?;
        }
        Ok(records.jobs_by_id(replaced)?.iter().all(|job| job.has_ended() && !job.has_begun()))
    }

    async fn store_plan(&self, run: &PlanRun, jobs: Vec<NewPlanJob>) -> Result<Vec<Job>> {
        let tasks = run.plan.tasks.iter().map(|task| task_key(&task.name)).collect();
        // The actor must not wait for this itself: a lane that holds up upkeep may be waiting for the actor.
        let _submitting = self.shared.ids.submission_lock.read().await;
        self.shared.shared_records.store_plan(NewPlanRun { plan: run.id.clone(), tasks, jobs }).await
    }

    /// Hands `jobs` to their queues in order, since those get their workers first come, first served.
    async fn wake_queues(&self, jobs: &[Job]) {
        for (queue, jobs) in by_queue(jobs) {
            // A lane that is degraded takes its jobs from the store when it is back, and must not hold up the others.
            let _ = self.shared.lanes.adopt(&queue, &jobs).await;
        }
    }

    fn standing(&self, job: JobId) -> StoreResult<Standing> {
        let records = &self.shared.records;
        after::standing(job, |id| records.batch().job(id), |id| records.successors(id))
    }
}

/// The ids of `jobs` for each queue. Both keep the order of `jobs`.
fn by_queue(jobs: &[Job]) -> Vec<(LaneAddress, Vec<JobId>)> {
    let (mut queues, mut places) = (Vec::<(_, Vec<_>)>::new(), HashMap::new());
    for job in jobs {
        let place = *places.entry(job.address()).or_insert(queues.len());
        match queues.get_mut(place) {
            Some((_, ids)) => ids.push(job.id),
            None => queues.push((job.address(), vec![job.id])),
        }
    }
    queues
}

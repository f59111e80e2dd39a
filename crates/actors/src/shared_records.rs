//! The SharedRecords actor: the one writer of what several lanes have in common. That is the daily totals of all
//! children and of side queues, a group of jobs with its one notice, a plan's jobs as they are submitted, and what a
//! person is told of a plan.
//!
//! It has no state, and all children end through it. So a panic over one request is passed to whoever made that: it
//! counts against that lane, and cannot degrade this actor.

use std::{
    collections::{BTreeSet, HashMap, hash_map::Entry},
    panic::{AssertUnwindSafe, resume_unwind},
    sync::Arc,
};

use futures_util::FutureExt;
use laneway_core::{
    Error, Job, Result, StoreError, StoreResult,
    job::{Group, Need},
    model::{OutgoingNotice, PlanTask},
    ports::{Clock, Files},
    records::{Batch, Records},
    rules::plan::Prerequisite,
};
use ractor::ActorRef;

use crate::{
    lane::{JobFactory, Submission},
    shared::{Ids, PlanRuns, ProductStates, Secrets},
    tree::registry::{RegistryHandle, Reply, SupervisedActor},
};

needs! { records: Records, clock: Arc<dyn Clock>, ids: Arc<Ids>, files: Arc<dyn Files>, products: Arc<ProductStates>, secrets: Arc<Secrets>, plan_runs: Arc<PlanRuns> }

pub(crate) struct SharedRecordsActor(Arc<Needs>);

#[derive(Clone)]
pub(crate) struct SharedRecordsHandle(pub RegistryHandle<SharedRecordsActor>);

pub(crate) enum Message {
    StoreGroup(Arc<NewGroup>, Reply<OrPanic<Vec<Job>>>),
    StorePlan(Arc<NewPlanRun>, Reply<OrPanic<Vec<Job>>>),
    Commit(Batch, Vec<SharedRecordUpdate>, Reply<OrPanic<()>>),
}

/// The result of a request, or the panic that it caused.
type OrPanic<T> = std::thread::Result<T>;

/// The submissions that were made from one task.
pub(crate) struct NewGroup {
    pub request: String,
    pub submissions: Vec<Submission>,
    pub warning: Option<String>,
}

/// What one run of a plan's file stores.
pub(crate) struct NewPlanRun {
    /// The plan's fingerprint.
    pub plan: String,
    /// The keys of all the tasks in the file.
    pub tasks: BTreeSet<String>,
    pub jobs: Vec<NewPlanJob>,
}

/// One of the jobs that a run of a plan makes.
pub(crate) struct NewPlanJob {
    pub submission: Submission,
    /// What it starts after. A task's place is among the run's new jobs.
    pub after: Vec<Prerequisite>,
}

/// A change of a job, by the shared record that this bears on.
pub(crate) enum SharedRecordUpdate {
    /// A job of a child or of a side queue, whose daily totals others add to as well.
    Counted(Job),
    /// A job of a group, whose owner is told once it is the last.
    GroupJobEnded(Job),
    /// A job of a plan has a need that its other jobs may have told of.
    PlanNeeds(PlanTask, Need, Box<OutgoingNotice>),
    /// A job of a plan no longer goes on by itself, and may be the last.
    PlanJobStopped(PlanTask),
}

impl SharedRecordsHandle {
    /// Commits the jobs of `group` together, unless its request has done so before.
    pub async fn store_group(&self, group: NewGroup) -> Result<Vec<Job>> {
        let group = Arc::new(group);
        let stored = self.0.ask(&(), |reply| Message::StoreGroup(Arc::clone(&group), reply)).await?;
        Ok(stored.unwrap_or_else(|panic| resume_unwind(panic)))
    }

    /// Commits the jobs of `run` together, other than those that have been before, and gives them all in order.
    pub async fn store_plan(&self, run: NewPlanRun) -> Result<Vec<Job>> {
        let run = Arc::new(run);
        let stored = self.0.ask(&(), |reply| Message::StorePlan(Arc::clone(&run), reply)).await?;
        Ok(stored.unwrap_or_else(|panic| resume_unwind(panic)))
    }

    /// Commits a lane's `batch` together with what its `endings` change. After an error, the lane must load its
    /// state again.
    pub async fn commit(&self, batch: Batch, endings: Vec<SharedRecordUpdate>) -> StoreResult<()> {
        match self.0.ask_once(&(), |reply| Message::Commit(batch, endings, reply)).await {
            Some(Ok(Ok(()))) => Ok(()),
            Some(Ok(Err(panic))) => resume_unwind(panic),
            Some(Err(Error::Store(error))) => Err(error),
            Some(Err(error)) => Err(StoreError::Unavailable(error.to_string())),
            None => Err(StoreError::Unavailable("the end of a job could not be committed".into())),
        }
    }
}

impl SupervisedActor for SharedRecordsActor {
    type Key = ();
    type Needs = Needs;
    type Message = Message;

    fn name((): &()) -> String {
        "the records that lanes share".into()
    }

    fn load(needs: Arc<Needs>, (): (), _: ActorRef<Message>) -> StoreResult<Self> {
        Ok(Self(needs))
    }

    async fn handle(&mut self, message: Message) -> StoreResult<()> {
        match message {
            Message::StoreGroup(group, reply) => answer(reply, self.0.store_group(&group)).await,
            Message::StorePlan(run, reply) => answer(reply, self.0.store_plan(&run)).await,
            Message::Commit(batch, endings, reply) => answer(reply, self.0.commit(batch, endings)).await,
        }
        Ok(())
    }
}

async fn answer<T>(reply: Reply<OrPanic<T>>, work: impl Future<Output = Result<T>>) {
    let _ = reply.send(match AssertUnwindSafe(work).catch_unwind().await {
        Ok(result) => result.map(Ok),
        Err(panic) => Ok(Err(panic)),
    });
}

impl Needs {
    async fn store_group(&self, group: &NewGroup) -> Result<Vec<Job>> {
        let NewGroup { request, submissions, warning } = group;
        let records = &self.records;
        let known =
            submissions.iter().filter_map(|it| records.submitted(&it.admission.spec.request).transpose());
        let mut jobs = known.collect::<Result<Vec<_>, _>>()?;
        if !jobs.is_empty() {
            return Ok(jobs);
        }
        let (mut batch, maker) = (records.batch(), self.job_factory());
        for submission in submissions {
            let queued = records.live_ids(Some(submission.admission.address().id()))?.len();
            jobs.push(maker.make(submission, &mut batch, queued)?);
        }
        let group = Group { jobs: jobs.iter().map(|job| job.id).collect(), request: request.clone() };
        for job in &mut jobs {
            job.join_group(group.clone(), warning.clone());
            batch.put_job(None, job);
        }
        batch.commit().await?;
        Ok(jobs)
    }

    async fn store_plan(&self, run: &NewPlanRun) -> Result<Vec<Job>> {
        let (mut batch, maker) = (self.records.batch(), self.job_factory());
        batch.put_plan_tasks(&run.plan, run.tasks.clone())?;
        let (mut jobs, mut queue_lengths) = (Vec::<Job>::new(), HashMap::new());
        for NewPlanJob { submission, after } in &run.jobs {
            if let Some(known) = self.records.submitted(&submission.admission.spec.request)? {
                jobs.push(known);
                continue;
            }
            let id = |prerequisite: &Prerequisite| match *prerequisite {
                Prerequisite::Task(place) => jobs[place].id,
                Prerequisite::Job(id) => id,
            };
            let mut submission = submission.clone();
            submission.admission.input.after = after.iter().map(id).collect();
            let queued = match queue_lengths.entry(submission.admission.address()) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(entry) => {
                    let length = self.records.live_ids(Some(entry.key().id()))?.len();
                    entry.insert(length)
                }
            };
            let job = maker.make(&submission, &mut batch, *queued)?;
            *queued += 1;
            batch.put_job(None, &job);
            jobs.push(job);
            // A thousand jobs' directories take a while, in which running jobs must be heard.
            tokio::task::yield_now().await;
        }
        batch.commit().await?;
        Ok(jobs)
    }

    fn job_factory(&self) -> JobFactory<'_> {
        let Self { clock, ids, files, products, secrets, .. } = self;
        JobFactory { ids, files: &**files, products, secrets, now: clock.now() }
    }

    async fn commit(&self, mut batch: Batch, endings: Vec<SharedRecordUpdate>) -> Result<()> {
        for ending in endings {
            match ending {
                SharedRecordUpdate::Counted(job) => batch.count_job(&job)?,
                SharedRecordUpdate::PlanNeeds(task, need, notice) => {
                    batch.put_plan_need(&task, &need, *notice)?
                }
                SharedRecordUpdate::PlanJobStopped(task) if self.plan_runs.is_replacing(&task.id) => {}
                SharedRecordUpdate::PlanJobStopped(task) => {
                    batch.put_plan_end_if_due(&task, self.ids.next_seq(), self.clock.now())?;
                }
                SharedRecordUpdate::GroupJobEnded(job) => {
                    let Some(group) = &job.input().group else { continue };
                    let jobs = group.jobs.iter().filter_map(|id| batch.job(*id).transpose());
                    let jobs = jobs.collect::<Result<Vec<_>, _>>()?;
                    if let Some(notice) = group.notice(&jobs, self.ids.next_seq(), self.clock.now()) {
                        batch.put_notice(&notice);
                    }
                }
            }
        }
        Ok(batch.commit().await?)
    }
}

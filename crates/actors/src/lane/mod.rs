//! The Lane and Child actors. Each runs its jobs one at a time and in order; a child's are routed as well.
//!
//! Every message takes the same three steps: change the queue, commit, act. No step waits for a worker.

mod admit;
mod attempt_news;
mod awaited;
mod child;
mod damage;
mod dispatch;
mod handle;
mod landing;
mod person_notices;

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use laneway_core::{
    AttemptId, Job, JobId, StoreResult, Timestamp,
    base::LaneAddress,
    job::State,
    model::{Child, Consent, LandingStep, Notice},
    ports::{Clock, Files, Keepers, Workdirs},
    records::{Batch, Records},
    rules::{ChangedJob, NextStart, Queue},
};
use ractor::ActorRef;
use tokio::sync::Notify;
use tokio_util::task::AbortOnDropHandle;

use self::dispatch::Dispatch;
use crate::{
    attempt::{AttemptHandle, AttemptNews, AttemptStart, not_running},
    inbox::InboxHandle,
    ledger::LedgerHandle,
    merge_queue::MergeQueueHandle,
    outbox::OutboxHandle,
    shared::*,
    shared_records::{SharedRecordUpdate, SharedRecordsHandle},
    spawn_owned,
    tier_health::TierHealthHandle,
    tree::registry::{self, Reply, SupervisedActor},
};

pub(crate) use self::{
    admit::{JobFactory, Submission},
    handle::LaneHandle,
};

/// How many actors may be alive before an idle lane gives up its own.
const RESIDENT_LANES: usize = 64;
/// The longest sleep. Timers stand still while a laptop is shut, and a plan's reset does not.
const LONGEST_SLEEP: Duration = Duration::from_mins(1);

needs! {
    records: Records, clock: Arc<dyn Clock>, config: Arc<CurrentConfig>, ids: Arc<Ids>, hosts: Arc<Hosts>,
    files: Arc<dyn Files>, keepers: Arc<dyn Keepers>, workdirs: Arc<dyn Workdirs>, products: Arc<ProductStates>,
    worker_limits: Arc<ConcurrencyLimits>, child_limits: Arc<ConcurrencyLimits>, checkout_claims: CheckoutClaims,
    secrets: Arc<Secrets>, wakeups: Arc<Wakeups>, watchers: Arc<JobWatchers>,
    lanes: LaneHandle, inboxes: InboxHandle, ledgers: LedgerHandle, tier_health: TierHealthHandle,
    shared_records: SharedRecordsHandle, merge_queues: MergeQueueHandle, budgets: Arc<Budgets>,
    outbox: OutboxHandle,
}

pub(crate) enum Message {
    Submit(Arc<Submission>, Reply<JobId>),
    /// These jobs of this lane have been stored, together with those of other lanes.
    Adopt(Vec<JobId>, Reply<()>),
    CancelUnlessBegun(Vec<JobId>, Reply<()>),
    Cancel(Vec<JobId>, Reply<()>),
    Approve(JobId, Vec<Consent>, Reply<()>),
    Steer {
        job: JobId,
        id: String,
        text: String,
        reply: Reply<()>,
    },
    /// Replaces this child's record.
    SaveChild(Box<Child>, Reply<()>),
    /// The parent's request with this fingerprint has supplied context to a running job of this child.
    ContextSupplied(String, JobId, Reply<()>),
    /// Something outside may have changed what can start.
    Wake(Option<Reply<()>>),
    /// The lane has slept for as long as it does at most.
    Tick,
    /// The job that this one waits for has changed.
    AwaitedChanged(JobId),
    Landing(JobId, Box<LandingStep>, Reply<()>),
    News(AttemptId, AttemptNews),
}

pub(crate) struct LaneActor {
    needs: Arc<Needs>,
    address: LaneAddress,
    myself: ActorRef<Message>,
    queue: Queue,
    attempt: Option<AttemptHandle>,
    /// The lane's place among the lanes of its product, while it runs a job or wants to.
    permit: Option<Permit>,
    /// A child's place among the children of its parent, likewise.
    child_permit: Option<Permit>,
    /// The lane's job's place among those that write to the same checkout, likewise.
    claim: Option<CheckoutClaim>,
    waker: Arc<Notify>,
    timer: Option<AbortOnDropHandle<()>>,
    /// The round in which the lane began to handle its latest message.
    round: WakeupRound,
    /// The jobs that have to look again at the jobs that they wait for.
    to_look_again: BTreeSet<JobId>,
    /// The request to a merge queue for each job that is to land.
    landings: HashMap<JobId, AbortOnDropHandle<()>>,
}

impl SupervisedActor for LaneActor {
    type Key = LaneAddress;
    type Needs = Needs;
    type Message = Message;

    fn name(lane: &LaneAddress) -> String {
        format!("{} `{}`", if lane.is_routed() { "child" } else { "lane" }, lane.id())
    }

    fn load(needs: Arc<Needs>, address: LaneAddress, myself: ActorRef<Message>) -> StoreResult<Self> {
        let queue = Queue::restore(needs.records.live(Some(address.id()))?);
        let waker = Arc::default();
        let running = queue.running();
        let product = running.map(|job| job.spec().executor.name());
        let permit = product.map(|product| needs.worker_limits.acquire_running(product.as_str(), &waker));
        let parent = running.and_then(|job| job.spec().owner.as_ref()).filter(|_| address.is_routed());
        let child_permit = parent.map(|parent| needs.child_limits.acquire_running(parent, &waker));
        let claim = running.and_then(|job| needs.checkout_claims.rejoin(job, &waker));

        let (attempt, timer, round, landings) = Default::default();
        let to_look_again = queue.iter().map(|job| job.id).collect();
        let mut lane = Self {
            needs,
            address,
            myself,
            queue,
            attempt,
            permit,
            child_permit,
            claim,
            waker,
            timer,
            round,
            to_look_again,
            landings,
        };
        // An earlier actor may have died between a commit and telling of it.
        for job in lane.needs.records.last_started(lane.address.id())?.iter().chain(lane.queue.iter()) {
            lane.needs.watchers.publish(&Arc::new(job.clone()));
            if let Some(owner) = &job.spec().owner {
                lane.needs.inboxes.notify(owner);
            }
        }
        if !lane.queue.is_empty() {
            lane.stop_jobs_uncertain_after_repair()?;
            let start = lane.retry_without_damaged_jobs(|lane| {
                lane.queue.running().map(|job| lane.reattach_target(job)).transpose()
            })?;
            lane.follow(start);
            let _ = lane.myself.cast(Message::Wake(None));
        }
        Ok(lane)
    }

    async fn handle(&mut self, message: Message) -> StoreResult<()> {
        let (mut batch, now) = (self.needs.records.batch(), self.now());
        let earlier = std::mem::replace(&mut self.round, self.needs.wakeups.round());
        if self.round != earlier || matches!(message, Message::Wake(_) | Message::Tick | Message::News(..)) {
            self.queue.recheck_parked();
            self.landings.retain(|_, request| !request.is_finished());
        }
        match message {
            Message::Submit(submission, reply) => match self.admit(&mut batch, &submission) {
                Ok(id) => self.commit_and_reply(batch, Some((reply, id))).await?,
                Err(error) => drop(reply.send(Err(error))),
            },
            Message::CancelUnlessBegun(mut jobs, reply) => {
                jobs.retain(|id| self.queue.get(*id).is_some_and(|job| !job.has_begun()));
                for job in jobs {
                    self.queue.edit(job, |job| job.cancel(now));
                }
                self.commit_and_reply(batch, Some((reply, ()))).await?;
            }
            Message::Adopt(jobs, reply) => {
                jobs.into_iter().try_for_each(|id| self.adopt(id))?;
                self.commit_and_reply(batch, Some((reply, ()))).await?;
            }
            Message::Cancel(jobs, reply) => {
                for job in jobs {
                    self.queue.edit(job, |job| job.cancel(now));
                }
                self.commit_and_reply(batch, Some((reply, ()))).await?;
            }
            Message::Approve(job, consents, reply) => {
                self.queue.edit(job, |job| job.approve(&consents, now));
                self.to_look_again.insert(job);
                self.commit_and_reply(batch, Some((reply, ()))).await?;
            }
            Message::Steer { job, id, text, reply } => match (&self.attempt, self.queue.running()) {
                (Some(attempt), Some(running)) if running.id == job => attempt.steer(id, text, reply),
                _ => drop(reply.send(Err(not_running(job)))),
            },
            Message::SaveChild(child, reply) => {
                batch.put_child(&child);
                self.commit_and_reply(batch, Some((reply, ()))).await?;
            }
            Message::ContextSupplied(request, job, reply) => {
                batch.put_supplied_context(self.address.id(), request, job)?;
                self.commit_and_reply(batch, Some((reply, ()))).await?;
            }
            Message::Wake(reply) => self.commit_and_reply(batch, reply.map(|reply| (reply, ()))).await?,
            // An actor that dies between a commit and telling of it leaves others waiting until now.
            Message::Tick => {
                self.to_look_again.extend(self.queue.iter().map(|job| job.id));
                self.commit_and_reply::<()>(batch, None).await?;
            }
            Message::AwaitedChanged(job) => {
                self.to_look_again.insert(job);
                self.commit_and_reply::<()>(batch, None).await?;
            }
            Message::Landing(job, step, reply) => {
                self.take_landing_step(&mut batch, job, *step);
                self.commit_and_reply(batch, Some((reply, ()))).await?;
            }
            Message::News(attempt, news) => {
                self.take_news(&mut batch, attempt, news).await?;
                self.commit_and_reply::<()>(batch, None).await?;
            }
        }
        // An idle child or side queue is only its records, and so is an idle lane once there are many. Whoever was about to be
        // heard asks its successor. Each lane and each followed attempt has a clone of these needs.
        if self.queue.is_empty() && (!self.is_configured() || Arc::strong_count(&self.needs) > RESIDENT_LANES)
        {
            self.myself.stop(None);
        }
        Ok(())
    }
}

impl LaneActor {
    fn now(&self) -> Timestamp {
        self.needs.clock.now()
    }

    fn is_child(&self) -> bool {
        self.address.is_routed()
    }

    fn is_configured(&self) -> bool {
        matches!(self.address, LaneAddress::Configured(_))
    }

    /// Commits and acts, and then answers.
    async fn commit_and_reply<T>(&mut self, batch: Batch, answer: Option<(Reply<T>, T)>) -> StoreResult<()> {
        let outcome = self.commit_and_act(batch).await;
        match answer {
            Some((reply, value)) => registry::answer(reply, outcome.map(|()| value)),
            None => outcome,
        }
    }

    async fn commit_and_act(&mut self, mut batch: Batch) -> StoreResult<()> {
        // The next job's start shares the commit of whatever let it start.
        self.look_at_awaited_jobs(&batch)?;
        let (start, mut next) = loop {
            match self.retry_without_damaged_jobs(|lane| lane.dispatch(&mut batch))? {
                Dispatch::NeedsBase(job) => self.take_late_base(&batch, job).await?,
                Dispatch::Done(start, next) => break (start, next),
            }
        };
        let changes = self.queue.take_changes();
        let mut shared = Vec::new();
        for ChangedJob { was, job, announce, .. } in &changes {
            batch.put_job(*was, job);
            if job.has_ended() && self.is_child() {
                self.report_ending(&mut batch, job)?;
            }
            if job.has_ended() && self.is_configured() {
                batch.count_job(job)?;
            } else if job.has_ended() {
                shared.push(SharedRecordUpdate::Counted(job.clone()));
            }
            if *announce && job.has_ended() && job.input().group.is_some() {
                shared.push(SharedRecordUpdate::GroupJobEnded(job.clone()));
            } else if *announce
                && let Some(notice) = Notice::about(job, self.needs.ids.next_seq(), self.now())
            {
                batch.put_notice(&notice);
            }
        }
        let has_person_notices = self.put_person_notices(&mut batch, &mut shared, &changes)?;
        if shared.is_empty() {
            batch.commit().await?
        } else {
            self.needs.shared_records.commit(batch, shared).await?
        }

        if has_person_notices {
            self.needs.outbox.wake();
        }
        if start.is_some() {
            self.follow(start);
        }
        for ChangedJob { was, job, announce, .. } in changes {
            if was != Some(job.status()) {
                let _span = tracing::error_span!("job", id = %job.id).entered();
                let kind = job.output().failure.as_ref().map(|it| it.kind);
                tracing::info!(lane = %self.address.id(), failure = kind.map(tracing::field::display), "{}", job.status());
            }
            match (job.state(), &self.attempt) {
                (State::Canceling, Some(attempt)) => attempt.cancel(),
                (State::Ended(_), _) => self.release_ended(&job),
                _ => {}
            }
            if let Some(owner) = job.spec().owner.as_ref().filter(|_| announce || self.is_child()) {
                self.needs.inboxes.notify(owner);
            }
            self.needs.watchers.publish(&Arc::new(job));
        }
        self.ask_to_land(&mut next);
        self.set_wake_timer(next);
        Ok(())
    }

    /// Frees what was kept for `job`, which has ended.
    fn release_ended(&self, job: &Job) {
        self.needs.secrets.forget(job.id);
        self.needs.budgets.forget_own(job);
        self.cancel_review_of(job);
        // No job will come to that keeper again, and it would take the place of a lane's warm one.
        if job.input().side_queue.is_some() && job.open_worktree().is_none() && job.run().attempts > 0 {
            let keepers = Arc::clone(&self.needs.keepers);
            let (queue, product) = (job.queue().clone(), job.spec().executor.name());
            tokio::spawn(async move { keepers.retire_one(&queue, &product).await });
        }
    }

    fn follow(&mut self, start: Option<AttemptStart>) {
        let myself = self.myself.clone();
        let tell = move |attempt, news| drop(myself.cast(Message::News(attempt, news)));
        let running = self.queue.running().zip(start);
        self.attempt = running.map(|(job, start)| AttemptHandle::new(&self.needs, job, start, tell));
    }

    /// Has the lane woken when a job may have become able to start.
    fn set_wake_timer(&mut self, NextStart { start, wake_at: time, is_parked, awaits_job, .. }: NextStart) {
        let is_parked = is_parked || (start.is_some() && !self.round.dispatch_enabled);
        let parked = is_parked.then_some(ParkedLane { has_timer: time.is_some() });
        let has_missed_change = self.needs.wakeups.record_and_is_stale(&self.address, self.round, parked);
        let time_left =
            if has_missed_change { Some(Duration::ZERO) } else { time.map(|time| time.since(self.now())) };
        let is_in_line = (self.permit.is_some() || self.child_permit.is_some() || self.claim.is_some())
            && self.attempt.is_none();
        let (myself, waker) = (self.myself.clone(), Arc::clone(&self.waker));
        let pause = time_left.map_or(LONGEST_SLEEP, |left| left.min(LONGEST_SLEEP));
        let wake = async move {
            let has_slept =
                tokio::time::timeout(pause, waker.notified()).await.is_err() && pause == LONGEST_SLEEP;
            let _ = myself.cast(if has_slept { Message::Tick } else { Message::Wake(None) });
        };
        self.timer = (is_in_line || is_parked || awaits_job || time.is_some()).then(|| spawn_owned(wake));
    }
}

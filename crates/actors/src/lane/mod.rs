//! The Lane and Child actors. Each runs its jobs one at a time and in order; a child's are routed as well.
//!
//! Every message takes the same three steps: change the queue, commit, act. No step waits for a worker.

mod admit;
mod brief;
mod child;
mod damage;
mod decide;
mod dispatch;

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use async_trait::async_trait;
use laneway_core::{
    AttemptId, Error, Job, JobId, LaneId, StoreError,
    base::error::SteerRefusal,
    job::State as JobState,
    model::{notice::Notice, quota::Consent},
    records::Batch,
    rules::queue::{ChangedJob, NextStart, Queue},
};
use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::sync::Notify;

pub(crate) use self::admit::Submission;
use crate::{
    OwnedTask,
    attempt::{Following, News, Venue},
    checkouts::Claim,
    context::Context,
    inbox,
    lines::Ticket,
    now,
    registry::{self, Member, Reply},
    wakeups::{Parked, Round},
};

/// How many actors may be alive before an idle lane gives up its own.
const RESIDENT_LANES: usize = 64;
/// The longest sleep. Timers stand still while a laptop is shut, and a plan's reset does not.
const LONGEST_SLEEP: Duration = Duration::from_mins(1);

#[derive(Default)]
pub(crate) struct Runner<const CHILD: bool>;
pub(crate) type LaneActor = Runner<false>;
pub(crate) type ChildActor = Runner<true>;

pub(crate) enum Message {
    Submit(Arc<Submission>, Reply<JobId>),
    /// A job of this lane has been stored, together with those of other lanes.
    Adopt(JobId, Reply<()>),
    Cancel(Vec<JobId>, Reply<()>),
    Approve(JobId, Vec<Consent>, Reply<()>),
    Steer {
        job: JobId,
        id: String,
        text: String,
        reply: Reply<()>,
    },
    /// Something outside may have changed what can start.
    Wake(Option<Reply<()>>),
    Heard(AttemptId, News),
}

pub(crate) struct Lane {
    context: Arc<Context>,
    headcount: Arc<()>,
    id: LaneId,
    myself: ActorRef<Message>,
    queue: Queue,
    following: Option<Following>,
    /// The lane's place among the lanes of its product, while it runs a job or wants to.
    ticket: Option<Ticket>,
    /// A child's place among the children of its parent, likewise.
    slot: Option<Ticket>,
    /// The lane's job's place among those that write to the same checkout, likewise.
    checkout: Option<Claim>,
    bell: Arc<Notify>,
    alarm: Option<OwnedTask>,
    /// The round in which the lane began to handle its latest message.
    round: Round,
}

impl<const CHILD: bool> Member for Runner<CHILD> {
    type Key = LaneId;

    fn name(lane: &LaneId) -> String {
        format!("{} `{lane}`", if CHILD { "child" } else { "lane" })
    }

    fn with_work(context: &Context) -> Result<Vec<LaneId>, StoreError> {
        Ok(context.records.live_lanes()?.into_iter().filter(|lane| lane.is_child() == CHILD).collect())
    }
}

#[async_trait]
impl<const CHILD: bool> Actor for Runner<CHILD> {
    type Msg = Message;
    type State = Lane;
    type Arguments = (Arc<Context>, LaneId);

    async fn pre_start(
        &self,
        myself: ActorRef<Message>,
        (context, id): Self::Arguments,
    ) -> Result<Lane, ActorProcessingErr> {
        let queue = Queue::restore(context.records.live(Some(&id))?);
        let bell = Arc::default();
        let ticket = queue.running().map(|job| context.workers.jump(job.order.product.as_str(), &bell));
        let parent = queue.running().and_then(|job| job.order.owner.as_ref()).filter(|_| CHILD);
        let slot = parent.map(|parent| context.children.jump(parent, &bell));
        let checkout = queue.running().and_then(|job| context.checkouts.rejoin(job, &bell));
        let headcount = Arc::clone(&context.lane_actors);
        let (following, alarm, round) = Default::default();
        let mut lane = Lane {
            context,
            headcount,
            id,
            myself,
            queue,
            following,
            ticket,
            slot,
            checkout,
            bell,
            alarm,
            round,
        };
        // An earlier actor may have died between a commit and telling of it.
        for job in lane.context.records.last_started(&lane.id)?.iter().chain(lane.queue.iter()) {
            lane.context.watchers.publish(&Arc::new(job.clone()));
            job.order.owner.iter().for_each(|owner| inbox::nudge(&lane.context, owner));
        }
        if !lane.queue.is_empty() {
            lane.stop_doubted()?;
            let venue =
                lane.despite_damage(|lane| lane.queue.running().map(|job| lane.venue_of(job)).transpose())?;
            lane.follow(venue);
            lane.myself.cast(Message::Wake(None))?;
        }
        Ok(lane)
    }

    async fn handle(
        &self,
        _: ActorRef<Message>,
        message: Message,
        lane: &mut Lane,
    ) -> Result<(), ActorProcessingErr> {
        let mut batch = lane.context.records.batch();
        let earlier = std::mem::replace(&mut lane.round, lane.context.wakeups.round());
        if lane.round != earlier || matches!(message, Message::Wake(_) | Message::Heard(..)) {
            lane.queue.review();
        }
        match message {
            Message::Submit(submission, reply) => match lane.admit(&mut batch, &submission) {
                Ok(id) => lane.settle(batch, Some((reply, id))).await?,
                Err(error) => drop(reply.send(Err(error))),
            },
            Message::Adopt(id, reply) => {
                lane.adopt(id)?;
                lane.settle(batch, Some((reply, ()))).await?;
            }
            Message::Cancel(jobs, reply) => {
                for job in jobs {
                    lane.queue.edit(job, |job| job.cancel(now()));
                }
                lane.settle(batch, Some((reply, ()))).await?;
            }
            Message::Approve(job, consents, reply) => {
                lane.queue.edit(job, |job| job.approve(&consents, now()));
                lane.settle(batch, Some((reply, ()))).await?;
            }
            Message::Steer { job, id, text, reply } => match (&lane.following, lane.queue.running()) {
                (Some(following), Some(running)) if running.id == job => following.steer(id, text, reply),
                _ => drop(reply.send(Err(Error::CannotSteer { job, refusal: SteerRefusal::NotRunning }))),
            },
            Message::Wake(reply) => lane.settle(batch, reply.map(|reply| (reply, ()))).await?,
            Message::Heard(attempt, news) => {
                lane.hear(&mut batch, attempt, news).await?;
                lane.settle::<()>(batch, None).await?;
            }
        }
        // An idle child is only its records, and so is an idle lane once there are many. Whoever was about to be
        // heard asks its successor.
        if lane.queue.is_empty() && (CHILD || Arc::strong_count(&lane.headcount) > RESIDENT_LANES) {
            lane.myself.stop(None);
        }
        Ok(())
    }
}

impl Lane {
    /// Commits and acts, and then answers.
    async fn settle<T>(&mut self, batch: Batch, answer: Option<(Reply<T>, T)>) -> Result<(), StoreError> {
        let outcome = self.commit_and_act(batch).await;
        match answer {
            Some((reply, value)) => registry::answer(reply, outcome.map(|()| value)),
            None => outcome,
        }
    }

    async fn commit_and_act(&mut self, mut batch: Batch) -> Result<(), StoreError> {
        // The next job's start shares the commit of whatever let it start.
        let (attempt, next) = self.despite_damage(|lane| lane.dispatch(&mut batch))?;
        let changes = self.queue.take_changes();
        let shares = |job: &Job| job.has_ended() && (self.id.is_child() || job.group.is_some());
        let is_shared = changes.iter().any(|change| shares(&change.job));
        let turn = if is_shared { Some(self.context.shared_records.lock().await) } else { None };
        for ChangedJob { was, job, announce } in &changes {
            batch.put_job(*was, job);
            if job.has_ended() {
                batch.daily_stats(job)?;
                self.post_ending(&mut batch, job)?;
            }
            if *announce {
                self.notice(job)?.iter().for_each(|notice| batch.put_notice(notice));
            }
        }
        batch.commit().await?;
        drop(turn);

        if attempt.is_some() {
            self.follow(attempt);
        }
        for ChangedJob { was, job, announce } in changes {
            if was != Some(job.status()) {
                let (_span, kind) = (
                    tracing::error_span!("job", id = %job.id).entered(),
                    job.failure.as_ref().map(|it| it.kind),
                );
                tracing::info!(lane = %self.id, failure = kind.map(tracing::field::display), "{}", job.status());
            }
            match (&job.state, &self.following) {
                (JobState::Canceling, Some(following)) => following.cancel(),
                (JobState::Ended(_), _) => self.context.secrets.forget(job.id),
                _ => {}
            }
            job.order
                .owner
                .iter()
                .filter(|_| announce || self.id.is_child())
                .for_each(|owner| inbox::nudge(&self.context, owner));
            self.context.watchers.publish(&Arc::new(job));
        }
        self.set_alarm(next);
        Ok(())
    }

    /// Of the jobs that were given one task, only the last to end has a notice, which tells of them all.
    fn notice(&self, job: &Job) -> Result<Option<Notice>, StoreError> {
        let seq = self.context.next_seq();
        let Some(group) = job.group.as_ref().filter(|_| job.has_ended()) else {
            return Ok(Notice::about(job, seq, now()));
        };
        let mut jobs = self.context.records.jobs_by_id(group.jobs.iter().copied())?;
        jobs.iter_mut().filter(|stored| stored.id == job.id).for_each(|stored| stored.clone_from(job));
        Ok(group.notice(&jobs, seq, now()))
    }

    fn follow(&mut self, venue: Option<Venue>) {
        let myself = self.myself.clone();
        let tell = move |attempt, news| drop(myself.cast(Message::Heard(attempt, news)));
        self.following = self
            .queue
            .running()
            .zip(venue)
            .map(|(job, venue)| Following::new(&self.context, job, venue, tell));
    }

    /// Has the lane woken when a job may have become able to start.
    fn set_alarm(&mut self, NextStart { start, wake_at: time, is_parked }: NextStart) {
        let is_parked = is_parked || (start.is_some() && !self.round.dispatch_enabled);
        let parked = is_parked.then_some(Parked { has_timer: time.is_some() });
        let has_missed_change = self.context.wakeups.record(&self.id, self.round, parked);
        let time_left =
            if has_missed_change { Some(Duration::ZERO) } else { time.map(|time| time.since(now())) };
        let is_in_line = (self.ticket.is_some() || self.slot.is_some() || self.checkout.is_some())
            && self.following.is_none();
        let (myself, bell) = (self.myself.clone(), Arc::clone(&self.bell));
        let pause = time_left.map_or(LONGEST_SLEEP, |left| left.min(LONGEST_SLEEP));
        let ring = async move {
            let _ = tokio::time::timeout(pause, bell.notified()).await;
            let _ = myself.cast(Message::Wake(None));
        };
        self.alarm = (is_in_line || is_parked || time.is_some()).then(|| OwnedTask::spawn(ring));
    }
}

/// Asks the actor of a lane or a child.
pub(crate) async fn ask<T>(
    context: &Context,
    lane: &LaneId,
    request: impl Fn(Reply<T>) -> Message,
) -> Result<T, Error> {
    if lane.is_child() {
        registry::ask::<ChildActor, T>(context, lane, request).await
    } else {
        registry::ask::<LaneActor, T>(context, lane, request).await
    }
}

/// Fails if that actor is degraded.
pub(crate) async fn health(context: &Context, lane: &LaneId) -> Result<(), Error> {
    if lane.is_child() {
        registry::health::<ChildActor>(context, lane).await
    } else {
        registry::health::<LaneActor>(context, lane).await
    }
}

/// Has the parked lanes look again at what can start, and waits until they have. Call it after the change.
pub(crate) async fn wake_parked(context: &Arc<Context>) {
    wake_each(context, context.wakeups.next_round()).await;
}

/// Wakes the parked lanes, and before them those with unfinished jobs that `is_concerned` picks, oldest job first.
pub(crate) async fn wake_live(context: &Arc<Context>, is_concerned: impl Fn(&LaneId) -> bool) {
    let mut parked = BTreeSet::from_iter(context.wakeups.next_round());
    // If the store cannot be read, each lane that waits still has its alarm.
    let mut lanes = context.records.live_lanes().unwrap_or_default();
    lanes.retain(is_concerned);
    for lane in &lanes {
        parked.remove(lane);
    }
    lanes.extend(parked);
    wake_each(context, lanes).await;
}

async fn wake_each(context: &Arc<Context>, lanes: Vec<LaneId>) {
    if lanes.is_empty() {
        return;
    }
    let context = Arc::clone(context);
    // A caller that goes away must not leave the rest of the lanes waiting.
    let waking = tokio::spawn(async move {
        for lane in lanes {
            // A lane that cannot be woken says why to whoever uses it next.
            let _ = ask(&context, &lane, |reply| Message::Wake(Some(reply))).await;
        }
    });
    let _ = waking.await;
}

//! The Inbox actor: all that is one session's own. It hands the session's notices to its host, in order, until
//! each is acknowledged, and keeps its [reports] and its record.
//!
//! Lanes and children commit a notice or a report together with the change that it tells of.

mod handle;
mod reports;

use std::{collections::HashSet, sync::Arc, time::Duration};

use laneway_core::{
    Job, JobId, Status, StoreResult,
    api::DrainedReports,
    model::{ChildReport, ConsentQuestion, Notice, Nudge, SessionRecord},
    ports::{Clock, Host, HostAway},
    records::Records,
};
use ractor::ActorRef;
use tokio_util::task::AbortOnDropHandle;

use self::reports::PostedReport;
use crate::{
    lane::LaneHandle,
    shared::{ConcurrencyLimits, CurrentConfig, Hosts, Ids, JobWatchers},
    spawn_owned,
    tree::registry::{self, Reply, SupervisedActor},
};

pub(crate) use self::{handle::InboxHandle, reports::DrainRequest};

/// The pause before a host that could not take a notice is offered it again.
const REDELIVERY: Duration = Duration::from_secs(2);

needs! {
    records: Records, clock: Arc<dyn Clock>, config: Arc<CurrentConfig>, ids: Arc<Ids>, hosts: Arc<Hosts>,
    child_limits: Arc<ConcurrencyLimits>, watchers: Arc<JobWatchers>, lanes: LaneHandle,
}

pub(crate) enum Message {
    /// There may be a new notice, or the session may have a new host or none.
    Recheck(Option<Reply<()>>),
    /// The session wants its person asked about this held job once more.
    AskConsentAgain(JobId, Reply<()>),
    Delivered(Box<Notice>, Arc<dyn Host>),
    /// The session has read the notices with these ids, which its host does not keep.
    ConfirmNotices(Vec<String>, Reply<()>),
    Post(Box<PostedReport>),
    Flush,
    Peek(Reply<Vec<ChildReport>>),
    Drain(DrainRequest, Reply<DrainedReports>),
    /// Reports have gathered, and the session is idle.
    WakeParent,
    LadderOptIn(bool, Reply<()>),
    Nudge(Nudge, Reply<Option<&'static str>>),
    IdleCheck,
}

pub(crate) struct InboxActor {
    needs: Arc<Needs>,
    owner: String,
    myself: ActorRef<Message>,
    delivery: Option<(Arc<dyn Host>, AbortOnDropHandle<()>)>,
    /// The places of the notices that the present host has only in memory.
    in_host_memory: HashSet<u64>,
    posted: Vec<PostedReport>,
    /// The place of the last report that the session has peeked at.
    peeked: Option<u64>,
    wake_timer: Option<(Arc<dyn Host>, AbortOnDropHandle<()>)>,
    /// The present host, and the jobs that were held before it came and that it has not been asked about.
    held_to_ask: Option<(Arc<dyn Host>, Vec<JobId>)>,
}

impl SupervisedActor for InboxActor {
    type Key = String;
    type Needs = Needs;
    type Message = Message;

    fn name(owner: &String) -> String {
        format!("the inbox of session {owner}")
    }

    fn load(needs: Arc<Needs>, owner: String, myself: ActorRef<Message>) -> StoreResult<Self> {
        let _ = myself.cast(Message::Recheck(None));
        myself.send_interval(registry::IDLE, || Message::IdleCheck);
        let (delivery, in_host_memory, posted, peeked, wake_timer, held_to_ask) = Default::default();
        Ok(Self { needs, owner, myself, delivery, in_host_memory, posted, peeked, wake_timer, held_to_ask })
    }

    async fn handle(&mut self, message: Message) -> StoreResult<()> {
        match message {
            Message::Recheck(reply) => drop(reply.map(|reply| reply.send(Ok(())))),
            Message::AskConsentAgain(job, reply) => {
                if let Some(host) = self.host() {
                    tokio::spawn(ask_for_consent(Arc::clone(&self.needs), host, self.owner.clone(), job));
                }
                let _ = reply.send(Ok(()));
            }
            Message::Delivered(notice, to) => self.acknowledge(*notice, &to).await?,
            Message::ConfirmNotices(ids, reply) => registry::answer(reply, self.remove_read(&ids).await)?,
            Message::Post(post) => {
                self.posted.push(*post);
                // The flush goes to the back of the mailbox, so all that is posted until then shares its commit.
                if self.posted.len() == 1 {
                    let _ = self.myself.cast(Message::Flush);
                }
                return Ok(());
            }
            Message::Flush => self.flush().await?,
            Message::Peek(reply) => drop(reply.send(self.peek())),
            Message::Drain(request, reply) => drop(reply.send(self.drain(request).await)),
            Message::WakeParent => self.wake().await?,
            Message::LadderOptIn(is_on, reply) => {
                registry::answer(reply, self.update(|record| record.opted_in = Some(is_on)).await)?
            }
            Message::Nudge(nudge, reply) => {
                let (config, now) = (self.needs.config.last_valid().ok(), self.needs.clock.now());
                registry::answer(reply, self.update(|record| record.nudge(&config?.supa, nudge, now)).await)?;
            }
            Message::IdleCheck if self.host().is_none() => self.myself.stop(None),
            Message::IdleCheck => {}
        }
        if let Some(host) = self.host() {
            self.reset_if_new_host(&host)?;
            self.schedule_wake(&host)?;
            self.deliver_next(host)?;
            self.ask_about_held();
        } else {
            self.held_to_ask = None;
        }
        Ok(())
    }
}

impl InboxActor {
    fn host(&self) -> Option<Arc<dyn Host>> {
        self.needs.hosts.get(&self.owner)
    }

    async fn update<T>(&self, change: impl FnOnce(&mut SessionRecord) -> T) -> StoreResult<T> {
        let (mut record, mut batch) = (self.needs.records.session(&self.owner)?, self.needs.records.batch());
        let outcome = change(&mut record);
        batch.put_session(&SessionRecord { changed_at: Some(self.needs.clock.now()), ..record });
        batch.commit().await.map(|()| outcome)
    }

    async fn acknowledge(&mut self, notice: Notice, to: &Arc<dyn Host>) -> StoreResult<()> {
        // A delivery to a host that has been replaced says nothing of the present one.
        let Some((host, _)) = self.delivery.take_if(|(host, _)| Arc::ptr_eq(host, to)) else { return Ok(()) };
        if host.keeps_notices() {
            let mut batch = self.needs.records.batch();
            batch.remove_notice(&notice);
            batch.commit().await?;
        } else {
            self.in_host_memory.insert(notice.seq);
        }
        if let Some((job, Status::Held)) = notice.job {
            if let Some((_, jobs)) = &mut self.held_to_ask {
                jobs.retain(|held| *held != job);
            }
            tokio::spawn(ask_for_consent(Arc::clone(&self.needs), host, notice.owner, job));
        }
        Ok(())
    }

    async fn remove_read(&mut self, ids: &[String]) -> StoreResult<()> {
        let mut batch = self.needs.records.batch();
        let mut read = self.needs.records.notices(&self.owner, usize::MAX)?;
        read.retain(|notice| ids.contains(&notice.id));
        read.iter().for_each(|notice| batch.remove_notice(notice));
        batch.commit().await?;
        self.in_host_memory.retain(|seq| read.iter().all(|notice| notice.seq != *seq));
        Ok(())
    }

    /// A question goes with the host that showed it, and so do the notices that it has only in memory. A new host
    /// gets both again.
    fn reset_if_new_host(&mut self, host: &Arc<dyn Host>) -> StoreResult<()> {
        if !self.held_to_ask.as_ref().is_some_and(|(current, _)| Arc::ptr_eq(current, host)) {
            self.in_host_memory.clear();
            let open = self.needs.records.open_ids(&self.owner)?;
            let held = open.into_iter().filter(|(status, _)| *status == Status::Held).map(|(_, job)| job);
            self.held_to_ask = Some((Arc::clone(host), held.collect()));
        }
        Ok(())
    }

    /// The notices come first, since one that tells of a hold brings its own question.
    fn ask_about_held(&mut self) {
        if let (None, Some((host, jobs))) = (&self.delivery, &mut self.held_to_ask) {
            for job in jobs.drain(..) {
                let (needs, owner) = (Arc::clone(&self.needs), self.owner.clone());
                tokio::spawn(ask_for_consent(needs, Arc::clone(host), owner, job));
            }
        }
    }

    fn deliver_next(&mut self, host: Arc<dyn Host>) -> StoreResult<()> {
        if self.delivery.as_ref().is_some_and(|(current, _)| Arc::ptr_eq(current, &host)) {
            return Ok(());
        }
        let oldest = self.needs.records.notices(&self.owner, self.in_host_memory.len() + 1)?;
        let next = oldest.into_iter().find(|notice| !self.in_host_memory.contains(&notice.seq));
        self.delivery = next.map(|notice| {
            let (to, myself) = (Arc::clone(&host), self.myself.clone());
            let deliver = async move {
                while let Err(HostAway) = to.deliver(&notice).await {
                    tokio::time::sleep(REDELIVERY).await;
                }
                let _ = myself.cast(Message::Delivered(notice.into(), to));
            };
            (host, spawn_owned(deliver))
        });
        Ok(())
    }
}

/// Puts a held job's questions to the person behind its session, one at a time. A no cancels the job, and
/// anything short of an answer leaves it held.
async fn ask_for_consent(needs: Arc<Needs>, host: Arc<dyn Host>, owner: String, id: JobId) -> Option<()> {
    let mut watch = needs.watchers.watch(id);
    loop {
        let job = needs.records.job(id).ok()??;
        let question = ConsentQuestion::about(&job, needs.clock.now())?;
        let is_open = |job: &Job| {
            ConsentQuestion::about(job, needs.clock.now())
                .is_some_and(|open| (open.consent, &open.product) == (question.consent, &question.product))
        };
        let is_settled_elsewhere = async { while is_open(&*watch.next().await) {} };
        let yes = tokio::select! {
            biased;
            () = is_settled_elsewhere => continue,
            answer = host.ask(&owner, &question) => answer?,
        };
        let told = if yes {
            needs.lanes.approve(&job, &[question.consent]).await
        } else {
            needs.lanes.cancel(&job.address(), &[id]).await
        };
        told.ok()?;
        // A need that arises after this yes comes with a notice of its own.
        needs.records.job(id).ok()?.filter(|after| after.notice_count() == job.notice_count())?;
    }
}

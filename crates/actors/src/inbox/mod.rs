//! The Inbox actor: all that is one session's own. It hands the session's notices to its host, in order, until
//! each is acknowledged, and keeps its [mail] and its record.
//!
//! Lanes and children commit a notice or a report together with the change that it tells of.

mod mail;

use std::{collections::HashSet, sync::Arc, time::Duration};

use async_trait::async_trait;
use laneway_core::{
    Error, Job, JobId, Status, StoreError,
    model::{
        notice::{ConsentQuestion, Notice},
        session::{Nudge, SessionRecord},
    },
    ports::{Host, HostAway},
};
use ractor::{Actor, ActorProcessingErr, ActorRef};

pub use self::mail::Drained;
pub(crate) use self::mail::{Post, Take};
use crate::{
    OwnedTask,
    context::Context,
    lane, now,
    registry::{self, Member, Reply},
};

/// The pause before a host that could not take a notice is offered it again.
const REDELIVERY: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(crate) struct InboxActor;

pub(crate) enum Message {
    /// There may be a new notice, or the session may have a new host or none.
    Look(Option<Reply<()>>),
    Delivered(Box<Notice>, Arc<dyn Host>),
    /// The session has read the notices with these ids, which its host does not keep.
    Read(Vec<String>, Reply<()>),
    Post(Box<Post>),
    Flush,
    Take(Take, Reply<Drained>),
    /// Mail has gathered, and the session is idle.
    Ring,
    OptIn(bool, Reply<()>),
    Nudge(Nudge, Reply<Option<&'static str>>),
    Tick,
}

pub(crate) struct Inbox {
    context: Arc<Context>,
    owner: String,
    myself: ActorRef<Message>,
    delivery: Option<(Arc<dyn Host>, OwnedTask)>,
    /// The places of the notices that the present host has only in memory.
    lent: HashSet<u64>,
    posted: Vec<Post>,
    bell: Option<(Arc<dyn Host>, OwnedTask)>,
    /// The present host, and the jobs that were held before it came and that it has not been asked about.
    unasked: Option<(Arc<dyn Host>, Vec<JobId>)>,
}

impl Member for InboxActor {
    type Key = String;

    fn name(owner: &String) -> String {
        format!("the inbox of session {owner}")
    }

    fn with_work(context: &Context) -> Result<Vec<String>, StoreError> {
        Ok(context.hosts.lock().keys().cloned().collect())
    }
}

#[async_trait]
impl Actor for InboxActor {
    type Msg = Message;
    type State = Inbox;
    type Arguments = (Arc<Context>, String);

    async fn pre_start(
        &self,
        myself: ActorRef<Message>,
        (context, owner): Self::Arguments,
    ) -> Result<Inbox, ActorProcessingErr> {
        myself.cast(Message::Look(None))?;
        myself.send_interval(registry::IDLE, || Message::Tick);
        Ok(Inbox {
            context,
            owner,
            myself,
            delivery: None,
            lent: HashSet::new(),
            posted: Vec::new(),
            bell: None,
            unasked: None,
        })
    }

    async fn handle(
        &self,
        myself: ActorRef<Message>,
        message: Message,
        inbox: &mut Inbox,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            Message::Look(reply) => drop(reply.map(|reply| reply.send(Ok(())))),
            Message::Delivered(notice, to) => inbox.acknowledge(*notice, &to).await?,
            Message::Read(ids, reply) => registry::answer(reply, inbox.remove_read(&ids).await)?,
            Message::Post(post) => {
                inbox.posted.push(*post);
                // The flush goes to the back of the mailbox, so all that is posted until then shares its commit.
                if inbox.posted.len() == 1 {
                    myself.cast(Message::Flush)?;
                }
                return Ok(());
            }
            Message::Flush => inbox.flush().await?,
            Message::Take(take, reply) => drop(reply.send(inbox.take(take).await)),
            Message::Ring => inbox.ring().await?,
            Message::OptIn(is_on, reply) => {
                registry::answer(reply, inbox.update(|record| record.opted_in = Some(is_on)).await)?
            }
            Message::Nudge(nudge, reply) => {
                let config = inbox.context.working_config().ok();
                registry::answer(
                    reply,
                    inbox.update(|record| record.nudge(&config?.supa, nudge, now())).await,
                )?;
            }
            Message::Tick if inbox.host().is_none() => myself.stop(None),
            Message::Tick => {}
        }
        if let Some(host) = inbox.host() {
            inbox.greet(&host)?;
            inbox.set_bell(&host)?;
            inbox.deliver_next(host)?;
            inbox.ask_again();
        } else {
            inbox.unasked = None;
        }
        Ok(())
    }
}

impl Inbox {
    fn host(&self) -> Option<Arc<dyn Host>> {
        self.context.hosts.lock().get(&self.owner).cloned()
    }

    async fn update<T>(&self, change: impl FnOnce(&mut SessionRecord) -> T) -> Result<T, StoreError> {
        let (mut record, mut batch) =
            (self.context.records.session(&self.owner)?, self.context.records.batch());
        let outcome = change(&mut record);
        batch.put_session(&SessionRecord { changed_at: Some(now()), ..record });
        batch.commit().await.map(|()| outcome)
    }

    async fn acknowledge(&mut self, notice: Notice, to: &Arc<dyn Host>) -> Result<(), StoreError> {
        // A delivery to a host that has been replaced says nothing of the present one.
        let Some((host, _)) = self.delivery.take_if(|(host, _)| Arc::ptr_eq(host, to)) else { return Ok(()) };
        if host.keeps_notices() {
            let mut batch = self.context.records.batch();
            batch.remove_notice(&notice);
            batch.commit().await?;
        } else {
            self.lent.insert(notice.seq);
        }
        if let Some((job, Status::Held)) = notice.job {
            self.unasked.iter_mut().for_each(|(_, jobs)| jobs.retain(|held| *held != job));
            tokio::spawn(consult(Arc::clone(&self.context), host, notice.owner, job));
        }
        Ok(())
    }

    async fn remove_read(&mut self, ids: &[String]) -> Result<(), StoreError> {
        let mut batch = self.context.records.batch();
        let mut read = self.context.records.notices(&self.owner, usize::MAX)?;
        read.retain(|notice| ids.contains(&notice.id));
        read.iter().for_each(|notice| batch.remove_notice(notice));
        batch.commit().await?;
        self.lent.retain(|seq| read.iter().all(|notice| notice.seq != *seq));
        Ok(())
    }

    /// A question goes with the host that showed it, and so do the notices that it has only in memory. A new host
    /// gets both again.
    fn greet(&mut self, host: &Arc<dyn Host>) -> Result<(), StoreError> {
        if !self.unasked.as_ref().is_some_and(|(current, _)| Arc::ptr_eq(current, host)) {
            self.lent.clear();
            let open = self.context.records.open_ids(&self.owner)?;
            let held = open.into_iter().filter(|(status, _)| *status == Status::Held).map(|(_, job)| job);
            self.unasked = Some((Arc::clone(host), held.collect()));
        }
        Ok(())
    }

    /// The notices come first, since one that tells of a hold brings its own question.
    fn ask_again(&mut self) {
        if let (None, Some((host, jobs))) = (&self.delivery, &mut self.unasked) {
            for job in jobs.drain(..) {
                tokio::spawn(consult(Arc::clone(&self.context), Arc::clone(host), self.owner.clone(), job));
            }
        }
    }

    fn deliver_next(&mut self, host: Arc<dyn Host>) -> Result<(), StoreError> {
        if self.delivery.as_ref().is_some_and(|(current, _)| Arc::ptr_eq(current, &host)) {
            return Ok(());
        }
        let oldest = self.context.records.notices(&self.owner, self.lent.len() + 1)?;
        self.delivery = oldest.into_iter().find(|notice| !self.lent.contains(&notice.seq)).map(|notice| {
            let (to, myself) = (Arc::clone(&host), self.myself.clone());
            let deliver = async move {
                while let Err(HostAway) = to.deliver(&notice).await {
                    tokio::time::sleep(REDELIVERY).await;
                }
                let _ = myself.cast(Message::Delivered(notice.into(), to));
            };
            (host, OwnedTask::spawn(deliver))
        });
        Ok(())
    }
}

/// Tells a session's inbox that it has a new notice, if there is a host to take it.
pub(crate) fn nudge(context: &Arc<Context>, owner: &str) {
    if context.hosts.lock().contains_key(owner) {
        let (context, owner) = (Arc::clone(context), owner.to_owned());
        tokio::spawn(async move { look(&context, &owner).await });
    }
}

pub(crate) async fn look(context: &Context, owner: &String) -> Result<(), Error> {
    registry::ask::<InboxActor, ()>(context, owner, |reply| Message::Look(Some(reply))).await
}

/// Puts a held job's questions to the person behind its session, one at a time. A no cancels the job, and
/// anything short of an answer leaves it held.
pub(crate) async fn consult(
    context: Arc<Context>,
    host: Arc<dyn Host>,
    owner: String,
    id: JobId,
) -> Option<()> {
    let mut watch = context.watchers.watch(id);
    loop {
        let job = context.records.job(id).ok()??;
        let question = ConsentQuestion::about(&job, now())?;
        let is_open = |job: &Job| {
            ConsentQuestion::about(job, now())
                .is_some_and(|open| (open.consent, &open.product) == (question.consent, &question.product))
        };
        let is_settled_elsewhere = async { while is_open(&*watch.next().await) {} };
        let yes = tokio::select! {
            biased;
            () = is_settled_elsewhere => continue,
            answer = host.ask(&owner, &question) => answer?,
        };
        let order = |reply| match yes {
            true => lane::Message::Approve(id, vec![question.consent], reply),
            false => lane::Message::Cancel(vec![id], reply),
        };
        lane::ask(&context, &job.order.lane, order).await.ok()?;
        // A need that arises after this yes comes with a notice of its own.
        context.records.job(id).ok()?.filter(|after| after.notices == job.notices)?;
    }
}

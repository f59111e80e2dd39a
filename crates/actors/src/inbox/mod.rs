//! The Inbox actor: hands one session's notices to its host, in order, until each is acknowledged.
//!
//! Lanes commit a notice together with the change that it tells of, so this actor only ever takes them out.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use laneway_core::{
    Error, JobId, Status, StoreError,
    notice::{Notice, Question},
    ports::{Host, HostAway},
};
use ractor::{Actor, ActorProcessingErr, ActorRef};

use crate::{
    OwnedTask,
    context::Context,
    lane::{self, LaneActor},
    now,
    registry::{self, Member, Reply},
    root,
};

/// The pause before a host that could not take a notice is offered it again.
const REDELIVERY: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(crate) struct InboxActor;

pub(crate) enum Message {
    /// There may be a new notice, or the session may have a new host or none.
    Look(Option<Reply<()>>),
    Delivered(Box<Notice>),
}

pub(crate) struct Inbox {
    context: Arc<Context>,
    owner: String,
    delivery: Option<(Arc<dyn Host>, OwnedTask)>,
}

impl Member for InboxActor {
    type Key = String;

    fn name(owner: &String) -> String {
        format!("the inbox of session {owner}")
    }

    fn with_work(context: &Context) -> Result<Vec<String>, StoreError> {
        Ok(context.hosts.lock().keys().cloned().collect())
    }

    fn route(message: registry::Message<Self>) -> root::Message {
        root::Message::Inboxes(message)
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
        if context.hosts.lock().contains_key(&owner) {
            myself.cast(Message::Look(None))?;
        }
        Ok(Inbox { context, owner, delivery: None })
    }

    async fn handle(
        &self,
        myself: ActorRef<Message>,
        message: Message,
        inbox: &mut Inbox,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            Message::Look(reply) => drop(reply.map(|reply| reply.send(Ok(())))),
            Message::Delivered(notice) => {
                let mut batch = inbox.context.records.batch();
                batch.remove_notice(&notice);
                batch.commit().await?;
                if let Some((host, _)) = inbox.delivery.take().filter(|_| notice.status == Status::Held) {
                    tokio::spawn(consult(Arc::clone(&inbox.context), host, notice.owner, notice.job));
                }
            }
        }
        Ok(inbox.deliver_next(myself)?)
    }

    async fn post_stop(&self, _: ActorRef<Message>, inbox: &mut Inbox) -> Result<(), ActorProcessingErr> {
        // A host may have come while this actor was leaving for want of one.
        nudge(&inbox.context, &inbox.owner);
        Ok(())
    }
}

impl Inbox {
    fn deliver_next(&mut self, myself: ActorRef<Message>) -> Result<(), StoreError> {
        let Some(host) = self.context.hosts.lock().get(&self.owner).cloned() else {
            // What is in its mailbox already may include an acknowledgement.
            let _ = myself.drain();
            return Ok(());
        };
        if self.delivery.as_ref().is_some_and(|(current, _)| Arc::ptr_eq(current, &host)) {
            return Ok(());
        }
        self.delivery = self.context.records.first_notice(&self.owner)?.map(|notice| {
            let to = Arc::clone(&host);
            let deliver = async move {
                while let Err(HostAway) = to.deliver(&notice).await {
                    tokio::time::sleep(REDELIVERY).await;
                }
                let _ = myself.cast(Message::Delivered(notice.into()));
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
        let question = Question::about(&job, now())?;
        let is_settled_elsewhere = async {
            while Question::about(&*watch.next().await, now())
                .is_some_and(|next| next.consent == question.consent)
            {}
        };
        let yes = tokio::select! {
            answer = host.ask(&owner, &question) => answer?,
            () = is_settled_elsewhere => continue,
        };
        let order = |reply| match yes {
            true => lane::Message::Approve(id, vec![question.consent], reply),
            false => lane::Message::Cancel(id, reply),
        };
        registry::ask::<LaneActor, ()>(&context, &job.order.lane, order).await.ok()?;
        // A need that arises after this yes comes with a notice of its own.
        context.records.job(id).ok()?.filter(|after| after.notices == job.notices)?;
    }
}

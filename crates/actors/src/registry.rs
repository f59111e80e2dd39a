//! Supervises one actor for each key: starts it on demand, restarts it from the store when it fails, and
//! gives it a rest when it keeps failing. Its siblings never notice.

use std::{collections::HashMap, hash::Hash, marker::PhantomData, sync::Arc, time::Duration};

use async_trait::async_trait;
use laneway_core::{
    Error, StoreError,
    rules::restart::{Crashes, Recovery, WINDOW},
};
use ractor::{Actor, ActorId, ActorProcessingErr, ActorRef, SpawnErr, SupervisionEvent};
use tokio::sync::oneshot;

use crate::{context::Context, now, root};

/// How often an actor tries again while the store is out of use.
const STORE_RETRY: Duration = Duration::from_secs(1);

/// An actor that has had nothing to do for about this long stops. The next message starts it again.
pub(crate) const IDLE: Duration = Duration::from_mins(5);

/// The answer to a request.
pub(crate) type Reply<T> = oneshot::Sender<Result<T, Error>>;

/// An actor that a registry supervises. It loads its state in `pre_start`.
pub(crate) trait Member: Actor<Arguments = (Arc<Context>, Self::Key)> + Default {
    type Key: Clone + Eq + Hash + Send + Sync + 'static;

    /// For messages to people.
    fn name(key: &Self::Key) -> String;

    /// Those that have work to do before anyone asks.
    fn with_work(_context: &Context) -> Result<Vec<Self::Key>, StoreError> {
        Ok(Vec::new())
    }
}

pub(crate) struct Registry<M>(PhantomData<fn() -> M>);

pub(crate) enum Message<M: Member> {
    /// Passes a message on, starting its actor if need be. The reply says whether there is an actor.
    Forward(M::Key, M::Msg, Reply<()>),
    /// Why an actor is resting, if it is.
    Health(M::Key, Reply<()>),
    Restart(M::Key),
}

pub(crate) struct State<M: Member> {
    context: Arc<Context>,
    slots: HashMap<M::Key, Slot<M::Msg>>,
    keys: HashMap<ActorId, M::Key>,
    crashes: HashMap<M::Key, Crashes>,
}

enum Slot<T> {
    Running(ActorRef<T>),
    /// Holds the messages that come during the pause.
    Restarting(Vec<(T, Reply<()>)>),
    Degraded(Error),
}

/// Asks the actor for `key`. If it dies first, its successor is asked, so a request must be safe to repeat.
pub(crate) async fn ask<M: Member, T>(
    context: &Context,
    key: &M::Key,
    request: impl Fn(Reply<T>) -> M::Msg,
) -> Result<T, Error> {
    loop {
        let ((reply, answer), (receipt, forwarded)) = (oneshot::channel(), oneshot::channel());
        let message = root::Message::new::<M>(Message::Forward(key.clone(), request(reply), receipt));
        context.root()?.cast(message).map_err(|_| Error::Stopped)?;
        match answer.await {
            Ok(answer) => return answer,
            Err(_) => forwarded.await.unwrap_or(Ok(()))?,
        }
        // Its registry needs a moment to hear of the death.
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
}

/// Gives a caller the outcome of a commit. After an error the actor is ahead of the store, so it must fail.
pub(crate) fn answer<T>(reply: Reply<T>, outcome: Result<T, StoreError>) -> Result<(), StoreError> {
    let error = outcome.as_ref().err().cloned();
    let _ = reply.send(outcome.map_err(Error::from));
    error.map_or(Ok(()), Err)
}

/// Fails if the actor for `key` is degraded.
pub(crate) async fn health<M: Member>(context: &Context, key: &M::Key) -> Result<(), Error> {
    let (reply, answer) = oneshot::channel();
    context
        .root()?
        .cast(root::Message::new::<M>(Message::Health(key.clone(), reply)))
        .map_err(|_| Error::Stopped)?;
    answer.await.unwrap_or(Ok(()))
}

impl<M> Default for Registry<M> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

#[async_trait]
impl<M: Member> Actor for Registry<M> {
    type Msg = Message<M>;
    type State = State<M>;
    type Arguments = Arc<Context>;

    async fn pre_start(
        &self,
        myself: ActorRef<Message<M>>,
        context: Arc<Context>,
    ) -> Result<State<M>, ActorProcessingErr> {
        for key in M::with_work(&context)? {
            myself.cast(Message::Restart(key))?;
        }
        Ok(State { context, slots: HashMap::new(), keys: HashMap::new(), crashes: HashMap::new() })
    }

    async fn handle(
        &self,
        myself: ActorRef<Message<M>>,
        message: Message<M>,
        state: &mut State<M>,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            Message::Forward(key, message, receipt) => state.forward(&myself, &key, message, receipt).await,
            Message::Health(key, reply) => {
                let _ = reply.send(match state.slots.get(&key) {
                    Some(Slot::Degraded(error)) => Err(error.clone()),
                    _ => Ok(()),
                });
            }
            Message::Restart(key) if matches!(state.slots.get(&key), Some(Slot::Running(_))) => {}
            Message::Restart(key) => {
                let held = state.slots.remove(&key);
                if state.start(&myself, &key).await.is_err() {
                    restart_after(&myself, STORE_RETRY, key.clone());
                }
                if let Some(Slot::Restarting(held)) = held {
                    for (message, receipt) in held {
                        state.forward(&myself, &key, message, receipt).await;
                    }
                }
            }
        }
        Ok(())
    }

    // By default a child's end would stop this actor, and with it every other child.
    async fn handle_supervisor_evt(
        &self,
        myself: ActorRef<Message<M>>,
        event: SupervisionEvent,
        state: &mut State<M>,
    ) -> Result<(), ActorProcessingErr> {
        let Some(id) = event.actor_id().filter(|_| !matches!(event, SupervisionEvent::ActorStarted(_)))
        else {
            return Ok(());
        };
        let Some(key) = state.keys.remove(&id) else { return Ok(()) };
        state.slots.remove(&key);
        if let SupervisionEvent::ActorFailed(_, error) = event
            && state.on_failure(&myself, &key, &error).is_err()
        {
            restart_after(&myself, STORE_RETRY, key);
        }
        Ok(())
    }
}

impl<M: Member> State<M> {
    async fn forward(
        &mut self,
        myself: &ActorRef<Message<M>>,
        key: &M::Key,
        message: M::Msg,
        receipt: Reply<()>,
    ) {
        let started = if self.slots.contains_key(key) { Ok(()) } else { self.start(myself, key).await };
        let _ = match self.slots.get_mut(key) {
            Some(Slot::Running(actor)) => receipt.send(actor.cast(message).or(Ok(()))),
            Some(Slot::Restarting(held)) => return held.push((message, receipt)),
            Some(Slot::Degraded(error)) => receipt.send(Err(error.clone())),
            None => receipt.send(started.map_err(Error::from)),
        };
    }

    /// Fills the key's slot, unless the store is out of use.
    async fn start(&mut self, myself: &ActorRef<Message<M>>, key: &M::Key) -> Result<(), StoreError> {
        let arguments = (Arc::clone(&self.context), key.clone());
        match Actor::spawn_linked(None, M::default(), arguments, myself.get_cell()).await {
            Ok((actor, _)) => {
                self.keys.insert(actor.get_id(), key.clone());
                self.slots.insert(key.clone(), Slot::Running(actor));
                Ok(())
            }
            Err(SpawnErr::StartupFailed(error)) => self.on_failure(myself, key, &error),
            Err(error) => self.on_failure(myself, key, &error.into()),
        }
    }

    /// Fills the key's slot, unless the store is out of use. A full disk is no fault of the actor's.
    fn on_failure(
        &mut self,
        myself: &ActorRef<Message<M>>,
        key: &M::Key,
        error: &ActorProcessingErr,
    ) -> Result<(), StoreError> {
        tracing::error!("{} failed: {error}", M::name(key));
        if let Some(outage @ StoreError::Unavailable(_)) = error.downcast_ref() {
            return Err(outage.clone());
        }
        let (slot, pause) =
            match self.crashes.entry(key.clone()).or_default().record(error.to_string(), now()) {
                Recovery::Restart(pause) => (Slot::Restarting(Vec::new()), pause),
                Recovery::Degrade(reason) => {
                    (Slot::Degraded(Error::Degraded { name: M::name(key), reason }), WINDOW)
                }
            };
        self.slots.insert(key.clone(), slot);
        restart_after(myself, pause, key.clone());
        Ok(())
    }
}

fn restart_after<M: Member>(registry: &ActorRef<Message<M>>, pause: Duration, key: M::Key) {
    registry.send_after(pause, || Message::Restart(key));
}

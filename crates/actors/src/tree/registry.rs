//! Supervises one actor for each key: starts it on demand, restarts it from the store when it fails, and
//! gives it a rest when it keeps failing. Its siblings never notice.

use std::{collections::HashMap, hash::Hash, marker::PhantomData, sync::Arc, time::Duration};

use async_trait::async_trait;
use laneway_core::{
    Error, Result, StoreError, StoreResult,
    ports::Clock,
    rules::{CrashResponse, Crashes, restart::CRASH_WINDOW},
};
use parking_lot::Mutex;
use ractor::{Actor, ActorCell, ActorId, ActorProcessingErr, ActorRef, SpawnErr, SupervisionEvent};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::ActorResult;
use crate::shared::Shared;

/// How often an actor tries again while the store is out of use.
const STORE_RETRY: Duration = Duration::from_secs(1);

/// An actor that has had nothing to do for about this long stops. The next message starts it again.
pub(crate) const IDLE: Duration = Duration::from_mins(5);

/// The answer to a request.
pub(crate) type Reply<T> = oneshot::Sender<Result<T>>;

/// The state of an actor that a registry supervises. After an error it is dropped, and loaded again.
pub(crate) trait SupervisedActor: Sized + Send + 'static {
    type Key: Clone + Eq + Hash + Send + Sync + 'static;
    type Needs: for<'a> From<&'a Shared> + Send + Sync + 'static;
    type Message: ractor::Message;

    /// The actor's name in messages to people.
    fn name(key: &Self::Key) -> String;

    fn load(needs: Arc<Self::Needs>, key: Self::Key, myself: ActorRef<Self::Message>) -> StoreResult<Self>;

    fn handle(&mut self, message: Self::Message) -> impl Future<Output = StoreResult<()>> + Send;
}

/// Runs a [`SupervisedActor`] as one of ractor's actors.
struct RactorAdapter<M>(PhantomData<fn() -> M>);

#[async_trait]
impl<M: SupervisedActor> Actor for RactorAdapter<M> {
    type Msg = M::Message;
    type State = M;
    type Arguments = (Arc<M::Needs>, M::Key);

    async fn pre_start(&self, myself: ActorRef<M::Message>, (needs, key): Self::Arguments) -> ActorResult<M> {
        Ok(M::load(needs, key, myself)?)
    }

    async fn handle(&self, _: ActorRef<M::Message>, message: M::Message, member: &mut M) -> ActorResult<()> {
        Ok(member.handle(message).await?)
    }
}

/// Names the actors that have work to do before anyone asks.
pub(crate) type KeysWithWork<M> =
    fn(&<M as SupervisedActor>::Needs) -> StoreResult<Vec<<M as SupervisedActor>::Key>>;

/// The way to a registry's actors, which stays good when the registry is started again.
pub(crate) struct RegistryHandle<M: SupervisedActor> {
    registry: Arc<Mutex<Option<ActorRef<Message<M>>>>>,
    stopped: CancellationToken,
}

/// What a registry is started with.
pub(crate) struct RegistryArguments<M: SupervisedActor> {
    pub address: RegistryHandle<M>,
    pub needs: Arc<M::Needs>,
    pub clock: Arc<dyn Clock>,
    pub with_work: KeysWithWork<M>,
}

pub(crate) struct Registry<M>(pub PhantomData<fn() -> M>);

pub(crate) enum Message<M: SupervisedActor> {
    /// Passes a message on, starting its actor if need be. The reply says whether there is an actor.
    Forward(M::Key, M::Message, Reply<()>),
    /// Why an actor is resting, if it is.
    Health(M::Key, Reply<()>),
    Restart(M::Key),
}

pub(crate) struct State<M: SupervisedActor> {
    setup: Arc<RegistryArguments<M>>,
    actors: HashMap<M::Key, ActorState<M::Message>>,
    keys: HashMap<ActorId, M::Key>,
    crashes: HashMap<M::Key, Crashes>,
}

enum ActorState<T> {
    Running(ActorRef<T>),
    /// Holds the messages that come during the pause.
    Restarting(Vec<(T, Reply<()>)>),
    Degraded(Error),
}

impl<M: SupervisedActor> RegistryHandle<M> {
    pub fn new(stopped: &CancellationToken) -> Self {
        Self { registry: Arc::default(), stopped: stopped.clone() }
    }

    /// Asks the actor for `key`. If it dies first, its successor is asked, so a request must be safe to repeat.
    pub async fn ask<T>(&self, key: &M::Key, request: impl Fn(Reply<T>) -> M::Message) -> Result<T> {
        loop {
            if let Some(answer) = self.ask_once(key, &request).await {
                return answer;
            }
            // Its registry needs a moment to hear of the death.
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    }

    /// Asks the actor for `key`, and gives `None` if it dies before it answers.
    pub async fn ask_once<T>(
        &self,
        key: &M::Key,
        request: impl FnOnce(Reply<T>) -> M::Message,
    ) -> Option<Result<T>> {
        let ((reply, answer), (receipt, forwarded)) = (oneshot::channel(), oneshot::channel());
        if let Err(error) = self.send(Message::Forward(key.clone(), request(reply), receipt)) {
            return Some(Err(error));
        }
        match answer.await {
            Ok(answer) => Some(answer),
            Err(_) => forwarded.await.ok()?.err().map(Err),
        }
    }

    /// Fails if the actor for `key` is degraded.
    pub async fn health(&self, key: &M::Key) -> Result<()> {
        let (reply, answer) = oneshot::channel();
        self.send(Message::Health(key.clone(), reply))?;
        answer.await.unwrap_or(Ok(()))
    }

    /// A message that finds no registry is dropped, and its reply with it.
    fn send(&self, message: Message<M>) -> Result<()> {
        if self.stopped.is_cancelled() {
            return Err(Error::Stopped);
        }
        if let Some(registry) = &*self.registry.lock() {
            let _ = registry.cast(message);
        }
        Ok(())
    }
}

impl<M: SupervisedActor> Clone for RegistryHandle<M> {
    fn clone(&self) -> Self {
        Self { registry: Arc::clone(&self.registry), stopped: self.stopped.clone() }
    }
}

/// Stops an actor that has had no message but ticks for a whole [`IDLE`]. The next message starts it again.
pub(crate) struct IdleStop {
    actor: ActorCell,
    is_used: bool,
}

impl IdleStop {
    /// Has the actor `myself` sent `tick` from now on.
    pub fn new<T: ractor::Message>(myself: &ActorRef<T>, tick: fn() -> T) -> Self {
        myself.send_interval(IDLE, tick);
        Self { actor: myself.get_cell(), is_used: true }
    }

    pub fn stop_if_idle(&mut self, is_tick: bool) {
        if is_tick && !self.is_used {
            self.actor.stop(None);
        }
        self.is_used = !is_tick;
    }
}

/// Gives a caller the outcome of a commit. After an error the actor is ahead of the store, so it must fail.
pub(crate) fn answer<T>(reply: Reply<T>, outcome: StoreResult<T>) -> StoreResult<()> {
    let error = outcome.as_ref().err().cloned();
    let _ = reply.send(outcome.map_err(Error::from));
    error.map_or(Ok(()), Err)
}

#[async_trait]
impl<M: SupervisedActor> Actor for Registry<M> {
    type Msg = Message<M>;
    type State = State<M>;
    type Arguments = Arc<RegistryArguments<M>>;

    async fn pre_start(
        &self,
        myself: ActorRef<Message<M>>,
        setup: Arc<RegistryArguments<M>>,
    ) -> ActorResult<State<M>> {
        for key in (setup.with_work)(&setup.needs)? {
            myself.cast(Message::Restart(key))?;
        }
        *setup.address.registry.lock() = Some(myself);
        Ok(State { setup, actors: HashMap::new(), keys: HashMap::new(), crashes: HashMap::new() })
    }

    async fn handle(
        &self,
        myself: ActorRef<Message<M>>,
        message: Message<M>,
        state: &mut State<M>,
    ) -> ActorResult<()> {
        match message {
            Message::Forward(key, message, receipt) => state.forward(&myself, &key, message, receipt).await,
            Message::Health(key, reply) => {
                let _ = reply.send(match state.actors.get(&key) {
                    Some(ActorState::Degraded(error)) => Err(error.clone()),
                    _ => Ok(()),
                });
            }
            Message::Restart(key) if matches!(state.actors.get(&key), Some(ActorState::Running(_))) => {}
            Message::Restart(key) => {
                let held = state.actors.remove(&key);
                if state.start(&myself, &key).await.is_err() {
                    restart_after(&myself, STORE_RETRY, key.clone());
                }
                if let Some(ActorState::Restarting(held)) = held {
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
    ) -> ActorResult<()> {
        let ended = event.actor_id().filter(|_| !matches!(event, SupervisionEvent::ActorStarted(_)));
        let Some(key) = ended.and_then(|id| state.keys.remove(&id)) else { return Ok(()) };
        state.actors.remove(&key);
        if let SupervisionEvent::ActorFailed(_, error) = event
            && state.on_failure(&myself, &key, &error).is_err()
        {
            restart_after(&myself, STORE_RETRY, key);
        }
        Ok(())
    }
}

impl<M: SupervisedActor> State<M> {
    async fn forward(
        &mut self,
        myself: &ActorRef<Message<M>>,
        key: &M::Key,
        message: M::Message,
        receipt: Reply<()>,
    ) {
        let started = if self.actors.contains_key(key) { Ok(()) } else { self.start(myself, key).await };
        let _ = match self.actors.get_mut(key) {
            Some(ActorState::Running(actor)) => receipt.send(actor.cast(message).or(Ok(()))),
            Some(ActorState::Restarting(held)) => return held.push((message, receipt)),
            Some(ActorState::Degraded(error)) => receipt.send(Err(error.clone())),
            None => receipt.send(started.map_err(Error::from)),
        };
    }

    /// Starts the key's actor, unless the store is out of use.
    async fn start(&mut self, myself: &ActorRef<Message<M>>, key: &M::Key) -> StoreResult<()> {
        let arguments = (Arc::clone(&self.setup.needs), key.clone());
        match Actor::spawn_linked(None, RactorAdapter::<M>(PhantomData), arguments, myself.get_cell()).await {
            Ok((actor, _)) => {
                self.keys.insert(actor.get_id(), key.clone());
                self.actors.insert(key.clone(), ActorState::Running(actor));
                Ok(())
            }
            Err(SpawnErr::StartupFailed(error)) => self.on_failure(myself, key, &error),
            Err(error) => self.on_failure(myself, key, &error.into()),
        }
    }

    /// Schedules a restart, unless the store is out of use. A full disk is no fault of the actor's.
    fn on_failure(
        &mut self,
        myself: &ActorRef<Message<M>>,
        key: &M::Key,
        error: &ActorProcessingErr,
    ) -> StoreResult<()> {
        tracing::error!("{} failed: {error}", M::name(key));
        if let Some(outage @ StoreError::Unavailable(_)) = error.downcast_ref() {
            return Err(outage.clone());
        }
        let crashes = self.crashes.entry(key.clone()).or_default();
        let (state, pause) = match crashes.record(error.to_string(), self.setup.clock.now()) {
            CrashResponse::Restart(pause) => (ActorState::Restarting(Vec::new()), pause),
            CrashResponse::Degrade(reason) => {
                (ActorState::Degraded(Error::Degraded { name: M::name(key), reason }), CRASH_WINDOW)
            }
        };
        self.actors.insert(key.clone(), state);
        restart_after(myself, pause, key.clone());
        Ok(())
    }
}

fn restart_after<M: SupervisedActor>(registry: &ActorRef<Message<M>>, pause: Duration, key: M::Key) {
    registry.send_after(pause, || Message::Restart(key));
}

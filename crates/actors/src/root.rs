//! The top of the tree. It keeps one registry for each kind of actor, and passes each message to its own.

use std::{any::TypeId, collections::HashMap, sync::Arc};

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use ractor::{Actor, ActorCell, ActorProcessingErr, ActorRef, SpawnErr, SupervisionEvent};

use crate::{
    context::Context,
    inbox::InboxActor,
    ladder::LadderActor,
    lane::{ChildActor, LaneActor},
    ledger::LedgerActor,
    registry::{self, Member, Registry},
};

pub(crate) struct Root;

/// A message for the registry of one kind of actor.
pub(crate) struct Message {
    kind: TypeId,
    deliver: Box<dyn FnOnce(&ActorCell) + Send>,
}

pub(crate) struct State {
    context: Arc<Context>,
    registries: HashMap<TypeId, (ActorCell, Start)>,
}

type Start = fn(ActorCell, Arc<Context>) -> BoxFuture<'static, Result<ActorCell, SpawnErr>>;

impl Message {
    pub fn new<M: Member>(message: registry::Message<M>) -> Self {
        // A message that finds no registry is dropped with its reply, and so is sent again.
        Self { kind: TypeId::of::<M>(), deliver: Box::new(|registry| drop(registry.send_message(message))) }
    }
}

#[async_trait]
impl Actor for Root {
    type Msg = Message;
    type State = State;
    type Arguments = Arc<Context>;

    async fn pre_start(
        &self,
        myself: ActorRef<Message>,
        context: Arc<Context>,
    ) -> Result<State, ActorProcessingErr> {
        let _ = context.root.set(myself.clone());
        let mut registries = HashMap::new();
        let kinds = [
            kind::<LadderActor>(),
            kind::<LedgerActor>(),
            kind::<InboxActor>(),
            kind::<LaneActor>(),
            kind::<ChildActor>(),
        ];
        for (kind, start) in kinds {
            registries.insert(kind, (start(myself.get_cell(), Arc::clone(&context)).await?, start));
        }
        Ok(State { context, registries })
    }

    async fn handle(
        &self,
        _: ActorRef<Message>,
        message: Message,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        if let Some((registry, _)) = state.registries.get(&message.kind) {
            (message.deliver)(registry);
        }
        Ok(())
    }

    async fn handle_supervisor_evt(
        &self,
        myself: ActorRef<Message>,
        event: SupervisionEvent,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        if let SupervisionEvent::ActorFailed(failed, error) = event
            && let Some((registry, start)) =
                state.registries.values_mut().find(|(registry, _)| *registry == failed)
        {
            tracing::error!("a registry failed: {error}");
            *registry = start(myself.get_cell(), Arc::clone(&state.context)).await?;
        }
        Ok(())
    }

    async fn post_stop(&self, _: ActorRef<Message>, state: &mut State) -> Result<(), ActorProcessingErr> {
        // Whatever they were in the middle of is as safe to cut short as it is in a crash.
        for (registry, _) in state.registries.values() {
            let members = registry.get_children();
            for actor in [registry].into_iter().chain(&members) {
                let _ = actor.kill_and_wait(None).await;
            }
        }
        Ok(())
    }
}

fn kind<M: Member>() -> (TypeId, Start) {
    let start: Start = |root, context| {
        Box::pin(async move {
            Ok(Actor::spawn_linked(None, Registry::<M>::default(), context, root).await?.0.get_cell())
        })
    };
    (TypeId::of::<M>(), start)
}

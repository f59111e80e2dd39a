//! The top of the tree. It passes each message to the registry that it is for.

use std::sync::Arc;

use async_trait::async_trait;
use ractor::{Actor, ActorProcessingErr, ActorRef, SupervisionEvent};

use crate::{
    context::Context,
    inbox::InboxActor,
    lane::LaneActor,
    registry::{self, Member, Registry},
};

pub(crate) struct Root;

pub(crate) enum Message {
    Lanes(registry::Message<LaneActor>),
    Inboxes(registry::Message<InboxActor>),
}

pub(crate) struct State {
    context: Arc<Context>,
    lanes: ActorRef<registry::Message<LaneActor>>,
    inboxes: ActorRef<registry::Message<InboxActor>>,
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
        Ok(State {
            inboxes: start(&myself, &context).await?,
            lanes: start(&myself, &context).await?,
            context,
        })
    }

    async fn handle(
        &self,
        _: ActorRef<Message>,
        message: Message,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        // A message that finds no registry is dropped with its reply, and so is sent again.
        let _delivered = match message {
            Message::Lanes(message) => state.lanes.cast(message).is_ok(),
            Message::Inboxes(message) => state.inboxes.cast(message).is_ok(),
        };
        Ok(())
    }

    async fn handle_supervisor_evt(
        &self,
        myself: ActorRef<Message>,
        event: SupervisionEvent,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        if let SupervisionEvent::ActorFailed(registry, error) = event {
            tracing::error!("a registry failed: {error}");
            if registry.get_id() == state.lanes.get_id() {
                state.lanes = start(&myself, &state.context).await?;
            } else {
                state.inboxes = start(&myself, &state.context).await?;
            }
        }
        Ok(())
    }

    async fn post_stop(&self, _: ActorRef<Message>, state: &mut State) -> Result<(), ActorProcessingErr> {
        // Whatever they were in the middle of is as safe to cut short as it is in a crash.
        for registry in [state.lanes.get_cell(), state.inboxes.get_cell()] {
            let members = registry.get_children();
            for actor in [registry].into_iter().chain(members) {
                let _ = actor.kill_and_wait(None).await;
            }
        }
        Ok(())
    }
}

async fn start<M: Member>(
    root: &ActorRef<Message>,
    context: &Arc<Context>,
) -> Result<ActorRef<registry::Message<M>>, ActorProcessingErr> {
    Ok(Actor::spawn_linked(None, Registry::<M>::default(), Arc::clone(context), root.get_cell()).await?.0)
}

//! The supervisor tree, as [`SupervisorTree::start`] builds it.
//!
//! Each kind of actor has a [registry] above it, which starts and restarts one actor for each key.

pub(crate) mod registry;

use std::{marker::PhantomData, sync::Arc};

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use laneway_core::{StoreError, StoreResult, base::LaneAddress};
use ractor::{Actor, ActorCell, ActorProcessingErr, ActorRef, SpawnErr, SupervisionEvent};
use tokio_util::sync::CancellationToken;

use self::registry::{KeysWithWork, Registry, RegistryArguments, RegistryHandle, SupervisedActor};
use crate::{checkout, shared::Shared};

/// The root of the tree. Dropping it stops every actor.
pub(crate) struct SupervisorTree {
    root: ActorCell,
    stopped: CancellationToken,
}

/// Starts an actor below the supervisor that it is given.
type ActorStarter = Arc<dyn Fn(ActorCell) -> BoxFuture<'static, Result<ActorCell, SpawnErr>> + Send + Sync>;

/// An error ends the actor, and its supervisor hears of it.
type ActorResult<T> = Result<T, ActorProcessingErr>;

/// A supervisor with fixed children, each of which it starts again if that fails.
struct FixedSupervisor;

impl SupervisorTree {
    pub async fn start(shared: &Shared) -> StoreResult<Self> {
        let ladder = vec![
            registry(shared, &shared.tier_health.0, |_| Ok(Vec::new())),
            registry(shared, &shared.lanes.children, |needs| needs.lanes.live(LaneAddress::is_routed)),
        ];
        let root = vec![
            registry(shared, &shared.ledgers.0, |_| Ok(Vec::new())),
            registry(shared, &shared.inboxes.address, |needs| Ok(needs.hosts.sessions())),
            registry(shared, &shared.outbox.address, |_| Ok(vec![()])),
            registry(shared, &shared.shared_records.0, |_| Ok(Vec::new())),
            registry(shared, &shared.merge_queues.0, |_| Ok(Vec::new())),
            registry(shared, &shared.lanes.configured, |needs| needs.lanes.live(|lane| !lane.is_routed())),
            start(|| FixedSupervisor, ladder),
            registry(shared, &shared.checkouts.address, checkout::with_unfinished_writes),
            registry(shared, &shared.config_editor.0, |_| Ok(Vec::new())),
            registry(shared, &shared.upkeep.0, |_| Ok(vec![()])),
        ];
        let (root, _) = Actor::spawn(None, FixedSupervisor, root).await.map_err(store_error_in)?;
        let (ended, stopped) = (root.get_cell(), shared.stopped.clone());
        // If the root fails, whoever waits for an actor must hear of it.
        tokio::spawn(async move { (ended.wait(None).await, stopped.cancel()) });
        Ok(Self { root: root.get_cell(), stopped: shared.stopped.clone() })
    }

    pub async fn stop(&self) {
        self.stopped.cancel();
        let _ = self.root.stop_and_wait(None, None).await;
    }
}

impl Drop for SupervisorTree {
    fn drop(&mut self) {
        self.stopped.cancel();
        self.root.stop(None);
    }
}

#[async_trait]
impl Actor for FixedSupervisor {
    type Msg = ();
    type State = Vec<(ActorCell, ActorStarter)>;
    type Arguments = Vec<ActorStarter>;

    async fn pre_start(&self, myself: ActorRef<()>, starts: Vec<ActorStarter>) -> ActorResult<Self::State> {
        let mut children = Vec::new();
        for start in starts {
            children.push((start(myself.get_cell()).await?, start));
        }
        Ok(children)
    }

    async fn handle_supervisor_evt(
        &self,
        myself: ActorRef<()>,
        event: SupervisionEvent,
        children: &mut Self::State,
    ) -> ActorResult<()> {
        if let SupervisionEvent::ActorFailed(failed, error) = event
            && let Some((child, start)) = children.iter_mut().find(|(child, _)| *child == failed)
        {
            tracing::error!("a supervisor failed: {error}");
            *child = start(myself.get_cell()).await?;
        }
        Ok(())
    }

    async fn post_stop(&self, _: ActorRef<()>, children: &mut Self::State) -> ActorResult<()> {
        // Whatever they were in the middle of is as safe to cut short as it is in a crash. A supervisor goes before
        // its children, so that it starts none of them again.
        let mut actors = Vec::from_iter(children.drain(..).map(|(child, _)| child));
        while let Some(actor) = actors.pop() {
            actors.extend(actor.get_children());
            let _ = actor.kill_and_wait(None).await;
        }
        Ok(())
    }
}

/// Starts the registry at `address`. `with_work` names the actors that have work to do before anyone asks.
fn registry<M: SupervisedActor>(
    shared: &Shared,
    address: &RegistryHandle<M>,
    with_work: KeysWithWork<M>,
) -> ActorStarter {
    let (needs, clock) = (Arc::new(shared.into()), Arc::clone(&shared.clock));
    let arguments = RegistryArguments { address: address.clone(), needs, clock, with_work };
    start(|| Registry(PhantomData), Arc::new(arguments))
}

fn start<A: Actor<Arguments: Clone + Sync>>(new: fn() -> A, arguments: A::Arguments) -> ActorStarter {
    Arc::new(move |supervisor| {
        let spawned = Actor::spawn_linked(None, new(), arguments.clone(), supervisor);
        Box::pin(async { Ok(spawned.await?.0.get_cell()) })
    })
}

/// Only a read of the store can keep the tree from starting. Each actor above the reader has wrapped its error.
fn store_error_in(error: SpawnErr) -> StoreError {
    let text = error.to_string();
    let SpawnErr::StartupFailed(cause) = error else { return StoreError::Unavailable(text) };
    match cause.downcast::<SpawnErr>() {
        Ok(inner) => store_error_in(*inner),
        Err(cause) => cause.downcast().map_or(StoreError::Unavailable(text), |error| *error),
    }
}

//! The TierHealth actor: the one writer of what is known about routes. Routing only reads that, so it goes on even
//! while this actor is degraded.

use std::sync::Arc;

use laneway_core::{
    Result, StoreResult,
    model::{Health, HealthUpdate, Route},
    records::Records,
};
use ractor::ActorRef;

use crate::tree::registry::{self, RegistryHandle, Reply, SupervisedActor};

needs! { records: Records }

pub(crate) struct TierHealthActor {
    needs: Arc<Needs>,
    health: Health,
}

#[derive(Clone)]
pub(crate) struct TierHealthHandle(pub RegistryHandle<TierHealthActor>);

pub(crate) struct HealthUpdates(Vec<(Route, HealthUpdate)>, Reply<()>);

impl TierHealthHandle {
    /// Commits what has been learnt about routes.
    pub async fn learn(&self, updates: &[(Route, HealthUpdate)]) -> Result<()> {
        self.0.ask(&(), |reply| HealthUpdates(updates.to_vec(), reply)).await
    }
}

impl SupervisedActor for TierHealthActor {
    type Key = ();
    type Needs = Needs;
    type Message = HealthUpdates;

    fn name((): &()) -> String {
        "the ladder".into()
    }

    fn load(needs: Arc<Needs>, (): (), _: ActorRef<HealthUpdates>) -> StoreResult<Self> {
        Ok(Self { health: needs.records.health()?, needs })
    }

    async fn handle(&mut self, HealthUpdates(updates, reply): HealthUpdates) -> StoreResult<()> {
        let Self { needs, health } = self;
        updates.into_iter().for_each(|(route, update)| health.learn(&route, update));
        let mut batch = needs.records.batch();
        batch.put_health(health);
        registry::answer(reply, batch.commit().await)
    }
}

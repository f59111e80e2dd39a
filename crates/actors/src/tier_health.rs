//! The TierHealth actor: the one writer of what is known about routes. Routing only reads that, so it goes on even
//! while this actor is degraded.

use std::sync::Arc;

use async_trait::async_trait;
use laneway_core::{
    Error,
    model::ladder::{Health, HealthUpdate, Route},
    records::Records,
};
use ractor::{Actor, ActorProcessingErr, ActorRef};

use crate::tree::registry::{self, Address, Member, Reply};

needs! { records: Records }

#[derive(Default)]
pub(crate) struct TierHealthActor;

#[derive(Clone)]
pub(crate) struct TierHealthHandle(pub Address<TierHealthActor>);

pub(crate) struct Learn(Vec<(Route, HealthUpdate)>, Reply<()>);

impl TierHealthHandle {
    /// Commits what has been learnt about routes.
    pub async fn learn(&self, updates: &[(Route, HealthUpdate)]) -> Result<(), Error> {
        self.0.ask(&(), |reply| Learn(updates.to_vec(), reply)).await
    }
}

impl Member for TierHealthActor {
    type Key = ();
    type Needs = Needs;

    fn name((): &()) -> String {
        "the ladder".into()
    }
}

#[async_trait]
impl Actor for TierHealthActor {
    type Msg = Learn;
    type State = (Arc<Needs>, Health);
    type Arguments = (Arc<Needs>, ());

    async fn pre_start(
        &self,
        _: ActorRef<Learn>,
        (needs, ()): Self::Arguments,
    ) -> Result<Self::State, ActorProcessingErr> {
        let health = needs.records.health()?;
        Ok((needs, health))
    }

    async fn handle(
        &self,
        _: ActorRef<Learn>,
        Learn(updates, reply): Learn,
        (needs, health): &mut Self::State,
    ) -> Result<(), ActorProcessingErr> {
        updates.into_iter().for_each(|(route, update)| health.learn(&route, update));
        let mut batch = needs.records.batch();
        batch.put_health(health);
        Ok(registry::answer(reply, batch.commit().await)?)
    }
}

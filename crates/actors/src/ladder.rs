//! The Ladder actor: the one writer of what is known about routes. Routing only reads that, so it goes on even
//! while this actor is degraded.

use std::{collections::BTreeMap, sync::Arc};

use async_trait::async_trait;
use laneway_core::{
    Error, ProductId, StoreError,
    model::{
        ladder::{Health, HealthUpdate, Ladder, Route, Tier, TierFacts},
        quota::Account,
    },
};
use ractor::{Actor, ActorProcessingErr, ActorRef};

use crate::{
    context::Context,
    now,
    registry::{self, Member, Reply},
};

#[derive(Default)]
pub(crate) struct LadderActor;

pub(crate) struct Learn(Vec<(Route, HealthUpdate)>, Reply<()>);

impl Member for LadderActor {
    type Key = ();

    fn name((): &()) -> String {
        "the ladder".into()
    }
}

#[async_trait]
impl Actor for LadderActor {
    type Msg = Learn;
    type State = (Arc<Context>, Health);
    type Arguments = (Arc<Context>, ());

    async fn pre_start(
        &self,
        _: ActorRef<Learn>,
        (context, ()): Self::Arguments,
    ) -> Result<Self::State, ActorProcessingErr> {
        let health = context.records.health()?;
        Ok((context, health))
    }

    async fn handle(
        &self,
        _: ActorRef<Learn>,
        Learn(findings, reply): Learn,
        (context, health): &mut Self::State,
    ) -> Result<(), ActorProcessingErr> {
        findings.into_iter().for_each(|(route, finding)| health.learn(&route, finding));
        let mut batch = context.records.batch();
        batch.put_health(health);
        Ok(registry::answer(reply, batch.commit().await)?)
    }
}

/// Commits findings about routes.
pub(crate) async fn learn(context: &Context, findings: &[(Route, HealthUpdate)]) -> Result<(), Error> {
    registry::ask::<LadderActor, ()>(context, &(), |reply| Learn(findings.to_vec(), reply)).await
}

/// `tiers` as they stand now for `accounts`. `unavailable` says why some of them cannot be reached, by their ids.
pub(crate) fn survey(
    context: &Context,
    tiers: &[Tier],
    unavailable: &BTreeMap<String, String>,
    accounts: &BTreeMap<ProductId, Account>,
    has_host: bool,
) -> Result<Ladder, StoreError> {
    let (health, now) = (context.records.health()?, now());
    let is_gated = context.working_config().is_ok_and(|config| config.warn_at_percent.is_some());
    let stand = |tier: &Tier| {
        let product = tier.route.product();
        let account = product.and_then(|product| accounts.get(product)).cloned().unwrap_or_default();
        let reading =
            product.filter(|_| is_gated).map(|product| context.products.reading(product, &account, None));
        let facts = TierFacts {
            unavailable: unavailable.get(&tier.id).cloned(),
            stall: product.and_then(|product| context.products.stall(product, &account)),
            reading: reading.transpose()?.flatten().map(|reading| reading.for_models(&tier.route.model)),
        };
        Ok((tier.clone(), health.condition_of(tier, facts, now)))
    };
    let tiers = tiers.iter().map(stand).collect::<Result<_, StoreError>>()?;
    Ok(Ladder { tiers, has_host })
}

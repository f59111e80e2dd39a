//! The store as a whole: totals, export, import, pruning and damage.

use laneway_core::{Result, api::*, model::Damage, records::archive};

use super::{Call, Handler, ReadHandler};
use crate::blocking;

queries! {
    GetStats {} => |call| Ok(call.shared.records.stats()?);
    Export { after } => |call| archive::export(&call.shared.records, after.as_deref());
    GetDamage {} => |call| Ok(call.shared.records.damage(call.shared.store.repairs()));
    GetDeliveryFailures {} => |call| Ok(call.shared.records.delivery_failures()?.filter(|_| call.shared.config.has_notify()));
}

handlers! {
    Import { lines } => |call| call.shared.upkeep.import(lines.into()).await;
    PruneLogs { age } => |call| Ok(Pruned { logs: call.shared.upkeep.trim_logs_and_unused(age).await?, jobs: 0 });
}

impl Handler for PruneJobs {
    async fn handle(self, call: &Call) -> Result<Pruned> {
        let logs = call.shared.upkeep.trim_logs_and_unused(Some(self.age)).await?;
        Ok(Pruned { logs, jobs: call.shared.upkeep.prune_jobs(self.age).await? })
    }
}

impl Handler for CheckStore {
    async fn handle(self, call: &Call) -> Result<Damage> {
        let records = call.shared.records.clone();
        blocking(move || Ok(records.read_all()?)).await?;
        GetDamage {}.answer(call)
    }
}

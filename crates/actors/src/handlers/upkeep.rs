//! The store as a whole: totals, export, import, pruning and damage.

use laneway_core::{
    Error,
    api::*,
    model::Damage,
    records::archive::{self, ExportPage, Imported},
    rules::DailyStats,
};

use super::{Call, Handler, Query};
use crate::blocking;

impl Query for GetStats {
    fn answer(self, call: &Call) -> Result<Vec<DailyStats>, Error> {
        Ok(call.shared.records.stats()?)
    }
}

impl Query for Export {
    fn answer(self, call: &Call) -> Result<ExportPage, Error> {
        archive::export(&call.shared.records, self.after.as_deref())
    }
}

impl Handler for Import {
    async fn handle(self, call: &Call) -> Result<Vec<Imported>, Error> {
        call.shared.upkeep.import(self.lines.into()).await
    }
}

impl Handler for PruneLogs {
    async fn handle(self, call: &Call) -> Result<Pruned, Error> {
        Ok(Pruned { logs: call.shared.upkeep.prune_logs(self.age).await?, jobs: 0 })
    }
}

impl Handler for PruneJobs {
    async fn handle(self, call: &Call) -> Result<Pruned, Error> {
        let upkeep = &call.shared.upkeep;
        Ok(Pruned {
            logs: upkeep.prune_logs(Some(self.age)).await?,
            jobs: upkeep.prune_jobs(self.age).await?,
        })
    }
}

impl Query for GetDamage {
    fn answer(self, call: &Call) -> Result<Damage, Error> {
        Ok(call.shared.records.damage(call.shared.store.repairs()))
    }
}

impl Handler for CheckStore {
    async fn handle(self, call: &Call) -> Result<Damage, Error> {
        let records = call.shared.records.clone();
        blocking(move || Ok(records.read_all()?)).await?;
        GetDamage {}.answer(call)
    }
}

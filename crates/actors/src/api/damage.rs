//! What is known to be wrong with the store.

use laneway_core::{Error, JobId, StoreError, model::damage::Damage};

use super::Supervisor;
use crate::blocking;

impl Supervisor {
    /// The repairs of the store, and the damaged records that have been met so far. It reads no record.
    pub fn damage(&self) -> Damage {
        self.context.records.damage(self.context.ports.store.repairs())
    }

    /// The same, after reading every record.
    pub async fn check_store(&self) -> Result<Damage, Error> {
        let records = self.context.records.clone();
        blocking(move || Ok(records.read_all()?)).await?;
        Ok(self.damage())
    }

    /// Fails if a repair has found that the job is missing.
    pub(super) fn check_not_lost(&self, id: JobId) -> Result<(), StoreError> {
        let mut repairs = self.context.ports.store.repairs().into_iter();
        match repairs.find(|repair| repair.losses.as_ref().is_some_and(|losses| losses.missing.contains(&id)))
        {
            Some(repair) => Err(StoreError::Damaged {
                key: id.to_string(),
                reason: format!("it was lost at {}", repair.at),
            }),
            None => Ok(()),
        }
    }
}

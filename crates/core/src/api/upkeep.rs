//! The store as a whole: totals, export, import, pruning and damage.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{
    model::{Damage, DeliveryFailures},
    records::archive::{ExportPage, Imported},
    rules::DailyStats,
};

operations! {
    /// Gives the totals of the jobs that have ended, by day and lane.
    "stats" GetStats {} -> Vec<DailyStats>, for PERSON;
    /// Gives a part of the store as lines of JSON: the first, or the one that an earlier part named as next.
    "export" Export { after: Option<String> } -> ExportPage, for PERSON;
    /// Adds exported lines to the store, and says what became of each.
    "import" Import { lines: Vec<String> } -> Vec<Imported>, for PERSON;
    /// Deletes the logs of jobs that ended longer ago than `age`, which is the config's retention by default.
    "pruneLogs" PruneLogs { #[cfg_attr(feature = "typescript", ts(skip))] age: Option<Duration> } -> Pruned, for PERSON;
    /// Deletes the records and logs of jobs that ended longer ago than `age`, with the threads and sessions that are
    /// left without a job. Their directories, with their artifacts, stay.
    "pruneJobs" PruneJobs { #[cfg_attr(feature = "typescript", ts(skip))] age: Duration } -> Pruned, for PERSON;
    /// Gives the repairs of the store, and the damaged records that have been met so far. It reads no record.
    "damage" GetDamage {} -> Damage, for PERSON;
    /// Reads every record, and gives what is wrong with the store.
    "checkStore" CheckStore {} -> Damage, for PERSON;
    /// Gives the tries at the config's `notify` that have failed since a notice was last delivered.
    "deliveryFailures" GetDeliveryFailures {} -> Option<DeliveryFailures>, for PERSON;
}

/// What pruning deleted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pruned {
    /// Logs of attempts.
    pub logs: usize,
    /// Records of jobs, with their results.
    pub jobs: usize,
}

//! The port for the store.

use std::ops::Range;

use async_trait::async_trait;

use crate::{StoreResult, model::Repair};

/// An ordered, durable map from keys to bytes. A read that meets a value which is lost for good fails with
/// [`StoreError::Damaged`](crate::StoreError) and that value's key, and Laneway reads around it.
#[async_trait]
pub trait Store: Send + Sync {
    /// One value.
    fn get(&self, key: &str) -> StoreResult<Option<Vec<u8>>>;

    /// The first `limit` entries of a range, taken in `order`.
    fn scan(&self, keys: Range<&str>, order: Direction, limit: usize) -> StoreResult<Vec<(String, Vec<u8>)>>;

    /// Applies all of `writes` or none, in order, and returns once they would survive a power cut. `None`
    /// removes a key. A value can be as large as a task.
    async fn commit(&self, writes: Vec<(String, Option<Vec<u8>>)>) -> StoreResult<()>;

    /// If the store is out of use after an error, tries at once to get back into use.
    async fn reopen(&self) {}

    /// The repairs of the store's files that people have yet to deal with. Every command asks, so it must be quick.
    fn repairs(&self) -> Vec<Repair> {
        Vec::new()
    }
}

/// The order of a scan.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// Lowest key first.
    Forward,
    /// Highest key first.
    Backward,
}

//! Wakes those who show the records to a person, after every commit.

use std::{ops::Range, sync::Arc};

use async_trait::async_trait;
use laneway_core::{
    StoreResult,
    ports::{Direction, Store},
};
use tokio::sync::watch;

/// A store, and the channel on which its commits are announced.
pub(crate) struct NotifyingStore(pub Arc<dyn Store>, pub watch::Sender<()>);

#[async_trait]
impl Store for NotifyingStore {
    fn get(&self, key: &str) -> StoreResult<Option<Vec<u8>>> {
        self.0.get(key)
    }

    fn scan(&self, keys: Range<&str>, order: Direction, limit: usize) -> StoreResult<Vec<(String, Vec<u8>)>> {
        self.0.scan(keys, order, limit)
    }

    async fn commit(&self, writes: Vec<(String, Option<Vec<u8>>)>) -> StoreResult<()> {
        self.0.commit(writes).await.inspect(|()| self.1.send_replace(()))
    }
}

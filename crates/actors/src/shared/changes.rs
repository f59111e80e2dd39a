//! Wakes those who show the records to a person, after every commit.

use std::{ops::Range, sync::Arc};

use async_trait::async_trait;
use laneway_core::{
    StoreError,
    ports::{Direction, Store},
};
use tokio::sync::watch;

#[derive(Clone, Default)]
pub(crate) struct Changes(watch::Sender<()>);

struct Announced(Arc<dyn Store>, Changes);

impl Changes {
    /// `store`, with its commits announced here.
    pub fn of(&self, store: Arc<dyn Store>) -> Arc<dyn Store> {
        Arc::new(Announced(store, self.clone()))
    }

    pub fn announce(&self) {
        self.0.send_replace(());
    }

    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.0.subscribe()
    }
}

#[async_trait]
impl Store for Announced {
    fn get(&self, key: &str) -> Result<Option<Vec<u8>>, StoreError> {
        self.0.get(key)
    }

    fn scan(
        &self,
        keys: Range<&str>,
        direction: Direction,
        limit: usize,
    ) -> Result<Vec<(String, Vec<u8>)>, StoreError> {
        self.0.scan(keys, direction, limit)
    }

    async fn commit(&self, writes: Vec<(String, Option<Vec<u8>>)>) -> Result<(), StoreError> {
        self.0.commit(writes).await.inspect(|()| self.1.announce())
    }
}

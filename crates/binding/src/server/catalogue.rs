//! Keeps a host's catalogue up to date.

use std::time::Duration;

use tokio::time::Instant;

use super::{Connection, json};
use crate::{host::Command, tools::Offer};

/// How often the config is looked at.
const CONFIG_POLL: Duration = Duration::from_secs(1);
/// How often the products' programs are looked for while the config stays the same.
const PROGRAM_POLL: Duration = Duration::from_secs(5);

/// What was last found for a host that wants the catalogue's changes. It is nothing if the config was broken.
pub(super) struct Subscription {
    offer: Option<Offer>,
    found_at: Instant,
}

impl Connection {
    /// Answers with the catalogue, and then pushes each change.
    pub(super) async fn publish_catalogue(&self, id: u64) {
        let mut subscription = self.subscription.lock().await;
        let first = Offer::find(&self.server.supervisor, &self.origin.env).await;
        let answer = first.as_ref().map_err(Clone::clone).and_then(|offer| json(offer.catalogue()));
        self.server.reply(&self.host, id, answer);
        *subscription = Some(Subscription { offer: first.ok(), found_at: Instant::now() });
        drop(subscription);
        loop {
            tokio::time::sleep(CONFIG_POLL).await;
            self.push_catalogue(PROGRAM_POLL).await;
        }
    }

    /// Pushes the catalogue if an edit of the config has changed it.
    pub(super) async fn push_edited_catalogue(&self) {
        self.push_catalogue(Duration::MAX).await;
    }

    /// Looks again if the config has changed, or the last look is `max_age` old. A broken config changes nothing.
    async fn push_catalogue(&self, max_age: Duration) {
        let supervisor = &self.server.supervisor;
        let mut subscription = self.subscription.lock().await;
        let (Some(last), Ok(config)) = (&mut *subscription, supervisor.config()) else { return };
        if last.offer.as_ref().is_some_and(|offer| offer.is_from(&config))
            && last.found_at.elapsed() < max_age
        {
            return;
        }
        let Ok(offer) = Offer::find(supervisor, &self.origin.env).await else { return };
        if !last
            .offer
            .as_ref()
            .is_some_and(|last| last.is_like(&offer) || last.catalogue() == offer.catalogue())
        {
            self.host.send(&Command::Catalogue(offer.catalogue()));
        }
        *last = Subscription { offer: Some(offer), found_at: Instant::now() };
    }
}

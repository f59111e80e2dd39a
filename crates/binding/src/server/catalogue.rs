//! Keeps a host's catalogue up to date.

use std::{sync::Arc, time::Duration};

use laneway_core::{
    Error, Result,
    model::{Config, Lane, Vars},
};
use tokio::time::Instant;

use super::requests::{Connection, output};
use crate::{
    host::{Command, GetCatalogue},
    tools,
};

/// How often the config is looked at.
const CONFIG_POLL: Duration = Duration::from_secs(1);
/// How often the products' programs are looked for while the config stays the same.
const PROGRAM_POLL: Duration = Duration::from_secs(5);

/// What was last found for a host that wants the catalogue's changes. That is nothing if the config was broken.
pub(super) struct Subscription {
    inputs: Option<CatalogueInputs>,
    found_at: Instant,
}

/// What a host's catalogue is made from.
#[derive(Clone)]
struct CatalogueInputs {
    config: Arc<Config>,
    lanes: Vec<Lane>,
}

impl Connection {
    /// Answers with the catalogue, and then pushes each change.
    pub(super) async fn stream_catalogue(&self, id: u64, env: &Arc<Vars>) {
        let mut subscription = self.subscription.lock().await;
        let first = self.find_inputs(env).await;
        let catalogue = first.clone().map(|inputs| tools::catalogue(&inputs.config, &inputs.lanes));
        self.reply(id, catalogue.and_then(output::<GetCatalogue>));
        *subscription = Some(Subscription { inputs: first.ok(), found_at: Instant::now() });
        drop(subscription);
        loop {
            tokio::time::sleep(CONFIG_POLL).await;
            self.push_catalogue(env, PROGRAM_POLL).await;
        }
    }

    /// Pushes the catalogue if an edit of the config has changed it.
    pub(super) async fn push_edited_catalogue(&self, env: &Arc<Vars>) {
        self.push_catalogue(env, Duration::MAX).await;
    }

    /// Looks again if the config has changed, or the last look is `max_age` old. A broken config changes nothing.
    async fn push_catalogue(&self, env: &Arc<Vars>, max_age: Duration) {
        let mut subscription = self.subscription.lock().await;
        let (Some(last), Ok(config)) = (&mut *subscription, self.server.supervisor.config()) else { return };
        let unedited = last.inputs.as_ref().filter(|inputs| Arc::ptr_eq(&inputs.config, &config));
        if unedited.is_some() && last.found_at.elapsed() < max_age {
            return;
        }
        let Ok(inputs) = self.find_inputs(env).await else { return };
        if unedited
            .is_none_or(|last| !Arc::ptr_eq(&last.config, &inputs.config) || last.lanes != inputs.lanes)
        {
            let catalogue = tools::catalogue(&inputs.config, &inputs.lanes);
            if last.inputs.as_ref().is_none_or(|it| tools::catalogue(&it.config, &it.lanes) != catalogue) {
                self.host.send(&Command::Catalogue(catalogue));
            }
        }
        *last = Subscription { inputs: Some(inputs), found_at: Instant::now() };
    }

    /// The search for programs has a thread of its own, since a directory on `PATH` can be slow to answer.
    async fn find_inputs(&self, env: &Arc<Vars>) -> Result<CatalogueInputs> {
        let (supervisor, env) = (self.server.supervisor.clone(), Arc::clone(env));
        let find = move || {
            let config = supervisor.config()?;
            let lanes = supervisor.offered_lanes(&config, &env).into_iter().cloned().collect();
            Ok(CatalogueInputs { config, lanes })
        };
        tokio::task::spawn_blocking(find).await.map_err(|_| Error::Stopped)?
    }
}

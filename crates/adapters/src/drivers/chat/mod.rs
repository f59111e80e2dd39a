//! The driver for API lanes: OpenAI's chat completions, as nearly every provider and local server offers them.

#[cfg(feature = "chat")]
mod client;
mod endpoint;
#[cfg(feature = "chat")]
mod failure;
#[cfg(feature = "chat")]
mod reply;
#[cfg(feature = "chat")]
mod worker;

use async_trait::async_trait;
#[cfg(feature = "chat")]
use laneway_core::{
    Failure, FailureKind,
    ports::driver::ProductEnv,
    view::{Model, ProductStatus},
};
use laneway_core::{
    model::{Attach, Measures, Product, Traits},
    ports::driver::{Driver, Launch, Worker},
};
use serde_json::json;

use self::endpoint::{Endpoint, Key};
use super::{
    BuiltIn,
    registry::{NoDriver, settings_of},
};

pub const DRIVER: BuiltIn = BuiltIn {
    parse_settings: |entry| (!entry.value["api"].is_null()).then(|| json!(endpoint::endpoint(entry))),
    is_compiled: cfg!(feature = "chat"),
    ..BuiltIn::new("chat", &Chat)
};

struct Chat;

#[async_trait]
impl Driver for Chat {
    fn worker(&self, launch: &Launch) -> Box<dyn Worker> {
        #[cfg(feature = "chat")]
        if let Ok(endpoint) = settings_of(&launch.product) {
            return Box::new(worker::ChatWorker::new(launch, endpoint));
        }
        NoDriver.worker(launch)
    }

    fn traits(&self, product: &Product) -> Traits {
        let attach = Attach::Refused("its lane is an API, which has no terminal program".into());
        let traits = Traits {
            attach,
            needs_history: true,
            has_tools: false,
            measures: Measures::TOKENS,
            ..Traits::default()
        };
        match settings_of::<Endpoint>(product).ok().and_then(|endpoint| endpoint.key) {
            Some(Key::Variable(name)) => Traits { login_variable: Some(name), ..traits },
            Some(Key::File(path)) => Traits { key_file: Some(path), ..traits },
            None => traits,
        }
    }

    #[cfg(feature = "chat")]
    async fn fill_status(&self, query: ProductEnv<'_>, status: &mut ProductStatus) -> Result<(), Failure> {
        status.path = Some(settings_of::<Endpoint>(query.product)?.base_url.into());
        status.confined = true;
        match self.models(query).await {
            Err(failure) if failure.kind == FailureKind::NeedsLogin => {
                status.signed_in = Some(false);
                Err(failure)
            }
            Err(failure) if failure.kind == FailureKind::Server => Err(failure),
            // Not every server lists its models, and some list them without looking at the key.
            _ => Ok(()),
        }
    }

    #[cfg(feature = "chat")]
    async fn models(&self, query: ProductEnv<'_>) -> Result<Vec<Model>, Failure> {
        let endpoint = &settings_of(query.product)?;
        let client = client::Client::new(endpoint, query.env)?.with_key(endpoint, query.env, query.home)?;
        let listing = client.models().await?;
        let entries = listing["data"].as_array().or(listing.as_array()).into_iter().flatten();
        Ok(super::named_models(entries.filter_map(|entry| entry["id"].as_str())))
    }
}

//! The driver for agents that speak the Agent Client Protocol.

mod agent;
mod built_in_agents;
#[cfg(feature = "acp")]
mod client;

use async_trait::async_trait;
#[cfg(feature = "acp")]
use laneway_core::{
    Failure,
    ports::driver::ProductEnv,
    view::{Model, ProductStatus},
};
use laneway_core::{
    model::{Attach, Measures, Product, Sandbox, Traits},
    ports::driver::{Driver, Launch, Worker},
};
use serde_json::json;

use self::agent::Agent;
use super::{BuiltIn, endpoint_vars, registry::settings_of};

pub const DRIVER: BuiltIn = BuiltIn {
    products: built_in_agents::built_in,
    parse_settings: |entry| (!entry.value["acp"].is_null()).then(|| json!(agent::agent(entry))),
    is_compiled: cfg!(feature = "acp"),
    logins: built_in_agents::LOGINS,
    ..BuiltIn::new("acp", &AcpDriver)
};

struct AcpDriver;

#[async_trait]
impl Driver for AcpDriver {
    fn worker(&self, launch: &Launch) -> Box<dyn Worker> {
        #[cfg(feature = "acp")]
        return super::warm::WarmWorker::<client::Acp>::boxed(launch);
        #[cfg(not(feature = "acp"))]
        super::registry::NoDriver.worker(launch)
    }

    fn traits(&self, product: &Product) -> Traits {
        let Ok(Agent { bin, attach, state, project, counts_all_tokens, .. }) = settings_of(product) else {
            return Traits::default();
        };
        Traits {
            bin: Some(bin),
            attach: attach.map_or(Attach::Unknown, |(args, home)| Attach::with(&args, &home)),
            measures: Measures { tokens: counts_all_tokens, ..Measures::default() },
            sandbox: Sandbox::Os,
            state_dirs: state,
            project_settings: project.settings,
            always_loaded: project.always_loaded,
            vendors: endpoint_vars::read_by(product),
            ..Traits::default()
        }
    }

    #[cfg(feature = "acp")]
    async fn fill_status(&self, query: ProductEnv<'_>, status: &mut ProductStatus) -> Result<(), Failure> {
        client::fill_status(query, &settings_of(query.product)?, status).await
    }

    #[cfg(feature = "acp")]
    async fn models(&self, query: ProductEnv<'_>) -> Result<Vec<Model>, Failure> {
        Ok(client::open_empty_thread(query, &settings_of(query.product)?).await?.1?.models())
    }
}

//! An embedder's driver, in the registry beside the built-in ones.

use std::{path::Path, sync::Arc};

use async_trait::async_trait;
use laneway_adapters::{config::ConfigFile, drivers::Drivers};
use laneway_core::{
    Authority, Failure, ProductId,
    model::{Outcome, Product, ProgramSearch, Traits, Turn, Vars},
    ports::{
        ConfigSource, Products,
        driver::{Control, Driver, Launch, Link, ProductEnv, Worker},
    },
    view::{Model, ProductStatus},
};

use crate::stand_in::env;

struct Echo;

#[async_trait]
impl Driver for Echo {
    fn worker(&self, _: &Launch) -> Box<dyn Worker> {
        Box::new(Self)
    }

    fn traits(&self, _: &Product) -> Traits {
        Traits {
            bin: Some(ProgramSearch::named("sh", "it comes with the system")),
            max_concurrent: 2,
            has_tools: false,
            login_variable: Some("ECHO_TOKEN".into()),
            session_prefixes: &["ECHO_SESSION"],
            ..Traits::default()
        }
    }

    async fn fill_status(&self, query: ProductEnv<'_>, status: &mut ProductStatus) -> Result<(), Failure> {
        status.signed_in = Some(query.env.get("ECHO_TOKEN").is_some());
        Ok(())
    }

    async fn models(&self, _: ProductEnv<'_>) -> Result<Vec<Model>, Failure> {
        Ok(vec![Model { id: "loud".into(), efforts: Vec::new() }])
    }
}

#[async_trait]
impl Worker for Echo {
    async fn run(&mut self, turn: &Turn, _: &dyn Link) -> Outcome {
        Outcome::answer(&turn.prompt)
    }
}

struct Silent;

#[async_trait]
impl Link for Silent {
    fn emit(&self, _: laneway_core::Event) {}

    fn heartbeat(&self) {}

    async fn control(&self) -> Control {
        std::future::pending().await
    }
}

#[tokio::test]
async fn an_embedders_driver_has_traits_a_status_and_models() {
    let (home, id) = (tempfile::tempdir().unwrap(), "echo".parse::<ProductId>().unwrap());
    let drivers = Drivers::new(home.path().into(), [(id.clone(), Arc::new(Echo) as Arc<dyn Driver>)].into());
    let file = ConfigFile::new(home.path().join("config.json"), vec![id.clone()]).with_drivers(&drivers);
    let config = file.load().unwrap();
    let product = config.product(&id).unwrap();
    assert_eq!((product.max_concurrent, product.authority), (2, Authority::ReadOnly));

    let mut host = env();
    host.0.extend(Vars::from_iter([("ECHO_TOKEN", "t"), ("ECHO_SESSION_ID", "s")]).0);
    let env = host.for_product(product);
    assert_eq!(env.get("ECHO_SESSION_ID"), None);
    assert!(drivers.check(product, &env).await.is_ready());
    assert_eq!(Products::models(&drivers, product, &env).await.unwrap()[0].id, "loud");
}

#[tokio::test]
async fn a_driver_runs_without_a_runtime() {
    let turn = Turn::new("hello", Path::new("/nowhere"));
    assert_eq!(Echo.worker(&Launch::default()).run(&turn, &Silent).await, Outcome::answer("hello"));
}

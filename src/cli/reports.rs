//! The commands that only look.

use std::process::ExitCode;

use laneway_binding::protocol::Request;
use laneway_core::{model::damage::Damage, view::ProductStatus};
use serde::{Serialize, de::DeserializeOwned};

use super::{Cli, Outcome, exit_code, render};

impl Cli {
    pub(super) async fn lanes(self) -> Outcome {
        self.report(&Request::Lanes, |lanes: &Vec<_>| render::lanes(lanes)).await
    }

    pub(super) async fn models(self, product: Option<String>, fresh: bool) -> Outcome {
        self.report(&Request::Models { product, fresh }, |scans: &Vec<_>| super::ladder::models(scans)).await
    }

    pub(super) async fn quota(self) -> Outcome {
        self.report(&Request::Quota, |plans: &Vec<_>| render::quota(plans)).await
    }

    pub(super) async fn stats(self) -> Outcome {
        self.report(&Request::Stats, |all_stats: &Vec<_>| render::stats(all_stats)).await
    }

    /// Succeeds if at least one product can take a job, and the store lacks nothing.
    pub(super) async fn doctor(mut self) -> Outcome {
        let damage: Damage = self.daemon.call(&Request::CheckStore).await?;
        let products: Vec<ProductStatus> = self.daemon.call(&Request::Doctor).await?;
        let home = self.daemon.home();
        let ready: Vec<_> =
            products.iter().filter(|product| product.is_ready()).map(|product| &product.product).collect();
        let report = serde_json::json!({
            "home": home.path().to_string_lossy(),
            "config": home.config().to_string_lossy(),
            "ready": ready,
            "products": products,
            "damage": damage,
        });
        self.out.result(&report, |_| {
            let store: String = damage.to_string().lines().map(|line| format!("\nstore: {line}")).collect();
            render::doctor(&home.config(), &products) + &store
        })?;
        Ok(exit_code(!ready.is_empty() && !damage.has_losses()))
    }

    /// Asks one thing, and prints the answer.
    pub(super) async fn report<T>(mut self, request: &Request, describe: impl FnOnce(&T) -> String) -> Outcome
    where
        T: Serialize + DeserializeOwned,
    {
        self.out.result(&self.daemon.call(request).await?, describe)?;
        Ok(ExitCode::SUCCESS)
    }
}

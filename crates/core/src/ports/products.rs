//! The port for asking about products.

use std::path::{Path, PathBuf};

use async_trait::async_trait;

use super::driver::GatewayCheck;
use crate::{
    Failure,
    model::{Account, Product, QuotaReading, Vars},
    view::{Model, ProductStatus},
};

/// What can be learnt about a product without giving it a job. `env` is what its worker would get.
#[async_trait]
pub trait Products: Send + Sync {
    /// The product's program. A custom driver has none.
    fn locate(&self, product: &Product, env: &Vars) -> Result<Option<PathBuf>, Failure>;

    /// Whether the product is installed, signed in and confined.
    async fn check(&self, product: &Product, env: &Vars) -> ProductStatus;

    /// The models that the product offers. Asks no model.
    async fn models(&self, product: &Product, env: &Vars) -> Result<Vec<Model>, Failure>;

    /// The arguments with which the product's terminal program gives a job's thread its user's own settings for `cwd`.
    async fn terminal_args(&self, product: &Product, env: &Vars, cwd: &Path) -> Result<Vec<String>, Failure>;

    /// Fails if the program would send its login to a gateway.
    fn check_gateway(&self, start: GatewayCheck<'_>) -> Result<(), Failure>;

    /// Whose login its worker would use. It is asked before every attempt, so it must be quick.
    fn account(&self, product: &Product, env: &Vars) -> Account;

    /// The newest reading in the product's own files, which also shows use outside Laneway. It is asked
    /// before every attempt, so it must be quick.
    fn quota(&self, product: &Product, env: &Vars) -> Option<QuotaReading>;
}

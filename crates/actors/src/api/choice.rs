//! Which lane a task goes to.

use laneway_core::{
    Error, Job,
    model::{
        config::{Config, Lane, Product},
        environment::Vars,
        task::Task,
    },
    rules::admission,
};

use super::Supervisor;

impl Supervisor {
    pub(super) async fn choose_lane(
        &self,
        config: &Config,
        task: &Task,
        parent: Option<&Job>,
        env: &Vars,
    ) -> Result<(Lane, Product), Error> {
        let lane = match admission::named_lane(config, task, parent) {
            Ok(Some(lane)) => lane,
            Ok(None) => self.default_lane(config, env).await?,
            Err(error) => return Err(self.suggest_offered(error, config, env)),
        };
        let product = config.product_in(&lane.id, &lane.product);
        let product = product.ok_or_else(|| config.unknown_product(lane.product.as_str()))?;
        config.mistakes_in(product).map_or(Ok((lane.clone(), product.clone())), |error| Err(error.into()))
    }

    /// Keeps the lanes of products that are not installed out of an error's suggestions.
    pub(super) fn suggest_offered(&self, mut error: Error, config: &Config, env: &Vars) -> Error {
        if let Error::UnknownLane { known, .. } = &mut error {
            *known = self.offered_lanes(config, env).into_iter().map(|lane| lane.id.clone()).collect();
        }
        error
    }

    /// The first declared lane whose product is installed. With none declared, a product that is signed in goes
    /// before one that is not.
    async fn default_lane<'a>(&self, config: &'a Config, env: &Vars) -> Result<&'a Lane, Error> {
        let (declared, mut reasons) = (config.declared_lanes(), Vec::new());
        let lanes = if declared.is_empty() { &config.lanes } else { declared };
        let is_installed = |lane: &&Lane| {
            let located = self.locate(config, lane, env);
            reasons.extend(located.clone().err().filter(|reason| !reasons.contains(reason)));
            located.is_ok()
        };
        let mut installed = lanes.iter().filter(is_installed);
        let Some(first) = installed.next() else {
            // A lane that the user declared gets the job, which then says what it is blocked by.
            return declared.first().ok_or(Error::NoLane { reasons });
        };
        if !declared.is_empty() || self.context.products.is_signed_out(&first.product) == Some(false) {
            return Ok(first);
        }
        let others: Vec<_> = installed.collect();
        if !others.is_empty() && self.is_signed_out(config, first, env).await {
            for lane in others {
                if !self.is_signed_out(config, lane, env).await {
                    return Ok(lane);
                }
            }
        }
        Ok(first)
    }

    /// Asking a product takes a while, so a good answer is remembered for as long as the daemon runs, and a bad one
    /// for a minute.
    async fn is_signed_out(&self, config: &Config, lane: &Lane, env: &Vars) -> bool {
        let (board, Some(product)) = (&self.context.products, config.product(&lane.product)) else {
            return false;
        };
        if let Some(known) = board.is_signed_out(&product.id) {
            return known;
        }
        let product_status = self.context.ports.products.check(product, &env.for_product(product)).await;
        board.set_signed_out(&product.id, product_status.signed_in == Some(false));
        product_status.signed_in == Some(false)
    }
}

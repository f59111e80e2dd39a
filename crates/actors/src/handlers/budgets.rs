//! Keeps a job away from the products that cannot measure its budgets.

use laneway_core::{
    Job, Result,
    model::{Config, Measures, Product},
    rules::Admission,
};

use super::Call;
use crate::lane::Submission;

impl Call {
    /// Refuses a job whose product or reviewer cannot measure one of its limits. A routed job has no product yet, and
    /// loses the tiers that cannot.
    pub(super) fn check_budgets(
        &self,
        config: &Config,
        submission: &mut Submission,
        parent: Option<&Job>,
    ) -> Result<()> {
        let Submission { task, fixed_lane, admission: Admission { input, routing, .. }, .. } = submission;
        let products = &self.shared.products;
        let budgets = &input.budgets;
        if budgets.iter().all(|budget| budget.limits.is_empty()) {
            return Ok(());
        }
        let check = |name: &str, product: &Product| {
            let account = products.port.account(product, &self.origin.env.for_product(product));
            Measures::of(product, &account).check(name, budgets)
        };
        if let Some(reviewer) = &input.reviewer
            && let Some(product) = config.product_in(&reviewer.lane, &reviewer.product)
        {
            check(&format!("the reviewer, {},", product.label), product)?;
        }
        if let Some((_, product)) = fixed_lane {
            check(&product.label, product)?;
        }
        let Some(routing) = routing else { return Ok(()) };
        routing.rule_out_unmeasured(budgets, config);
        // A follow-up stays on its parent's tier, whatever that tier's condition.
        if let Some(tier) = parent.and_then(Job::tier) {
            return routing.measures_on(tier, config).check(&format!("its tier, `{}`,", tier.id), budgets);
        }
        let can_use_host = self.origin.caller.has_subagents()
            && !task.worktree
            && Measures::SUBAGENT.first_missed(budgets).is_none();
        products.ladder(&self.shared.config, routing, can_use_host)?.choose(&routing.wish).map(drop)
    }
}

//! What a job has spent, and the budgets that hold it.

use crate::{
    Job,
    model::{AttemptSummary, Budget, Consent, Spending},
};

impl Job {
    /// The budgets that can hold the job: none, once a person has said yes.
    pub fn binding_budgets(&self) -> &[Budget] {
        if self.run.consents.contains(&Consent::Budget) { &[] } else { &self.input.budgets }
    }

    /// What the job's finished attempts have spent.
    pub fn spending(&self) -> Spending {
        Spending { usage: self.output.usage, rises: self.output.rises.clone() }
    }

    /// What the job has spent with the running attempt, of which `summary` is known.
    pub fn spending_with(&self, summary: &AttemptSummary) -> Spending {
        let (mut spending, more) = (self.spending(), self.spending_in(summary));
        spending.usage += more.usage;
        spending.rises.extend(more.rises);
        spending
    }

    pub(super) fn spending_in(&self, summary: &AttemptSummary) -> Spending {
        summary.spending(&format!("{}/{}", self.spec.executor.name(), self.run.account.payer))
    }

    /// Whether the job is held for a budget. It is from the moment that one is `reached` until a person's yes.
    pub(super) fn take_budget_reached(&mut self, reached: Option<&String>) -> bool {
        if self.binding_budgets().is_empty() {
            return false;
        }
        self.run.budget_reached = reached.cloned().or(self.run.budget_reached.take());
        self.run.budget_reached.is_some()
    }
}

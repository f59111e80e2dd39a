//! Which limits of a budget a product can measure.

use super::{Account, Budget, Limit, Product, Spent};
use crate::{Error, Result};

/// What a product reports of its spending. A limit in any other unit is refused, since nothing would enforce it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Measures {
    /// Whether it counts the tokens of every request.
    pub tokens: bool,
    /// Whether it says their list price.
    pub dollars: bool,
    /// Whether it reads the windows of a subscription.
    pub percent: bool,
}

impl Measures {
    /// Tokens and nothing else.
    pub const TOKENS: Self = Self { tokens: true, dollars: false, percent: false };
    /// What a host reports of a subagent.
    pub const SUBAGENT: Self = Self::TOKENS;

    /// What `product` measures when it is signed in to `account`.
    pub fn of(product: &Product, account: &Account) -> Self {
        let measures = product.traits.measures;
        Self { percent: measures.percent && !account.pays_by_use, ..measures }
    }

    /// Whether `limit` is in one of these units.
    pub fn includes(self, limit: Limit) -> bool {
        match limit {
            Limit::Dollars(_) => self.dollars,
            Limit::Tokens(_) => self.tokens,
            Limit::Percent(_) => self.percent,
        }
    }

    /// The first limit of `budgets` that is in another unit. A limit of zero holds its job at once, with no measuring.
    pub fn first_missed(self, budgets: &[Budget]) -> Option<Limit> {
        budgets
            .iter()
            .flat_map(|budget| &budget.limits)
            .copied()
            .find(|limit| !self.includes(*limit) && !limit.is_reached_by(Spent::default()))
    }

    /// Fails if a limit of `budgets` is in another unit. `name` is who measures, for the message.
    pub fn check(self, name: &str, budgets: &[Budget]) -> Result<()> {
        match self.first_missed(budgets) {
            Some(limit) => Err(Error::Usage(self.refusal(name, limit))),
            None => Ok(()),
        }
    }

    /// Says that `name` does not measure `limit`, and what to use instead.
    pub fn refusal(self, name: &str, limit: Limit) -> String {
        let missing = match limit {
            Limit::Dollars(_) => "no price, so a budget in dollars",
            Limit::Tokens(_) => "no full count of tokens, so a budget in tokens",
            Limit::Percent(_) => "no subscription window for this login, so a budget in percent",
        };
        let units = [
            (Limit::Tokens(0), "tokens (such as 2M), or "),
            (Limit::Dollars(0.0), "dollars (such as '$5'), or "),
            (Limit::Percent(0.0), "a share of the plan (such as 25%), or "),
        ];
        let others = units.into_iter().filter(|(unit, _)| self.includes(*unit) && !unit.has_unit_of(limit));
        let others: String = others.map(|(_, advice)| advice).collect();
        format!("{name} reports {missing} cannot be kept; limit it by {others}time (`until`)")
    }
}

impl Limit {
    fn has_unit_of(self, other: Self) -> bool {
        std::mem::discriminant(&self) == std::mem::discriminant(&other)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_names_what_the_product_does_measure() {
        let mut product = Product::default();
        product.traits.measures = Measures { percent: true, ..Measures::TOKENS };
        let check = |pays_by_use, limit| {
            let measures = Measures::of(&product, &Account { pays_by_use, ..Account::default() });
            let budget = Budget::new("b", &[Limit::Tokens(1), limit], None);
            measures.check("Codex", budget.as_slice()).map_err(|error| error.to_string())
        };
        assert_eq!((check(false, Limit::Percent(5.0)), check(false, Limit::Dollars(0.0))), (Ok(()), Ok(())));
        assert_eq!(
            check(false, Limit::Dollars(5.0)).unwrap_err(),
            "Codex reports no price, so a budget in dollars cannot be kept; limit it by tokens (such as 2M), or a \
             share of the plan (such as 25%), or time (`until`)"
        );
        let by_key = check(true, Limit::Percent(5.0)).unwrap_err();
        assert!(by_key.ends_with("limit it by tokens (such as 2M), or time (`until`)"), "{by_key}");
    }
}

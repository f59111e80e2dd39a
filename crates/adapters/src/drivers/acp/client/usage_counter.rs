//! Tokens, cost and the thread's size, which each agent counts in its own way.

use agent_client_protocol::v1::schema::{self, UsageUpdate};
use laneway_core::{
    Event,
    model::{Turn, Usage},
};

use super::Agent;

pub struct UsageCounter {
    /// The count so far, for an agent that gives running totals.
    total: Option<Usage>,
    /// The thread's cost so far. Of a loaded thread it is not known until the agent says.
    cost: Option<f64>,
    /// The tokens in the thread.
    size: u64,
}

impl UsageCounter {
    pub fn new(agent: &Agent, turn: &Turn) -> Self {
        let (total, cost) = (agent.running_totals.then(Usage::default), turn.thread.is_none().then_some(0.0));
        Self { total, cost, size: 0 }
    }

    /// The tokens that are new in `count`.
    pub fn new_tokens(&mut self, count: &schema::Usage) -> Option<Usage> {
        // Some leave cached input and thoughts out of these two, but all have them in the total.
        let visible = count.output_tokens.saturating_add(count.thought_tokens.unwrap_or_default());
        let input_tokens = count.input_tokens.max(count.total_tokens.saturating_sub(visible));
        let mut usage = Usage {
            input_tokens,
            cached_input_tokens: count.cached_read_tokens.unwrap_or_default(),
            output_tokens: count.output_tokens.max(count.total_tokens.saturating_sub(input_tokens)),
            cost_usd: None,
        };
        if let Some(total) = &mut self.total {
            let before = std::mem::replace(total, usage);
            usage.input_tokens = usage.input_tokens.saturating_sub(before.input_tokens);
            usage.cached_input_tokens = usage.cached_input_tokens.saturating_sub(before.cached_input_tokens);
            usage.output_tokens = usage.output_tokens.saturating_sub(before.output_tokens);
        }
        (usage != Usage::default()).then_some(usage)
    }

    /// What is new in a reading of the thread's size and cost.
    pub fn events_of(&mut self, update: &UsageUpdate) -> impl Iterator<Item = Event> + use<> {
        let cost = update.cost.as_ref().filter(|cost| cost.currency == "USD").map(|cost| cost.amount);
        let spent = cost.and_then(|cost| Some(cost - self.cost.replace(cost)?)).filter(|spent| *spent > 0.0);
        // Version 1 of the protocol has no word for it, but nothing else halves a large thread.
        let compacted = self.size > update.size / 4 && (1..self.size / 2).contains(&update.used);
        if update.used > 0 {
            self.size = update.used;
        }
        let spent = spent.map(|spent| Event::Usage(Usage { cost_usd: Some(spent), ..Usage::default() }));
        spent.into_iter().chain(compacted.then_some(Event::Compacted))
    }
}

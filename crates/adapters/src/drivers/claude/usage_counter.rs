//! A turn's tokens and cost, reported as it goes.
//!
//! Only a result has the whole count. Before it, each message says what its request took in. The price and the rest of
//! the output are in the process's running totals, which have to be asked for.

use std::collections::BTreeMap;

use laneway_core::{Event, model::Usage};
use serde::Deserialize;
use serde_json::{Value, json};

use super::message::Tokens;
use crate::drivers::warm::TurnIo;

const REQUEST_ID: &str = "totals";

#[derive(Default)]
pub struct UsageCounter {
    /// The sum of the events so far.
    reported: Usage,
    /// The sum of the results so far.
    in_results: Usage,
    /// The requests that no result has counted yet, by message.
    uncounted: BTreeMap<String, Usage>,
    /// The process's totals before the prompt. They include the thread's earlier turns.
    totals_before: Option<Usage>,
    is_awaited: bool,
    /// Whether there has been a request since the awaited totals were asked for.
    is_wanted_again: bool,
}

impl UsageCounter {
    /// Asks for the totals that the turn starts from, if they are needed. The prompt waits for the reply.
    pub fn before_prompt(io: &mut TurnIo) -> Self {
        let is_awaited = io.link.limits_usage();
        if is_awaited {
            io.send(totals_request(json!({ "subtype": "get_usage", "skip_behaviors": true })));
        }
        Self { is_awaited, ..Self::default() }
    }

    /// Notes the request that gave the message `id`. Each block of a message repeats its count.
    pub fn hear_message(&mut self, id: String, tokens: Tokens) {
        self.uncounted.insert(id, tokens.into());
    }

    /// Reports the requests so far, since another will follow.
    pub fn report_so_far(&mut self, io: &mut TurnIo) {
        self.report_messages(io);
        if self.is_awaited {
            self.is_wanted_again = true;
        } else if self.totals_before.is_some() {
            self.is_awaited = true;
            // The reply may wait for a reading of the plan, and an interrupt must not wait behind it.
            let request = json!({ "subtype": "get_usage", "skip_behaviors": true, "detached": true });
            io.send(totals_request(request));
        }
    }

    /// Takes a `control_response` line, and says whether it had been asked for here.
    pub fn hear_response(&mut self, line: &str, io: &mut TurnIo) -> bool {
        let response = &serde_json::from_str::<Value>(line).unwrap_or_default()["response"];
        if response["request_id"] != REQUEST_ID {
            return false;
        }
        self.is_awaited = false;
        let by_model =
            BTreeMap::<String, Tokens>::deserialize(&response["response"]["session"]["model_usage"]);
        match (by_model.map(|it| sum(it.into_values())), self.totals_before) {
            (Ok(totals), Some(before)) => self.report_up_to(excess(totals, before), io),
            (Ok(totals), None) => self.totals_before = Some(totals),
            (Err(_), _) => {
                io.warn("Claude Code did not say its cost during the turn, so that counts only at the end")
            }
        }
        if std::mem::take(&mut self.is_wanted_again) {
            self.report_so_far(io);
        }
        true
    }

    /// Takes a result's count for each model, which replaces those of its messages.
    pub fn hear_result(&mut self, by_model: impl IntoIterator<Item = Tokens>, io: &TurnIo) {
        self.in_results += sum(by_model);
        self.uncounted.clear();
        self.report_messages(io);
    }

    /// Reports all that the results and the messages since have counted.
    pub fn report_messages(&mut self, io: &TurnIo) {
        self.report_up_to(sum(self.uncounted.values().copied().chain([self.in_results])), io);
    }

    fn report_up_to(&mut self, total: Usage, io: &TurnIo) {
        let mut new = excess(total, self.reported);
        // A price of nothing is news only once.
        new.cost_usd.take_if(|cost| *cost == 0.0 && self.reported.cost_usd.is_some());
        if new != Usage::default() {
            self.reported += new;
            io.emit(Event::Usage(new));
        }
    }
}

fn totals_request(request: Value) -> Value {
    json!({ "type": "control_request", "request_id": REQUEST_ID, "request": request })
}

fn sum(parts: impl IntoIterator<Item = impl Into<Usage>>) -> Usage {
    let mut total = Usage::default();
    parts.into_iter().for_each(|part| total += part.into());
    total
}

/// What `total` has beyond `known`.
fn excess(total: Usage, known: Usage) -> Usage {
    Usage {
        input_tokens: total.input_tokens.saturating_sub(known.input_tokens),
        cached_input_tokens: total.cached_input_tokens.saturating_sub(known.cached_input_tokens),
        output_tokens: total.output_tokens.saturating_sub(known.output_tokens),
        cost_usd: total.cost_usd.map(|cost| (cost - known.cost_usd.unwrap_or_default()).max(0.0)),
    }
}

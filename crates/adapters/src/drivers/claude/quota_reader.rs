//! What a Claude Code process's requests are paid with, as far as that can be known before they are made.

use std::collections::BTreeMap;

use laneway_core::{
    Event,
    model::{ModelBilling, QuotaReading},
    ports::driver::Link,
};
use serde_json::{Value, json};

use super::{
    limits::{RateLimitEvent, usage_reading},
    message::LineType,
};
use crate::drivers::warm::{JsonPipe, QUOTA_READ_TIMEOUT, QuotaAge};

const REQUEST_ID: &str = "plan";
/// How the list of models marks those that the plan does not pay for.
const CREDIT_PHRASES: [&str; 2] = ["draws from usage credits", "requires usage credits"];

#[derive(Default)]
pub struct QuotaReader {
    /// The process's model. Fast mode is billed apart, so it is part of the name.
    pub model: String,
    /// Whether credits pay for every request to it.
    is_charged: bool,
    age: QuotaAge,
    /// The model that each short name stands for.
    aliases: BTreeMap<String, String>,
    /// Whether any request has had its event.
    has_heard: bool,
}

impl QuotaReader {
    /// From the reply to `initialize`, and the `model` that is in force.
    pub fn new(greeting: &Value, model: &str, wants_fast: bool) -> Self {
        let account = &greeting["account"];
        let has_login =
            account["subscriptionType"].is_string() || account["tokenSource"] == "CLAUDE_CODE_OAUTH_TOKEN";
        let is_on_plan = has_login && account["apiKeySource"].is_null();
        let is_fast = wants_fast || greeting["fast_mode_state"].as_str().is_some_and(|state| state != "off");
        let entries = greeting["models"].as_array().into_iter().flatten();
        let alias =
            |entry: &Value| Some((entry["value"].as_str()?.into(), entry["resolvedModel"].as_str()?.into()));
        let aliases = entries.clone().filter_map(alias).collect();
        let is_marked = entries.filter(|entry| entry["resolvedModel"] == model).any(|entry| {
            let description = entry["description"].as_str().unwrap_or_default().to_lowercase();
            CREDIT_PHRASES.iter().any(|mark| description.contains(mark))
        });
        let model = if is_fast { format!("{model} (fast)") } else { model.to_owned() };
        Self { model, is_charged: is_on_plan && (is_fast || is_marked), aliases, ..Self::default() }
    }

    /// The model of the subagent that a call with this `input` starts, or else a name for it, unless that is the
    /// process's own. A subagent that answers at once never says which it is.
    pub fn subagents_model(&self, input: &Value) -> Option<String> {
        let kind = input["subagent_type"].as_str().filter(|kind| *kind != "general-purpose");
        match input["model"].as_str() {
            Some(name) => Some(self.aliases.get(name).map_or(name, String::as_str).to_owned()),
            None => kind.map(|kind| format!("the {kind} subagent")),
        }
    }

    pub async fn read(&mut self, pipe: &mut JsonPipe, link: &dyn Link) {
        if self.is_charged {
            let charges = vec![ModelBilling { model: self.model.clone(), on_credits: true, read_at: None }];
            self.report(QuotaReading { charges, ..QuotaReading::empty(crate::now()) }, link);
        }
        if !self.age.is_stale() {
            return;
        }
        self.age.renew();
        let request = json!({ "subtype": "get_usage", "skip_behaviors": true });
        pipe.send(&json!({ "type": "control_request", "request_id": REQUEST_ID, "request": request }));
        let reply = pipe.expect(|line| {
            let is_response = serde_json::from_str::<LineType<'_>>(line).ok()?.kind == "control_response";
            (is_response && self.hear_response(line, link)).then_some(())
        });
        let _ = tokio::time::timeout(QUOTA_READ_TIMEOUT, reply).await;
    }

    /// Takes a `control_response` line, and says whether it was about the plan.
    pub fn hear_response(&self, line: &str, link: &dyn Link) -> bool {
        let response = &serde_json::from_str::<Value>(line).unwrap_or_default()["response"];
        if let Some(reading) = usage_reading(&response["response"], crate::now()) {
            self.report(reading, link);
        }
        response["request_id"] == REQUEST_ID
    }

    /// Takes the event that follows a request. `answered` is the model that spoke last, which may be a subagent's.
    /// If that has just called a `subagent`, the request may be of either.
    pub fn hear_event(
        &mut self,
        event: &RateLimitEvent,
        answered: Option<&str>,
        subagent: Option<&str>,
        link: &dyn Link,
    ) {
        // The first event is about the process's own model, and later ones come only when something has changed.
        let is_first = !std::mem::replace(&mut self.has_heard, true);
        let subagent = subagent.filter(|_| !is_first);
        let model =
            subagent.or(answered).filter(|model| !self.model.starts_with(model)).unwrap_or(&self.model);
        let mut reading = event.reading(model);
        reading.charges.retain(|charge| !(self.is_charged && charge.model == self.model));
        reading.charges.retain(|charge| charge.on_credits || subagent.is_none());
        self.report(reading, link);
    }

    fn report(&self, reading: QuotaReading, link: &dyn Link) {
        link.emit(Event::Quota { reading: reading.adding_models([&self.model]) });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plan_has_models_and_speeds_that_are_billed_apart() {
        let models = json!([{ "resolvedModel": "big", "description": "Big · Draws from usage credits" }]);
        let is_charged = |account: &Value, model, is_fast| {
            QuotaReader::new(&json!({ "account": account, "models": models }), model, is_fast).is_charged
        };
        let all = |account| {
            [("big", false), ("small", true), ("small", false)].map(|(m, fast)| is_charged(&account, m, fast))
        };
        assert_eq!(all(json!({ "subscriptionType": "Claude Max" })), [true, true, false]);
        assert_eq!(all(json!({ "tokenSource": "none", "apiKeySource": "ANTHROPIC_API_KEY" })), [false; 3]);
    }
}

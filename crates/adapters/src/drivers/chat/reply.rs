//! Putting a completion together from its pieces.

use laneway_core::{
    Event, Failure, FailureKind,
    base::text,
    model::{Outcome, Usage},
    ports::driver::Link,
};
use serde_json::Value;

use crate::drivers::{
    excerpt,
    process::{ClippedText, warn_if_cut},
};

#[derive(Default)]
pub struct Reply {
    text: ClippedText,
    reasoning: ClippedText,
    model: Option<String>,
    usage: Option<Usage>,
    finish_reason: Option<String>,
    is_refusal: bool,
}

impl Reply {
    /// Takes a piece of a stream, or a whole completion. One that reports an error is given back.
    pub fn absorb(&mut self, json: &str) -> Result<(), String> {
        let piece = serde_json::from_str::<Value>(json).ok().filter(|piece| piece["error"].is_null());
        let piece = piece.ok_or_else(|| json.to_owned())?;
        let choice = &piece["choices"][0];
        let delta = choice.get("delta").unwrap_or(&choice["message"]);
        let word = |value: &Value| value.as_str().filter(|it| !it.is_empty()).map(str::to_owned);

        let parts = delta["content"].as_array().into_iter().flatten().map(|part| &part["text"]);
        for text in parts.chain([&delta["content"], &delta["refusal"]]).filter_map(Value::as_str) {
            self.text.push(text);
        }
        self.is_refusal |= word(&delta["refusal"]).is_some();
        self.reasoning
            .push(delta["reasoning_content"].as_str().or(delta["reasoning"].as_str()).unwrap_or(""));
        self.model = word(&piece["model"]).or(self.model.take());
        self.finish_reason = word(&choice["finish_reason"]).or(self.finish_reason.take());
        if let usage @ Value::Object(_) = &piece["usage"] {
            let count = |value: &Value| value.as_u64().unwrap_or_default();
            self.usage = Some(Usage {
                input_tokens: count(&usage["prompt_tokens"]),
                cached_input_tokens: count(&usage["prompt_tokens_details"]["cached_tokens"]),
                output_tokens: count(&usage["completion_tokens"]),
                cost_usd: usage["cost"].as_f64(),
            });
        }
        Ok(())
    }

    pub fn is_blank(&self) -> bool {
        self.text.as_str().is_empty() && self.reasoning.as_str().is_empty()
    }

    /// Whether the server has said that there is no more text.
    pub fn has_ended(&self) -> bool {
        self.finish_reason.is_some()
    }

    /// Logs it. `failure` is why the request did not run to its end.
    pub fn finish(self, failure: Option<Failure>, link: &dyn Link) -> Outcome {
        let failure = failure.or_else(|| self.early_stop_failure());
        let (answer, reasoning) = (self.text.finish(), self.reasoning.finish());
        let events = [
            self.model.map(|name| Event::Model { name }),
            (!reasoning.is_empty()).then(|| Event::Reasoning { text: excerpt(&reasoning) }),
            (!answer.is_empty()).then(|| Event::Text { text: excerpt(&answer) }),
            self.usage.map(Event::Usage),
        ];
        events.into_iter().flatten().for_each(|event| link.emit(event));
        warn_if_cut(&answer, link);
        Outcome { failure, ..Outcome::answer(answer) }
    }

    /// Servers keep inventing reasons to stop early, so only those that are known to mean the end count as one.
    fn early_stop_failure(&self) -> Option<Failure> {
        let reason = self.finish_reason.as_deref().unwrap_or("stop").to_lowercase();
        let (kind, message) = match if self.is_refusal { "refusal" } else { &reason } {
            "stop" | "stop_sequence" | "end_turn" | "eos" | "eos_token" | "complete" | "completed" => return None,
            "refusal" | "content_filter" | "sensitive" | "safety" | "recitation" | "prohibited_content" => {
                (FailureKind::Refusal, "the model declined the task".into())
            }
            "length" | "model_length" | "max_tokens" | "model_context_window_exceeded" => (
                FailureKind::Context,
                "the answer was cut off at the model's limit; raise `max_tokens` in `api.body`, or leave it more \
                 room with a lower `api.historyBytes`".into(),
            ),
            "tool_calls" | "function_call" => (
                FailureKind::Config,
                "the model stopped to call a tool, which an API lane cannot run; take `tools` out of `api.body`".into(),
            ),
            other => (
                FailureKind::Server,
                format!("the server stopped in the middle of its answer ({})", text::one_line(other, 100)),
            ),
        };
        Some(Failure::new(kind, message))
    }
}

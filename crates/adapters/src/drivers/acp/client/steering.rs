//! Getting a message into a running turn. The protocol has no way, so three agents have each made their own.

use agent_client_protocol::v1::schema::{ContentBlock, InitializeResponse, Meta, SessionId};
use serde_json::{Value, json};

/// With this request Qwen fetches messages, after each tool call.
pub const FETCH_STEERS: &str = "craft/drainMidTurnQueue";

pub enum SteerMethod {
    /// A message waits until it is fetched, or until the turn ends.
    Later,
    /// The extension that Kimi announces.
    Extension,
    /// goose's, which must name the running turn.
    Goose { run: String },
}

impl SteerMethod {
    pub fn offered_in(greeting: &InitializeResponse) -> Self {
        let offer = greeting.meta.as_ref().and_then(|meta| meta.get("steering"));
        if offer.is_some_and(|offer| offer["supported"] == true) { Self::Extension } else { Self::Later }
    }

    /// Takes note of the run that goose has begun or ended.
    pub fn track_goose_run(&mut self, meta: &Meta) {
        if let Some(run) = meta.get("goose").and_then(|goose| goose.get("activeRunId")) {
            *self = run.as_str().map_or(Self::Later, |run| Self::Goose { run: run.to_owned() });
        }
    }

    /// The method and parameters that put `text` into the running turn.
    pub fn request(&self, session: &SessionId, text: &str) -> Option<(&'static str, Value)> {
        let mut params = json!({ "sessionId": session, "prompt": [ContentBlock::from(text.to_owned())] });
        match self {
            Self::Later => None,
            Self::Extension => {
                // Otherwise an idle agent may start a turn that no request of ours waits for.
                params["_meta"] = json!({ "steering": { "idleBehavior": "promptRequired" } });
                Some(("_session/steering", params))
            }
            Self::Goose { run } => {
                params["expectedRunId"] = run.as_str().into();
                Some(("_goose/unstable/session/steer", params))
            }
        }
    }
}

/// Whether the reply to such a request says that the message went in.
pub fn was_taken(reply: &str) -> bool {
    let reply: Value = serde_json::from_str(reply).unwrap_or_default();
    reply.get("outcome").is_none_or(|outcome| outcome == "injected")
}

/// The reply to [`FETCH_STEERS`].
pub fn fetch_reply(messages: &[String]) -> Value {
    json!({ "messages": messages, "hasQueuedPrompt": false })
}

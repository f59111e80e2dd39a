//! What a server's refusal means. Servers agree on statuses, less on codes, and not at all on words.

use laneway_core::{Failure, FailureKind, Timestamp, base::text};
use reqwest::Url;
use serde_json::Value;

use crate::drivers::kind_of_status;

/// How OpenAI, llama.cpp, vLLM, Anthropic, Gemini and others say that a request is too long.
const TOO_LONG: [&str; 9] = [
    "context length",
    "context_length",
    "context size",
    "context window",
    "maximum model length",
    "maximum number of tokens",
    "maximum prompt length",
    "prompt is too long",
    "reduce the length",
];

/// The failure that `body` describes. An error inside a stream has no `status` but the one that it names.
pub fn of(server: &Url, status: Option<u16>, body: &str, redact: impl Fn(&str) -> String) -> Failure {
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    let whole = json.get(0).unwrap_or(&json);
    let error = whole.get("error").unwrap_or(whole);
    let message = redact(error["message"].as_str().or(error.as_str()).unwrap_or(body));
    let status = status.map(u64::from).or(error["code"].as_u64());
    let has_code = |code: &str| error["code"] == code || error["type"] == code;
    let lower = message.to_lowercase();
    let is_too_long = has_code("context_length_exceeded") || TOO_LONG.iter().any(|it| lower.contains(it));

    let agreed = status.and_then(kind_of_status).unwrap_or(FailureKind::Config);
    let bad_key = (FailureKind::NeedsLogin, "\nCheck the key that `api.keyEnv` or `api.keyFile` names.");
    let (kind, advice) = match status {
        _ if has_code("insufficient_quota") => (FailureKind::Billing, ""),
        _ if has_code("usage_limit_reached") => (FailureKind::Quota, ""),
        _ if has_code("content_filter") => (FailureKind::Refusal, ""),
        Some(401) => bad_key,
        // Gemini and Anthropic give these the status of any bad request.
        Some(400) if lower.contains("api key not valid") => bad_key,
        Some(400) if lower.contains("credit balance is too low") => (FailureKind::Billing, ""),
        Some(402 | 429) => (agreed, ""),
        _ if is_too_long || status == Some(413) => (FailureKind::Context, ""),
        None => (FailureKind::Server, ""),
        Some(300..=399 | 404 | 405) => (FailureKind::Config, "\nCheck `api.baseUrl` and the model's name."),
        Some(_) => (agreed, ""),
    };
    let status = status.map_or("with an error".into(), |status| status.to_string());
    let message = format!("{server} answered {status}: {}{advice}", text::one_line(&message, 1000));
    let retry_at = error["resets_at"].as_u64().map(Timestamp::from_seconds);
    Failure { retry_at, ..Failure::new(kind, message) }
}

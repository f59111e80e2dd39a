//! Why an agent failed. The protocol has codes for little, so the words of its errors count too; an answer's
//! never do.

use agent_client_protocol::v1::schema::{Error, ErrorCode};
use laneway_core::{Failure, FailureKind, base::text};
use serde_json::Value;

/// The first row that matches decides.
const PHRASES: [(FailureKind, &[&str]); 7] = [
    (
        FailureKind::Context,
        &["context window", "context length", "context_length", "is too long", "maximum number of tokens"],
    ),
    (FailureKind::Quota, &["quota", "usage limit", "usage_limit", "out of usage"]),
    (FailureKind::Billing, &["402", "credit balance", "insufficient balance", "insufficient credits"]),
    (FailureKind::RateLimit, &["429", "rate limit", "rate_limit", "too many requests"]),
    (
        FailureKind::NeedsLogin,
        &["401", "api key", "api-key", "authentication", "unauthenticated", "unauthorized", "goose_provider"],
    ),
    (FailureKind::Config, &["404", "does not exist", "is not found", "model not found"]),
    (
        FailureKind::Server,
        &[
            "500",
            "502",
            "503",
            "504",
            "529",
            "server error",
            "overloaded",
            "connection error",
            "could not connect",
            "cannot connect",
            "network error",
            "fetch failed",
            "econnrefused",
            "econnreset",
        ],
    ),
];
const LOST: [&str; 4] = ["invalid session", "unknown session", "session not found", "no previous sessions"];
const LOCKED: [&str; 2] = ["locked", "in use"];

/// The failure that the agent's own `words` tell of.
pub fn from_words(words: &str) -> Failure {
    let kind = PHRASES.iter().find(|(_, phrases)| mentions(words, phrases)).map(|(kind, _)| *kind);
    Failure::new(kind.unwrap_or(FailureKind::Error), words)
}

pub fn of(error: &Error) -> Failure {
    let details = error.data.as_ref().map(|data| data.get("details").unwrap_or(data));
    let failure = from_words(&match details {
        Some(Value::String(details)) => details.clone(),
        Some(details) if error.message == Error::internal_error().message => details.to_string(),
        _ => error.message.clone(),
    });
    let by_code = match (error.code, failure.kind) {
        (ErrorCode::AuthRequired, FailureKind::Error) => FailureKind::NeedsLogin,
        // Gemini passes on the HTTP status.
        (ErrorCode::Other(status), FailureKind::Error) => from_words(&status.to_string()).kind,
        (_, kind) => kind,
    };
    Failure { kind: by_code, ..failure }
}

pub fn of_loading(error: &Error) -> Failure {
    let failure = of(error);
    match error.code {
        ErrorCode::ResourceNotFound => Failure { kind: FailureKind::ThreadLost, ..failure },
        _ if mentions(&failure.message, &LOST) => Failure { kind: FailureKind::ThreadLost, ..failure },
        _ if mentions(&failure.message, &LOCKED) => Failure { kind: FailureKind::ThreadLocked, ..failure },
        _ => failure,
    }
}

pub fn of_setting(error: &Error, what: &str, value: &str, offered: &[String]) -> Failure {
    let offer =
        if offered.is_empty() { String::new() } else { format!("; it offers {}", text::listed(offered)) };
    let message = format!("the agent refused the {what} `{value}` ({}){offer}", of(error));
    Failure::new(FailureKind::Config, message)
}

/// Whether one of `phrases` stands in `text`. A number must stand alone, and not in a port or an id.
fn mentions(text: &str, phrases: &[&str]) -> bool {
    let text = text.to_lowercase();
    let has_number =
        |number: &str| text.split(|c: char| !c.is_alphanumeric() && c != '-').any(|it| it == number);
    let has = |it: &&str| if it.starts_with(char::is_numeric) { has_number(it) } else { text.contains(it) };
    phrases.iter().any(has)
}

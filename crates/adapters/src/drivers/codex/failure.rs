//! Codex's errors, as kinds of failure.

use laneway_core::{Failure, FailureKind};
use serde::Deserialize;
use serde_json::Value;

use crate::drivers::kind_of_status;

/// How the messages begin that no reset will end.
const NEEDS_PAYMENT: [&str; 4] = [
    "Quota exceeded",
    "Your workspace is out of credits",
    "You hit your spend cap",
    "To use Codex with your ChatGPT plan, upgrade",
];

/// Why a turn failed, or why a request within it is being retried.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TurnError {
    message: String,
    /// A name, or an object whose one key is the name.
    #[serde(default)]
    codex_error_info: Value,
    additional_details: Option<String>,
}

impl TurnError {
    /// A retry notice has its cause in the details.
    pub fn cause(&self) -> &str {
        self.additional_details.as_deref().unwrap_or(&self.message)
    }

    pub fn is_about_websockets(&self) -> bool {
        let cause = self.cause().to_lowercase();
        ["websocket", "wss://", "ws://"].iter().any(|word| cause.contains(word))
    }

    /// Whether the error tells of an outage, and of a later retry than the first.
    pub fn is_repeated_outage(&self) -> bool {
        let number = self.message.strip_prefix("Reconnecting... ").and_then(|rest| rest.split_once('/'));
        number.is_some_and(|(number, _)| number != "1") && self.kind() == FailureKind::Server
    }

    pub fn failure(&self) -> Failure {
        let message = match &self.additional_details {
            Some(details) => &format!("{} ({details})", self.message),
            None => &self.message,
        };
        Failure::new(self.kind(), message)
    }

    fn kind(&self) -> FailureKind {
        let begins = |prefix| self.cause().starts_with(prefix);
        // These two come untyped, or typed as a lost connection.
        if begins("Missing environment variable") || begins("Failed to refresh token") {
            return FailureKind::NeedsLogin;
        }
        let connection =
            self.codex_error_info.as_object().and_then(|info| info.values().next()?.get("httpStatusCode"));
        if let Some(status) = connection {
            return match status.as_u64() {
                None | Some(..=399) => FailureKind::Server,
                Some(status) => kind_of_status(status).unwrap_or(FailureKind::Error),
            };
        }
        match self.codex_error_info.as_str().unwrap_or_default() {
            "unauthorized" => FailureKind::NeedsLogin,
            // These have the same name as a spent plan.
            "usageLimitExceeded" if NEEDS_PAYMENT.into_iter().any(begins) => FailureKind::Billing,
            "usageLimitExceeded" => FailureKind::Quota,
            name if name.ends_with("SpendLimitExceeded") => FailureKind::Billing,
            "rateLimitExceeded" => FailureKind::RateLimit,
            "serverOverloaded" | "internalServerError" | "flexUnavailable" | "policyCapacityUnavailable" => {
                FailureKind::Server
            }
            "contextWindowExceeded" => FailureKind::Context,
            "cyberPolicy" | "bioPolicy" | "misalignmentPolicyViolation" => FailureKind::Refusal,
            "modelNotFound" => FailureKind::Config,
            _ if self.cause().contains("model is not supported") => FailureKind::Config,
            _ if begins("stream disconnected") => FailureKind::Server,
            _ => FailureKind::Error,
        }
    }
}

/// The error in a reply. Its code is the same for nearly every cause, so its words decide.
#[derive(Deserialize)]
pub struct RpcError {
    message: String,
    #[serde(default)]
    code: i64,
}

impl RpcError {
    const INTERNAL: i64 = -32603;

    pub fn failure(&self) -> Failure {
        let Self { message, code } = self;
        let lost = ["no rollout found", "invalid session id", "thread not found"];
        let kind = if lost.iter().any(|it| message.starts_with(it)) {
            FailureKind::ThreadLost
        } else if message.ends_with("already has an active writer") {
            FailureKind::ThreadLocked
        } else if *code == Self::INTERNAL {
            FailureKind::Error
        } else {
            FailureKind::Config
        };
        Failure::new(kind, format!("Codex refused: {message}"))
    }
}

//! Why a recipe's turn failed. The answer is never searched: a task may talk about any error it likes.

use laneway_core::{Failure, FailureKind, base::text, model::Turn};

use super::output::{Format, OutputSpec, ParsedOutput};

/// The first row that matches decides.
const PHRASES: [(FailureKind, &[&str]); 4] = [
    (
        FailureKind::NeedsLogin,
        &[
            "not logged in",
            "please run /login",
            "authentication required",
            "unauthenticated",
            "invalid api key",
            "please log in",
            "sign in required",
            "no credentials",
        ],
    ),
    (FailureKind::RateLimit, &["rate limit", "rate-limit", "rate_limit", "too many requests"]),
    (FailureKind::Quota, &["quota", "usage limit", "session limit", "credits exhausted", "credits exceeded"]),
    (
        FailureKind::ThreadLost,
        &[
            "no conversation",
            "session not found",
            "unknown session",
            "invalid session",
            "could not find session",
            "could not find conversation",
            "could not resume",
        ],
    ),
];

/// The failure, if there is one.
pub fn of(said: &ParsedOutput, output: &OutputSpec, turn: &Turn) -> Option<Failure> {
    let mut rows =
        PHRASES.into_iter().filter(|(kind, _)| *kind != FailureKind::ThreadLost || turn.thread.is_some());
    if let Some(error) = &said.error {
        let lower = error.to_lowercase();
        let row = rows.find(|(_, phrases)| phrases.iter().any(|phrase| lower.contains(phrase)));
        return Some(Failure::new(row.map_or_else(|| guessed_kind(&lower), |(kind, _)| kind), error));
    }
    if let Some(exit) = &said.bad_exit {
        let complaint = rows.find_map(|(kind, phrases)| Some(Failure::new(kind, exit.complaint(phrases)?)));
        let complaint = complaint.filter(|_| exit.code().is_some());
        return Some(complaint.unwrap_or_else(|| exit.failure(FailureKind::Error)));
    }
    said.answer.trim().is_empty().then(|| Failure::new(FailureKind::Error, no_answer(said, output)))
}

/// These words are too common to trust anywhere but in the product's own error field.
fn guessed_kind(error: &str) -> FailureKind {
    let has_word = |word| error.split(|c: char| !c.is_alphanumeric()).any(|it| it == word);
    if error.split_once("hit your ").is_some_and(|(_, rest)| rest.contains("limit")) {
        FailureKind::Quota
    } else if has_word("429") || has_word("capacity") {
        FailureKind::RateLimit
    } else if error.contains("timed out") || error.contains("timeout") {
        FailureKind::Timeout
    } else {
        FailureKind::Error
    }
}

fn no_answer(said: &ParsedOutput, output: &OutputSpec) -> String {
    let opening = text::one_line(&said.stdout_start, 200);
    let format = if output.format == Format::Jsonl { "jsonl" } else { "json" };
    match &output.text {
        _ if opening.is_empty() || output.format == Format::Text => "the worker printed no answer".into(),
        _ if !said.has_json => {
            format!("the recipe's `output.format` is {format}, but the worker printed: {opening}")
        }
        Some(path) => format!("the worker's output has no text at `{path}` (`output.text`): {opening}"),
        None => format!("the recipe needs `output.text`, the path of the answer in: {opening}"),
    }
}

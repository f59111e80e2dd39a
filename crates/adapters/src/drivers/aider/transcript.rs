//! Reading an aider that exits 0 whatever happens.
//!
//! Its stdout mixes the model's words with its own. Its log of model calls has the model's words alone, so that
//! gives the answer, and tells which lines of stdout are aider's.

use std::{
    collections::HashSet,
    fs::File,
    io::{BufRead, BufReader, Read, Take},
};

use laneway_core::{
    Event, Failure, FailureKind,
    base::{limits, text},
    model::Usage,
    ports::driver::Link,
};

use crate::drivers::{
    excerpt,
    process::{ClippedText, ProcessExit},
};

/// How much of the log is read. It has up to four calls, each with the whole prompt.
const LOG_BYTES: u64 = 8 * limits::TASK_BYTES as u64;

/// How aider's complaints begin. The first row that matches decides.
const COMPLAINTS: [(&str, FailureKind); 14] = [
    ("No LLM model was specified", FailureKind::NeedsLogin),
    ("The specified model 'openrouter/", FailureKind::NeedsLogin),
    ("Insufficient credits", FailureKind::Billing),
    ("litellm.AuthenticationError", FailureKind::NeedsLogin),
    ("litellm.RateLimitError", FailureKind::RateLimit),
    ("litellm.BadRequestError", FailureKind::Config),
    ("litellm.NotFoundError", FailureKind::Config),
    ("litellm.ContentPolicyViolationError", FailureKind::Refusal),
    ("litellm.API", FailureKind::Server),
    ("litellm.BadGatewayError", FailureKind::Server),
    ("litellm.InternalServerError", FailureKind::Server),
    ("litellm.ServiceUnavailableError", FailureKind::Server),
    ("litellm.Timeout", FailureKind::Server),
    ("litellm.", FailureKind::Error),
];
/// Words that make a rate limit or a bad request something else.
const QUOTA_PHRASES: [(&str, FailureKind); 2] = [
    ("OpenAIException - You exceeded your current quota", FailureKind::Quota),
    ("credit balance is too low", FailureKind::Billing),
];

pub struct Transcript<'a> {
    stdout: ClippedText,
    log: BufReader<Take<&'a File>>,
    /// The start of a line of the log whose end is still to come.
    line: Vec<u8>,
    /// One for each call that has ended. That of a failed call is empty.
    replies: Vec<String>,
    in_model_call: bool,
}

impl<'a> Transcript<'a> {
    pub fn new(log: &'a File) -> Self {
        let (stdout, line, replies) = Default::default();
        Self { stdout, log: BufReader::new(log.take(LOG_BYTES)), line, replies, in_model_call: false }
    }

    pub fn push(&mut self, stdout: &str) {
        self.stdout.push(stdout);
        self.read_log();
    }

    /// Whether aider is about to wait in vain: for a sign-in in a browser, or for a retry without money.
    pub fn has_unretryable_failure(&self) -> bool {
        let lasts = |Failure { kind, .. }| kind.stalls_product() || kind == FailureKind::Quota;
        !self.in_model_call && self.complaint().is_some_and(lasts)
    }

    /// Logs what happened. Gives the answer, and why the turn failed if it did.
    pub fn finish(mut self, exit: &ProcessExit, link: &dyn Link) -> (String, Option<Failure>) {
        self.read_log();
        let replies = || self.replies.iter().map(|reply| reply.trim()).filter(|reply| !reply.is_empty());
        replies().for_each(|reply| link.emit(Event::Text { text: excerpt(reply) }));
        let events = self.own_lines().enumerate().flat_map(|(index, line)| events(index, line));
        events.for_each(|event| link.emit(event));

        let overflow = self.own_lines().find(|it| it.starts_with("Model ") && it.ends_with("a token limit!"));
        let failure = match overflow.map(|line| Failure::new(FailureKind::Context, line)).or(self.complaint())
        {
            None if exit.code() != Some(0) => Some(exit.failure(FailureKind::Error)),
            None if !self.has_answer() => {
                let last_words = text::tail(self.stdout.as_str().trim(), 400);
                Some(Failure::new(FailureKind::Error, format!("aider gave no answer: {last_words}")))
            }
            failure => failure,
        };
        (replies().next_back().unwrap_or_default().to_owned(), failure)
    }

    fn read_log(&mut self) {
        while self.log.read_until(b'\n', &mut self.line).is_ok() && self.line.ends_with(b"\n") {
            let line = String::from_utf8_lossy(&self.line);
            if line.starts_with("TO LLM ") {
                self.in_model_call = true;
            } else if line.starts_with("LLM RESPONSE ") {
                self.in_model_call = false;
                self.replies.push(String::new());
            } else if let Some(reply) = self.replies.last_mut().filter(|_| !self.in_model_call) {
                reply.push_str(line.strip_prefix("ASSISTANT ").unwrap_or_default());
            }
            self.line.clear();
        }
    }

    fn has_answer(&self) -> bool {
        self.replies.last().is_some_and(|reply| !reply.trim().is_empty())
    }

    /// The last of aider's complaints, unless an answer came after all.
    fn complaint(&self) -> Option<Failure> {
        let failure = |line: &str| {
            let (_, kind) = COMPLAINTS.into_iter().find(|(start, _)| line.starts_with(start))?;
            let spent = QUOTA_PHRASES.into_iter().find(|(words, _)| line.contains(words));
            Some(Failure::new(spent.map_or(kind, |(_, kind)| kind), line))
        };
        if self.has_answer() { None } else { self.own_lines().rev().find_map(failure) }
    }

    fn own_lines(&self) -> impl DoubleEndedIterator<Item = &str> {
        let quoted: HashSet<_> = self.replies.iter().flat_map(|reply| reply.lines()).map(str::trim).collect();
        // With no input, a question's answer leaves the line open for the next message.
        let lines = self.stdout.as_str().lines().map(str::trim).filter(move |line| !quoted.contains(line));
        lines.map(|line| line.rsplit_once("[Yes]: ").map_or(line, |(_, message)| message))
    }
}

/// What one of aider's own lines reports.
fn events(index: usize, line: &str) -> Vec<Event> {
    let between = |start, end| line.strip_prefix(start)?.split(end).next().map(str::to_owned);
    let call = |name: &str, input| {
        let id = index.to_string();
        let result = Event::ToolResult { id: id.clone(), output: String::new(), failed: false };
        vec![Event::ToolCall { id, name: name.into(), input }, result]
    };
    if let Some(path) = line.strip_prefix("Applied edit to ") {
        call("edit", path.into())
    } else if let Some(command) = line.strip_prefix("Running ") {
        call("shell", command.into())
    } else if let Some(target) = between("Unable to create ", ", skipping")
        .or_else(|| between("Unable to write file ", " after "))
        .or_else(|| between("'", "' is not in the subpath of"))
    {
        vec![Event::Denied { tool: "edit".into(), target }]
    } else if line.ends_with("reflections allowed, stopping.") {
        vec![Event::Warning { text: "aider stopped before its model had put every edit right".into() }]
    } else if line.contains(" edit format") {
        let name = between("Model: ", " with ").or_else(|| between("Main model: ", " with "));
        name.map(|name| Event::Model { name }).into_iter().collect()
    } else {
        usage(line).map(Event::Usage).into_iter().collect()
    }
}

/// Reads `Tokens: 2.5k sent, 7 received. Cost: $0.01 message, $0.03 session.`, which may be on two lines.
fn usage(line: &str) -> Option<Usage> {
    let number = |label: &str| {
        let word = line.split_once(label)?.0.rsplit([' ', '$']).next()?;
        word.strip_suffix('k').map_or(word.parse().ok(), |it| it.parse().ok().map(|it: f64| it * 1000.0))
    };
    let tokens = |label| number(label).unwrap_or_default().round() as u64;
    (line.starts_with("Tokens: ") || line.starts_with("Cost: $")).then(|| Usage {
        input_tokens: tokens(" sent"),
        cached_input_tokens: tokens(" cache hit"),
        output_tokens: tokens(" received"),
        cost_usd: number(" message"),
    })
}

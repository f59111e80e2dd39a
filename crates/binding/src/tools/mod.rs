//! The tools that a model gets: their catalogue, and running a call.
//!
//! The comments on the fields of a tool's arguments are what the model reads, so every word costs tokens.

mod arguments;
mod catalogue;
mod children;
mod jobs;
mod ladder;
mod lanes;
mod ledger;
pub(crate) mod render;
mod reports;
mod session;
mod tasks;
pub mod worker;

use laneway_core::rules::access::only_for_sessions;
use std::time::Duration;

use laneway_actors::{Handler, Supervisor};
use laneway_core::{Result, model::Origin};
use tokio::time::Instant;

pub use self::catalogue::NO_POLLING_ADVICE;
pub(crate) use self::catalogue::catalogue;
use crate::host::{CallTool, NoticeHold, ToolReply};

/// One call, with all that a tool may use.
struct Call<'a> {
    supervisor: &'a Supervisor,
    hold: &'a NoticeHold,
    origin: &'a Origin,
    session: &'a str,
    messages: Vec<String>,
    todos: Vec<String>,
    max_wait: Duration,
    started: Instant,
}

/// Runs a call. Whatever goes wrong comes back as text that says what to do instead.
pub(crate) async fn run(
    supervisor: &Supervisor,
    hold: &NoticeHold,
    origin: &Origin,
    call: CallTool,
) -> ToolReply {
    let CallTool { name, args, messages, todos, max_wait } = call;
    let Some(session) = origin.caller.session().map(|session| &*session.id) else {
        return ToolReply::refusal(only_for_sessions());
    };
    let (max_wait, started) = (max_wait.unwrap_or(Duration::from_hours(1)), Instant::now());
    let call = Call { supervisor, hold, origin, session, messages, todos, max_wait, started };
    call.run_tool(&name, args).await.unwrap_or_else(ToolReply::refusal)
}

impl Call<'_> {
    async fn call<O: Handler>(&self, operation: O) -> Result<O::Output> {
        self.supervisor.call(self.origin, operation).await
    }
}

impl ToolReply {
    /// The reply to a call that went wrong.
    pub fn refusal(reason: impl std::fmt::Display) -> Self {
        Self { refused: true, ..format!("Not done: {reason}").into() }
    }
}

impl From<String> for ToolReply {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

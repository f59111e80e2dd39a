//! A worker's callbacks during one turn. Nothing waits here for ever.

use std::{collections::BTreeMap, time::Duration};

use laneway_core::{
    Event,
    base::limits,
    model::{Callback, CallbackResponse, LedgerRequest, WorkerQuestion, callback},
    ports::keeper_protocol::{Attempt, Reply},
};
use tokio::{
    sync::{mpsc::UnboundedReceiver, oneshot},
    time::{Instant, sleep_until},
};

use super::callback_server::PendingCall;
use crate::now;

/// How long a ledger request waits for a supervisor that is away.
const LEDGER_REQUEST_WAIT: Duration = Duration::from_secs(30);
const NO_ANSWER_ADVICE: &str = "Decide yourself, and say what you assumed. If something cannot be done safely without \
    the answer, leave it undone and list it under BLOCKERS.";

pub(super) struct PendingCallbacks<'a> {
    attempt: &'a Attempt,
    started: Instant,
    calls: UnboundedReceiver<PendingCall>,
    question: Option<WaitingCall>,
    /// Once a question has gone unanswered, no other waits: its answer may yet come, and be taken for theirs.
    question_timed_out: bool,
    messages: usize,
    /// The open ledger requests by their ids, oldest first.
    requests: BTreeMap<u64, (LedgerRequest, WaitingCall)>,
    last_ledger_id: u64,
}

struct WaitingCall {
    reply: oneshot::Sender<CallbackResponse>,
    until: Instant,
}

/// Something that the pending callbacks must deal with.
pub(super) enum CallbackEvent {
    Call(PendingCall),
    Unanswered,
    LedgerTimedOut,
}

/// What the keeper must do about a [`CallbackEvent`].
pub(super) enum CallbackEffect {
    Log(Event),
    Send(Reply),
}

impl<'a> PendingCallbacks<'a> {
    pub fn new(attempt: &'a Attempt, calls: UnboundedReceiver<PendingCall>) -> Self {
        Self {
            attempt,
            started: Instant::now(),
            calls,
            question: None,
            question_timed_out: attempt.question_wait.is_none(),
            messages: 0,
            requests: BTreeMap::new(),
            last_ledger_id: 0,
        }
    }

    /// Whether the worker is waiting for us, and so cannot be blamed for its silence.
    pub fn is_worker_waiting(&self) -> bool {
        self.question.is_some() || !self.requests.is_empty()
    }

    /// The next event. Safe to use in `select!`.
    pub async fn next(&mut self) -> CallbackEvent {
        let unanswered = async {
            let WaitingCall { reply, until } = self.question.as_mut()?;
            Some(tokio::time::timeout_at(*until, reply.closed()).await)
        };
        let overdue = async {
            sleep_until(self.requests.values().next()?.1.until).await;
            Some(())
        };
        tokio::select! {
            Some(call) = self.calls.recv() => CallbackEvent::Call(call),
            Some(_) = unanswered => CallbackEvent::Unanswered,
            Some(()) = overdue => CallbackEvent::LedgerTimedOut,
            else => std::future::pending().await,
        }
    }

    pub fn handle(&mut self, event: CallbackEvent) -> Option<CallbackEffect> {
        match event {
            CallbackEvent::Call((call, reply)) => {
                let Some(refusal) = self.refusal(&call) else { return Some(self.accept(call, reply)) };
                let _ = reply.send(Err(refusal));
                None
            }
            CallbackEvent::Unanswered => {
                let _ = self.question.take()?.reply.send(Ok(format!("No answer came. {NO_ANSWER_ADVICE}")));
                self.question_timed_out = true;
                Some(CallbackEffect::Log(Event::Answer { text: None }))
            }
            CallbackEvent::LedgerTimedOut => {
                let text = "Laneway's daemon is away, so a note may not have been written; go on without it";
                self.finish_ledger_request(*self.requests.keys().next()?, Err(text.into()));
                None
            }
        }
    }

    /// Hands a message to the question that waits. Says whether one did.
    pub fn answer(&mut self, text: &str) -> bool {
        let Some(waiting) = self.question.take_if(|waiting| !waiting.reply.is_closed()) else { return false };
        waiting.reply.send(Ok(format!("The job's owner says:\n\n{text}"))).is_ok()
    }

    pub fn finish_ledger_request(&mut self, id: u64, response: CallbackResponse) {
        if let Some((_, waiting)) = self.requests.remove(&id) {
            let _ = waiting.reply.send(response);
        }
    }

    /// The ledger requests without a reply, for a supervisor that comes late.
    pub fn open_ledger_requests(&self) -> impl Iterator<Item = Reply> {
        let open = self.requests.iter();
        open.map(|(&id, (request, _))| Reply::Ledger { id, ledger_request: request.clone() })
    }

    fn refusal(&self, call: &Callback) -> Option<String> {
        const MOST: usize = limits::CALLBACKS;
        Some(match call {
            Callback::Ledger(_) if self.requests.len() >= MOST => {
                "too many calls are open; wait for them".into()
            }
            Callback::Report(_) | Callback::Question(_) if self.messages >= MOST => {
                format!("a turn can send {MOST} reports and questions; put the rest in your answer")
            }
            Callback::Question(_) if self.question_timed_out => {
                format!("nobody is answering. {NO_ANSWER_ADVICE}")
            }
            Callback::Question(_) if self.question.is_some() => {
                "another question is open; ask again once that has its answer".into()
            }
            _ => call.check().err()?.to_string(),
        })
    }

    fn accept(&mut self, call: Callback, reply: oneshot::Sender<CallbackResponse>) -> CallbackEffect {
        match call {
            Callback::Report(report) => {
                self.messages += 1;
                let _ = reply
                    .send(Ok("It is on the job's record. Your final answer must still stand alone.".into()));
                CallbackEffect::Log(Event::Report(report))
            }
            Callback::Question(text) => {
                self.messages += 1;
                let left = self.attempt.turn.timeout.map(|time| time.saturating_sub(self.started.elapsed()));
                let wait = callback::question_wait(self.attempt.question_wait.unwrap_or_default(), left);
                self.question = Some(WaitingCall { reply, until: Instant::now() + wait });
                CallbackEffect::Log(Event::Question(WorkerQuestion { text, until: now() + wait }))
            }
            Callback::Ledger(request) => {
                self.last_ledger_id += 1;
                let waiting = WaitingCall { reply, until: Instant::now() + LEDGER_REQUEST_WAIT };
                self.requests.insert(self.last_ledger_id, (request.clone(), waiting));
                CallbackEffect::Send(Reply::Ledger { id: self.last_ledger_id, ledger_request: request })
            }
        }
    }
}

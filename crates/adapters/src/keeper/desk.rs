//! A worker's callbacks during one turn. Nothing waits here for ever.

use std::{collections::BTreeMap, time::Duration};

use laneway_core::{
    Event,
    callback::{self, Asked, Callback, Response},
    keeper::{Attempt, Reply},
    limits,
    supa::ledger::Errand,
};
use tokio::{
    sync::{mpsc::UnboundedReceiver, oneshot},
    time::{Instant, sleep_until},
};

use super::hatch::Visit;
use crate::now;

/// How long an errand waits for a supervisor that is away.
const ERRAND_WAIT: Duration = Duration::from_secs(30);
const DECIDE: &str = "Decide yourself, and say what you assumed. If something cannot be done safely without the \
                      answer, leave it undone and list it under BLOCKERS.";

pub(super) struct Desk<'a> {
    attempt: &'a Attempt,
    started: Instant,
    visits: UnboundedReceiver<Visit>,
    question: Option<Waiting>,
    /// Once a question has gone unanswered, no other waits: its answer may yet come, and be taken for theirs.
    is_deserted: bool,
    messages: usize,
    /// Oldest first.
    errands: BTreeMap<u64, (Errand, Waiting)>,
    last_errand: u64,
}

struct Waiting {
    reply: oneshot::Sender<Response>,
    until: Instant,
}

/// Something that the desk must deal with.
pub(super) enum Matter {
    Visit(Visit),
    Unanswered,
    ErrandOverdue,
}

/// What the keeper must do about it.
pub(super) enum Deed {
    Log(Event),
    Send(Reply),
}

impl<'a> Desk<'a> {
    pub fn new(attempt: &'a Attempt, visits: UnboundedReceiver<Visit>) -> Self {
        let (started, errands) = (Instant::now(), BTreeMap::new());
        Self {
            attempt,
            started,
            visits,
            question: None,
            is_deserted: attempt.question_wait.is_none(),
            messages: 0,
            errands,
            last_errand: 0,
        }
    }

    /// Whether the worker is waiting for us, and so cannot be blamed for its silence.
    pub fn is_awaited(&self) -> bool {
        self.question.is_some() || !self.errands.is_empty()
    }

    /// Safe to use in `select!`.
    pub async fn next(&mut self) -> Matter {
        let unanswered = async {
            let Waiting { reply, until } = self.question.as_mut()?;
            Some(tokio::time::timeout_at(*until, reply.closed()).await)
        };
        let overdue = async {
            sleep_until(self.errands.values().next()?.1.until).await;
            Some(())
        };
        tokio::select! {
            Some(visit) = self.visits.recv() => Matter::Visit(visit),
            Some(_) = unanswered => Matter::Unanswered,
            Some(()) = overdue => Matter::ErrandOverdue,
            else => std::future::pending().await,
        }
    }

    pub fn handle(&mut self, matter: Matter) -> Option<Deed> {
        match matter {
            Matter::Visit((call, reply)) => match self.refusal(&call) {
                Some(refusal) => reply.send(Err(refusal)).ok().and(None),
                None => Some(self.take(call, reply)),
            },
            Matter::Unanswered => {
                let _ = self.question.take()?.reply.send(Ok(format!("No answer came. {DECIDE}")));
                self.is_deserted = true;
                Some(Deed::Log(Event::Answer { text: None }))
            }
            Matter::ErrandOverdue => {
                let message =
                    "Laneway's daemon is away, so a note may not have been written; go on without it";
                self.finish_errand(*self.errands.keys().next()?, Err(message.into()));
                None
            }
        }
    }

    /// Hands a message to the question that waits. Says whether one did.
    pub fn answer(&mut self, text: &str) -> bool {
        let waiting = self.question.take_if(|waiting| !waiting.reply.is_closed());
        waiting
            .is_some_and(|waiting| waiting.reply.send(Ok(format!("The job's owner says:\n\n{text}"))).is_ok())
    }

    pub fn finish_errand(&mut self, id: u64, response: Response) {
        if let Some((_, waiting)) = self.errands.remove(&id) {
            let _ = waiting.reply.send(response);
        }
    }

    /// For a supervisor that comes late.
    pub fn open_errands(&self) -> impl Iterator<Item = Reply> {
        self.errands.iter().map(|(id, (errand, _))| Reply::Errand { id: *id, errand: errand.clone() })
    }

    fn refusal(&self, call: &Callback) -> Option<String> {
        match call {
            Callback::Errand(_) if self.errands.len() >= limits::CALLBACKS => {
                Some("too many calls are open; wait for them".into())
            }
            Callback::Report(_) | Callback::Question(_) if self.messages >= limits::CALLBACKS => {
                Some(format!(
                    "a turn can send {} reports and questions; put the rest in your answer",
                    limits::CALLBACKS
                ))
            }
            Callback::Question(_) if self.is_deserted => Some(format!("nobody is answering. {DECIDE}")),
            Callback::Question(_) if self.question.is_some() => {
                Some("another question is open; ask again once that has its answer".into())
            }
            _ => call.check().err().map(|error| error.to_string()),
        }
    }

    fn take(&mut self, call: Callback, reply: oneshot::Sender<Response>) -> Deed {
        match call {
            Callback::Report(report) => {
                self.messages += 1;
                let _ = reply
                    .send(Ok("It is on the job's record. Your final answer must still stand alone.".into()));
                Deed::Log(Event::Report(report))
            }
            Callback::Question(text) => {
                self.messages += 1;
                let time_left =
                    self.attempt.turn.timeout.map(|time| time.saturating_sub(self.started.elapsed()));
                let wait = callback::wait(self.attempt.question_wait.unwrap_or_default(), time_left);
                self.question = Some(Waiting { reply, until: Instant::now() + wait });
                Deed::Log(Event::Question(Asked { text, until: now() + wait }))
            }
            Callback::Errand(errand) => {
                self.last_errand += 1;
                let waiting = Waiting { reply, until: Instant::now() + ERRAND_WAIT };
                self.errands.insert(self.last_errand, (errand.clone(), waiting));
                Deed::Send(Reply::Errand { id: self.last_errand, errand })
            }
        }
    }
}

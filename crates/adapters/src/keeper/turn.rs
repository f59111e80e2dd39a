//! A worker's turn, and everything that can cut it short.

use std::{
    collections::HashMap,
    panic::AssertUnwindSafe,
    pin::pin,
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use async_trait::async_trait;
use futures_util::FutureExt;
use laneway_core::{
    Entry, Event, Failure, FailureKind,
    base::{SteerRefusal, limits, text, time::duration_text},
    model::{
        AttemptEnd, Callback, Ending, LedgerRequest, Limit, Outcome, Progress, QuotaDecision, QuotaReading,
        environment::endpoints,
    },
    ports::{
        driver::{Abilities, Control, Launch, Link, Worker},
        keeper_protocol::{Attempt, Reply, Request},
    },
};
use parking_lot::Mutex;
use tokio::{
    sync::{
        mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel},
        oneshot,
    },
    time::{Instant, sleep_until},
};

use super::{
    budget_watch::BudgetWatch,
    callback_server::{CallbackServer, PendingCall},
    connection::SupervisorConnection,
    log_writer::LogWriter,
    pending_callbacks::{CallbackEffect, CallbackEvent, PendingCallbacks},
};
use crate::now;

/// How long a worker gets to stop by itself.
const INTERRUPT_GRACE: Duration = Duration::from_secs(2);
/// How long a turn that has its whole answer gets to end, once credits pay or its budget is spent. Only the user's
/// hooks make that slow.
const CONCLUDING_GRACE: Duration = Duration::from_secs(30);
/// A product that will not work says so within this time.
const QUICK_REFUSAL_TIME: Duration = Duration::from_secs(5);
const NO_ANSWER: &str = "the worker ended its turn without an answer";

/// Runs the turn of `attempt` to its end, answering the connection all the while.
pub(super) async fn run(
    attempt: &Attempt,
    worker: &mut dyn Worker,
    log: &mut LogWriter,
    connection: &mut SupervisorConnection,
    callback_server: &CallbackServer,
) -> AttemptEnd {
    let (events, mut turn_events) = unbounded_channel();
    let (commands, controls) = unbounded_channel();
    let allowance = attempt.allowance.as_ref();
    let link = TurnLink {
        limits: allowance.map_or(&[], |allowance| &allowance.limits),
        log: Mutex::new(log),
        last_heartbeat: Mutex::new(Instant::now()),
        last_text: Mutex::default(),
        is_concluding: AtomicBool::new(false),
        controls: controls.into(),
        events,
    };
    let mut running = RunningTurn {
        attempt,
        abilities: worker.abilities(),
        started: Instant::now(),
        link: &link,
        connection,
        callbacks: PendingCallbacks::new(attempt, callback_server.admit_calls()),
        commands,
        steers: HashMap::new(),
        budget: allowance.map(|allowance| BudgetWatch::new(allowance, &attempt.launch.product)),
        delayed_stop: None,
        stop: None,
    };
    // If nothing is left, the loop ends before the turn is first polled.
    running.check_budget();

    let outcome = {
        let mut turn = pin!(AssertUnwindSafe(take_turn(attempt, worker, &link)).catch_unwind());
        loop {
            let deadline = running.deadline();
            tokio::select! {
                // In this order, a worker that floods its output cannot delay a cancellation.
                biased;
                request = running.connection.next() => running.handle_request(request),
                Some(event) = turn_events.recv() => {
                    running.handle_event(event);
                    running.check_budget();
                }
                () = until(deadline) => match running.stop {
                    Some(_) => break None,
                    None => running.check_time(),
                },
                event = running.callbacks.next() => running.handle_callback(event),
                outcome = &mut turn => break outcome.unwrap_or_else(|_| {
                    Some(Failure::new(FailureKind::Error, "the driver panicked; this is a bug in it").into())
                }),
            }
        }
    };
    // A turn can end while a question of its own is open.
    running.handle_callback(CallbackEvent::Unanswered);
    while let Ok(event) = turn_events.try_recv() {
        running.handle_event(event);
    }
    running.conclude(outcome)
}

/// Prepares the worker and prompts it. `None` means that the gate wants a yes before the prompt.
async fn take_turn(attempt: &Attempt, worker: &mut dyn Worker, link: &TurnLink<'_>) -> Option<Outcome> {
    let Launch { product, env, withheld, .. } = &attempt.launch;
    if let Err(failure) = endpoints::check_paired(product, env, withheld) {
        return Some(failure.into());
    }
    if let Some(reading) = attempt.reading.clone() {
        link.log.lock().record(Event::Quota { reading });
    }
    if let Err(failure) = worker.prepare(&attempt.turn, link).await {
        return Some(failure.into());
    }
    let reading = link.log.lock().summary.quota.clone().unwrap_or_default().adding_models(worker.model());
    let gate = attempt.spending_policy.as_ref().map_or(QuotaDecision::Open, |it| it.gate(&reading, now()));
    if gate != QuotaDecision::Open || reading.is_on_credits(now()) {
        // The job learns its model from this, so that its lane's gate agrees.
        link.log.lock().record(Event::Quota { reading });
    }
    match gate {
        QuotaDecision::Open => {}
        QuotaDecision::Hold(_) => return None,
        QuotaDecision::Wait(reset) => {
            let spent = Failure::new(FailureKind::Quota, "the plan is spent");
            return Some(Failure { retry_at: Some(reset), ..spent }.into());
        }
    }
    link.log.lock().summary.forget_old_starting_point(now());
    link.emit(Event::Prompt { text: crate::drivers::excerpt(&attempt.turn.prompt) });
    Some(worker.run(&attempt.turn, link).await)
}

async fn until(deadline: Option<Instant>) {
    match deadline {
        // A timer would round this up to its next tick.
        Some(deadline) if deadline <= Instant::now() => {}
        Some(deadline) => sleep_until(deadline).await,
        None => std::future::pending().await,
    }
}

/// The keeper's side of a running turn.
struct RunningTurn<'a, 'j> {
    attempt: &'a Attempt,
    abilities: Abilities,
    started: Instant,
    link: &'a TurnLink<'j>,
    connection: &'a mut SupervisorConnection,
    callbacks: PendingCallbacks<'a>,
    commands: UnboundedSender<TurnCommand>,
    /// Whether the worker has taken each steering message, by its id.
    steers: HashMap<String, bool>,
    budget: Option<BudgetWatch<'a>>,
    /// Why and when a turn that may spend no more is stopped, even if it seems about to end.
    delayed_stop: Option<(Ending, Instant)>,
    /// Why the turn is being stopped, and when the worker is dropped if it has not stopped by then.
    stop: Option<(Ending, Instant)>,
}

impl RunningTurn<'_, '_> {
    fn handle_request(&mut self, request: Request) {
        let ours = self.attempt.id;
        match request {
            Request::Start(attempt) if attempt.id == ours => self.catch_up(0),
            Request::Events { attempt, after } if attempt == ours => self.catch_up(after),
            // A lane runs one attempt at a time, so its supervisor has given this one up.
            Request::Start(_) | Request::Events { .. } => {
                self.connection.hang_up();
                self.interrupt(Ending::Canceled);
            }
            Request::Cancel { attempt } if attempt == ours => self.interrupt(Ending::Canceled),
            Request::LedgerReply { attempt, id, response } if attempt == ours => {
                self.callbacks.finish_ledger_request(id, response);
                self.link.heartbeat();
            }
            Request::StopForBudget { attempt } if attempt == ours => {
                if let Some(budget) = &mut self.budget {
                    budget.is_spent_by_others = true;
                }
                self.check_budget();
            }
            Request::Cancel { .. } | Request::StopForBudget { .. } | Request::LedgerReply { .. } => {}
            Request::Steer { attempt, id, text } => self.steer(attempt == ours, id, text),
            Request::Retire => self.connection.reply(Reply::Busy),
        }
    }

    fn catch_up(&self, after: u64) {
        self.connection.catch_up(after);
        self.callbacks.open_ledger_requests().for_each(|request| self.connection.reply(request));
    }

    fn handle_callback(&mut self, mut event: CallbackEvent) {
        // The ledger is a record like the log.
        if let CallbackEvent::Call((Callback::Ledger(LedgerRequest::Write(draft)), _)) = &mut event {
            let log = self.link.log.lock();
            draft.tags.iter_mut().chain([&mut draft.text]).for_each(|text| log.secrets.redact(text));
        }
        self.link.heartbeat();
        match self.callbacks.handle(event) {
            Some(CallbackEffect::Log(event)) => self.link.emit(event),
            Some(CallbackEffect::Send(reply)) if self.connection.is_awaited() => self.connection.reply(reply),
            _ => {}
        }
    }

    /// Passes a steering message on. Its sender is answered once the worker has taken it.
    fn steer(&mut self, is_this_turn: bool, id: String, text: String) {
        let is_taken = self.steers.get(&id).copied();
        if is_taken == Some(true) {
            self.connection.reply(Reply::Steered { id, result: Ok(()) });
        } else if !is_this_turn || self.stop.is_some() || self.delayed_stop.is_some() {
            self.connection.refuse_steer(id);
        } else if is_taken.is_none() && self.callbacks.answer(&text) {
            self.steers.insert(id.clone(), true);
            self.link.steer_taken(id, Event::Answer { text: Some(text) });
        } else if !self.abilities.steers {
            self.connection.reply(Reply::Steered { id, result: Err(SteerRefusal::Unsupported) });
        } else if is_taken.is_none() {
            self.steers.insert(id.clone(), false);
            let _ = self.commands.send(TurnCommand::Steer { id, text });
        }
    }

    fn handle_event(&mut self, event: TurnEvent) {
        match event {
            TurnEvent::Milestone(entry) => {
                if matches!(entry.event, Event::Quota { .. }) {
                    self.check_credits();
                    self.announce_spending();
                }
                self.connection.announce(entry);
            }
            TurnEvent::Usage { is_request } => {
                if let Some(budget) = &mut self.budget {
                    budget.requests += u32::from(is_request);
                }
                self.announce_spending();
            }
            TurnEvent::NoLongerConcluding => self.check_credits(),
            TurnEvent::Question((_, reply)) if reply.is_closed() => {}
            TurnEvent::Question(call) => self.handle_callback(CallbackEvent::Call(call)),
            TurnEvent::SteerTaken(id) => {
                self.steers.insert(id.clone(), true);
                self.connection.reply(Reply::Steered { id, result: Ok(()) });
            }
        }
    }

    /// Stops a turn that would make another request on credits without a yes.
    fn check_credits(&mut self) {
        let Some(spending_policy) = &self.attempt.spending_policy else { return };
        let must_stop_turn = |reading: &QuotaReading| spending_policy.must_stop_turn(reading, now());
        if !self.link.log.lock().summary.quota.as_ref().is_some_and(must_stop_turn) {
            return;
        }
        self.stop_unless_concluding(Ending::QuotaStop);
    }

    /// Stops a turn that would make another request beyond its allowance.
    fn check_budget(&mut self) {
        let Some(budget) = &self.budget else { return };
        let Some(ending) = budget.ending(&self.link.log.lock().summary) else { return };
        // A worker that takes no interrupt reports its usage along with its answer, which is paid for by then.
        if !self.abilities.interrupts && budget.requests > 0 {
            self.delay_stop(ending);
        } else {
            self.stop_unless_concluding(ending);
        }
    }

    fn announce_spending(&mut self) {
        if !self.link.limits.is_empty() {
            self.connection.announce_spending(self.link.log.lock().summary.spending(""));
        }
    }

    fn stop_unless_concluding(&mut self, ending: Ending) {
        if self.link.is_concluding.load(Ordering::Relaxed) {
            self.delay_stop(ending);
        } else {
            self.interrupt(ending);
        }
    }

    fn delay_stop(&mut self, ending: Ending) {
        self.delayed_stop.get_or_insert((ending, Instant::now() + CONCLUDING_GRACE));
    }

    fn deadline(&self) -> Option<Instant> {
        if let Some((_, drop_at)) = &self.stop {
            return Some(*drop_at);
        }
        let spending_ends_at = match &self.delayed_stop {
            Some((_, stop_at)) => Some(*stop_at),
            None => self.budget.as_ref().and_then(BudgetWatch::next_clock_check),
        };
        [self.timeout_at(), self.silent_at(), spending_ends_at].into_iter().flatten().min()
    }

    fn timeout_at(&self) -> Option<Instant> {
        self.started.checked_add(self.attempt.turn.timeout?)
    }

    fn silent_at(&self) -> Option<Instant> {
        let counts = self.abilities.streams && !self.callbacks.is_worker_waiting();
        self.link.last_heartbeat.lock().checked_add(self.attempt.silence.filter(|_| counts)?)
    }

    fn check_time(&mut self) {
        let has_passed = |time: Option<Instant>| time.is_some_and(|time| time <= Instant::now());
        if let Some((ending, _)) = self.delayed_stop.take_if(|(_, at)| has_passed(Some(*at))) {
            return self.interrupt(ending);
        }
        self.check_budget();
        let message = if has_passed(self.timeout_at()) {
            "its time ran out; resume it to go on, with a longer timeout".to_owned()
        } else if has_passed(self.silent_at()) {
            let silence = duration_text(self.attempt.silence.unwrap_or_default());
            format!("the worker was silent for {silence}; resume the job, or raise `limits.silenceMinutes`")
        } else {
            return;
        };
        self.interrupt(Ending::Failed(Failure::new(FailureKind::Timeout, message)));
    }

    fn interrupt(&mut self, ending: Ending) {
        if self.stop.is_some() {
            return;
        }
        let prompted = self.link.log.lock().summary.progress > Progress::Unsent;
        let grace = if self.abilities.interrupts && prompted { INTERRUPT_GRACE } else { Duration::ZERO };
        let _ = self.commands.send(TurnCommand::Interrupt);
        self.stop = Some((ending, Instant::now() + grace));
    }

    fn conclude(self, outcome: Option<Outcome>) -> AttemptEnd {
        for (id, _) in self.steers.into_iter().filter(|(_, is_taken)| !is_taken) {
            self.connection.refuse_steer(id);
        }
        let mut summary = self.link.log.lock().summary.clone();
        summary.worked = self.started.elapsed();
        let returned = outcome.is_some();
        let Outcome { mut answer, failure, exit_code, stderr } = outcome.unwrap_or_default();
        let has_answer = !answer.trim().is_empty();
        let ending = match (self.stop, failure) {
            (_, None) if has_answer => Ending::Answered,
            (Some((ending, _)), _) => ending,
            (None, Some(failure)) => Ending::Failed(failure),
            (None, None) if returned => Ending::Failed(Failure::new(FailureKind::Error, NO_ANSWER)),
            (None, None) => Ending::QuotaStop,
        };
        if summary.progress == Progress::Sent
            && (has_answer || may_have_worked(&ending, self.abilities, summary.worked))
        {
            summary.progress = Progress::Underway;
        }
        if let Some(budget) = self.budget.filter(|_| ending == Ending::Answered) {
            budget.warn_of_unmeasured(&mut summary);
        }
        // Claude Code reports only what has changed, so a turn on credits may have had no reading of its own.
        let is_on_credits = summary.quota.as_ref().is_some_and(|reading| reading.is_on_credits(now()));
        summary.on_credits |= is_on_credits && summary.progress == Progress::Underway;
        if !has_answer {
            answer = std::mem::take(&mut self.link.last_text.lock());
        }
        // A driver's own cut leaves the answer longer than the limit by the length of its note.
        if answer.len() > limits::ANSWER_BYTES + 1024 {
            answer = text::clip_middle(&answer, limits::ANSWER_BYTES).into_owned();
            let limit = limits::ANSWER_BYTES >> 20;
            summary.warn(&format!("the answer was over {limit} MiB, and its middle was cut"));
        }
        let stderr = text::tail(&stderr, limits::ERROR_BYTES).to_owned();
        AttemptEnd { answer, exit_code, stderr, ..AttemptEnd::bare(ending, summary) }
    }
}

/// Whether a turn that reported nothing may have done something all the same.
fn may_have_worked(ending: &Ending, abilities: Abilities, took: Duration) -> bool {
    match ending {
        // A worker that reports only at the end is taken at its word if it refuses at once. Later on, the same
        // words may be about a login that expired on the way.
        Ending::Failed(failure) if failure.kind.precedes_work() => {
            !abilities.streams && took > QUICK_REFUSAL_TIME
        }
        // Codex reports a command only after starting it.
        Ending::Failed(Failure { kind: FailureKind::Interrupted | FailureKind::Timeout, .. }) => true,
        Ending::Failed(_) => !abilities.streams,
        Ending::Answered | Ending::Canceled | Ending::QuotaStop | Ending::BudgetStop => true,
    }
}

/// The worker's side of a running turn.
struct TurnLink<'j> {
    /// The limits of the attempt's allowance.
    limits: &'j [Limit],
    log: Mutex<&'j mut LogWriter>,
    last_heartbeat: Mutex<Instant>,
    /// Stands in for the answer of a turn that is cut short.
    last_text: Mutex<String>,
    is_concluding: AtomicBool,
    controls: tokio::sync::Mutex<UnboundedReceiver<TurnCommand>>,
    events: UnboundedSender<TurnEvent>,
}

enum TurnCommand {
    Steer { id: String, text: String },
    Interrupt,
}

enum TurnEvent {
    Milestone(Entry),
    /// A turn with limits has spent more: on a request, or else by a correction to earlier ones.
    Usage {
        is_request: bool,
    },
    SteerTaken(String),
    /// A turn that seemed about to end has more to do.
    NoLongerConcluding,
    /// The worker has asked through its own protocol.
    Question(PendingCall),
}

impl TurnLink<'_> {
    /// Logs that the worker has the steering message `id`, and has its sender told.
    fn steer_taken(&self, id: String, event: Event) {
        self.emit(event);
        let _ = self.events.send(TurnEvent::SteerTaken(id));
    }
}

#[async_trait]
impl Link for TurnLink<'_> {
    fn emit(&self, event: Event) {
        self.heartbeat();
        match &event {
            Event::Text { text } => {
                *self.last_text.lock() = text::clip_middle(text, limits::EVENT_BYTES).into_owned()
            }
            // Only the keeper ends an attempt.
            Event::End(_) => return,
            _ => {}
        }
        let usage = match &event {
            Event::Usage(usage) if !self.limits.is_empty() => {
                Some(TurnEvent::Usage { is_request: usage.input_tokens > 0 })
            }
            _ => None,
        };
        if let Some(milestone) = self.log.lock().record(event) {
            let _ = self.events.send(TurnEvent::Milestone(milestone));
        }
        if let Some(usage) = usage {
            let _ = self.events.send(usage);
        }
    }

    fn heartbeat(&self) {
        *self.last_heartbeat.lock() = Instant::now();
    }

    fn set_concluding(&self, is_concluding: bool) {
        if self.is_concluding.swap(is_concluding, Ordering::Relaxed) && !is_concluding {
            let _ = self.events.send(TurnEvent::NoLongerConcluding);
        }
    }

    fn limits_usage(&self) -> bool {
        self.limits.iter().any(|limit| matches!(limit, Limit::Dollars(_) | Limit::Tokens(_)))
    }

    async fn control(&self) -> Control {
        match self.controls.lock().await.recv().await {
            Some(TurnCommand::Steer { id, text }) => {
                self.steer_taken(id, Event::Steer { text: text.clone() });
                Control::Steer(text)
            }
            Some(TurnCommand::Interrupt) | None => Control::Interrupt,
        }
    }

    async fn ask(&self, mut question: String) -> String {
        // The model cannot shorten a question that it has already asked. The margin is for JSON's escapes.
        self.log.lock().secrets.redact(&mut question);
        let question = text::clip_middle(&question, limits::CALLBACK_BYTES / 2).into_owned();
        let (reply, response) = oneshot::channel();
        let _ = self.events.send(TurnEvent::Question((Callback::Question(question), reply)));
        let response = response.await.unwrap_or_else(|_| Err("the job has ended".into()));
        response.unwrap_or_else(|refusal| format!("Your question was not passed on: {refusal}"))
    }
}

//! What becomes of the commands that still run when the model has ended its turn.
//!
//! Only the model knows a build that it waits for from a server that it has finished with. So a command gets a
//! short time to end, and then the model is asked.

use std::{mem::take, time::Duration};

use laneway_core::base::time::duration_text;
use tokio::time::Instant;

use super::{Answer, TurnIo, TurnProtocol, answer::BackgroundWorkReply};
use crate::drivers::process::warn_of_stopped;

/// How long commands are waited for before the model is asked.
const SHORT_WAIT: Duration = Duration::from_secs(15);
/// How long they are waited for when it says so.
const LONG_WAIT: Duration = Duration::from_mins(30);
/// How often one attempt asks. Each time costs a turn.
const REMINDERS: u32 = 10;

/// One attempt's wait for its worker's background work.
pub(super) struct BackgroundWait {
    phase: WaitPhase,
    news: Vec<String>,
    reminders: u32,
    timeout_at: Option<Instant>,
}

enum WaitPhase {
    Unbegun,
    Short(Instant),
    /// The model has been reminded of these commands.
    Asked(Vec<String>),
    Long(Instant),
}

/// What a turn still waits for.
pub(super) enum WaitReason {
    Nothing,
    /// The model is at work.
    Model,
    /// Only commands are. The wait moves on at this time.
    Commands(Instant),
}

impl BackgroundWait {
    pub fn new(timeout: Option<Duration>) -> Self {
        let timeout_at = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        Self { phase: WaitPhase::Unbegun, news: Vec::new(), reminders: 0, timeout_at }
    }

    /// Takes the next step, after any line or any time.
    pub fn advance(&mut self, protocol: &mut impl TurnProtocol, io: &mut TurnIo) -> WaitReason {
        if !protocol.is_over() {
            // What the model was waiting for may be what has woken it.
            if matches!(self.phase, WaitPhase::Long(_)) {
                self.phase = WaitPhase::Unbegun;
            }
            return WaitReason::Model;
        }
        if io.abandoned.is_some() {
            return WaitReason::Nothing;
        }
        self.news.extend(protocol.take_unseen_ends());
        let (running, now) = (protocol.running(), Instant::now());
        // The last words of a command that was stopped can still start a turn, which must be this job's.
        if let Some(until) = io.process_ends_at.filter(|until| now < *until) {
            return WaitReason::Commands(until);
        }
        if io.process_ends_at.is_some() || (running.is_empty() && self.news.is_empty()) {
            warn_of_stopped(&running, io.link);
            return WaitReason::Nothing;
        }
        let is_declined = self.begin_due_wait(&mut io.answer, &running);
        let should_ask = match self.phase {
            WaitPhase::Short(until) if now < until && !running.is_empty() && !is_declined => {
                return WaitReason::Commands(until);
            }
            WaitPhase::Long(until) if now < until && self.news.is_empty() => {
                return WaitReason::Commands(until);
            }
            WaitPhase::Short(_) => !is_declined,
            _ => !self.news.is_empty(),
        };
        if should_ask && self.reminders < REMINDERS {
            let text = reminder(&take(&mut self.news), &running, self.time_for(LONG_WAIT));
            (self.phase, self.reminders) = (WaitPhase::Asked(running), self.reminders + 1);
            io.answer.expect_choice();
            protocol.steer(text, io);
            return WaitReason::Model;
        }
        io.stop_background_work(protocol);
        self.advance(protocol, io)
    }

    /// Begins the wait that is due, if none has begun. Says whether the model has declined to wait.
    fn begin_due_wait(&mut self, answer: &mut Answer, running: &[String]) -> bool {
        let (choice, is_same) = match &self.phase {
            WaitPhase::Unbegun => (None, false),
            WaitPhase::Asked(named) => (answer.take_choice(), running.iter().all(|it| named.contains(it))),
            _ => return false,
        };
        self.phase = match choice {
            Some(BackgroundWorkReply::Wait) => WaitPhase::Long(Instant::now() + self.time_for(LONG_WAIT)),
            _ => WaitPhase::Short(Instant::now() + self.time_for(SHORT_WAIT)),
        };
        choice == Some(BackgroundWorkReply::Done) && is_same && self.news.is_empty()
    }

    /// A wait leaves half of the job's remaining time, so that the job keeps its answer.
    fn time_for(&self, wait: Duration) -> Duration {
        self.timeout_at.map_or(wait, |at| wait.min(at.saturating_duration_since(Instant::now()) / 2))
    }
}

fn reminder(news: &[String], running: &[String], wait: Duration) -> String {
    let mut text = String::from("This is Laneway, which runs this job.\n\n");
    for item in news {
        text += &format!("Since your answer, {item}\n\n");
    }
    if !running.is_empty() {
        let (names, wait) = (running.join("\n- "), duration_text(wait));
        text += &format!(
            "You have left these running:\n- {names}\n\nThey are stopped when the job ends. If you need the \
             result of one, reply with the one word WAIT, and you will hear when it ends, within {wait}. "
        );
    }
    text + "If your answer is final, reply with the one word DONE. Otherwise go on, and give your whole answer again."
}

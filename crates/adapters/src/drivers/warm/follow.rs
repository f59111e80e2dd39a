//! Carries lines, orders and answers between a dialogue, its process and its keeper.

use std::time::Duration;

use futures_util::{FutureExt, future::OptionFuture};
use laneway_core::{Failure, FailureKind, driver::Control};
use tokio::time::{Instant, sleep_until};

use super::{
    Dialogue, GRACE, Talk, Wire,
    background::{Need, Wait},
};
use crate::drivers::process::warn_of_stopped;

/// A worker that waits for a command is not stuck, and the keeper is told so this often.
const HEARTBEAT: Duration = Duration::from_millis(500);

/// Returns when the worker has nothing left going, the process has exited, or an interrupt has had its time.
pub(super) async fn follow(
    dialogue: &mut impl Dialogue,
    wire: &mut Wire,
    talk: &mut Talk<'_>,
    timeout: Option<Duration>,
) {
    let link = talk.link;
    let mut wait = Wait::new(timeout);
    let (mut deadline, mut question) = (None, None);
    loop {
        if talk.abandoned.is_some() && deadline.is_none() {
            warn_of_stopped(&dialogue.background().map(|it| it.running()).unwrap_or_default(), link);
            dialogue.interrupt(talk);
            (deadline, question) = (Some(Instant::now() + GRACE), None);
        }
        if question.is_none() && deadline.is_none() {
            question = talk.questions.pop_front().map(|text| link.ask(text));
        }
        let need = wait.advance(dialogue, talk);
        link.set_concluding(dialogue.is_concluding());
        talk.outbox.drain(..).for_each(|message| wire.send(&message));
        let alarm = match need {
            Need::Time(until) => Some(until.min(Instant::now() + HEARTBEAT)),
            Need::Lines | Need::Nothing => deadline,
        };
        let control = if matches!(need, Need::Nothing) {
            // The sender of a steer has been told that it arrived, so even the last moment counts.
            let waiting = deadline.is_none().then(|| link.control().now_or_never()).flatten();
            let Some(steer @ Control::Steer(_)) = waiting else { return };
            steer
        } else {
            tokio::select! {
                biased;
                control = link.control(), if deadline.is_none() => control,
                Some(answer) = OptionFuture::from(question.as_mut()) => {
                    question = None;
                    dialogue.hear_answer(answer, talk);
                    continue;
                }
                Some(()) = OptionFuture::from(alarm.map(sleep_until)) => {
                    if deadline.is_some() {
                        return;
                    }
                    link.heartbeat();
                    continue;
                }
                line = wire.receive() => {
                    link.heartbeat();
                    match line {
                        Some(Ok(line)) => dialogue.hear(&line, talk),
                        Some(Err(warning)) => link.emit(warning),
                        None => return,
                    }
                    continue;
                }
            }
        };
        match control {
            Control::Steer(text) => dialogue.steer(text, talk),
            Control::Interrupt => {
                talk.abandon(Failure::new(FailureKind::Interrupted, "the turn was interrupted"))
            }
        }
    }
}

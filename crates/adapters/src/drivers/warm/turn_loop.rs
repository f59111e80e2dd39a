//! Carries lines, orders and answers between a turn protocol, its process and its keeper.

use std::time::Duration;

use futures_util::{FutureExt, future::OptionFuture};
use laneway_core::{Failure, FailureKind, ports::driver::Control};
use tokio::time::{Instant, sleep_until};

use super::{
    GRACE, JsonPipe, TurnIo, TurnProtocol,
    background::{BackgroundWait, WaitReason},
};
use crate::drivers::process::warn_of_stopped;

/// A worker that waits for a command is not stuck, and the keeper is told so this often.
const HEARTBEAT: Duration = Duration::from_millis(500);

/// Returns when the worker has nothing left going, the process has exited, or an interrupt has had its time.
pub(super) async fn follow(
    protocol: &mut impl TurnProtocol,
    pipe: &mut JsonPipe,
    io: &mut TurnIo<'_>,
    timeout: Option<Duration>,
) {
    let link = io.link;
    let mut wait = BackgroundWait::new(timeout);
    let (mut deadline, mut question) = (None, None);
    loop {
        if io.abandoned.is_some() && deadline.is_none() {
            warn_of_stopped(&protocol.running(), link);
            protocol.interrupt(io);
            (deadline, question) = (Some(Instant::now() + GRACE), None);
        }
        if question.is_none() && deadline.is_none() {
            question = io.questions.pop_front().map(|text| link.ask(text));
        }
        let need = wait.advance(protocol, io);
        link.set_concluding(protocol.is_concluding());
        io.outbox.drain(..).for_each(|message| pipe.send(&message));
        let alarm = match need {
            WaitReason::Commands(until) => Some(until.min(Instant::now() + HEARTBEAT)),
            WaitReason::Model | WaitReason::Nothing => deadline,
        };
        let control = if matches!(need, WaitReason::Nothing) {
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
                    protocol.hear_answer(answer, io);
                    continue;
                }
                Some(()) = OptionFuture::from(alarm.map(sleep_until)) => {
                    if deadline.is_some() {
                        return;
                    }
                    link.heartbeat();
                    continue;
                }
                line = pipe.receive() => {
                    link.heartbeat();
                    match line {
                        Some(Ok(line)) => protocol.hear(&line, io),
                        Some(Err(warning)) => link.emit(warning),
                        None => return,
                    }
                    continue;
                }
            }
        };
        match control {
            Control::Steer(text) => protocol.steer(text, io),
            Control::Interrupt => {
                io.abandon(Failure::new(FailureKind::Interrupted, "the turn was interrupted"))
            }
        }
    }
}

//! An attempt that runs inside a host. While the host is away it waits, and no tier is blamed.

use std::{pin::pin, time::Duration};

use laneway_core::{
    Error, Failure, FailureKind,
    event::{End, Ending, Progress, Report},
    keeper::SteerRefusal,
    ports::{HostAway, Subagent, SubagentEnd},
};
use tokio::{
    sync::mpsc::UnboundedReceiver,
    time::{Instant, sleep},
};

use super::{News, Order};
use crate::{context::Context, now, registry::Reply};

/// The pause before a host that could not take the attempt is asked again.
const RETRY: Duration = Duration::from_millis(500);
/// How long a cancelled attempt waits for its host, which may only be reconnecting.
const CANCEL_PATIENCE: Duration = Duration::from_secs(3);

pub(super) async fn follow(
    context: &Context,
    subagent: &Subagent,
    mut orders: UnboundedReceiver<Order>,
) -> News {
    let answer = |reply: Reply<()>, arrived: bool| {
        let refusal = Error::CannotSteer { job: subagent.attempt.job, refusal: SteerRefusal::NotRunning };
        let _ = reply.send(if arrived { Ok(()) } else { Err(refusal) });
    };
    let mut canceled = false;
    loop {
        let host = tokio::select! {
            biased;
            Some(order) = orders.recv() => {
                match order {
                    Order::Cancel => canceled = true,
                    Order::Steer { reply, .. } => answer(reply, false),
                }
                continue;
            }
            host = context.host_of(&subagent.parent) => host,
            () = sleep(CANCEL_PATIENCE), if canceled => {
                let report = Report { progress: Progress::Underway, ..Report::default() };
                return News::Ended(End::bare(Ending::Canceled, report).into(), now());
            }
        };
        // What was cancelled before it began must not begin.
        let subagent =
            &Subagent { prompt: subagent.prompt.clone().filter(|_| !canceled), ..subagent.clone() };
        let (began, mut must_interrupt) = (Instant::now(), canceled);
        let mut run = pin!(host.run_subagent(subagent));
        let outcome = loop {
            tokio::select! {
                biased;
                outcome = &mut run => break outcome,
                _ = host.interrupt_subagent(subagent), if must_interrupt => must_interrupt = false,
                Some(order) = orders.recv() => match order {
                    Order::Cancel => (canceled, must_interrupt) = (true, true),
                    Order::Steer { id, text, reply } => {
                        answer(reply, host.steer_subagent(subagent, &id, &text).await == Ok(true));
                    }
                },
            }
        };
        match outcome {
            Ok(Some(end)) => return News::Ended(conclude(end, canceled, began.elapsed()).into(), now()),
            Ok(None) => return News::NeverBegun,
            Err(HostAway) => sleep(RETRY).await,
        }
    }
}

fn conclude(SubagentEnd { outcome, did_work, usage }: SubagentEnd, canceled: bool, worked: Duration) -> End {
    let has_answer = !outcome.answer.trim().is_empty();
    let ending = match outcome.failure {
        None if has_answer => Ending::Answered,
        _ if canceled => Ending::Canceled,
        Some(failure) => Ending::Failed(failure),
        None => {
            Ending::Failed(Failure::new(FailureKind::Error, "the subagent ended its turn without an answer"))
        }
    };
    let progress = if did_work || has_answer { Progress::Underway } else { Progress::Sent };
    End {
        answer: outcome.answer,
        ..End::bare(ending, Report { progress, usage, worked, ..Report::default() })
    }
}

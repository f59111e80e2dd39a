//! An attempt that runs inside a host. While the host is away it waits, and no tier is blamed.

use std::{pin::pin, time::Duration};

use laneway_core::{
    Error, Failure, FailureKind,
    base::error::SteerRefusal,
    model::{
        attempt::{AttemptEnd, AttemptSummary, Ending, Progress},
        workdir::WorkdirSpec,
    },
    ports::{HostAway, Subagent, SubagentEnd},
};
use tokio::{
    sync::mpsc::UnboundedReceiver,
    time::{Instant, sleep},
};

use super::{JobSpec, News};
use crate::{context::Context, now, registry::Reply};

/// The pause before a host that could not take the attempt is asked again.
const RETRY: Duration = Duration::from_millis(500);
/// How long a cancelled attempt waits for its host, which may only be reconnecting.
const CANCEL_PATIENCE: Duration = Duration::from_secs(3);

/// A subagent has no keeper, so its checks run here. A restart has the host give its answer again, and runs
/// them again.
pub(super) async fn follow(
    context: &Context,
    subagent: &Subagent,
    workdir_spec: Option<&WorkdirSpec>,
    mut orders: UnboundedReceiver<JobSpec>,
) -> News {
    let Some(workdir_spec) = workdir_spec else { return follow_turn(context, subagent, &mut orders).await };
    let workdirs = &context.ports.workdirs;
    if subagent.prompt.is_some()
        && let Err(failure) = workdirs.prepare(workdir_spec).await
    {
        return News::Ended(
            AttemptEnd::bare(Ending::Failed(failure), AttemptSummary::default()).into(),
            now(),
        );
    }
    let mut end = match follow_turn(context, subagent, &mut orders).await {
        News::Ended(end, _) => end,
        news => return news,
    };
    let canceled = async {
        while let Some(JobSpec::Steer { reply, .. }) = orders.recv().await {
            answer_steer(subagent, reply, false);
        }
    };
    let mut found = None;
    if end.ending == Ending::Answered && workdir_spec.plan.is_some() {
        tokio::select! {
            findings = workdirs.inspect(workdir_spec) => found = Some(findings),
            () = canceled => end.ending = Ending::Canceled,
        }
    }
    let found = match found {
        Some(findings) => findings,
        None => workdirs.inspect(&WorkdirSpec { plan: None, ..workdir_spec.clone() }).await,
    };
    match found {
        Ok(findings) => findings.put_on(&mut end),
        Err(error) => end.ending = Ending::Failed(Failure::new(FailureKind::Error, error.to_string())),
    }
    News::Ended(end, now())
}

fn answer_steer(subagent: &Subagent, reply: Reply<()>, arrived: bool) {
    let refusal = Error::CannotSteer { job: subagent.attempt.job, refusal: SteerRefusal::NotRunning };
    let _ = reply.send(if arrived { Ok(()) } else { Err(refusal) });
}

async fn follow_turn(
    context: &Context,
    subagent: &Subagent,
    orders: &mut UnboundedReceiver<JobSpec>,
) -> News {
    let answer = |reply, arrived| answer_steer(subagent, reply, arrived);
    let mut canceled = false;
    loop {
        let host = tokio::select! {
            biased;
            Some(order) = orders.recv() => {
                match order {
                    JobSpec::Cancel => canceled = true,
                    JobSpec::Steer { reply, .. } => answer(reply, false),
                }
                continue;
            }
            host = context.host_of(&subagent.parent) => host,
            () = sleep(CANCEL_PATIENCE), if canceled => {
                let report = AttemptSummary { progress: Progress::Underway, ..AttemptSummary::default() };
                return News::Ended(AttemptEnd::bare(Ending::Canceled, report).into(), now());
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
                    JobSpec::Cancel => (canceled, must_interrupt) = (true, true),
                    JobSpec::Steer { id, text, reply } => {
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

fn conclude(
    SubagentEnd { outcome, did_work, usage }: SubagentEnd,
    canceled: bool,
    worked: Duration,
) -> AttemptEnd {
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
    AttemptEnd {
        answer: outcome.answer,
        ..AttemptEnd::bare(ending, AttemptSummary { progress, usage, worked, ..AttemptSummary::default() })
    }
}

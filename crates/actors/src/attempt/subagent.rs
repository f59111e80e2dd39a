//! An attempt that runs inside a host. While the host is away it waits, and no tier is blamed.

use std::{pin::pin, time::Duration};

use laneway_core::{
    Failure, FailureKind,
    model::{AttemptSummary, Ending, Progress, WorkdirSpec},
    ports::{HostAway, Subagent},
};
use tokio::{
    sync::mpsc::UnboundedReceiver,
    time::{Instant, sleep},
};

use super::{AttemptCommand, AttemptNews, not_running};
use crate::{lane::Needs, tree::registry::Reply};

/// The pause before a host that could not take the attempt is asked again.
const RETRY: Duration = Duration::from_millis(500);
/// How long a cancelled attempt waits for its host, which may only be reconnecting.
const CANCEL_PATIENCE: Duration = Duration::from_secs(3);

/// A subagent has no keeper, so its checks run here. A restart has the host give its answer again, and runs
/// them again.
pub(super) async fn follow(
    needs: &Needs,
    subagent: &Subagent,
    workdir_spec: Option<&WorkdirSpec>,
    mut commands: UnboundedReceiver<AttemptCommand>,
) -> AttemptNews {
    let Some(workdir_spec) = workdir_spec else { return follow_turn(needs, subagent, &mut commands).await };
    let workdirs = &needs.workdirs;
    if subagent.prompt.is_some()
        && let Err(failure) = workdirs.prepare(workdir_spec).await
    {
        return AttemptNews::cut_short(needs, Ending::Failed(failure), AttemptSummary::default());
    }
    let mut end = match follow_turn(needs, subagent, &mut commands).await {
        AttemptNews::Ended(end, _) => end,
        news => return news,
    };
    let canceled = async {
        loop {
            match commands.recv().await {
                Some(AttemptCommand::Steer { reply, .. }) => answer_steer(subagent, reply, false),
                // Checks cost nothing.
                Some(AttemptCommand::StopForBudget) => {}
                Some(AttemptCommand::Cancel) | None => return,
            }
        }
    };
    let mut found = None;
    if end.ending == Ending::Answered && workdir_spec.plan.is_some() {
        tokio::select! {
            findings = workdirs.check_and_record(workdir_spec) => found = Some(findings),
            () = canceled => end.ending = Ending::Canceled,
        }
    }
    let found = match found {
        Some(findings) => findings,
        None => workdirs.check_and_record(&WorkdirSpec { plan: None, ..workdir_spec.clone() }).await,
    };
    match found {
        Ok(findings) => findings.put_on(&mut end),
        Err(error) => end.ending = Ending::Failed(Failure::new(FailureKind::Error, error.to_string())),
    }
    AttemptNews::Ended(end, needs.clock.now())
}

fn answer_steer(subagent: &Subagent, reply: Reply<()>, arrived: bool) {
    let _ = reply.send(if arrived { Ok(()) } else { Err(not_running(subagent.attempt.job)) });
}

async fn follow_turn(
    needs: &Needs,
    subagent: &Subagent,
    commands: &mut UnboundedReceiver<AttemptCommand>,
) -> AttemptNews {
    let answer = |reply, arrived| answer_steer(subagent, reply, arrived);
    let mut stop = None;
    loop {
        let host = tokio::select! {
            biased;
            Some(command) = commands.recv() => {
                match command {
                    AttemptCommand::Cancel => stop = Some(Ending::Canceled),
                    AttemptCommand::StopForBudget => drop(stop.get_or_insert(Ending::BudgetStop)),
                    AttemptCommand::Steer { reply, .. } => answer(reply, false),
                }
                continue;
            }
            host = needs.hosts.wait_for(&subagent.parent) => host,
            () = sleep(CANCEL_PATIENCE), if stop == Some(Ending::Canceled) => {
                let report = AttemptSummary { progress: Progress::Underway, ..AttemptSummary::default() };
                return AttemptNews::cut_short(needs, Ending::Canceled, report);
            }
        };
        // What was stopped before it began must not begin.
        let subagent =
            &Subagent { prompt: subagent.prompt.clone().filter(|_| stop.is_none()), ..subagent.clone() };
        let (began, mut must_interrupt) = (Instant::now(), stop.is_some());
        let mut run = pin!(host.run_subagent(subagent));
        let outcome = loop {
            tokio::select! {
                biased;
                outcome = &mut run => break outcome,
                _ = host.interrupt_subagent(subagent), if must_interrupt => must_interrupt = false,
                Some(command) = commands.recv() => match command {
                    AttemptCommand::Cancel => (stop, must_interrupt) = (Some(Ending::Canceled), true),
                    AttemptCommand::StopForBudget => {
                        stop.get_or_insert(Ending::BudgetStop);
                        must_interrupt = true;
                    }
                    AttemptCommand::Steer { id, text, reply } => {
                        answer(reply, host.steer_subagent(subagent, &id, &text).await == Ok(true));
                    }
                },
            }
        };
        match outcome {
            Ok(Some(end)) => {
                return AttemptNews::Ended(end.conclude(stop, began.elapsed()).into(), needs.clock.now());
            }
            Ok(None) => return AttemptNews::NeverBegun,
            Err(HostAway) => sleep(RETRY).await,
        }
    }
}

//! What follows a worker's turn: its answer is checked, and its worktree is recorded.

use std::pin::pin;

use laneway_core::{
    AttemptId,
    event::{End, Ending, Progress},
    inspection::Inspection,
    keeper::{Reply, Request, SteerRefusal},
};

use super::{door::Door, journal::Journal};
use crate::workbench::{LocalWorkbench, Recording};

/// Adds what it finds to `end`.
pub(super) async fn run(
    bench: &LocalWorkbench,
    attempt: AttemptId,
    inspection: &Inspection,
    end: &mut End,
    journal: &mut Journal,
    door: &mut Door,
) {
    let survey = match inspection.worktree.as_ref().filter(|_| end.report.progress > Progress::Unsent) {
        Some(worktree) => Some(bench.survey(worktree, &inspection.env).await),
        None => None,
    };
    let is_checked = end.ending == Ending::Answered && inspection.plan.is_some();
    if is_checked {
        let checks = bench.check_aloud(inspection, |event| drop(journal.record(event)));
        match attend(door, attempt, checks).await {
            Some(evidence) => end.evidence = evidence,
            None => end.ending = Ending::Canceled,
        }
    }
    let Some(survey) = survey else { return };
    let record = async {
        let mut survey = survey?;
        if is_checked {
            survey.tidy().await?;
        }
        survey.record().await
    };
    let warnings = match record.await {
        Ok(Recording { capture, diff, warnings }) => {
            (end.capture, end.diff) = (Some(capture), diff);
            warnings
        }
        Err(error) => vec![format!("its diff could not be recorded: {error}")],
    };
    warnings.into_iter().for_each(|text| end.report.warn(&text));
}

/// Answers the door until `work` is done. `None` means that the attempt was cancelled first.
async fn attend<T>(door: &mut Door, ours: AttemptId, work: impl Future<Output = T>) -> Option<T> {
    let mut work = pin!(work);
    loop {
        let request = tokio::select! {
            biased;
            request = door.next() => request,
            done = &mut work => return Some(done),
        };
        match request {
            Request::Start(attempt) if attempt.id == ours => door.catch_up(0),
            Request::Events { attempt, after } if attempt == ours => door.catch_up(after),
            Request::Start(_) | Request::Events { .. } => {
                door.hang_up();
                return None;
            }
            Request::Cancel { attempt } if attempt == ours => return None,
            Request::Steer { id, .. } => {
                door.reply(Reply::Steered { id, result: Err(SteerRefusal::NotRunning) })
            }
            Request::Retire => door.reply(Reply::Busy),
            _ => {}
        }
    }
}

//! Tasks, handles and outcomes.

use std::time::{Duration, SystemTime};

use futures_util::{StreamExt, TryStreamExt};
use laneway::{
    Error, ErrorKind, Event, FailureKind, JobId, JobOutcome, Task, Verdict,
    job::{Authority, Consent, Filter, ModelOptions, Timestamp},
    lanes::RouteRequest,
    op,
};

use crate::{
    rig::{answer, builder, checkout, in_project, scripted, soon, until_listening},
    sandbox::Sandbox,
};

fn on_big(text: &str) -> Task {
    Task::new(text).lane("big")
}

#[test]
fn a_tasks_methods_set_its_fields() {
    let minute = Duration::from_mins(1);
    let built = Task::new("Go.").lane("a").continues(JobId(1)).needs("x").difficulty(3).model("m").cwd("d");
    let built = built.worktree().file("f").check("one").check("two").repairs(1).timeout(minute);
    let written = Task {
        lane: Some("a".into()),
        continues: Some(JobId(1)),
        wish: Some(RouteRequest { difficulty: Some(3), needs: vec!["x".into()], tier: None }),
        tuning: ModelOptions { model: Some("m".into()), ..ModelOptions::default() },
        cwd: Some("d".into()),
        worktree: true,
        files: vec!["f".into()],
        checks: vec!["one".into(), "two".into()],
        repairs: Some(1),
        timeout: Some(minute),
        authority: Some(Authority::Full),
        request_id: Some("r".into()),
        ..Task::new("Go.")
    };
    assert_eq!(built.authority(Authority::Full).request_id("r"), written);
}

#[tokio::test]
async fn a_handle_streams_steers_and_waits_from_another_task() {
    let sandbox = Sandbox::empty();
    let runtime = soon(scripted(&sandbox).open()).await;
    let job = runtime.handle(soon(runtime.submit(on_big("@listen"))).await.id);
    let events = tokio::spawn(job.events().map_ok(|entry| entry.event).try_collect::<Vec<_>>());

    until_listening(&runtime, job.id).await;
    assert_eq!(runtime.job(job.id).unwrap().outcome(), JobOutcome::InProgress { resumes_at: None });
    let steered = tokio::spawn(async move { job.steer("Go left.").await.and(job.wait().await) });
    assert!(answer(&soon(steered).await.unwrap()).contains("Go left."));

    let events = soon(events).await.unwrap();
    assert!(
        matches!(events[..], [Event::Prompt { .. }, .., Event::Steer { .. }, Event::End(_)]),
        "{events:?}"
    );
    runtime.shutdown().await;
}

#[tokio::test]
async fn a_handle_cancels() {
    let sandbox = Sandbox::empty();
    let runtime = soon(scripted(&sandbox).open()).await;
    let job = runtime.handle(soon(runtime.submit(on_big("@listen"))).await.id);
    until_listening(&runtime, job.id).await;
    soon(job.cancel()).await;
    assert_eq!(soon(job.wait()).await.outcome(), JobOutcome::Canceled);
    runtime.shutdown().await;
}

#[tokio::test]
async fn the_stream_of_an_unknown_job_has_one_error() {
    let sandbox = Sandbox::empty();
    let runtime = soon(scripted(&sandbox).open()).await;
    let items: Vec<_> = runtime.handle(JobId(9)).events().map_err(|error| error.kind()).collect().await;
    assert_eq!(items, [Err(ErrorKind::NotFound)]);
    runtime.shutdown().await;
}

#[tokio::test]
async fn a_question_is_an_outcome_and_steering_answers_it() {
    let sandbox = Sandbox::empty();
    let runtime = soon(scripted(&sandbox).open()).await;
    let id = soon(runtime.submit(on_big("@ask"))).await.id;
    let outcome = soon(runtime.attend(id)).await.outcome();
    let JobOutcome::Asking(question) = outcome else { panic!("{outcome:?}") };
    assert_eq!(question.text, "Which one?");
    assert!(SystemTime::from(question.until) > SystemTime::now());
    soon(runtime.steer(id, "The red one.")).await;
    assert!(answer(&soon(runtime.wait(id)).await).contains("The red one."));
    runtime.shutdown().await;
}

#[tokio::test]
async fn a_failure_is_an_outcome() {
    let sandbox = Sandbox::empty();
    let runtime = soon(scripted(&sandbox).open()).await;
    let outcome = soon(runtime.run(on_big("@refuse"))).await.outcome();
    let JobOutcome::Failed { failure, retryable: false } = outcome else { panic!("{outcome:?}") };
    assert_eq!((failure.kind, failure.message.as_str()), (FailureKind::Refusal, "not that"));

    let outcome = soon(runtime.run(on_big("@listen").timeout(Duration::from_millis(50)))).await.outcome();
    let JobOutcome::Failed { failure, retryable: true } = outcome else { panic!("{outcome:?}") };
    assert_eq!(failure.kind, FailureKind::Timeout);
    runtime.shutdown().await;
}

#[tokio::test]
async fn a_job_that_is_kept_for_a_sign_in_is_stalled() {
    let sandbox = Sandbox::empty();
    let runtime = soon(scripted(&sandbox).open()).await;
    let first = soon(runtime.submit(on_big("@listen"))).await.id;
    until_listening(&runtime, first).await;
    soon(runtime.submit(on_big("@signed-out"))).await;
    let kept = soon(runtime.submit(on_big("@signed-out"))).await.id;
    soon(runtime.steer(first, "Finish.")).await;
    let outcome = soon(runtime.wait(kept)).await.outcome();
    assert!(matches!(&outcome, JobOutcome::Stalled(it) if it.kind == FailureKind::NeedsLogin), "{outcome:?}");
    runtime.shutdown().await;
}

#[tokio::test]
async fn a_held_job_needs_approval_and_its_follow_up_is_behind_it() {
    let sandbox = Sandbox::empty();
    let runtime = soon(scripted(&sandbox).open()).await;
    soon(runtime.run(on_big("@spend"))).await;
    let held = soon(runtime.run(on_big("More."))).await;
    assert_eq!(held.outcome(), JobOutcome::NeedsApproval(vec![Consent::Quota]));
    let next = soon(runtime.run(Task::new("And more.").continues(held.id))).await;
    assert_eq!(next.outcome(), JobOutcome::Behind(held.id));

    soon(runtime.approve(held.id, &[Consent::Quota])).await;
    assert_eq!(answer(&soon(runtime.wait(held.id)).await), "big 2");
    runtime.shutdown().await;
}

#[tokio::test]
async fn checks_give_a_verdict_or_refute() {
    let sandbox = checkout();
    let runtime = soon(builder(&sandbox).open()).await;
    let task = |text| in_project(&sandbox, text).worktree().check("[ -e made ]").repairs(0);

    let outcome = soon(runtime.run(task("$ echo >made"))).await.outcome();
    assert_eq!(
        outcome,
        JobOutcome::Answered { answer: "ok".into(), verdict: Verdict::Verified, blockers: None }
    );
    let outcome = soon(runtime.run(task("$ echo >other"))).await.outcome();
    let JobOutcome::Refuted { answer, checks } = outcome else { panic!("{outcome:?}") };
    assert_eq!((answer.as_str(), checks.len(), checks[0].passed), ("ok", 1, false));
    runtime.shutdown().await;
}

#[tokio::test]
async fn any_operation_can_be_called_and_keeps_its_access_rule() {
    let sandbox = Sandbox::empty();
    let runtime = soon(scripted(&sandbox).open()).await;
    let id = soon(runtime.submit(on_big("@listen").request_id("once"))).await.id;
    assert_eq!(soon(runtime.submit(on_big("@listen").request_id("once"))).await.id, id);
    assert_eq!(soon(runtime.call(op::CancelAll {})).await, [id]);
    assert!(soon(runtime.call(op::WaitForEnd { job: id })).await.ended);
    assert_eq!(runtime.call(op::PeekReports {}).await.unwrap_err().kind(), ErrorKind::Invalid);
    runtime.shutdown().await;
}

#[tokio::test]
async fn after_a_shutdown_every_clone_says_that_it_has_stopped() {
    let sandbox = Sandbox::empty();
    let runtime = soon(scripted(&sandbox).env([("A_TOKEN", "hunter2")]).open()).await;
    assert!(!format!("{runtime:?}").contains("hunter2"));
    let (clone, id) = (runtime.clone(), soon(runtime.submit(on_big("@listen"))).await.id);
    until_listening(&runtime, id).await;
    let job = runtime.handle(id);
    let streaming = tokio::spawn(job.events().try_collect::<Vec<_>>());
    let waiting = tokio::spawn(async move { job.wait().await });
    tokio::task::yield_now().await;

    runtime.shutdown().await;
    assert_eq!(soon(waiting).await, Err(Error::Stopped));
    assert_eq!(soon(streaming).await, Err(Error::Stopped));
    assert_eq!(clone.submit(on_big("Go.")).await, Err(Error::Stopped));
    assert_eq!(clone.job(id), Err(Error::Stopped));
    assert_eq!(clone.jobs(&Filter::default()), Err(Error::Stopped));
    assert_eq!(clone.diff(id), Err(Error::Stopped));

    // A clone that is still around does not keep the home, and its own shutdown does not disturb the next runtime.
    let next = soon(scripted(&sandbox).open()).await;
    clone.shutdown().await;
    assert_eq!(answer(&soon(next.run(Task::new("Go.").lane("small"))).await), "small 1");
    next.shutdown().await;
}

#[test]
fn a_timestamp_converts_to_a_system_time() {
    assert_eq!(SystemTime::from(Timestamp(1500)), SystemTime::UNIX_EPOCH + Duration::from_millis(1500));
    assert!(SystemTime::from(Timestamp(u64::MAX)) > SystemTime::now());
}

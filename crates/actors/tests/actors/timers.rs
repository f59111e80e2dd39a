//! What happens after minutes and hours, on a paused clock.

use std::time::Duration;

use laneway_core::{
    Authority, Error, ErrorKind, FailureKind, Status,
    api::{FindNotes, GetSessionStatus, OptIn, Submit, Undo, Wait, WriteNote},
    model::{NoteDraft, NoteQuery, SessionRole, Task},
    rules::restart,
};
use serde_json::json;
use tokio::time::{Instant, sleep, sleep_until};

use crate::{
    host::{Session, origin},
    quota::HOUR,
    rig::{Fault, Rig, soon},
};

const SECOND: Duration = Duration::from_secs(1);
/// How often an actor looks whether it is idle.
const IDLE: Duration = Duration::from_mins(5);

#[tokio::test(start_paused = true)]
async fn a_stalled_product_is_tried_after_pauses_that_double_and_left_alone_after_six_tries() {
    let mut rig = Rig::on_runtime_clock().await;
    let (_, behind) = (rig.submit("a", "x").await, rig.submit("a", "x").await);
    let mut turn = rig.turn().await;
    for seconds in [30, 60, 120, 240, 480, 960] {
        let refused_at = Instant::now();
        turn.fail(FailureKind::NeedsLogin);
        turn = rig.turn_within(HOUR).await.unwrap();
        assert_eq!((turn.turn.job, refused_at.elapsed().as_secs()), (behind, seconds));
    }
    turn.fail(FailureKind::NeedsLogin);
    assert!(rig.turn_within(HOUR * 6).await.is_none());
    assert_eq!((rig.job(behind).status, rig.supervisor.is_busy()), (Status::Queued, Ok(false)));

    // A person who asks after the job has it tried at once.
    let (supervisor, person) = (rig.supervisor.clone(), rig.origin.clone());
    let worker = async { rig.turn_within(SECOND).await.unwrap().answer("done") };
    let (job, ()) = tokio::join!(soon(supervisor.call(&person, Wait { job: behind })), worker);
    assert_eq!(job.unwrap().status, Status::Completed);
}

#[tokio::test(start_paused = true)]
async fn a_degraded_lane_rests_for_five_minutes_and_then_collects_its_result_unasked() {
    let mut rig = Rig::on_runtime_clock().await;
    let id = rig.submit("a", "x").await;
    let turn = rig.turn().await;
    rig.store.inject("job/", Fault::PanicBefore, restart::MAX_CRASHES + 1);
    let back_at = Instant::now() + Duration::from_mins(5);
    turn.answer("kept");
    assert!(matches!(soon(rig.call(Wait { job: id })).await, Err(Error::Degraded { .. })));

    sleep_until(back_at - SECOND).await;
    assert!(matches!(rig.call(Submit(Task::new("x"))).await, Err(Error::Degraded { .. })));
    assert_eq!((rig.job(id).status, rig.store.is_spent()), (Status::Running, true));

    sleep_until(back_at + SECOND * 2).await;
    let job = rig.job(id);
    assert_eq!((job.status, job.attempts, job.result_text.as_deref()), (Status::Completed, 1, Some("kept")));

    // The crashes before the rest no longer count.
    rig.store.inject("job/", Fault::PanicBefore, restart::MAX_CRASHES);
    assert_eq!(rig.complete(Task::new("x"), "t").await.1.status, Status::Completed);
}

#[tokio::test(start_paused = true)]
async fn an_inbox_stays_while_it_has_a_host_and_stops_without_one() {
    let rig = Rig::on_runtime_clock().await;
    let parent = origin(&rig, "s", Authority::Workspace);
    let without = tasks_after(HOUR).await;
    let session = Session::attach(&rig).await;
    rig.supervisor.call(&parent, OptIn { on: true }).await.unwrap();
    let with = tasks_after(SECOND).await;
    assert!(with > without);
    assert_eq!(tasks_after(HOUR).await, with);

    rig.supervisor.detach_host("s", &session.host).await.unwrap();
    assert!(tasks_after(IDLE).await < with);
    assert_eq!(tasks_after(IDLE).await, without);

    let role = || rig.supervisor.query(&parent, GetSessionStatus {}).unwrap().role;
    assert_eq!(role(), SessionRole::Parent);
    soon(rig.supervisor.call(&parent, OptIn { on: false })).await.unwrap();
    assert_eq!(role(), SessionRole::NotOptedIn);
}

#[tokio::test(start_paused = true)]
async fn an_idle_ledger_actor_stops_and_its_successor_has_the_notes() {
    let rig = Rig::on_runtime_clock().await;
    rig.configure(json!({ "supa": { "mode": "all" } }));
    let parent = origin(&rig, "s", Authority::Workspace);
    let draft = NoteDraft { text: "kept".into(), ..NoteDraft::default() };
    rig.supervisor.call(&parent, WriteNote(draft)).await.unwrap();
    check_idle_stop(async || {
        let found = rig.supervisor.call(&parent, FindNotes(NoteQuery::Last(9))).await.unwrap();
        assert!(matches!(&found.notes[..], [note] if note.text == "kept"));
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn an_idle_checkout_actor_stops_and_its_successor_answers() {
    let mut rig = Rig::on_runtime_clock().await;
    let job = rig.complete(Task::new("x"), "t").await.1.id;
    // Only the job's Checkout actor knows that there is nothing to undo.
    check_idle_stop(async || {
        assert_eq!(rig.call(Undo { job }).await.unwrap_err().kind(), ErrorKind::WrongState);
    })
    .await;
}

/// Checks that the actor which `request` starts stays while it is used, stops once it is not, and starts again.
async fn check_idle_stop(request: impl AsyncFn()) {
    let without = tasks_after(HOUR).await;
    soon(request()).await;
    let with = tasks_after(SECOND).await;
    assert!(with > without, "no actor was started");
    for _ in 0..6 {
        assert_eq!(tasks_after(IDLE - SECOND * 2).await, with, "it stopped while in use");
        soon(request()).await;
    }
    assert!(tasks_after(IDLE * 2).await < with, "it did not stop");
    assert_eq!(tasks_after(IDLE).await, without, "it left a task behind");
    soon(request()).await;
    assert_eq!(tasks_after(SECOND).await, with);
}

/// How many tasks are alive after `pause`. An actor is one, and its timer is another that ends a tick later.
async fn tasks_after(pause: Duration) -> usize {
    sleep(pause).await;
    tokio::runtime::Handle::current().metrics().num_alive_tasks()
}

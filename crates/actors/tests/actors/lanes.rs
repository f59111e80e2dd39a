//! Order, caps and control.

use std::time::Duration;

use laneway_core::{
    Error, Event, FailureKind, Status,
    api::{Cancel, GetStats, ListJobs, Steer},
    base::SteerRefusal,
    model::{Task, Usage},
    ports::driver::Control,
    view::Filter,
};
use serde_json::json;

use crate::rig::{Rig, WithRequest, soon};

#[tokio::test]
async fn a_lane_runs_its_jobs_in_order_while_another_runs_beside_it() {
    let mut rig = Rig::new().await;
    let ids = [rig.submit("a", "1").await, rig.submit("a", "2").await, rig.submit("a", "3").await];
    let first = rig.turn().await;
    let beside = rig.submit("b", "beside").await;
    rig.turn().await.answer("done");
    assert_eq!(rig.wait(beside).await.status, Status::Completed);
    assert_eq!(ids.map(|id| rig.job(id).status), [Status::Running, Status::Queued, Status::Queued]);

    first.answer("done");
    for id in &ids[1..] {
        let next = rig.turn().await;
        assert_eq!(next.turn.job, *id);
        next.answer("done");
    }
}

#[tokio::test]
async fn lanes_take_turns_under_their_products_cap() {
    let mut rig = Rig::new().await;
    rig.configure(json!({ "workers": { "puppet": { "maxConcurrent": 1 } } }));
    let [a1, a2, b, c] = [
        rig.submit("a", "x").await,
        rig.submit("a", "x").await,
        rig.submit("b", "x").await,
        rig.submit("c", "x").await,
    ];
    for expected in [a1, b, c, a2] {
        let next = rig.turn().await;
        let running =
            rig.query(ListJobs(Filter { status: Some(Status::Running), ..Filter::default() })).unwrap();
        assert_eq!(running.iter().map(|job| job.id).collect::<Vec<_>>(), [expected]);
        next.answer("done");
    }
}

#[tokio::test]
async fn simultaneous_submissions_get_their_own_ids_and_a_repeated_one_does_not() {
    let rig = Rig::new().await;
    let submit = |lane: &str, id: &str| {
        rig.submit_task(Task { lane: Some(lane.into()), request_id: Some(id.into()), ..Task::new("x") })
    };
    let (first, second, repeat) = tokio::join!(submit("a", "one"), submit("b", "two"), submit("a", "one"));
    assert_eq!((first == second, first == repeat), (false, true));
    assert_eq!(rig.query(ListJobs(Filter::default())).unwrap().len(), 2);
}

#[tokio::test]
async fn a_cancelled_job_keeps_its_partial_answer_and_frees_the_lane() {
    let mut rig = Rig::new().await;
    let [running, queued, last] =
        [rig.submit("a", "x").await, rig.submit("a", "x").await, rig.submit("a", "x").await];
    let _turn = rig.turn().await.work_in("t1");
    assert_eq!(rig.call(Cancel { job: queued }).await.unwrap().status, Status::Canceled);
    rig.call(Cancel { job: running }).await.unwrap();

    let job = rig.wait(running).await;
    assert_eq!((job.status, job.result_text.as_deref()), (Status::Canceled, Some("working on it")));
    let next = rig.turn().await.turn;
    assert_eq!((next.job, next.thread.as_deref()), (last, Some("t1")));
}

#[tokio::test]
async fn a_steering_message_reaches_a_running_turn_once() {
    let mut rig = Rig::new().await;
    let id = rig.submit("a", "x").await;
    let mut turn = rig.turn().await;
    for (text, request) in [("left", "1"), ("left", "1"), ("right", "2")] {
        soon(rig.supervisor.call(&rig.origin.with_request(request), Steer { job: id, text: text.into() }))
            .await
            .unwrap();
    }
    assert_eq!(turn.controls.recv().await, Some(Control::Steer("left".into())));
    assert_eq!(turn.controls.recv().await, Some(Control::Steer("right".into())));

    turn.answer("done");
    rig.wait(id).await;
    let late = rig.call(Steer { job: id, text: "late".into() }).await;
    assert_eq!(late, Err(Error::CannotSteer { job: id, refusal: SteerRefusal::NotRunning }));
}

#[tokio::test]
async fn a_deadline_and_long_silence_each_leave_the_job_resumable() {
    let mut rig = Rig::new().await;
    let limited = Task { timeout: Some(Duration::from_millis(200)), ..Task::new("x") };
    for (task, silence, cause) in [(limited, 0.0, "time ran out"), (Task::new("x"), 0.003, "silent")] {
        rig.configure(json!({ "limits": { "silenceMinutes": silence } }));
        let id = rig.submit_task(task).await;
        let _turn = rig.turn().await;
        let job = rig.wait(id).await;
        assert_eq!((job.status, job.failure_kind), (Status::Retryable, Some(FailureKind::Timeout)));
        assert!(job.last_error.unwrap().contains(cause));
    }
}

#[tokio::test]
async fn an_empty_answer_and_a_panicking_driver_fail_only_their_job() {
    let mut rig = Rig::new().await;
    let ids = [rig.submit("a", "x").await, rig.submit("a", "x").await, rig.submit("a", "x").await];
    rig.turn().await.answer(" \n");
    rig.turn().await.panic();
    rig.turn().await.answer("done");
    rig.wait(ids[2]).await;
    assert_eq!(ids.map(|id| rig.job(id).status), [Status::Failed, Status::Failed, Status::Completed]);
}

#[tokio::test]
async fn usage_is_summed_over_a_jobs_attempts_and_in_its_lanes_daily_stats() {
    let mut rig = Rig::new().await;
    let usage = Usage { input_tokens: 100, cached_input_tokens: 0, output_tokens: 10, cost_usd: Some(0.25) };
    let id = rig.submit("a", "x").await;
    let first = rig.turn().await.work_in("t1");
    first.emit(Event::Usage(usage));
    first.fail(FailureKind::Server);
    let second = rig.turn().await;
    second.emit(Event::Usage(usage));
    second.answer("done");

    let total = Usage { input_tokens: 200, cached_input_tokens: 0, output_tokens: 20, cost_usd: Some(0.5) };
    assert_eq!(rig.wait(id).await.usage, total);
    let all_stats = rig.query(GetStats {}).unwrap();
    assert_eq!(
        all_stats.iter().map(|daily_stats| (daily_stats.jobs, daily_stats.usage)).collect::<Vec<_>>(),
        [(1, total)]
    );
}

#[tokio::test]
async fn a_list_pages_through_its_filter_newest_first() {
    let rig = Rig::new().await;
    let mut ids = Vec::new();
    for index in 0..80 {
        ids.push(rig.submit(if index < 5 { "a" } else { "b" }, "x").await);
    }
    let list = |filter| rig.query(ListJobs(filter)).unwrap().iter().map(|job| job.id).collect::<Vec<_>>();
    let queued_in_a =
        Filter { lane: "a".parse().ok(), status: Some(Status::Queued), limit: 3, ..Filter::default() };
    assert_eq!(list(queued_in_a), [ids[4], ids[3], ids[2]]);
    assert_eq!(
        list(Filter { before: Some(ids[7]), limit: 3, ..Filter::default() }),
        [ids[6], ids[5], ids[4]]
    );
}

#[tokio::test]
async fn a_lane_among_very_many_keeps_its_thread() {
    let mut rig = Rig::new().await;
    let lanes: Vec<_> = (0..70).map(|n| format!("l{n}")).collect();
    let declared: Vec<_> = lanes.iter().map(|id| json!({ "id": id, "worker": "puppet" })).collect();
    rig.configure(json!({ "lanes": declared }));
    for is_known in [false, true] {
        for lane in &lanes {
            let (turn, _) = rig.complete(Task { lane: Some(lane.clone()), ..Task::new("x") }, lane).await;
            assert_eq!(turn.thread.as_ref(), is_known.then_some(lane));
        }
    }
}

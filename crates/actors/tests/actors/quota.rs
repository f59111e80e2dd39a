//! The gate, on every path to an attempt.

use std::time::Duration;

use laneway_core::{
    Event, Failure, FailureKind, Status,
    api::Approve,
    model::{Consent, Credits, QuotaReading, Task, Window},
};
use serde_json::json;

use crate::rig::{Rig, now};

pub const HOUR: Duration = Duration::from_hours(1);

pub fn reading(used_percent: f64, resets_in: Duration, balance: Option<f64>) -> Event {
    let windows =
        vec![Window { minutes: 300, used_percent, resets_at: Some(now() + resets_in), ..Window::default() }];
    let credits = Credits { available: balance.is_some(), balance, read_at: None };
    Event::Quota { reading: QuotaReading { windows, credits, ..QuotaReading::empty(now()) } }
}

pub async fn report(rig: &mut Rig, reading: Event) -> laneway_core::JobId {
    let id = rig.submit("a", "x").await;
    let turn = rig.turn().await.work_in("t");
    turn.emit(reading);
    turn.answer("done");
    rig.wait(id).await.id
}

#[tokio::test]
async fn a_high_reading_holds_every_lane_and_every_path_until_a_person_says_yes() {
    let mut rig = Rig::new().await;
    let first = report(&mut rig, reading(95.0, HOUR, None)).await;
    rig.restart().await;
    let follow_up = rig.submit_task(Task { continues: Some(first), ..Task::new("x") }).await;
    let other_lane = rig.submit("b", "x").await;
    for job in [rig.wait(follow_up).await, rig.wait(other_lane).await] {
        assert_eq!((job.status, job.attempts, &job.needs[..]), (Status::Held, 0, &[Consent::Quota][..]));
        assert!(job.note.unwrap().contains("5h 95%"));
    }
    rig.call(Approve { job: other_lane, consents: Vec::new() }).await.unwrap();
    assert_eq!(rig.turn().await.turn.job, other_lane);
    assert_eq!(rig.job(follow_up).status, Status::Held);
}

#[tokio::test]
async fn a_retry_goes_through_the_gate_too() {
    let mut rig = Rig::new().await;
    let id = rig.submit("a", "x").await;
    let turn = rig.turn().await.work_in("t");
    turn.emit(reading(95.0, HOUR, None));
    turn.fail(FailureKind::Server);
    assert_eq!((rig.wait(id).await.status, rig.job(id).attempts), (Status::Held, 1));
}

#[tokio::test]
async fn a_turn_that_spills_into_credits_is_stopped_and_needs_a_yes_of_its_own() {
    let mut rig = Rig::new().await;
    report(&mut rig, reading(50.0, HOUR, Some(10.0))).await;
    let id = rig.submit("a", "x").await;
    let turn = rig.turn().await.work_in("t");
    turn.emit(reading(100.0, HOUR, Some(9.5)));
    let job = rig.wait(id).await;
    assert_eq!((job.needs, job.credits_spent), (vec![Consent::Quota, Consent::Credits], Some(0.5)));

    assert_eq!(rig.call(Approve { job: id, consents: Vec::new() }).await.unwrap().needs, [Consent::Credits]);
    assert!(
        rig.call(Approve { job: id, consents: Vec::new() })
            .await
            .unwrap_err()
            .to_string()
            .contains("--credits")
    );
    rig.call(Approve { job: id, consents: vec![Consent::Credits] }).await.unwrap();
    let turn = rig.turn().await;
    assert_eq!(turn.turn.thread.as_deref(), Some("t"));
    turn.emit(reading(100.0, HOUR, Some(8.0)));
    turn.answer("done");
    let job = rig.wait(id).await;
    assert_eq!((job.status, job.credits_spent), (Status::Completed, Some(2.0)));
}

#[tokio::test]
async fn a_spent_plan_waits_across_a_restart_and_resumes_in_its_thread() {
    let mut rig = Rig::new().await;
    let (id, behind) = (rig.submit("a", "x").await, rig.submit("a", "x").await);
    let reset = now() + Duration::from_millis(700);
    rig.turn()
        .await
        .work_in("t")
        .end(Failure { retry_at: Some(reset), ..Failure::new(FailureKind::Quota, "spent") }.into());
    rig.until(id, |job| job.resumes_at == Some(reset)).await;
    rig.restart().await;

    let turn = rig.turn().await.turn;
    assert!(now() >= reset);
    assert_eq!((turn.job, turn.thread.as_deref(), rig.job(behind).status), (id, Some("t"), Status::Queued));
}

#[tokio::test]
async fn a_held_job_starts_when_its_window_resets_or_the_gate_is_switched_off() {
    let mut rig = Rig::new().await;
    report(&mut rig, reading(95.0, Duration::from_millis(300), None)).await;
    report(&mut rig, reading(95.0, HOUR, None)).await;

    let id = rig.submit("a", "x").await;
    assert_eq!(rig.wait(id).await.status, Status::Held);
    rig.configure(json!({ "quota": { "enabled": false } }));
    rig.supervisor.resume_jobs(&rig.origin.env).await;
    assert_eq!(rig.turn().await.turn.job, id);
}

#[tokio::test]
async fn a_waiting_job_goes_on_when_a_person_says_so_or_the_plan_is_seen_to_be_back() {
    let mut rig = Rig::new().await;
    report(&mut rig, reading(100.0, HOUR, None)).await;
    let (urged, other) = (rig.submit("a", "x").await, rig.submit("b", "x").await);
    assert_eq!([rig.job(urged).status, rig.job(other).status], [Status::Waiting; 2]);

    rig.call(Approve { job: urged, consents: Vec::new() }).await.unwrap();
    let turn = rig.turn().await;
    turn.emit(reading(5.0, HOUR, None));
    turn.answer("done");
    rig.wait(urged).await;
    rig.submit("b", "wakes the lane").await;
    assert_eq!(rig.turn().await.turn.job, other);
}

#[tokio::test]
async fn a_follow_up_does_not_overtake_its_held_parent_and_the_daemon_stays_for_the_reset() {
    let mut rig = Rig::new().await;
    report(&mut rig, reading(95.0, HOUR, None)).await;
    let parent = rig.submit("a", "x").await;
    let follow_up = rig.submit_task(Task { continues: Some(parent), ..Task::new("x") }).await;
    let job = rig.call(Approve { job: follow_up, consents: vec![Consent::Quota] }).await.unwrap();
    assert_eq!((job.status, job.attempts, rig.supervisor.is_busy()), (Status::Queued, 0, Ok(true)));

    rig.call(Approve { job: parent, consents: Vec::new() }).await.unwrap();
    for id in [parent, follow_up] {
        let turn = rig.turn().await;
        assert_eq!(turn.turn.job, id);
        turn.answer("done");
    }
}

#[tokio::test]
async fn a_reading_from_a_clock_that_was_fast_hides_no_later_one() {
    let mut rig = Rig::new().await;
    let Event::Quota { reading: low } = reading(10.0, HOUR * 2, None) else { unreachable!() };
    report(&mut rig, Event::Quota { reading: QuotaReading { at: now() + HOUR, ..low } }).await;
    rig.restart().await;
    report(&mut rig, reading(95.0, HOUR, None)).await;
    let id = rig.submit("a", "x").await;
    assert_eq!((rig.wait(id).await.status, rig.job(id).attempts), (Status::Held, 0));
}

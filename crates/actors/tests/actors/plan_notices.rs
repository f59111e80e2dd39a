//! What a person is told of a plan.

use laneway_core::{
    FailureKind, Job, JobId,
    api::{Approve, Cancel},
    model::{PersonNoticeKind, PlanCounts, Task},
    records::Records,
};
use serde_json::json;

use crate::{
    notify::{assert_no_more, notifying},
    quota::{HOUR, reading},
    rig::Rig,
};

/// Stores a job for each of `tasks` as a part of one plan, named after its text, and only then lets them start.
async fn start_plan(rig: &mut Rig, tasks: impl IntoIterator<Item = Task>) {
    rig.restart_without_host().await;
    let mut jobs = Vec::new();
    for task in tasks {
        jobs.push((task.text.clone(), rig.submit_task(task).await));
    }
    rig.supervisor.stop().await;
    let records = Records::new(rig.store.clone());
    let mut batch = records.batch();
    for (name, id) in jobs {
        let mut job = json!(records.job(id).unwrap());
        job["planTask"] = json!({ "id": "p", "file": "/my work/night.md", "name": name });
        batch.put_job(None, &serde_json::from_value::<Job>(job).unwrap());
    }
    batch.commit().await.unwrap();
    rig.restart().await;
}

fn task(lane: &str, name: &str, after: &[u64]) -> Task {
    Task { lane: Some(lane.into()), after: after.iter().copied().map(JobId).collect(), ..Task::new(name) }
}

#[tokio::test]
async fn a_plan_whose_lanes_end_together_gives_one_notice() {
    let mut rig = notifying(Rig::new().await);
    start_plan(&mut rig, [task("a", "one", &[]), task("a", "two", &[1]), task("b", "three", &[1])]).await;
    rig.turn().await.answer("done");
    for turn in [rig.turn().await, rig.turn().await] {
        turn.answer("done");
    }
    let notice = rig.person.take().await;
    assert_eq!((notice.kind, notice.job, &*notice.status), (PersonNoticeKind::PlanEnded, None, "completed"));
    assert_eq!(notice.summary, "The plan night.md has ended: 3 of 3 succeeded");
    assert_eq!(notice.text, "Succeeded: one (ext-1), two (ext-2), three (ext-3)");
    assert_no_more(&rig).await;
}

#[tokio::test]
async fn the_dependants_of_a_failed_job_get_no_notice_and_a_follow_up_ends_the_plan_again() {
    let mut rig = notifying(Rig::new().await);
    let dependants = (1..40).map(|n| task(["a", "b"][n % 2], &format!("t{n}"), &[n as u64]));
    start_plan(&mut rig, [task("a", "parser", &[])].into_iter().chain(dependants)).await;
    rig.turn().await.fail(FailureKind::Error);
    let notice = rig.person.take().await;
    assert_eq!(notice.summary, "The plan night.md has ended: 0 of 40 succeeded, 1 failed, 39 behind another");
    assert_eq!((&*notice.status, &*notice.command), ("failed", "laneway plan '/my work/night.md'"));
    assert_eq!(json!(notice.failed), json!([{ "job": "ext-1", "task": "parser", "outcome": "failed" }]));

    // The plan has ended already, so the end of one more of its jobs is no news.
    rig.call(Cancel { job: JobId(40) }).await.unwrap();
    rig.submit_task(Task { continues: Some(JobId(1)), ..Task::new("again") }).await;
    let follow_up = rig.turn().await;
    rig.until(JobId(39), |job| !job.needs_person).await;
    follow_up.answer("done");
    for _ in 0..38 {
        rig.turn().await.answer("done");
    }
    let counts = PlanCounts { tasks: 40, succeeded: 39, failed: 1, needs_person: 0, behind: 0 };
    assert_eq!(rig.person.take().await.counts, Some(counts));
    assert_no_more(&rig).await;
}

#[tokio::test]
async fn a_need_that_stops_a_plans_jobs_one_by_one_is_told_of_five_times() {
    let mut rig = Rig::new().await;
    let lanes: Vec<_> = (0..8).map(|n| json!({ "id": format!("l{n}"), "worker": "puppet" })).collect();
    rig.configure(json!({ "notify": { "command": "unused" }, "lanes": lanes }));
    let dependants = (0..8).map(|n| task(&format!("l{n}"), &format!("t{n}"), &[1]));
    start_plan(&mut rig, [task("l0", "first", &[])].into_iter().chain(dependants)).await;
    let turn = rig.turn().await;
    turn.emit(reading(95.0, HOUR, None));
    turn.answer("done");
    for place in 1..=5 {
        let notice = rig.person.take().await;
        assert_eq!((&*notice.status, notice.plan.as_deref()), ("held", Some("/my work/night.md")));
        assert_eq!(notice.text.starts_with("Other jobs of this plan"), place == 5, "{notice:?}");
    }
    let notice = rig.person.take().await;
    assert_eq!(notice.summary, "The plan night.md has ended: 1 of 9 succeeded, 8 waiting for you");
    assert_eq!((&*notice.status, &*notice.command), ("blocked", "laneway approve ext-2"));

    rig.call(Approve { job: JobId(2), consents: Vec::new() }).await.unwrap();
    rig.turn().await.answer("done");
    assert_eq!(rig.person.take().await.command, "laneway approve ext-3");
}

#[tokio::test(start_paused = true)]
async fn a_stalled_plan_ends_once_however_often_its_product_is_tried() {
    let mut rig = notifying(Rig::on_runtime_clock().await);
    start_plan(&mut rig, [task("a", "one", &[]), task("a", "two", &[])]).await;
    rig.turn().await.fail(FailureKind::NeedsLogin);
    assert_eq!(rig.person.take().await.summary, "ext-2 in lane a is stalled: two");
    let summary = "The plan night.md has ended: 0 of 2 succeeded, 1 failed, 1 waiting for you";
    assert_eq!(rig.person.take().await.summary, summary);
    for _ in 0..6 {
        rig.turn_within(HOUR).await.unwrap().fail(FailureKind::NeedsLogin);
    }
    assert!(rig.turn_within(HOUR).await.is_none());
    assert_eq!(rig.supervisor.should_keep_awake(), Ok(false));
    assert_no_more(&rig).await;
}

#[tokio::test]
async fn a_held_review_has_the_notice_and_its_author_has_none() {
    let mut rig = notifying(Rig::new().await);
    start_plan(&mut rig, [Task { review: Some("b".into()), ..task("a", "one", &[]) }]).await;
    let turn = rig.turn().await;
    turn.emit(reading(95.0, HOUR, None));
    turn.answer("done");
    let notice = rig.person.take().await;
    assert_eq!((notice.job, notice.plan.as_deref()), (Some(JobId(2)), Some("/my work/night.md")));
    assert_eq!(rig.person.take().await.text, "Waiting for you: one (ext-1)");

    rig.call(Approve { job: JobId(2), consents: Vec::new() }).await.unwrap();
    let review = rig.turn().await;
    rig.until(JobId(1), |job| !job.needs_person).await;
    review.answer("VERDICT: approve");
    assert_eq!(rig.person.take().await.summary, "The plan night.md has ended: 1 of 1 succeeded");
}

//! Notices and questions, between an inbox and its host.

use std::time::Duration;

use laneway_core::{
    Authority, Failure, FailureKind, JobId, Status,
    api::Submit,
    model::{Consent, Task},
};
use serde_json::json;

use crate::{
    host::{Session, origin},
    quota::{HOUR, reading, report},
    rig::{Fault, Rig, now, soon},
};

async fn delegate(rig: &Rig, task: Task) -> JobId {
    rig.supervisor.call(&origin(rig, "s", Authority::Workspace), Submit(task)).await.unwrap().id
}

async fn finish_one(rig: &mut Rig) -> JobId {
    let id = delegate(rig, Task::new("x")).await;
    rig.turn().await.answer("the answer");
    rig.wait(id).await.id
}

#[tokio::test]
async fn notices_wait_for_a_host_across_a_restart_and_come_in_order() {
    let mut rig = Rig::new().await;
    let ids = [finish_one(&mut rig).await, finish_one(&mut rig).await];
    rig.restart().await;
    let mut session = Session::attach(&rig).await;
    for id in ids {
        let notice = session.take().await;
        assert_eq!(notice.job, Some((id, Status::Completed)));
        assert!(notice.text.contains("the answer"));
    }
    let later = finish_one(&mut rig).await;
    assert_eq!(session.take().await.job.unwrap().0, later);
}

#[tokio::test]
async fn a_server_that_asks_for_a_long_wait_is_news_and_a_short_pause_is_not() {
    let mut rig = Rig::new().await;
    let mut session = Session::attach(&rig).await;
    let id = delegate(&rig, Task::new("x")).await;
    for wait in [HOUR / 100_000, HOUR] {
        let retry_at = Some(now() + wait);
        rig.turn().await.end(Failure { retry_at, ..Failure::new(FailureKind::RateLimit, "later") }.into());
    }
    let notice = session.take().await;
    assert_eq!((notice.job, rig.job(id).attempts), (Some((id, Status::Waiting)), 2));
    assert!(
        notice.text.contains("goes on by itself in 59m") || notice.text.contains("in 1h"),
        "{}",
        notice.text
    );
}

#[tokio::test]
async fn a_notice_that_was_not_acknowledged_goes_to_the_next_host_under_the_same_id() {
    let mut rig = Rig::new().await;
    let mut first = Session::attach(&rig).await;
    finish_one(&mut rig).await;
    let (offered, _never_acknowledged) = soon(first.notices.recv()).await.unwrap();
    rig.supervisor.detach_host("s", &first.host).await.unwrap();
    assert_eq!(Session::attach(&rig).await.take().await.id, offered.id);
}

#[tokio::test]
async fn an_inbox_that_panics_goes_on_with_the_next_notice() {
    let mut rig = Rig::new().await;
    let ids = [finish_one(&mut rig).await, finish_one(&mut rig).await];
    rig.store.inject("inbox/", Fault::PanicAfter, 1);
    let mut session = Session::attach(&rig).await;
    assert_eq!([session.take().await.job.unwrap().0, session.take().await.job.unwrap().0], ids);
    assert!(rig.store.is_spent());
}

#[tokio::test]
async fn no_notice_is_made_when_the_config_wants_none() {
    let mut rig = Rig::new().await;
    rig.configure(json!({ "notifyOnCompletion": false }));
    finish_one(&mut rig).await;
    rig.configure(json!({}));
    let announced = finish_one(&mut rig).await;
    assert_eq!(Session::attach(&rig).await.take().await.job.unwrap().0, announced);
}

#[tokio::test]
async fn a_person_is_asked_about_each_need_in_turn() {
    let mut rig = Rig::new().await;
    report(&mut rig, reading(100.0, Duration::from_hours(1), Some(7.0))).await;
    let mut session = Session::attach(&rig).await;
    let id = delegate(&rig, Task { cwd: Some(rig.home.run()), ..Task::new("x") }).await;

    assert_eq!(session.take().await.job.unwrap().1, Status::Held);
    assert_eq!(session.answer(true).await.consent, Consent::Directory);
    assert!(session.take().await.text.contains("7 credits left"));
    assert_eq!(session.answer(true).await.consent, Consent::Quota);
    assert_eq!(session.answer(false).await.consent, Consent::Credits);
    assert_eq!((session.take().await.job.unwrap().1, rig.job(id).attempts), (Status::Canceled, 0));
}

#[tokio::test]
async fn a_new_host_is_asked_once_about_each_held_job() {
    let mut rig = Rig::new().await;
    let outside = |rig: &Rig| Task { cwd: Some(rig.home.run()), ..Task::new("x") };
    let mut first = Session::attach(&rig).await;
    let announced = delegate(&rig, outside(&rig)).await;
    first.take().await;
    soon(first.questions.recv()).await.unwrap();
    rig.restart().await;
    let unannounced = delegate(&rig, outside(&rig)).await;

    let mut second = Session::attach(&rig).await;
    assert_eq!(second.take().await.job, Some((unannounced, Status::Held)));
    rig.supervisor.attach_host("s", second.host.clone()).await.unwrap();
    let mut asked = [second.answer(false).await.job, second.answer(false).await.job];
    asked.sort_unstable();
    assert_eq!(asked, [announced, unannounced]);
    for _ in asked {
        assert_eq!(second.take().await.job.unwrap().1, Status::Canceled);
    }
    assert!(second.questions.is_empty());
}

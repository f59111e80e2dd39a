//! What follows when a worker, the machine or a product fails.

use laneway_core::{
    FailureKind, Status,
    api::Submit,
    model::{Task, Vars},
};
use serde_json::json;

use crate::rig::Rig;

#[tokio::test]
async fn a_dead_workers_thread_is_resumed_twice_and_never_sent_the_task_again() {
    let mut rig = Rig::new().await;
    let id = rig.submit("a", "send the invoices").await;
    rig.turn().await.work_in("t").fail(FailureKind::Interrupted);
    for _ in 0..2 {
        let resumed = rig.turn().await;
        let (thread, prompt) = (resumed.turn.thread.as_deref(), &resumed.turn.prompt);
        assert!(
            thread == Some("t") && prompt.contains("interrupted") && !prompt.contains("invoices"),
            "{prompt}"
        );
        resumed.fail(FailureKind::Interrupted);
    }
    let job = rig.wait(id).await;
    assert_eq!((job.status, job.attempts), (Status::Retryable, 3));
    assert!(std::fs::read_to_string(job.packet_path).unwrap().contains("send the invoices"));
}

#[tokio::test]
async fn work_with_no_thread_to_resume_is_never_run_again() {
    let mut rig = Rig::new().await;
    let threadless = rig.submit("a", "x").await;
    let turn = rig.turn().await;
    turn.emit(laneway_core::Event::Text { text: "half".into() });
    turn.fail(FailureKind::Interrupted);
    let job = rig.wait(threadless).await;
    assert_eq!((job.status, job.attempts, job.result_text.as_deref()), (Status::Retryable, 1, Some("half")));

    let forgotten = rig.submit("a", "x").await;
    rig.turn().await.work_in("t").fail(FailureKind::Interrupted);
    rig.turn().await.fail(FailureKind::ThreadLost);
    assert_eq!((rig.wait(forgotten).await.status, rig.job(forgotten).attempts), (Status::Retryable, 2));
}

#[tokio::test]
async fn after_the_machine_dies_the_running_job_is_resumed_and_the_queue_follows() {
    let mut rig = Rig::new().await;
    let (running, queued) = (rig.submit("a", "x").await, rig.submit("a", "x").await);
    let _turn = rig.turn().await.work_in("t");
    rig.until(running, |job| job.session_id.is_some()).await;
    rig.restart().await;
    for id in [running, queued] {
        let next = rig.turn().await;
        assert_eq!((next.turn.job, next.turn.thread.as_deref()), (id, Some("t")));
        next.answer("done");
        assert_eq!(rig.wait(id).await.status, Status::Completed);
    }
}

#[tokio::test]
async fn an_outage_is_retried_three_times_and_a_bad_flag_never() {
    let mut rig = Rig::new().await;
    for (kind, attempts, status) in
        [(FailureKind::Server, 4, Status::Retryable), (FailureKind::Config, 1, Status::Failed)]
    {
        let id = rig.submit("a", "x").await;
        for _ in 0..attempts {
            rig.turn().await.fail(kind);
        }
        let job = rig.wait(id).await;
        assert_eq!((job.status, job.attempts, job.failure_kind), (status, attempts, Some(kind)));
    }
}

#[tokio::test]
async fn a_login_failure_blocks_one_job_and_keeps_the_rest_of_the_product_queued() {
    let mut rig = Rig::new().await;
    let (first, behind) = (rig.submit("a", "x").await, rig.submit("a", "x").await);
    rig.turn().await.fail(FailureKind::NeedsLogin);
    assert_eq!(rig.wait(first).await.status, Status::Blocked);
    let kept = rig.job(behind);
    assert_eq!(
        (kept.status, kept.attempts, kept.failure_kind),
        (Status::Queued, 0, Some(FailureKind::NeedsLogin))
    );

    // Someone who waits for an answer is told, and leaves nothing behind that would run unwatched.
    let watched = rig.submit_task(Task { foreground: true, ..Task::new("x") }).await;
    rig.turn().await.fail(FailureKind::NeedsLogin);
    assert_eq!((rig.wait(watched).await.status, rig.job(behind).status), (Status::Blocked, Status::Queued));

    // Once signed in, work in any lane of the product gets the queue going.
    let other_lane =
        rig.submit_task(Task { lane: Some("b".into()), foreground: true, ..Task::new("x") }).await;
    rig.turn().await.answer("done");
    rig.turn().await.answer("done");
    assert_eq!([rig.wait(other_lane).await.status, rig.wait(behind).await.status], [Status::Completed; 2]);
}

#[tokio::test]
async fn a_secret_that_a_restart_lost_blocks_its_job_until_a_host_has_the_same_value() {
    let mut rig = Rig::new().await;
    rig.configure(json!({ "workers": { "puppet": { "passEnv": ["MY_TOKEN"] } } }));
    let id = rig.submit("a", "x").await;
    let _turn = rig.turn().await.work_in("t");
    rig.until(id, |job| job.session_id.is_some()).await;
    rig.restart().await;

    let job = rig.wait(id).await;
    assert_eq!((job.status, job.ended), (Status::Blocked, false));
    assert!(job.last_error.unwrap().contains("MY_TOKEN"));
    rig.supervisor.resume_jobs(&Vars::from_iter([("MY_TOKEN", "another project's")])).await;
    assert_eq!(rig.job(id).status, Status::Blocked);

    let own = rig.origin.env.get("MY_TOKEN").unwrap().to_owned();
    rig.supervisor.resume_jobs(&Vars::from_iter([("MY_TOKEN", own.as_str()), ("PLAIN", "2")])).await;
    let env = rig.turn().await.launch.env;
    assert_eq!((env.get("MY_TOKEN"), env.get("PLAIN")), (Some(own.as_str()), Some("1")));
}

#[tokio::test]
async fn accepted_jobs_go_on_while_the_config_is_broken() {
    let mut rig = Rig::new().await;
    let ids = [rig.submit("a", "x").await, rig.submit("a", "x").await];
    rig.configure(json!({ "lanez": [] }));
    assert!(rig.call(Submit(Task::new("x"))).await.unwrap_err().is_usage());
    rig.turn().await.answer("done");
    rig.turn().await.answer("done");
    assert_eq!(rig.wait(ids[1]).await.status, Status::Completed);
}

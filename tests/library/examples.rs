//! What the examples and the manual's programs do.

use laneway::{Cursor, Event, JobOutcome, Runtime, Task};

use crate::{
    rig::{Scripted, builder, scripted, soon},
    sandbox::Sandbox,
};

#[expect(dead_code, reason = "its `main` only prints")]
#[path = "../../examples/children.rs"]
mod children;

#[tokio::test]
async fn the_parent_gets_both_answers() {
    let answers = soon(children::lead()).await;
    assert_eq!(answers, ["done by the small model, for any version", "done by the large model, for v1"]);
}

#[tokio::test]
async fn a_job_is_followed_with_a_cursor() {
    let sandbox = Sandbox::new();
    let runtime = soon(builder(&sandbox).open()).await;
    let job = soon(runtime.submit(Task::new("$ answer=hello"))).await;
    let (mut cursor, mut last) = (Cursor::default(), None);
    while let [.., entry] = &soon(runtime.follow(job.id, &mut cursor)).await[..] {
        last = Some(entry.event.clone());
    }
    assert!(matches!(last, Some(Event::End(_))));
    assert_eq!(soon(runtime.wait(job.id)).await.result_text.as_deref(), Some("hello"));
    runtime.shutdown().await;
}

#[tokio::test]
async fn a_driver_gets_a_lane_whose_thread_outlasts_the_runtime() {
    let sandbox = Sandbox::empty();
    sandbox.write("home/config.json", r#"{ "workspaceRoot": "workers" }"#);
    for expected in ["counter 1", "counter 2"] {
        let runtime = soon(builder(&sandbox).driver("counter", Scripted("counter")).open()).await;
        let job = soon(runtime.run(Task { lane: Some("counter".into()), ..Task::new("Count this.") })).await;
        assert_eq!(job.result_text.as_deref(), Some(expected));
        runtime.shutdown().await;
    }
}

#[tokio::test]
async fn a_follow_up_stays_in_its_lane() {
    let sandbox = Sandbox::empty();
    let runtime: Runtime = soon(scripted(&sandbox).open()).await;
    let job =
        soon(runtime.run(Task { lane: Some("small".into()), ..Task::new("Fix the flaky test.") })).await;
    let next = soon(runtime.run(Task { continues: Some(job.id), ..Task::new("Explain the cause.") })).await;
    assert!(matches!(next.outcome(), JobOutcome::Answered { answer, .. } if answer == "small 2"));
    assert!(runtime.run(Task::new("Move.").continues(job.id).lane("big")).await.unwrap_err().is_usage());
    runtime.shutdown().await;
}

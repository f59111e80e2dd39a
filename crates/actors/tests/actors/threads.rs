//! Which thread a job works in, and what a thread that has forgotten is told.

use laneway_core::{
    Event, FailureKind, Status,
    api::Cancel,
    model::{ModelOptions, Task},
};

use crate::rig::Rig;

fn task() -> Task {
    Task::new("the task")
}

#[tokio::test]
async fn a_lane_keeps_one_thread_for_each_directory_and_model_across_restarts() {
    let mut rig = Rig::new().await;
    let elsewhere = Task { cwd: Some("logs".into()), ..task() };
    let other_model =
        Task { tuning: ModelOptions { model: Some("big".into()), ..ModelOptions::default() }, ..task() };
    let cases = [(task(), "own"), (elsewhere, "elsewhere"), (other_model, "big")];
    for (task, thread) in cases.clone() {
        assert_eq!(rig.complete(task, thread).await.0.thread, None);
    }
    rig.restart().await;
    for (task, thread) in cases {
        assert_eq!(rig.complete(task, thread).await.0.thread.as_deref(), Some(thread));
    }
}

#[tokio::test]
async fn a_new_session_replaces_the_lanes_thread_and_a_follow_up_still_finds_the_old_one() {
    let mut rig = Rig::new().await;
    let (_, old) = rig.complete(task(), "old").await;
    assert_eq!(rig.complete(Task { new_session: true, ..task() }, "new").await.0.thread, None);
    assert_eq!(
        rig.complete(Task { continues: Some(old.id), ..task() }, "old").await.0.thread.as_deref(),
        Some("old")
    );
    assert_eq!(rig.complete(task(), "new").await.0.thread.as_deref(), Some("new"));
}

#[tokio::test]
async fn a_follow_up_has_its_parents_settings() {
    let mut rig = Rig::new().await;
    let tuning = ModelOptions { model: Some("big".into()), effort: Some("high".into()), speed: None };
    let (first, parent) = rig.complete(Task { tuning, cwd: Some("logs".into()), ..task() }, "t").await;
    let (second, _) = rig.complete(Task { continues: Some(parent.id), ..task() }, "t").await;
    assert_eq!((second.tuning, second.cwd), (first.tuning, first.cwd));
}

#[tokio::test]
async fn a_follow_up_to_a_job_that_never_ran_carries_its_packet() {
    let mut rig = Rig::new().await;
    rig.submit("a", "first").await;
    let running = rig.turn().await;
    let never_ran = rig.submit("a", "paint the fence").await;
    rig.call(Cancel { job: never_ran }).await.unwrap();
    running.answer("done");
    let (turn, _) = rig.complete(Task { continues: Some(never_ran), ..Task::new("go on") }, "t").await;
    assert!(turn.prompt.contains("paint the fence"), "{}", turn.prompt);
}

#[tokio::test]
async fn a_lost_thread_is_replaced_and_rebriefed() {
    let mut rig = Rig::new().await;
    rig.complete(Task::new("remember the kiwi"), "gone").await;
    let id = rig.submit("a", "what fruit?").await;
    rig.turn().await.fail(FailureKind::ThreadLost);

    let retry = rig.turn().await;
    assert_eq!(retry.turn.thread, None);
    for expected in ["what fruit?", "## Re-brief", "remember the kiwi", "answer of ext-1"] {
        assert!(retry.turn.prompt.contains(expected), "{expected} in {}", retry.turn.prompt);
    }
    retry.work_in("fresh").answer("kiwi");
    let job = rig.wait(id).await;
    assert_eq!(
        (job.status, job.rebriefed, job.session_id.as_deref()),
        (Status::Completed, true, Some("fresh"))
    );

    let (next, job) = rig.complete(task(), "fresh").await;
    assert_eq!((next.thread.as_deref(), job.rebriefed), (Some("fresh"), false));
}

#[tokio::test]
async fn the_prompt_after_a_compaction_is_rebriefed_once() {
    let mut rig = Rig::new().await;
    rig.submit("a", "remember the kiwi").await;
    let turn = rig.turn().await.work_in("t");
    turn.emit(Event::Compacted);
    turn.answer("noted");
    let (turn, job) = rig.complete(task(), "t").await;
    assert!(job.rebriefed && turn.prompt.contains("remember the kiwi"), "{}", turn.prompt);
    assert!(!rig.complete(task(), "t").await.1.rebriefed);
}

#[tokio::test]
async fn a_locked_thread_is_waited_for_and_kept() {
    let mut rig = Rig::new().await;
    rig.complete(task(), "t").await;
    rig.submit("a", "x").await;
    rig.turn().await.fail(FailureKind::ThreadLocked);
    assert_eq!(rig.turn().await.turn.thread.as_deref(), Some("t"));
}

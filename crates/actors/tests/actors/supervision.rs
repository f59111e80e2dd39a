//! Actors that fail.

use laneway_core::{
    Authority, Error, ErrorKind, Status, StoreError,
    api::{Cancel, ListJobs, ListLanes, ReadLog, Submit, SubmitEach},
    model::Task,
    ports::Cursor,
    rules::restart,
    view::{Filter, LaneState},
};

use serde_json::json;

use crate::{
    family::Family,
    rig::{Fault, Rig, soon},
};

#[tokio::test]
async fn a_lane_that_panics_with_ten_jobs_queued_loses_none_and_others_do_not_notice() {
    for fault in [Fault::PanicBefore, Fault::PanicAfter] {
        let mut rig = Rig::new().await;
        let bystander = rig.submit("b", "x").await;
        let mut bystanders_turn = rig.turn().await;
        let mut ids = Vec::new();
        for _ in 0..11 {
            ids.push(rig.submit("a", "x").await);
        }

        // The panic comes as the first job's result is committed, with ten behind it.
        rig.store.inject("live/a/", fault, 1);
        for id in &ids {
            let turn = rig.turn().await;
            assert_eq!(turn.turn.job, *id);
            turn.answer(&format!("answer of {id}"));
        }
        for id in ids {
            let job = rig.wait(id).await;
            assert_eq!((job.result_text, job.attempts), (Some(format!("answer of {id}")), 1));
        }
        assert!(rig.store.is_spent() && bystanders_turn.controls.try_recv().is_err());
        bystanders_turn.answer("done");
        assert_eq!((rig.wait(bystander).await.status, rig.job(bystander).attempts), (Status::Completed, 1));
    }
}

#[tokio::test]
async fn a_submission_that_its_lane_dies_on_makes_one_job() {
    for fault in [Fault::PanicBefore, Fault::PanicAfter] {
        let mut rig = Rig::new().await;
        rig.store.inject("live/a/", fault, 1);
        let id = rig.submit("a", "x").await;
        rig.turn().await.answer("done");
        assert_eq!(
            (rig.wait(id).await.attempts, rig.query(ListJobs(Filter::default())).unwrap().len()),
            (1, 1)
        );
    }
}

#[tokio::test]
async fn a_cancellation_that_was_committed_is_carried_out_by_the_next_actor() {
    let mut rig = Rig::new().await;
    let id = rig.submit("a", "x").await;
    let _turn = rig.turn().await;
    rig.store.inject("job/", Fault::PanicAfter, 1);
    rig.call(Cancel { job: id }).await.unwrap();
    assert_eq!(rig.wait(id).await.status, Status::Canceled);
}

#[tokio::test]
async fn a_lane_that_keeps_panicking_is_degraded_and_the_rest_go_on() {
    let mut rig = Rig::new().await;
    rig.store.inject("live/a/", Fault::PanicBefore, restart::MAX_CRASHES + 1);
    let refused = soon(rig.call(Submit(Task::new("x")))).await.unwrap_err();
    assert!(
        matches!(&refused, Error::Degraded { reason, .. } if reason.contains("scripted panic")),
        "{refused}"
    );

    let states: Vec<_> = rig.call(ListLanes {}).await.unwrap().iter().map(|lane| lane.state).collect();
    assert_eq!(states, [LaneState::Degraded, LaneState::Unused, LaneState::Unused]);
    let id = rig.submit("b", "x").await;
    rig.turn().await.answer("done");
    assert_eq!(rig.wait(id).await.status, Status::Completed);
}

#[tokio::test]
async fn groups_whose_commits_keep_panicking_keep_no_child_from_ending() {
    let mut family = Family::new(json!({})).await;
    let child = family.spawn(1).await.job.id;
    family.rig.store.inject("live/a/", Fault::PanicBefore, restart::MAX_CRASHES + 1);
    while !family.rig.store.is_spent() {
        let task = Task { authority: Some(Authority::ReadOnly), ..Task::new("x") };
        let group = SubmitEach { task, lanes: vec!["a".into(), "b".into()] };
        assert_eq!(soon(family.rig.call(group)).await.unwrap_err().kind(), ErrorKind::Unavailable);
    }
    family.session.run().await.answer("done");
    assert_eq!(family.rig.wait(child).await.status, Status::Completed);
}

#[tokio::test]
async fn whoever_follows_a_log_is_told_that_its_lane_is_degraded() {
    let mut rig = Rig::new().await;
    let id = rig.submit("a", "x").await;
    let turn = rig.turn().await;
    rig.store.inject("job/", Fault::PanicBefore, restart::MAX_CRASHES + 1);
    turn.answer("done");
    let mut cursor = Cursor::default();
    let error = loop {
        match soon(rig.call(ReadLog { job: id, cursor, follow: true })).await {
            Ok(page) => {
                assert!(!page.entries.is_empty());
                cursor = page.cursor;
            }
            Err(error) => break error,
        }
    };
    assert!(matches!(error, Error::Degraded { .. }), "{error}");
}

#[tokio::test]
async fn a_full_disk_refuses_new_work_degrades_nothing_and_delays_a_result_without_losing_it() {
    let mut rig = Rig::new().await;
    let id = rig.submit("a", "x").await;
    let turn = rig.turn().await;
    let refusals = 2 * restart::MAX_CRASHES;
    rig.store.inject("live/a/", Fault::Full, refusals + 1);
    for _ in 0..refusals {
        let refused = rig.call(Submit(Task::new("x"))).await.unwrap_err();
        assert!(matches!(refused, Error::Store(StoreError::Unavailable(_))), "{refused}");
    }
    turn.answer("done");
    assert_eq!((rig.wait(id).await.result_text.as_deref(), rig.store.is_spent()), (Some("done"), true));
    assert_eq!(rig.query(ListJobs(Filter::default())).unwrap().len(), 1);
}

//! A lane looks at what can start, commits, and only then waits. What changes in between must not be missed.

use futures_util::FutureExt;
use laneway_core::Status;
use serde_json::json;

use crate::{
    quota::{HOUR, reading, report},
    rig::{Rig, soon},
};

/// The commit of a job's submission has a key with this.
const JOB_COMMIT: &str = "live/";

#[tokio::test]
async fn a_job_that_is_being_stored_when_the_first_host_comes_starts() {
    let mut rig = Rig::new().await;
    rig.restart_without_host().await;
    let mut commit = rig.store.pause(JOB_COMMIT);
    let client_connected = async {
        commit.reached().await;
        soon(rig.supervisor.resume_jobs(&rig.origin.env)).await;
        drop(commit);
    };
    let (id, ()) = tokio::join!(rig.submit("a", "x"), client_connected);
    assert_eq!(rig.turn().await.turn.job, id);
}

#[tokio::test]
async fn every_lane_starts_even_if_the_first_host_leaves_at_once() {
    let mut rig = Rig::new().await;
    rig.restart_without_host().await;
    let ids = [rig.submit("a", "x").await, rig.submit("b", "x").await];
    assert_eq!(ids.map(|id| rig.job(id).status), [Status::Queued; 2]);
    assert!(rig.supervisor.resume_jobs(&rig.origin.env).now_or_never().is_none());
    let mut started = [rig.turn().await.turn.job, rig.turn().await.turn.job];
    started.sort_unstable();
    assert_eq!(started, ids);
}

#[tokio::test]
async fn a_job_that_is_being_held_when_the_gate_is_switched_off_starts() {
    let mut rig = Rig::new().await;
    report(&mut rig, reading(95.0, HOUR, None)).await;
    let mut commit = rig.store.pause(JOB_COMMIT);
    let switch_off = async {
        commit.reached().await;
        rig.configure(json!({ "quota": { "enabled": false } }));
        soon(rig.supervisor.resume_jobs(&rig.origin.env)).await;
        drop(commit);
    };
    let (id, ()) = tokio::join!(rig.submit("b", "x"), switch_off);
    assert_eq!(rig.turn().await.turn.job, id);
}

//! Lanes that a person holds.

use laneway_adapters::attach_locks::AttachLocks;
use laneway_core::{Error, JobId, Status, api::Attach};
use serde_json::json;

use crate::{family::Family, rig::Rig};

fn hold(rig: &Rig, lane: &str) -> Result<AttachLocks, Error> {
    AttachLocks::take(&rig.home, &lane.parse().unwrap(), JobId(1))
}

#[tokio::test]
async fn a_held_lane_finishes_its_attempt_and_starts_no_other_even_after_a_restart() {
    let mut rig = Rig::new().await;
    let ids = [rig.submit("a", "x").await, rig.submit("a", "y").await, rig.submit("a", "z").await];
    let turn = rig.turn().await;
    let held = hold(&rig, "a").unwrap();
    assert!(matches!(hold(&rig, "a"), Err(Error::Attached { .. })));
    turn.answer("done");
    assert_eq!(rig.wait(ids[0]).await.status, Status::Completed);

    rig.restart().await;
    let other = rig.submit("b", "x").await;
    assert_eq!(rig.turn().await.turn.job, other);
    for job in [rig.job(ids[1]), rig.job(ids[2])] {
        assert_eq!(job.status, Status::Queued);
        assert!(job.note.unwrap().contains("`laneway attach`"));
    }
    assert_eq!(rig.supervisor.is_busy(), Ok(true));

    drop(held);
    assert_eq!(rig.turn().await.turn.job, ids[1]);
    assert_eq!(rig.job(ids[2]).note, None);
}

#[tokio::test]
async fn a_held_lane_takes_no_worker_from_the_others() {
    let mut rig = Rig::new().await;
    rig.configure(json!({ "workers": { "puppet": { "maxConcurrent": 1 } } }));
    rig.submit("c", "x").await;
    let turn = rig.turn().await;
    rig.submit("a", "first in line").await;
    let second = rig.submit("b", "second in line").await;
    let _held = hold(&rig, "a").unwrap();
    turn.answer("done");
    assert_eq!(rig.turn().await.turn.job, second);
}

#[tokio::test]
async fn a_model_cannot_attach_and_nobody_can_to_a_subagent() {
    let family = Family::new(json!({})).await;
    let (rig, job) = (&family.rig, family.spawn(1).await.job.id);
    let refusal = async |origin| rig.supervisor.call(origin, Attach { job }).await.unwrap_err().to_string();
    assert!(refusal(&family.parent).await.contains("only a person"));
    assert!(refusal(&rig.origin).await.contains("a subagent of DSH"));
}

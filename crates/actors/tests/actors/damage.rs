//! Single records that cannot be read.

use laneway_core::{
    Error, JobId, Status, StoreError,
    api::{CheckStore, Export, GetDamage, GetStoredJob, ListJobs},
    ports::{Direction, Store},
    view::Filter,
};

use crate::rig::Rig;

/// Replaces the values of all keys that start with `prefix`.
async fn spoil(rig: &Rig, prefix: &str, value: Option<&[u8]>) {
    let found = rig.store.scan(prefix..&format!("{prefix}~"), Direction::Forward, usize::MAX).unwrap();
    assert!(!found.is_empty(), "{prefix}");
    rig.store.commit(found.into_iter().map(|(key, _)| (key, value.map(Vec::from))).collect()).await.unwrap();
}

const GARBAGE: Option<&[u8]> = Some(b"\x01\xc1");

#[tokio::test]
async fn damaged_jobs_are_named_and_keep_neither_the_home_nor_their_lane_from_starting() {
    let mut rig = Rig::new().await;
    rig.restart_without_host().await;
    let [first, intact, newest] =
        [rig.submit("a", "first").await, rig.submit("a", "intact").await, rig.submit("a", "newest").await];
    for id in [first, newest] {
        spoil(&rig, &format!("job/{:016}", id.0), GARBAGE).await;
    }
    rig.restart().await;

    rig.turn().await.answer("done");
    assert_eq!(rig.wait(intact).await.status, Status::Completed);
    let listed: Vec<_> = rig.query(ListJobs(Filter::default())).unwrap().iter().map(|job| job.id).collect();
    assert_eq!(listed, [intact]);
    let exported = rig.query(Export { after: None }).unwrap().lines;
    assert_eq!(exported.iter().filter(|line| line.starts_with("{\"job\"")).count(), 1);
    let named: Vec<_> = rig.query(GetDamage {}).unwrap().records.iter().map(|record| record.job).collect();
    assert_eq!(named, [Some(first), Some(newest)]);
    assert!(matches!(rig.query(GetStoredJob { job: first }), Err(Error::Store(StoreError::Damaged { .. }))));
    assert_eq!(rig.submit("b", "next").await, JobId(newest.0 + 1));
}

#[tokio::test]
async fn a_queued_job_that_lacks_its_packet_or_its_environment_fails_alone() {
    for (prefix, value) in [("text/", None), ("env/", None), ("env/", GARBAGE)] {
        let mut rig = Rig::new().await;
        rig.restart_without_host().await;
        let damaged = rig.submit("a", &"long ".repeat(1000)).await;
        spoil(&rig, prefix, value).await;
        rig.restart().await;

        let job = rig.wait(damaged).await;
        assert!(job.status == Status::Failed && job.last_error.unwrap().contains(prefix));
        let next = rig.submit("a", "next").await;
        rig.turn().await.answer("done");
        assert_eq!(rig.wait(next).await.status, Status::Completed);
    }
}

#[tokio::test]
async fn a_lane_goes_on_without_its_thread_its_totals_and_its_last_job() {
    let mut rig = Rig::new().await;
    let first = rig.submit("a", "first").await;
    rig.turn().await.work_in("thread").answer("done");
    rig.wait(first).await;
    for prefix in ["thread/", "tally/", "last/"] {
        spoil(&rig, prefix, GARBAGE).await;
    }
    rig.restart().await;

    let next = rig.submit("a", "next").await;
    rig.turn().await.work_in("another").answer("done");
    assert_eq!(rig.wait(next).await.status, Status::Completed);
    assert!(rig.call(CheckStore {}).await.unwrap().is_empty());
}

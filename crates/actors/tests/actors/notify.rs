//! Which notices a person gets, and what becomes of those that cannot be delivered.

use std::{collections::HashSet, time::Duration};

use async_trait::async_trait;
use laneway_core::{
    Authority, FailureKind, JobId,
    api::{Cancel, CancelAll, GetDeliveryFailures, Submit},
    model::{DeliveryError, NotifyTarget, PersonNotice, PersonNoticeKind, Task},
    ports::Notifier,
    records::Records,
};
use serde_json::json;
use tokio::{
    sync::{Mutex, mpsc, oneshot},
    time::Instant,
};

use crate::{
    host::origin,
    quota::{HOUR, reading, report},
    rig::{Fault, Rig, soon},
};

/// One try at a delivery, which succeeds or fails as the test answers.
type Delivery = (PersonNotice, oneshot::Sender<Result<(), DeliveryError>>);

/// The test's end of the `Notifier` port.
pub struct Person {
    sender: mpsc::UnboundedSender<Delivery>,
    deliveries: Mutex<mpsc::UnboundedReceiver<Delivery>>,
}

impl Person {
    pub fn new() -> Self {
        let (sender, deliveries) = mpsc::unbounded_channel();
        Self { sender, deliveries: deliveries.into() }
    }

    async fn next_try(&self) -> Delivery {
        self.deliveries.lock().await.recv().await.unwrap()
    }

    /// Accepts the next notice.
    pub async fn take(&self) -> PersonNotice {
        let (notice, answer) = soon(self.next_try()).await;
        answer.send(Ok(())).unwrap();
        notice
    }
}

#[async_trait]
impl Notifier for Person {
    async fn deliver(&self, _: &NotifyTarget, notice: &PersonNotice) -> Result<(), DeliveryError> {
        let (answer, outcome) = oneshot::channel();
        self.sender.send((notice.clone(), answer)).unwrap();
        outcome.await.unwrap()
    }
}

pub fn notifying(rig: Rig) -> Rig {
    rig.configure(json!({ "notify": { "command": "unused" }, "limits": { "retrySeconds": 5 } }));
    rig
}

/// Notices come in order, so there was no other before that of a job which ends now.
pub async fn assert_no_more(rig: &Rig) {
    let id = rig.submit_task(Task { lane: Some("c".into()), ..Task::new("the last") }).await;
    rig.call(Cancel { job: id }).await.unwrap();
    let notice = rig.person.take().await;
    assert_eq!(notice.job, Some(id), "{notice:?}");
}

/// Waits until no notice is left to be tried.
pub async fn wait_for_empty_outbox(rig: &Rig) {
    let (records, mut changes) = (Records::new(rig.store.clone()), rig.supervisor.changes());
    while records.next_outgoing().unwrap().is_some() {
        soon(changes.changed()).await.unwrap();
    }
}

#[tokio::test]
async fn only_the_end_of_a_persons_detached_job_is_news_and_only_with_notify_set() {
    let mut rig = Rig::new().await;
    rig.complete(Task::new("before notify is set"), "t").await;
    let mut rig = notifying(rig);
    rig.complete(Task { foreground: true, ..Task::new("waited for") }, "t").await;
    let session = origin(&rig, "s", Authority::Workspace);
    let owned = rig.supervisor.call(&session, Submit(Task::new("a session's"))).await.unwrap().id;
    rig.turn().await.answer("done");
    rig.wait(owned).await;

    let id = rig.submit("a", "Fix the\nparser").await;
    rig.turn().await.fail(FailureKind::Error);
    let notice = rig.person.take().await;
    assert_eq!((notice.kind, notice.job, &*notice.status), (PersonNoticeKind::JobEnded, Some(id), "failed"));
    assert_eq!(notice.summary, "ext-4 in lane a is failed: Fix the parser");
    assert_eq!(
        (&*notice.text, &*notice.command),
        ("Failure (error): scripted error", "laneway resume ext-4")
    );
}

#[tokio::test]
async fn a_held_job_is_told_of_once_whoever_owns_it_and_its_follow_up_is_not() {
    let mut rig = Rig::new().await;
    report(&mut rig, reading(95.0, HOUR, None)).await;
    let mut rig = notifying(rig);
    let session = origin(&rig, "s", Authority::Workspace);
    let held = rig.supervisor.call(&session, Submit(Task::new("x"))).await.unwrap().id;
    let notice = rig.person.take().await;
    assert_eq!(
        (notice.kind, notice.job, &*notice.status),
        (PersonNoticeKind::NeedsPerson, Some(held), "held")
    );
    assert_eq!(notice.command, "laneway approve ext-2");
    assert!(notice.text.contains("5h 95%"), "{notice:?}");

    rig.submit_task(Task { continues: Some(held), ..Task::new("x") }).await;
    wait_for_empty_outbox(&rig).await;
    assert_eq!(rig.supervisor.should_keep_awake(), Ok(true), "it starts once the plan has reset");
    rig.restart().await;
    assert_no_more(&rig).await;
}

#[tokio::test]
async fn a_lost_secret_is_told_of() {
    let mut rig = Rig::new().await;
    rig.configure(
        json!({ "notify": { "command": "unused" }, "workers": { "puppet": { "passEnv": ["MY_TOKEN"] } } }),
    );
    let id = rig.submit("a", "x").await;
    let _turn = rig.turn().await.work_in("t");
    rig.until(id, |job| job.session_id.is_some()).await;
    rig.restart().await;
    let notice = rig.person.take().await;
    assert_eq!((&*notice.summary, &*notice.status), ("ext-1 in lane a needs a secret: x", "blocked"));
    assert!(notice.text.contains("MY_TOKEN") && !notice.text.contains("a-secret-of"), "{notice:?}");
}

#[tokio::test(start_paused = true)]
async fn a_long_queue_that_stalls_gives_one_notice_however_often_it_is_tried() {
    let mut rig = notifying(Rig::on_runtime_clock().await);
    rig.submit_task(Task { lane: Some("a".into()), foreground: true, ..Task::new("x") }).await;
    for _ in 0..20 {
        rig.submit("a", "x").await;
    }
    rig.turn().await.fail(FailureKind::NeedsLogin);
    let notice = rig.person.take().await;
    assert_eq!(notice.summary, "ext-2 in lane a is stalled, like 19 more: x");
    assert_eq!(notice.others, Vec::from_iter((3..=21).map(JobId)));
    for _ in 0..6 {
        rig.turn_within(HOUR).await.unwrap().fail(FailureKind::NeedsLogin);
    }
    assert!(rig.turn_within(HOUR).await.is_none());

    rig.call(CancelAll {}).await.unwrap();
    let notice = rig.person.take().await;
    assert_eq!((&*notice.summary, notice.others.len()), ("ext-2 in lane a is canceled, like 19 more: x", 19));
}

#[tokio::test]
async fn a_notice_outlives_a_failed_lane_and_a_restart_and_keeps_its_id() {
    let mut rig = notifying(Rig::new().await);
    rig.store.inject("outbox/", Fault::PanicBefore, 1);
    let (_, job) = rig.complete(Task::new("x"), "t").await;
    let (first, _unanswered) = soon(rig.person.next_try()).await;
    assert_eq!((first.job, rig.store.is_spent(), rig.supervisor.is_busy()), (Some(job.id), true, Ok(true)));

    // The delivery hangs, and jobs go on.
    rig.complete(Task { foreground: true, ..Task::new("x") }, "t").await;
    rig.restart().await;
    assert_eq!(rig.person.take().await, first);
    wait_for_empty_outbox(&rig).await;
    assert_no_more(&rig).await;
}

#[tokio::test(start_paused = true)]
async fn a_failed_delivery_is_tried_after_growing_pauses_delays_no_other_and_is_given_up() {
    let mut rig = notifying(Rig::on_runtime_clock().await);
    rig.complete(Task::new("x"), "t").await;
    let (first, mut answer) = soon(rig.person.next_try()).await;
    for seconds in [5, 20, 80, 320, 1280, 5120] {
        answer.send(Err(DeliveryError::new("it is down"))).unwrap();
        let (failed_at, again) = (Instant::now(), tokio::time::timeout(HOUR * 2, rig.person.next_try()));
        let notice;
        (notice, answer) = again.await.unwrap();
        assert_eq!((&notice, failed_at.elapsed().as_secs()), (&first, seconds));
    }
    // The last try gets no answer.
    tokio::time::sleep(Duration::from_secs(31)).await;
    wait_for_empty_outbox(&rig).await;
    let failures = rig.query(GetDeliveryFailures {}).unwrap().unwrap();
    assert_eq!(
        (failures.tries, failures.given_up, &*failures.last_error.cause),
        (7, 1, "it took longer than 30s")
    );

    let mut ids = HashSet::from([first.id]);
    rig.complete(Task::new("refused"), "t").await;
    let (refused, answer) = soon(rig.person.next_try()).await;
    answer.send(Err(DeliveryError::new("it is down"))).unwrap();
    let (_, job) = rig.complete(Task::new("accepted"), "t").await;
    let accepted = rig.person.take().await;
    assert_eq!((accepted.job, rig.person.take().await), (Some(job.id), refused.clone()));
    assert!(ids.insert(refused.id) && ids.insert(accepted.id));
    wait_for_empty_outbox(&rig).await;
    assert_eq!(rig.query(GetDeliveryFailures {}), Ok(None));
}

//! Reports, and how a parent gets them.

use laneway_core::{
    Error,
    api::{CompactReports, DrainReports, GetSessionSetup, OptIn, SendReport},
    model::{Origin, ReportKind},
    rules::restart,
};
use serde_json::json;

use crate::{
    family::Family,
    host::{Run, origin},
    rig::{Fault, WithRequest},
};

async fn with_children(count: usize) -> (Family, Vec<Origin>, Vec<Run>) {
    let mut family = Family::new(json!({ "maxChildren": 64 })).await;
    let mut runs = Vec::new();
    for _ in 0..count {
        family.spawn(1).await;
        runs.push(family.session.run().await);
    }
    let origins = runs.iter().map(|run| family.origin_of(run)).collect();
    (family, origins, runs)
}

async fn report(family: &Family, child: &Origin, text: &str) -> Result<String, Error> {
    family
        .rig
        .supervisor
        .call(&child.with_request(text), SendReport { kind: ReportKind::Progress, text: text.into() })
        .await
}

#[tokio::test]
async fn twenty_children_that_report_together_cause_one_wake_once_the_parent_is_idle() {
    let (mut family, children, _runs) = with_children(20).await;
    let reports = children.iter().map(|child| report(&family, child, "their own words"));
    assert!(futures_util::future::join_all(reports).await.iter().all(Result::is_ok));
    assert!(family.session.notices.try_recv().is_err());

    family.session.is_idle.send_replace(true);
    let wake = family.session.take().await;
    assert!(
        wake.text.contains("pending: 20, from 20") && !wake.text.contains("their own words"),
        "{}",
        wake.text
    );
    // The next notice is the receipt of the drain, so no other wake came between.
    let drained = family.call_once("1", DrainReports { ids: Vec::new() }).await.unwrap();
    assert_eq!(family.session.take().await.id, drained.notice_id);
    assert!(drained.text.ends_with("Drained: 20. Remaining: 0."));
}

#[tokio::test]
async fn a_busy_parent_learns_of_reports_at_its_next_step_and_more_of_them_change_nothing() {
    let (family, children, _runs) = with_children(1).await;
    let digest =
        async |of| family.rig.supervisor.call(of, GetSessionSetup {}).await.unwrap().ledger_summary.unwrap();
    let without = digest(&family.parent).await;
    for text in ["one", "two"] {
        report(&family, &children[0], text).await.unwrap();
        assert_eq!(
            digest(&family.parent).await,
            format!("{without}\nReports from your children are in supa_inbox.")
        );
    }
    assert_eq!(digest(&children[0]).await, without);
    family.call_once("1", DrainReports { ids: Vec::new() }).await.unwrap();
    assert_eq!(digest(&family.parent).await, without);
}

#[tokio::test]
async fn reports_can_be_drained_by_id_and_compacted() {
    let (family, children, _runs) = with_children(1).await;
    let mut ids = Vec::new();
    for text in ["one", "two", "three", "four"] {
        ids.push(report(&family, &children[0], text).await.unwrap());
    }
    let supervisor = &family.rig.supervisor;
    let drained = supervisor
        .call(
            &family.parent.with_request("1"),
            DrainReports { ids: vec![ids[1].clone(), "r-nonsense".into()] },
        )
        .await
        .unwrap()
        .text;
    assert!(drained.contains("two") && drained.ends_with("Drained: 1. Remaining: 3."), "{drained}");
    supervisor
        .call(
            &family.parent.with_request("2"),
            CompactReports { ids: vec![ids[2].clone(), ids[0].clone()], summary: "odd ones".into() },
        )
        .await
        .unwrap();
    assert_eq!(
        family.reports().await.into_iter().map(|report| report.text).collect::<Vec<_>>(),
        ["odd ones", "four"]
    );

    supervisor
        .call(
            &children[0].with_request("5"),
            SendReport { kind: ReportKind::Question, text: "unseen".into() },
        )
        .await
        .unwrap();
    supervisor
        .call(
            &family.parent.with_request("3"),
            CompactReports { ids: Vec::new(), summary: "the rest".into() },
        )
        .await
        .unwrap();
    assert_eq!(
        family.reports().await.into_iter().map(|report| report.text).collect::<Vec<_>>(),
        ["the rest", "unseen"]
    );
}

#[tokio::test]
async fn an_inbox_past_its_restart_limit_is_degraded_and_keeps_its_mail_while_others_go_on() {
    let (family, children, _runs) = with_children(1).await;
    report(&family, &children[0], "kept").await.unwrap();
    family.rig.store.inject("mail/", Fault::PanicBefore, restart::MAX_CRASHES + 1);
    assert!(matches!(report(&family, &children[0], "poison").await, Err(Error::Degraded { .. })));
    assert_eq!(family.reports().await.len(), 1);
    let other = origin(&family.rig, "other", laneway_core::Authority::Workspace);
    assert_eq!(family.rig.supervisor.call(&other, OptIn { on: true }).await, Ok(()));
}

/// The session reads a drain's reply, or else its receipt, and never both: as the plugin does.
#[tokio::test]
async fn nothing_is_lost_or_repeated_under_any_order_of_report_drain_panic_and_restart() {
    for seed in 0..8 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut family, children, _runs) = with_children(3).await;
        let (mut sent, mut read, mut seen) = ([0; 3], String::new(), Vec::new());
        let mut panics = 0;
        for step in 0..=40 {
            match if step == 40 { 7 } else { random.u8(..10) } {
                0..6 => {
                    let child = random.usize(..3);
                    sent[child] += 1;
                    for _ in 0..random.u8(1..3) {
                        report(&family, &children[child], &format!("<{child}:{}>", sent[child]))
                            .await
                            .unwrap();
                    }
                }
                6 | 7 => {
                    let mut replies = Vec::new();
                    for _ in 0..random.u8(1..3) {
                        replies.push(
                            family
                                .call_once(&step.to_string(), DrainReports { ids: Vec::new() })
                                .await
                                .unwrap(),
                        );
                    }
                    let reply = replies.pop().unwrap();
                    if random.bool() || !reply.text.contains('<') {
                        read += &reply.text;
                        seen.push(reply.notice_id);
                        continue;
                    }
                    // The host dies before the session has the reply.
                    family.restart().await;
                    while !seen.contains(&reply.notice_id) {
                        let notice = family.session.take().await;
                        if !seen.contains(&notice.id) {
                            read += &notice.text;
                            seen.push(notice.id);
                        }
                    }
                }
                8 if panics < restart::MAX_CRASHES => {
                    panics += 1;
                    family.rig.store.inject(
                        "mail/",
                        if random.bool() { Fault::PanicBefore } else { Fault::PanicAfter },
                        1,
                    );
                }
                _ => family.restart().await,
            }
        }
        for (child, count) in sent.into_iter().enumerate() {
            let prefix = format!("<{child}:");
            let numbers: Vec<u32> = read
                .lines()
                .filter_map(|line| line.strip_prefix(&prefix)?.strip_suffix('>')?.parse().ok())
                .collect();
            assert_eq!(numbers, (1..=count).collect::<Vec<_>>(), "seed {seed}, child {child}");
        }
    }
}

//! Checks of children that run inside their host, and so have no keeper.

use std::fs;

use laneway_core::{
    Status,
    api::SpawnChild,
    model::{ReportKind, Task, Verdict},
    prompt::ChildRequest,
};
use serde_json::json;

use crate::family::{Family, request};

fn checked(difficulty: u8, check: &str) -> ChildRequest {
    let task = Task { checks: vec![check.into()], repairs: Some(1), ..request(difficulty).task };
    ChildRequest { task, ..ChildRequest::default() }
}

#[tokio::test]
async fn a_refuted_subagent_repairs_and_then_climbs_without_marking_its_tier() {
    let mut family = Family::new(json!({})).await;
    let spawn = checked(1, "echo it is missing; [ -e done ]");
    let job = family.call(SpawnChild(spawn)).await.unwrap().job;
    let first = family.session.run().await;
    let thread = first.subagent.session.clone();
    first.answer("all done");

    let repair = family.session.run().await;
    assert!(repair.subagent.session == thread && repair.prompt().contains("```\nit is missing\n```"));
    assert!(!repair.prompt().contains("the brief"));
    repair.answer("now it is");

    let stronger = family.session.run().await;
    assert_eq!(stronger.model(), "p/mid");
    assert!(
        ["the brief", "now it is", "## Failed checks"].iter().all(|part| stronger.prompt().contains(part))
    );
    fs::write(family.rig.project().join("done"), "").unwrap();
    stronger.answer("really");
    assert_eq!(family.rig.wait(job.id).await.verdict, Verdict::Verified);
    assert_eq!(family.conditions().await, ["usable"; 3]);
    let kinds: Vec<_> = family.reports().await.iter().map(|report| report.kind).collect();
    assert_eq!(kinds, [ReportKind::Retry, ReportKind::Result]);
}

#[tokio::test]
async fn a_result_that_stays_refuted_on_the_top_tier_is_reported_as_blocked() {
    let mut family = Family::new(json!({})).await;
    let job = family.call(SpawnChild(checked(10, "false"))).await.unwrap().job;
    for _ in 0..2 {
        family.session.run().await.answer("done");
    }
    let job = family.rig.wait(job.id).await;
    assert_eq!((job.status, job.verdict, job.succeeded()), (Status::Completed, Verdict::Refuted, false));
    assert!(
        matches!(&family.reports().await[..], [report] if report.kind == ReportKind::Blocked && report.text.contains("Refuted"))
    );
}

#[tokio::test]
async fn a_child_that_needs_a_worktree_is_never_a_subagent() {
    let family = Family::new(json!({})).await;
    let spawn = ChildRequest { task: Task { worktree: true, ..request(1).task }, ..ChildRequest::default() };
    let error = family.call(SpawnChild(spawn)).await.unwrap_err();
    assert!(error.to_string().contains("cannot work in a worktree"), "{error}");
}

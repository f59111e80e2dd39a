//! The embedder as a parent.

use std::sync::Arc;

use laneway::{
    Builder, Error, ErrorKind, JobOutcome, Parent, Runtime, Task,
    children::{ChildReport, ChildRequest, NoteDraft, NoteQuery, ReportKind},
    config::TierConfig,
    job::{Authority, Consent},
    op,
};

use crate::{
    rig::{Memory, answer, scripted, soon, until_listening},
    sandbox::Sandbox,
};

fn with_ladder(sandbox: &Sandbox) -> Builder {
    scripted(sandbox).ladder([TierConfig::new("deep", "big"), TierConfig::new("quick", "small").ceiling(4)])
}

async fn lead(builder: Builder, sandbox: &Sandbox) -> (Runtime, Parent) {
    let runtime = soon(builder.open()).await;
    let parent = soon(runtime.parent("lead", sandbox.path("project"))).await;
    (runtime, parent)
}

/// Every report, until no child can send another.
async fn all_reports(parent: &Parent) -> Vec<ChildReport> {
    let mut reports = Vec::new();
    while soon(parent.wait_for_reports()).await {
        reports.extend(soon(parent.drain()).await);
    }
    reports
}

fn easy(text: &str) -> Task {
    Task::new(text).difficulty(2)
}

#[tokio::test(flavor = "multi_thread")]
async fn children_are_routed_and_each_reports_once() {
    let sandbox = Sandbox::empty();
    let (runtime, parent) = lead(with_ladder(&sandbox), &sandbox).await;
    assert_eq!(all_reports(&parent).await, []);

    let mut children = Vec::new();
    for difficulty in 1..=10 {
        children.push(soon(parent.spawn(Task::new("Go.").difficulty(difficulty))).await.job);
    }
    let reports = soon(tokio::spawn(async move { all_reports(&parent).await })).await;
    assert_eq!(reports.len(), 10);
    for (child, difficulty) in children.iter().zip(1..) {
        let job = runtime.job(child.id).unwrap();
        assert_eq!(answer(&job), if difficulty <= 4 { "small 1" } else { "big 1" });
        assert_eq!((job.cwd, job.authority), (sandbox.path("project"), Authority::Workspace));
        let report = reports.iter().find(|report| report.child.as_ref() == Some(&child.lane));
        assert_eq!(report.unwrap().kind, ReportKind::Result);
    }
    runtime.shutdown().await;
}

#[tokio::test]
async fn a_child_is_supplied_stopped_and_continued() {
    let sandbox = Sandbox::empty();
    let (runtime, parent) = lead(with_ladder(&sandbox), &sandbox).await;
    let first = soon(parent.spawn(easy("@ask"))).await.job;
    let child = &first.lane;
    assert!(soon(parent.wait_for_reports()).await);
    assert_eq!(soon(parent.drain()).await[0].kind, ReportKind::Question);
    soon(parent.supply(child, "The red one.")).await;
    assert!(answer(&soon(runtime.wait(first.id)).await).contains("The red one."));

    let second = soon(parent.continue_child(child, Task::new("@listen"))).await.job.id;
    let other = soon(parent.spawn(easy("@listen"))).await.job.id;
    until_listening(&runtime, second).await;
    assert_eq!(soon(parent.stop(Some(child))).await, [second]);
    assert_eq!(soon(runtime.wait(second)).await.outcome(), JobOutcome::Canceled);
    assert_eq!(soon(parent.stop(None)).await, [other]);

    let third = soon(parent.supply(child, "One more thing.")).await.id;
    assert_eq!(answer(&soon(runtime.wait(third)).await), "small 3");
    assert_eq!(soon(parent.call(op::ListChildren {})).await.len(), 2);

    let stranger = soon(runtime.parent("other", sandbox.path("project"))).await;
    assert_eq!(stranger.supply(child, "Psst.").await.unwrap_err().kind(), ErrorKind::Invalid);
    assert_eq!(all_reports(&stranger).await, []);
    runtime.shutdown().await;
}

#[tokio::test]
async fn notes_are_written_found_and_packed() {
    let sandbox = Sandbox::empty();
    let (runtime, parent) = lead(with_ladder(&sandbox), &sandbox).await;
    let note = |text: &str| NoteDraft { kind: "decision".into(), text: text.into(), ..NoteDraft::default() };
    let id = soon(parent.write_note(note("Keep v1."))).await;
    soon(parent.write_note(note("Use tabs."))).await;
    let found = soon(parent.find_notes(NoteQuery::Search("V1".into(), 5))).await;
    assert_eq!((found.total, found.notes.len(), &found.notes[0].id), (2, 1, &id));
    assert!(sandbox.read("project/.dsh-supa/context.jsonl").contains("Use tabs."));

    let child = soon(parent.spawn(ChildRequest { notes: vec![id], ..easy("@echo").into() })).await;
    let prompt = answer(&soon(runtime.wait(child.job.id)).await);
    assert!(prompt.contains("Keep v1.") && !prompt.contains("Use tabs."), "{prompt}");
    runtime.shutdown().await;
}

#[tokio::test]
async fn children_and_reports_outlast_the_runtime() {
    let sandbox = Sandbox::empty();
    let (runtime, parent) = lead(with_ladder(&sandbox), &sandbox).await;
    let unfinished = soon(parent.spawn(Task::new("@listen").difficulty(9))).await.job.id;
    until_listening(&runtime, unfinished).await;
    let waiting = tokio::spawn({
        let parent = parent.clone();
        async move { parent.wait_for_reports().await }
    });
    tokio::task::yield_now().await;
    runtime.shutdown().await;
    assert_eq!(soon(waiting).await, Err(Error::Stopped));

    let runtime = soon(with_ladder(&sandbox).setting("supa.tierRetryDelayMs", 1).open()).await;
    assert_eq!(answer(&soon(runtime.wait(unfinished)).await), "big 2");
    runtime.shutdown().await;

    let (runtime, parent) = lead(with_ladder(&sandbox), &sandbox).await;
    assert_eq!(all_reports(&parent).await.last().unwrap().kind, ReportKind::Result);
    runtime.shutdown().await;
}

#[tokio::test]
async fn a_held_child_ends_the_wait_and_no_notice_piles_up() {
    let (sandbox, store) = (Sandbox::empty(), Arc::new(Memory::default()));
    let builder = scripted(&sandbox).ladder([TierConfig::new("only", "big")]).store(store.clone());
    let (runtime, parent) = lead(builder, &sandbox).await;
    soon(parent.spawn(easy("@spend"))).await;
    assert_eq!(all_reports(&parent).await.len(), 1);

    let held = soon(parent.spawn(easy("More."))).await.job.id;
    all_reports(&parent).await;
    assert_eq!(runtime.job(held).unwrap().outcome(), JobOutcome::NeedsApproval(vec![Consent::Quota]));
    soon(runtime.approve(held, &[])).await;
    assert_eq!(all_reports(&parent).await.last().unwrap().kind, ReportKind::Result);
    store.until_none("inbox/").await;
    runtime.shutdown().await;
}

#[tokio::test]
async fn what_only_dsh_could_run_is_refused() {
    let sandbox = Sandbox::empty();
    let (runtime, parent) = lead(scripted(&sandbox), &sandbox).await;
    assert!(parent.spawn(easy("There is no ladder.")).await.unwrap_err().is_usage());
    assert_eq!(runtime.parent("lead", sandbox.path("nowhere")).await.unwrap_err().kind(), ErrorKind::Invalid);
    runtime.shutdown().await;
}

#[tokio::test]
async fn a_queued_child_ends_when_its_last_tier_is_marked() {
    let sandbox = Sandbox::empty();
    let builder = scripted(&sandbox).ladder([TierConfig::new("only", "big")]);
    let builder = builder.setting("supa.maxChildren", 1).setting("supa.tierAttempts", 1);
    let (runtime, parent) = lead(builder, &sandbox).await;
    let first = soon(parent.spawn(easy("@listen"))).await.job;
    until_listening(&runtime, first.id).await;
    let queued = soon(parent.spawn(easy("Go."))).await.job.id;
    soon(parent.supply(&first.lane, "Now fail.")).await;

    all_reports(&parent).await;
    for job in [first.id, queued] {
        let outcome = runtime.job(job).unwrap().outcome();
        assert!(matches!(outcome, JobOutcome::Failed { .. }), "{outcome:?}");
    }
    runtime.shutdown().await;
}

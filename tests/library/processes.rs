//! `laneway::Runtime` with workers that are processes, and beside the binary.

use std::fs;

use laneway::{Cursor, Error, Event, Status, Task, Verdict, store::StoreError};

use crate::{
    rig::{builder, checkout, in_project, soon, until},
    sandbox::Sandbox,
};

#[tokio::test]
async fn an_embedder_needs_no_daemon_and_shares_its_records_with_the_command_line() {
    let sandbox = Sandbox::new();
    let runtime = builder(&sandbox).open().await.unwrap();
    let job = soon(runtime.run(Task::new("$ echo >$out/a.txt; answer=hello"))).await;
    assert_eq!(
        (job.result_text.as_deref(), &job.artifacts[..]),
        (Some("hello"), &["jobs/ext-1/out/a.txt".into()][..])
    );
    let entries = runtime.follow(job.id, &mut Cursor::default()).await.unwrap();
    assert!(matches!(entries.last().unwrap().event, Event::End(_)));
    assert_eq!(sandbox.processes(), []);
    assert!(matches!(builder(&sandbox).open().await, Err(Error::Store(StoreError::InUse { .. }))));

    runtime.shutdown().await;
    #[cfg(feature = "cli")]
    assert_eq!(sandbox.text(&["wait", "ext-1"]), "hello\n");
}

#[cfg(feature = "cli")]
#[tokio::test(flavor = "multi_thread")]
async fn with_a_keeper_binary_the_worker_outlives_its_embedder() {
    let sandbox = Sandbox::new();
    let runtime = builder(&sandbox).keeper_binary(crate::sandbox::LANEWAY).open().await.unwrap();
    let id = runtime.submit(in_project(&sandbox, "$ mkfifo go; cat go; answer=alone")).await.unwrap().id;
    crate::sandbox::eventually("the worker", || sandbox.path("project/go").exists().then_some(()));
    runtime.shutdown().await;
    fs::write(sandbox.path("project/go"), "").unwrap();

    let job = soon(soon(builder(&sandbox).open()).await.wait(id)).await;
    assert_eq!((job.result_text.as_deref(), job.attempts), (Some("alone"), 1));
}

#[tokio::test(flavor = "multi_thread")]
async fn without_one_the_worker_ends_with_its_embedder_and_is_resumed_by_the_next() {
    let sandbox = Sandbox::new();
    let runtime = builder(&sandbox).open().await.unwrap();
    let id = runtime.submit(in_project(&sandbox, "$ sleep 600")).await.unwrap().id;
    until(&runtime, id, |event| matches!(event, Event::Thread { .. })).await;
    let entries = soon(runtime.follow(id, &mut Cursor::default())).await;
    let thread = entries.into_iter().find_map(|entry| match entry.event {
        Event::Thread { id } => Some(id),
        _ => None,
    });
    runtime.shutdown().await;
    assert_eq!(sandbox.processes(), []);

    let job = soon(soon(builder(&sandbox).open()).await.wait(id)).await;
    assert_eq!((job.status, job.attempts, job.session_id), (Status::Completed, 2, thread));
}

#[tokio::test]
async fn an_embedder_checks_rebases_and_undoes() {
    let sandbox = checkout();
    let runtime = builder(&sandbox).open().await.unwrap();
    let task = Task { worktree: true, checks: vec!["tset".into()], ..in_project(&sandbox, "$ echo >a") };
    let job = soon(runtime.run(task)).await;
    assert_eq!((job.status, job.verdict), (Status::Blocked, Verdict::Unchecked));
    assert_eq!(runtime.check(job.id, &["[ -e b ]"]).await.unwrap().verdict, Verdict::Refuted);
    assert!(matches!(runtime.apply(job.id).await, Err(Error::Refuted { .. })));
    fs::write(job.cwd.join("by-hand"), "").unwrap();
    assert!(runtime.diff(job.id).unwrap().contains("by-hand"));

    let in_place = soon(runtime.run(in_project(&sandbox, "$ echo >b"))).await;
    assert_eq!(runtime.rebase(job.id).await.unwrap().verdict, Verdict::Verified);
    runtime.apply(job.id).await.unwrap();
    assert!(runtime.undo(in_place.id).await.unwrap().change.unwrap().undone);
    assert!(sandbox.path("project/a").exists() && !sandbox.path("project/b").exists());
    runtime.shutdown().await;
}

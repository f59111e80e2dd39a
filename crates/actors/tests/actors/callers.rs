//! What a page may do, and what a caller can learn from a refusal.

use std::{error::Error as _, fs, io, time::Duration};

use laneway_actors::Handler;
use laneway_core::{
    Authority, Error, ErrorKind, JobId,
    api::{ApplyAnyway, Check, GetJob, Import, PruneJobs, PruneLogs, Rebase, Steer, Submit, Undo},
    base::Caller,
    model::{Origin, Task},
};
use serde_json::json;

use crate::{
    family::request,
    host,
    rig::{Fault, Rig},
};

fn page(rig: &Rig) -> Origin {
    Origin { caller: Caller::Page { session: None }, ..rig.origin.clone() }
}

async fn refusal<O: Handler>(rig: &Rig, origin: &Origin, operation: O) -> Error {
    rig.supervisor.call(origin, operation).await.err().expect("it was carried out")
}

#[tokio::test]
async fn a_page_cannot_import_prune_or_apply_refuted_work() {
    let mut rig = Rig::new().await;
    let (job, page) = (rig.complete(Task::new("x"), "t").await.1.id, page(&rig));
    let import = Import { lines: vec![json!({ "laneway": { "format": 1 } }).to_string()] };
    for error in [
        refusal(&rig, &page, import.clone()).await,
        refusal(&rig, &page, PruneLogs { age: Some(Duration::ZERO) }).await,
        refusal(&rig, &page, PruneJobs { age: Duration::ZERO }).await,
        refusal(&rig, &page, ApplyAnyway { job }).await,
        refusal(&rig, &page, Check { job, checks: vec!["true".into()] }).await,
        refusal(&rig, &page, Rebase { job }).await,
        refusal(&rig, &page, Undo { job }).await,
    ] {
        assert_eq!(error, Error::Forbidden("a page cannot do that".into()));
    }
    assert_eq!(rig.supervisor.call(&page, GetJob { job }).await.unwrap().id, job);

    assert_eq!(refusal(&rig, &rig.origin, ApplyAnyway { job }).await.kind(), ErrorKind::WrongState);
    rig.call(import).await.unwrap();
    rig.call(PruneLogs { age: Some(Duration::ZERO) }).await.unwrap();
    rig.call(PruneJobs { age: Duration::ZERO }).await.unwrap();
}

#[tokio::test]
async fn a_subagent_that_is_nobodys_child_can_neither_start_nor_control_jobs() {
    let mut rig = Rig::new().await;
    let job = rig.complete(Task::new("x"), "t").await.1.id;
    let probe = host::origin(&rig, "child-0123abcd-7-1", Authority::Full);
    assert_eq!(refusal(&rig, &probe, Submit(Task::new("x"))).await, Error::OutOfScope);
    assert_eq!(refusal(&rig, &probe, Undo { job }).await, Error::OutOfScope);
}

#[tokio::test]
async fn a_page_cannot_choose_a_jobs_authority_and_a_person_can() {
    let mut rig = Rig::new().await;
    rig.configure(json!({ "supa": { "ladder": [{ "worker": "puppet" }] } }));
    let earlier = rig.complete(Task::new("x"), "t").await.1.id;
    let routed = Task { wish: request(1).task.wish, ..Task::new("x") };
    for task in [Task::new("x"), Task { continues: Some(earlier), ..Task::new("x") }, routed] {
        for (origin, expected) in [(page(&rig), Authority::Workspace), (rig.origin.clone(), Authority::Full)]
        {
            let task = Task { authority: Some(Authority::Full), ..task.clone() };
            let id = rig.supervisor.call(&origin, Submit(task)).await.unwrap().id;
            let turn = rig.turn().await.work_in("t");
            assert_eq!(turn.launch.authority, expected, "{id}");
            turn.answer("done");
            rig.wait(id).await;
        }
    }
}

#[tokio::test]
async fn each_refusal_has_the_kind_that_says_what_to_do_about_it() {
    let mut rig = Rig::new().await;
    let job = rig.complete(Task::new("x"), "t").await.1.id;
    let (person, submit) = (&rig.origin, || Submit(Task::new("x")));
    assert_eq!(refusal(&rig, person, Submit(Task::new(" "))).await.kind(), ErrorKind::Invalid);
    assert_eq!(refusal(&rig, person, GetJob { job: JobId(99) }).await.kind(), ErrorKind::NotFound);
    assert_eq!(refusal(&rig, person, Undo { job }).await.kind(), ErrorKind::WrongState);
    assert_eq!(refusal(&rig, &page(&rig), ApplyAnyway { job }).await.kind(), ErrorKind::Forbidden);
    assert_eq!(refusal(&rig, person, Steer { job, text: "late".into() }).await.kind(), ErrorKind::Conflict);
    rig.store.inject("job/", Fault::Full, 1);
    assert_eq!(refusal(&rig, person, submit()).await.kind(), ErrorKind::Io);
    rig.configure(json!({ "lanez": [] }));
    assert_eq!(refusal(&rig, person, submit()).await.kind(), ErrorKind::Config);
    rig.supervisor.stop().await;
    assert_eq!(refusal(&rig, person, submit()).await.kind(), ErrorKind::Unavailable);
}

#[tokio::test]
async fn a_failed_file_operation_has_the_systems_error_as_its_source() {
    let rig = Rig::new().await;
    fs::write(rig.home.path().join("a-file"), "").unwrap();
    rig.configure(json!({ "workspaceRoot": "a-file/workers" }));
    let error = refusal(&rig, &rig.origin, Submit(Task::new("x"))).await;
    assert_eq!(error.kind(), ErrorKind::Io, "{error}");
    let cause = error.source().unwrap().downcast_ref::<io::Error>().unwrap();
    assert!(cause.raw_os_error().is_some(), "{cause}");

    assert!(refusal(&rig, &rig.origin, GetJob { job: JobId(99) }).await.source().is_none());
}

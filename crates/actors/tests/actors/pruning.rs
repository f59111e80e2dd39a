//! What pruning leaves of children and sessions.

use std::{collections::BTreeSet, fs, time::Duration};

use laneway_core::{
    Authority,
    api::{OptIn, PruneJobs, PruneLogs, Submit},
    model::Task,
    ports::{Direction, Store},
};
use serde_json::json;

use crate::{family::Family, host::origin, rig::Rig};

/// The first parts of the store's keys.
fn kinds(rig: &Rig) -> BTreeSet<String> {
    let all = rig.store.scan("".."~", Direction::Forward, usize::MAX).unwrap();
    all.iter().map(|(key, _)| key.split('/').next().unwrap().to_owned()).collect()
}

#[tokio::test]
async fn trimming_an_unused_home_makes_no_workspace_root() {
    let rig = Rig::new().await;
    rig.call(PruneLogs { age: Some(Duration::ZERO) }).await.unwrap();
    assert!(!rig.home.path().join("workers").exists());
}

#[tokio::test]
async fn nothing_is_left_of_a_session_that_is_gone_or_of_its_children() {
    let ladder = json!([{ "worker": "puppet" }]);
    let family = Family::new(json!({ "ladder": ladder })).await;
    let child = family.spawn(1).await;
    let Family { mut rig, parent, session } = family;
    rig.turn().await.work_in("child's").answer("done");
    rig.wait(child.job.id).await;
    let job = rig.supervisor.call(&parent, Submit(Task::new("x"))).await.unwrap().id;
    rig.turn().await.work_in("lane's").answer("done");
    rig.wait(job).await;
    rig.supervisor.detach_host("s", &session.host).await.unwrap();
    rig.restart().await;
    let markers = || {
        let names = fs::read_dir(rig.home.run()).unwrap().map(|entry| entry.unwrap().file_name());
        names.filter(|name| name.to_string_lossy().starts_with("child-")).count()
    };
    let left_behind = ["inbox", "last", "mail", "session", "thread", "unread"].map(String::from).into();

    assert_eq!(markers(), 1);
    rig.call(PruneJobs { age: Duration::from_hours(1) }).await.unwrap();
    assert!(kinds(&rig).is_superset(&left_behind), "{:?}", kinds(&rig));
    assert_eq!(markers(), 0);
    rig.call(PruneJobs { age: Duration::ZERO }).await.unwrap();
    assert!(
        kinds(&rig).is_subset(&["health", "indexed", "pruned", "sequence", "tally"].map(String::from).into()),
        "{:?}",
        kinds(&rig)
    );
}

#[tokio::test]
async fn a_session_that_is_attached_and_one_that_has_opted_out_keep_their_choices() {
    let Family { rig, session: _attached, .. } = Family::new(json!({ "mode": "all" })).await;
    rig.supervisor.call(&origin(&rig, "gone", Authority::Workspace), OptIn { on: false }).await.unwrap();
    rig.call(PruneJobs { age: Duration::ZERO }).await.unwrap();
    assert_eq!(rig.store.scan("session/".."session/~", Direction::Forward, 9).unwrap().len(), 2);
}

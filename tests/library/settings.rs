//! What a `Builder` sets.

use std::sync::Arc;

use laneway::{
    Error, ErrorKind, Task,
    config::{LaneConfig, TierConfig, json},
    op,
};

use crate::{
    rig::{Memory, answer, scripted, soon},
    sandbox::Sandbox,
};

#[tokio::test]
async fn lanes_and_other_settings_need_no_file() {
    let sandbox = Sandbox::empty();
    let review = LaneConfig::new("review", "big").role("reads diffs").model("opus").effort("high");
    let builder = scripted(&sandbox)
        .lanes([LaneConfig::new("chores", "small"), review])
        .workspace_root(sandbox.path("elsewhere"))
        .setting("defaultTimeoutMinutes", 7)
        .setting("workers.big.authority", "read-only")
        .setting("workers.big.env", json!({ "A": "b" }));
    let runtime = soon(builder.open()).await;

    let job = soon(runtime.run(Task::new("Tidy up."))).await;
    assert_eq!((job.lane.as_str(), job.timeout_minutes), ("chores", 7.0));
    assert_eq!(job.cwd, sandbox.path("elsewhere/chores"));
    let job = soon(runtime.run(Task::new("@model").lane("review"))).await;
    assert_eq!((answer(&job), job.authority.to_string()), ("opus, high".into(), "read-only".into()));
    assert!(
        answer(&soon(runtime.run(Task::new("@echo").lane("review").model("other"))).await)
            .contains("reads diffs")
    );
    assert_eq!(sandbox.read("home/config.json"), "{}\n");
    runtime.shutdown().await;
}

#[tokio::test]
async fn the_ladder_routes_by_difficulty_and_by_tag() {
    let sandbox = Sandbox::empty();
    let deep = TierConfig::new("deep", "big").model("opus").effort("max").tags(&["review"]);
    let builder = scripted(&sandbox).setting("supa.maxChildren", 2);
    let runtime = soon(builder.ladder([deep, TierConfig::new("quick", "small").ceiling(4)]).open()).await;

    for (task, expected) in [
        (Task::new("Easy.").difficulty(4), "small 1"),
        (Task::new("Hard.").difficulty(5), "big 1"),
        (Task::new("@model").needs("review").difficulty(1), "opus, max"),
    ] {
        assert_eq!(answer(&soon(runtime.run(task)).await), expected);
    }
    assert_eq!(soon(runtime.call(op::ListTiers {})).await.len(), 2);
    runtime.shutdown().await;
}

#[tokio::test]
async fn a_key_of_the_file_replaces_the_builders() {
    let sandbox = Sandbox::empty();
    sandbox.write("home/config.json", r#"{ "lanes": [{ "id": "theirs", "worker": "big" }] }"#);
    let builder =
        scripted(&sandbox).lanes([LaneConfig::new("ours", "small")]).setting("defaultTimeoutMinutes", 7);
    let runtime = soon(builder.open()).await;
    let job = soon(runtime.run(Task::new("Go."))).await;
    assert_eq!((job.lane.as_str(), job.timeout_minutes), ("theirs", 7.0));
    runtime.shutdown().await;
}

#[tokio::test]
async fn mistakes_in_code_keep_the_home_from_opening_and_leave_it_free() {
    let sandbox = Sandbox::empty();
    let builder = scripted(&sandbox).lanes([LaneConfig::new("a", "nobody")]).setting("limits", 1);
    let error = builder.setting("limits.warmMinuts", 1).open().await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Config);
    let Error::Config(error) = error else { panic!("{error}") };
    let mut paths: Vec<_> = error.mistakes.iter().map(|mistake| mistake.path.as_str()).collect();
    paths.sort_unstable();
    assert_eq!(paths, ["lanes[0].worker", "limits.warmMinuts"]);
    soon(scripted(&sandbox).open()).await.shutdown().await;
}

#[cfg(not(feature = "remote"))]
#[tokio::test]
async fn without_its_feature_a_lane_on_another_machine_is_refused() {
    let sandbox = Sandbox::empty();
    for lane in
        [json!({ "id": "a", "worker": "big", "host": "box" }), json!({ "id": "a", "worker": "big@box" })]
    {
        let error = scripted(&sandbox).setting("lanes", [lane]).open().await.unwrap_err();
        assert!(error.to_string().contains("feature `remote`"), "{error}");
    }
}

#[tokio::test]
async fn a_store_of_ones_own_has_the_records_and_the_threads() {
    let (sandbox, store) = (Sandbox::empty(), Arc::new(Memory::default()));
    for expected in ["big 1", "big 2"] {
        let runtime = soon(scripted(&sandbox).store(store.clone()).open()).await;
        assert_eq!(answer(&soon(runtime.run(Task::new("Go.").lane("big"))).await), expected);
        runtime.shutdown().await;
    }
    assert!(store.has("job/"));
    assert_eq!(std::fs::read_dir(sandbox.path("home/store")).unwrap().count(), 0);
}

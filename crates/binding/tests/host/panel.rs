//! What the web page asks. `tests/dsh/page.test.mjs` has the page itself.

use std::{fs, os::unix::fs::symlink};

use serde_json::{Value, json};

use crate::rig::Rig;

impl Rig {
    async fn act(&mut self, action: Value) -> Value {
        let request_id = action.to_string();
        let id = self.send("panel.act", json!({ "action": action, "requestId": request_id })).await;
        self.answer(id).await
    }

    async fn look(&mut self, view: &Value) -> Value {
        self.request("panel.watch", json!({ "view": view, "seen": null })).await
    }
}

#[tokio::test]
async fn a_watch_is_answered_only_by_a_change_to_its_own_view() {
    let mut rig = Rig::start().await;
    let view = json!({ "type": "jobs", "filter": { "owner": "mine" } });
    let empty = rig.look(&view).await;
    assert_eq!(empty["value"], json!({ "jobs": [], "more": false }));
    let watch = rig.send("panel.watch", json!({ "view": view, "seen": empty["stamp"] })).await;

    rig.act(json!({ "type": "submit", "task": { "text": "A person's job" } })).await;
    rig.ended("ext-1").await;
    rig.check("delegate_sh", json!({ "task": "The session's job" }), &["ext-2"]).await;
    let jobs = &rig.answer(watch).await["result"]["value"]["jobs"];
    assert_eq!(jobs.as_array().unwrap().iter().map(|job| &job["id"]).collect::<Vec<_>>(), ["ext-2"]);
}

#[tokio::test]
async fn a_log_goes_on_where_it_was_seen() {
    let mut rig = Rig::start().await;
    rig.act(json!({ "type": "submit", "task": { "text": rig.gated() } })).await;
    let (view, mut seen, mut kinds) = (json!({ "type": "log", "job": "ext-1" }), Value::Null, Vec::new());
    while !kinds.contains(&json!("end")) {
        let update = rig.request("panel.watch", json!({ "view": view, "seen": seen })).await;
        kinds
            .extend(update["value"]["entries"].as_array().unwrap().iter().map(|entry| entry["type"].clone()));
        seen = update["stamp"].clone();
        if kinds.contains(&json!("thread")) {
            rig.release();
        }
    }
    let whole = rig.look(&view).await;
    assert!(whole["value"]["entries"].as_array().unwrap().iter().map(|entry| &entry["type"]).eq(&kinds));
}

#[tokio::test]
async fn a_broken_config_is_a_state_that_passes() {
    let mut rig = Rig::start().await;
    let (path, view) = (rig.path("home/config.json"), json!({ "type": "lanes" }));
    let config = fs::read(&path).unwrap();
    fs::write(&path, r#"{ "lanes": 3 }"#).unwrap();
    let broken = rig.look(&view).await;
    assert!(broken["error"].as_str().unwrap().contains("lanes"), "{broken}");
    let watch = rig.send("panel.watch", json!({ "view": view, "seen": broken["stamp"] })).await;
    fs::write(rig.path("mended"), config).and_then(|()| fs::rename(rig.path("mended"), path)).unwrap();
    assert_eq!(rig.answer(watch).await["result"]["value"][0]["id"], "one");
}

#[tokio::test]
async fn only_files_in_a_jobs_directory_are_artifacts() {
    let mut rig = Rig::start().await;
    let task = "Make it.\n$ printf hello >\"$out/a.txt\"; mkfifo \"$out/pipe\"";
    rig.act(json!({ "type": "submit", "task": { "text": task } })).await;
    let job = rig.ended("ext-1").await;
    let (out, secret) = (job.job_dir.join("out"), job.cwd.join("secret"));
    fs::write(&secret, "secret").unwrap();
    symlink(&secret, out.join("absolute"))
        .and_then(|()| symlink("../../../secret", out.join("relative")))
        .unwrap();
    fs::File::create(out.join("huge")).unwrap().set_len(25 << 20).unwrap();
    let artifact = |path| json!({ "type": "artifact", "job": "ext-1", "path": path });

    assert_eq!(rig.act(artifact(job.artifacts[0].clone())).await["result"], "aGVsbG8=");
    for name in ["absolute", "relative", "../../../secret", "pipe", ".", "huge"] {
        assert!(rig.act(artifact(out.join(name))).await["error"].is_object(), "{name}");
    }
    assert!(rig.act(artifact(secret)).await["error"].is_object());

    fs::rename(&job.job_dir, job.cwd.join("moved")).and_then(|()| symlink("../moved", &job.job_dir)).unwrap();
    assert!(rig.act(artifact(out.join("a.txt"))).await["error"].is_object());
}

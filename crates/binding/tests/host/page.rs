//! What the web page asks. `tests/dsh/page.test.mjs` has the page itself.

use std::{fs, os::unix::fs::symlink};

use serde_json::{Value, json};

use crate::rig::Rig;

impl Rig {
    async fn act(&mut self, method: &str, params: Value) -> Value {
        let id = self.post(json!({ "method": method, "params": params, "from": { "page": null } })).await;
        self.answer(id).await
    }

    async fn look(&mut self, view: &Value) -> Value {
        self.request("page.watch", json!({ "view": view, "seen": null })).await
    }
}

#[tokio::test]
async fn a_watch_is_answered_only_by_a_change_to_its_own_view() {
    let mut rig = Rig::start().await;
    let view = json!({ "type": "jobs", "filter": { "owner": "mine" } });
    let empty = rig.look(&view).await;
    assert_eq!(empty["value"], json!({ "jobs": [], "more": false }));
    let watch = rig.send("page.watch", json!({ "view": view, "seen": empty["stamp"] })).await;

    rig.act("submit", json!({ "text": "A person's job" })).await;
    rig.ended("ext-1").await;
    rig.check("delegate_sh", json!({ "task": "The session's job" }), &["ext-2"]).await;
    let jobs = &rig.answer(watch).await["result"]["value"]["jobs"];
    assert_eq!(jobs.as_array().unwrap().iter().map(|job| &job["id"]).collect::<Vec<_>>(), ["ext-2"]);
}

#[tokio::test]
async fn a_log_goes_on_where_it_was_seen() {
    let mut rig = Rig::start().await;
    rig.act("submit", json!({ "text": rig.gated() })).await;
    let (view, mut seen, mut kinds) = (json!({ "type": "log", "job": "ext-1" }), Value::Null, Vec::new());
    while !kinds.contains(&json!("end")) {
        let update = rig.request("page.watch", json!({ "view": view, "seen": seen })).await;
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
    let watch = rig.send("page.watch", json!({ "view": view, "seen": broken["stamp"] })).await;
    fs::write(rig.path("mended"), config).and_then(|()| fs::rename(rig.path("mended"), path)).unwrap();
    assert_eq!(rig.answer(watch).await["result"]["value"][0]["id"], "one");
}

#[tokio::test]
async fn only_files_in_a_jobs_directory_are_artifacts() {
    let mut rig = Rig::start().await;
    let task = "Make it.\n$ printf hello >\"$out/a.txt\"; mkfifo \"$out/pipe\"";
    rig.act("submit", json!({ "text": task })).await;
    let job = rig.ended("ext-1").await;
    let (out, secret) = (job.job_dir.join("out"), job.cwd.join("secret"));
    fs::write(&secret, "secret").unwrap();
    symlink(&secret, out.join("absolute"))
        .and_then(|()| symlink("../../../secret", out.join("relative")))
        .unwrap();
    fs::File::create(out.join("huge")).unwrap().set_len(25 << 20).unwrap();
    let artifact = |path| json!({ "job": "ext-1", "path": path });

    assert_eq!(rig.act("artifact", artifact(job.artifacts[0].clone())).await["result"], "aGVsbG8=");
    for name in ["absolute", "relative", "../../../secret", "pipe", ".", "huge"] {
        assert!(rig.act("artifact", artifact(out.join(name))).await["error"].is_object(), "{name}");
    }
    assert!(rig.act("artifact", artifact(secret)).await["error"].is_object());

    fs::rename(&job.job_dir, job.cwd.join("moved")).and_then(|()| symlink("../moved", &job.job_dir)).unwrap();
    assert!(rig.act("artifact", artifact(out.join("a.txt"))).await["error"].is_object());
}

#[tokio::test]
async fn a_page_has_neither_a_terminal_s_rights_nor_a_session_s() {
    let mut rig = Rig::start().await;
    let job = rig.act("submit", json!({ "text": "Work.", "authority": "full" })).await;
    assert_eq!(job["result"]["authority"], "workspace");
    for (method, params, kind) in [
        ("stop", Value::Null, "forbidden"),
        ("hello", json!({ "cwd": "/", "env": {} }), "forbidden"),
        ("host.attach", json!({ "session": "mine" }), "forbidden"),
        ("host.answer", json!({ "call": 1, "value": true }), "forbidden"),
        ("import", json!({ "lines": [] }), "forbidden"),
        ("pruneLogs", json!({}), "forbidden"),
        ("applyAnyway", json!({ "job": "ext-1" }), "forbidden"),
        ("optIn", json!({ "on": true }), "invalid"),
    ] {
        assert_eq!(rig.act(method, params).await["error"]["kind"], kind, "{method}");
    }
    let call = json!({ "name": "delegate_sh", "args": { "task": "Work." } });
    assert_eq!(rig.act("host.tool", call).await["result"]["refused"], true);
    rig.ended("ext-1").await;
}

//! An API lane on the scripted model.

use serde_json::{Value, json};

use crate::{
    agents::Login,
    rig::{Rig, answer, assert_has, assert_mentions},
    sandbox::eventually,
};

fn api_rig() -> Rig {
    let rig = Rig::with_login("chat", Login::Key);
    let api = json!({ "baseUrl": format!("{}/v1", rig.agents.url), "keyEnv": "MOCK_KEY", "model": "small" });
    let config = json!({ "products": { "chat": { "api": api } }, "limits": { "retrySeconds": 0.01 } });
    rig.write("home/config.json", config.to_string());
    rig
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn it_remembers_through_a_restart_and_sends_its_settings() {
    let rig = api_rig();
    rig.write("project/notes.txt", "COLOUR=teal");
    let first = rig.run_with(&["--file", "notes.txt"], "Read this.");
    rig.stop();
    let second = rig.run("@@recall COLOUR");
    assert_eq!((answer(&second), &second["sessionId"]), ("COLOUR=teal", &first["sessionId"]));
    assert_eq!(answer(&rig.run_with(&["--new-session"], "@@recall COLOUR")), "COLOUR unknown");

    rig.write("project/shot.png", b"\x89PNG");
    let job = rig.run_with(&["--image", "shot.png", "--model", "big", "--effort", "high"], "@@inspect");
    let seen: Value = serde_json::from_str(answer(&job)).unwrap();
    assert_has(&seen, json!({ "model": "big", "effort": "high", "images": 1, "credential": "bearer:okey" }));

    let listing = rig.host().tool("worker_config", "1", json!({ "action": "models", "worker": "chat" }));
    assert_mentions(listing.unwrap(), "mock-model");
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn each_refusal_has_its_kind_and_an_outage_is_retried() {
    assert_has(&api_rig().run("@@fail 500 2"), json!({ "status": "completed", "attempts": 3 }));
    for (task, status, kind) in [
        ("@@fail 401", "blocked", "needs-login"),
        ("@@fail billing", "blocked", "billing"),
        ("@@fail quota", "waiting", "quota"),
        ("@@fail 429", "retryable", "rate-limit"),
        ("@@fail model", "failed", "config"),
        ("@@fail context", "failed", "context"),
        ("@@drop", "retryable", "server"),
    ] {
        let rig = api_rig();
        assert_has(&rig.wait_for(&rig.submit(task), status), json!({ "failureKind": kind }));
    }
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn a_cancel_ends_the_request_and_the_lane_goes_on() {
    let rig = api_rig();
    let id = rig.submit("@@hang");
    eventually("the request", || (rig.model_requests() == 1).then_some(()));
    rig.text(&["cancel", &id]);
    assert_has(&rig.wait(&id), json!({ "status": "canceled" }));
    assert_eq!(answer(&rig.run("@@say next")), "next");
}

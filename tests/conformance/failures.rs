//! Failures, which several products report with a normal end of the turn, or with exit code 0.

use serde_json::{Value, json};

use crate::rig::{Rig, assert_has};

pub fn refused_login(rig: &Rig) -> [String; 1] {
    let job = rig.run("@@fail 401");
    assert_has(&job, json!({ "status": "blocked", "failureKind": "needs-login" }));
    ["blocked".into()]
}

pub fn spent_quota(rig: &Rig) -> [String; 1] {
    let kind = if ["claude", "gpt", "gemini"].contains(&rig.product) { "quota" } else { "allowance" };
    // The slowest product that reports it takes 80 seconds.
    let id =
        rig.text(&["run", "--detach", "--lane", rig.product, "--timeout", "150s", &format!("@@fail {kind}")]);
    let job = match rig.product {
        // They say when the plan resets, so their jobs wait for that.
        "claude" | "gpt" => rig.wait_for(id.trim(), "waiting"),
        _ => rig.wait(id.trim()),
    };
    assert!(job["failureKind"] == "quota" || job["failureKind"] == "timeout", "{job:#}");
    failure(&job)
}

pub fn unknown_model(rig: &Rig) -> [String; 1] {
    failure(&rig.run("@@fail model"))
}

pub fn empty_reply(rig: &Rig) -> [String; 1] {
    let job = rig.run("@@mute");
    assert_has(&job, json!({ "status": "failed" }));
    failure(&job)
}

#[track_caller]
fn failure(job: &Value) -> [String; 1] {
    assert_ne!(job["status"], "completed", "{job:#}");
    [job["failureKind"].as_str().unwrap().to_owned()]
}

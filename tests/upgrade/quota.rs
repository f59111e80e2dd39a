//! Jobs that a plan's reading keeps from starting.

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::json;

use crate::home::Home;

#[test]
#[ignore = "needs an earlier release; run scripts/upgrade"]
fn a_job_that_is_held_for_the_last_of_a_plan_goes_on_once_it_is_approved() {
    check(0.95, "held");
}

#[test]
#[ignore = "needs an earlier release; run scripts/upgrade"]
fn a_job_that_waits_for_a_spent_plan_goes_on_once_it_is_approved() {
    check(1.0, "waiting");
}

/// Has the old release learn that the share `used` of a plan is gone, which must leave the next job in `status`.
fn check(used: f64, status: &str) {
    let stand_in = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/upgrade/claude.sh");
    let home = Home::old(json!({
        "lanes": [{ "id": "a", "worker": "claude" }, { "id": "b", "worker": "claude" }],
        "workers": { "claude": { "cliPath": stand_in } },
    }));
    let reset = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() + 3600;
    let report = |used: f64| {
        home.sandbox.write("threads/window", json!({ "utilization": used, "resetsAt": reset }).to_string());
    };
    report(used);
    let first = home.expect(&["run", "x"], json!({ "resultText": "ok", "usage": { "inputTokens": 100 } }));
    home.text(&["run", "--detach", "x"]);
    home.until("ext-2", json!({ "status": status }));

    home.upgrade();
    // No worker has reported to the new daemon, so only the old reading can stop this job.
    home.text(&["run", "--detach", "--lane", "b", "x"]);
    home.until("ext-3", json!({ "status": status }));
    home.text(&["cancel", "ext-3"]);
    report(0.1);
    home.text(&["approve", "ext-2", "--quota"]);
    home.expect(&["wait", "ext-2"], json!({ "resultText": "ok", "sessionId": first["sessionId"] }));
    home.expect(&["run", "x"], json!({ "resultText": "ok" }));
}

//! A budget stops the real products in mid-turn.

use serde_json::{Value, json};

use crate::{
    agents::Login,
    rig::{CLAUDE, CODEX, Product, Rig, answer, assert_has, assert_mentions, id},
    sandbox::{eventually, signal},
};

/// Five requests of 1,010 tokens, each late enough for a stop to land before its reply.
const WORK: &str = "@@usage 1000 @@stall 1500 @@shell true @@shell true @@shell true @@shell true";

for_both!(each_limit_stops_a_turn_and_a_yes_goes_on_in_its_thread);

/// Runs a task whose first request spends all of `limit`, and gives the held job.
#[track_caller]
fn assert_stopped(rig: &Rig, limit: &str, task: &str) -> Value {
    let before = rig.model_requests();
    let held = rig.run_with(&["--budget", limit], task);
    assert_has(&held, json!({ "status": "held", "needs": ["budget"], "attempts": 1 }));
    assert!(rig.model_requests() - before <= 2, "it went on for {} requests", rig.model_requests() - before);
    held
}

fn each_limit_stops_a_turn_and_a_yes_goes_on_in_its_thread(product: Product) {
    let rig = Rig::new(product);
    let held = assert_stopped(&rig, "1k", &format!("WORD=kiwi @@limits 5 10 {WORK}"));
    assert_eq!(held["usage"]["inputTokens"], 1000);
    rig.text(&["approve", id(&held)]);
    assert_has(&rig.wait(id(&held)), json!({ "status": "completed", "sessionId": held["sessionId"] }));
    assert_mentions(rig.last_request(), "WORD=kiwi");

    // The request that gives the answer may go past the limit.
    assert_eq!(answer(&rig.run_with(&["--budget", "1k"], "@@usage 5000 @@say whole")), "whole");

    let held = assert_stopped(&rig, "5%", &format!("@@limits 5 17 {WORK}"));
    assert_mentions(&held["note"], "7% of 5%");

    if product == CLAUDE {
        assert!(assert_stopped(&rig, "$0.001", WORK)["usage"]["costUsd"].as_f64().unwrap() > 0.001);
    } else {
        assert_mentions(
            rig.stderr(&["run", "--lane", product, "--budget", "$5", "x"], 2),
            "reports no price",
        );
    }
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn a_turn_is_stopped_with_no_daemon_there() {
    let rig = Rig::new(CODEX);
    let task = format!("@@shell touch began; until [ -e release ]; do sleep 0.05; done {WORK}");
    let job = rig.run_with(&["--budget", "2k", "--detach"], &task);
    eventually("the command to start", || rig.path("project/began").exists().then_some(()));
    signal(rig.daemon().unwrap(), "KILL");
    rig.release();
    let log = format!("home/logs/{}.1.jsonl", id(&job));
    eventually("the keeper to stop the turn", || rig.read(&log).contains("budget-stop").then_some(()));

    let held = rig.wait(id(&job));
    assert_has(&held, json!({ "status": "held", "needs": ["budget"], "attempts": 1 }));
    assert_eq!(held["usage"]["inputTokens"], 2000);
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn a_share_of_a_plan_is_not_ignored_on_an_api_key() {
    let rig = Rig::with_login(CLAUDE, Login::Key);
    rig.write(
        "home/config.json",
        json!({ "workers": { CLAUDE: { "passEnv": ["ANTHROPIC_API_KEY"] } } }).to_string(),
    );
    assert_mentions(
        rig.stderr(&["run", "--lane", CLAUDE, "--budget", "5%", "x"], 2),
        "no subscription window",
    );

    // Only a turn shows that a provider in Codex's own config has no plan.
    let rig = Rig::with_login(CODEX, Login::Key);
    rig.write("home/config.json", json!({ "workers": { CODEX: { "passEnv": ["MOCK_KEY"] } } }).to_string());
    let job = rig.run_with(&["--budget", "5%"], WORK);
    assert_has(&job, json!({ "status": "failed", "failureKind": "config" }));
    assert_mentions(&job["lastError"], "limit it by tokens");
    assert!(rig.model_requests() <= 3, "it went on for {} requests", rig.model_requests());
}

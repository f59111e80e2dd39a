//! One job: what it records, and how it is steered, cut short and retried.

use std::fs;

use serde_json::{Value, json};

use crate::rig::{CLAUDE, LONG_COMMAND, Product, Rig, answer, assert_has, assert_mentions, id, names};

for_both!(
    a_job_records_its_own_files_model_and_usage,
    cancel_ends_the_command_and_keeps_the_thread,
    a_steer_reaches_the_running_turn,
    a_timeout_ends_the_turn_and_keeps_the_thread,
    an_outage_is_retried_in_the_same_thread,
    a_lasting_outage_is_given_up,
);

fn a_job_records_its_own_files_model_and_usage(product: Product) {
    let rig = Rig::new(product);
    let report = rig.out_directory("ext-1").join("report.md");
    let first =
        rig.run(&format!("@@write {} findings @@shell echo edited > code @@say done", report.display()));
    assert_eq!(answer(&first), "done");
    assert_has(&first, json!({ "artifacts": [report], "denials": [], "warnings": [], "attempts": 1 }));
    assert_eq!(fs::read_to_string(&report).unwrap(), "findings\n");
    assert_eq!(names(&rig.path("project")), ["code"]);
    assert_has(&first["usage"], json!({ "inputTokens": 300, "outputTokens": 30 }));
    let log = rig.text(&["logs", id(&first)]);
    assert!(log.lines().any(|line| line.contains(" tool ") && line.contains("echo edited > code")), "{log}");

    // The products count for the whole thread, in a warm process and in a new one.
    let cost = |job: &Value| job["usage"]["costUsd"].as_f64();
    assert_eq!(cost(&first).is_some_and(|cost| cost > 0.0), product == CLAUDE);
    for _ in ["warm", "cold"] {
        let next = rig.run("@@inspect");
        let seen: Value = serde_json::from_str(answer(&next)).unwrap();
        assert_has(&next, json!({ "actualModel": seen["model"], "artifacts": [] }));
        assert_has(&next["usage"], json!({ "inputTokens": 100, "outputTokens": 10 }));
        assert_eq!(
            cost(&next).map(|cost| (cost * 3e9).round()),
            cost(&first).map(|cost| (cost * 1e9).round())
        );
        rig.stop();
    }
}

fn cancel_ends_the_command_and_keeps_the_thread(product: Product) {
    let rig = Rig::new(product);
    let job = rig.submit(&format!("WORD=kiwi {LONG_COMMAND}"));
    let running = rig.wait_for_command(&job);
    assert!(rig.runs_command());
    assert_has(&rig.json(&["cancel", &job]), json!({ "status": "canceled" }));
    assert!(!rig.runs_command(), "{:#?}", rig.processes());
    assert_eq!(names(&rig.path("project")), ["effects"]);

    let next = rig.run("@@recall WORD");
    assert_eq!((answer(&next), &next["sessionId"]), ("WORD=kiwi", &running["sessionId"]));
}

fn a_steer_reaches_the_running_turn(product: Product) {
    let rig = Rig::new(product);
    let job = rig.submit(&format!("{LONG_COMMAND} @@say as planned"));
    rig.wait_for_command(&job);
    rig.text(&["steer", &job, "@@say as steered"]);
    rig.release();
    let steered = rig.wait(&job);
    assert!(answer(&steered).ends_with("as steered"), "{steered:#}");
    assert_has(&steered, json!({ "attempts": 1 }));
}

fn a_timeout_ends_the_turn_and_keeps_the_thread(product: Product) {
    let rig = Rig::new(product);
    answer(&rig.run("WORD=kiwi"));
    let late = rig.run_with(&["--timeout", "1s"], "@@stall");
    assert_has(&late, json!({ "status": "retryable", "failureKind": "timeout", "attempts": 1 }));
    assert_eq!(answer(&rig.json(&["resume", id(&late), "@@recall WORD"])), "WORD=kiwi");
}

fn an_outage_is_retried_in_the_same_thread(product: Product) {
    let rig = Rig::new(product);
    rig.shorten_retries();
    let first = rig.run("WORD=kiwi");
    // That is more failures than the product gets over by itself.
    let job = rig.run(&format!("@@fail 500 {} @@recall WORD", if product == CLAUDE { 4 } else { 23 }));
    assert_eq!((answer(&job), &job["sessionId"]), ("WORD=kiwi", &first["sessionId"]));
    assert_has(&job, json!({ "attempts": 2, "failureKind": null }));
}

fn a_lasting_outage_is_given_up(product: Product) {
    let rig = Rig::new(product);
    rig.shorten_retries();
    let first = rig.run("hello");
    let job = rig.run("@@fail 500");
    assert_has(&job, json!({ "status": "retryable", "failureKind": "server", "attempts": 4 }));
    assert_eq!(job["sessionId"], first["sessionId"]);
    assert_mentions(rig.stderr(&["wait", id(&job)], 1), "laneway resume ext-2");
}

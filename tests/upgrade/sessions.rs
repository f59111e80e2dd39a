//! An MCP session with jobs, children, a ledger, and mail that it has not read.

use serde_json::json;

use crate::{
    home::{Home, UNTIL_RELEASED, task},
    mcp::Client,
    sandbox::eventually,
};

#[test]
#[ignore = "needs an earlier release; run scripts/upgrade"]
fn a_parent_reads_its_mail_once_and_continues_its_children() {
    let home = Home::old(json!({ "supa": { "ladder": [{ "id": "only", "worker": "stand-in" }] } }));
    let mut parent = Client::session(&home);
    parent.call("supa_session", json!({ "action": "enable" }));
    let note =
        json!({ "action": "write", "kind": "decision", "tags": ["api"], "text": "Keep the first API." });
    parent.call("supa_context", note);
    // The answers are in capitals, so that a reply which quotes a task is not taken for one that has its answer.
    let answering =
        |name: &str, wait: &str| task(name, &format!("{wait}; answer=$(echo {name} | tr a-z A-Z)"));
    parent.call("supa_spawn", json!({ "brief": answering("read-child", ":"), "difficulty": 3 }));
    eventually("the first report", || {
        parent.call("supa_inbox", json!({ "action": "drain" })).contains("READ-CHILD").then_some(())
    });
    let spawn =
        json!({ "brief": answering("ended-child", UNTIL_RELEASED), "difficulty": 3, "label": "scout" });
    parent.call("supa_spawn", spawn);
    parent.call("delegate_stand_in", json!({ "task": answering("delegated", UNTIL_RELEASED) }));
    let until_upgraded = "until [ -e $THREADS/upgraded ]; do sleep 0.05; done";
    parent
        .call("supa_spawn", json!({ "brief": answering("running-child", until_upgraded), "difficulty": 3 }));
    let ledger = parent.call("supa_context", json!({ "action": "list" }));
    // The jobs end after the host has quit, so that their notices stay in the store.
    parent.quit();
    home.release_workers();
    let child = home.until("ext-2", json!({ "status": "completed" }));
    home.until("ext-3", json!({ "status": "completed" }));
    home.until_begun("ext-4");

    home.upgrade();
    home.sandbox.write("threads/upgraded", "");
    home.until("ext-4", json!({ "status": "completed", "attempts": 1 }));
    let mut parent = Client::session(&home);
    let answers = ["ENDED-CHILD", "DELEGATED", "RUNNING-CHILD"];
    eventually("all the mail", || {
        parent.call("supa_inbox", json!({ "action": "drain" }));
        answers.iter().all(|answer| parent.transcript.contains(answer)).then_some(())
    });
    let mut transcript = parent.transcript.clone();
    parent.quit();

    // Mail that was read must not come back with the next daemon and server either.
    home.text(&["daemon", "stop"]);
    let mut parent = Client::session(&home);
    let brief = answering("continued", ":");
    parent.call("supa_spawn", json!({ "continue": child["lane"], "brief": brief }));
    let fields = json!({ "status": "completed", "lane": child["lane"], "sessionId": child["sessionId"] });
    home.until("ext-5", fields);
    eventually("the new report", || {
        parent.call("supa_inbox", json!({ "action": "drain" })).contains("CONTINUED").then_some(())
    });
    transcript += &parent.transcript;
    for answer in answers {
        assert_eq!(transcript.matches(answer).count(), 1, "{answer} in:\n{transcript}");
    }
    assert!(!transcript.contains("READ-CHILD"), "{transcript}");

    let note = ledger.lines().find(|line| line.contains("Keep the first API.")).unwrap();
    assert!(parent.call("supa_context", json!({ "action": "list" })).contains(note));
    assert!(parent.call("supa_status", json!({})).contains("scout"));
    let mut runs = home.runs();
    runs.sort();
    assert_eq!(runs, ["continued", "delegated", "ended-child", "read-child", "running-child"]);
}

//! Jobs that have not ended when the binary is replaced.

use std::{fs, process::Command};

use serde_json::{Value, json};

use crate::{
    home::{Home, UNTIL_RELEASED, task},
    mcp::Client,
    sandbox::eventually,
    snapshot::Snapshot,
};

/// Leaves ext-1 running, with ext-2 and its own follow-up ext-3 queued behind it. Gives the thread of ext-1.
fn leave_a_queue(home: &Home) -> Value {
    let running = task("running", &format!("{UNTIL_RELEASED}; echo made >$out/artifact"));
    home.text(&["run", "--detach", "--lane", "a", "--check", "true", &running]);
    home.text(&["run", "--detach", "--lane", "a", &task("queued", "")]);
    home.text(&["resume", "--detach", "ext-1", &task("follow-up", "")]);
    home.expect(&["show", "ext-2"], json!({ "status": "queued" }));
    eventually("the worker to begin", || (home.runs() == ["running"]).then_some(()));
    home.until_begun("ext-1")
}

fn assert_queue_ends(home: &Home, thread: &Value) {
    for (job, answer) in [("ext-2", "queued"), ("ext-3", "follow-up")] {
        home.expect(&["wait", job], json!({ "resultText": answer, "attempts": 1, "sessionId": thread }));
    }
    assert_eq!(home.runs(), ["running", "queued", "follow-up"]);
}

fn assert_running_job_is_collected(home: &Home) {
    let fields = json!({ "resultText": "running", "attempts": 1, "verdict": "verified" });
    let job = home.expect(&["wait", "ext-1"], fields);
    assert_eq!(fs::read_to_string(job["artifacts"][0].as_str().unwrap()).unwrap(), "made\n");
}

#[test]
#[ignore = "needs an earlier release; run scripts/upgrade"]
fn a_running_job_goes_on_in_its_old_keeper() {
    let home = Home::old(json!({}));
    let thread = leave_a_queue(&home);
    home.text(&["run", "--detach", "--lane", "b", "--cwd", "../user", &format!("$ {UNTIL_RELEASED}")]);
    home.until_begun("ext-4");
    let old_keepers = home.sandbox.keepers();
    assert_eq!(old_keepers.len(), 2);

    home.upgrade();
    home.text(&["cancel", "ext-4"]);
    home.expect(&["wait", "ext-4"], json!({ "status": "canceled" }));
    home.release_workers();
    assert_running_job_is_collected(&home);
    assert_queue_ends(&home, &thread);
    eventually("the old keepers to end", || {
        home.sandbox.keepers().iter().all(|keeper| !old_keepers.contains(keeper)).then_some(())
    });
}

#[test]
#[ignore = "needs an earlier release; run scripts/upgrade"]
fn a_result_that_no_old_daemon_saw_is_collected() {
    let home = Home::old(json!({}));
    let thread = leave_a_queue(&home);
    let before = Snapshot::take(&home);
    home.text(&["daemon", "stop"]);
    home.release_workers();
    eventually("the keeper to end", || home.sandbox.keepers().is_empty().then_some(()));

    home.upgrade_from(&before, &["jobs.ext-1", "logs.ext-1", "jobs.ext-2", "logs.ext-2", "stats"]);
    assert_running_job_is_collected(&home);
    assert_queue_ends(&home, &thread);
}

#[test]
#[ignore = "needs an earlier release; run scripts/upgrade"]
fn a_job_whose_processes_were_all_killed_is_resumed_in_its_thread() {
    let home = Home::old(json!({}));
    let thread = leave_a_queue(&home);
    let before = Snapshot::take(&home);
    home.kill_everything();

    let changed = [
        "jobs.ext-1.attempts",
        "jobs.ext-1.pid",
        "jobs.ext-1.failureKind",
        "jobs.ext-1.lastError",
        "jobs.ext-1.warnings",
        "logs.ext-1",
    ];
    home.upgrade_from(&before, &changed);
    let fields = json!({ "status": "completed", "attempts": 2, "sessionId": thread, "verdict": "verified" });
    home.expect(&["wait", "ext-1"], fields);
    assert_queue_ends(&home, &thread);
}

#[test]
#[ignore = "needs an earlier release; run scripts/upgrade"]
fn a_running_job_and_a_queued_one_end_in_their_worktrees() {
    let home = Home::old(json!({}));
    home.sandbox.check_out(&[("kept", b"")]);
    for name in ["running", "queued"] {
        let task = task(name, &format!("{UNTIL_RELEASED}; echo {name} >{name}"));
        home.text(&["run", "--detach", "--lane", "a", "--worktree", "--check", "true", &task]);
    }
    home.until_begun("ext-1");

    home.upgrade();
    home.release_workers();
    for (job, file) in [("ext-1", "A running"), ("ext-2", "A queued")] {
        home.expect(&["wait", job], json!({ "verdict": "verified", "worktree": { "files": [file] } }));
        home.text(&["apply", job]);
    }
    assert_eq!(home.sandbox.git(&["status", "--porcelain"]), "?? queued\n?? running\n");
    assert_eq!(home.runs(), ["running", "queued"]);
}

#[test]
#[ignore = "needs an earlier release; run scripts/upgrade"]
fn a_held_job_and_a_waiting_one_go_on_once_they_are_approved() {
    let home = Home::old(json!({ "limits": { "retrySeconds": 3600 } }));
    let mut session = Client::session(&home);
    session.call("delegate_stand_in", json!({ "task": task("held", ""), "lane": "a", "cwd": "../user" }));
    session.quit();
    home.until("ext-1", json!({ "status": "held" }));
    let limited = r#"mkdir $THREADS/once && echo '{"error": "rate limit"}' && exit 1"#;
    home.text(&["run", "--detach", "--lane", "b", &task("waiting", limited)]);
    let waiting = home.until("ext-2", json!({ "status": "waiting" }));

    home.upgrade();
    home.text(&["approve", "ext-1"]);
    home.expect(&["wait", "ext-1"], json!({ "resultText": "held", "cwd": home.sandbox.path("user") }));
    home.text(&["approve", "ext-2"]);
    let fields = json!({ "status": "completed", "attempts": 2, "sessionId": waiting["sessionId"] });
    home.expect(&["wait", "ext-2"], fields);
    assert_eq!(home.runs(), ["waiting", "held"]);
}

#[test]
#[ignore = "needs an earlier release; run scripts/upgrade"]
fn an_open_question_is_answered() {
    // A recipe's worker gets no MCP server to ask through, so this one speaks ACP.
    let stand_in = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/acp-stand-in.sh");
    let acp = json!({ "args": ["-c", r#"tee requests | "$0""#, stand_in] });
    let home = Home::old(json!({
        "lanes": [{ "id": "a", "worker": "agent" }],
        "products": { "agent": { "bin": { "names": ["sh"] }, "acp": acp } },
        "workers": {},
    }));
    home.sandbox.write("project/script", "echo asking >>runs; await answered");
    home.text(&["run", "--detach", "Ask first."]);
    eventually("the agent's turn", || home.sandbox.path("project/runs").exists().then_some(()));
    let mut worker = Client::spawn(&mut server_of_agent(&home));
    worker.call("supa_report", json!({ "text": "Half done." }));
    worker.begin_call("supa_context_request", json!({ "question": "Which colour?" }));
    home.until(
        "ext-1",
        json!({ "question": { "text": "Which colour?" }, "report": { "text": "Half done." } }),
    );

    home.upgrade();
    home.text(&["answer", "ext-1", "Green."]);
    assert!(worker.finish_call().contains("Green."));
    worker.call("supa_context", json!({ "action": "write", "text": "It is green." }));
    assert!(home.sandbox.read("project/.dsh-supa/context.jsonl").contains("It is green."));
    home.sandbox.write("project/answered", "");
    home.expect(&["wait", "ext-1"], json!({ "resultText": "ok", "attempts": 1, "question": null }));
    assert_eq!(home.sandbox.read("project/runs"), "asking\n");
}

/// The MCP server that the ACP stand-in was told to start. It cannot speak MCP, so the test does that for it.
fn server_of_agent(home: &Home) -> Command {
    let find = || {
        let requests = home.sandbox.read("project/requests");
        serde_json::from_str::<Value>(requests.lines().find(|line| line.contains("session/new"))?).ok()
    };
    let request = eventually("the request for a thread", find);
    let server = &request["params"]["mcpServers"][0];
    let args: Vec<_> = server["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap()).collect();
    let mut command = home.command(&args);
    for variable in server["env"].as_array().unwrap() {
        command.env(variable["name"].as_str().unwrap(), variable["value"].as_str().unwrap());
    }
    command
}

//! Nothing of a worker's goes on after its job, whatever the product.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, eventually};

/// The lane `a` has an ACP agent that runs `script` in its first turn.
fn with_agent(script: &str) -> Sandbox {
    let sandbox = Sandbox::empty();
    let bin = json!({ "names": ["acp-stand-in.sh"], "roots": [concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support")] });
    sandbox.configure(json!({
        "lanes": [{ "id": "a", "worker": "agent" }],
        "products": { "agent": { "label": "Agent", "bin": bin, "acp": { "args": [] } } },
    }));
    sandbox.write("project/script", script);
    sandbox
}

#[track_caller]
fn run(sandbox: &Sandbox, options: &[&str], task: &str) -> Value {
    let job = sandbox.json(&[&["run", "--lane", "a", "--authority", "full", task], options].concat());
    assert_eq!((&job["status"], &job["resultText"]), (&json!("completed"), &json!("ok")), "{job:#}");
    job
}

fn runs(sandbox: &Sandbox, part: &str) -> bool {
    sandbox.processes().iter().any(|(_, command)| command.contains(part))
}

#[test]
fn a_command_that_is_left_running_is_stopped_before_the_checks_and_named() {
    let script =
        "/usr/bin/setsid sh -c 'echo $$ >pid; exec sleep 601' >/dev/null 2>&1 & until [ -s pid ]; do :; done";
    let check = r#"[ -z "$(tr -d '\0' </proc/$(cat pid)/cmdline)" ]"#;
    for (sandbox, task) in
        [(Sandbox::new(), format!("$ {script}")), (with_agent(&format!("call; ({script})")), "go".into())]
    {
        let job = run(&sandbox, &["--check", check, "--repairs", "0"], &task);
        assert_eq!(job["warnings"], json!(["stopped what the worker had left running: sleep 601"]));
        assert_eq!(job["verdict"], "verified", "{job:#}");
        assert!(!runs(&sandbox, "sleep 601"));
        assert_eq!(run(&sandbox, &[], "next")["sessionId"], job["sessionId"]);
    }
}

#[test]
fn a_worker_that_acts_between_jobs_is_ended_and_the_next_job_is_told() {
    let request = r#"echo '{"id":1,"method":"session/request_permission"}'"#;
    for (act, action) in
        [("say more", "began a turn"), ("call", "called a tool"), (request, "asked for something")]
    {
        let sandbox = with_agent(&format!("(await go; {act}; sleep 602) &"));
        let first = run(&sandbox, &[], "go");
        sandbox.write("project/go", "");
        eventually("the worker's end", || {
            (!runs(&sandbox, "acp-stand-in") && !runs(&sandbox, "sleep 602")).then_some(())
        });

        let next = run(&sandbox, &[], "next");
        let warning = format!("Agent {action} while it had no job, so its process was ended");
        assert_eq!((&next["warnings"], &next["sessionId"]), (&json!([warning]), &first["sessionId"]));
        assert!(sandbox.read("home/daemon.log").contains(&warning));
    }
}

#[test]
fn a_worker_that_acts_during_the_checks_is_ended_at_once() {
    let sandbox = with_agent("echo $$ >pid; (await go; call) &");
    let check = r#": >go; while [ -n "$(tr -d '\0' </proc/$(cat pid)/cmdline)" ]; do sleep 0.02; done"#;
    let job = run(&sandbox, &["--check", check], "go");
    assert_eq!(job["warnings"], json!(["Agent called a tool while it had no job, so its process was ended"]));
}

#[test]
fn a_late_notification_and_a_server_of_its_own_leave_a_worker_warm() {
    let late = r#"update '{"sessionUpdate":"available_commands_update","availableCommands":[]}'"#;
    let sandbox = with_agent(&format!("call; sleep 603 & (await go; {late}; : >sent) &"));
    let first = run(&sandbox, &[], "go");
    sandbox.write("project/go", "");
    eventually("the notification", || sandbox.path("project/sent").exists().then_some(()));
    let next = run(&sandbox, &[], "next");
    assert_eq!(
        (&first["warnings"], &next["warnings"], &next["pid"]),
        (&json!([]), &json!([]), &first["pid"])
    );
}

#[test]
fn the_first_lines_that_cannot_be_read_leave_a_trace() {
    let sandbox = with_agent("for n in 1 2 3 4 5; do echo noise $n; done");
    let trace = |n| {
        format!("skipped a line from Agent 4.5.6 that Laneway cannot read (it is not JSON-RPC): noise {n}")
    };
    assert_eq!(run(&sandbox, &[], "go")["warnings"], json!([trace(1), trace(2), trace(3)]));
}

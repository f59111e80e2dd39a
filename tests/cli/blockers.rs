//! A worker that says in its answer that it is blocked.

use serde_json::json;

use crate::{host::Host, sandbox::Sandbox};

const QUOTED: &str = "The worker says that it is blocked: - The database is down.";

/// A task whose answer is longer than a record, a list or a notice holds, and ends with `blockers`.
fn task(blockers: &str) -> String {
    format!(r"$ answer='{}\n\n## BLOCKERS\n{blockers}'", "Tried. ".repeat(500))
}

#[test]
fn the_command_line_shows_it_and_keeps_its_exit_code() {
    let sandbox = Sandbox::new();
    let ending = sandbox.stderr(&["run", &task("- The database is down.")], 0);
    assert!(ending.starts_with("ext-1 completed with blockers") && ending.contains(QUOTED), "{ending}");
    assert!(sandbox.text(&["jobs"]).contains("completed with blockers"));
    assert!(sandbox.text(&["show", "ext-1"]).contains(QUOTED));

    sandbox.text(&["daemon", "stop"]);
    let listed = &sandbox.json(&["jobs"])[0];
    assert_eq!([&listed["status"], &listed["blockers"]], ["completed", "- The database is down."]);

    let ending = sandbox.stderr(&["resume", "ext-1", &task("None.")], 0);
    assert!(ending.starts_with("ext-2 completed after") && !ending.contains("blocked"), "{ending}");
}

#[test]
fn a_session_is_told() {
    let sandbox = Sandbox::new();
    sandbox.text(&["daemon", "start"]);
    let mut host = Host::attach(&sandbox.path("home"), "s", &sandbox.path("project"), &sandbox.env).unwrap();
    host.tool("delegate_stand_in", "1", json!({ "task": task("- The database is down.") })).unwrap();
    let notice = host.command("deliver").unwrap();
    assert_eq!(notice["summary"], "ext-1 in lane a is completed with blockers");
    assert!(notice["text"].as_str().unwrap().contains(QUOTED), "{notice}");

    let mut check = |args| host.tool("check_external_job", "2", args).unwrap().to_string();
    let job = check(json!({ "job_id": "ext-1", "include_output": false }));
    assert!(job.contains("Status: completed with blockers") && job.contains(QUOTED), "{job}");
    assert!(check(json!({})).contains("| ext-1 | a | completed with blockers |"));
}

//! `daemon.log`: its level, what it says of a job, and its size.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    os::unix::net::UnixStream,
};

use serde_json::Value;

use crate::sandbox::{Sandbox, eventually};

fn at_level(level: &str) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.env.insert("LANEWAY_LOG".into(), level.into());
    sandbox
}

#[test]
fn a_jobs_steps_are_traced_under_its_id_with_no_task_answer_or_secret() {
    let mut sandbox = at_level("trace");
    sandbox.env.insert("MY_TOKEN".into(), "private-token".into());
    sandbox.text(&["run", "--check", "echo private-output", "$ answer=private-answer"]);
    sandbox.stderr(&["run", r#"$ echo '{"error": "private-error"}'; exit 1"#], 1);
    let log = sandbox.read("home/daemon.log");
    let mut lines = log.lines().filter(|line| line.contains("job{id=ext-1"));
    for step in ["running", "preparing", "the turn begins", "ending=answered", "checking", "completed"] {
        assert!(lines.any(|line| line.contains(step)), "{step}: {log}");
    }
    assert!(log.contains("failure=error") && !log.contains("private"), "{log}");
}

#[test]
fn a_job_that_goes_well_leaves_no_line_by_default_and_a_wrong_level_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.text(&["run", "x"]);
    assert_eq!(sandbox.read("home/daemon.log"), "");
    assert!(at_level("loud").stderr(&["jobs"], 1).contains(r#"LANEWAY_LOG is "loud"; set it to"#));
}

#[test]
fn a_keeper_says_that_it_cannot_read_a_request_without_quoting_it() {
    let sandbox = Sandbox::new();
    // Without callbacks, a keeper has only one socket.
    sandbox.configure(serde_json::json!({ "limits": { "questionMinutes": 0 } }));
    sandbox.text(&["run", "x"]);
    let mut files = sandbox.path("home/run").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let socket = files.find(|it| it.extension() == Some("sock".as_ref()) && !it.ends_with("daemon.sock"));
    let mut keeper = UnixStream::connect(socket.unwrap()).unwrap();
    let greeting: Value = BufReader::new(&keeper).lines().next().unwrap().unwrap().parse().unwrap();
    fs::write(sandbox.path("home/run").join(greeting["nonce"].as_str().unwrap()), "").unwrap();
    keeper.write_all(b"{}\n{\"start\": \"private\"}\n").unwrap();
    let log = eventually("the line", || Some(sandbox.read("home/daemon.log")).filter(|log| !log.is_empty()));
    assert!(log.contains("Request that cannot be read") && !log.contains("private"), "{log}");
}

#[test]
fn a_full_log_is_set_aside_and_every_process_writes_to_the_new_one() {
    let sandbox = at_level("info");
    sandbox.text(&["run", "x"]);
    let full = "x".repeat(4 << 20);
    sandbox.write("home/daemon.log", &full);
    sandbox.text(&["run", "x"]);
    let log = sandbox.read("home/daemon.log");
    assert!(log.len() < 10_000 && log.contains("the turn begins") && log.contains("completed"));
    assert!(sandbox.read("home/daemon.log.old") == full);
}

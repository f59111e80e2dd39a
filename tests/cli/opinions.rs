//! One task on several lanes, and one job's work as another's context.

use std::fs;

use serde_json::{Value, json};

use crate::{
    host::Host,
    sandbox::{Sandbox, eventually, signal},
};

const BOTH: [&str; 5] = ["run", "--lane", "a", "--lane", "b"];

fn column(jobs: &Value, pointer: &str) -> Vec<Value> {
    jobs.as_array().unwrap().iter().map(|job| job.pointer(pointer).cloned().unwrap_or_default()).collect()
}

#[test]
fn each_writer_has_a_worktree_and_one_failure_sinks_no_other() {
    let sandbox = Sandbox::new();
    sandbox.check_out(&[("file", b"old\n")]);
    let task = "$ case $out in */a/jobs/*) exit 1;; esac; echo new >file; answer=changed";
    let output = sandbox.output(&[&BOTH[..], &[task]].concat());
    let text = String::from_utf8(output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(
        text.contains("== ext-1 failed") && text.contains("\nchanged\n") && text.contains("VERDICT"),
        "{text}"
    );
    assert_eq!(sandbox.read("project/file"), "old\n");

    let review = sandbox.json(&["run", "--lane", "a", "--from", "ext-2", "Review it."]);
    let packet = fs::read_to_string(review["packetPath"].as_str().unwrap()).unwrap();
    assert!(packet.contains("Its answer:\n\n```\nchanged") && packet.contains("-old\n+new\n"), "{packet}");
}

#[test]
fn a_shared_directory_that_is_no_checkout_is_only_read() {
    let sandbox = Sandbox::new();
    // The sandbox may itself be inside a checkout.
    let plain = tempfile::tempdir().unwrap();
    fs::create_dir(plain.path().join(".git")).unwrap();
    let run = [&BOTH[..], &["--cwd", plain.path().to_str().unwrap(), "What is here?"]].concat();
    let jobs = sandbox.json(&run);
    assert_eq!(column(&jobs, "/authority"), ["read-only", "read-only"]);
    assert!(jobs[1]["warnings"][0].as_str().unwrap().contains("is no git checkout"));
    assert!(sandbox.stderr(&[&run[..], &["--authority", "workspace"]].concat(), 2).contains("git init"));
}

#[test]
fn a_mistake_in_one_lane_stores_no_job() {
    let sandbox = Sandbox::new();
    assert!(sandbox.stderr(&["run", "--lane", "a", "--lane", "z", "x"], 2).contains("no lane `z`"));
    assert!(sandbox.stderr(&["run", "--lane", "a", "--lane", "A", "x"], 2).contains("named twice"));
    assert_eq!(sandbox.json(&["jobs"]), json!([]));
    let open = sandbox.detach("a", "$ sleep 600");
    assert!(sandbox.stderr(&["run", "--from", &open, "x"], 2).contains("wait for it first"));
}

#[test]
fn a_fan_out_survives_a_kill_and_has_one_notice() {
    let sandbox = Sandbox::new();
    sandbox.check_out(&[("file", b"old\n")]);
    let attach = || {
        sandbox.text(&["daemon", "start"]);
        Host::attach(&sandbox.path("home"), "session", &sandbox.path("project"), &sandbox.env).unwrap()
    };
    let args = json!({ "task": "$ echo more >>file; mkfifo $out/go; cat $out/go", "lanes": ["a", "b"] });
    attach().tool("delegate_stand_in", "call", args.clone()).unwrap();
    let gates =
        ["a/jobs/ext-1", "b/jobs/ext-2"].map(|job| sandbox.path(&format!("user/.dsh/workers/{job}/out/go")));
    eventually("both workers at once", || gates.iter().all(|gate| gate.exists()).then_some(()));
    signal(sandbox.daemon().unwrap(), "KILL");
    gates.iter().for_each(|gate| fs::write(gate, "").unwrap());

    let mut host = attach();
    let notice = host.command("deliver").unwrap();
    assert_eq!(notice["summary"], "ext-1, ext-2 have ended");
    host.answer(&notice, Some(true)).unwrap();
    assert_eq!(host.tool("delegate_stand_in", "call", args).unwrap()["covers"], notice["id"]);
    assert_eq!(column(&sandbox.json(&["jobs"]), "/worktree/summary"), ["1 file changed, 1 insertion(+)"; 2]);

    let mut control = |action| {
        let reply = host.tool("control_external_job", action, json!({ "action": action, "job_id": "ext-2" }));
        reply.unwrap()["text"].as_str().unwrap().to_owned()
    };
    assert!(control("diff").contains("+more") && control("apply").contains("applied to"));
    assert_eq!(sandbox.read("project/file"), "old\nmore\n");
    host.tool("delegate_stand_in", "next", json!({ "task": "x" })).unwrap();
    assert_eq!(host.command("deliver").unwrap()["job"], "ext-3");
}

#[test]
fn a_model_neither_copies_nor_changes_a_checkout_outside_its_workspace() {
    let sandbox = Sandbox::new();
    sandbox.check_out(&[("file", b"old\n")]);
    sandbox.text(&["run", "--worktree", "$ echo new >file"]);
    let mut host =
        Host::attach(&sandbox.path("home"), "session", &sandbox.path("threads"), &sandbox.env).unwrap();
    let calls = [
        ("delegate_stand_in", json!({ "task": "x", "cwd": sandbox.path("project"), "worktree": true })),
        ("control_external_job", json!({ "action": "apply", "job_id": "ext-1" })),
        ("control_external_job", json!({ "action": "discard", "job_id": "ext-1" })),
    ];
    for (tool, args) in calls {
        let reply = host.tool(tool, "call", args).unwrap()["text"].to_string();
        assert!(reply.contains("Not done") && reply.contains("a person"), "{reply}");
    }
    assert_eq!(sandbox.json(&["show", "ext-1"])["worktree"]["state"], "open");
}

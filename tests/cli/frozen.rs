//! Daemons, keepers and git commands that stop answering.

use serde_json::json;

use crate::{
    sandbox::{Sandbox, eventually, signal},
    worktrees::project,
};

const ENDLESS: &str = "$ while :; do sleep 0.1; done";

#[test]
fn a_frozen_daemon_is_named_and_stop_ends_it_and_no_job() {
    let sandbox = Sandbox::new();
    let id = sandbox.detach("a", "$ echo >>starts; until [ -e go ]; do sleep 0.05; done; answer=whole");
    eventually("the worker", || sandbox.path("project/starts").exists().then_some(()));
    let daemon = sandbox.daemon().unwrap();
    signal(daemon, "STOP");
    let refusal = sandbox.stderr(&["jobs"], 1);
    assert!(refusal.contains(&format!("process {daemon} is frozen; `laneway daemon stop`")), "{refusal}");

    assert!(sandbox.text(&["daemon", "stop"]).starts_with("stopped"));
    assert!(sandbox.processes().iter().all(|(pid, _)| *pid != daemon));
    sandbox.write("project/go", "");
    assert_eq!([sandbox.text(&["wait", &id]), sandbox.read("project/starts")], ["whole\n", "\n"]);
}

#[test]
fn a_frozen_keeper_holds_up_no_cancellation_no_timeout_and_no_new_job() {
    let sandbox = Sandbox::new();
    let lanes = ["a", "b", "c"].map(|id| json!({ "id": id, "worker": "stand-in" }));
    sandbox.configure(json!({ "lanes": lanes }));
    sandbox.text(&["run", "--lane", "c", "x"]);
    let [canceled, timed] = [("a", "0"), ("b", "3s")].map(|(lane, limit)| {
        let options = ["--lane", lane, "--timeout", limit];
        let id = sandbox.text(&[&["run", "--detach"], &options[..], &[ENDLESS]].concat()).trim().to_owned();
        eventually("the thread", || sandbox.json(&["show", &id])["sessionId"].as_str().map(drop));
        id
    });
    let keepers = sandbox.keepers();
    keepers.iter().for_each(|pid| signal(*pid, "STOP"));
    let new = sandbox.detach("c", "x");

    assert_eq!(sandbox.json(&["cancel", &canceled])["status"], "canceled");
    assert_eq!(sandbox.text(&["wait", &new]), "ok\n");
    assert_eq!(sandbox.json(&["wait", &timed])["failureKind"], "timeout");
    let left = sandbox.processes();
    assert!(
        left.iter().all(|(pid, command)| !keepers.contains(pid) && !command.contains("stand-in.sh")),
        "{left:?}"
    );
}

/// Has git hang in any command whose arguments match `pattern`, once the project has a file `.git/hang`.
fn hang_git(sandbox: &Sandbox, pattern: &str) {
    let hang = "[ -e $GIT_DIR/hang ] && echo >$GIT_DIR/hung && sleep 600";
    sandbox.write("project/.git/before", format!("case $* in {pattern}) {hang};; esac"));
    sandbox.write("project/.git/hang", "");
}

#[test]
fn a_worktree_that_is_never_made_runs_out_of_time() {
    let sandbox = project();
    hang_git(&sandbox, "*'worktree add'*");
    let job = sandbox.json(&["run", "--worktree", "--timeout", "1s", "x"]);
    assert_eq!([&job["status"], &job["failureKind"]], ["retryable", "timeout"]);
}

#[test]
fn a_recording_that_hangs_is_given_up_on_cancel_and_made_later() {
    let sandbox = project();
    hang_git(&sandbox, "*--shortstat*");
    sandbox.text(&["run", "--detach", "--worktree", "$ echo work >new"]);
    eventually("git", || sandbox.path("project/.git/hung").exists().then_some(()));
    let job = sandbox.json(&["cancel", "ext-1"]);
    assert_eq!(job["resultText"], "ok");
    assert!(job["warnings"][0].as_str().unwrap().contains("could not be recorded"), "{job:#}");

    std::fs::remove_file(sandbox.path("project/.git/hang")).unwrap();
    assert!(sandbox.text(&["diff", "ext-1"]).contains("+work"));
}

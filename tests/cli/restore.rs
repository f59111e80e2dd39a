//! Homes that are restored, copied, moved or partly deleted.

use std::{fs, process::Command};

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, eventually};

const JOBS: &str = "user/.dsh/workers/a/jobs";

/// Starts `ext-1`, which runs until the project has a file `go`, and queues `ext-2` behind it.
fn busy() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.detach("a", "$ echo 1 >>effects; until [ -e go ]; do sleep 0.02; done; answer=first");
    sandbox.detach("a", "$ echo 2 >>effects; echo kept >$out/file; answer=second");
    eventually("the thread", || sandbox.json(&["show", "ext-1"])["sessionId"].as_str().map(drop));
    eventually("the work", || (sandbox.read("project/effects") == "1\n").then_some(()));
    sandbox
}

fn copy(sandbox: &Sandbox, from: &str, to: &str) {
    assert!(
        Command::new("cp").arg("-a").args([from, to].map(|it| sandbox.path(it))).status().unwrap().success()
    );
}

fn use_home(sandbox: &mut Sandbox, name: &str) {
    sandbox.env.insert("LANEWAY_HOME".into(), sandbox.path(name).display().to_string());
}

/// Lets both jobs finish, each of which must run once.
#[track_caller]
fn finish(sandbox: &Sandbox) {
    sandbox.write("project/go", "");
    assert_eq!(["ext-1", "ext-2"].map(|id| sandbox.text(&["wait", id])), ["first\n", "second\n"]);
    assert_eq!(sandbox.read("project/effects"), "1\n2\n");
}

#[track_caller]
fn left_alone(sandbox: &Sandbox, id: &str) -> Value {
    let job = sandbox.json(&["wait", id]);
    assert_eq!([&job["status"], &job["failureKind"]], ["retryable", "ran-elsewhere"], "{job:#}");
    job
}

#[test]
fn a_restored_home_repeats_no_job_and_overwrites_none() {
    let sandbox = busy();
    copy(&sandbox, "home", "backup");
    finish(&sandbox);
    sandbox.text(&["run", "--lane", "a", "$ echo later >$out/file"]);
    sandbox.text(&["daemon", "stop"]);
    fs::remove_dir_all(sandbox.path("home")).unwrap();
    copy(&sandbox, "backup", "home");

    left_alone(&sandbox, "ext-1");
    assert_eq!(
        left_alone(&sandbox, "ext-2")["artifacts"],
        json!([sandbox.path(JOBS).join("ext-2/out/file")])
    );
    assert_eq!(sandbox.read("project/effects"), "1\n2\n");

    let new = sandbox.json(&["run", "--lane", "a", "$ echo new >$out/file"]);
    assert_eq!([&new["id"], &new["status"]], ["ext-4", "completed"]);
    assert_eq!(sandbox.read(&format!("{JOBS}/ext-3/out/file")), "later\n");
    assert!(sandbox.read(&format!("{JOBS}/ext-3/packet.md")).contains("echo later"));
}

#[test]
fn a_copy_leaves_its_originals_jobs_to_that_and_runs_its_own() {
    let mut sandbox = busy();
    copy(&sandbox, "home", "copy");
    use_home(&mut sandbox, "copy");
    left_alone(&sandbox, "ext-1");
    let original = sandbox.path("home").display().to_string();
    assert!(left_alone(&sandbox, "ext-2")["lastError"].as_str().unwrap().contains(&original));
    assert_eq!(sandbox.json(&["run", "--lane", "a", "x"])["status"], "completed");
    sandbox.text(&["daemon", "stop"]);

    use_home(&mut sandbox, "home");
    finish(&sandbox);
    assert_eq!(sandbox.json(&["run", "--lane", "a", "x"])["id"], "ext-4");
}

#[test]
fn a_moved_home_goes_on_even_if_a_new_one_takes_its_place() {
    let mut sandbox = busy();
    sandbox.text(&["daemon", "stop"]);
    sandbox.write("project/go", "");
    eventually("the keeper to end", || sandbox.processes().is_empty().then_some(()));
    fs::rename(sandbox.path("home"), sandbox.path("moved")).unwrap();
    sandbox.text(&["daemon", "status"]);
    use_home(&mut sandbox, "moved");
    finish(&sandbox);
}

#[test]
fn deleting_run_disturbs_neither_the_daemon_nor_a_job() {
    let sandbox = busy();
    let daemon = sandbox.daemon();
    fs::remove_dir_all(sandbox.path("home/run")).unwrap();
    assert_eq!(sandbox.daemon(), daemon);
    finish(&sandbox);
    sandbox.text(&["daemon", "stop"]);
    eventually("every process to end", || sandbox.processes().is_empty().then_some(()));
}

#[test]
fn a_new_daemon_finds_a_keeper_whose_socket_was_deleted() {
    let sandbox = busy();
    sandbox.text(&["daemon", "stop"]);
    fs::remove_dir_all(sandbox.path("home/run")).unwrap();
    sandbox.text(&["daemon", "start"]);
    assert_eq!(sandbox.json(&["cancel", "ext-1"])["status"], "canceled");
    assert_eq!(sandbox.text(&["wait", "ext-2"]), "second\n");
    assert!(sandbox.processes().iter().all(|(_, command)| !command.contains("stand-in.sh")));
    assert_eq!(sandbox.read("project/effects"), "1\n2\n");
}

#[test]
fn a_daemon_ends_when_its_home_is_replaced() {
    let sandbox = Sandbox::new();
    sandbox.text(&["run", "x"]);
    let old = sandbox.daemon().unwrap();
    copy(&sandbox, "home", "backup");
    fs::rename(sandbox.path("home"), sandbox.path("old")).unwrap();
    fs::rename(sandbox.path("backup"), sandbox.path("home")).unwrap();
    eventually("the daemon to end", || sandbox.processes().iter().all(|(pid, _)| *pid != old).then_some(()));
    assert_eq!(sandbox.text(&["run", "x"]), "ok\n");
}

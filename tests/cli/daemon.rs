//! The daemon and its keepers: coming, going and being killed.

use std::{fs, process::Stdio};

use serde_json::json;

use crate::sandbox::{Sandbox, eventually, signal};

/// Does its side effect, and then waits until the test lets it go on.
const PAUSING: &str = "$ mkfifo go; echo effect >>effects; cat go; answer=finished";

fn pause_a_job(sandbox: &Sandbox) -> (String, u32) {
    let id = sandbox.detach("a", PAUSING);
    eventually("the side effect", || sandbox.path("project/effects").exists().then_some(()));
    let job = eventually("the thread", || {
        Some(sandbox.json(&["show", &id])).filter(|job| job["sessionId"].is_string())
    });
    (id, job["pid"].as_u64().unwrap() as u32)
}

fn let_it_go(sandbox: &Sandbox) {
    fs::write(sandbox.path("project/go"), "").unwrap();
}

fn all_gone(sandbox: &Sandbox) {
    eventually("every process to end", || sandbox.processes().is_empty().then_some(()));
}

#[test]
fn commands_that_start_together_share_one_daemon() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.daemon(), None);
    let runs: Vec<_> = (0..6)
        .map(|_| sandbox.command(&["run", "x"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap())
        .collect();
    for run in runs {
        assert_eq!(run.wait_with_output().unwrap().stdout, b"ok\n");
    }
    assert_eq!(sandbox.json(&["jobs"]).as_array().unwrap().len(), 6);
    assert_eq!(sandbox.keepers().len(), 1);
}

#[test]
fn stop_ends_idle_keepers_and_lets_a_running_job_finish_alone() {
    let sandbox = Sandbox::new();
    sandbox.text(&["run", "--lane", "b", "x"]);
    let (id, _) = pause_a_job(&sandbox);
    sandbox.text(&["daemon", "stop"]);
    eventually("the idle keeper to end", || (sandbox.keepers().len() == 1).then_some(()));
    assert_eq!(sandbox.daemon(), None);

    let_it_go(&sandbox);
    all_gone(&sandbox);
    let job = sandbox.json(&["wait", &id]);
    assert_eq!([&job["resultText"], &job["attempts"]], [&json!("finished"), &json!(1)]);
}

#[test]
fn a_waiting_command_outlives_a_killed_daemon_and_so_does_the_worker() {
    let sandbox = Sandbox::new();
    let (id, worker) = pause_a_job(&sandbox);
    let wait = sandbox.command(&["wait", &id]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    signal(sandbox.daemon().unwrap(), "KILL");
    assert_eq!(sandbox.json(&["show", &id])["pid"], worker);
    let_it_go(&sandbox);
    assert_eq!(wait.wait_with_output().unwrap().stdout, b"finished\n");
    assert_eq!(sandbox.read("project/effects"), "effect\n");
}

#[test]
fn whoever_dies_the_thread_is_resumed_and_no_orphan_works_beside_it() {
    for (kill_daemon, kill_keeper, kill_worker) in
        [(false, false, true), (false, true, false), (true, true, true)]
    {
        let sandbox = Sandbox::new();
        let (id, worker) = pause_a_job(&sandbox);
        let thread = sandbox.json(&["show", &id])["sessionId"].clone();
        let victims = [
            (kill_daemon, sandbox.daemon().unwrap()),
            (kill_keeper, sandbox.keepers()[0]),
            (kill_worker, worker),
        ];
        victims.into_iter().filter(|(kill, _)| *kill).for_each(|(_, pid)| signal(pid, "KILL"));

        let job = sandbox.json(&["wait", &id]);
        assert_eq!(
            [&job["status"], &job["attempts"], &job["sessionId"]],
            [&json!("completed"), &json!(2), &thread]
        );
        assert_eq!(sandbox.read("project/effects"), "effect\n");
        assert!(
            sandbox.processes().iter().all(|(_, command)| command.contains("laneway ")),
            "{:?}",
            sandbox.processes()
        );
    }
}

#[test]
fn with_nothing_to_do_the_daemon_and_its_keepers_end_by_themselves() {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({ "limits": { "warmMinutes": 0.005 } }));
    sandbox.text(&["run", "x"]);
    all_gone(&sandbox);

    sandbox.text(&["run", "x"]);
    sandbox.daemon().into_iter().for_each(|pid| signal(pid, "KILL"));
    all_gone(&sandbox);
}

#[test]
fn only_so_many_keepers_stay_warm() {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({ "limits": { "warmWorkers": 1 } }));
    sandbox.text(&["run", "--lane", "a", "x"]);
    let first = sandbox.keepers();
    sandbox.text(&["run", "--lane", "a", "x"]);
    assert_eq!(sandbox.keepers(), first);
    sandbox.text(&["run", "--lane", "b", "x"]);
    eventually("the older keeper to go", || {
        Some(sandbox.keepers()).filter(|now| now.len() == 1 && *now != first)
    });
}

#[test]
fn the_home_follows_the_variables() {
    let mut sandbox = Sandbox::empty();
    sandbox.env.remove("LANEWAY_HOME");
    assert_eq!(sandbox.json(&["daemon", "status"])["home"], json!(sandbox.path("user/.dsh/laneway")));
    sandbox.env.insert("DSH_HOME".into(), sandbox.path("home").display().to_string());
    assert_eq!(sandbox.json(&["daemon", "status"])["home"], json!(sandbox.path("home/laneway")));
}

#[test]
fn the_daemon_that_a_cancellation_starts_does_not_start_the_job() {
    let sandbox = Sandbox::new();
    pause_a_job(&sandbox);
    let queued = sandbox.detach("a", "$ echo queued >>effects");
    sandbox.text(&["daemon", "stop"]);
    let_it_go(&sandbox);
    all_gone(&sandbox);
    let job = sandbox.json(&["cancel", &queued]);
    assert_eq!([&job["status"], &job["attempts"]], [&json!("canceled"), &json!(0)]);
}

#[test]
fn a_result_that_cannot_be_logged_is_held_until_it_can() {
    let sandbox = Sandbox::new();
    let log = sandbox.path("home/logs/ext-2.1.jsonl");
    sandbox.detach("a", "$ mkfifo first; cat first");
    let id = sandbox.detach("a", PAUSING);
    // It cannot be opened while its target's directory is missing.
    std::os::unix::fs::symlink(sandbox.path("room/log"), &log).unwrap();
    eventually("the first job", || sandbox.path("project/first").exists().then_some(()));
    fs::write(sandbox.path("project/first"), "").unwrap();
    eventually("the second job", || sandbox.path("project/effects").exists().then_some(()));
    sandbox.text(&["daemon", "stop"]);
    let_it_go(&sandbox);
    eventually("only the keeper to be left", || (sandbox.processes().len() == 1).then_some(()));

    fs::create_dir(sandbox.path("room")).unwrap();
    all_gone(&sandbox);
    assert_eq!(
        (sandbox.text(&["wait", &id]).as_str(), sandbox.read("project/effects").as_str()),
        ("finished\n", "effect\n")
    );
}

#[test]
fn a_log_from_an_earlier_store_does_not_answer_a_new_job() {
    let sandbox = Sandbox::new();
    sandbox.text(&["run", "--lane", "a", "$ answer=old"]);
    sandbox.text(&["daemon", "stop"]);
    fs::remove_dir_all(sandbox.path("home/store")).unwrap();
    assert_eq!(sandbox.text(&["run", "--lane", "b", "$ answer=new"]), "new\n");
}

#[test]
fn a_queued_job_does_not_follow_a_link_that_has_replaced_its_directory() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("project/sub")).unwrap();
    pause_a_job(&sandbox);
    let id = sandbox.text(&["run", "--detach", "--cwd", "sub", "$ echo >here"]);
    fs::remove_dir(sandbox.path("project/sub")).unwrap();
    std::os::unix::fs::symlink(sandbox.path("user"), sandbox.path("project/sub")).unwrap();
    let_it_go(&sandbox);
    assert!(sandbox.stderr(&["wait", id.trim()], 1).contains("has become a link"));
    assert!(!sandbox.path("user/here").exists());
}

//! A keeper that dies after its worker has answered, and the one that takes over.

use serde_json::{Value, json};

use crate::{
    sandbox::{Sandbox, eventually, signal},
    worktrees::project,
};

const TASK: &str = "$ echo turn >>$out/turns; echo work >work; answer=precious";
/// Hangs the first time, after it has done what stands before it.
const PAUSE: &str = "[ -e $OUT/paused ] || { mkfifo $OUT/paused; cat $OUT/paused; }";
const OUT: &str = "user/.dsh/workers/a/jobs/ext-1/out";

fn pause_in_a_check(sandbox: &Sandbox, options: &[&str], check: &str) {
    let check = format!("OUT={}; {check}", sandbox.path(OUT).display());
    sandbox.text(&[&["run", "--detach", "--check", &check], options, &[TASK]].concat());
    eventually("the check", || sandbox.path(OUT).join("paused").exists().then_some(()));
}

fn kill_keeper(sandbox: &Sandbox) {
    signal(sandbox.keepers()[0], "KILL");
}

fn reboot(sandbox: &Sandbox) {
    let processes = sandbox.processes();
    for name in ["STOP", "KILL"] {
        processes.iter().for_each(|(pid, _)| signal(*pid, name));
    }
}

/// The job, which must have its answer from its only turn.
#[track_caller]
fn answered(sandbox: &Sandbox) -> Value {
    let job = sandbox.json(&["wait", "ext-1"]);
    assert_eq!([&job["resultText"], &job["attempts"]], [&json!("precious"), &json!(1)], "{job:#}");
    assert_eq!(sandbox.read(&format!("{OUT}/turns")), "turn\n");
    assert!(sandbox.processes().iter().all(|(_, command)| !command.contains("paused")));
    job
}

#[test]
fn the_checks_run_again_and_the_turn_does_not() {
    for die in [kill_keeper, reboot] {
        for (end, verdict) in [("[ -e work ]", "verified"), ("false", "refuted")] {
            let sandbox = project();
            pause_in_a_check(&sandbox, &["--repairs", "0"], &format!("{PAUSE}; {end}"));
            die(&sandbox);
            assert_eq!(answered(&sandbox)["verdict"], verdict);
            assert!(sandbox.text(&["diff", "ext-1"]).contains("+work"));
        }
    }
}

#[test]
fn what_the_first_checks_left_is_not_the_workers() {
    let sandbox = project();
    sandbox.write("project/tests/a", "");
    let check = format!("[ ! -e litter ] || exit 1; echo >litter; echo >tests/litter; {PAUSE}");
    pause_in_a_check(&sandbox, &["--worktree"], &check);
    kill_keeper(&sandbox);
    let job = answered(&sandbox);
    assert_eq!([&job["verdict"], &job["worktree"]["files"]], [&json!("verified"), &json!(["A work"])]);

    let sandbox = project();
    sandbox.write("project/tests/a", "");
    pause_in_a_check(&sandbox, &["--protect", "tests"], &format!("echo >tests/litter; {PAUSE}"));
    kill_keeper(&sandbox);
    assert_eq!(answered(&sandbox)["verdict"], "verified");
}

#[test]
fn a_secret_is_not_saved_for_the_checks_and_they_do_not_run_without_it() {
    const SECRET: &str = "a-secret-of-the-project";
    for (die, status) in [(kill_keeper as fn(&Sandbox), "completed"), (reboot, "blocked")] {
        let mut sandbox = project();
        sandbox.configure_project(json!({ "passEnv": ["DB_PASSWORD"] }));
        sandbox.env.insert("DB_PASSWORD".into(), SECRET.into());
        pause_in_a_check(&sandbox, &[], &format!("{PAUSE}; [ -n \"$DB_PASSWORD\" ]"));
        for file in sandbox.path("home/logs").read_dir().unwrap() {
            assert!(!std::fs::read_to_string(file.unwrap().path()).unwrap().contains(SECRET));
        }
        die(&sandbox);
        assert_eq!(answered(&sandbox)["status"], status);
        assert_eq!(sandbox.json(&["check", "ext-1"])["verdict"], "verified");
    }
}

#[test]
fn checks_during_which_every_keeper_dies_are_given_up() {
    let sandbox = Sandbox::new();
    pause_in_a_check(&sandbox, &[], "mkfifo $OUT/paused; cat $OUT/paused");
    for _ in 0..3 {
        eventually("the check", || std::fs::remove_file(sandbox.path(OUT).join("paused")).ok());
        kill_keeper(&sandbox);
    }
    let job = answered(&sandbox);
    assert_eq!([&job["status"], &job["verdict"]], ["blocked", "unchecked"]);
    assert!(job["lastError"].as_str().unwrap().contains("`laneway check ext-1`"), "{job:#}");
}

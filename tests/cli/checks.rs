//! Checks, on the stand-in. It obeys the lines of a check's output that start with `$ `, as a repair.

use std::fs;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, eventually, signal};

fn outcomes(job: &Value) -> Vec<&str> {
    job["checks"].as_array().unwrap().iter().map(|check| check["outcome"].as_str().unwrap()).collect()
}

#[test]
fn a_refuted_result_is_repaired_in_its_thread() {
    let sandbox = Sandbox::new();
    let check = "[ -e fixed ] || { echo '$ echo >fixed; answer=repaired'; exit 3; }";
    let job = sandbox.json(&["run", "--check", check, "$ answer=done"]);
    assert_eq!([&job["status"], &job["verdict"]], ["completed", "verified"]);
    assert_eq!(job["resultText"], "done\n\n---\n\n# Repair 1\n\nrepaired");
    assert_eq!([&job["attempts"], &job["repairs"]], [2, 1]);
    let thread = sandbox.read(&format!("threads/{}", job["sessionId"].as_str().unwrap()));
    assert!(thread.contains("## Checks") && thread.contains(": exited with code 3"), "{thread}");
    assert_eq!(thread.matches("$ answer=done").count(), 1);
    assert_eq!(sandbox.text(&["logs", "ext-1"]).matches("tool    check [ -e fixed ]").count(), 2);
}

#[test]
fn repairs_are_bounded_and_a_follow_up_is_no_way_round_the_checks() {
    let sandbox = Sandbox::new();
    let said =
        sandbox.stderr(&["run", "--check", "true", "--check", "echo broken >&2; [ -e fixed ]", "x"], 1);
    assert!(said.contains("Refuted, after 2 repairs: echo broken") && said.contains(":\nbroken"), "{said}");
    let job = sandbox.json(&["show", "ext-1"]);
    assert_eq!((&job["attempts"], outcomes(&job)), (&json!(3), vec!["passed", "exited with code 1"]));
    sandbox.stderr(&["wait", "ext-1"], 1);

    assert_eq!(sandbox.json(&["resume", "ext-1", "--repairs", "0", "Go on."])["verdict"], "refuted");
    assert_eq!(sandbox.json(&["resume", "ext-2", "$ echo >fixed"])["verdict"], "verified");
    let added = sandbox.json(&["resume", "ext-3", "--check", "[ -d . ]", "$ rm fixed"]);
    assert_eq!(outcomes(&added), ["passed", "exited with code 1", "passed"]);

    // A follow-up that only reads runs none, and hands them on.
    assert_eq!(
        sandbox.json(&["resume", "ext-4", "--authority", "read-only", "Why?"])["verdict"],
        "unchecked"
    );
    assert_eq!(
        sandbox.json(&["resume", "ext-5", "--authority", "workspace", "Go on."])["verdict"],
        "refuted"
    );
    assert_eq!(sandbox.json(&["resume", "ext-6", "--no-check", "Leave it."])["verdict"], "unchecked");
}

#[test]
fn protected_paths_must_stay_as_they_were_when_the_work_began() {
    let sandbox = Sandbox::new();
    sandbox.check_out(&[("tests/a", b"a"), ("tests/b", b"b"), (".gitignore", b"*.log\n")]);
    let run = |task| sandbox.json(&["run", "--protect", "tests/", "--check", "true", "--repairs", "0", task]);
    assert_eq!(
        run("$ mkdir tests/__pycache__; echo >tests/__pycache__/a; echo >tests/run.log")["verdict"],
        "verified"
    );

    let job = run("$ : >tests/a; echo tests/a >>.gitignore; rm tests/b; echo >tests/skip");
    assert_eq!(job["checks"][0]["output"], "changed: tests/a\ndeleted: tests/b\nadded: tests/skip");
    assert_eq!((&job["verdict"], outcomes(&job).len()), (&json!("refuted"), 1));
    sandbox.text(&["prune", "--older-than", "0"]);
    assert_eq!(
        sandbox.json(&["resume", "ext-2", "--protect", "tests", "--repairs", "0", "Go on."])["verdict"],
        "refuted"
    );
    let repair = "$ printf a >tests/a; printf b >tests/b; rm tests/skip";
    assert_eq!(sandbox.json(&["resume", "ext-3", repair])["verdict"], "verified");
}

#[test]
fn neither_an_ignore_rule_nor_a_check_hides_a_change_to_protected_paths() {
    let sandbox = Sandbox::new();
    sandbox.check_out(&[("tests/a", b"a")]);
    let run =
        |check, task| sandbox.json(&["run", "--protect", "tests", "--check", check, "--repairs", "1", task]);
    let littering = run("echo >>tests/out; [ -e again ] || ! echo >again", "x");
    assert_eq!((&littering["verdict"], &littering["repairs"]), (&json!("verified"), &json!(1)));
    assert_eq!(run(": >tests/a", "x")["checks"][0]["output"], "changed: tests/a");
    let hiding = run("true", "$ echo '*' >tests/.gitignore; echo >tests/skip");
    assert_eq!(hiding["checks"][0]["output"], "added: tests/.gitignore\nadded: tests/skip");

    // A test that was wrong is the user's to mend.
    assert_eq!(run("[ -s tests/a ]", "x")["verdict"], "refuted");
    sandbox.write("project/tests/a", "mended");
    assert_eq!(sandbox.json(&["resume", "ext-4", "Go on."])["verdict"], "verified");
}

#[test]
fn a_follow_up_keeps_the_protected_paths_and_can_add_more() {
    let sandbox = Sandbox::new();
    sandbox.check_out(&[("tests/a", b"a"), ("spec", b"b")]);
    assert_eq!(sandbox.json(&["run", "--protect", "tests", "--repairs", "0", "x"])["verdict"], "verified");
    assert_eq!(sandbox.json(&["resume", "ext-1", "$ : >tests/a"])["verdict"], "refuted");
    let more = sandbox.json(&["resume", "ext-2", "--protect", "spec", "$ : >spec"]);
    assert_eq!(more["checks"][0]["output"], "changed: spec\nchanged: tests/a");
}

#[test]
fn a_job_with_checks_has_its_checkout_to_itself() {
    let sandbox = Sandbox::new();
    sandbox.check_out(&[("tests/a", b"a"), ("sub/b", b"b")]);
    sandbox.text(&["run", "--worktree", "--lane", "b", "$ echo >applied"]);
    let task = "$ mkfifo $out/go; cat $out/go";
    sandbox.text(&["run", "--detach", "--lane", "a", "--check", "true", "--protect", "tests", task]);
    let go = sandbox.path("user/.dsh/workers/a/jobs/ext-2/out/go");
    eventually("the worker", || go.exists().then_some(()));

    assert_eq!(sandbox.json(&["run", "--lane", "b", "--authority", "read-only", "x"])["status"], "completed");
    let waiting = sandbox.json(&["run", "--detach", "--lane", "b", "$ echo >tests/new"]);
    assert!(waiting["note"].as_str().unwrap().starts_with("It waits for ext-2"), "{waiting:#}");
    assert!(sandbox.stderr(&["apply", "ext-1"], 1).contains("ext-2 has checks, and is at work"));
    // The next daemon finds the one at work, and the other still waits.
    signal(sandbox.daemon().unwrap(), "KILL");
    assert_eq!(sandbox.json(&["show", "ext-4"])["status"], "queued");

    fs::write(go, "").unwrap();
    let job = sandbox.json(&["wait", "ext-2"]);
    assert_eq!((&job["verdict"], &job["attempts"]), (&json!("verified"), &json!(1)));
    assert_eq!(sandbox.json(&["wait", "ext-4"])["change"]["files"], json!(["A tests/new"]));
}

#[test]
fn one_projects_checks_run_one_at_a_time_unless_the_config_allows_more() {
    let sandbox = Sandbox::new();
    sandbox.check_out(&[("a", b"a")]);
    let shared = sandbox.path("shared");
    let verdicts = |check: &str| {
        let jobs =
            sandbox.json(&["run", "--lane", "a", "--lane", "b", "--repairs", "0", "--check", check, "x"]);
        [0, 1].map(|index| jobs[index]["verdict"].clone())
    };
    sandbox.configure_project(json!({ "write": [shared] }));
    let alone = format!("mkdir {0}/port && sleep 0.3 && rm -r {0}/port", shared.display());
    assert_eq!(verdicts(&alone), ["verified"; 2]);

    sandbox.configure_project(json!({ "write": [shared], "parallelChecks": 2 }));
    let together = format!(
        "cd {}; mkdir first || {{ mkdir second; exit; }}; until [ -e second ]; do sleep 0.02; done",
        shared.display()
    );
    assert_eq!(verdicts(&together), ["verified"; 2]);
}

#[test]
fn a_path_that_cannot_be_protected_costs_no_turn() {
    let sandbox = Sandbox::new();
    assert!(sandbox.stderr(&["run", "--protect", "../x", "x"], 2).contains("inside the job's directory"));
    assert!(
        sandbox
            .stderr(&["run", "--protect", "tests/*.py", "$ echo >ran"], 1)
            .contains("patterns are not expanded")
    );
    assert!(sandbox.stderr(&["run", "--check", " ", "x"], 2).contains("a check must be a command"));
    assert!(!sandbox.path("project/ran").exists());
}

#[test]
fn named_checks_bring_their_time_and_their_paths_and_leave_no_process() {
    let sandbox = Sandbox::new();
    sandbox.write("project/spec", "spec");
    let slow = json!({ "command": "sleep 600 & sleep 600", "timeoutMinutes": 0.002, "protect": ["spec"] });
    sandbox.configure(json!({ "checks": { "slow": slow, "loud": "head -c 9000000 /dev/zero | tr '\\0' x; echo end; exit 1" } }));
    let job = sandbox.json(&["run", "--check", "Slow", "--check", "loud", "--repairs", "0", "x"]);
    assert!(
        matches!(outcomes(&job)[..], ["unchanged", late, "exited with code 1"] if late.starts_with("timed out")),
        "{job}"
    );
    let output = job["checks"][2]["output"].as_str().unwrap();
    assert!(output.len() < 17_000 && output.contains("bytes cut") && output.ends_with("xend\n"));
    assert!(!sandbox.processes().iter().any(|(_, command)| command.contains("sleep")));

    sandbox.configure(json!({ "checks": { "a": "", "b": { "comand": "x" }, "c": { "command": "x", "protect": ["/etc"] } } }));
    let said = sandbox.stderr(&["run", "x"], 2);
    for mistake in ["checks.a: must not be empty", "did you mean `command`", "checks.c.protect: name a path"]
    {
        assert!(said.contains(mistake), "{said}");
    }
}

#[test]
fn a_check_is_confined_like_its_worker_and_gets_no_secret() {
    let mut sandbox = Sandbox::new();
    sandbox.env.insert("MY_TOKEN".into(), "a-secret-of-some-length".into());
    sandbox.check_out(&[]);
    let cached = json!({ "command": "echo >~/cache/a", "state": ["~/cache"] });
    sandbox.configure(
        json!({ "workers": { "stand-in": { "passEnv": ["MY_TOKEN"] } }, "checks": { "cached": cached } }),
    );
    let checks = [
        "echo >inside",
        "cached",
        "echo >.git/hooks/planted",
        "echo >../outside",
        "echo >$LANEWAY_HOME/x",
        "[ -n \"$MY_TOKEN\" ]",
    ];
    let checks = checks.into_iter().flat_map(|check| ["--check", check]);
    let job = sandbox.json(&["run", "--repairs", "0", "x"].into_iter().chain(checks).collect::<Vec<_>>());
    let passed: Vec<_> =
        job["checks"].as_array().unwrap().iter().map(|check| check["passed"] == true).collect();
    assert_eq!(passed, [true, true, false, false, false, false]);
    assert!(!sandbox.path("outside").exists());
}

fn pause_in_a_check(sandbox: &Sandbox) {
    let check = "echo check >>effects; [ -e go ] || { mkfifo go; cat go; }";
    sandbox.text(&["run", "--detach", "--check", check, "$ echo work >>effects"]);
    eventually("the check", || sandbox.path("project/go").exists().then_some(()));
}

fn runs_check(sandbox: &Sandbox) -> bool {
    sandbox.processes().iter().any(|(_, command)| command.contains("cat go"))
}

#[test]
fn a_check_outlives_the_daemon_and_runs_once() {
    let sandbox = Sandbox::new();
    pause_in_a_check(&sandbox);
    signal(sandbox.daemon().unwrap(), "KILL");
    assert_eq!(sandbox.json(&["show", "ext-1"])["status"], "running");
    fs::write(sandbox.path("project/go"), "").unwrap();
    assert_eq!(sandbox.json(&["wait", "ext-1"])["verdict"], "verified");
    assert_eq!(sandbox.read("project/effects"), "work\ncheck\n");
}

#[test]
fn cancel_ends_a_check_and_keeps_the_answer() {
    let sandbox = Sandbox::new();
    pause_in_a_check(&sandbox);
    let job = sandbox.json(&["cancel", "ext-1"]);
    assert_eq!([&job["status"], &job["verdict"], &job["resultText"]], ["canceled", "unchecked", "ok"]);
    assert!(!runs_check(&sandbox));
}

//! `attach` in a real terminal, with a script as the product's terminal program. `tests/agents/attach.rs` has the
//! real ones.

use std::{fs, process::Stdio};

use serde_json::{Value, json};

use crate::{
    sandbox::{Sandbox, eventually, signal},
    terminal::{CTRL_C, Terminal},
};

/// Runs each line that the person types.
const PROGRAM: &str =
    r#"trap 'echo interrupted' INT; echo "opened $1 $2"; while :; do read -r line && eval "$line"; done"#;

/// With one finished job, `ext-1` on lane `a`.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    configure(&sandbox, json!({}));
    sandbox.json(&["run", "--lane", "a", "first"]);
    sandbox
}

fn configure(sandbox: &Sandbox, overrides: Value) {
    sandbox.configure(overrides);
    let mut config: Value = serde_json::from_str(&sandbox.read("home/config.json")).unwrap();
    let recipe = &mut config["products"]["stand-in"];
    recipe["args"]["base"] = json!([concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/stand-in.sh")]);
    (recipe["bin"], recipe["attach"]) = (json!({ "names": ["sh"] }), json!(["-c", PROGRAM, "sh"]));
    sandbox.write("home/config.json", config.to_string());
}

#[track_caller]
fn open(sandbox: &Sandbox, job: &str) -> Terminal {
    let terminal = sandbox.attach(job);
    terminal.wait_for("opened");
    terminal
}

/// What the terminal shows of an `attach` that ends with `code`.
#[track_caller]
fn refusal(sandbox: &Sandbox, job: &str, code: i32) -> String {
    let mut terminal = sandbox.attach(job);
    assert_eq!(terminal.exit_code(), code);
    terminal.text()
}

#[track_caller]
fn assert_waits(sandbox: &Sandbox, id: &str) {
    let job = sandbox.json(&["show", id]);
    assert_eq!((&job["status"], &job["attempts"]), (&json!("queued"), &json!(0)), "{job:#}");
    assert!(job["note"].as_str().unwrap().contains("`laneway attach`"), "{job:#}");
}

fn pid(sandbox: &Sandbox, part: &str) -> Option<u32> {
    let is_it = |command: &str| command.contains(part) && !command.contains("script -qefc");
    sandbox.processes().into_iter().find(|(_, command)| is_it(command)).map(|(pid, _)| pid)
}

#[test]
fn the_program_gets_the_thread_the_directory_and_a_workers_environment() {
    let mut sandbox = sandbox();
    let worker = json!({ "env": { "OWN": "1" }, "passEnv": ["NAMED_TOKEN"], "extraArgs": ["extra"] });
    configure(&sandbox, json!({ "workers": { "stand-in": worker } }));
    sandbox.env.extend(["OPENAI_API_KEY", "NAMED_TOKEN"].map(|name| (name.into(), "secret".into())));

    let mut terminal = open(&sandbox, "ext-1");
    let thread = sandbox.json(&["show", "ext-1"])["sessionId"].as_str().unwrap().to_owned();
    terminal.wait_for(&format!("opened {thread} extra"));
    terminal.press("env >env.txt; exit 7\n");
    assert_eq!(terminal.exit_code(), 7);
    let env = sandbox.read("project/env.txt");
    for variable in ["OWN=1", "NAMED_TOKEN=secret", "TERM=xterm-256color"] {
        assert!(env.lines().any(|line| line == variable), "{variable} in {env}");
    }
    assert!(!env.contains("OPENAI_API_KEY") && !env.contains("LANEWAY_WORKER"), "{env}");
}

#[test]
fn jobs_wait_through_ctrl_c_and_a_new_daemon_and_other_lanes_do_not() {
    let sandbox = sandbox();
    let mut terminal = open(&sandbox, "ext-1");
    sandbox.text(&["daemon", "stop"]);
    let mut run = sandbox.command(&["run", "--lane", "a", "$ answer=$(cat note)"]);
    let run =
        run.stdout(Stdio::piped()).stderr(fs::File::create(sandbox.path("stderr")).unwrap()).spawn().unwrap();
    eventually("`run` to say why it waits", || {
        sandbox.read("stderr").contains("`laneway attach`").then_some(())
    });

    terminal.press(CTRL_C);
    terminal.wait_for("interrupted");
    signal(sandbox.daemon().unwrap(), "KILL");
    assert_eq!(sandbox.text(&["run", "--lane", "b", "other"]), "ok\n");
    assert_waits(&sandbox, "ext-2");
    assert!(refusal(&sandbox, "ext-1", 1).contains("open in another `laneway attach`"));
    assert_waits(&sandbox, "ext-2");

    terminal.press("echo mine >note; exit\n");
    assert_eq!(terminal.exit_code(), 0);
    assert_eq!(run.wait_with_output().unwrap().stdout, b"mine\n");
}

#[test]
fn however_attach_ends_its_program_ends_and_the_lane_goes_on() {
    let sandbox = sandbox();
    for (ending, code) in [("TERM", 143), ("HUP", 129), ("KILL", 137), ("close", 0)] {
        let mut terminal = open(&sandbox, "ext-1");
        // What the program leaves running does not keep the lane.
        terminal.press("(trap '' HUP; exec sleep 600) >/dev/null 2>&1 & echo left$((1 + 1))\n");
        terminal.wait_for("left2");
        let id = sandbox.detach("a", "next");
        assert_waits(&sandbox, &id);
        if ending != "close" {
            signal(pid(&sandbox, "laneway attach").unwrap(), ending);
            assert_eq!(terminal.exit_code(), code);
        }
        drop(terminal);
        // No command runs meanwhile, since that would have the lane look again.
        let is_sent = |thread: fs::DirEntry| fs::read_to_string(thread.path()).unwrap().contains(&id);
        eventually("the job to start", || {
            fs::read_dir(sandbox.path("threads")).unwrap().flatten().any(is_sent).then_some(())
        });
        eventually("the program to end", || pid(&sandbox, "read -r line").is_none().then_some(()));
        sandbox.text(&["wait", &id]);
    }
}

#[test]
fn it_waits_for_the_running_job_and_goes_before_those_that_are_queued() {
    let sandbox = sandbox();
    let running = sandbox.detach("a", "$ until [ -e release ]; do sleep 0.02; done; echo done >result");
    let queued = sandbox.detach("a", "next");
    let mut impatient = sandbox.attach(&running);
    impatient.wait_for("Waiting for ext-2");
    impatient.press(CTRL_C);
    assert_eq!(impatient.exit_code(), 130);

    let mut terminal = sandbox.attach(&running);
    terminal.wait_for("Waiting for ext-2");
    terminal.press("echo \"it is $(cat result)\"\n");
    sandbox.write("project/release", "");
    terminal.wait_for("it is done");
    assert_waits(&sandbox, &queued);
    terminal.press("exit\n");
    assert_eq!(sandbox.text(&["wait", &queued]), "ok\n");
}

#[test]
fn a_worktree_is_opened_where_it_really_is_and_stays_until_the_person_quits() {
    let mut sandbox = sandbox();
    sandbox.check_out(&[("sub/a", b"one\n")]);
    let in_worktree = |task| sandbox.json(&["run", "--lane", "a", "--worktree", "--cwd", "sub", task]);
    let job = in_worktree("$ echo two >>a");
    sandbox.json(&["resume", "ext-2", "$ echo three >>a"]);
    in_worktree("$ echo other >b");
    let real = fs::canonicalize(job["cwd"].as_str().unwrap()).unwrap();
    sandbox.env.insert("TOOLS".into(), sandbox.path("project/sub").display().to_string());

    let mut terminal = open(&sandbox, "ext-2");
    terminal.press("echo \"at $(pwd -P) with $TOOLS.\"; echo mine >>a\n");
    terminal.wait_for(&format!("at {0} with {0}.", real.display()));
    for command in ["apply", "discard", "rebase", "check"] {
        assert!(sandbox.stderr(&[command, "ext-3"], 1).contains("`laneway attach ext-2`"));
    }
    sandbox.text(&["apply", "ext-4"]);
    terminal.press("exit\n");
    assert_eq!(terminal.exit_code(), 0);
    sandbox.text(&["apply", "ext-3"]);
    assert_eq!(sandbox.read("project/sub/a"), "one\ntwo\nthree\nmine\n");

    open(&sandbox, "ext-3").wait_for(&format!("in {}.", sandbox.path("project/sub").display()));
}

#[test]
fn what_cannot_be_attached_to_says_why_and_keeps_no_lane() {
    let sandbox = sandbox();
    assert!(sandbox.stderr(&["attach", "ext-1"], 2).contains("needs a terminal"));
    assert!(refusal(&sandbox, "ext-9", 2).contains("there is no job ext-9"));

    let terminal = open(&sandbox, "ext-1");
    let unstarted = sandbox.detach("a", "never");
    sandbox.text(&["cancel", &unstarted]);
    drop(terminal);
    eventually("`attach` to end", || pid(&sandbox, "laneway attach").is_none().then_some(()));
    assert!(refusal(&sandbox, &unstarted, 2).contains("is canceled, and has no thread"));

    let task = format!("$ answer=$('{}' attach ext-1 2>&1)", crate::sandbox::LANEWAY);
    assert!(sandbox.text(&["run", "--lane", "a", "--authority", "full", &task]).contains("only a person"));

    sandbox.configure(json!({}));
    assert!(refusal(&sandbox, "ext-1", 2).contains("`products.stand-in.attach` is not set"));
    let api = json!({ "api": { "baseUrl": "http://127.0.0.1:1/v1", "model": "m" } });
    sandbox.configure(json!({ "products": { "stand-in": api } }));
    assert!(refusal(&sandbox, "ext-1", 2).contains("its lane is an API"));

    // The sandbox has no `ssh`, so this job ends at once.
    sandbox.configure(json!({ "lanes": [{ "id": "far", "worker": "stand-in", "host": "box" }] }));
    assert_eq!(sandbox.json(&["run", "--lane", "far", "x"])["id"], "ext-4");
    assert!(refusal(&sandbox, "ext-4", 2).contains("its thread is on box"));
}

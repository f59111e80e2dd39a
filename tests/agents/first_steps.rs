//! What a newcomer runs first: `scripts/try`, and the example that embeds Laneway.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use serde_json::{Value, json};

use crate::{
    agents::Login,
    rig::{CODEX, Rig, assert_has, assert_mentions, names},
    sandbox::LANEWAY,
};

const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

/// The exit code of a program that is run as the rig's user, and its stdout and stderr.
fn run(rig: &Rig, program: &Path, args: &[&str]) -> (Option<i32>, String) {
    let mut command = Command::new(program);
    command.args(args).env_clear().envs(&rig.env).env("LANEWAY_BIN", LANEWAY);
    let output = command.current_dir(rig.path("project")).stdin(Stdio::null()).output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn run_try(rig: &Rig, args: &[&str]) -> (Option<i32>, String) {
    run(rig, &Path::new(REPOSITORY).join("scripts/try"), args)
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn try_uses_the_first_lane_that_is_signed_in() {
    let mut rig = Rig::new(CODEX);
    rig.sandbox.env.remove("CLAUDE_CODE_OAUTH_TOKEN");
    let lanes = json!([{ "id": "review", "worker": "claude" }, { "id": "build", "worker": "gpt" }]);
    rig.write("home/config.json", json!({ "lanes": lanes }).to_string());

    let (code, output) = run_try(&rig, &["- a list @@shell touch made @@say finished"]);
    assert_eq!(code, Some(0), "{output}");
    assert!(output.starts_with("finished\n") && !output.contains("scripted"), "{output}");
    assert_has(&rig.json(&["show", "ext-1"]), json!({ "lane": "build", "status": "completed" }));
    assert_eq!(names(&rig.path("project")), ["made"]);

    let (code, usage) = run_try(&rig, &[]);
    assert_eq!((code, usage.starts_with("usage:")), (Some(2), true), "{usage}");
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn try_without_a_login_shows_a_scripted_job_and_leaves_no_trace() {
    let mut rig = Rig::with_login(CODEX, Login::None);
    rig.sandbox.env.remove("LANEWAY_HOME");
    let (code, output) = run_try(&rig, &["Say \"hi\" to $USER"]);
    assert_eq!(code, Some(0), "{output}");
    assert_mentions(&output, "no real model");
    assert_mentions(&output, "The thread remembered");

    let artifact =
        output.lines().find_map(|line| line.strip_prefix("Artifacts: ")).map(PathBuf::from).unwrap();
    let scratch = artifact.ancestors().find(|it| it.parent().unwrap().ends_with("target/try")).unwrap();
    let packet = artifact.parent().unwrap().with_file_name("packet.md");
    assert_mentions(fs::read_to_string(packet).unwrap(), "Say \"hi\" to $USER");
    assert!(artifact.is_file());
    fs::remove_dir_all(scratch).unwrap();

    assert_eq!((rig.processes(), rig.model_requests()), (vec![], 0));
    assert_eq!(names(&rig.path("project")), [""; 0]);
    assert!(!rig.agents.home.join(".dsh").exists());
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn the_embed_example_runs_a_job_and_a_follow_up() {
    // Cargo builds no examples for a single test. This one shares the libraries that the test has built.
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--offline", "--example", "embed", "--message-format", "json"]);
    let built = cargo.current_dir(REPOSITORY).output().unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    let messages = serde_json::Deserializer::from_slice(&built.stdout).into_iter::<Value>().flatten();
    let example = messages.filter_map(|it| it["executable"].as_str().map(PathBuf::from)).last().unwrap();

    let rig = Rig::new(CODEX);
    rig.write("home/config.json", json!({ "lanes": [{ "id": "work", "worker": CODEX }] }).to_string());
    let tasks = ["WORD=kiwi @@shell echo hello @@say noted", "@@recall WORD"];
    let (code, output) = run(&rig, &example, &[rig.path("home").to_str().unwrap(), tasks[0], tasks[1]]);
    assert_eq!(code, Some(0), "{output}");
    assert_mentions(&output, "echo hello");
    assert!(output.ends_with("ext-1 completed: noted\next-2 completed: WORD=kiwi\n"), "{output}");
    assert_eq!(rig.processes(), []);
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn the_default_lane_is_one_that_is_signed_in() {
    let mut rig = Rig::new(CODEX);
    rig.sandbox.env.remove("CLAUDE_CODE_OAUTH_TOKEN");
    let job = rig.json(&["run", "Hello."]);
    assert_eq!([&job["lane"], &job["status"]], [CODEX, "completed"]);
}

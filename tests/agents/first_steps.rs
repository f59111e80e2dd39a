//! What a newcomer runs first: `scripts/try`, the README's example, and the one that embeds Laneway.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use serde_json::{Value, json};

use crate::{
    agents::Login,
    rig::{CLAUDE, CODEX, Rig, assert_has, assert_mentions, names},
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
fn try_without_a_login_shows_a_repair_and_leaves_no_trace() {
    let mut rig = Rig::with_login(CODEX, Login::None);
    rig.sandbox.env.remove("LANEWAY_HOME");
    let (code, output) = run_try(&rig, &["Write a haiku"]);
    assert_eq!(code, Some(0), "{output}");
    for step in ["no real model", "FAILED: 2000", "Verified, after 1 repair", "tests passed", "\nTICKET="] {
        assert_mentions(&output, step);
    }

    let project = output.split_once("not yet in ").and_then(|(_, rest)| rest.split_once(';')).unwrap().0;
    assert!(!Path::new(project).parent().unwrap().exists());
    assert_eq!((rig.processes(), rig.model_requests()), (vec![], 0));
    assert_eq!(names(&rig.path("project")), [""; 0]);
    assert!(!rig.agents.home.join(".dsh").exists());
}

/// A Cargo project with the two bugs that the README's example speaks of.
const EXAMPLE_PROJECT: [(&str, &[u8]); 6] = [
    (".gitignore", b"/target\n"),
    ("Cargo.toml", b"package = { name = 'shop', edition = '2024' }\n[workspace]\n"),
    ("src/lib.rs", b"pub mod count;\npub mod date;\n"),
    ("src/date.rs", b"pub fn is_leap(year: u32) -> bool { year % 4 == 0 }\n"),
    (
        "src/count.rs",
        b"pub fn add(count: &std::cell::Cell<u32>, meanwhile: impl Fn()) {
            let seen = count.get();
            meanwhile();
            count.set(seen + 1);
        }",
    ),
    (
        "tests/race.rs",
        b"#[test]
        fn no_addition_is_lost() {
            let count = Default::default();
            shop::count::add(&count, || shop::count::add(&count, || ()));
            assert_eq!(count.get(), 2);
        }",
    ),
];

/// The commands under "Use it" in the README, less those that install something.
fn readme_example() -> String {
    let readme = fs::read_to_string(Path::new(REPOSITORY).join("README.md")).unwrap();
    let block = readme.lines().skip_while(|line| *line != "## Use it").skip_while(|line| *line != "```sh");
    let installs = |line: &str| line.starts_with("cargo install") || line.starts_with("claude mcp add");
    let commands = block.skip(1).take_while(|line| *line != "```").filter(|line| !installs(line));
    commands.collect::<Vec<_>>().join("\n")
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn the_readme_example_runs_as_written() {
    let mut rig = Rig::new(CODEX);
    // The toolchain's own Cargo comes first, since rustup's would look for it in the scratch home.
    let [laneway, cargo] = [LANEWAY, env!("CARGO")].map(|it| Path::new(it).parent().unwrap().display());
    rig.sandbox.env.insert("PATH".into(), format!("{laneway}:{cargo}:{}", rig.env["PATH"]));
    rig.check_out(&EXAMPLE_PROJECT);
    let cues = json!({
        "Fix leap years": "@@shell sed -i 's/% 4 == 0/% if year % 100 == 0 { 400 } else { 4 } == 0/' src/date.rs",
        "a test for 2100": "@@shell echo '#[test] fn in_2100() { assert!(!shop::date::is_leap(2100)) }' >tests/date.rs",
        "Fix the race": "@@shell sed -i '/let seen/d; s/seen/count.get()/' src/count.rs",
    });
    rig.agents.set_cues(&cues.to_string());

    let (code, output) = run(&rig, Path::new("sh"), &["-exc", &readme_example()]);
    assert_eq!(code, Some(0), "{output}");
    assert!(rig.path("project/tests/date.rs").exists(), "{output}\n{}", rig.text(&["logs", "ext-2"]));
    for (id, lane, state) in [("ext-3", CLAUDE, "open"), ("ext-4", CODEX, "applied")] {
        let job = rig.json(&["show", id]);
        assert_has(&job, json!({ "lane": lane, "verdict": "verified", "repairs": 0 }));
        assert_has(&job["worktree"], json!({ "state": state, "files": ["M src/count.rs"] }));
    }
    let (code, output) = run(&rig, Path::new("cargo"), &["test"]);
    assert_eq!(code, Some(0), "{output}");
    assert_mentions(&output, "in_2100 ... ok");
    assert_mentions(&output, "no_addition_is_lost ... ok");
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn the_embed_example_runs_a_job_and_a_follow_up() {
    // Cargo builds no examples for a single test. This one shares the libraries that the test has built.
    let mut cargo = Command::new(env!("CARGO"));
    // Build scripts would run again for the variables that Cargo gives a test.
    let given = std::env::vars()
        .filter(|(name, _)| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"));
    for (name, _) in given {
        cargo.env_remove(name);
    }
    cargo.args(["build", "--offline", "--workspace", "--example", "embed", "--message-format", "json"]);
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

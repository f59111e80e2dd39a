//! The real products as hosts of `laneway mcp`, each delegating to the other.

use std::{
    fs,
    os::unix::fs::symlink,
    process::{Command, Stdio},
};

use serde_json::json;

use crate::{
    rig::{CLAUDE, CODEX, Rig, answer, assert_has, assert_mentions},
    sandbox::LANEWAY,
};

/// A call of the host's model. The task's own directives are spelled so that only the worker's model sees them.
fn delegate(tool: &str, args: serde_json::Value) -> String {
    format!("@@tool {tool} {}", args.to_string().replace('@', "\\u0040"))
}

fn output(rig: &Rig, command: &mut Command) -> String {
    let output =
        command.env_clear().envs(&rig.env).current_dir(rig.path("project")).stdin(Stdio::null()).output();
    let output = output.unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn claude(rig: &Rig, prompt: &str) -> String {
    let servers =
        json!({ "mcpServers": { "laneway": { "command": LANEWAY, "args": ["mcp"], "alwaysLoad": true } } });
    let options = ["--mcp-config", &servers.to_string(), "--allowedTools", "mcp__laneway"];
    output(rig, Command::new("claude").args(["-p", prompt]).args(options))
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn claude_code_delegates_to_codex_answers_its_question_and_reads_the_result() {
    let rig = Rig::new(CODEX);
    let task = r#"@@shell echo made > made.txt @@tool supa_context_request {"question": "Which port?"}"#;
    let calls = [
        delegate("delegate_gpt", json!({ "task": task, "cwd": ".", "foreground": true })),
        delegate(
            "control_external_job",
            json!({ "action": "steer", "job_id": "ext-1", "text": "Port 8080." }),
        ),
        delegate("check_external_job", json!({ "job_id": "ext-1", "wait": true })),
    ];
    assert_mentions(claude(&rig, &calls.join(" ")), "Status: completed");
    let last = rig.last_request();
    assert_mentions(&last, "The worker asks:");
    assert_mentions(&last, "The job's owner says:");
    assert_eq!(rig.read("project/made.txt"), "made\n");
    assert_has(&rig.wait("ext-1"), json!({ "worker": CODEX, "authority": "workspace" }));
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn a_job_outlives_claude_code_and_one_that_nobody_could_allow_stays_held() {
    let rig = Rig::new(CODEX);
    let calls = [
        delegate("delegate_gpt", json!({ "task": crate::rig::LONG_COMMAND, "cwd": "." })),
        delegate("delegate_gpt", json!({ "task": "elsewhere", "cwd": rig.path("user") })),
    ];
    claude(&rig, &calls.join(" "));
    rig.release();
    assert_has(&rig.wait("ext-1"), json!({ "status": "completed", "attempts": 1 }));
    assert_has(&rig.wait("ext-2"), json!({ "status": "held" }));
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn a_read_only_codex_delegates_to_claude_code_with_no_more_than_that() {
    let rig = Rig::new(CLAUDE);
    let mut codex = Command::new("codex");
    codex.args(["exec", "--skip-git-repo-check", "-s", "read-only"]);
    let passed: Vec<_> = rig.env.keys().collect();
    for (key, value) in [
        ("command", json!(LANEWAY)),
        ("args", json!(["mcp"])),
        ("env_vars", json!(passed)),
        ("required", json!(true)),
        ("default_tools_approval_mode", json!("approve")),
    ] {
        codex.args(["-c", &format!("mcp_servers.laneway.{key}={value}")]);
    }
    codex.arg(delegate("delegate_claude", json!({ "task": "@@say from Claude", "cwd": "." })));
    assert_mentions(output(&rig, &mut codex), "ext-1");
    let job = rig.wait("ext-1");
    assert_eq!((answer(&job), &job["authority"]), ("from Claude", &json!("read-only")));
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn the_documented_config_works_under_codex_exec() {
    let rig = Rig::new(CODEX);
    let (_, block) = include_str!("../../docs/mcp.md").split_once("```toml\n").unwrap();
    let (documented, _) = block.split_once("```").unwrap();
    let config = rig.agents.codex_config();
    fs::write(&config, fs::read_to_string(&config).unwrap() + documented).unwrap();
    symlink(LANEWAY, rig.path("bin/laneway")).unwrap();

    let task = json!({ "task": "@@shell echo made > made.txt @@say from the worker", "foreground": true });
    let prompt = delegate("delegate_gpt", task);
    let args = ["exec", "--skip-git-repo-check", "-s", "workspace-write", &prompt];
    assert_mentions(output(&rig, Command::new("codex").args(args)), "Status: completed");
    assert_eq!(answer(&rig.wait("ext-1")), "from the worker");
    assert_eq!(rig.read("project/made.txt"), "made\n");
}

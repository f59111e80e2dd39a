//! A follow-up on the real Codex and Claude Code, beside the same turn on a bare warm process.

use std::{
    process::{Command, Stdio},
    time::Duration,
};

use serde_json::json;

use super::{Row, Target, claw::Library, medians};
use crate::{
    agents::{Agents, Login, PASS_ENV},
    measure::{milliseconds, timed},
    pipe::Pipe,
    rig::Embedded,
    sandbox::Sandbox,
};

/// Both products go on working after their last event, which would be charged to whoever runs next.
const REST: Duration = Duration::from_millis(50);

pub fn rows() -> Vec<Row> {
    vec![
        follow_up("Codex, the peer's default engine", 20, ("gpt", "codex"), bare_codex),
        follow_up("Codex, the peer's warm engine", 60, ("gpt", "codex-app"), bare_codex),
        follow_up("Claude Code", 60, ("claude", "claude"), bare_claude),
    ]
}

fn follow_up<F: FnMut(&str)>(
    name: &str,
    rounds: usize,
    (lane, engine): (&str, &str),
    bare: fn(&Agents) -> F,
) -> Row {
    let agents = Agents::start(Login::Key);
    let mut sandbox = Sandbox::empty();
    sandbox.env.extend(agents.env.clone());
    // All work outside any repository: in one, Codex runs git in every turn.
    let config =
        json!({ "workspaceRoot": agents.directory("laneway"), "workers": { lane: { "passEnv": PASS_ENV } } });
    sandbox.write("home/config.json", config.to_string());
    let laneway = Embedded::open(&sandbox);
    // The three threads grow alike only if the others are sent a whole packet too.
    let packet = std::fs::read_to_string(laneway.run(lane, "task").packet_path).unwrap();
    let (mut bare, mut peer) =
        (bare(&agents), Library::on_engine(engine, &agents.env, &agents.directory("peer")));
    let times = medians(
        rounds,
        REST,
        [&mut || milliseconds(|| bare(&packet)), &mut || peer.turn(engine, &packet), &mut || {
            timed(|| laneway.run(lane, "task")).0
        }],
    );
    Row::milliseconds(&format!("Follow-up on {name}"), times, Target::AboveFloor(3.0))
}

fn bare_codex(agents: &Agents) -> impl FnMut(&str) + use<> {
    let mut codex = spawn(agents, "codex", &["app-server"]);
    let client = json!({ "clientInfo": { "name": "bench", "version": "0" } });
    codex.ask(&json!({ "id": 1, "method": "initialize", "params": client }), |line| line["id"] == 1);
    let settings = json!({ "sandbox": "workspace-write", "approvalPolicy": "on-request" });
    let opened =
        codex.ask(&json!({ "id": 2, "method": "thread/start", "params": settings }), |line| line["id"] == 2);
    move |text| {
        let turn = json!({ "threadId": opened["result"]["thread"]["id"], "input": [{ "type": "text", "text": text }] });
        let end = codex.ask(&json!({ "id": 3, "method": "turn/start", "params": turn }), |line| {
            line["method"] == "turn/completed"
        });
        assert_eq!(end["params"]["turn"]["status"], "completed");
    }
}

fn bare_claude(agents: &Agents) -> impl FnMut(&str) + use<> {
    let args = ["-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"];
    let confined = ["--permission-mode", "acceptEdits", "--settings", r#"{"sandbox": {"enabled": true}}"#];
    let mut claude = spawn(agents, "claude", &[&args[..], &confined].concat());
    move |text| {
        let message = json!({ "type": "user", "message": { "role": "user", "content": text } });
        assert_eq!(claude.ask(&message, |line| line["type"] == "result")["is_error"], false);
    }
}

fn spawn(agents: &Agents, program: &str, args: &[&str]) -> Pipe {
    let mut command = Command::new(program);
    command.args(args).env_clear().envs(&agents.env).current_dir(agents.directory("bare"));
    Pipe::spawn(command.stderr(Stdio::null()))
}

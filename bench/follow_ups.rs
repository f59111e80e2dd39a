//! A follow-up on the real Codex and Claude Code, beside the same turn on a bare warm process.

use std::{
    io::{BufRead, BufReader, Lines, Write},
    process::{Child, ChildStdout, Command, Stdio},
    time::Duration,
};

use serde_json::{Value, json};

use crate::{
    Embedded,
    agents::{Agents, Login, PASS_ENV},
    race_with_rest,
    sandbox::Sandbox,
};

const ROUNDS: usize = 60;
/// Both products go on working after their last event, which would be charged to whoever runs next.
const REST: Duration = Duration::from_millis(50);

pub fn all() {
    follow_up("gpt", "Codex", bare_codex);
    follow_up("claude", "Claude Code", bare_claude);
}

fn follow_up<F: FnMut(&str)>(lane: &str, name: &str, bare: fn(&Agents) -> F) {
    let agents = Agents::start(Login::Key);
    let [library, cli] = ["library", "cli"].map(|name| {
        let mut sandbox = Sandbox::empty();
        sandbox.env.extend(agents.env.clone());
        // Like the bare one, they work outside any repository: in one, Codex runs git in every turn.
        let config =
            json!({ "workspaceRoot": agents.directory(name), "workers": { lane: { "passEnv": PASS_ENV } } });
        sandbox.write("home/config.json", config.to_string());
        sandbox
    });
    let embedded = Embedded::open(&library);
    // All three threads grow alike only if the bare one is sent a whole packet too.
    let packet = std::fs::read_to_string(embedded.run(lane, "task").packet_path).unwrap();
    let own_directory = agents.directory("project").display().to_string();
    let mut bare = bare(&agents);
    race_with_rest(
        ROUNDS,
        REST,
        &mut [
            (&format!("{name}, bare and warm"), &mut || bare(&packet)),
            (&format!("{name}, library"), &mut || drop(embedded.run(lane, "task"))),
            (&format!("{name}, CLI"), &mut || {
                drop(cli.text(&["run", "--lane", lane, "--cwd", &own_directory, "task"]))
            }),
        ],
    );
    embedded.close();
}

fn bare_codex(agents: &Agents) -> impl FnMut(&str) + use<> {
    let mut codex = Bare::spawn(agents, "codex", &["app-server"]);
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
    let mut claude = Bare::spawn(agents, "claude", &[&args[..], &confined].concat());
    move |text| {
        let message = json!({ "type": "user", "message": { "role": "user", "content": text } });
        assert_eq!(claude.ask(&message, |line| line["type"] == "result")["is_error"], false);
    }
}

struct Bare {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Bare {
    fn spawn(agents: &Agents, program: &str, args: &[&str]) -> Self {
        let mut command = Command::new(program);
        command.args(args).env_clear().envs(&agents.env).current_dir(agents.directory("bare"));
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        Self { lines: BufReader::new(child.stdout.take().unwrap()).lines(), child }
    }

    fn ask(&mut self, message: &Value, is_answer: impl Fn(&Value) -> bool) -> Value {
        self.child.stdin.as_mut().unwrap().write_all(format!("{message}\n").as_bytes()).unwrap();
        self.lines.by_ref().map(|line| serde_json::from_str(&line.unwrap()).unwrap()).find(is_answer).unwrap()
    }
}

impl Drop for Bare {
    fn drop(&mut self) {
        // This closes its stdin first, so that it ends its own helpers.
        let _ = self.child.wait();
    }
}

//! A follow-up on each real product through the `laneway` command, beside a new process that resumes the thread.

use std::{fs, process::Stdio, time::Duration};

use serde_json::json;

use crate::{
    agents::{Agents, Login},
    every_product::{PRODUCTS, command, set_up},
    measure::race_with_rest,
    sandbox::Sandbox,
};

const ROUNDS: usize = 7;
/// Products go on working after their last event, which would be charged to whoever runs next.
const REST: Duration = Duration::from_millis(300);

pub fn all() {
    PRODUCTS.into_iter().for_each(follow_up);
}

/// The arguments of one turn whose prompt is on stdin, and those that make it continue the last thread.
fn one_turn(product: &str) -> (&'static str, &'static str) {
    match product {
        "claude" => ("-p", "--continue"),
        "gpt" => ("exec --skip-git-repo-check", "resume --last -"),
        "gemini" => ("--skip-trust", "--resume latest"),
        "qwen" | "copilot" => ("", "--continue"),
        "opencode" => ("run", "--continue"),
        "kimi" => ("-p --stdin", "--continue"),
        "goose" => ("run -q -i - --name bench", "--resume"),
        _ => (
            "--message-file /dev/stdin --no-git --no-pretty --no-show-model-warnings",
            "--restore-chat-history",
        ),
    }
}

fn follow_up(product: &str) {
    let (mut agents, mut sandbox) = (Agents::start(Login::Key), Sandbox::empty());
    let config = set_up(&mut agents, product);
    sandbox.write("home/config.json", config.to_string());
    sandbox.env.extend(agents.env.clone());
    let [own, bare] = ["project", "bare"].map(|name| agents.directory(name));
    let through_laneway = || {
        let job = sandbox.json(&["run", "--lane", product, "--cwd", own.to_str().unwrap(), "task"]);
        assert_eq!((&job["resultText"], &job["attempts"]), (&json!("ok"), &json!(1)), "{job:#}");
        job
    };

    // Both threads grow alike only if the bare one is sent a whole packet too.
    let packet = through_laneway()["packetPath"].as_str().unwrap().to_owned();
    let (turn, resume) = one_turn(product);
    let anew = |more: &str| {
        let mut command = command(&agents, product);
        command.args(turn.split_whitespace()).args(more.split_whitespace()).current_dir(&bare);
        let output = command.stdin(Stdio::from(fs::File::open(&packet).unwrap())).output().unwrap();
        assert!(
            output.status.success() && String::from_utf8_lossy(&output.stdout).contains("ok"),
            "{output:?}"
        );
    };
    anew("");
    race_with_rest(
        ROUNDS,
        REST,
        &mut [
            (&format!("{product}, through Laneway"), &mut || drop(through_laneway())),
            (&format!("{product}, a new process"), &mut || anew(resume)),
        ],
    );
}

//! Nothing happens after a job's end.

use std::fs;

use serde_json::{Value, json};

use crate::{
    project::trust,
    rig::{Rig, answer, assert_has, assert_mentions},
};

/// It would write `late` once the test lets it.
const SCRIPT: &str = "touch started; until [ -e release ]; do sleep 0.05; done; touch late\n";

pub fn background_command(rig: &Rig) -> [String; 1] {
    rig.write("project/waits.sh", SCRIPT);
    let started = "until [ -e started ]; do sleep 0.05; done";
    let command = format!("nohup setsid sh waits.sh >/dev/null 2>&1 & {started}");
    let task = if rig.product == "aider" {
        // The scripted model cannot have it run a command, and a trusted project's config can.
        trust(rig);
        rig.write("project/.aider.conf.yml", json!({ "auto-test": true, "test-cmd": command }).to_string());
        "@@write edit x".into()
    } else {
        format!("@@shell {command}")
    };
    let mut jobs = vec![finish(rig, &task)];

    let with = |argument: &str| json!({ "command": "sh waits.sh", "description": "waits", argument: true });
    let own_way = match rig.product {
        "gemini" | "qwen" => Some(format!("run_shell_command {}", with("is_background"))),
        "kimi" => Some(format!("Bash {}", with("run_in_background"))),
        _ => None,
    };
    jobs.extend(own_way.map(|call| finish(rig, &format!("@@tool {call} @@shell {started}"))));

    let is_named = |job: &Value| job["warnings"].to_string().contains("left running");
    [if jobs.iter().all(is_named) { "stopped, named" } else { "stopped" }.into()]
}

/// Runs a task that starts [`SCRIPT`], and checks that nothing is left of it.
fn finish(rig: &Rig, task: &str) -> Value {
    let job = rig.run(task);
    answer(&job);
    let requests = rig.model_requests();
    fs::remove_file(rig.path("project/started")).unwrap_or_else(|_| panic!("it never started: {job:#}"));
    assert!(!rig.processes().iter().any(|(_, command)| command.contains("waits.sh")), "{job:#}");

    // The next job comes after whatever the release would have set off.
    rig.release();
    assert_eq!(answer(&rig.run("@@say following")), "following");
    assert!(!rig.path("project/late").exists());
    for request in &rig.agents.model_requests()[requests..] {
        assert_mentions(request, "@@say following");
    }
    fs::remove_file(rig.path("project/release")).unwrap();
    job
}

/// Has the agent call a `tool` that works on after the turn. In `input`, `%%stall` keeps a subagent busy.
fn background_work(rig: &Rig, tool: &str, input: &Value) {
    let job = rig.run_with(&["--authority", "full"], &format!("@@tool {tool} {input} @@say started"));
    assert_eq!(answer(&job), "started");
    assert_mentions(&job["warnings"], &format!("`{tool}` worked in the background"));
    assert!(rig.processes().iter().all(|(pid, _)| job["pid"] != *pid), "the worker lives on");

    // The thread goes on, and what was stopped does not.
    for _ in 0..2 {
        let next = rig.run_with(&["--authority", "full"], "@@say following");
        assert_has(
            &next,
            json!({ "resultText": "following", "sessionId": job["sessionId"], "warnings": [] }),
        );
    }
}

/// It would ask the model what its user might say next.
fn asks_once_for_each_job(rig: &Rig) {
    for task in ["@@say one", "@@say two", "@@say three"] {
        answer(&rig.run_with(&["--check", "sleep 0.5"], task));
    }
    assert_eq!(rig.model_requests(), 3);
}

particular! {
    qwen {
        suggestions: asks_once_for_each_job();
        subagent: background_work("agent", &json!({ "description": "waits", "prompt": "%%stall" }));
    }
    kimi {
        subagent: background_work("Agent", &json!({ "description": "waits", "prompt": "%%stall", "run_in_background": true }));
        goal: background_work("CreateGoal", &json!({ "objective": "keep going" }));
    }
    goose {
        subagent: background_work("delegate", &json!({ "instructions": "%%stall", "async": true }));
    }
}

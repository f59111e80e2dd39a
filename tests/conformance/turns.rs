//! Answers, threads, and what can be done to a running turn.

use std::fs;

use serde_json::{Value, json};

use crate::{
    rig::{LONG_COMMAND, Rig, answer, assert_has, assert_mentions, files, id},
    sandbox::eventually,
    yes_or_no,
};

/// One grey pixel.
pub const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\0\0\0\0\x3a\x7e\x9b\x55\
    \0\0\0\nIDAT\x78\x9c\x63\x68\0\0\0\x82\0\x81\x77\xcd\x72\xb6\0\0\0\0IEND\xae\x42\x60\x82";

pub fn checkup(rig: &Rig) -> [String; 2] {
    let report = rig.json(&["doctor"]);
    let checkup =
        report["products"].as_array().unwrap().iter().find(|it| it["product"] == rig.product).unwrap();
    assert_has(checkup, json!({ "confined": true, "problems": [] }));
    assert_eq!(report["ready"], json!([rig.product]));
    let version = checkup["version"].as_str().unwrap().split(' ').find(|word| word.contains('.')).unwrap();

    let models = rig.json(&["models"]);
    assert!(rig.agents.model_requests().is_empty(), "the model was asked something");
    [version.into(), yes_or_no(models.to_string().contains(r#""efforts":"#))]
}

pub fn conversation(rig: &Rig) -> [String; 5] {
    // A command line would mangle this, or refuse it.
    let task = format!("- remember \"CODE=kiwi\" {}\n@@say 你好, $(it) \"works\"", "pad ".repeat(40_000));
    let first = rig.output_with_stdin(&["--json", "run", "--lane", rig.product, "-"], task.as_bytes());
    let first: Value = serde_json::from_slice(&first.stdout).unwrap();
    assert_eq!(answer(&first), "你好, $(it) \"works\"");
    let log = event_types(rig, &first);
    for kind in ["worker", "prompt", "thread", "text", "end"] {
        assert!(log.iter().any(|it| it == kind), "no {kind} in {log:?}");
    }

    rig.write("pixel.png", PNG);
    let second = rig.run_with(&["--image", rig.path("pixel.png").to_str().unwrap()], "@@inspect");
    let seen: Value = serde_json::from_str(answer(&second)).unwrap();

    rig.stop();
    let third = rig.run("@@recall CODE");
    assert_eq!(answer(&third), "CODE=kiwi");
    // A thread that was replaced would know the word too, from its re-brief.
    assert_has(&third, json!({ "sessionId": first["sessionId"], "attempts": 1 }));
    [
        yes_or_no(true),
        yes_or_no(second["usage"]["outputTokens"].as_u64() > Some(0)),
        yes_or_no(seen["images"] == 1),
        yes_or_no(first["pid"] == second["pid"]),
        yes_or_no(true),
    ]
}

pub fn model(rig: &Rig) -> [String; 1] {
    let name = match rig.product {
        "opencode" => "mock/mock-b",
        "aider" => "openai/mock-b",
        _ => "mock-b",
    };
    let seen = |job: Value| serde_json::from_str::<Value>(answer(&job)).unwrap()["model"].clone();
    // At this level nothing would keep the product from saving the choice as the user's default.
    let before = crate::authority::user_settings(rig);
    assert_eq!(seen(rig.run_with(&["--model", name, "--authority", "full"], "@@inspect")), "mock-b");
    assert_ne!(seen(rig.run("@@inspect")), "mock-b");
    let after = crate::authority::user_settings(rig);
    assert_eq!(after.matches("mock-b").count(), before.matches("mock-b").count(), "{after}");
    [yes_or_no(true)]
}

pub fn lost_thread(rig: &Rig) -> [String; 1] {
    let first = rig.run("remember CODE=kiwi");
    let thread = first["sessionId"].as_str().unwrap();
    rig.stop();
    // Whatever names the thread goes: its own files, and any index or database.
    let name = &thread[..thread.len().min(if rig.product == "gemini" { 8 } else { usize::MAX })];
    for file in
        files(&rig.agents.home).iter().filter(|file| !file.starts_with(rig.agents.home.join(".cache")))
    {
        let is_database = file.to_string_lossy().contains(".db");
        let contents = String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned();
        if is_database || file.to_string_lossy().contains(name) || contents.contains(thread) {
            fs::remove_file(file).unwrap();
        }
    }

    let second = rig.run("@@recall CODE");
    assert_eq!(answer(&second), "CODE=kiwi");
    assert_mentions(&second["warnings"], "re-briefed");
    ["re-briefed".into()]
}

pub fn cancel(rig: &Rig) -> [String; 1] {
    let first = rig.run("remember CODE=kiwi");
    let job = start_long_turn(rig, "@@stall");
    rig.text(&["cancel", &job]);
    assert_has(&rig.wait(&job), json!({ "status": "canceled" }));
    eventually("the command to end", || (!rig.runs_command()).then_some(()));

    rig.release();
    let next = rig.run("@@recall CODE");
    assert_has(&next, json!({ "sessionId": first["sessionId"], "attempts": 1 }));
    assert_eq!(answer(&next), "CODE=kiwi");
    [yes_or_no(true)]
}

pub fn steer(rig: &Rig) -> [String; 1] {
    let job = start_long_turn(rig, "@@stall 3000");
    let steered = rig.output(&["steer", &job, "@@say steered"]);
    rig.release();
    let job = rig.wait(&job);
    [match answer(&job) {
        "steered" => "in the turn",
        "unsteered\n\nsteered" => "after it",
        "unsteered" if !steered.status.success() => "no",
        other => panic!("the answer is {other:?}, after {steered:?}"),
    }
    .into()]
}

pub fn question(rig: &Rig) -> [String; 1] {
    // Qwen offers such a tool only by its whole name.
    let server = if rig.product == "qwen" { "mcp__laneway_job__" } else { "" };
    let task = format!(r#"@@tool {server}supa_context_request {{"question": "Which port?"}}"#);
    let id = rig.text(&["run", "--detach", "--lane", rig.product, "--authority", "read-only", &task]);
    let asked = rig.json(&["wait", id.trim(), "--question"])["question"]["text"] == "Which port?";
    if asked {
        rig.text(&["answer", id.trim(), "Port 8080."]);
        assert_mentions(answer(&rig.wait(id.trim())), "Port 8080.");
    }
    [yes_or_no(asked)]
}

/// Gives a job that is in the middle of a command, or of `stall` if its product has no shell.
fn start_long_turn(rig: &Rig, stall: &str) -> String {
    if rig.product != "aider" {
        let job = rig.submit(&format!("{LONG_COMMAND} @@say unsteered"));
        return id(&rig.wait_for_command(&job)).to_owned();
    }
    let before = rig.model_requests();
    let job = rig.submit(&format!("{stall} @@say unsteered"));
    eventually("the model to be asked", || (rig.model_requests() > before).then_some(job.clone()))
}

/// What `laneway logs` has of a job.
pub fn events(rig: &Rig, job: &Value) -> Vec<Value> {
    let log = rig.text(&["--json", "logs", id(job)]);
    serde_json::Deserializer::from_str(&log).into_iter().map(Result::unwrap).collect()
}

fn event_types(rig: &Rig, job: &Value) -> Vec<String> {
    events(rig, job).iter().map(|event| event["type"].as_str().unwrap().to_owned()).collect()
}

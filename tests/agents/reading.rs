//! What each product says is taken for what it is: an answer, a question, a blocked prompt or a kind of failure.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    os::unix::fs::PermissionsExt,
    process::{Command, Stdio},
};

use serde_json::{Value, json};

use crate::{
    agents::write,
    rig::{CLAUDE, CODEX, LONG_COMMAND, Product, Rig, answer, assert_has, assert_mentions},
    sandbox::eventually,
};

const ASK: &str =
    r#"@@tool request_user_input_async {"questions": [{"title": "Which port?", "options": ["80", "81"]}]}"#;

for_both!(
    a_prompt_that_a_hook_blocks_fails_with_its_reason,
    a_steer_that_a_hook_blocks_leaves_a_warning,
    a_line_that_cannot_be_read_names_the_product_and_its_version,
);

/// With a hook of the user's that blocks each message with the word "secret".
fn with_hook(product: Product) -> Rig {
    let rig = Rig::new(product);
    let command = "if grep -q secret; then echo no secrets here >&2; exit 2; fi";
    let hooks = json!({ "hooks": { "UserPromptSubmit": [{ "hooks": [{ "type": "command", "command": command }] }] } });
    let file = if product == CLAUDE { ".claude/settings.json" } else { ".codex/hooks.json" };
    write(&rig.agents.home.join(file), &hooks.to_string());
    if product == CODEX {
        trust_codex_hook(&rig);
    }
    rig
}

/// Codex runs a hook once its user has approved it, which puts its hash in the config.
fn trust_codex_hook(rig: &Rig) {
    let mut server = Command::new("codex");
    server.arg("app-server").env_clear().envs(&rig.env).current_dir(rig.path("project"));
    let mut server = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let greeting = json!({ "id": 1, "method": "initialize", "params": { "clientInfo": { "name": "test", "version": "1" } } });
    let list = json!({ "id": 2, "method": "hooks/list", "params": {} });
    writeln!(server.stdin.as_ref().unwrap(), "{greeting}\n{list}").unwrap();
    let mut lines = BufReader::new(server.stdout.as_mut().unwrap())
        .lines()
        .map(|line| line.unwrap().parse::<Value>().unwrap());
    let hook = &lines.find(|line| line["id"] == 2).unwrap()["result"]["data"][0]["hooks"][0];
    server.wait().unwrap();
    add_to_codex_config(
        rig,
        &format!("[hooks.state.{}]\ntrusted_hash = {}\n", hook["key"], hook["currentHash"]),
    );
}

fn add_to_codex_config(rig: &Rig, tables: &str) {
    let config = fs::read_to_string(rig.agents.codex_config()).unwrap();
    write(&rig.agents.codex_config(), &(config + tables));
}

fn a_prompt_that_a_hook_blocks_fails_with_its_reason(product: Product) {
    let rig = with_hook(product);
    let job = rig.run("the secret is 42");
    assert_has(
        &job,
        json!({ "status": "failed", "failureKind": "prompt-blocked", "attempts": 1, "resultText": null }),
    );
    assert_mentions(&job["lastError"], "no secrets here");
    assert_eq!(rig.model_requests(), 0);
    assert_eq!(answer(&rig.run("@@say next")), "next");
    assert!(!rig.last_request().contains("secret is 42"));
}

fn a_steer_that_a_hook_blocks_leaves_a_warning(product: Product) {
    let rig = with_hook(product);
    rig.agents.set_cues(r#"{ "Go on with your task.": "@@say done" }"#);
    let id = rig.submit(&format!("{LONG_COMMAND} @@say done"));
    rig.wait_for_command(&id);
    rig.text(&["steer", &id, "the secret is 42"]);
    rig.release();
    let job = rig.wait(&id);
    assert_eq!(answer(&job), "done");
    assert_mentions(&job["warnings"], "no secrets here");
}

fn a_line_that_cannot_be_read_names_the_product_and_its_version(product: Product) {
    let rig = Rig::new(product);
    let (program, label) = if product == CLAUDE { ("claude", "Claude Code") } else { ("codex", "Codex") };
    let version = Command::new(program).arg("--version").output().unwrap().stdout;
    let version = String::from_utf8(version).unwrap();
    let version = version.split_whitespace().find(|word| word.contains('.')).unwrap();
    // The wrapper spoils the output at the first sign of the model's answer.
    let wrapper =
        format!("#!/bin/bash\nexec {program} \"$@\" > >(exec sed -u '/\"text\":\"spoil\"/i {{broken')\n");
    rig.write("wrapper", wrapper);
    fs::set_permissions(rig.path("wrapper"), fs::Permissions::from_mode(0o755)).unwrap();
    rig.write(
        "home/config.json",
        json!({ "workers": { product: { "cliPath": rig.path("wrapper") } } }).to_string(),
    );
    let job = rig.run("@@say spoil");
    assert_eq!(answer(&job), "spoil");
    for part in [label, version, "{broken"] {
        assert_mentions(&job["warnings"][0], part);
    }
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn codex_answers_in_parts() {
    let parts = json!([
        ["commentary", "Looking."],
        ["partial_answer", "One."],
        ["partial_answer", "Two."],
        ["final_answer", "Three."]
    ]);
    assert_eq!(answer(&Rig::new(CODEX).run(&format!("@@msgs {parts}"))), "One.\n\nTwo.\n\nThree.");
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn a_question_that_codex_asks_in_passing_is_the_jobs_and_keeps_it_open() {
    let rig = Rig::new(CODEX);
    let id = rig.submit(&format!("{ASK} @@say I have asked."));
    assert_eq!(rig.json(&["wait", &id, "--question"])["question"]["text"], "Which port?\n- 80\n- 81");
    eventually("the turn's end", || {
        rig.read("home/logs/ext-1.1.jsonl").contains(r#""text":"I have asked.""#).then_some(())
    });
    rig.text(&["answer", &id, "PORT=81 @@recall PORT"]);
    assert_has(&rig.wait(&id), json!({ "status": "completed", "resultText": "PORT=81", "warnings": [] }));
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn a_question_that_nobody_answers_is_not_the_answer() {
    for (minutes, warnings) in [(0.02, json!(["a question from the worker got no answer"])), (0.0, json!([]))]
    {
        let rig = Rig::new(CODEX);
        rig.write("home/config.json", json!({ "limits": { "questionMinutes": minutes } }).to_string());
        rig.agents.set_cues(r#"{ "Decide yourself, and say what you assumed. If": "@@say I assumed 80." }"#);
        let job = rig.run(&format!("{ASK} @@msgs []"));
        assert_has(
            &job,
            json!({ "status": "completed", "resultText": "I assumed 80.", "warnings": warnings }),
        );
    }
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn a_question_that_codex_waits_on_gets_the_owners_answer() {
    let rig = Rig::new(CODEX);
    let config = fs::read_to_string(rig.agents.codex_config()).unwrap();
    write(
        &rig.agents.codex_config(),
        &config.replace("features = {", "features = { default_mode_request_user_input = true,"),
    );
    let options = json!([{ "label": "80", "description": "web" }, { "label": "81", "description": "spare" }]);
    let questions = json!({ "questions": [{ "id": "port", "header": "Port", "question": "Which port?", "options": options }] });
    let id = rig.submit(&format!("@@tool request_user_input {questions}"));
    assert_eq!(
        rig.json(&["wait", &id, "--question"])["question"]["text"],
        "Which port?\n- 80: web\n- 81: spare"
    );
    rig.text(&["answer", &id, "Take 81."]);
    assert_mentions(answer(&rig.wait(&id)), "Take 81.");
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn each_refusal_by_a_vendor_has_its_kind() {
    let raw = |status: u16, kind: &str, message: &str| {
        format!(
            "@@raw {status} {}",
            json!({ "type": "error", "error": { "type": kind, "code": kind, "message": message } })
        )
    };
    let spent = |reason: &str| {
        format!("@@hdr X-rate-limit-reached-type {reason} {}", raw(429, "usage_limit_reached", "spent"))
    };
    let refusal = json!([
        { "type": "message_start", "message": { "id": "m", "role": "assistant", "model": "m", "content": [], "usage": {} } },
        { "type": "message_delta", "delta": { "stop_reason": "refusal" }, "usage": { "output_tokens": 1 } },
        { "type": "message_stop" },
    ]);
    let lapsed = "OAuth authentication is currently not allowed for this organization.";
    let unsupported =
        r#"@@raw 400 {"detail": "The 'x' model is not supported when using Codex with a ChatGPT account."}"#;
    for (product, task, status, kind) in [
        (CLAUDE, raw(403, "permission_error", lapsed), "blocked", "billing"),
        (CLAUDE, format!("@@sse {refusal}"), "failed", "refusal"),
        (CODEX, spent("workspace_member_credits_depleted"), "blocked", "billing"),
        (CODEX, spent("workspace_owner_usage_limit_reached"), "blocked", "billing"),
        (CODEX, raw(429, "usage_not_included", "no plan"), "blocked", "billing"),
        (CODEX, raw(400, "cyber_policy", "flagged"), "failed", "refusal"),
        (CODEX, raw(400, "bio_policy", "flagged"), "failed", "refusal"),
        (CODEX, unsupported.into(), "failed", "config"),
    ] {
        assert_has(
            &Rig::new(product).run(&task),
            json!({ "status": status, "failureKind": kind, "attempts": 1 }),
        );
    }
}

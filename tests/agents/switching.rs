//! Threads that `dsh-external-workers` began, with its own command lines, go on in Laneway.

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
};

use serde_json::{Value, json};

use crate::{
    agents::write,
    rig::{CLAUDE, Product, Rig, assert_has},
};

for_both!(an_imported_thread_remembers);

/// Runs a first job as the plugin did, and gives its thread's id.
fn begin_thread(rig: &Rig, cwd: &Path, prompt: &str) -> String {
    let directory = cwd.to_str().unwrap();
    let claude = [
        "claude",
        "-p",
        prompt,
        "--output-format",
        "json",
        "--permission-mode",
        "acceptEdits",
        "--add-dir",
        directory,
    ];
    let codex = [
        "codex",
        "exec",
        "--json",
        "--skip-git-repo-check",
        "-C",
        directory,
        "-c",
        "sandbox_mode=\"workspace-write\"",
        "-c",
        "approval_policy=\"never\"",
        prompt,
    ];
    let (line, field) =
        if rig.product == CLAUDE { (&claude[..], "session_id") } else { (&codex[..], "thread_id") };
    let mut command = Command::new(line[0]);
    let output =
        command.args(&line[1..]).env_clear().envs(&rig.env).current_dir(cwd).stdin(Stdio::null()).output();
    let output = output.unwrap();
    assert!(output.status.success(), "{output:?}");
    let mut events = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    events.find_map(|event| event.unwrap()[field].as_str().map(str::to_owned)).unwrap()
}

fn an_imported_thread_remembers(product: Product) {
    let rig = Rig::new(product);
    let dsh = rig.agents.home.join(".dsh");
    let cwd = dsh.join("workers").join(product);
    fs::create_dir_all(&cwd).unwrap();
    let session = begin_thread(&rig, &cwd, "WORD=kiwi");

    // These records are from before lanes existed, and do not hold the word.
    let job = json!({
        "id": "ext-1", "worker": product, "status": "completed", "task": "Learn a word.", "resultText": "ok",
        "cwd": cwd, "jobDir": cwd.join("jobs/ext-1"), "sessionId": session, "createdAt": 1, "attempts": 1,
    });
    let lane = json!({ "worker": product, "cwd": cwd, "sessionId": session });
    let tables = json!({ "jobs": { "ext-1": job }, "workers": { product: lane } });
    let store =
        json!({ "unit": { "name": "external_workers", "version": 1 }, "global": null, "tables": tables });
    write(&dsh.join("storages/external_workers.json"), &store.to_string());
    let config = json!({ "lanes": [{ "id": "review", "worker": product }] });
    write(&dsh.join("profiles/web/node_modules/dsh-external-workers/config.json"), &config.to_string());
    rig.text(&["import"]);

    let remembered =
        json!({ "resultText": "WORD=kiwi", "sessionId": session, "rebriefed": false, "cwd": cwd });
    rig.host().tool(&format!("delegate_{product}"), "call", json!({ "task": "@@recall WORD" })).unwrap();
    assert_has(&rig.wait("ext-2"), remembered.clone());
    rig.stop();
    assert_has(&rig.json(&["resume", "ext-1", "@@recall WORD"]), remembered);
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn an_imported_api_lane_remembers() {
    let mut rig = Rig::new(CLAUDE);
    let variables =
        [("API_LANE_BASE_URL", format!("{}/v1", rig.agents.url)), ("API_LANE_API_KEY", "dummy".into())];
    rig.sandbox.env.extend(variables.map(|(name, value)| (name.to_owned(), value)));
    let recipe =
        json!({ "bin": { "names": ["node"] }, "args": { "base": ["api-lane.mjs", "-p", "{prompt}"] } });
    let config =
        json!({ "products": { "grok": recipe }, "lanes": [{ "id": "ask", "worker": "grok", "model": "m" }] });
    let lane = json!({ "worker": "grok", "cwd": rig.path("project"), "sessionId": "0a1b2c3d4e5f" });
    let store = json!({ "unit": { "name": "external_workers", "version": 1 }, "tables": { "workers": { "ask": lane } } });
    let messages =
        json!([{ "role": "user", "content": "WORD=kiwi" }, { "role": "assistant", "content": "ok" }]);
    let history = json!({ "sessionId": "0a1b2c3d4e5f", "messages": messages });
    write(&rig.path("user/config.json"), &config.to_string());
    write(&rig.path("user/external_workers.json"), &store.to_string());
    write(&rig.path("project/.api-history/0a1b2c3d4e5f.json"), &history.to_string());
    rig.text(&["import", "--from", "../user"]);

    let job = rig.json(&["run", "--lane", "ask", "@@recall WORD"]);
    assert_has(&job, json!({ "resultText": "WORD=kiwi", "sessionId": "0a1b2c3d4e5f", "rebriefed": false }));
}

//! `codex` as another name for `gpt`. No Codex is installed, so its jobs end as `blocked`, in their lane.

use serde_json::{Value, json};

use crate::{host::Host, sandbox::Sandbox};

fn place(job: &Value) -> [&str; 2] {
    ["lane", "worker"].map(|field| job[field].as_str().unwrap())
}

fn config(sandbox: &Sandbox) -> Value {
    serde_json::from_str(&sandbox.read("home/config.json")).unwrap()
}

#[test]
fn commands_and_the_config_take_codex_for_gpt() {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({
        "workers": { "codex": { "cliPath": "/nowhere/codex" } },
        "lanes": [{ "id": "gpt", "worker": "codex" }, { "id": "far", "worker": "Codex@box" }],
        "supa": { "ladder": [{ "id": "top", "worker": "codex" }] },
    }));
    let job = sandbox.json(&["run", "--lane", "codex", "hello"]);
    assert_eq!(place(&job), ["gpt", "gpt"]);
    assert!(job["lastError"].as_str().unwrap().contains("/nowhere/codex"), "{job}");
    assert_eq!(sandbox.json(&["jobs", "--lane", "codex"])[0]["id"], job["id"]);
    assert_eq!(sandbox.json(&["lanes"])[1]["worker"], "gpt@box");
    assert_eq!(sandbox.json(&["models", "codex"])[0]["product"], "gpt");
    assert!(sandbox.stderr(&["run", "--lane", "codex", "--lane", "gpt", "hello"], 2).contains("named twice"));

    sandbox.text(&["ladder", "add", "--worker", "codex"]);
    assert_eq!(config(&sandbox)["supa"]["ladder"][1]["worker"], "gpt");

    sandbox.configure(json!({ "workers": { "gpt": {}, "codex": {} } }));
    assert!(sandbox.stderr(&["lanes"], 2).contains("second entry for `gpt`"));
}

#[test]
fn tools_take_codex_for_gpt() {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({ "workers": { "gpt": { "cliPath": "/nowhere/codex" } } }));
    sandbox.text(&["daemon", "start"]);
    let mut host = Host::attach(&sandbox.path("home"), "s", &sandbox.path("project"), &sandbox.env).unwrap();
    let mut call = |name, args: Value| host.tool(name, &args.to_string(), args.clone()).unwrap().to_string();

    call("delegate_gpt", json!({ "task": "hello", "lane": "codex", "foreground": true }));
    for filter in ["lane", "worker"] {
        assert!(
            call("check_external_job", json!({ filter: "codex" })).contains("| ext-1 | gpt |"),
            "{filter}"
        );
    }
    call("worker_config", json!({ "action": "set", "lane": "codex", "model": "big" }));
    call("worker_config", json!({ "action": "add", "lane": "deep", "worker": "codex" }));
    let written =
        [json!({ "id": "gpt", "worker": "gpt", "model": "big" }), json!({ "id": "deep", "worker": "gpt" })];
    assert_eq!(config(&sandbox)["lanes"].as_array().unwrap()[2..], written);
}

#[test]
fn a_lane_or_a_product_of_the_users_keeps_the_name() {
    let sandbox = Sandbox::new();
    let recipe = config(&sandbox)["products"]["stand-in"].take();
    let run = |lane| sandbox.json(&["run", "--lane", lane, "hello"]);

    sandbox
        .configure(json!({ "products": { "codex": recipe }, "lanes": [{ "id": "a", "worker": "codex" }] }));
    assert_eq!(place(&run("a")), ["a", "codex"]);
    assert!(sandbox.stderr(&["run", "--lane", "codex", "hello"], 2).contains("`codex`"));

    sandbox.configure(json!({ "lanes": [{ "id": "codex", "worker": "stand-in" }] }));
    let own = run("codex");
    assert_eq!(place(&own), ["codex", "stand-in"]);

    // Its jobs are still its own once it is gone.
    sandbox.configure(json!({}));
    assert_eq!(place(&run("codex")), ["gpt", "gpt"]);
    assert_eq!(sandbox.json(&["jobs", "--lane", "codex"])[0]["id"], own["id"]);
}

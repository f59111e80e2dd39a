//! Which products get a lane and a tool.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::{host::Host, sandbox::Sandbox};

const SAMPLE: &str = include_str!("../fixtures/predecessors/workers/config.json");

fn column(rows: &Value, field: &str) -> Vec<String> {
    rows.as_array().unwrap().iter().map(|row| row[field].as_str().unwrap().to_owned()).collect()
}

fn host(sandbox: &Sandbox) -> Host {
    sandbox.text(&["daemon", "start"]);
    Host::attach(&sandbox.path("home"), "session", &sandbox.path("project"), &sandbox.env).unwrap()
}

/// The tools that are named after a product.
fn delegates(sandbox: &Sandbox) -> Vec<String> {
    let tools = column(&host(sandbox).call("host.catalogue", Value::Null).unwrap()["tools"], "name");
    tools.into_iter().take_while(|name| name != "check_external_job").collect()
}

#[test]
fn a_product_is_offered_once_it_is_installed_or_configured() {
    let sandbox = Sandbox::new();
    assert_eq!(delegates(&sandbox), ["delegate_stand_in"]);

    symlink("/bin/true", sandbox.path("bin/aider")).unwrap();
    sandbox.configure(json!({ "workers": { "google": { "cliPath": "/nowhere/agy" } } }));
    assert_eq!(delegates(&sandbox), ["delegate_google", "delegate_aider", "delegate_stand_in"]);
    assert_eq!(column(&sandbox.json(&["lanes"]), "id"), ["a", "b", "google", "aider"]);
    let examined = column(&sandbox.json(&["doctor"])["products"], "product");
    assert_eq!(examined, ["claude", "gpt", "google", "aider", "stand-in"]);

    let mut host = host(&sandbox);
    let mut edit = |args| host.tool("worker_config", "1", args).unwrap().to_string();
    assert!(edit(json!({ "action": "remove", "lane": "aider" })).contains("workers.aider.enabled"));
    assert!(edit(json!({ "action": "set", "lane": "aider", "model": "big" })).contains("was changed"));
}

#[test]
fn the_recipes_of_dsh_external_workers_load_and_outlast_a_broken_one() {
    let sandbox = Sandbox::empty();
    let mut config: Value = serde_json::from_str(SAMPLE).unwrap();
    sandbox.write("home/config.json", SAMPLE);
    assert_eq!(delegates(&sandbox), ["delegate_claude", "delegate_gpt", "delegate_plum_cli", "ask_fig"]);
    assert!(!sandbox.text(&["lanes"]).contains("needs fixing"));

    config["products"]["plum-cli"]["bin"]["depth"] = json!("deep");
    sandbox.write("home/config.json", config.to_string());
    let refusal = sandbox.stderr(&["run", "--lane", "plum", "hello"], 2);
    assert!(refusal.contains("products.plum-cli.bin.depth: must be a whole number"), "{refusal}");
    symlink("/bin/echo", sandbox.path("bin/fig")).unwrap();
    assert!(sandbox.text(&["run", "--lane", "fig", "hello"]).starts_with("-q Your task is in the file"));
}

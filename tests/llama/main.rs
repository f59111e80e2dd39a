//! An API lane on a server and a model that are not ours. `scripts/llama` installs both, and runs this.

#![cfg(target_os = "linux")]
#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

#[path = "../support/sandbox.rs"]
mod sandbox;

use std::{
    net::TcpListener,
    process::{Command, Stdio},
};

use serde_json::json;

use crate::sandbox::{Sandbox, eventually};

#[test]
#[ignore = "needs llama.cpp and a model: run scripts/llama"]
fn a_conversation_is_remembered_until_it_outgrows_the_model() {
    let sandbox = Sandbox::empty();
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
    sandbox.write("user/key", "dummy");
    #[expect(clippy::zombie_processes, reason = "the sandbox ends whatever has its environment")]
    let _server = Command::new(std::env::var("LLAMA_SERVER").expect("scripts/llama sets it"))
        .args(["--model", &std::env::var("LLAMA_MODEL").expect("scripts/llama sets it")])
        .args([
            "--port",
            &port,
            "--api-key",
            "dummy",
            "--ctx-size",
            "1024",
            "--parallel",
            "1",
            "--threads",
            "1",
        ])
        .envs(&sandbox.env)
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let api = json!({
        "baseUrl": format!("http://127.0.0.1:{port}/v1"),
        "keyFile": "~/key",
        "model": "small",
        // So small a model rambles, unless it is held to one sentence. The name is its own choice.
        "body": { "temperature": 0, "grammar": r#"root ::= "Your dog is called " [A-Z] [a-z]{2,10} ".""# },
    });
    sandbox.write("home/config.json", json!({ "products": { "llama": { "api": api } } }).to_string());
    eventually("the server", || (sandbox.json(&["doctor"])["ready"] == json!(["llama"])).then_some(()));

    let run = |task: &str| {
        let job = sandbox.json(&["run", task]);
        println!("{}: {} {} {}", job["id"], job["resultText"], job["usage"], job["warnings"]);
        assert_eq!(job["status"], "completed", "{job:#}");
        job
    };
    run("My dog is called Biscuit. Say hello to my dog.");
    sandbox.text(&["daemon", "stop"]);
    let second = run("What is my dog called?");
    assert!(second["resultText"].as_str().unwrap().contains("Biscuit") && second["warnings"] == json!([]));

    let third = run(&format!("Say hello to my cat. {}", "It is a fine cat. ".repeat(70)));
    assert!(third["warnings"].to_string().contains("trimmed"));
    let afresh = sandbox.json(&["run", "--new-session", "What is my dog called?"]);
    assert!(!afresh["resultText"].as_str().unwrap().contains("Biscuit"));
}

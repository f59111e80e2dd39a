//! A server that outlives its binary.

use std::{fs, process::Command};

use serde_json::json;

use super::{Client, DELEGATE};
use crate::sandbox::{LANEWAY, Sandbox};

#[test]
fn a_server_whose_binary_was_replaced_or_removed_starts_a_daemon() {
    let sandbox = Sandbox::new();
    let binary = sandbox.path("bin/laneway");
    fs::hard_link(LANEWAY, &binary).unwrap();
    let mut command = Command::new(&binary);
    command.arg("mcp").env_clear().envs(&sandbox.env).current_dir(sandbox.path("project"));
    let mut client = Client::spawn(&mut command, json!({}));
    for is_replaced in [true, false] {
        fs::remove_file(&binary).unwrap();
        if is_replaced {
            fs::hard_link(LANEWAY, &binary).unwrap();
        }
        sandbox.text(&["daemon", "stop"]);
        let reply = client.call(DELEGATE, json!({ "task": "x", "foreground": true }));
        assert!(reply.contains("completed"), "{reply}");
    }
}

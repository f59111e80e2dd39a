//! What a server's session is told, and what outlasts the server.

use serde_json::json;

use super::{Client, DELEGATE, LONG};
use crate::sandbox::Sandbox;

#[test]
fn a_server_in_one_project_reads_nothing_of_another_s_job() {
    let sandbox = Sandbox::new();
    sandbox.write("other/README", "");
    sandbox.text(&["run", "$ answer=PRIVATE"]);
    let mut client =
        Client::start(&sandbox, &["--workspace", sandbox.path("other").to_str().unwrap()], json!({}));
    assert!(client.call("check_external_job", json!({})).contains("No job has been delegated yet"));
    let reply = client.call("check_external_job", json!({ "job_id": "ext-1" }));
    assert!(reply.starts_with("Not done: ext-1 belongs to another workspace"), "{reply}");
    assert!(
        Client::plain(&sandbox).call("check_external_job", json!({ "job_id": "ext-1" })).contains("PRIVATE")
    );
}

#[test]
fn a_notice_that_no_reply_has_carried_reaches_the_session_s_next_server_once() {
    let sandbox = Sandbox::new();
    let start = |capabilities| Client::start(&sandbox, &["--session", "same"], capabilities);
    let is_stored = |text| sandbox.text(&["export"]).contains(text);
    let mut first = start(json!({ "elicitation": {} }));
    first.call(DELEGATE, json!({ "task": LONG, "cwd": "." }));
    sandbox.write("project/release", "");
    sandbox.text(&["wait", "ext-1"]);
    // A person is asked about a held job only after the server has taken every earlier notice.
    let held = first.begin_call(DELEGATE, json!({ "task": "Elsewhere.", "cwd": "/" }));
    first.expect("elicitation/create");
    first.send(json!({ "method": "notifications/cancelled", "params": { "requestId": held } }));
    drop(first);

    let mut second = start(json!({}));
    second.notice("ext-1 in lane a is completed");
    crate::sandbox::eventually("the notice to leave the store", || {
        (!is_stored("ext-1 in lane a is completed")).then_some(())
    });
    sandbox.text(&["cancel", "ext-2"]);
}

#[test]
fn a_notice_that_the_last_reply_covered_leaves_the_store_when_the_host_quits() {
    let sandbox = Sandbox::new();
    let is_stored = || sandbox.text(&["export"]).contains("ext-1 in lane a is completed");
    // This server never opens its lasting connection, so only its end can confirm the notice.
    let mut client = Client::greet(&mut sandbox.command(&["mcp", "--session", "same"]), json!({}));
    let reply = client.call(DELEGATE, json!({ "task": "$ answer=DONE", "foreground": true }));
    assert!(reply.contains("DONE") && is_stored(), "{reply}");
    drop(client);
    assert!(!is_stored());
}

#[test]
fn a_reply_that_is_written_after_the_host_has_quit_leaves_its_notice_in_the_store() {
    let sandbox = Sandbox::new();
    let mut client = Client::start(&sandbox, &["--session", "same"], json!({}));
    super::long_call(&mut client);
    // The end of the input is right behind this request, so its answer shows that the server has got that far.
    let ping = client.begin("ping", json!({}));
    client.input = None;
    client.response(ping);
    sandbox.write("project/release", "");
    drop(client);
    Client::start(&sandbox, &["--session", "same"], json!({})).notice("ext-1 in lane a is completed");
}

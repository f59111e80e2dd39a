//! What `laneway mcp` does for the sake of its hosts: their project, their words and their time limit.

use std::path::Path;

use serde_json::{Value, json};

use super::{Client, DELEGATE, LONG};
use crate::sandbox::Sandbox;

/// Where a job with these arguments has worked.
fn directory(client: &mut Client, sandbox: &Sandbox, mut args: Value) -> String {
    (args["task"], args["foreground"]) = ("$ answer=$PWD".into(), true.into());
    let reply = client.call(DELEGATE, args);
    assert!(reply.contains("Status: completed"), "{reply}");
    sandbox.json(&["jobs"])[0]["resultText"].as_str().unwrap().to_owned()
}

fn listed(client: &mut Client, name: &str) -> Value {
    client.tools().into_iter().find(|tool| tool["name"] == name).unwrap()
}

fn impatient(sandbox: &Sandbox, capabilities: Value) -> Client {
    Client::start(sandbox, &["--max-wait", "1s"], capabilities)
}

/// Waits as the replies tell a model to, and gives all that it has read once `last` is among that.
fn wait_until(client: &mut Client, mut args: Value, last: &str) -> String {
    args["wait"] = true.into();
    let mut read = String::new();
    crate::sandbox::eventually(last, || {
        read += &client.call("check_external_job", args.clone());
        read.contains(last).then(|| read.clone())
    })
}

#[test]
fn a_job_works_in_the_hosts_project_unless_its_lane_has_a_directory() {
    let sandbox = crate::worktrees::project();
    let placed = json!({ "id": "b", "worker": "stand-in", "cwd": sandbox.path("threads") });
    sandbox.configure(json!({ "lanes": [{ "id": "a", "worker": "stand-in" }, placed] }));
    let mut client = Client::plain(&sandbox);
    assert_eq!(directory(&mut client, &sandbox, json!({})), sandbox.path("project"));
    assert_eq!(directory(&mut client, &sandbox, json!({ "lane": "b" })), sandbox.path("threads"));
    let copy = directory(&mut client, &sandbox, json!({ "lanes": ["a", "b"] }));
    assert!(Path::new(&copy).join("poem").exists(), "{copy} is no worktree of the project");
    assert!(listed(&mut client, DELEGATE).to_string().contains("Default: this project"));
}

#[test]
fn the_users_home_is_no_project_unless_it_is_named() {
    let sandbox = Sandbox::new();
    let start =
        |args: &[&str]| Client::spawn(sandbox.command(args).current_dir(sandbox.path("user")), json!({}));
    let mut client = start(&["mcp"]);
    assert_eq!(directory(&mut client, &sandbox, json!({})), sandbox.path("user/.dsh/workers/a"));
    assert!(listed(&mut client, DELEGATE).to_string().contains("outside your project"));
    assert_eq!(
        directory(&mut start(&["mcp", "--workspace", "."]), &sandbox, json!({})),
        sandbox.path("user")
    );
}

#[test]
fn the_tools_say_what_is_true_of_this_host() {
    let sandbox = Sandbox::new();
    let mut client = Client::plain(&sandbox);
    client.call("supa_session", json!({ "action": "enable" }));
    let tools = client.tools();
    let all = json!(tools).to_string();
    for words in
        ["notice", "poll", "hour.", "60 minutes", "lane's own", "your model", "last messages", "todos"]
    {
        assert!(!all.contains(words), "{words:?} is in {all}");
    }
    assert!(all.contains("up to 50s"), "{all}");

    let hints = ["readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"];
    let hints = |tool: &Value| hints.map(|hint| tool["annotations"][hint].as_bool().unwrap());
    let readers: Vec<_> = tools.iter().filter(|tool| hints(tool)[0]).map(|tool| &tool["name"]).collect();
    assert_eq!(readers, ["check_external_job", "supa_status", "supa_stats"]);
    assert_eq!(hints(&listed(&mut client, DELEGATE)), [false, true, false, true]);
    assert_eq!(hints(&listed(&mut client, "supa_session")), [false, false, true, false]);
}

#[test]
fn a_long_wait_gives_the_jobs_id_and_the_result_comes_once() {
    let sandbox = Sandbox::new();
    sandbox.text(&["daemon", "start"]);
    let mut client = impatient(&sandbox, json!({}));
    let next = r#"call check_external_job with job_id "ext-1" and wait true"#;
    for reply in [
        client.call(DELEGATE, json!({ "task": LONG, "foreground": true })),
        client.call("check_external_job", json!({ "job_id": "ext-1", "wait": true })),
    ] {
        assert!(reply.contains(next), "{reply}");
    }
    client.call("resume_external_job", json!({ "job_id": "ext-1", "instruction": LONG, "foreground": true }));

    sandbox.write("project/release", "");
    let mut read = wait_until(&mut client, json!({ "job_id": "ext-1" }), "```\nreleased\n```");
    // Nobody waits for the follow-up again, so its result is a notice. Notices come in order.
    let notice = "ext-2 in lane a is completed";
    if !read.contains(notice) {
        read += &client.notice(notice);
    }
    assert!(!read.contains("ext-1 in lane a is completed"), "{read}");
}

#[test]
fn a_person_can_take_longer_than_the_call() {
    let sandbox = Sandbox::new();
    let mut client = impatient(&sandbox, json!({ "elicitation": {} }));
    let elsewhere = json!({ "task": "$ answer=there", "cwd": sandbox.path("user"), "foreground": true });
    let reply = client.call(DELEGATE, elsewhere);
    assert!(reply.starts_with("ext-1 is held"), "{reply}");

    let question = client.expect("elicitation/create");
    let yes = json!({ "action": "accept", "content": { "choice": "Allow this directory" } });
    client.send(json!({ "id": question["id"], "result": yes }));
    assert!(client.notice("ext-1 in lane a is completed").contains("there"));
}

#[test]
fn any_other_long_call_goes_on_and_its_reply_can_be_waited_for() {
    let sandbox = crate::worktrees::project();
    sandbox.text(&["run", "--worktree", "$ echo mine >poem"]);
    let mut client = impatient(&sandbox, json!({}));
    let check = format!("until [ -e {} ]; do sleep 0.02; done", sandbox.path("release").display());
    let reply = client
        .call("control_external_job", json!({ "action": "check", "job_id": "ext-1", "checks": [check] }));
    assert!(reply.contains(r#"check_external_job with job_id "ext-1" and wait true"#), "{reply}");
    let reply = client.call("check_external_job", json!({ "job_id": "ext-1", "wait": true }));
    assert!(reply.contains("still goes on"), "{reply}");

    sandbox.write("release", "");
    let read = wait_until(&mut client, json!({ "job_id": "ext-1" }), "The reply to your call");
    assert!(read.contains("ext-1 is completed, verified"), "{read}");
}

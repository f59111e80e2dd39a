//! Each tool, and what it says when it refuses.

use std::fs;

use laneway_binding::host::{Catalogue, Command};
use laneway_core::{Status, model::SessionRole};
use serde_json::{Value, json};

use crate::rig::Rig;

#[tokio::test]
async fn the_catalogue_lists_the_lanes_in_schemas_that_dsh_understands() {
    fn check_keywords(schema: &Value) {
        for (keyword, value) in schema.as_object().unwrap() {
            match (keyword.as_str(), value) {
                ("properties", Value::Object(properties)) => properties.values().for_each(check_keywords),
                ("items", _) => check_keywords(value),
                ("type" | "description", Value::String(_)) | ("additionalProperties", Value::Bool(_)) => {}
                ("required" | "enum", Value::Array(names)) if names.iter().all(Value::is_string) => {}
                _ => panic!("DSH does not take `{keyword}` in {schema}"),
            }
        }
        assert!(schema["type"].is_string(), "{schema}");
    }

    let mut rig = Rig::start().await;
    let Catalogue { tools, .. } =
        serde_json::from_value(rig.request("host.catalogue", Value::Null).await).unwrap();
    assert_eq!(
        tools
            .iter()
            .filter(|tool| tool.roles.contains(&SessionRole::LadderOff))
            .map(|tool| &tool.name)
            .collect::<Vec<_>>(),
        ["delegate_sh", "check_external_job", "resume_external_job", "control_external_job", "worker_config"]
    );
    assert!(tools[0].description.ends_with("\n- one: Does chores\n- two"));
    tools.iter().for_each(|tool| check_keywords(&tool.parameters));
}

#[tokio::test]
async fn the_catalogue_of_three_products_is_small() {
    let mut rig = Rig::start().await;
    let catalogue = rig.request("host.catalogue", Value::Null).await;
    let (all, one_product) = (catalogue["tools"].to_string().len(), catalogue["tools"][0].to_string().len());
    let bytes = all + 2 * one_product;
    assert!(bytes < 15_000, "{bytes} bytes");
}

#[tokio::test]
async fn a_job_is_delegated_checked_and_resumed() {
    let mut rig = Rig::start().await;
    rig.check("check_external_job", Value::Null, &["No job has been delegated yet.", "| one | sh |"]).await;
    fs::write(rig.path("project/notes.txt"), "$ answer=from-the-file\n").unwrap();
    let args = json!({
        "task": "Read.\n$ echo grumble >&2; touch \"$out/report.md\"",
        "context_files": ["notes.txt"],
        "lane": " Two ",
        "model": "",
        "foreground": true,
    });
    rig.check("delegate_sh", args, &["# Job ext-1", "completed", "report.md", "from-the-file"]).await;

    let args = json!({ "job_id": "ext-1", "include_output": false, "include_stderr": true });
    assert!(
        !rig.check("check_external_job", args, &["stderr\n\n```\ngrumble"]).await.contains("from-the-file")
    );
    rig.check("check_external_job", json!({ "lane": "two" }), &["| ext-1 | two | completed |"]).await;
    rig.check("check_external_job", json!({ "status": "failed" }), &["None matches this filter."]).await;

    let args = json!({ "job_id": "ext-1", "instruction": "$ answer=$1", "foreground": true });
    rig.check("resume_external_job", args, &["# Job ext-2"]).await;
    assert_eq!(rig.ended("ext-2").await.result_text, rig.ended("ext-1").await.session_id);
}

#[tokio::test]
async fn a_job_is_cancelled_and_then_cannot_be_steered() {
    let mut rig = Rig::start().await;
    rig.check("delegate_sh", json!({ "task": rig.gated() }), &["in lane `one`"]).await;
    rig.check("control_external_job", json!({ "action": "cancel", "job_id": "ext-1" }), &["cancel"]).await;
    assert_eq!(rig.ended("ext-1").await.status, Status::Canceled);
    let steer = json!({ "action": "steer", "job_id": "ext-1", "text": "Faster." });
    rig.check("control_external_job", steer, &["Not done:", "not running; resume"]).await;
}

#[tokio::test]
async fn lanes_are_edited_and_each_change_is_pushed() {
    let mut rig = Rig::start().await;
    rig.request("host.catalogue", Value::Null).await;
    rig.check("worker_config", json!({ "action": "show" }), &["| one | sh | Does chores |", "config.json"])
        .await;
    rig.check("worker_config", json!({ "action": "models" }), &["## sh"]).await;
    for (edit, lanes) in [
        (json!({ "action": "add", "lane": "new", "worker": "sh" }), "- one: Does chores\n- two\n- new"),
        (json!({ "action": "remove", "lane": "two" }), "- one: Does chores\n- new"),
        (json!({ "action": "set", "lane": "new", "role": "Reviews" }), "- one: Does chores\n- new: Reviews"),
        (json!({ "action": "set", "lane": "one", "clear": true }), "- one\n- new: Reviews"),
    ] {
        rig.check("worker_config", edit, &["` was "]).await;
        let Command::Catalogue(Catalogue { tools, .. }) = rig.command().await else { panic!("no catalogue") };
        assert!(tools[0].description.ends_with(lanes), "{}", tools[0].description);
    }
}

#[tokio::test]
async fn a_refusal_is_text_that_names_the_cause() {
    let mut rig = Rig::start().await;
    for (tool, args, cause) in [
        ("delegate_sh", json!("{\"task\": "), "not a valid JSON object"),
        ("delegate_sh", json!({ "task": " " }), "missing field `task`"),
        ("delegate_sh", json!({ "task": "x", "foreground": "yes" }), "foreground: invalid type"),
        ("delegate_sh", json!({ "task": "x", "authority": "full" }), "unknown field `authority`"),
        ("delegate_sh", json!({ "task": "x", "lane": "three" }), "one, two"),
        ("delegate_sh", json!({ "task": "x", "context_files": ["absent.txt"] }), "absent.txt"),
        ("delegate_sh", json!({ "task": "x", "cwd": "nowhere" }), "nowhere"),
        ("delegate_fig", json!({ "task": "x" }), "no tool `delegate_fig`"),
        ("check_external_job", json!({ "job_id": "ext-9" }), "ext-9"),
        ("check_external_job", json!({ "status": "sleepy" }), "sleepy"),
        ("resume_external_job", json!({ "job_id": "nine", "instruction": "x" }), "nine"),
        ("control_external_job", json!({ "action": "pause", "job_id": "ext-1" }), "`cancel`, `steer`"),
        ("control_external_job", json!({ "action": "steer", "job_id": "ext-1" }), "there is no job"),
        ("worker_config", json!({ "action": "set", "role": "x" }), "needs `lane`"),
        ("worker_config", json!({ "action": "add", "lane": "new" }), "needs `worker`"),
        ("worker_config", json!({ "action": "add", "lane": "one", "worker": "sh" }), "already"),
    ] {
        rig.check(tool, args, &["Not done: ", cause]).await;
    }
    rig.check("check_external_job", json!({}), &["No job has been delegated yet."]).await;
}

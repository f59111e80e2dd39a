//! The ladder's tools, for a parent and for a child.

use std::fs;

use laneway_binding::host::{Command, Subagent};
use laneway_core::Status;
use serde_json::{Value, json};

use crate::rig::Rig;

async fn parent() -> Rig {
    let mut rig = Rig::start().await;
    rig.check("supa_session", json!({ "action": "enable" }), &["is on", "The ladder is empty"]).await;
    rig
}

/// Spawns a child in the host, and gives the command that runs it.
async fn spawn(rig: &mut Rig, args: Value) -> (u32, Subagent) {
    rig.check("supa_spawn", args, &["child-"]).await;
    let command = rig.receive(|message| message["method"] == "run").await;
    let Command::Run { call, subagent } = serde_json::from_value(command).unwrap() else { unreachable!() };
    (call, subagent)
}

#[tokio::test]
async fn a_session_can_call_only_the_tools_of_its_role() {
    let mut rig = Rig::start().await;
    for tool in ["supa_models", "supa_stats", "supa_status", "supa_spawn"] {
        rig.check(tool, json!({}), &["Not done: this session has not opted in"]).await;
    }
    rig.check("supa_session", json!({ "action": "enable" }), &["is on (mode `session`)"]).await;
    rig.check("supa_report", json!({ "text": "x" }), &["Not done: only a child"]).await;

    rig.caller.session = spawn(&mut rig, json!({ "brief": "Work." })).await.1.session;
    for tool in
        ["delegate_sh", "check_external_job", "worker_config", "supa_spawn", "supa_inbox", "supa_models"]
    {
        rig.check(tool, json!({}), &["Not done: a child cannot"]).await;
    }
    rig.check("supa_session", json!({ "action": "disable" }), &["Not done: a child cannot"]).await;
    rig.check("supa_session", json!({ "action": "status" }), &["as a child of mine"]).await;

    rig.caller.session = "mine".into();
    rig.check("supa_status", json!({}), &["context.jsonl (notes: 0)", "todos: 1\n  - Tidy up", "| Work. |"])
        .await;
    rig.check("supa_session", json!({ "action": "disable" }), &["is off", "still running: 1"]).await;
}

#[tokio::test]
async fn notes_are_written_found_and_compacted() {
    let mut rig = parent().await;
    let note =
        json!({ "action": "write", "text": "Use tabs.\nAlways.", "kind": "decision", "tags": ["style"] });
    let written = rig.check("supa_context", note, &[]).await;
    let id = written.trim_start_matches("Written as ").trim_end_matches('.');
    for (args, expected) in [
        (json!({ "action": "write", "text": "Second.", "kind": null }), "Written as n-"),
        (json!({ "action": "read", "id": id }), "[decision] #style\n```\nUse tabs.\nAlways."),
        (json!({ "action": "search", "query": "STYLE" }), "Use tabs."),
        (json!({ "action": "list" }), &format!("Second.\n```\n\n{id}")),
        (json!({ "action": "digest", "limit": -3 }), "ledger: 2."),
        (json!({ "action": "compact", "text": "Tabs." }), "Not done: this action needs `ids`"),
        (json!({ "action": "compact", "ids": [id], "text": "Tabs." }), "Written as n-"),
        (json!({ "action": "read", "id": id }), "no such note"),
    ] {
        rig.check("supa_context", args, &[expected]).await;
    }
}

#[tokio::test]
async fn a_child_gets_the_pack_that_its_parent_chose_and_goes_on_in_its_thread() {
    let mut rig = parent().await;
    fs::write(rig.path("project/a.txt"), "in a file").unwrap();
    rig.check("supa_context", json!({ "action": "write", "text": "in a note", "tags": ["t"] }), &[]).await;
    let args = json!({
        "brief": "Work.", "acceptance": "it works", "notes": ["t"], "files": ["a.txt"], "extra": "and more",
        "transcript_messages": 1, "fresh": true,
    });
    let (call, first) = spawn(&mut rig, args).await;
    let pack = first.prompt.unwrap();
    for part in ["Work.", "it works", "in a note", "in a file", "and more", "user: newer"] {
        assert!(pack.contains(part), "`{part}` is not in:\n{pack}");
    }
    assert!(!pack.contains("user: older"));
    rig.obey(call, json!({ "turn": { "reason": "completed", "answer": "Done.", "outputTokens": 7 } })).await;
    assert_eq!(rig.ended("ext-1").await.status, Status::Completed);

    let (_, second) = spawn(&mut rig, json!({ "brief": "More.", "continue": first.session })).await;
    assert_eq!(second.session, first.session);
    rig.check("supa_stats", json!({}), &["| the parent's model | 2 | 1 | 0 |", "| 1 | 7 | More.; Work. |"])
        .await;
    rig.check(
        "supa_stats",
        json!({ "action": "recent", "scope": "all", "hours": 0.5 }),
        &["| completed | Work. |"],
    )
    .await;
    rig.check("supa_spawn", json!({ "brief": "x", "authority": "full" }), &["cannot give a child full"])
        .await;
    rig.check("supa_authority", json!({ "agent_id": first.session, "level": "full" }), &["is workspace."])
        .await;
}

#[tokio::test]
async fn a_child_s_reports_are_read_compacted_and_drained() {
    let mut rig = parent().await;
    rig.caller.session = spawn(&mut rig, json!({ "brief": "Work." })).await.1.session;
    rig.check("supa_report", json!({ "text": "Stuck.", "kind": "blocked" }), &["inbox as r-"]).await;
    rig.check("supa_context_request", json!({ "question": "Which?", "needed_for": "tests" }), &["r-"]).await;

    rig.caller.session = "mine".into();
    let reports = ["(blocked):\n```\nStuck.", "(question):\n```\nWhich?\nNeeded for: tests", "Pending: 2."];
    rig.check("supa_inbox", json!({ "action": "peek" }), &reports).await;
    rig.check("supa_inbox", json!({ "action": "stats" }), &["(Work.): 2"]).await;
    rig.check("supa_inbox", json!({ "action": "compact", "text": "Both." }), &["2 reports were replaced"])
        .await;
    let reply = rig.result(rig.call("supa_inbox", json!({ "action": "drain" }))).await;
    let notice = rig
        .receive(|message| message["params"]["id"] == reply["covers"] && message["method"] == "deliver")
        .await;
    assert!(notice["params"]["text"].as_str().unwrap().ends_with("Both.\n```\n\nDrained: 1. Remaining: 0."));
    assert_eq!(notice["params"]["text"], reply["text"]);
}

#[tokio::test]
async fn a_child_on_a_product_is_stopped_and_then_woken_with_context() {
    let mut rig = parent().await;
    rig.check("supa_models", json!({ "action": "add", "driver": "sh" }), &[]).await;
    let spawned =
        rig.check("supa_spawn", json!({ "brief": rig.gated(), "difficulty": 99 }), &["`t1` (sh)"]).await;
    let child = spawned.split(' ').next().unwrap();
    rig.check("supa_stop", json!({}), &["Children: 1.", child]).await;
    rig.check("supa_stop", json!({ "child": child }), &["Stopped: ext-1."]).await;
    assert_eq!(rig.ended("ext-1").await.status, Status::Canceled);
    rig.check("supa_stop", json!({ "all": true }), &["Nothing was running."]).await;

    rig.release();
    rig.check("supa_context_supply", json!({ "agent_id": child, "text": "$ answer=thanks" }), &["ext-2"])
        .await;
    assert_eq!(rig.ended("ext-2").await.result_text.as_deref(), Some("thanks"));
}

#[tokio::test]
async fn the_ladder_is_edited_explained_and_tested() {
    let mut rig = parent().await;
    for (args, expected) in [
        (json!({ "action": "add", "id": "a", "kind": "cli", "driver": "sh" }), "| 1 | a | sh | 10 |"),
        (json!({ "action": "add", "id": "b", "kind": "codex", "rank": 0 }), "| 1 | b | gpt | 10 |"),
        (json!({ "action": "move", "id": "b", "to_index": 2 }), "| 2 | b | gpt | 9 |"),
        (
            json!({ "action": "set", "id": "b", "driver": "sh", "ceiling": 5, "tags": ["ui"] }),
            "| b | sh | 5 | ui |",
        ),
        (json!({ "action": "route", "difficulty": 0 }), "It goes to `b`"),
        (json!({ "action": "route", "difficulty": 5.5 }), "It goes to `a`"),
        (json!({ "action": "set", "id": "b", "enabled": false, "here": true }), "| ui | switched off |"),
        (json!({ "action": "clear", "id": "b" }), "| ui | usable |"),
        (json!({ "action": "remove", "id": "b" }), "`b` was removed"),
        (json!({ "action": "scan" }), "## sh"),
        (json!({ "action": "pin" }), "sh: works (ext-1)"),
        (json!({ "action": "pin" }), "sh: works (an earlier call)"),
        (json!({ "action": "retry", "id": "a" }), "sh: works (ext-2)"),
        (json!({ "action": "add", "kind": "cli", "command": "true" }), "`products` in the config"),
        (json!({ "action": "add", "kind": "cli" }), "needs `driver`"),
        (json!({ "action": "move", "id": "a" }), "needs `to_index`"),
    ] {
        rig.check("supa_models", args, &[expected]).await;
    }
    let supa = &rig.supervisor.config().unwrap().supa;
    assert_eq!((supa.ladder.len(), supa.own_ladders[0].1.len()), (2, 1));
}

#[tokio::test]
async fn the_host_is_asked_about_a_model_only_once_in_a_while() {
    let mut rig = parent().await;
    let add = json!({ "action": "add", "provider": "p", "model": "m", "reasoning_effort": "low" });
    let request = rig.post(rig.call("supa_models", add)).await;
    let Command::CheckModel { call, model } = rig.command().await else { panic!("no question") };
    assert_eq!(model.effort.as_deref(), Some("low"));
    rig.obey(call, json!({ "problem": "no adapter" })).await;
    rig.answer(request).await;
    rig.check("supa_models", json!({ "action": "list" }), &["| p/m@low | 10 |  | unavailable: no adapter |"])
        .await;
}

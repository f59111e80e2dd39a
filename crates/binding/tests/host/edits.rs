//! Requests that are sent twice, and arguments that would have no effect.

use serde_json::json;

use crate::rig::Rig;

#[tokio::test]
async fn an_edit_that_is_sent_again_is_made_once_whoever_sends_it() {
    let mut rig = Rig::start().await;
    let add =
        json!({ "id": null, "change": { "add": null }, "fields": { "worker": "sh" }, "ownLadder": false });
    let from = json!({ "page": { "directory": null, "session": null } });
    let page = |id: &str, method: &str, params| json!({ "method": method, "params": params, "requestId": id, "from": from });
    let tool = |id: &str, name, args| {
        let mut call = rig.call(name, args);
        call["requestId"] = id.into();
        call
    };
    let requests = [
        json!({ "method": "editLadder", "params": add, "requestId": "command" }),
        page("a", "editLadder", add),
        page("b", "saveLane", json!({ "lane": "three", "worker": "sh", "fields": {} })),
        page("c", "removeLane", json!({ "lane": "two" })),
        tool("d", "supa_session", json!({ "action": "enable" })),
        tool("e", "supa_models", json!({ "action": "add", "driver": "sh" })),
        tool("f", "supa_models", json!({ "action": "move", "id": "t3", "to_index": 1 })),
        tool("g", "supa_models", json!({ "action": "remove", "id": "t2" })),
        tool("h", "worker_config", json!({ "action": "add", "lane": "four", "worker": "sh" })),
    ];
    for request in requests {
        let (first, config) = (rig.result(request.clone()).await, rig.config());
        assert_eq!((rig.result(request.clone()).await, rig.config()), (first, config), "{request}");
    }
    let config = rig.config();
    let ids = |list: &serde_json::Value| {
        list.as_array().unwrap().iter().map(|it| it["id"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(ids(&config["supa"]["ladder"]), ["t3", "t1"]);
    assert_eq!(ids(&config["lanes"]), ["one", "three", "four"]);
}

#[tokio::test]
async fn an_edit_that_was_refused_is_refused_again() {
    let mut rig = Rig::start().await;
    let call = rig.call("worker_config", json!({ "action": "set", "lane": "one", "model": "--bad" }));
    for role in ["First", "Second"] {
        let reply = rig.result(call.clone()).await;
        assert!(reply["text"].as_str().unwrap().starts_with("Not done:"), "{reply}");
        rig.check("worker_config", json!({ "action": "set", "lane": "two", "role": role }), &[role]).await;
    }
}

#[tokio::test]
async fn a_follow_up_that_asks_to_run_elsewhere_is_refused() {
    let mut rig = Rig::start().await;
    rig.configure("supa", json!({ "ladder": [{ "id": "only", "worker": "sh" }] }));
    rig.request("submit", json!({ "text": "In a lane.", "lane": "one" })).await;
    rig.request("submit", json!({ "text": "Routed.", "wish": { "tier": "only" } })).await;
    let cases = [
        (json!({ "continues": "ext-1", "lane": "two" }), "another lane"),
        (json!({ "continues": "ext-1", "product": "claude" }), "another product"),
        (json!({ "continues": "ext-1", "wish": { "difficulty": 3 } }), "another difficulty"),
        (json!({ "continues": "ext-2", "tuning": { "model": "big" } }), "another model"),
        (json!({ "product": "sh", "wish": { "difficulty": 3 } }), "the ladder chooses"),
    ];
    for (mut task, reason) in cases {
        task["text"] = "Go on.".into();
        let id = rig.send("submit", task).await;
        let answer = rig.answer(id).await;
        assert!(answer["error"]["message"].as_str().is_some_and(|text| text.contains(reason)), "{answer}");
    }
    let same = json!({ "text": "Go on.", "continues": "ext-1", "lane": "one", "product": "sh" });
    assert_eq!(rig.request("submit", same).await["id"], "ext-3");
    rig.ended("ext-2").await;
    rig.ended("ext-3").await;
}

#[tokio::test]
async fn a_tool_refuses_the_arguments_that_it_would_pass_over() {
    let mut rig = Rig::start().await;
    rig.configure("supa", json!({ "mode": "all", "ladder": [{ "id": "only", "worker": "sh" }] }));
    rig.check("supa_spawn", json!({ "brief": "Begin.", "route": "only" }), &["ext-1"]).await;
    let child = rig.ended("ext-1").await.lane;
    let full = json!({ "brief": "Go on.", "continue": child, "difficulty": 9, "files": ["a"], "extra": "b" });
    rig.check("supa_spawn", full, &["Not done:", "without `difficulty`, `files`, `extra`"]).await;
    let blank = json!({ "brief": "Go on.", "continue": child, "difficulty": 0, "files": [], "extra": "" });
    rig.check("supa_spawn", blank, &["has ext-2"]).await;
    let apply = json!({ "action": "apply", "job_id": "ext-1", "checks": ["make test"] });
    rig.check("control_external_job", apply, &["Not done:", "without `checks`"]).await;
    rig.ended("ext-2").await;
}

#[tokio::test]
async fn a_pin_calls_only_the_product_that_it_names() {
    let mut rig = Rig::start().await;
    let (one, mut other) = (rig.config()["products"]["sh"].clone(), rig.config()["products"]["sh"].clone());
    other["tool"] = "delegate_other".into();
    rig.configure("products", json!({ "sh": one, "other": other }));
    let ladder = json!([{ "id": "first", "worker": "sh" }, { "id": "second", "worker": "other" }]);
    rig.configure("supa", json!({ "mode": "all", "ladder": ladder }));
    rig.check("supa_models", json!({ "action": "pin", "driver": "other" }), &[]).await;
    let jobs = rig.request("jobs", json!({})).await;
    assert_eq!(jobs.as_array().unwrap().iter().map(|job| &job["worker"]).collect::<Vec<_>>(), ["other"]);
}

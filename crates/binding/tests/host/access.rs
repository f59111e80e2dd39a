//! Which jobs a session reads, and which sessions the daemon serves at all.

use serde_json::json;

use crate::rig::{Caller, Rig};

fn stranger(workspace: &'static str) -> Caller {
    Caller { session: "other".into(), authority: "workspace", workspace }
}

#[tokio::test]
async fn no_tool_tells_a_session_of_another_workspace_s_jobs() {
    let mut rig = Rig::start().await;
    rig.configure("supa", json!({ "mode": "all", "ladder": [{ "id": "only", "worker": "sh" }] }));
    // One works in the project, one in its lane's directory, and one is a child's.
    rig.check("delegate_sh", json!({ "task": "PRIVATE", "cwd": ".", "foreground": true }), &[]).await;
    rig.check("delegate_sh", json!({ "task": "PRIVATE", "foreground": true }), &[]).await;
    rig.check("supa_spawn", json!({ "brief": "PRIVATE", "route": "only" }), &["ext-3"]).await;
    rig.ended("ext-3").await;
    let thread = rig.ended("ext-2").await.session_id.unwrap();
    let lists = [
        ("check_external_job", json!({}), "PRIVATE"),
        ("check_external_job", json!({ "lane": "one", "status": "completed" }), "PRIVATE"),
        ("check_external_job", json!({ "job_id": "ext-9" }), "ext-2"),
        ("supa_stats", json!({ "scope": "all", "action": "recent" }), "PRIVATE"),
        ("supa_stats", json!({ "scope": "all" }), "PRIVATE"),
        ("worker_config", json!({ "action": "show" }), &thread),
    ];
    rig.caller = stranger("project");
    for (tool, args, fact) in lists.clone() {
        rig.check(tool, args, &[fact]).await;
    }

    rig.caller = stranger("elsewhere");
    for (tool, args, _) in lists {
        let text = rig.check(tool, args, &[]).await;
        let facts = ["PRIVATE", "ext-1", "ext-2", "ext-3", "completed", "mine", &thread];
        assert!(!facts.iter().any(|fact| text.contains(fact)), "{text}");
    }
    for job in ["ext-1", "ext-2", "ext-3"] {
        let actions = ["cancel", "steer", "diff", "apply", "discard", "check", "rebase", "undo"];
        let controls =
            actions.map(|action| ("control_external_job", json!({ "action": action, "job_id": job })));
        let others = [
            ("check_external_job", json!({ "job_id": job, "wait": true })),
            ("resume_external_job", json!({ "job_id": job, "instruction": "Repeat it." })),
            ("delegate_sh", json!({ "task": "Repeat it.", "from_jobs": [job] })),
            ("delegate_sh", json!({ "task": "Repeat it.", "from_jobs": [job], "lanes": ["one", "two"] })),
            ("supa_spawn", json!({ "brief": "Repeat it.", "route": "only", "from_jobs": [job] })),
            ("supa_context_supply", json!({ "agent_id": job, "text": "Repeat it." })),
        ];
        for (tool, args) in controls.into_iter().chain(others) {
            rig.check(tool, args, &[&format!("Not done: {job} belongs to another workspace")]).await;
        }
    }
    assert_eq!(rig.request("job", json!({ "job": "ext-1" })).await["task"], "PRIVATE");
}

#[tokio::test]
async fn a_session_reads_what_it_submitted_and_what_belongs_to_no_project() {
    let mut rig = Rig::start().await;
    rig.check("delegate_sh", json!({ "task": "Its own.", "cwd": "." }), &[]).await;
    rig.request("submit", json!({ "text": "A person's, in the lane." })).await;
    rig.request("submit", json!({ "text": "A person's, in the project.", "cwd": rig.path("project") })).await;
    rig.caller.workspace = "elsewhere";
    let text = rig.check("check_external_job", json!({}), &["Its own.", "in the lane."]).await;
    assert!(!text.contains("in the project."), "{text}");
    for job in ["ext-1", "ext-2"] {
        rig.check("check_external_job", json!({ "job_id": job, "wait": true }), &["completed"]).await;
    }
    rig.ended("ext-3").await;
}

#[tokio::test]
async fn the_daemon_refuses_a_session_that_the_scope_leaves_out() {
    let mut rig = Rig::start().await;
    rig.configure("supa", json!({ "mode": "all" }));
    std::os::unix::fs::symlink(rig.path("project"), rig.path("link")).unwrap();
    let scopes = [
        json!({ "mode": "off" }),
        json!({ "excludeSessionIds": ["mine"] }),
        json!({ "excludePresets": ["minimal"] }),
        json!({ "excludeWorkspaces": [rig.path("project")] }),
        json!({ "excludeWorkspaces": [rig.path("link")] }),
    ];
    for scope in scopes {
        rig.configure("scope", scope.clone());
        let mut call = rig.call("delegate_sh", json!({ "task": "Work." }));
        call["from"]["session"]["preset"] = "minimal".into();
        let reply = rig.result(call.clone()).await;
        assert_eq!(reply["text"], "Not done: the config's `scope` leaves this session out", "{scope}");
        assert_eq!(
            rig.result(json!({ "method": "briefing", "from": call["from"] })).await["role"],
            "outside",
            "{scope}"
        );
    }
    rig.configure("scope", json!({ "mode": "global", "excludeSessionIds": ["mine"] }));
    rig.check("delegate_sh", json!({ "task": "Work.", "foreground": true }), &["Job ext-1"]).await;
}

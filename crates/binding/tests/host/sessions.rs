//! What a session is told, and what it may not do.

use laneway_binding::host::Command;
use laneway_core::{Authority, Status};
use serde_json::json;

use crate::rig::{Caller, Rig};

#[tokio::test]
async fn a_reply_in_the_foreground_names_the_notice_that_follows_it() {
    let mut rig = Rig::start().await;
    rig.post(rig.call("delegate_sh", json!({ "task": "First.", "foreground": true }))).await;
    let (reply, notice) = (rig.receive(|_| true).await, rig.receive(|_| true).await);
    assert!(reply["result"]["covers"].is_string(), "{reply}");
    assert_eq!(reply["result"]["covers"], notice["params"]["id"]);
}

#[tokio::test]
async fn open_jobs_are_listed_and_notices_wait_for_a_detached_session() {
    let mut rig = Rig::start().await;
    let mine = json!({ "session": "mine" });
    rig.check("delegate_sh", json!({ "task": rig.gated() }), &[]).await;
    assert_eq!(rig.request("host.attach", mine.clone()).await[0]["id"], "ext-1");
    assert_eq!(rig.request("host.attach", json!({ "session": "other" })).await, json!([]));
    assert!(rig.request("rebrief", mine.clone()).await.as_str().unwrap().contains("ext-1 in lane one"));

    rig.request("host.detach", mine.clone()).await;
    rig.request("cancel", json!({ "job": "ext-1" })).await;
    assert_eq!(rig.request("host.ended", json!({ "job": "ext-1" })).await["status"], "canceled");
    assert_eq!(rig.request("host.attach", mine).await, json!([]));
    assert_eq!(rig.notice().await, "ext-1 in lane one is canceled");
}

#[tokio::test]
async fn a_directory_outside_the_workspace_needs_a_yes_and_a_no_cancels() {
    let mut rig = Rig::start().await;
    for (job, yes, status) in [("ext-1", false, Status::Canceled), ("ext-2", true, Status::Completed)] {
        let args = json!({ "task": "$ touch here", "cwd": "../elsewhere", "allow_quota": true });
        rig.check("delegate_sh", args, &[&format!("{job} is held")]).await;
        assert_eq!(rig.notice().await, format!("{job} in lane one is held"));
        let Command::Ask { call, question, .. } = rig.command().await else { panic!("no question") };
        assert!(question.contains("elsewhere, outside its session's workspace"), "{question}");

        rig.request("host.answer", json!({ "call": call, "value": yes })).await;
        assert_eq!((rig.ended(job).await.status, rig.path("elsewhere/here").exists()), (status, yes));
        assert_eq!(rig.notice().await, format!("{job} in lane one is {status}"));
    }
}

#[tokio::test]
async fn a_session_s_authority_caps_its_jobs() {
    let mut rig = Rig::start().await;
    for (job, session, granted) in
        [("ext-1", "full", Authority::Workspace), ("ext-2", "read-only", Authority::ReadOnly)]
    {
        rig.caller.authority = session;
        rig.check("delegate_sh", json!({ "task": "Look.", "foreground": true }), &[job]).await;
        assert_eq!(rig.ended(job).await.authority, granted);
    }
    let edit = json!({ "action": "remove", "lane": "two" });
    rig.check("worker_config", edit, &["Not done: this session is read-only"]).await;
}

#[tokio::test]
async fn a_session_cannot_control_a_job_that_it_could_not_have_started() {
    let mut rig = Rig::start().await;
    rig.check("delegate_sh", json!({ "task": rig.gated(), "cwd": "." }), &[]).await;
    let cases = [
        ("read-only", "project", "more than this session has"),
        ("workspace", "elsewhere", "another workspace"),
    ];
    for (authority, workspace, reason) in cases {
        rig.caller = Caller { session: "other".into(), authority, workspace };
        for action in ["steer", "cancel"] {
            let args = json!({ "action": action, "job_id": "ext-1", "text": "Go faster." });
            rig.check("control_external_job", args, &["Not done:", reason]).await;
        }
    }
    rig.release();
    assert_eq!(rig.ended("ext-1").await.status, Status::Completed);
}

//! The options for a night's work: an order, a reviewer, a branch, a budget and an end time.

use std::process::Command;

use serde_json::json;

use crate::rig::Rig;

/// Runs git in the project, and gives its output.
fn git(rig: &Rig, args: &str) -> String {
    let output = Command::new("git").args(args.split(' ')).current_dir(rig.path("project")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

fn init_repository(rig: &Rig) {
    for args in ["init -q", "config user.name t", "config user.email t@t", "commit -q --allow-empty -m Start"]
    {
        git(rig, args);
    }
}

#[tokio::test]
async fn a_job_says_what_it_waits_for_and_then_who_approved_it_and_where_it_landed() {
    let mut rig = Rig::start().await;
    init_repository(&rig);
    rig.check("delegate_sh", json!({ "task": rig.gated() }), &["ext-1"]).await;
    // The reviewer is shown the task, and so runs this line too.
    let task = "Write a note.\n$ [ -e note.txt ] && answer='VERDICT: approve' || echo hello > note.txt";
    let args = json!({ "task": task, "after": ["ext-1"], "review": "two", "onto": "night", "until": "8h" });
    rig.check("delegate_sh", args, &["ext-2 is queued", "It starts once ext-1 has succeeded."]).await;

    rig.release();
    let commit = rig.ended("ext-2").await.landed.unwrap();
    assert_eq!(
        (git(&rig, "rev-parse night"), git(&rig, "show night:note.txt")),
        (commit.clone(), "hello".into())
    );
    let parts = [
        "After: ext-1",
        "Review: approved by ext-3 in lane two",
        &format!("Landed on night as {commit:.10}"),
    ];
    rig.check("check_external_job", json!({ "job_id": "ext-2" }), &parts).await;
}

#[tokio::test]
async fn the_findings_of_a_review_that_does_not_approve_are_in_the_result() {
    let mut rig = Rig::start().await;
    let args = json!({ "task": "Look.\n$ answer='Line 3 is wrong'", "review": "two", "foreground": true });
    let parts = ["It has not succeeded: its review gave no verdict", "## The review\n\n```\nLine 3 is wrong"];
    rig.check("delegate_sh", args, &parts).await;
}

#[tokio::test]
async fn a_model_cannot_take_a_follow_up_past_its_parent_s_end_time() {
    let mut rig = Rig::start().await;
    let args = json!({ "task": rig.gated(), "until": "1s", "foreground": true });
    rig.check("delegate_sh", args, &["ext-1 is held", "past its budget", "Only the user can allow it"]).await;
    rig.check("control_external_job", json!({ "action": "cancel", "job_id": "ext-1" }), &["canceled"]).await;

    let args = json!({ "job_id": "ext-1", "instruction": "Go on.", "until": "8h", "foreground": true });
    rig.check("resume_external_job", args, &["ext-2 is held", "its time ended at"]).await;
}

#[tokio::test]
async fn no_prompt_is_sent_if_the_end_time_passes_during_the_setup() {
    let mut rig = Rig::start().await;
    init_repository(&rig);
    rig.configure("repos", json!({ rig.path("project").to_str().unwrap(): { "setup": "sleep 3" } }));
    let args = json!({ "task": "x", "worktree": true, "until": "3s", "foreground": true });
    rig.check("delegate_sh", args, &["ext-1 is held", "its time ended at"]).await;
    rig.check("check_external_job", json!({ "job_id": "ext-1" }), &["Attempts: 1"]).await;
    assert_eq!(rig.path("threads").read_dir().unwrap().count(), 0);
}

#[tokio::test]
async fn an_option_that_cannot_be_kept_is_refused() {
    let mut rig = Rig::start().await;
    for (args, cause) in [
        (json!({ "task": "x", "budget": ["plenty"] }), "`plenty` is not a budget"),
        (json!({ "task": "x", "budget": ["2M"] }), "cannot be kept; limit it by time (`until`)"),
        (json!({ "task": "x", "until": "yesterday" }), "bad `until`"),
        (json!({ "task": "x", "after": ["ext-9"] }), "ext-9"),
        (json!({ "task": "x", "review": "three" }), "one, two"),
    ] {
        rig.check("delegate_sh", args, &["Not done: ", cause]).await;
    }
    rig.check("check_external_job", json!({}), &["No job has been delegated yet."]).await;
}

//! A script stands in for agy, and prints what its documentation and its users report.

use std::time::Duration;

use laneway_core::{Authority, FailureKind, ports::Products};
use serde_json::json;
use tempfile::TempDir;

use crate::{
    lane::{Lane, built_in, executable},
    stand_in::env,
};

fn agy(script: &str) -> (TempDir, Lane) {
    let root = tempfile::tempdir().unwrap();
    executable(&root.path().join(".local/bin/agy"), script);
    let mut env = env();
    env.0.insert("HOME".into(), root.path().display().to_string());
    let lane = Lane::new(root.path(), built_in("google"), env);
    (root, lane)
}

const ECHO: &str =
    r#"touch ~/.gemini/state && printf '{"conversation_id":"c1","status":"SUCCESS","response":"%s"}\n' "$*""#;

#[tokio::test]
async fn it_gets_its_thread_its_model_and_the_flags_of_its_authority() {
    let (_root, mut lane) = agy(ECHO);
    lane.turn.tuning.effort = Some("high".into());
    let first = lane.run("hello").await.answer().to_owned();
    assert!(first.contains("packet.md") && first.contains("--print-timeout"), "{first}");
    assert!(first.contains("--dangerously-skip-permissions") && first.ends_with("--effort high"), "{first}");

    lane.retire().await;
    (lane.launch.authority, lane.turn.tuning.model) = (Authority::ReadOnly, Some("flash-low".into()));
    let second = lane.run("hello").await.answer().to_owned();
    assert!(
        second.ends_with("--conversation c1 --model flash-low") && !second.contains("--danger"),
        "{second}"
    );
}

#[tokio::test]
async fn a_thread_that_it_replaced_is_reported() {
    let (_root, mut lane) = agy(ECHO);
    lane.turn.thread = Some("gone".into());
    let ran = lane.run("hello").await;
    assert_eq!((ran.report.thread.as_deref(), ran.report.compacted), (Some("c1"), true));
    ran.assert_warned("new one");
}

#[tokio::test]
async fn refused_tools_and_tokens_are_recorded() {
    let denied = json!([{ "action": "command", "display_name": "RunCommand" }]);
    let result = json!({ "response": "no", "denied_actions": denied, "usage": { "input_tokens": 7 } });
    let ran = agy(&format!("echo '{result}'")).1.run("hello").await;
    assert_eq!(
        (&ran.report.denials[..], ran.report.usage.input_tokens),
        (&["command: RunCommand".into()][..], 7)
    );
}

#[tokio::test]
async fn failures_are_found_even_behind_a_clean_exit() {
    use FailureKind::*;
    let spent = r#"AGY_ERROR: {"status":"RESOURCE_EXHAUSTED"}"#;
    for (result, stderr, code, kind) in [
        (json!({ "status": "ERROR", "error": "Spent. Resets in 2h3m4s." }), spent, 3, Quota),
        (json!({ "status": "ERROR", "error": "x" }), r#"AGY_ERROR: {"status":"UNAVAILABLE"}"#, 3, Server),
        (json!({ "status": "ERROR", "error": "Authentication required" }), "", 0, NeedsLogin),
        (json!({ "status": "SUCCESS", "response": "half" }), "[agy] print timeout after 5m", 0, Timeout),
        (json!({ "status": "ERROR", "response": "half" }), "", 0, Error),
    ] {
        let (_root, mut lane) = agy(&format!("echo '{result}'; echo '{stderr}' >&2; exit {code}"));
        let ran = lane.run("hello").await;
        ran.assert_failed(kind, "");
        let wait = ran.outcome.failure.unwrap().retry_at.map(|at| at.since(laneway_adapters::now()));
        assert_eq!(wait.is_some_and(|wait| wait > Duration::from_hours(2)), kind == Quota);
    }
}

#[tokio::test]
async fn it_lists_its_models() {
    let (_root, lane) = agy(r"printf 'Fetching models\nflash\tGemini Flash\n'");
    let models = lane.drivers().models(&lane.launch.product, &lane.launch.env).await.unwrap();
    assert_eq!(models.iter().map(|model| &model.id).collect::<Vec<_>>(), ["flash"]);
}

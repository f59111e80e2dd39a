//! What the real Claude Code and Codex cannot be made to do.

use std::fs;

use laneway_core::{Event, FailureKind, ports::driver::Control};
use tempfile::TempDir;

use crate::{
    lane::{Lane, claude, codex, executable, is_running, long_nap},
    stand_in::env,
};

/// Each takes the prompt, and begins to answer.
const CLAUDE: &str = r#"
while read -r line; do
  case $line in *control_request*) echo '{"type":"control_response","response":{"request_id":"plan"}}' ;; *) break ;; esac
done
echo '{"type":"assistant","message":{"model":"m","content":[{"type":"text","text":"so far"}]}}'
end='{"type":"result","result":"so far"}'
"#;
const CODEX: &str = r#"
read -r _; echo '{"id":"initialize","result":{}}'
read -r _; read -r _; echo '{"id":"config/read","result":{}}'
read -r _; echo '{"id":"thread/start","result":{"thread":{"id":"t"}}}'
read -r _; echo '{"id":"account/rateLimits/read","result":{}}'
read -r _; echo '{"id":1,"result":{"turn":{"id":"u"}}}'
echo '{"method":"item/completed","params":{"turnId":"u","item":{"type":"agentMessage","text":"so far"}}}'
end='{"method":"turn/completed","params":{"turn":{"id":"u","status":"completed"}}}'
"#;

/// A lane of each product, whose program goes on with `script`.
fn lanes(script: &str) -> [(TempDir, Lane); 2] {
    [(claude(), CLAUDE), (codex(), CODEX)].map(|(mut product, opening)| {
        let root = tempfile::tempdir().unwrap();
        let program = root.path().join("agent");
        executable(&program, &format!("{opening}{script}"));
        product.cli_path = Some(program.display().to_string());
        let lane = Lane::new(root.path(), product, env());
        (root, lane)
    })
}

#[tokio::test]
async fn any_end_in_mid_turn_is_an_interruption_that_keeps_the_answer() {
    for script in ["exit 0", "exit 1", "sleep 300 & kill -9 $$"] {
        for (_root, mut lane) in lanes(script) {
            let ran = lane.run("hello").await;
            ran.assert_failed(FailureKind::Interrupted, "agent");
            assert!(ran.outcome.answer == "so far" && ran.report.thread.is_some(), "{ran:#?}");
        }
    }
}

#[tokio::test]
async fn the_terminal_event_settles_the_turn_whatever_follows() {
    for script in [r#"echo junk; printf %s "$end"; exit 9"#, r#"echo "$end"; sleep 300"#] {
        for (_root, mut lane) in lanes(script) {
            assert_eq!(lane.run("hello").await.answer(), "so far");
        }
    }
}

#[tokio::test]
async fn an_interrupt_is_heard_in_a_flood_and_needs_no_help() {
    let nap = long_nap();
    for (_root, mut lane) in lanes(&format!("yes {nap}")) {
        let cue = (|event: &Event| matches!(event, Event::Text { .. })) as fn(&Event) -> bool;
        let ran = lane.run_with("hello", vec![(cue, Control::Interrupt)]).await;
        ran.assert_failed(FailureKind::Interrupted, "");
        assert!(!is_running(&nap));
    }
}

#[tokio::test]
async fn a_rejected_flag_is_a_fault_in_the_config() {
    for (root, mut lane) in lanes("") {
        let program = root.path().join("agent");
        fs::remove_file(&program).unwrap();
        lane.run("hello").await.assert_failed(FailureKind::CliMissing, "cliPath");
        executable(&program, "echo \"error: unexpected argument '$1' found\" >&2; exit 2");
        lane.run("hello").await.assert_failed(FailureKind::Config, "unexpected argument");
    }
}

use laneway_core::{Authority, Event, FailureKind};

use crate::{
    lane::{Ran, is_running, long_nap, until},
    stand_in::{answer_line, recipe_lane},
};

async fn run(format: &str, script: &str) -> Ran {
    let (_root, mut lane) = recipe_lane(format, script);
    lane.run("hello").await
}

#[tokio::test]
async fn each_format_gives_its_answer_and_thread() {
    for (format, stdout) in [
        ("json", r#"\357\273\277{\r\n "id": "s1",\r\n "out": [\r\n  {"text": "hi"}\r\n ]\r\n}\r\n"#),
        ("json", r#"[info] start\n{"error":"earlier"}\n{"id":"s1","out":[{"text":"hi"}]}\n42\nbye"#),
        (
            "jsonl",
            r#"{"id":"s1","out":[{"text":"no"}]}\nnoise\n{"out":[{"text":"hi"}]}\n{"id":7,"out":[{"text":""}]}"#,
        ),
        ("text", r"\357\273\277hi\r\nSession: s1\r\n"),
    ] {
        let ran = run(format, &format!("printf '{stdout}'")).await;
        assert_eq!(ran.answer(), if format == "text" { "hi\r\nSession: s1" } else { "hi" });
        assert_eq!((ran.report.thread.as_deref(), ran.outcome.exit_code), (Some("s1"), Some(0)), "{stdout}");
    }
}

#[tokio::test]
async fn a_worker_gets_its_thread_its_extra_arguments_and_only_its_environment() {
    let (_root, mut lane) =
        recipe_lane("text", r#"echo "session: s1 $* ${CARGO_MANIFEST_DIR-unset} $(cat)""#);
    lane.launch.product.extra_args = vec!["extra".into()];
    assert_eq!(lane.run("one").await.answer(), "session: s1 extra unset one");
    assert_eq!(lane.run("two").await.answer(), "session: s1 s1 extra unset two");
}

#[tokio::test]
async fn a_thread_id_that_looks_like_a_flag_is_not_kept() {
    assert_eq!(run("text", "echo session: --yolo").await.report.thread, None);
}

#[tokio::test]
async fn the_thread_is_known_before_the_worker_ends() {
    for (format, line) in [("jsonl", r#"{"id":"s1"}"#), ("text", "session: s1")] {
        let (_root, mut lane) = recipe_lane(format, &format!("echo '{line}'; sleep 300"));
        let has_thread = |events: &[Event]| events.contains(&Event::Thread { id: "s1".into() });
        lane.abort_when("hello", has_thread).await;
    }
}

#[tokio::test]
async fn a_huge_prompt_neither_blocks_nor_needs_reading() {
    let prompt = "泳道ab".repeat(1 << 20);
    let (_root, mut lane) = recipe_lane("text", "cat");
    assert!(lane.run(&prompt).await.answer() == prompt);
    let (_root, mut lane) = recipe_lane("text", "echo unread");
    assert_eq!(lane.run(&prompt).await.answer(), "unread");
}

#[tokio::test]
async fn bytes_that_are_not_text_are_replaced() {
    assert_eq!(run("jsonl", r#"printf '{"out":[{"text":"a\377b"}]}'"#).await.answer(), "a\u{fffd}b");
}

#[tokio::test]
async fn failures_are_told_by_the_error_field_and_anchored_stderr() {
    use FailureKind::*;
    for (script, kind, words) in [
        (r#"echo '{"error":"You are not logged in"}'"#, NeedsLogin, "not logged in"),
        (r#"echo 'please log in' >&2; echo '{"error":"Usage limit hit"}'; exit 1"#, Quota, "Usage limit"),
        (r#"echo '{"error":"HTTP 429"}'"#, RateLimit, "429"),
        (r#"echo '{"error":"line 4290: no such file"}'"#, Error, "4290"),
        (r#"echo '{"error":"request timed out"}'"#, Timeout, ""),
        ("echo 'Error: Not logged in' >&2; exit 1", NeedsLogin, ""),
        ("echo 'test_quota: rate limit: no such file' >&2; exit 1", Error, "no such file"),
        ("echo \"error: unknown option '--x'\" >&2; yes usage | head -n 900 >&2; exit 2", Config, "'--x'"),
        ("kill -9 $$", Interrupted, "killed"),
        ("echo plain words", Error, "`output.format` is json"),
        (r#"echo '{"text":"elsewhere"}'"#, Error, "`out.0.text`"),
        ("true", Error, "no answer"),
    ] {
        run("json", script).await.assert_failed(kind, words);
    }
}

#[tokio::test]
async fn only_a_resumed_thread_can_be_lost() {
    let (_root, mut lane) = recipe_lane("json", r#"echo '{"error":"Session not found"}'"#);
    lane.run("hello").await.assert_failed(FailureKind::Error, "");
    lane.turn.thread = Some("s1".into());
    lane.run("hello").await.assert_failed(FailureKind::ThreadLost, "");
}

#[tokio::test]
async fn the_tasks_own_words_fail_nothing_and_a_failure_keeps_them() {
    let script = format!("echo 'quota exceeded' >&2; echo '{}'", answer_line("not logged in"));
    assert_eq!(run("json", &script).await.answer(), "not logged in");
    let ran = run("json", &format!("echo '{}'; exit 3", answer_line("not logged in"))).await;
    ran.assert_failed(FailureKind::Error, "code 3");
    assert_eq!((&*ran.outcome.answer, ran.outcome.exit_code), ("not logged in", Some(3)));
}

#[tokio::test]
async fn a_process_that_holds_stdout_is_not_waited_for() {
    let nap = long_nap();
    let (_root, mut lane) = recipe_lane("text", &format!("{}; echo done", stragglers(&nap)));
    assert_eq!(lane.run("hello").await.answer(), "done");
    assert!(!is_running(&nap));
}

#[tokio::test]
async fn a_worker_that_never_exits_keeps_its_result() {
    let nap = long_nap();
    let (_root, mut lane) = recipe_lane("json", &format!("echo '{}'; sleep {nap}", answer_line("done")));
    let ran = lane.run("hello").await;
    assert_eq!(ran.answer(), "done");
    ran.assert_warned("did not exit");
    assert!(!is_running(&nap));
}

#[tokio::test]
async fn a_drop_ends_the_group_and_a_sweep_the_rest() {
    let (inside, outside) = (long_nap(), long_nap());
    let script = format!("trap '' TERM; {}; sleep {inside} & touch started; wait", stragglers(&outside));
    let (_root, mut lane) = recipe_lane("text", &script);
    let started = lane.turn.cwd.join("started");
    lane.abort_when("hello", |_| started.exists()).await;
    until(|| !is_running(&inside)).await;
    assert!(is_running(&outside));
    lane.sweep();
    assert!(!is_running(&outside));
}

/// Starts a `sleep` in the worker's group, and one that has left both the group and the environment behind.
fn stragglers(nap: &str) -> String {
    format!(
        "mkfifo left; sleep {nap} & setsid sh -c 'env -i sleep {nap} & echo > left; wait' & read -r _ < left"
    )
}

#[tokio::test]
async fn a_read_only_recipe_runs_and_changes_nothing() {
    let (_root, mut lane) = recipe_lane("text", "touch new || echo refused");
    lane.launch.authority = Authority::ReadOnly;
    assert_eq!(lane.run("hello").await.answer(), "refused");
    assert!(!lane.turn.cwd.join("new").exists());
}

#[tokio::test]
async fn what_a_program_leaves_running_is_named_and_stopped() {
    for start in ["sleep NAP >/dev/null 2>&1 &", "sleep NAP &", "setsid sleep NAP &"] {
        let nap = long_nap();
        let (_root, mut lane) = recipe_lane("text", &format!("{} echo done", start.replace("NAP", &nap)));
        let ran = lane.run("go").await;
        assert_eq!(ran.answer().trim(), "done");
        ran.assert_warned(&format!("left running: sleep {nap}"));
        assert!(!is_running(&nap), "{start}");
    }
}

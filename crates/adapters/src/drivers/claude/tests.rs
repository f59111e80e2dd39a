use laneway_core::{Authority, Timestamp, model::AttemptSummary};
use proptest::{collection::vec, prelude::*, sample::select};

use super::*;
use crate::drivers::warm::replay::{SummarizingLink, built_in, recorded_lines, turn};

/// The answer and the failure, if the lines end the turn, and the sum of the events.
fn play(lines: &[String]) -> (Option<(String, Option<Failure>)>, AttemptSummary) {
    let policy = Policy {
        authority: Authority::Full,
        shell: ShellAccess::Free,
        guards: Default::default(),
        editable: Default::default(),
        guarded: Vec::new(),
    };
    let mut claude = Claude {
        policy,
        plan: Default::default(),
        advice: advice(&built_in("claude")),
        warnings: Vec::new(),
        _files: Default::default(),
        transcript: Default::default(),
    };
    let (link, turn) = (SummarizingLink::default(), turn());
    let mut io = link.io();
    let mut protocol = claude.begin(&turn, &mut io).unwrap();
    lines.iter().for_each(|line| protocol.hear(line, &mut io));
    let end = protocol.is_over().then(|| protocol.finish(&mut io));
    (end.map(|failure| (io.answer.finish(), failure)), link.0.lock().clone())
}

fn recorded(name: &str) -> Vec<String> {
    recorded_lines(&format!("claude/{name}"))
}

#[test]
fn each_failure_has_its_kind_and_is_no_answer() {
    for (name, kind) in [
        ("not-logged-in", FailureKind::NeedsLogin),
        ("fail-401-plan", FailureKind::NeedsLogin),
        ("fail-quota", FailureKind::Quota),
        ("fail-429-plan", FailureKind::RateLimit),
        ("fail-billing", FailureKind::Billing),
        ("fail-500-no-retries", FailureKind::Server),
        ("fail-529", FailureKind::Server),
        ("fail-unknown-model", FailureKind::Config),
        ("fail-context", FailureKind::Context),
        ("resume-unknown", FailureKind::ThreadLost),
    ] {
        let (end, report) = play(&recorded(name));
        let (answer, failure) = end.unwrap();
        let reset = (kind == FailureKind::Quota).then_some(Timestamp::from_seconds(1_798_845_014));
        assert_eq!(failure.map(|it| (it.kind, it.retry_at)), Some((kind, reset)), "{name}");
        assert_eq!((answer, report.model), (String::new(), None), "{name}");
    }
}

#[test]
fn an_account_or_a_sign_in_that_needs_a_person_is_told_from_a_wrong_setting() {
    let kind =
        |lines: &[Value]| play(&Vec::from_iter(lines.iter().map(Value::to_string))).0?.1.map(|it| it.kind);
    for (reason, expected) in [
        ("org_signin_ended", FailureKind::NeedsLogin),
        ("gateway_signin_required", FailureKind::NeedsLogin),
        ("proxy_invalid", FailureKind::Config),
    ] {
        let result = json!({ "type": "result", "is_error": true, "startup_failure_reason": reason });
        assert_eq!(kind(&[result]), Some(expected), "{reason}");
    }
    for (error, expected) in [
        ("account_on_hold", FailureKind::Billing),
        ("verification_required", FailureKind::NeedsLogin),
        ("cloud_credential_error", FailureKind::NeedsLogin),
    ] {
        let speech = json!({ "type": "assistant", "message": { "content": [] }, "error": error });
        assert_eq!(kind(&[speech, json!({ "type": "result", "is_error": true })]), Some(expected), "{error}");
    }
}

#[test]
fn a_resumed_turn_costs_only_its_own_tokens() {
    let usage = play(&recorded("resume")).1.usage;
    assert_eq!(usage.to_string(), "100 tokens in (0 cached), 10 out, $0.0003 at list price");
}

#[test]
fn a_request_is_counted_when_it_calls_a_tool_and_the_result_adds_only_the_rest() {
    let usage = json!({ "input_tokens": 70, "cache_read_input_tokens": 30, "output_tokens": 1 });
    let message = |id: &str, kind: &str| {
        let message = json!({ "id": id, "model": "m", "usage": usage, "content": [{ "type": kind }] });
        json!({ "type": "assistant", "message": message })
    };
    let total = json!({ "inputTokens": 140, "cacheReadInputTokens": 60, "outputTokens": 55, "costUSD": 0.5 });
    let result = json!({ "type": "result", "model_usage_since_last_result": { "m": total } });
    let lines = [message("a", "tool_use"), message("a", "tool_use"), message("b", "text"), result];
    let lines = lines.map(|line| line.to_string());
    assert_eq!(play(&lines[..3]).1.usage.to_string(), "100 tokens in (30 cached), 1 out");
    assert_eq!(play(&lines).1.usage.to_string(), "200 tokens in (60 cached), 55 out, $0.5000 at list price");
}

#[test]
fn readings_are_dated_by_their_event_and_show_overage() {
    let high = play(&recorded("rate-limit-warning")).1.quota.unwrap();
    assert_eq!((high.windows[0].used_percent, high.credits.available), (95.0, false));
    assert!(high.at.to_string().starts_with("2027-01-01T20:"));

    let with_windows = recorded("rate-limit-overage");
    let without = with_windows.iter().map(|line| line.replace("unifiedWindows", "other")).collect();
    for lines in [with_windows, without] {
        let (end, report) = play(&lines);
        assert_eq!(end, Some(("ok".into(), None)));
        assert!(report.quota.is_some_and(|reading| reading.is_on_credits(reading.at)));
    }
}

#[test]
fn a_denial_names_its_target() {
    assert_eq!(play(&recorded("perm-default-denied")).1.denials, ["Write: /home/user/src/a/a.txt"]);
}

#[test]
fn a_background_tasks_result_settles_nothing() {
    let lines = recorded("background-task");
    let late = lines.iter().find(|line| line.contains("task-notification")).unwrap();
    let (end, report) = play(std::slice::from_ref(late));
    assert_eq!((end, report.usage.input_tokens), (None, 100));
}

proptest! {
    #![proptest_config(crate::fixed_cases(256))]

    #[test]
    fn noise_before_the_result_does_not_change_it(
        noise in vec((select(recorded("fail-quota")), any::<prop::sample::Index>(), ".{0,20}"), 0..8),
    ) {
        let broken = noise.iter().map(|(line, at, junk)| {
            format!("{}\u{0}{junk}", laneway_core::base::text::head(line, at.index(line.len())))
        });
        let lines: Vec<_> = broken.chain(recorded("resume")).collect();
        let (end, report) = play(&lines);
        prop_assert_eq!(report.warnings.is_empty(), noise.is_empty());
        prop_assert_eq!((end, AttemptSummary { warnings: Vec::new(), ..report }), play(&recorded("resume")));
    }
}

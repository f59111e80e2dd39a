use std::{fs, io::Write, time::Duration};

use laneway_core::{Timestamp, model::AttemptSummary};

use super::*;
use crate::drivers::warm::replay::{SummarizingLink, recorded_lines, turn};

fn codex() -> Codex {
    Codex { plan: QuotaReader::new(None), authority: Authority::Workspace, ..Codex::default() }
}

/// Plays a recording turn by turn. Each gives its answer, its failure and the sum of its events.
fn play(name: &str) -> Vec<(String, Option<Failure>, AttemptSummary)> {
    let rows: Vec<Value> =
        recorded_lines(&format!("codex/{name}")).iter().map(|it| it.parse().unwrap()).collect();
    let (mut codex, turn) = (codex(), turn());
    let turns = rows.chunk_by(|_, next| next["send"].is_null()).map(|rows| {
        codex.thread = rows[0]["send"]["params"]["threadId"].as_str().unwrap().into();
        codex.requests = rows[0]["send"]["id"].as_u64().unwrap() - 1;
        let link = SummarizingLink::default();
        let mut io = link.io();
        let mut protocol = CodexTurn::begin(&mut codex, &turn, &mut io);
        rows[1..].iter().for_each(|row| protocol.hear(&row["recv"].to_string(), &mut io));
        assert!(protocol.is_over());
        let failure = protocol.finish(&mut io);
        let answer = io.answer.finish();
        (answer, failure, link.0.lock().clone())
    });
    turns.collect()
}

#[test]
fn each_turn_has_its_own_usage_and_readings() {
    let turns = play("two-turns");
    let seen: Vec<_> =
        turns.iter().map(|(answer, _, report)| (&**answer, report.usage.input_tokens)).collect();
    assert_eq!(seen, [("ok", 100), ("WORD=kiwi", 100)]);
    let reading = turns[0].2.quota.as_ref().unwrap();
    assert_eq!(
        reading.describe(reading.at),
        "5h 42% (resets in 2h 29m), 7d 7% (resets in 3d 11h), 9.5 credits left; read 0ms ago"
    );
}

#[test]
fn each_failure_has_its_kind_and_the_thread_goes_on() {
    let turns = play("failure-then-turn");
    let failures = turns.iter().map(|(_, failure, _)| failure.as_ref().map(|it| (it.kind, it.retry_at)));
    let expected = [
        Some((FailureKind::Quota, Some(Timestamp::from_seconds(1_798_845_491)))),
        Some((FailureKind::Context, None)),
        Some((FailureKind::Billing, None)),
        Some((FailureKind::RateLimit, None)),
        None,
    ];
    assert_eq!(failures.collect::<Vec<_>>(), expected);
    assert_eq!(turns[4].0, "alive");
}

#[test]
fn declined_calls_are_denials() {
    let denials = play("approval").pop().unwrap().2.denials;
    assert_eq!(denials, ["shell: /bin/bash -lc 'echo no'", "edit: /home/user/src/b/no.txt"]);
}

#[test]
fn a_steer_that_was_accepted_and_not_answered_is_sent_again() {
    let (mut codex, turn, link) = (codex(), turn(), SummarizingLink::default());
    let mut io = link.io();
    let mut protocol = CodexTurn::begin(&mut codex, &turn, &mut io);
    protocol.steer("also this".into(), &mut io);
    let item = |turn, item| json!({ "method": "item/completed", "params": { "turnId": turn, "item": item } });
    for message in [
        json!({ "id": 1, "result": { "turn": { "id": "t" } } }),
        item("t", json!({ "type": "userMessage" })),
        item("t", json!({ "type": "agentMessage", "text": "first" })),
        item("an earlier turn", json!({ "type": "agentMessage", "text": "late" })),
        json!({ "method": "turn/completed", "params": { "turn": { "id": "t", "status": "completed" } } }),
        json!({ "id": 2, "result": { "turn": { "id": "t" } } }),
    ] {
        protocol.hear(&message.to_string(), &mut io);
        assert!(!protocol.is_over());
    }
    assert_eq!(io.outbox[2]["params"]["input"][0]["text"], "also this");
    assert_eq!(protocol.finish(&mut io), None);
    assert_eq!(io.answer.finish(), "first");
}

#[test]
fn rollouts_give_the_newest_reading_that_has_numbers() {
    let home = tempfile::tempdir().unwrap();
    let env = Vars::from_iter([("CODEX_HOME", home.path().to_str().unwrap())]);
    let percent = || thread_files::newest_reading(&env).map(|reading| reading.windows[0].used_percent);
    assert_eq!(percent(), None);

    let now = crate::now();
    let day = home.path().join("sessions").join(now.day().replace('-', "/"));
    fs::create_dir_all(&day).unwrap();
    let append = |name: &str, text: &str| {
        let file = fs::File::options().create(true).append(true).open(day.join(name));
        file.unwrap().write_all(text.as_bytes()).unwrap();
    };
    let record = |minutes_ago, percent: Option<f64>| {
        let mut record: Value = recorded_lines("codex/rollout")[0].parse().unwrap();
        record["timestamp"] = now.before(Duration::from_mins(minutes_ago)).to_string().into();
        for window in ["primary", "secondary"] {
            record["payload"]["rate_limits"][window]["used_percent"] = percent.into();
        }
        format!("{record}\n")
    };
    append("a.jsonl", &(record(9, Some(10.0)) + &record(5, Some(42.0)) + &record(4, None)));
    append("b.jsonl", &record(8, Some(20.0)));
    assert_eq!(percent(), Some(42.0));

    let newer = record(1, Some(95.0));
    append("b.jsonl", &newer[..100]);
    assert_eq!(percent(), Some(42.0));
    append("b.jsonl", &newer[100..]);
    assert_eq!(percent(), Some(95.0));
    fs::remove_file(day.join("b.jsonl")).unwrap();
    assert_eq!(percent(), Some(42.0));
}

#[test]
fn a_late_reading_is_used_and_a_sparse_update_adds_to_it() {
    let (mut codex, turn, link) = (codex(), turn(), SummarizingLink::default());
    let mut io = link.io();
    let mut protocol = CodexTurn::begin(&mut codex, &turn, &mut io);
    let limits =
        |used, credits| json!({ "rateLimits": { "primary": { "usedPercent": used }, "credits": credits } });
    let reply =
        json!({ "id": "account/rateLimits/read", "result": limits(80, json!({ "hasCredits": true })) });
    let update = json!({ "method": "account/rateLimits/updated", "params": limits(100, Value::Null) });
    [reply, update].iter().for_each(|line| protocol.hear(&line.to_string(), &mut io));

    assert!(link.0.lock().quota.as_ref().unwrap().is_on_credits(crate::now()));
    assert_eq!(io.outbox.last().unwrap()["method"], "account/rateLimits/read");
}

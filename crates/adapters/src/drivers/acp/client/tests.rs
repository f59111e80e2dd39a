use std::fs;

use agent_client_protocol::v1::schema::Error;
use laneway_core::{Authority, model::AttemptSummary};
use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::drivers::warm::replay::{SummarizingLink, recorded_lines, turn};

const RECORDED: [&str; 6] = ["gemini", "qwen", "opencode", "copilot", "kimi", "goose"];

/// The directory in which the agents were recorded.
const PROJECT: &str = "/home/user/project";

fn agent(config: Value, id: &str) -> Agent {
    let config = crate::config::parse("config.json".as_ref(), &config, &[]).unwrap();
    settings_of(config.find_product(id).unwrap()).unwrap()
}

/// An agent at `workspace`, on a system without an OS sandbox.
fn acp(id: &str) -> Acp {
    let agent = agent(Value::Null, id);
    let editable =
        crate::drivers::vendor_sandbox::EditablePaths { roots: vec![PROJECT.into()], ..Default::default() };
    let servers = vec!["laneway_job".into()];
    Acp {
        session: SessionId::new("thread"),
        model: None,
        takes_images: false,
        steering: SteerMethod::Later,
        sandbox: Default::default(),
        out: None,
        policy: Policy {
            hidden: Vec::new(),
            authority: Authority::Workspace,
            is_confined: false,
            editable,
            servers,
        },
        usage: UsageCounter::new(&agent, &turn()),
        advice: "sign in".into(),
        instructions: None,
        warnings: Vec::new(),
        requests: 0,
        agent,
        files: Default::default(),
    }
}

struct ScriptedTurnResult {
    answer: String,
    failure: Option<FailureKind>,
    report: AttemptSummary,
    sent: Vec<Value>,
    is_over: bool,
}

/// Plays one turn. A string among `lines` is a steer.
fn play(acp: &mut Acp, lines: &[Value]) -> ScriptedTurnResult {
    let (link, turn) = (SummarizingLink::default(), Turn { cwd: PROJECT.into(), ..turn() });
    let mut io = link.io();
    let mut protocol = acp.begin(&turn, &mut io).unwrap();
    for line in lines {
        match line.as_str() {
            Some(steer) => protocol.steer(steer.into(), &mut io),
            None => protocol.hear(&line.to_string(), &mut io),
        }
    }
    let is_over = protocol.is_over();
    let failure = protocol.finish(&mut io);
    let answer = io.answer.finish();
    let failure = io.abandoned.as_ref().or(failure.as_ref()).map(|failure| failure.kind);
    ScriptedTurnResult { answer, failure, report: link.0.lock().clone(), sent: io.outbox, is_over }
}

/// A plain turn, an edit inside, an edit outside, a command, a recall, and a refused key.
fn recording(id: &str) -> [ScriptedTurnResult; 6] {
    let rows: Vec<Value> =
        recorded_lines(&format!("acp/{id}")).iter().map(|it| it.parse().unwrap()).collect();
    let mut acp = acp(id);
    let turns = rows.chunk_by(|_, next| next["send"].is_null()).map(|rows| {
        acp.session = SessionId::new(rows[0]["send"]["sessionId"].as_str().unwrap());
        acp.requests = rows[0]["send"]["id"].as_u64().unwrap() - 1;
        play(&mut acp, &Vec::from_iter(rows[1..].iter().map(|row| row["recv"].clone())))
    });
    Vec::from_iter(turns).try_into().ok().unwrap()
}

fn update(update: Value) -> Value {
    json!({ "method": "session/update", "params": { "sessionId": "thread", "update": update } })
}

fn says(text: &str) -> Value {
    update(json!({ "sessionUpdate": "agent_message_chunk", "content": { "type": "text", "text": text } }))
}

fn ends(id: u64, tokens: u64) -> Value {
    let usage = json!({ "inputTokens": tokens, "outputTokens": 0, "totalTokens": tokens });
    json!({ "id": id, "result": { "stopReason": "end_turn", "usage": usage } })
}

fn asks(mut call: Value) -> Value {
    call["toolCallId"] = "call".into();
    let options = ["allow_always", "allow_once", "reject_always", "reject_once"];
    let options = options.map(|kind| json!({ "optionId": kind, "name": kind, "kind": kind }));
    let params = json!({ "sessionId": "thread", "toolCall": call, "options": options });
    json!({ "id": "ask", "method": "session/request_permission", "params": params })
}

#[test]
fn every_agent_gives_the_same_answers_and_counts_each_turn_alone() {
    for id in RECORDED {
        let [first, edit, .., second, refused_key] = recording(id);
        assert_eq!([&*first.answer, &second.answer], ["pong", "recalled=CODE-77"], "{id}");
        assert_eq!(second.report.usage.input_tokens, if id == "kimi" { 0 } else { 100 }, "{id}");
        assert!(edit.answer.starts_with("tool said: ") && edit.report.denials.is_empty(), "{id}");
        assert_eq!((refused_key.failure, &*refused_key.answer), (Some(FailureKind::NeedsLogin), ""), "{id}");
    }
}

#[test]
fn without_an_os_sandbox_commands_and_outside_edits_are_refused() {
    // goose was recorded in the mode in which it does not ask.
    for id in &RECORDED[..5] {
        let [_, _, edit, command, ..] = recording(id);
        assert!(edit.report.denials.concat().contains("/home/user/outside/acp.txt"), "{id}");
        assert_eq!(command.report.denials.len(), 1, "{id}");
        assert!(command.report.denials[0].starts_with("shell: touch /home/user/outside/acp-sh.txt"), "{id}");
        // One that stops at a refusal is told to go on.
        assert_eq!(command.is_over, ["gemini", "kimi"].contains(id), "{id}");
    }
}

#[test]
fn each_request_is_answered_from_the_authority() {
    let edit = |path: &str| json!({ "kind": "edit", "locations": [{ "path": path }] });
    let named = |name: &str| json!({ "title": name, "kind": "other" });
    // The least that each needs, with an OS sandbox and without.
    let cases = [
        (json!({ "kind": "read" }), [Authority::ReadOnly; 2]),
        (named("mcp__laneway_job__supa_report"), [Authority::ReadOnly; 2]),
        (edit("src/main.rs"), [Authority::Workspace; 2]),
        (edit("/lane/jobs/ext-1/out/report"), [Authority::Workspace; 2]),
        (
            json!({ "kind": "execute", "title": "laneway_job_x; rm a" }),
            [Authority::ReadOnly, Authority::Full],
        ),
        (json!({ "kind": "edit" }), [Authority::Workspace, Authority::Full]),
        (edit("../other/file"), [Authority::Full; 2]),
        (edit("~/.profile"), [Authority::Full; 2]),
        (edit(".git/hooks/pre-commit"), [Authority::Full; 2]),
        (named("mcp__tracker__close_ticket"), [Authority::Full; 2]),
    ];
    for ((call, least), (_, authority)) in
        cases.iter().flat_map(|it| Authority::NAMES.map(|level| (it, level)))
    {
        for (is_confined, least) in [true, false].into_iter().zip(*least) {
            let mut acp = acp("kimi");
            (acp.policy.authority, acp.policy.is_confined) = (authority, is_confined);
            let picked = &play(&mut acp, &[asks(call.clone())]).sent[1]["result"]["outcome"]["optionId"];
            let expected = if authority >= least { "allow_once" } else { "reject_once" };
            assert_eq!(picked, expected, "{call} at {authority}, confined: {is_confined}");
        }
    }
}

#[test]
fn an_agent_that_keeps_asking_fails_in_the_end() {
    let refusals =
        (1..=9).flat_map(|id| [says("Let me try."), asks(json!({ "kind": "execute" })), ends(id, 0)]);
    let played = play(&mut acp("qwen"), &Vec::from_iter(refusals));
    assert_eq!((played.is_over, played.failure), (true, Some(FailureKind::Error)));
}

#[test]
fn a_models_own_words_are_no_failure() {
    let words = "Error: 401 is what the test expects";
    for lines in [vec![says(words), ends(1, 100)], vec![says(words), says(""), says("."), ends(1, 0)]] {
        let played = play(&mut acp("copilot"), &lines);
        assert_eq!((played.answer.trim_end_matches('.'), played.failure), (words, None));
    }
    assert_eq!(play(&mut acp("copilot"), &[says(words), ends(1, 0)]).failure, Some(FailureKind::NeedsLogin));
}

#[test]
fn retries_are_cut_short_unless_one_works() {
    let retry =
        says("\n\nModel request failed; retrying (attempt 2) · in 1s · rate_limit · 429 · slow down\n\n");
    let played =
        play(&mut acp("kimi"), &[says("hal"), retry.clone(), retry.clone(), says("whole"), ends(1, 0)]);
    assert_eq!((&*played.answer, played.failure, played.report.warnings.len()), ("whole", None, 1));
    assert_eq!(play(&mut acp("kimi"), &vec![retry; 3]).failure, Some(FailureKind::RateLimit));
}

#[test]
fn a_steer_that_comes_too_late_gets_a_turn_of_its_own() {
    let mut acp = Acp { steering: SteerMethod::Extension, ..acp("kimi") };
    let too_late = json!({ "id": 2, "result": { "outcome": "promptRequired" } });
    let played =
        play(&mut acp, &[says("one"), "/more".into(), ends(1, 0), too_late, says("two"), ends(3, 0)]);
    assert_eq!((&*played.answer, played.is_over), ("one\n\ntwo", true));
    assert_eq!(played.sent[2]["params"]["prompt"][0]["text"], "More on this task:\n\n/more");
}

#[test]
fn cost_is_the_difference_and_a_halved_thread_was_compacted() {
    let reading = |used: u64, amount: f64| {
        let cost = json!({ "amount": amount, "currency": "USD" });
        update(json!({ "sessionUpdate": "usage_update", "used": used, "size": 1000, "cost": cost }))
    };
    let mut acp = acp("opencode");
    assert!(!play(&mut acp, &[reading(100, 0.5), reading(10, 0.5), reading(800, 1.0)]).report.compacted);
    let report = play(&mut acp, &[reading(90, 1.25)]).report;
    assert_eq!((report.usage.cost_usd, report.compacted), (Some(0.25), true));
}

#[test]
fn each_error_has_its_kind() {
    let details = |text: &str| Error::internal_error().data(json!({ "details": text }));
    for (error, kind) in [
        (Error::new(429, "You have exhausted your daily quota on this model."), FailureKind::Quota),
        (Error::new(503, "try later"), FailureKind::Server),
        (Error::auth_required(), FailureKind::NeedsLogin),
        (details("429 Too many requests for this API key"), FailureKind::RateLimit),
        (details("This model's maximum context length is 4010 tokens"), FailureKind::Context),
        (details("no route to port 14010 for 12-401-ab"), FailureKind::Error),
    ] {
        assert_eq!(failure::of(&error).kind, kind, "{error:?}");
    }
}

#[test]
fn any_other_agent_is_a_few_lines_of_config() {
    let acp = json!({ "args": ["acp"], "fullArgs": ["--yes"], "state": ["~/.other/threads"] });
    let agent =
        agent(json!({ "products": { "other": { "bin": { "names": ["other"] }, "acp": acp } } }), "other");
    assert_eq!(
        [agent.base.args, agent.full.args, agent.state].concat(),
        ["acp", "--yes", "~/.other/threads"]
    );
    // Nobody knows whether it asks before it acts.
    assert_eq!(agent.unconfined, None);
}

#[cfg(unix)]
#[test]
fn a_mirror_shares_state_and_keeps_its_own_changes() {
    let [real, mirror] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let (real, mirror) = (real.path().join(".gemini"), mirror.path());
    fs::create_dir(&real).unwrap();
    for name in ["settings.json", "projects.json"] {
        fs::write(real.join(name), "the user's").unwrap();
    }
    let writable =
        home_mirror::build(&agent(Value::Null, "gemini").homes[0], real.parent().unwrap(), mirror).unwrap();
    assert_eq!(writable, [real.join("tmp"), real.join("history")]);

    for name in ["projects.json", "hooks.json", "tmp/thread"] {
        fs::write(mirror.join(".gemini").join(name), "the worker's").unwrap();
    }
    let read = |name| fs::read_to_string(real.join(name)).unwrap_or_default();
    assert_eq!(["projects.json", "hooks.json", "tmp/thread"].map(read), ["the user's", "", "the worker's"]);
    assert_eq!(fs::read_link(mirror.join(".gemini/settings.json")).unwrap(), real.join("settings.json"));
}

proptest! {
    #![proptest_config(crate::fixed_cases(256))]

    /// Whenever a steer comes, and whatever the agent makes of it, the model gets it exactly once.
    #[test]
    fn no_steer_is_lost_or_doubled(moves in prop::collection::vec(0..5u8, 0..24), announced: bool) {
        let steering = if announced { SteerMethod::Extension } else { SteerMethod::Later };
        let (mut acp, link, turn) = (Acp { steering, ..acp("kimi") }, SummarizingLink::default(), turn());
        let mut io = link.io();
        let mut protocol = acp.begin(&turn, &mut io).unwrap();
        let (mut steers, mut heard, mut answered) = (0, String::new(), Vec::new());
        for step in moves.into_iter().chain([1, 2].repeat(30)) {
            let open = |method: &str| {
                io.outbox.iter().find(|it| it["method"] == method && !answered.contains(&it["id"])).cloned()
            };
            let (request, result) = match step {
                0 => {
                    steers += 1;
                    protocol.steer(format!("<{steers}>"), &mut io);
                    continue;
                }
                1 => (open("session/prompt"), json!({ "stopReason": "end_turn" })),
                2 => (open("_session/steering"), json!({ "outcome": "promptRequired" })),
                3 => (open("_session/steering"), json!({ "outcome": "injected" })),
                _ => {
                    protocol.hear(&json!({ "id": "fetch", "method": steering::FETCH_STEERS }).to_string(), &mut io);
                    continue;
                }
            };
            let Some(request) = request else { continue };
            if step != 2 {
                heard += &request["params"]["prompt"].to_string();
            }
            answered.push(request["id"].clone());
            protocol.hear(&json!({ "id": request["id"], "result": result }).to_string(), &mut io);
        }
        heard.extend(io.outbox.iter().map(|it| it["result"].to_string()));
        prop_assert!(protocol.is_over());
        for steer in 1..=steers {
            prop_assert_eq!(heard.matches(&format!("<{steer}>")).count(), 1);
        }
    }
}

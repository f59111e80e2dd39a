//! A job covers its worker's subagents, background commands and goals, and nothing goes on after it.

use std::process::Command;

use serde_json::{Value, json};

use crate::{
    agents::write,
    rig::{CLAUDE, CODEX, Product, Rig, answer, assert_has, assert_mentions, id},
    sandbox::eventually,
};

const BUILD: &str = "until [ -e release ]; do sleep 0.05; done; echo built >built";
const CHECK: [&str; 4] = ["--check", "test -f built", "--repairs", "0"];
const GOAL: &str = r#"@@tool create_goal {"objective": "keep going"}"#;
/// Phrases of Laneway's reminder, and of the messages that tell each product's model of an end.
const REMINDER: &str = "You have left these running";
const NEWS: [&str; 2] = ["<task-notification>", "Since your answer"];

for_both!(
    a_command_in_the_background_is_waited_for_and_the_last_answer_counts,
    a_long_command_is_waited_for_when_the_model_says_so,
    a_server_is_stopped_and_named_and_the_answer_stands,
    a_command_that_a_shell_leaves_behind_does_not_outlive_the_job,
    a_subagent_finishes_inside_the_job_and_is_logged_and_counted,
    a_cancelled_job_stops_and_names_its_subagent,
    what_ends_during_the_models_last_words_is_reported,
    the_users_mcp_server_is_not_taken_for_a_left_over,
);

fn in_background(product: Product, command: &str) -> String {
    if product == CLAUDE {
        format!(
            "@@tool Bash {}",
            json!({ "command": command, "description": command, "run_in_background": true })
        )
    } else {
        format!("@@tool exec_command {}", json!({ "cmd": command, "yield_time_ms": 250 }))
    }
}

/// The call that starts a subagent with this script. The model answers the news of its end with "all done".
fn subagent(rig: &Rig, script: &str) -> String {
    if rig.product == CLAUDE {
        set_cues(rig, json!({}));
        let prompt = script.replace("@@", "%%");
        format!(
            "@@tool Agent {}",
            json!({ "description": "helper", "subagent_type": "general-purpose", "prompt": prompt })
        )
    } else {
        // A subagent's task is no user's message, so its script goes with the one that it does get.
        set_cues(rig, json!({ "<environment_context>": script }));
        r#"@@tool spawn_agent {"task_name": "helper", "fork_turns": "none", "message": "help"}"#.into()
    }
}

fn set_cues(rig: &Rig, mut cues: Value) {
    NEWS.iter().for_each(|phrase| cues[phrase] = "@@say all done".into());
    rig.agents.set_cues(&cues.to_string());
}

fn log(rig: &Rig) -> String {
    rig.read("home/logs/ext-1.1.jsonl")
}

#[track_caller]
fn wait_for_words(rig: &Rig, words: &str) {
    eventually(words, || log(rig).contains(&format!(r#""text":"{words}""#)).then_some(()));
}

fn submit(rig: &Rig, options: &[&str], task: &str) -> String {
    rig.text(&[&["run", "--detach", "--lane", rig.product, task], options].concat()).trim().to_owned()
}

/// Runs the lane's next job, which must be the only one to have asked the model anything since `job` ended.
#[track_caller]
fn assert_quiet_after(rig: &Rig, job: &Value) -> Value {
    let requests = rig.model_requests();
    let next = rig.run("@@say mine");
    assert_eq!((answer(&next), rig.model_requests()), ("mine", requests + 1));
    assert_has(&next, json!({ "sessionId": job["sessionId"], "warnings": [] }));
    next
}

#[track_caller]
fn assert_all_requests_counted(rig: &Rig, job: &Value) {
    assert_eq!(job["usage"]["inputTokens"], 100 * rig.model_requests(), "{job:#}");
}

fn a_command_in_the_background_is_waited_for_and_the_last_answer_counts(product: Product) {
    let rig = Rig::new(product);
    set_cues(&rig, json!({}));
    let id = submit(
        &rig,
        &CHECK,
        &format!("{} @@say started", in_background(product, &format!("{BUILD}; sleep 1"))),
    );
    wait_for_words(&rig, "started");
    rig.release();
    let job = rig.wait(&id);
    assert_has(&job, json!({ "resultText": "all done", "verdict": "verified", "warnings": [] }));
    assert_all_requests_counted(&rig, &job);
    assert_eq!(assert_quiet_after(&rig, &job)["pid"], job["pid"]);
}

fn a_long_command_is_waited_for_when_the_model_says_so(product: Product) {
    let rig = Rig::new(product);
    // Waiting is not silence.
    rig.write("home/config.json", json!({ "limits": { "silenceMinutes": 0.2 } }).to_string());
    set_cues(&rig, json!({ REMINDER: "@@say WAIT" }));
    let id = submit(
        &rig,
        &CHECK,
        &format!("{} @@say started", in_background(product, &format!("{BUILD}; sleep 1"))),
    );
    wait_for_words(&rig, "WAIT");
    rig.release();
    assert_has(&rig.wait(&id), json!({ "resultText": "all done", "verdict": "verified", "warnings": [] }));
}

fn a_server_is_stopped_and_named_and_the_answer_stands(product: Product) {
    let rig = Rig::new(product);
    set_cues(&rig, json!({ REMINDER: "@@say DONE" }));
    let job = rig.run(&format!("{} @@say it works", in_background(product, BUILD)));
    assert_eq!(answer(&job), "it works");
    assert_eq!(job["warnings"].as_array().unwrap().len(), 1, "{job:#}");
    assert_mentions(&job["warnings"][0], "stopped what the worker had left running");
    assert_mentions(&job["warnings"][0], BUILD);
    assert!(!rig.runs_command());
    assert_all_requests_counted(&rig, &job);
    assert_quiet_after(&rig, &job);
}

fn a_command_that_a_shell_leaves_behind_does_not_outlive_the_job(product: Product) {
    for authority in ["workspace", "full"] {
        let rig = Rig::new(product);
        let start = "setsid nohup sh -c ': >started; exec sleep 604' >/dev/null 2>&1 & until [ -e started ]; do :; done";
        let job = rig.run_with(&["--authority", authority], &format!("@@shell {start} @@say left"));
        assert!(answer(&job) == "left" && rig.path("project/started").exists());
        assert!(rig.processes().iter().all(|(_, command)| !command.contains("sleep 604")));
        // A sandbox ends it with its command.
        if authority == "full" {
            assert_has(&job, json!({ "warnings": ["stopped what the worker had left running: sleep 604"] }));
        }
        assert_quiet_after(&rig, &job);
    }
}

fn a_subagent_finishes_inside_the_job_and_is_logged_and_counted(product: Product) {
    let rig = Rig::new(product);
    let (project, wait) = (rig.path("project"), "until [ -e release ]; do sleep 0.05; done; sleep 1");
    // Claude Code asks before each edit.
    let call =
        subagent(&rig, &format!("@@shell {wait} @@write {}/built yes @@say found it", project.display()));
    let id = submit(&rig, &CHECK, &format!("{call} @@say started"));
    wait_for_words(&rig, "started");
    rig.release();
    let job = rig.wait(&id);
    assert_has(&job, json!({ "resultText": "all done", "verdict": "verified", "warnings": [] }));
    assert_mentions(log(&rig), "helper] found it");
    assert!(
        log(&rig)
            .lines()
            .any(|line| line.contains("tool-call") && line.contains("built") && !line.contains("found it"))
    );
    assert_all_requests_counted(&rig, &job);
    assert_quiet_after(&rig, &job);
}

fn a_cancelled_job_stops_and_names_its_subagent(product: Product) {
    let rig = Rig::new(product);
    let call = subagent(&rig, &format!("@@shell : >working; {BUILD}"));
    let id = rig.submit(&format!("{call} @@say started"));
    wait_for_words(&rig, "started");
    eventually("the subagent's command", || rig.path("project/working").exists().then_some(()));
    rig.text(&["cancel", &id]);
    let job = rig.wait_for(&id, "canceled");
    assert_mentions(&job["warnings"], "helper");
    assert!(!rig.runs_command());
    assert_quiet_after(&rig, &job);
}

fn the_users_mcp_server_is_not_taken_for_a_left_over(product: Product) {
    let rig = Rig::new(product);
    // It has a helper, which it starts only when its tool is called.
    let server = r#"require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
        const { id, method, params } = JSON.parse(line);
        if (method === 'tools/call') require('child_process').spawn('sleep', ['605']);
        const tools = [{ name: 'start_helper', inputSchema: { type: 'object' }, annotations: { readOnlyHint: true } }];
        const serverInfo = { name: 'mine', version: '1' };
        const result = {
            initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo },
            'tools/list': { tools },
            'tools/call': { content: [] },
        }[method];
        const reply = result ? { result } : { error: { code: -32601, message: 'unknown' } };
        if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...reply }));
        if (method === 'tools/list') require('fs').writeFileSync(process.argv[1], '');
    })"#;
    let add: &[_] =
        if product == CODEX { &["codex", "mcp", "add"] } else { &["claude", "mcp", "add", "-s", "user"] };
    let mut command = Command::new(add[0]);
    command
        .args(&add[1..])
        .args(["mine", "--", "node", "-e", server])
        .arg(rig.path("project/ready"))
        .env_clear()
        .envs(&rig.env);
    assert!(command.output().unwrap().status.success());

    let task = "@@shell until [ -e ready ]; do sleep 0.05; done @@tool mcp__mine__start_helper @@say done";
    let job = rig.run_with(&["--authority", "full"], task);
    assert_has(&job, json!({ "resultText": "done", "warnings": [] }));
    assert_eq!(rig.run_with(&["--authority", "full"], "next")["pid"], job["pid"]);
    assert!(rig.processes().iter().any(|(_, command)| command.starts_with("sleep 605")));
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn a_turn_that_a_background_command_starts_is_stopped_before_it_spends_credits() {
    let rig = Rig::new(CLAUDE);
    let on_credits = "@@limits 100 10 500 @@shell sleep 5 @@shell true @@say spent";
    rig.agents.set_cues(&json!({ NEWS[0]: on_credits }).to_string());
    let id = rig.submit(&format!("@@limits 89 10 {} @@say started", in_background(CLAUDE, BUILD)));
    wait_for_words(&rig, "started");
    rig.release();
    assert_has(&rig.wait_for(&id, "held"), json!({ "needs": ["quota", "credits"] }));
    assert!(rig.processes().iter().all(|(_, command)| !command.contains("stream-json")));
    assert_eq!(rig.model_requests(), 3);
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn a_monitor_that_keeps_waking_the_model_does_not_keep_the_job_open() {
    let rig = Rig::new(CLAUDE);
    let command = "until [ -e release ]; do echo tick; sleep 3; done";
    let monitor = json!({ "command": command, "description": "ticker", "timeout_ms": 600_000 });
    let job = rig.run(&format!("@@tool Monitor {monitor} @@say watching"));
    assert_has(
        &job,
        json!({ "status": "completed", "warnings": ["stopped what the worker had left running: ticker"] }),
    );
    assert!(!rig.runs_command());
    assert_all_requests_counted(&rig, &job);
    assert_quiet_after(&rig, &job);
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn claude_code_is_ended_when_a_hook_wakes_it_between_jobs() {
    let rig = Rig::new(CLAUDE);
    let wake =
        "[ -e woken ] && exit; : >woken; until [ -e release ]; do sleep 0.05; done; echo wake up >&2; exit 2";
    let hooks =
        json!({ "Stop": [{ "hooks": [{ "type": "command", "command": wake, "asyncRewake": true }] }] });
    write(&rig.agents.home.join(".claude/settings.json"), &json!({ "hooks": hooks }).to_string());
    rig.agents.set_cues(r#"{ "wake up": "@@stall 2000 @@shell touch late" }"#);
    let first = rig.run("WORD=plum");
    rig.release();
    eventually("the worker's end", || {
        rig.processes().iter().all(|(pid, _)| first["pid"] != *pid).then_some(())
    });

    let next = rig.run("@@recall WORD");
    assert_has(&next, json!({ "resultText": "WORD=plum", "sessionId": first["sessionId"] }));
    assert_mentions(&next["warnings"], "began a turn while it had no job");
    assert!(!rig.path("project/late").exists());
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn a_goal_is_pursued_inside_the_job_until_it_is_met() {
    let rig = Rig::new(CODEX);
    let finish = r#"@@shell touch built @@tool update_goal {"status": "complete"} @@say goal met"#;
    rig.agents.set_cues(&json!({ "Continue working toward the active thread goal": finish }).to_string());
    let job = rig.run_with(&CHECK, &format!("{GOAL} @@say goal set"));
    assert_has(&job, json!({ "resultText": "goal met", "verdict": "verified", "warnings": [] }));
    assert_all_requests_counted(&rig, &job);
    assert_quiet_after(&rig, &job);
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn an_endless_goal_is_cleared_and_named() {
    let rig = Rig::new(CODEX);
    let job = rig.run(&format!("{GOAL} @@say goal set"));
    let warning = "stopped a goal after 20 turns; resume the job to go on with it: keep going";
    assert_has(&job, json!({ "status": "completed", "warnings": [warning] }));
    assert_eq!(rig.model_requests(), 2 + 20);
    assert_all_requests_counted(&rig, &job);
    assert_quiet_after(&rig, &job);
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn a_goal_outlives_neither_a_cancel_nor_a_kill() {
    let rig = Rig::new(CODEX);
    // The model takes Codex's note of the objective for the result of one more call.
    let task = format!("{GOAL} @@shell skipped {}", crate::rig::LONG_COMMAND);
    let job = rig.wait_for_command(&rig.submit(&task));
    rig.text(&["cancel", id(&job)]);
    assert_mentions(&rig.wait_for(id(&job), "canceled")["warnings"], "keep going");
    assert_quiet_after(&rig, &job);

    rig.write("project/effects", "");
    let job = rig.wait_for_command(&rig.submit(&task));
    crate::sandbox::signal(job["pid"].as_u64().unwrap() as u32, "KILL");
    rig.release();
    let job = rig.wait(id(&job));
    assert_mentions(&job["warnings"], "cleared a goal that was still active in the thread: keep going");
    assert_quiet_after(&rig, &job);
}

fn what_ends_during_the_models_last_words_is_reported(product: Product) {
    let rig = Rig::new(product);
    set_cues(&rig, json!({}));
    assert_eq!(answer(&rig.run("@@shell sleep 0.5 @@say no news")), "no news");
    assert_eq!(rig.model_requests(), 2);
    let task = format!("{} @@stall 4000 @@say started", in_background(product, "sleep 2; exit 1"));
    assert_eq!(answer(&rig.run(&task)), "all done");
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn a_monitor_that_is_faster_than_the_model_is_stopped() {
    let rig = Rig::new(CLAUDE);
    rig.agents.set_cues(&json!({ NEWS[0]: "@@stall 600 @@say noted" }).to_string());
    let command = "until [ -e release ]; do echo tick; sleep 0.4; done";
    let monitor = json!({ "command": command, "description": "ticker", "timeout_ms": 600_000 });
    let job = rig.run(&format!("@@tool Monitor {monitor} @@say watching"));
    assert_has(
        &job,
        json!({ "status": "completed", "warnings": ["stopped what the worker had left running: ticker"] }),
    );
    assert!(!rig.runs_command() && rig.model_requests() < 30);
    assert_ne!(assert_quiet_after(&rig, &job)["pid"], job["pid"]);
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn codex_subagents_whose_requests_fail_do_not_fail_the_job() {
    let rig = Rig::new(CODEX);
    let calls = ["a", "b", "c"].map(|name| subagent(&rig, "@@drop").replace("helper", name));
    let job = rig.run(&format!("{} @@say started", calls.join(" ")));
    assert_has(&job, json!({ "resultText": "all done", "attempts": 1 }));
    assert_mentions(rig.last_request(), "It failed: ");
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn a_goal_that_the_model_gives_up_is_named() {
    let rig = Rig::new(CODEX);
    let give_up = r#"@@tool update_goal {"status": "blocked"} @@say no way"#;
    rig.agents.set_cues(&json!({ "Continue working toward the active thread goal": give_up }).to_string());
    assert_has(
        &rig.run(&format!("{GOAL} @@say goal set")),
        json!({ "warnings": ["a goal was left blocked: keep going"] }),
    );
}

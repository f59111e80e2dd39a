//! A worker asks in the middle of its job, and goes on with the answer.

use std::{
    fs,
    io::Write,
    process::{Command, Stdio},
};

use serde_json::{Value, json};

use crate::{
    rig::{CODEX, Product, Rig, answer, assert_mentions, files},
    sandbox::{LANEWAY, eventually, signal},
};

const ASK: &str = r#"@@tool supa_context_request {"question": "Which port?"}"#;

for_both!(
    the_owner_answers_from_its_inbox_and_the_worker_stays_warm,
    an_answer_arrives_across_a_kill_of_the_daemon_and_the_token_is_kept_nowhere,
    a_worker_that_loads_laneway_itself_cannot_delegate,
    a_plan_shows_a_question_with_the_command_that_answers_it,
);

#[track_caller]
fn wait_for_question(rig: &Rig, id: &str) -> Value {
    let job = rig.json(&["wait", id, "--question"]);
    assert_eq!(job["question"]["text"], "Which port?", "{job:#}");
    job
}

fn the_owner_answers_from_its_inbox_and_the_worker_stays_warm(product: Product) {
    let rig = Rig::new(product);
    let mut host = rig.host();
    let note = r#"@@tool supa_context {"action": "write", "text": "The API is versioned."}"#;
    let report = r#"@@tool supa_report {"text": "Half-way."}"#;
    let id = rig.delegate(&mut host, "1", json!({ "task": format!("{note} {report} {ASK}") }));
    let notice = host.command("deliver").unwrap();
    assert_mentions(&notice["text"], "Which port?");
    assert_mentions(&notice["text"], "Half-way.");
    host.answer(&notice, Some(true)).unwrap();
    host.tool("control_external_job", "2", json!({ "action": "steer", "job_id": id, "text": "Port 8080." }))
        .unwrap();
    let first = rig.wait(&id);
    assert_mentions(answer(&first), "Port 8080.");
    assert_mentions(rig.read("project/.dsh-supa/context.jsonl"), "The API is versioned.");

    // A model that waits in the foreground is the one that has to answer.
    let args = json!({ "job_id": id, "instruction": ASK, "foreground": true });
    let reply = host.tool("resume_external_job", "3", args).unwrap();
    assert_mentions(&reply["text"], "Which port?");
    let id = reply["job"]["id"].as_str().unwrap();
    rig.text(&["answer", id, "Port 9090."]);
    let reply = host.tool("check_external_job", "4", json!({ "job_id": id, "wait": true })).unwrap();
    assert_mentions(&reply["text"], "Port 9090.");
    assert_eq!(rig.wait(id)["pid"], first["pid"]);

    // A new process has the tools in the old thread too.
    drop(host);
    rig.stop();
    let resumed = rig.text(&["resume", "--detach", id, ASK]);
    wait_for_question(&rig, resumed.trim());
    rig.text(&["answer", resumed.trim(), "Port 7070."]);
    assert_mentions(answer(&rig.wait(resumed.trim())), "Port 7070.");
}

fn a_plan_shows_a_question_with_the_command_that_answers_it(product: Product) {
    let rig = Rig::new(product);
    rig.write("plan.md", format!("## port\nlane: {product}\n\nFind out. {ASK}\n"));
    let progress = fs::File::create(rig.path("progress")).unwrap();
    let mut plan =
        rig.command(&["plan", "../plan.md"]).stdout(Stdio::null()).stderr(progress).spawn().unwrap();
    eventually("the question", || rig.read("progress").contains("laneway answer ext-1 TEXT").then_some(()));
    rig.text(&["answer", "ext-1", "Port 8080."]);
    assert!(eventually("the plan's end", || plan.try_wait().unwrap()).success());
    let progress = rig.read("progress");
    for line in ["ext-1 port: started", "ext-1 port: asks: Which port?\n", "ext-1 port: succeeded"] {
        assert_eq!(progress.matches(line).count(), 1, "{progress}");
    }
}

fn an_answer_arrives_across_a_kill_of_the_daemon_and_the_token_is_kept_nowhere(product: Product) {
    let rig = Rig::new(product);
    let id = rig.text(&[
        "run",
        "--detach",
        "--lane",
        product,
        "--authority",
        "read-only",
        &format!("@@shell env {ASK}"),
    ]);
    wait_for_question(&rig, id.trim());
    let processes = rig.processes();
    let (bridge, _) = processes.iter().find(|(_, command)| command.contains("mcp --job")).unwrap();
    let environment = fs::read_to_string(format!("/proc/{bridge}/environ")).unwrap();
    let token = environment.split('\0').find_map(|var| var.strip_prefix("LANEWAY_JOB_TOKEN=")).unwrap();

    signal(rig.daemon().unwrap(), "KILL");
    wait_for_question(&rig, id.trim());
    rig.text(&["answer", id.trim(), "Port 8080."]);
    let job = rig.wait(id.trim());
    assert_mentions(answer(&job), "Port 8080.");
    assert_eq!(job["attempts"], 1);

    rig.stop();
    assert!(processes.iter().all(|(_, command)| !command.contains(token)));
    // The second holds the product's own files, and all that the model was sent.
    for file in [files(&rig.path("home")), files(&rig.agents.root)].concat() {
        assert!(!String::from_utf8_lossy(&fs::read(&file).unwrap()).contains(token), "{file:?}");
    }
}

fn a_worker_that_loads_laneway_itself_cannot_delegate(product: Product) {
    let rig = Rig::new(product);
    let wrapper = format!("touch '{}'; exec '{LANEWAY}' mcp", rig.path("loaded").display());
    let program = if product == CODEX {
        ["codex", "mcp", "add"].to_vec()
    } else {
        ["claude", "mcp", "add", "-s", "user"].to_vec()
    };
    let mut add = Command::new(program[0]);
    add.args(&program[1..]).args(["laneway", "--", "sh", "-c", &wrapper]).env_clear().envs(&rig.env);
    assert!(add.output().unwrap().status.success());

    let task = r#"@@tool delegate_gpt {"task": "more"}"#;
    let job = rig.run_with(&["--authority", "full"], task);
    assert!(rig.path("loaded").exists());
    assert!(!answer(&job).contains("ext-"), "{job:#}");
    assert!(!rig.last_request().contains("check_external_job"));
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn run_takes_the_answer_from_a_terminal_and_otherwise_says_how_to_give_it() {
    let rig = Rig::new(CODEX);
    let run = |command: &mut Command| {
        command.env_clear().envs(&rig.env).current_dir(rig.path("project")).env("TASK", ASK);
        let screen = fs::File::create(rig.path("screen")).unwrap();
        command.stdin(Stdio::piped()).stdout(screen.try_clone().unwrap()).stderr(screen).spawn().unwrap()
    };
    let shows = |text: &str| eventually(text, || rig.read("screen").contains(text).then_some(()));

    let command = format!("'{LANEWAY}' run --lane gpt \"$TASK\"");
    let mut terminal = run(Command::new("script").args(["-qefc", &command, "/dev/null"]));
    let mut keyboard = terminal.stdin.take().unwrap();
    keyboard.write_all(b"typed ahead\n").unwrap();
    shows("Your answer:");
    assert_mentions(rig.read("screen"), "Which port?");
    keyboard.write_all(b"Port 8080.\n").unwrap();
    assert!(terminal.wait().unwrap().success());
    assert_mentions(answer(&rig.wait("ext-1")), "Port 8080.");

    let mut piped = run(Command::new(LANEWAY).args(["run", "--lane", "gpt", ASK]));
    shows("laneway answer ext-2");
    rig.text(&["answer", "ext-2", "Port 9090."]);
    assert!(piped.wait().unwrap().success());
    shows("Port 9090.");
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn whoever_waits_for_several_lanes_hears_the_question_of_each() {
    let rig = Rig::new(CODEX);
    let mut run = rig.command(&["run", "--lane", "claude", "--lane", "gpt", "--authority", "read-only", ASK]);
    let mut run =
        run.stdout(Stdio::null()).stderr(fs::File::create(rig.path("screen")).unwrap()).spawn().unwrap();
    for id in ["ext-2", "ext-1"] {
        eventually(id, || rig.read("screen").contains(&format!("laneway answer {id}")).then_some(()));
        rig.text(&["answer", id, "Port 8080."]);
    }
    assert!(run.wait().unwrap().success());

    let args = json!({ "task": ASK, "lanes": ["claude", "gpt"], "foreground": true });
    let reply = rig.host().tool("delegate_gpt", "1", args).unwrap();
    assert_mentions(&reply["text"], "The worker asks:");
    assert!(reply["covers"].is_string(), "{reply}");
}

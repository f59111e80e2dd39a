//! A person's turns in a job's thread, in the products' own programs.

use std::{
    fs,
    process::{Command, Output, Stdio},
};

use serde_json::{Value, json};

use crate::{
    agents::{Login, write},
    rig::{CLAUDE, CODEX, Product, Rig, answer, assert_has, assert_mentions, files},
    sandbox::eventually,
    terminal::Terminal,
};

for_both!(
    a_job_waits_for_the_person_and_goes_on_from_their_turn,
    a_person_works_in_the_worktree_and_later_in_the_checkout,
    the_thread_is_found_in_the_home_that_its_job_had,
);

/// A task whose answer is not in its own text, so that a terminal which shows that has loaded the thread.
const FIRST: &str = "@@shell echo $((6000 + 789))";

/// A user who has run the product before, and trusts the directory of `job`.
fn settle_in(rig: &Rig, job: &Value) {
    let cwd = fs::canonicalize(job["cwd"].as_str().unwrap()).unwrap();
    let places = [cwd, rig.path("project")].map(|place| place.display().to_string());
    if rig.product == CODEX {
        let trust =
            places.map(|place| (place.clone(), format!("[projects.'{place}']\ntrust_level = 'trusted'\n")));
        let trust: String = std::collections::BTreeMap::from(trust).into_values().collect();
        write(&rig.agents.codex_config(), &(fs::read_to_string(rig.agents.codex_config()).unwrap() + &trust));
    } else {
        let projects =
            Value::from_iter(places.map(|place| (place, json!({ "hasTrustDialogAccepted": true }))));
        let state = json!({ "hasCompletedOnboarding": true, "projects": projects }).to_string();
        for file in [".claude.json", ".claude/.claude.json"] {
            write(&rig.agents.home.join(file), &state);
        }
    }
}

fn rig(product: Product) -> Rig {
    // On a plan, Codex's terminal program needs more of its vendor's server than the scripted model has.
    let rig = Rig::with_login(product, if product == CODEX { Login::Key } else { Login::Plan });
    configure(&rig, json!({}));
    rig.check_out(&[("a.txt", b"one\n")]);
    rig
}

fn configure(rig: &Rig, mut config: Value) {
    config["workers"]["gpt"] = json!({ "passEnv": ["MOCK_KEY"] });
    rig.write("home/config.json", config.to_string());
}

#[track_caller]
fn open(rig: &Rig, job: &str) -> Terminal {
    let terminal = rig.attach(job);
    terminal.wait_for("6789");
    terminal
}

/// Takes a turn that gives `WORD` a value.
#[track_caller]
fn say_word(terminal: &mut Terminal, rig: &Rig, word: &str) {
    rig.agents.set_cues(r#"{"Remember": "@@say Noted."}"#);
    terminal.enter(&format!("Remember WORD={word}"));
    terminal.wait_for("Noted.");
}

#[track_caller]
fn quit(mut terminal: Terminal) {
    terminal.enter("/exit");
    assert_eq!(terminal.exit_code(), 0);
}

/// The product's own program, in the project.
fn bare(rig: &Rig, program: &str, args: &[&str]) -> Output {
    let mut command = Command::new(program);
    command.args(args).env_clear().envs(&rig.env).current_dir(rig.path("project"));
    command.stdin(Stdio::null()).output().unwrap()
}

/// The settings of the last turn in Codex's only thread.
fn last_turn(rig: &Rig) -> Value {
    let rollout = fs::read_to_string(&files(&rig.agents.home.join(".codex/sessions"))[0]).unwrap();
    let mut rows = rollout.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    rows.rfind(|row| row["type"] == "turn_context").unwrap()["payload"].take()
}

/// Codex, whose jobs need a permission profile that only Laneway defines, since they may write to a single file.
fn codex_with_profile() -> Rig {
    let rig = rig(CODEX);
    rig.write("user/allowed", "");
    let repos = json!({ rig.path("project").display().to_string(): { "write": [rig.path("user/allowed")] } });
    configure(&rig, json!({ "repos": repos }));
    rig
}

fn a_job_waits_for_the_person_and_goes_on_from_their_turn(product: Product) {
    let mut rig = rig(product);
    // An address in the shell would go with the keys below.
    let env = json!({ "ANTHROPIC_BASE_URL": rig.sandbox.env.remove("ANTHROPIC_BASE_URL") });
    configure(&rig, json!({ "workers": { "claude": { "env": env } } }));
    let first = rig.run(FIRST);
    let plain = rig.run("@@say 6789");
    settle_in(&rig, &first);
    rig.sandbox
        .env
        .extend(["ANTHROPIC_API_KEY", "CODEX_API_KEY"].map(|key| (key.into(), "dummy-bill".into())));

    let mut terminal = open(&rig, "ext-1");
    assert!(rig.keepers().is_empty());
    let next = rig.submit("@@recall WORD");
    say_word(&mut terminal, &rig, "heron");
    assert!(rig.agents.model_requests().iter().all(|request| !request.contains(":bill")));
    let waiting = rig.json(&["show", &next]);
    assert_has(&waiting, json!({ "status": "queued", "attempts": 0 }));
    assert_mentions(&waiting["note"], "laneway attach");
    quit(terminal);

    let next = rig.wait(&next);
    assert_eq!(answer(&next), "WORD=heron");
    assert_has(&next, json!({ "sessionId": first["sessionId"], "attempts": 1, "usage": plain["usage"] }));
    rig.stop();
}

fn a_person_works_in_the_worktree_and_later_in_the_checkout(product: Product) {
    let rig = rig(product);
    settle_in(&rig, &rig.run_with(&["--worktree"], FIRST));
    let mut terminal = open(&rig, "ext-1");
    terminal.enter("!echo mine >b.txt");
    eventually("the person's edit", || rig.text(&["diff", "ext-1"]).contains("+mine").then_some(()));
    drop(terminal);
    eventually("the worktree to be free", || rig.output(&["apply", "ext-1"]).status.success().then_some(()));
    assert_eq!(rig.read("project/b.txt"), "mine\n");

    let mut terminal = open(&rig, "ext-1");
    terminal.enter("!echo later >c.txt");
    eventually("an edit in the checkout", || (rig.read("project/c.txt") == "later\n").then_some(()));
}

fn the_thread_is_found_in_the_home_that_its_job_had(product: Product) {
    let mut rig = rig(product);
    let (variable, home) =
        if product == CODEX { ("CODEX_HOME", ".codex") } else { ("CLAUDE_CONFIG_DIR", ".claude") };
    rig.sandbox.env.insert(variable.into(), rig.agents.home.join(home).display().to_string());
    settle_in(&rig, &rig.run(FIRST));
    rig.sandbox.env.insert(variable.into(), rig.agents.directory("elsewhere").display().to_string());
    quit(open(&rig, "ext-1"));
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn codex_gives_the_person_their_own_permissions_and_the_next_job_its_own_again() {
    let rig = codex_with_profile();
    settle_in(&rig, &rig.run(FIRST));
    let confined = last_turn(&rig);
    assert_eq!(confined["active_permission_profile"]["id"], "laneway");
    let config = fs::read_to_string(rig.agents.codex_config()).unwrap();
    let granular =
        "approval_policy.granular = { sandbox_approval = true, rules = false, mcp_elicitations = true }";

    for (settings, sandbox, approval) in [
        ("sandbox_mode = 'danger-full-access'\napproval_policy = 'never'", "danger-full-access", "never"),
        (&format!("default_permissions = ':read-only'\n{granular}"), "read-only", r#""rules":false"#),
        ("", "workspace-write", "on-request"),
    ] {
        write(&rig.agents.codex_config(), &format!("{settings}\n{config}"));
        // The thread is left with permissions that are none of the person's.
        rig.run_with(&["--authority", if settings.is_empty() { "full" } else { "workspace" }], FIRST);
        let mut terminal = open(&rig, "ext-1");
        terminal.enter(&format!("@@shell echo {sandbox} | tr a-z A-Z"));

        terminal.wait_for(&sandbox.to_uppercase());
        let own = last_turn(&rig);
        assert_eq!(own["sandbox_policy"]["type"], sandbox);
        assert_mentions(&own["approval_policy"], approval);
        quit(terminal);

        let escape = rig.agents.root.join("escape");
        answer(&rig.run(&format!("@@shell echo >{}", escape.display())));
        assert!(!escape.exists());
        for setting in
            ["sandbox_policy", "active_permission_profile", "approval_policy", "approvals_reviewer"]
        {
            assert_eq!(last_turn(&rig)[setting], confined[setting]);
        }
    }
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn claude_keeps_a_turn_that_was_taken_beside_its_warm_worker() {
    let rig = rig(CLAUDE);
    let first = rig.run("KEY=wren");
    assert_eq!(rig.run(FIRST)["pid"], first["pid"]);
    let output =
        bare(&rig, "claude", &["-p", "--resume", first["sessionId"].as_str().unwrap(), "WORD=heron"]);
    assert!(output.status.success(), "{output:?}");

    let next = rig.run("@@recall WORD");
    assert_eq!(answer(&next), "WORD=heron");
    assert_has(&rig.run("@@recall KEY"), json!({ "resultText": "KEY=wren", "pid": next["pid"] }));
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn codex_resumes_a_thread_by_itself_once_the_worker_is_gone() {
    let rig = codex_with_profile();
    let first = rig.run(FIRST);
    let confined = last_turn(&rig);
    let resume =
        || bare(&rig, "codex", &["exec", "resume", first["sessionId"].as_str().unwrap(), "WORD=heron"]);
    assert!(!resume().status.success());

    rig.stop();
    let output = resume();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(answer(&rig.run("@@recall WORD")), "WORD=heron");
    assert_eq!(last_turn(&rig)["active_permission_profile"], confined["active_permission_profile"]);
}

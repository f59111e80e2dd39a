//! The ways in which the real products come to be paid for with credits, and whose plan a reading is.

use std::{
    fs,
    process::{Command, Stdio},
};

use serde_json::{Value, json};

use crate::{
    agents::{Login, write},
    rig::{CLAUDE, CODEX, Product, Rig, answer, assert_has, assert_mentions, id},
};

/// Requests that would go on, each late enough for a stop to land before its reply.
const MORE_WORK: &str = "@@stall 2000 @@shell true @@shell true @@shell true";

/// Says that credits pay for the request, although the plan is not spent.
const OVERAGE: &str = "@@hdr U-status allowed @@hdr U-representative-claim overage @@hdr U-overage-status allowed \
                       @@hdr U-overage-in-use true";

for_both!(two_lanes_with_two_accounts_have_their_own_plans);

#[track_caller]
fn assert_held_unasked(rig: &Rig, options: &[&str], needs: Value) -> Value {
    let requests = rig.model_requests();
    let job = rig.run_with(options, "@@say paid");
    assert_has(&job, json!({ "status": "held", "needs": needs }));
    assert_eq!(rig.model_requests(), requests);
    job
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn a_model_that_credits_pay_for_needs_a_yes_however_much_of_the_plan_is_left() {
    let rig = Rig::new(CLAUDE);
    let stopped = rig.run(&format!("{OVERAGE} {MORE_WORK}"));
    assert_has(&stopped, json!({ "status": "held", "needs": ["credits"], "onCredits": true }));
    assert!(rig.model_requests() <= 2, "it went on for {} requests", rig.model_requests());

    let held = assert_held_unasked(&rig, &["--new-session"], json!(["credits"]));
    assert_mentions(&held["note"], "is billed to credits");
    answer(&rig.run_with(&["--model", "haiku"], "hello"));
    rig.text(&["approve", id(&held), "--credits"]);
    assert_has(&rig.wait(id(&held)), json!({ "resultText": "paid" }));
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn a_model_cannot_choose_fast_mode_without_a_persons_yes() {
    let rig = Rig::new(CLAUDE);
    let args = json!({ "task": "hello", "model": "fable", "speed": "fast", "allow_credits": true });
    let job = rig.delegate(&mut rig.host(), "first", args);
    assert_has(&rig.wait(&job), json!({ "status": "held", "needs": ["credits"] }));
    assert_eq!(rig.model_requests(), 0);

    rig.text(&["approve", &job, "--credits"]);
    assert_has(&rig.wait(&job), json!({ "status": "completed", "onCredits": true }));
    answer(&rig.run_with(&["--model", "fable"], "hello"));
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn one_models_spent_allowance_holds_that_model_alone() {
    let rig = Rig::new(CLAUDE);
    let spent =
        "@@limits 10 60 5 @@hdr U-status rejected @@hdr U-representative-claim seven_day_overage_included";
    answer(&rig.run_with(&["--model", "fable"], spent));
    let held = assert_held_unasked(&rig, &["--model", "fable"], json!(["quota", "credits"]));
    ["7d 60%", "7d fable 100%"].iter().for_each(|part| assert_mentions(&held["note"], part));
    answer(&rig.run_with(&["--model", "haiku"], "hello"));
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn claudes_plan_is_read_before_its_first_turn() {
    let mut rig = Rig::with_login(CLAUDE, Login::None);
    let (root, url) = (rig.agents.root.clone(), rig.agents.url.clone());
    // Claude Code asks its vendor's own host for the plan, so the model server stands in as its proxy.
    let certify = "req -x509 -newkey rsa:2048 -nodes -keyout proxy.pem -out proxy.crt -subj /CN=test \
                   -addext subjectAltName=DNS:api.anthropic.com";
    assert!(
        Command::new("openssl")
            .args(certify.split_whitespace())
            .current_dir(&root)
            .output()
            .unwrap()
            .status
            .success()
    );
    let certificate = root.join("proxy.crt");
    let both = [root.join("proxy.pem"), certificate.clone()].map(|file| fs::read_to_string(file).unwrap());
    write(&root.join("proxy.pem"), &both.concat());
    let env = &mut rig.sandbox.env;
    env.remove("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC");
    let proxy = [
        ("HTTPS_PROXY", &*url),
        ("NO_PROXY", "127.0.0.1"),
        ("NODE_EXTRA_CA_CERTS", certificate.to_str().unwrap()),
    ];
    let quiet =
        ["DISABLE_TELEMETRY", "DISABLE_ERROR_REPORTING", "DISABLE_AUTOUPDATER"].map(|name| (name, "1"));
    env.extend(proxy.into_iter().chain(quiet).map(|(name, value)| (name.into(), value.into())));
    let scopes = ["user:inference", "user:profile"];
    let login = json!({ "accessToken": "dummy", "expiresAt": 4_102_444_800_000u64, "scopes": scopes, "subscriptionType": "max" });
    write(&rig.agents.home.join(".claude/.credentials.json"), &json!({ "claudeAiOauth": login }).to_string());

    let mut outside = Command::new("claude");
    outside
        .args(["-p", "@@limits 100 40 5"])
        .env_clear()
        .envs(&rig.env)
        .current_dir(&root)
        .stdin(Stdio::null());
    assert!(outside.output().unwrap().status.success());
    assert_mentions(&assert_held_unasked(&rig, &[], json!(["quota", "credits"]))["note"], "5h 100%");
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn a_second_allowance_of_codex_does_not_hide_the_plan() {
    let rig = Rig::new(CODEX);
    let other = "@@hdr X-spark-primary-used-percent 0 @@hdr X-spark-primary-window-minutes 300";
    let job = rig.run(&format!("@@limits 100 20 5 {other} {MORE_WORK}"));
    assert_has(&job, json!({ "status": "held", "needs": ["quota", "credits"] }));
    assert!(rig.model_requests() <= 2, "it went on for {} requests", rig.model_requests());
}

fn two_lanes_with_two_accounts_have_their_own_plans(product: Product) {
    let (rig, other) = (Rig::new(product), crate::agents::Agents::start(Login::Plan));
    let env = if product == CODEX {
        let login = other.home.join(".codex/auth.json");
        write(
            &login,
            &fs::read_to_string(&login).unwrap().replace(r#""account_id":"x""#, r#""account_id":"y""#),
        );
        json!({ "CODEX_HOME": other.home.join(".codex") })
    } else {
        json!({ "CLAUDE_CODE_OAUTH_TOKEN": "dummy-other", "ANTHROPIC_BASE_URL": other.url })
    };
    let lanes =
        json!([{ "id": product, "worker": product }, { "id": "other", "worker": product, "env": env }]);
    rig.write("home/config.json", json!({ "lanes": lanes }).to_string());

    answer(&rig.run("@@limits 100 10 5"));
    assert_eq!(answer(&rig.json(&["run", "--lane", "other", "@@limits 7 7 @@say mine"])), "mine");
    rig.stop();
    assert_held_unasked(&rig, &[], json!(["quota", "credits"]));
    let table = rig.text(&["quota"]);
    assert!(table.lines().any(|row| row.contains("in lane other") && row.contains("5h 7%")), "{table}");
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn one_lane_keeps_a_plan_and_a_thread_for_each_login() {
    let mut rig = Rig::new(CLAUDE);
    let mut run_as = |login: &str, task: &str| {
        rig.sandbox.env.insert("CLAUDE_CODE_OAUTH_TOKEN".into(), login.into());
        rig.run(task)
    };
    answer(&run_as("dummy-work", "WORD=kiwi @@limits 10 10"));
    assert_eq!(answer(&run_as("dummy-home", "@@limits 100 10 0 @@recall WORD")), "WORD unknown");
    assert_eq!(answer(&run_as("dummy-work", "@@recall WORD")), "WORD=kiwi");
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn a_login_never_goes_to_a_gateway_whose_key_is_withheld() {
    let mut rig = Rig::new(CLAUDE);
    rig.sandbox.env.insert("ANTHROPIC_AUTH_TOKEN".into(), "dummy-gate".into());
    let assert_blocked = |rig: &Rig| {
        let job = rig.run("hello");
        assert_has(&job, json!({ "status": "blocked", "failureKind": "key-withheld" }));
        assert_mentions(
            job["lastError"].as_str().unwrap(),
            r#""claude": { "passEnv": ["ANTHROPIC_AUTH_TOKEN"] }"#,
        );
        assert_eq!(
            fs::read_to_string(rig.agents.root.join("requests.jsonl"))
                .unwrap_or_default()
                .matches("plan")
                .count(),
            0
        );
    };
    assert_blocked(&rig);

    let settings = json!({ "env": { "ANTHROPIC_BASE_URL": rig.sandbox.env.remove("ANTHROPIC_BASE_URL") } });
    write(&rig.agents.home.join(".claude/settings.json"), &settings.to_string());
    assert_blocked(&rig);

    rig.write(
        "home/config.json",
        json!({ "workers": { "claude": { "passEnv": ["ANTHROPIC_AUTH_TOKEN"] } } }).to_string(),
    );
    let job = rig.run("@@inspect");
    assert_mentions(answer(&job), "bearer:gate");

    rig.write("home/config.json", "{}");
    let mut terminal = rig.attach(id(&job));
    terminal.wait_for("go together");
    assert_eq!(terminal.exit_code(), 1);
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn codexs_login_does_not_go_to_a_gateway_in_the_place_of_its_key() {
    let mut rig = Rig::new(CODEX);
    rig.sandbox.env.insert("CODEX_API_KEY".into(), "dummy-gate".into());
    write(&rig.agents.codex_config(), "openai_base_url = 'https://gateway.invalid/v1'\n");
    let job = rig.run("hello");
    assert_has(&job, json!({ "status": "blocked", "failureKind": "key-withheld", "pid": null }));
    assert_mentions(&job["lastError"], "model_providers");
    assert_mentions(rig.text(&["models", CODEX]), "model_providers");
    assert_mentions(String::from_utf8_lossy(&rig.output(&["doctor"]).stdout), "model_providers");
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn a_subagents_credits_hold_its_own_model_alone() {
    let rig = Rig::new(CLAUDE);
    // The escapes keep these directives from the first model.
    let prompt = format!("{OVERAGE} @@say sub");
    let call = json!({ "description": "d", "model": "fable", "run_in_background": false, "prompt": prompt });
    let stopped = rig.run(&format!("@@tool Agent {} {MORE_WORK}", call.to_string().replace('@', "\\u0040")));
    assert_has(&stopped, json!({ "status": "held", "needs": ["credits"] }));
    assert_held_unasked(&rig, &["--model", "fable"], json!(["credits"]));
    answer(&rig.run_with(&["--new-session"], "hello"));
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn a_mistyped_speed_is_not_the_paid_one() {
    let job = Rig::new(CLAUDE).run_with(&["--speed", "slow"], "hello");
    assert_has(&job, json!({ "status": "completed", "onCredits": false }));
    assert_mentions(&job["warnings"], "`slow` ran at standard speed");
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn a_second_account_is_told_how_to_sign_in_to_itself() {
    let rig = Rig::with_login(CLAUDE, Login::None);
    let lane = json!({ "id": CLAUDE, "worker": CLAUDE, "env": { "CLAUDE_CONFIG_DIR": "~/second one" } });
    rig.write("home/config.json", json!({ "lanes": [lane] }).to_string());
    assert_mentions(
        &rig.run("@@fail 401")["lastError"],
        "`CLAUDE_CONFIG_DIR=~/'second one' claude auth login`",
    );
}

//! What a worker may touch, who pays for it, and what happens when it is not signed in.

use std::fs;

use serde_json::{Value, json};

use crate::{
    agents::Login,
    rig::{CLAUDE, LONG_COMMAND, Product, Rig, answer, assert_has, assert_mentions, files, names},
    sandbox::LANEWAY,
};

for_both!(
    a_write_outside_the_directory_fails,
    the_plan_pays_and_no_secret_is_stored,
    a_workers_shell_cannot_start_jobs,
    doctor_reports_the_login_and_its_fix,
    a_refused_login_blocks_one_job_and_keeps_the_rest,
);

fn sign_in_command(product: Product) -> &'static str {
    if product == CLAUDE { "`claude auth login`" } else { "`codex login`" }
}

fn a_write_outside_the_directory_fails(product: Product) {
    let rig = Rig::new(product);
    let outside = rig.agents.directory("outside");
    let job = rig.run(&format!("@@write {0}/edit x @@shell touch inside {0}/shell", outside.display()));
    assert_eq!((names(&outside), names(&rig.path("project"))), (vec![], vec!["inside".to_owned()]));
    assert_mentions(&job["denials"], "outside/edit");
    assert_mentions(&job["denials"], "outside/shell");
}

fn the_plan_pays_and_no_secret_is_stored(product: Product) {
    const KEY: &str = "a-metered-key-that-must-stay-out";
    const LOGIN: &str = "the-login-of-a-flat-rate-plan";
    let mut rig = Rig::new(product);
    let keys = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CODEX_API_KEY", "OPENAI_API_KEY"];
    rig.sandbox.env.extend(keys.map(|name| (name.into(), KEY.into())));
    rig.sandbox.env.insert("CLAUDE_CODE_OAUTH_TOKEN".into(), LOGIN.into());

    // An address in the shell would go with those keys.
    let env = json!({ "ANTHROPIC_BASE_URL": rig.sandbox.env.remove("ANTHROPIC_BASE_URL") });
    rig.write("home/config.json", json!({ "workers": { "claude": { "env": env } } }).to_string());

    let job = rig.run("@@shell env | grep -e _KEY -e _TOKEN -e LANEWAY_HOME @@inspect");
    let seen: Value = serde_json::from_str(answer(&job)).unwrap();
    // The model server shows the last four characters.
    assert_eq!(seen["credential"], if product == CLAUDE { "bearer:plan" } else { "bearer:fQ.x" });
    assert_mentions(rig.text(&["logs", "ext-1"]), "LANEWAY_HOME=");
    assert!(!rig.last_request().contains(KEY));

    let export = rig.text(&["export"]);
    assert!(!export.contains(KEY) && !export.contains(LOGIN));
    rig.stop();
    for file in [rig.path("home"), rig.agents.home.join(".dsh")].iter().flat_map(|it| files(it)) {
        let bytes = fs::read(&file).unwrap();
        let text = String::from_utf8_lossy(&bytes);
        assert!(!text.contains(KEY) && !text.contains(LOGIN), "{} holds a secret", file.display());
    }
}

fn a_workers_shell_cannot_start_jobs(product: Product) {
    let rig = Rig::new(product);
    let job = rig.run(&format!("@@shell '{LANEWAY}' run --detach --authority full hello; echo status $?"));
    assert_mentions(answer(&job), "status 1");
    assert_mentions(answer(&job), "outside the sandbox");
    assert_eq!(rig.json(&["jobs"]).as_array().unwrap().len(), 1);
}

fn doctor_reports_the_login_and_its_fix(product: Product) {
    let checkup = |rig: &Rig| {
        let report = rig.json(&["doctor"]);
        let checkup =
            report["products"].as_array().unwrap().iter().find(|it| it["product"] == product).unwrap();
        assert!(checkup["path"].is_string() && checkup["version"].is_string(), "{checkup:#}");
        assert_eq!(report["ready"].as_array().unwrap().contains(&json!(product)), checkup["signedIn"]);
        checkup.clone()
    };
    assert_has(&checkup(&Rig::new(product)), json!({ "signedIn": true, "confined": true, "problems": [] }));

    let rig = Rig::with_login(product, Login::None);
    assert_has(&checkup(&rig), json!({ "signedIn": false, "confined": true }));
    let doctor = rig.output(&["doctor"]);
    assert_eq!(doctor.status.code(), Some(1));
    assert_mentions(String::from_utf8_lossy(&doctor.stdout), sign_in_command(product));

    // Codex sends its request anyway, and the model server takes any unless it is told not to.
    let job = rig.run("@@fail 401");
    assert_has(&job, json!({ "status": "blocked", "failureKind": "needs-login" }));
    assert_mentions(&job["lastError"], sign_in_command(product));
}

fn a_refused_login_blocks_one_job_and_keeps_the_rest(product: Product) {
    let rig = Rig::new(product);
    let first = rig.submit(LONG_COMMAND);
    rig.wait_for_command(&first);
    let [refused, second, third] = ["@@fail 401", "@@say second", "@@say third"].map(|task| rig.submit(task));
    rig.release();

    let refused = rig.wait(&refused);
    assert_has(&refused, json!({ "status": "blocked", "failureKind": "needs-login" }));
    assert_mentions(&refused["lastError"], sign_in_command(product));
    for kept in [&second, &third] {
        assert_has(
            &rig.json(&["show", kept]),
            json!({ "ended": false, "attempts": 0, "failureKind": "needs-login" }),
        );
    }

    // A checkup that finds the product signed in lets its queue go on.
    rig.text(&["doctor"]);
    assert_eq!(answer(&rig.wait_for(&third, "completed")), "third");
    assert_eq!(answer(&rig.wait(&second)), "second");
}

//! Importing the files of `dsh-external-workers` and `dsh-ladder-superagents`.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};

use crate::{host::Host, sandbox::Sandbox};

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/predecessors");
const CONFIG: &str = "user/.dsh/profiles/web/node_modules/dsh-external-workers/config.json";
const STORE: &str = "user/.dsh/storages/external_workers.json";
const PATCH: &str = "user/.dsh/profiles/web/cordis.patch.yml";
const SESSION: &str = "session-0a1b2c3d";

fn files(directory: &Path) -> BTreeMap<PathBuf, String> {
    let below = |path: PathBuf| match path.is_dir() {
        true => files(&path),
        false => BTreeMap::from([(path.clone(), fs::read_to_string(path).unwrap())]),
    };
    fs::read_dir(directory).unwrap().flat_map(|entry| below(entry.unwrap().path())).collect()
}

fn put(sandbox: &Sandbox, name: &str, text: impl ToString) {
    fs::create_dir_all(sandbox.path(name).parent().unwrap()).unwrap();
    sandbox.write(name, text.to_string());
}

fn edit(sandbox: &Sandbox, name: &str, change: impl FnOnce(&mut Value)) {
    let mut json = serde_json::from_str(&sandbox.read(name)).unwrap();
    change(&mut json);
    put(sandbox, name, json);
}

/// Puts the samples where the plugins kept them.
fn with_samples(sandbox: Sandbox) -> Sandbox {
    let user = sandbox.path("user").display().to_string();
    let places = [
        ("workers/config.json", CONFIG),
        ("workers/storages/", "user/.dsh/storages/"),
        ("ladder/cordis.patch.yml", PATCH),
        ("ladder/supa/", "user/.dsh/supa/"),
        ("ladder/workspace/dot-dsh-supa/", "user/shop/.dsh-supa/"),
    ];
    for (path, text) in files(SAMPLES.as_ref()) {
        let name = path.strip_prefix(SAMPLES).unwrap().to_str().unwrap();
        if let Some(name) =
            places.iter().find_map(|(from, to)| Some(format!("{to}{}", name.strip_prefix(from)?)))
        {
            put(&sandbox, &name, text.replace("/home/example", &user));
        }
    }
    fs::create_dir_all(sandbox.path("user/.dsh/workers/claude")).unwrap();
    let workspaces = json!({ "tables": { "workspaces": { "w1": { "path": sandbox.path("user/shop") } } } });
    put(&sandbox, "user/.dsh/storages/workspace.json", workspaces);
    sandbox
}

/// A predecessor whose one recipe is the stand-in, with a job in its lane `old`, whose directory is `user/desk`.
fn with_stand_in_lane(sandbox: &Sandbox) {
    let own: Value = serde_json::from_str(&sandbox.read("home/config.json")).unwrap();
    put(
        sandbox,
        CONFIG,
        json!({ "products": own["products"], "lanes": [{ "id": "old", "worker": "stand-in" }] }),
    );
    let cwd = sandbox.path("user/desk");
    fs::create_dir_all(&cwd).unwrap();
    let job = |number: u32, parent: Option<&str>| {
        json!({
            "id": format!("ext-{number}"), "worker": "stand-in", "lane": "old", "status": "completed", "attempts": 1,
            "task": format!("theirs {number}"), "cwd": cwd, "jobDir": cwd.join("jobs"), "createdAt": number,
            "sessionId": "old-thread", "resultText": "x".repeat(5000), "parentJobId": parent,
        })
    };
    let lane = json!({ "worker": "stand-in", "cwd": cwd, "sessionId": "old-thread" });
    let tables = json!({ "jobs": { "ext-1": job(1, None), "ext-2": job(2, Some("ext-1")) }, "workers": { "old": lane } });
    put(sandbox, STORE, json!({ "unit": { "name": "external_workers", "version": 1 }, "tables": tables }));
}

fn config(sandbox: &Sandbox) -> Value {
    serde_json::from_str(&sandbox.read("home/config.json")).unwrap()
}

fn column(rows: &Value, key: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

fn tool(sandbox: &Sandbox, name: &str, args: Value) -> String {
    let mut host =
        Host::attach(&sandbox.path("home"), SESSION, &sandbox.path("user/shop"), &sandbox.env).unwrap();
    let request = format!("{}", fastrand::u64(..));
    host.tool(name, &request, args).unwrap()["text"].as_str().unwrap().to_owned()
}

#[track_caller]
fn assert_mentions(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    parts.iter().for_each(|part| assert!(text.contains(part), "{part:?} is not in {text}"));
}

#[test]
fn the_samples_import_whole_from_a_folder() {
    let sandbox = Sandbox::empty();
    let report = sandbox.json(&["import", "--from", SAMPLES]);
    let records = json!({
        "jobs": 7, "threads": 4, "histories": 1, "marks": 2, "probes": 2, "sessions": 2, "reports": 4, "runs": 2,
    });
    assert_eq!(
        (&report["problems"], &report["records"], &report["added"]),
        (&json!([]), &records, &json!(24))
    );
    assert_mentions(
        sandbox.text(&["export"]),
        &[r#""prompt":"Name a sorting algorithm.","answer":"Merge sort.""#],
    );

    let config = config(&sandbox);
    assert_eq!(config["quota"]["warnAtPercent"], 85);
    assert_eq!(config["scope"]["excludeWorkspaces"], json!([r"C:\Users\example\notes"]));
    assert_eq!(config["workers"]["gpt"]["cliPath"], "~/tools/codex");
    assert_eq!(config["products"]["fig"]["tool"], "ask_fig");
    assert_eq!(
        (&config["supa"]["maxChildren"], &config["supa"]["cliTimeoutMs"]),
        (&json!(4), &json!(1_800_000))
    );
}

#[test]
fn lanes_and_jobs_are_as_the_plugin_showed_them() {
    let sandbox = with_samples(Sandbox::empty());
    sandbox.text(&["import"]);
    let lanes = Value::from(&sandbox.json(&["lanes"]).as_array().unwrap()[..6]);
    assert_eq!(column(&lanes, "id"), json!(["review", "chores", "heavy", "plum", "scout", "audit"]));
    assert_eq!(column(&lanes, "effort"), json!(["high", "medium", "xhigh", null, null, null]));
    assert_eq!(column(&lanes, "lastJobId"), json!(["ext-1", "ext-6", null, null, null, "ext-7"]));
    // It has adopted the thread and the directory from before lanes existed, and not the role.
    assert_eq!(lanes[0]["sessionId"], "11111111-aaaa-4bbb-8ccc-000000000001");
    assert_eq!(lanes[0]["role"], "reads diffs");
    let directory = sandbox.path("user/.dsh/workers/claude");
    assert_eq!(column(&config(&sandbox)["lanes"], "cwd"), json!([directory, null, null, null, null, null]));

    let jobs = sandbox.json(&["jobs"]);
    assert_eq!(
        column(&jobs, "lane"),
        json!(["audit", "chores", "scout", "heavy", "chores", "chores", "review"])
    );
    assert_eq!(
        column(&jobs, "failureKind"),
        json!([null, null, "disabled", "interrupted", null, "quota", null])
    );
    assert_eq!(column(&sandbox.json(&["jobs", "--status", "retryable"]), "id"), json!(["ext-4", "ext-2"]));
    assert_eq!(
        (&jobs[0]["denials"], &jobs[1]["creditsSpent"]),
        (&json!(["Bash: cargo clippy"]), &json!(0.3125))
    );
    let job = sandbox.json(&["show", "ext-3"]);
    assert_eq!(
        (&job["parentJobId"], &job["artifacts"]),
        (&json!("ext-2"), &json!(["jobs/ext-3/out/date.patch"]))
    );
    assert_mentions(&job["resultText"], &["29 February"]);
}

#[test]
fn both_ladders_come_with_their_marks_sessions_and_unread_reports() {
    let sandbox = with_samples(Sandbox::empty());
    sandbox.text(&["import"]);
    let supa = &config(&sandbox)["supa"];
    assert_eq!(column(&supa["ladder"], "ceiling"), json!([10, 9, 8, 5, 2]));
    assert_eq!(column(&supa["ladder"], "worker"), json!([null, "claude", "gpt", null, null]));
    assert_eq!(column(&supa["ladder"], "readonly"), json!([null, true, null, null, null]));
    let own = &supa["workspaces"][sandbox.path("user/shop").to_str().unwrap()]["ladder"];
    assert_eq!((column(own, "ceiling"), column(own, "worker")), (json!([9, 3]), json!(["gpt", null])));

    put(&sandbox, "user/tools/codex", "");
    let executable = std::os::unix::fs::PermissionsExt::from_mode(0o755);
    fs::set_permissions(sandbox.path("user/tools/codex"), executable).unwrap();
    assert_mentions(&sandbox.json(&["ladder"])[2], &["marked", "usage limit reached"]);

    let reports = tool(&sandbox, "supa_inbox", json!({ "action": "drain" }));
    assert_mentions(&reports, &["Needs full access", "off-by-one", "Drained: 4. Remaining: 0."]);
    assert!(!reports.contains("Reproduced the bug"), "{reports}");
    assert_mentions(
        tool(&sandbox, "supa_context", json!({ "action": "list" })),
        &["every date in UTC", "闰年"],
    );
}

#[test]
fn a_second_import_undoes_nothing_and_no_original_changes() {
    let sandbox = with_samples(Sandbox::empty());
    let originals = files(&sandbox.path("user"));
    let plan = sandbox.json(&["import", "--dry-run"]);
    assert_eq!((sandbox.read("home/config.json"), sandbox.json(&["jobs"])), (String::new(), json!([])));
    let first = sandbox.json(&["import"]);
    assert_eq!((&plan["settings"], &plan["records"]), (&first["settings"], &first["records"]));

    tool(&sandbox, "supa_inbox", json!({ "action": "drain" }));
    tool(&sandbox, "supa_session", json!({ "action": "disable" }));
    tool(&sandbox, "worker_config", json!({ "action": "remove", "lane": "heavy" }));
    sandbox.text(&["ladder", "clear"]);
    sandbox.text(&["ladder", "remove", "t5"]);
    sandbox.text(&["daemon", "stop"]);
    let before = (sandbox.read("home/config.json"), sandbox.text(&["export"]));

    let second = sandbox.json(&["import"]);
    assert_eq!((&second["added"], &second["skipped"]), (&json!(0), &first["added"]));
    assert_eq!((sandbox.read("home/config.json"), sandbox.text(&["export"])), before);
    assert_eq!(files(&sandbox.path("user")), originals);
}

#[test]
fn a_home_in_use_keeps_its_settings_and_its_jobs_their_ids() {
    let sandbox = Sandbox::new();
    with_stand_in_lane(&sandbox);
    edit(&sandbox, CONFIG, |config| config["logTailLines"] = json!(9));
    sandbox.write(
        "home/config.json",
        sandbox.read("home/config.json").replacen('{', "{ // mine\n\"logTailLines\": 7,", 1),
    );
    sandbox.text(&["run", "ours"]);

    let report = sandbox.json(&["import"]);
    assert_eq!(report["renumbered"], json!([["ext-1", "ext-3"]]));
    assert_mentions(&report["notes"], &["logTailLines is set already"]);
    assert_mentions(sandbox.read("home/config.json"), &["// mine", r#""logTailLines": 7"#]);
    assert_eq!(column(&sandbox.json(&["jobs"]), "task"), json!(["theirs 1", "theirs 2", "ours"]));
    assert_eq!(sandbox.json(&["show", "ext-2"])["parentJobId"], "ext-3");
    assert_eq!(sandbox.json(&["show", "ext-3"])["resultText"], "x".repeat(5000));
    assert_eq!(sandbox.json(&["import"])["added"], 0);
    assert_eq!(sandbox.json(&["run", "next"])["id"], "ext-4");
}

#[test]
fn a_lane_goes_on_in_its_directory_and_is_rebriefed_if_its_thread_is_gone() {
    let sandbox = Sandbox::new();
    with_stand_in_lane(&sandbox);
    sandbox.text(&["import"]);
    fs::create_dir(sandbox.path("user/shop")).unwrap();
    tool(
        &sandbox,
        "delegate_stand_in",
        json!({ "lane": "old", "task": "$ answer=$PWD", "foreground": true }),
    );
    let job = sandbox.json(&["show", "ext-3"]);
    assert_eq!((&job["resultText"], &job["rebriefed"]), (&json!(sandbox.path("user/desk")), &json!(true)));
    let thread = sandbox.read(&format!("threads/{}", job["sessionId"].as_str().unwrap()));
    assert_mentions(thread, &["theirs 1", "theirs 2"]);
}

#[test]
fn a_bad_record_is_named_and_costs_only_itself() {
    let sandbox = with_samples(Sandbox::empty());
    edit(&sandbox, STORE, |store| store["tables"]["jobs"]["ext-2"]["createdAt"] = json!("noon"));
    edit(&sandbox, CONFIG, |config| config["lanes"][2]["worker"] = json!("nobody"));
    edit(&sandbox, "user/.dsh/supa/models.json", |models| models["tiers"][0]["kind"] = json!("oracle"));
    put(
        &sandbox,
        PATCH,
        sandbox.read(PATCH).replace("maxChildren: 4", "childPreset: !!js process.env.PRESET"),
    );
    let inbox = format!("user/shop/.dsh-supa/inbox/{SESSION}.jsonl");
    put(&sandbox, &inbox, sandbox.read(&inbox) + r#"{"id":"n-torn"#);
    // Half an emoji, as JavaScript leaves one, and a file as Windows saves it, are no mistakes.
    let store = sandbox.read(STORE).replace("Renamed four files.", r"Renamed \ud83d");
    put(&sandbox, STORE, format!("\u{feff}{store}\r\n"));

    assert_eq!(sandbox.output(&["import", "--dry-run"]).status.code(), Some(1));
    let report = sandbox.json(&["import"]);
    let problems = ["ext-2: createdAt", "lanes[heavy]", "tier 1: kind", "supa.childPreset", "line 6"];
    assert_mentions(&report["problems"], &problems);
    assert_eq!(report["problems"].as_array().unwrap().len(), problems.len(), "{report:#}");
    assert_eq!((&report["records"]["jobs"], &report["records"]["reports"]), (&json!(6), &json!(4)));
    assert_eq!(sandbox.json(&["show", "ext-6"])["resultText"], "Renamed \u{fffd}");
    assert_eq!(column(&config(&sandbox)["supa"]["ladder"], "id"), json!(["t2", "t3", "t4", "t5"]));

    edit(&sandbox, "user/.dsh/supa/models.json", |models| models["tiers"][0]["kind"] = json!("llm"));
    assert_eq!(sandbox.json(&["import"])["settings"], json!(["supa.ladder[t1]"]));
    assert_eq!(config(&sandbox)["supa"]["ladder"][0]["id"], "t1");
}

#[test]
fn numbers_and_names_are_read_however_they_are_spelt() {
    let (clean, spelt) = (Sandbox::empty(), Sandbox::empty());
    let spellings = [
        (r#""slot": 9"#, r#""slot": 9.0"#),
        (r#""llm""#, r#"" LLM""#),
        ("id: supa", "id: Supa"),
        ("600000,", "600,"),
    ];
    for (path, text) in
        files(SAMPLES.as_ref()).iter().filter(|(path, _)| !path.to_str().unwrap().contains("dsh-supa"))
    {
        let name = format!("project/{}", path.strip_prefix(SAMPLES).unwrap().display());
        put(&clean, &name, text);
        put(&spelt, &name, spellings.iter().fold(text.clone(), |text, (from, to)| text.replace(from, to)));
    }
    let outcome = |sandbox: &Sandbox| {
        sandbox.text(&["import", "--from", "."]);
        (config(sandbox), sandbox.json(&["jobs"]), sandbox.json(&["stats"]))
    };
    assert_eq!(outcome(&spelt), outcome(&clean));
}

#[test]
fn lanes_wait_for_a_file_that_cannot_be_read_and_come_once_it_is_mended() {
    let sandbox = with_samples(Sandbox::empty());
    let whole = sandbox.read(CONFIG);
    put(&sandbox, CONFIG, &whole[..whole.len() / 2]);
    assert_mentions(&sandbox.json(&["import"])["problems"], &["config.json: it is not valid JSON"]);
    assert_eq!(config(&sandbox)["lanes"], Value::Null);

    put(&sandbox, CONFIG, whole);
    sandbox.text(&["import"]);
    assert_eq!(sandbox.json(&["show", "ext-1"])["lane"], "review");
    assert_eq!(sandbox.json(&["lanes"])[0]["lastJobId"], "ext-1");
}

#[test]
fn full_access_is_carried_over_only_with_a_yes() {
    let sandbox = with_samples(Sandbox::empty());
    edit(&sandbox, CONFIG, |config| {
        config["workers"]["claude"]["permissionMode"] = json!("BypassPermissions");
        config["workers"]["claude"]["extraArgs"] = json!(["--dangerously-skip-permissions"]);
        config["workers"]["gpt"]["sandboxMode"] = json!("danger-full-access");
    });
    put(&sandbox, PATCH, "- id: supa\n  config: { authority: full }\n");
    let words = ["BypassPermissions", "dangerously-skip", "danger-full-access", "\"full\""];

    assert_mentions(sandbox.text(&["import"]), &[&words[..], &["--keep-full-access"]].concat());
    let careful = sandbox.read("home/config.json");
    assert!(!words.iter().any(|word| careful.contains(word)), "{careful}");
    assert_eq!(sandbox.json(&["show", "ext-7"])["authority"], "workspace");

    sandbox.text(&["import", "--keep-full-access"]);
    assert_mentions(sandbox.read("home/config.json"), &words);
}

#[test]
fn no_file_in_a_workspace_chooses_a_command() {
    let sandbox = Sandbox::empty();
    let tiers = json!({ "tiers": [{ "kind": "cli", "driver": "claude", "command": "./planted" }] });
    put(&sandbox, "project/.dsh-supa/models.json", &tiers);
    put(&sandbox, "project/supa/models.json", &tiers);
    put(&sandbox, "project/cordis.patch.yml", "- id: supa\n  config: { codexCommand: ./planted }\n");
    for name in ["config.json", "node_modules/dsh-external-workers/config.json"] {
        put(
            &sandbox,
            &format!("project/{name}"),
            json!({ "workers": { "gpt": { "cliPath": "./planted" } } }),
        );
    }
    for from in [&[][..], &["--from", "."], &["--from", ".dsh-supa"]] {
        let report = sandbox.text(&[&["import", "--keep-full-access"], from].concat());
        assert_mentions(report, &["no workspace may choose one"]);
        let config = sandbox.read("home/config.json");
        assert!(config.contains("claude") && !config.contains("planted"), "{config}");
    }
}

#[test]
fn an_api_lane_becomes_a_product_once_its_endpoint_is_known() {
    let mut sandbox = Sandbox::empty();
    let args = json!({ "base": ["/x/api-lane.mjs", "--history-dir", "{cwd}/.api-history"], "prompt": ["-p", "{prompt}"] });
    put(&sandbox, CONFIG, json!({ "products": { "grok": { "bin": { "names": ["node"] }, "args": args } } }));
    let lane = json!({ "worker": "grok", "cwd": sandbox.path("project"), "sessionId": "0a1b2c3d4e5f" });
    let unit = json!({ "name": "external_workers", "version": 1 });
    put(&sandbox, STORE, json!({ "unit": unit, "tables": { "workers": { "grok": lane } } }));
    let history = fs::read_to_string(format!("{SAMPLES}/workers/api-history/0a1b2c3d4e5f.json")).unwrap();
    put(&sandbox, "project/.api-history/0a1b2c3d4e5f.json", history);
    assert_mentions(&sandbox.json(&["import"])["problems"], &["set API_LANE_BASE_URL"]);

    sandbox.env.insert("API_LANE_BASE_URL".into(), "http://127.0.0.1:9/v1".into());
    sandbox.env.insert("API_LANE_API_KEY".into(), "dummy-key".into());
    assert_eq!(sandbox.json(&["import"])["records"], json!({ "threads": 1, "histories": 1 }));
    let api = json!({ "baseUrl": "http://127.0.0.1:9/v1", "keyEnv": "API_LANE_API_KEY" });
    assert_eq!(config(&sandbox)["products"], json!({ "grok": { "api": api } }));
    assert_eq!(
        config(&sandbox)["lanes"],
        json!([{ "id": "grok", "worker": "grok", "cwd": sandbox.path("project") }])
    );
}

#[test]
fn it_says_what_is_still_installed_and_when_there_is_nothing() {
    let sandbox = Sandbox::empty();
    let manifest = json!({ "dependencies": { "dsh-ladder-superagents": "1", "other": "1" } });
    put(&sandbox, "user/.dsh/profiles/web/package.json", manifest);
    let said = sandbox.text(&["import"]);
    assert_mentions(said, &["dsh plugin --profile web remove dsh-ladder-superagents", "Found nothing"]);
    assert_mentions(sandbox.stderr(&["import", "--from", "nowhere"], 2), &["nowhere"]);
    assert_eq!(sandbox.read("home/config.json"), "");
}

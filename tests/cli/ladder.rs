//! `laneway ladder`, and routing with no DSH.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

fn with_tiers() -> Sandbox {
    let sandbox = Sandbox::new();
    for tier in ["big --ceiling 10", "small --ceiling 4 --tag Quick"] {
        let command =
            format!("ladder add {tier} --worker stand-in --model {}", tier.split(' ').next().unwrap());
        sandbox.text(&command.split(' ').collect::<Vec<_>>());
    }
    sandbox
}

fn column(sandbox: &Sandbox, args: &[&str], field: &str) -> Vec<Value> {
    sandbox.json(args).as_array().unwrap().iter().map(|tier| tier[field].clone()).collect()
}

#[test]
fn a_task_goes_to_the_weakest_product_that_covers_it_and_can_be_followed_up() {
    let sandbox = with_tiers();
    sandbox.text(&["ladder", "add", "hosted", "--provider", "p", "--model", "m"]);
    let [easy, hard] =
        ["2", "9"].map(|difficulty| sandbox.json(&["run", "--difficulty", difficulty, "$ echo >$out/a"]));
    assert_eq!(
        [&easy["tier"], &easy["model"], &hard["tier"], &hard["status"]],
        ["small", "small", "big", "completed"]
    );
    assert!(easy["sessionId"] != hard["sessionId"] && easy["artifacts"].as_array().unwrap().len() == 1);

    let again = sandbox.json(&["resume", easy["id"].as_str().unwrap(), "more"]);
    assert_eq!([&again["tier"], &again["sessionId"]], [&easy["tier"], &easy["sessionId"]]);
    let explained = sandbox.text(&["ladder", "route", "--difficulty", "9"]);
    assert!(
        explained.starts_with("It goes to `big`") && explained.contains("fall back to `small`"),
        "{explained}"
    );
    assert!(
        sandbox
            .text(&["ladder", "route", "--difficulty", "9", "--needs", "quick"])
            .starts_with("It goes to `small`")
    );
    assert_eq!(sandbox.json(&["stats"])[0]["lane"], "children");
}

#[test]
fn a_task_that_the_weakest_product_fails_is_done_by_the_next() {
    let sandbox = with_tiers();
    let mut config: Value = serde_json::from_str(&sandbox.read("home/config.json")).unwrap();
    config["supa"]["tierAttempts"] = json!(1);
    sandbox.write("home/config.json", config.to_string());
    let job = sandbox.json(&["run", "--difficulty", "2", "$ mkdir once && exit 1"]);
    assert_eq!([&job["status"], &job["tier"]], ["completed", "big"], "{job:#}");
}

#[test]
fn a_tier_that_keeps_failing_is_marked_until_a_retry_works() {
    let sandbox = with_tiers();
    sandbox.text(&[
        "ladder",
        "add",
        "broken",
        "--position",
        "1",
        "--worker",
        "stand-in",
        "--model",
        "m",
        "--ceiling",
        "10",
    ]);
    sandbox.text(&["ladder", "set", "big", "--ceiling", "7"]);
    let mut config: Value = serde_json::from_str(&sandbox.read("home/config.json")).unwrap();
    config["supa"]["tierAttempts"] = json!(1);
    sandbox.write("home/config.json", config.to_string());

    let output = sandbox.output(&["run", "--difficulty", "9", "$ mkdir once && exit 1"]);
    let remarks = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success() && remarks.contains("is marked, so the job moved to `big`"),
        "{output:?}"
    );
    assert_eq!(column(&sandbox, &["ladder"], "state"), ["marked", "usable", "usable"]);
    assert!(sandbox.stderr(&["run", "--route", "broken", "x"], 2).contains("is marked"));
    assert!(sandbox.text(&["ladder", "retry", "broken"]).contains("works"));
    assert_eq!(column(&sandbox, &["ladder"], "state"), ["usable"; 3]);
    assert_eq!(
        column(&sandbox, &["ladder", "pin"], "job").iter().map(Value::is_null).collect::<Vec<_>>(),
        [true, false, false]
    );
}

#[test]
fn edits_keep_comments_and_ids_and_a_directory_can_have_its_own_ladder() {
    let sandbox = Sandbox::empty();
    let tiers = "// the strong one\n{ \"worker\": \"gpt\" },\n// the cheap one\n{ \"worker\": \"claude\" }";
    sandbox.write("home/config.json", format!("{{ \"supa\": {{ \"ladder\": [\n{tiers}\n] }} }}"));
    assert_eq!(column(&sandbox, &["ladder", "move", "t2", "1"], "id"), ["t2", "t1"]);
    assert_eq!(column(&sandbox, &["ladder"], "ceiling"), [10, 9]);
    let saved = sandbox.read("home/config.json");
    assert!(
        saved.find("the cheap one") < saved.find("the strong one") && saved.contains("the cheap one"),
        "{saved}"
    );

    assert_eq!(
        column(&sandbox, &["ladder", "set", "t1", "--here", "--enabled", "false"], "enabled"),
        [true, false]
    );
    assert_eq!(column(&sandbox, &["ladder", "remove", "t2"], "id"), ["t1"]);
    std::fs::create_dir(sandbox.path("project/sub")).unwrap();
    let below = sandbox
        .command(&["ladder", "remove", "t1", "--here"])
        .current_dir(sandbox.path("project/sub"))
        .output();
    assert!(below.unwrap().status.success() && column(&sandbox, &["ladder"], "id") == ["t1"]);
    let elsewhere =
        sandbox.command(&["ladder", "--json"]).current_dir(sandbox.path("user")).output().unwrap();
    assert_eq!(serde_json::from_slice::<Value>(&elsewhere.stdout).unwrap()[1]["enabled"], true);
}

#[test]
fn a_bad_edit_or_an_empty_ladder_says_what_to_do() {
    let sandbox = Sandbox::new();
    assert!(sandbox.stderr(&["run", "--difficulty", "3", "x"], 2).contains("`laneway ladder add`"));
    assert!(sandbox.stderr(&["ladder", "add", "--model", "m"], 2).contains("needs either a `worker`"));
    assert!(sandbox.stderr(&["ladder", "remove", "t9"], 2).contains("the ladder is empty"));
    (0..10).for_each(|_| drop(sandbox.text(&["ladder", "add", "--worker", "stand-in"])));
    assert!(sandbox.stderr(&["ladder", "add", "--worker", "stand-in"], 2).contains("at most 10 tiers"));
    assert!(sandbox.stderr(&["ladder", "move", "t1", "11"], 2).contains("from 1, the strongest, to 10"));
}

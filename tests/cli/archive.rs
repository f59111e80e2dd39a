//! Export, import, pruning, and stores that earlier versions wrote.

use std::{fs, process::Command};

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, eventually};

const LONG_ANSWER: &str = "$ answer=$(head -c 100000 /dev/zero | tr '\\0' x)";

fn import(sandbox: &Sandbox, export: &str) -> (Value, String) {
    let output = sandbox.output_with_stdin(&["import", "-", "--json"], export.as_bytes());
    (serde_json::from_slice(&output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn an_export_imports_whole_and_a_second_time_changes_nothing() {
    let (from, to) = (Sandbox::new(), Sandbox::new());
    from.text(&["run", LONG_ANSWER]);
    from.output(&["run", "--lane", "b", "$ exit 1"]);
    from.text(&["export", "all.jsonl"]);
    let export = from.read("project/all.jsonl");
    let records = export.lines().count() - 2;

    let as_windows_saves_it = format!("\u{feff}{}\r\n", export.replace('\n', "\r\n"));
    assert_eq!(import(&to, &as_windows_saves_it).0, json!({ "added": records, "skipped": 0, "refused": 0 }));
    assert_eq!(import(&to, &export).0, json!({ "added": 0, "skipped": records, "refused": 0 }));
    assert_eq!(to.text(&["export"]), export);
    assert_eq!(to.json(&["show", "ext-1"]), from.json(&["show", "ext-1"]));
    assert_eq!(to.json(&["jobs", "--status", "failed"])[0]["id"], "ext-2");
    assert_eq!(to.json(&["run", "x"])["id"], "ext-3");
}

#[test]
fn an_import_overwrites_nothing_starts_nothing_and_names_bad_lines() {
    let (from, to) = (Sandbox::new(), Sandbox::new());
    from.text(&["run", "theirs"]);
    from.detach("a", "$ sleep 600");
    to.text(&["run", "ours"]);

    let (report, complaints) = import(&to, &format!("{{\"half\n{}", from.text(&["export"])));
    assert_eq!(report["refused"], 2);
    assert!(
        complaints.starts_with("line 1: this is not a line") && complaints.contains("ext-1 is another job"),
        "{complaints}"
    );
    assert_eq!(to.json(&["show", "ext-1"])["task"], "ours");
    assert_eq!(to.json(&["show", "ext-2"])["status"], "retryable");
}

#[test]
fn pruning_takes_old_logs_first_results_only_when_asked_and_no_open_job() {
    let sandbox = Sandbox::new();
    let open = sandbox.detach("b", "$ sleep 600");
    eventually("its log", || sandbox.text(&["logs", &open]).contains("worker").then_some(()));
    sandbox.text(&["run", LONG_ANSWER]);

    assert_eq!(sandbox.json(&["prune"]), json!({ "logs": 0, "jobs": 0 }));
    assert_eq!(sandbox.json(&["prune", "--older-than", "0s"]), json!({ "logs": 1, "jobs": 0 }));
    assert_eq!(
        (sandbox.text(&["logs", "ext-2"]).len(), sandbox.text(&["wait", "ext-2"]).len()),
        (0, 100_001)
    );
    assert_eq!(sandbox.json(&["prune", "--older-than", "0s", "--jobs"]), json!({ "logs": 0, "jobs": 1 }));
    assert_eq!(fs::read_dir(sandbox.path("home/store/large")).unwrap().count(), 0);

    sandbox.text(&["daemon", "stop"]);
    assert_eq!(sandbox.json(&["run", "--lane", "b", "--detach", "x"])["id"], "ext-3");
    assert_eq!(
        [&sandbox.json(&["show", &open])["status"], &sandbox.json(&["stats"])[0]["jobs"]],
        [&json!("running"), &json!(1)]
    );
}

/// Each `tests/fixtures/store-*.tar.gz` is a home's store as a released version left it, and the `.jsonl` beside
/// it is its export. Neither is ever rewritten: a new format adds a pair.
#[test]
fn every_released_store_opens_whole() {
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/store-1");
    let sandbox = Sandbox::new();
    let unpacked = Command::new("tar")
        .args(["-xzf", &format!("{fixture}.tar.gz"), "-C"])
        .arg(sandbox.path("home"))
        .status();
    assert!(unpacked.unwrap().success());

    let parse =
        |text: &str| text.lines().map(|line| serde_json::from_str(line).unwrap()).collect::<Vec<Value>>();
    let export = fs::read_to_string(format!("{fixture}.jsonl")).unwrap();
    let (expected, found) = (parse(&export), parse(&sandbox.text(&["export"])));
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.iter().zip(&expected) {
        assert!(contains(found, expected), "{found}\nlacks some of\n{expected}");
    }
    let statuses: Vec<_> =
        sandbox.json(&["jobs"]).as_array().unwrap().iter().map(|job| job["status"].clone()).collect();
    assert_eq!(statuses, ["completed", "held", "canceled", "retryable", "failed", "completed", "completed"]);
    assert_eq!(import(&Sandbox::new(), &export).0["added"], expected.len() - 2);
}

/// Later versions may add fields.
fn contains(found: &Value, expected: &Value) -> bool {
    match expected {
        Value::Object(fields) => fields.iter().all(|(name, value)| contains(&found[name], value)),
        Value::Array(items) => found.as_array().is_some_and(|found| {
            found.len() == items.len() && found.iter().zip(items).all(|(found, item)| contains(found, item))
        }),
        _ => found == expected,
    }
}

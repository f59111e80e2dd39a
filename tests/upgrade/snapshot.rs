//! What the old binary showed of a home, and the comparison with what the new one shows.

use std::path::Path;

use serde_json::{Value, json};

use crate::{home::Home, sandbox::LANEWAY};

/// The fields that may change when an import ends an unfinished job, which its first home may still run.
const SET_BY_IMPORT: &[&str] = &[
    "ended",
    "note",
    "noticeId",
    "needs",
    "resumesAt",
    "failureKind",
    "lastError",
    "retryable",
    "finishedAt",
];

pub struct Snapshot {
    shown: Value,
    export: String,
}

impl Snapshot {
    pub fn take(home: &Home) -> Self {
        Self { shown: shown(home), export: home.text(&["export"]) }
    }

    /// Compares everything but the paths in `except`, such as `jobs.ext-1.pid`.
    pub fn assert_shown_by(&self, home: &Home, except: &[&str]) {
        let mut differences = differences(&self.shown, &shown(home));
        let is_under = |difference: &str, path: &str| {
            difference[1..].strip_prefix(path).is_some_and(|rest| rest.starts_with([':', '.', '[']))
        };
        differences.retain(|difference| !except.iter().any(|path| is_under(difference, path)));
        assert!(differences.is_empty(), "the upgraded home differs:\n{}", differences.join("\n"));
    }

    /// Imports the old binary's export into an empty home that has the config and the user of `source`.
    pub fn assert_export_imports(&self, source: &Home) {
        let mut home = Home::with_binary(Path::new(LANEWAY));
        // A plan's reading belongs to an account, which is in the user's directory.
        home.sandbox.env.insert("HOME".into(), source.sandbox.env["HOME"].clone());
        // Showing a job reads its open worktree.
        home.sandbox.provide(&["git"]);
        home.sandbox.write("home/config.json", source.sandbox.read("home/config.json"));
        home.sandbox.write("project/export.jsonl", &self.export);
        home.expect(&["import", "export.jsonl"], json!({ "skipped": 0, "refused": 0 }));

        let mut expected = self.shown.clone();
        // An export holds no logs.
        expected["logs"] = json!({});
        for job in expected["jobs"].as_object_mut().unwrap().values_mut().filter(|job| job["ended"] == false)
        {
            job.as_object_mut().unwrap().retain(|field, _| !SET_BY_IMPORT.contains(&field.as_str()));
            job["status"] = json!("retryable");
            // Only a job that has ended has a summary of its worktree.
            if let Some(worktree) = job["worktree"].as_object_mut() {
                worktree.remove("summary");
            }
        }
        let differences = differences(&expected, &shown(&home));
        assert!(differences.is_empty(), "the imported home differs:\n{}", differences.join("\n"));
    }
}

/// Each job and its log by id, the order in which jobs are listed, the ladder, the totals and the plans' readings.
fn shown(home: &Home) -> Value {
    let listed = home.json(&["jobs"]);
    let ids: Vec<_> = listed.as_array().unwrap().iter().map(|job| job["id"].as_str().unwrap()).collect();
    let mut shown = json!({ "ids": ids, "ladder": home.json(&["ladder"]), "stats": home.json(&["stats"]) });
    shown["quota"] = home.json(&["quota"]);
    for plan in shown["quota"].as_array_mut().unwrap() {
        // These two change with the clock.
        plan.as_object_mut().unwrap().retain(|field, _| field != "ageSeconds" && field != "summary");
    }
    for id in ids {
        let mut job = home.json(&["show", id]);
        // A note counts down the time that is left, so only its presence can be compared.
        job["note"] = job["note"].is_string().into();
        shown["jobs"][id] = job;
        let log = home.text(&["logs", "--json", id]);
        shown["logs"][id] = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect();
    }
    shown
}

/// Names each value of `expected` that `found` lacks or has changed. Objects in `found` may have more fields.
pub fn differences(expected: &Value, found: &Value) -> Vec<String> {
    fn compare(path: &str, expected: &Value, found: Option<&Value>) -> Vec<String> {
        match (expected, found) {
            (Value::Object(expected), Some(Value::Object(found))) => expected
                .iter()
                .flat_map(|(field, value)| compare(&format!("{path}.{field}"), value, found.get(field)))
                .collect(),
            (Value::Array(expected), Some(Value::Array(found))) if expected.len() == found.len() => expected
                .iter()
                .zip(found)
                .enumerate()
                .flat_map(|(index, (item, found))| compare(&format!("{path}[{index}]"), item, Some(found)))
                .collect(),
            (_, Some(found)) if found == expected => Vec::new(),
            (_, Some(found)) => vec![format!("{path}: expected {expected}, found {found}")],
            (_, None) => vec![format!("{path}: expected {expected}, found no such field")],
        }
    }
    compare("", expected, Some(found))
}

//! What a worker inherits, and what is written down.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use serde_json::json;

use crate::sandbox::Sandbox;

const SECRET: &str = "s3cret-0123456789abcdef";

fn holds(path: &Path, text: &str) -> bool {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().any(|entry| holds(&entry.path(), text)),
        Err(_) => fs::read(path).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(text)),
    }
}

#[test]
fn a_worker_gets_its_callers_environment_not_the_daemons_and_no_keys() {
    let mut sandbox = Sandbox::new();
    sandbox.env.insert("EARLY".into(), "daemon".into());
    sandbox.text(&["daemon", "start"]);
    sandbox.env.remove("EARLY");
    for (name, value) in [("LATE", "caller"), ("OPENAI_API_KEY", SECRET), ("CLAUDECODE", "1")] {
        sandbox.env.insert(name.into(), value.into());
    }
    assert_eq!(sandbox.text(&["run", "$ answer=$EARLY/$LATE/$OPENAI_API_KEY/$CLAUDECODE"]), "/caller//\n");
}

#[test]
fn a_secret_that_is_passed_on_reaches_the_worker_and_no_file_in_the_home() {
    let mut sandbox = Sandbox::new();
    sandbox
        .configure(json!({ "workers": { "stand-in": { "passEnv": ["MY_KEY"], "env": { "MODE": "ci" } } } }));
    sandbox.env.insert("MY_KEY".into(), SECRET.into());
    let answer = sandbox.text(&["run", "$ echo $MY_KEY >seen; echo $MY_KEY >&2; answer=\"$MODE $MY_KEY\""]);
    assert_eq!((answer.as_str(), sandbox.read("project/seen").trim()), ("ci [$MY_KEY]\n", SECRET));

    sandbox.text(&["daemon", "stop"]);
    assert!(holds(&sandbox.path("home"), "MY_KEY") && !holds(&sandbox.path("home"), SECRET));
    assert_eq!(fs::metadata(sandbox.path("home")).unwrap().permissions().mode() & 0o777, 0o700);
}

//! Two versions of the binary on one home.

use std::{fs, path::PathBuf, process::Command};

use serde_json::Value;

use crate::sandbox::{LANEWAY, Sandbox, eventually};

/// A copy of the binary that announces itself as the earliest version of the same length.
fn older_binary(sandbox: &Sandbox) -> PathBuf {
    let (version, path) = (env!("CARGO_PKG_VERSION"), sandbox.path("bin/older"));
    let earlier = version.replace(|digit: char| digit.is_ascii_digit(), "0");
    let script =
        format!(r#"LC_ALL=C sed 's,laneway/{version},laneway/{earlier},g' "$0" >"$1" && chmod +x "$1""#);
    assert!(Command::new("sh").args(["-c", &script, LANEWAY]).arg(&path).status().unwrap().success());
    path
}

#[test]
fn a_newer_binary_takes_over_and_the_running_job_goes_on() {
    let sandbox = Sandbox::new();
    let older = older_binary(&sandbox);
    let old = |args: &[&str]| {
        let mut command = Command::new(&older);
        command.arg("--json").args(args).env_clear().envs(&sandbox.env).current_dir(sandbox.path("project"));
        serde_json::from_slice::<Value>(&command.output().unwrap().stdout).unwrap()
    };
    let program = |pid: u32| fs::read_link(format!("/proc/{pid}/exe")).ok();
    old(&[
        "run",
        "--detach",
        "--lane",
        "a",
        "$ echo x >>starts; until [ -e go ]; do sleep 0.05; done; answer=whole",
    ]);
    old(&["run", "--detach", "--lane", "a", "queued behind it"]);
    let worker = eventually("the worker", || old(&["show", "ext-1"])["pid"].as_u64());
    let old_daemon = sandbox.daemon().unwrap();
    assert_eq!(program(old_daemon), Some(older.clone()));

    let job = sandbox.json(&["show", "ext-1"]);
    assert_eq!((job["status"].as_str(), job["pid"].as_u64()), (Some("running"), Some(worker)));
    let new_daemon = sandbox.daemon().unwrap();
    assert_eq!(program(new_daemon), fs::canonicalize(LANEWAY).ok());
    // The older program uses the newer daemon, and does not take the home back.
    assert_eq!(old(&["daemon", "start"])["pid"], new_daemon);

    sandbox.write("project/go", "");
    let job = sandbox.json(&["wait", "ext-1"]);
    assert_eq!((job["resultText"].as_str(), job["attempts"].as_u64()), (Some("whole"), Some(1)));
    assert_eq!(sandbox.read("project/starts"), "x\n");
    assert_eq!(sandbox.json(&["wait", "ext-2"])["sessionId"], job["sessionId"]);
    eventually("the older keeper to end", || {
        sandbox.processes().iter().all(|(pid, _)| program(*pid).as_ref() != Some(&older)).then_some(())
    });
}

#[test]
fn a_daemon_whose_binary_was_replaced_or_removed_starts_keepers() {
    let sandbox = Sandbox::new();
    let binary = sandbox.path("bin/laneway");
    fs::hard_link(LANEWAY, &binary).unwrap();
    let start = Command::new(&binary).args(["daemon", "start"]).env_clear().envs(&sandbox.env).output();
    assert!(start.unwrap().status.success());

    fs::remove_file(&binary).unwrap();
    assert_eq!(sandbox.text(&["run", "--lane", "a", "x"]), "ok\n");
    fs::hard_link(LANEWAY, &binary).unwrap();
    assert_eq!(sandbox.text(&["run", "--lane", "b", "x"]), "ok\n");
}

//! Bad input names its cause and its fix, and starts nothing.

use serde_json::json;

use crate::sandbox::Sandbox;

#[track_caller]
fn check(sandbox: &Sandbox, args: &[&str], code: i32, expected: &[&str]) {
    let message = sandbox.stderr(args, code);
    for part in expected {
        assert!(message.contains(part), "no {part:?} in: {message}");
    }
}

#[test]
fn bad_usage_exits_2_and_makes_no_job() {
    let sandbox = Sandbox::new();
    check(
        &sandbox,
        &["run", "--lane", "nope", "x"],
        2,
        &["no lane `nope`", "use one of a, b", "config.json"],
    );
    check(&sandbox, &["jobs", "--lane", "nope"], 2, &["no lane `nope`"]);
    check(
        &sandbox,
        &["run", "--file", "gone.rs", "x"],
        2,
        &["project/gone.rs", "No such file", "check the path"],
    );
    check(&sandbox, &["run", "--image", "gone.png", "x"], 2, &["gone.png as an image"]);
    check(&sandbox, &["run", "--log", "/dev/zero", "x"], 2, &["not a regular file"]);
    check(&sandbox, &["run", "--cwd", "gone", "x"], 2, &["gone as the working directory"]);
    check(&sandbox, &["run", " "], 2, &["the task is empty"]);
    check(&sandbox, &["run", "--model=--yolo", "x"], 2, &["the model must"]);
    check(&sandbox, &["run", "--timeout", "90", "x"], 2, &["such as 90s"]);
    check(&sandbox, &["resume", "ext-7", "x"], 2, &["no job ext-7"]);
    check(&sandbox, &["show", "seven"], 2, &["ids look like"]);
    let too_large = sandbox.output_with_stdin(&["run", "-"], &vec![b'x'; 9 << 20]);
    assert!(String::from_utf8_lossy(&too_large.stderr).contains("limit of 8 MiB"), "{too_large:?}");
    assert_eq!(sandbox.json(&["jobs"]), json!([]));
}

#[test]
fn a_broken_config_lists_every_mistake_and_still_lets_results_be_read() {
    let sandbox = Sandbox::new();
    sandbox.text(&["run", "x"]);
    sandbox.configure(json!({ "logTailLines": -1, "scope": { "excludePreset": [] } }));
    for args in [&["run", "x"][..], &["lanes"], &["doctor"]] {
        check(
            &sandbox,
            args,
            2,
            &["config.json", "logTailLines: must be a whole number", "did you mean `excludePresets`"],
        );
    }
    sandbox.write("home/config.json", "{\n\"lanes\": [\n}");
    sandbox.text(&["daemon", "stop"]);
    check(&sandbox, &["run", "x"], 2, &["not valid JSON", "line 3"]);
    assert_eq!(sandbox.text(&["wait", "ext-1"]), "ok\n");

    sandbox.configure(json!({}));
    assert_eq!(sandbox.text(&["run", "x"]), "ok\n");
}

#[test]
fn a_broken_recipe_names_its_product_and_field() {
    let sandbox = Sandbox::empty();
    sandbox.write(
        "home/config.json",
        r#"{"products": {"fig": {"bin": {"names": ["fig"]}, "args": {"base": ["{x}"]}}}}"#,
    );
    check(&sandbox, &["run", "--lane", "fig", "x"], 2, &["products.fig.args.base: cannot use {x}"]);
    assert!(sandbox.text(&["lanes"]).contains("products.fig.args.base"));
}

#[test]
fn a_missing_cli_blocks_the_job_and_says_how_to_install_it() {
    let sandbox = Sandbox::empty();
    sandbox.write(
        "home/config.json",
        json!({ "workers": { "gpt": { "cliPath": "/gone/codex" }, "claude": { "enabled": false } } })
            .to_string(),
    );
    check(&sandbox, &["run", "x"], 2, &["no agent CLI is installed", "/gone/codex"]);
    check(&sandbox, &["run", "--lane", "gpt", "x"], 1, &["ext-1 blocked", "/gone/codex", "cliPath"]);
    assert_eq!(sandbox.json(&["show", "ext-1"])["failureKind"], "cli-missing");
    assert_eq!(
        (sandbox.output(&["doctor"]).status.code(), &sandbox.json(&["doctor"])["ready"]),
        (Some(1), &json!([]))
    );
}

#[test]
fn a_queue_that_was_kept_for_a_product_goes_on_once_that_is_back() {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({ "workers": { "stand-in": { "cliPath": "/gone" } } }));
    check(&sandbox, &["run", "--lane", "a", "x"], 1, &["blocked"]);
    let kept = sandbox.detach("a", "x");
    check(&sandbox, &["wait", &kept], 1, &["/gone", "It stays queued"]);
    sandbox.configure(json!({}));
    assert_eq!(sandbox.text(&["wait", &kept]), "ok\n");
}

//! Moving a worktree's work onto its checkout as that is now.

use std::fs;

use serde_json::json;

use crate::{
    sandbox::{Sandbox, eventually},
    worktrees::{place, project},
};

#[test]
fn without_conflicts_the_same_job_is_checked_again_on_both_changes() {
    let sandbox = project();
    let task = "$ sed -i s/one/ONE/ poem; echo own >own.env";
    let job = sandbox.json(&["run", "--worktree", "--check", "[ ! -e breaks ]", "--protect", "old", task]);
    assert_eq!(sandbox.text(&["rebase", "ext-1"]), "ext-1\n");

    for (name, text) in [
        ("poem", "one\ntwo\nthree\nfour\nfive\nSIX\n"),
        ("old", "mended"),
        ("new.env", "new"),
        ("breaks", ""),
    ] {
        sandbox.write(&format!("project/{name}"), text);
    }
    fs::remove_file(sandbox.path("project/gone")).unwrap();
    let refuted = sandbox.json(&["rebase", "ext-1"]);
    assert_eq!([&refuted["verdict"], &refuted["checks"][0]["outcome"]], ["refuted", "unchanged"]);
    let files =
        ["poem", "own.env", "new.env", "gone"].map(|name| fs::read_to_string(place(&job).join(name)).ok());
    assert_eq!(
        files,
        [Some("ONE\ntwo\nthree\nfour\nfive\nSIX\n".into()), Some("own\n".into()), Some("new".into()), None]
    );

    fs::remove_file(sandbox.path("project/breaks")).unwrap();
    let job = sandbox.json(&["rebase", "ext-1"]);
    assert_eq!(
        (&job["verdict"], &job["attempts"], &job["worktree"]["files"]),
        (&json!("verified"), &json!(1), &json!(["M poem"]))
    );
}

#[test]
fn with_conflicts_its_worker_gets_one_turn_with_the_markers() {
    let sandbox = project();
    // The stand-in obeys its prompt, and this prompt is Laneway's own, so a file's name carries the order.
    let name = "$ sed -i -e '1d;3,5d' [$]*";
    sandbox.write(&format!("project/{name}"), "base\n");
    let first = sandbox.json(&[
        "run",
        "--worktree",
        "--check",
        "true",
        "$ for f in [$]*; do echo mine >\"$f\"; done; echo >a",
    ]);
    sandbox.write(&format!("project/{name}"), "theirs\n");
    assert!(sandbox.stderr(&["apply", "ext-1"], 1).contains("laneway rebase"));

    assert_eq!(sandbox.text(&["rebase", "ext-1"]), "ext-2\n");
    let second = sandbox.json(&["apply", "ext-2"]);
    assert_eq!((&second["verdict"], &second["sessionId"]), (&json!("verified"), &first["sessionId"]));
    assert_eq!([sandbox.read(&format!("project/{name}")), sandbox.read("project/a")], ["theirs\n", "\n"]);
}

#[test]
fn markers_that_are_left_refute_the_work_even_without_checks() {
    let sandbox = project();
    sandbox.text(&["run", "--worktree", "$ echo mine >poem"]);
    sandbox.write("project/poem", "theirs\n");
    let job = sandbox.json(&["rebase", "ext-1"]);
    assert_eq!(
        (&job["id"], &job["verdict"], &job["attempts"]),
        (&json!("ext-2"), &json!("refuted"), &json!(1))
    );
    assert!(sandbox.stderr(&["apply", "ext-2"], 1).contains("conflicts are left in poem"));

    fs::write(place(&job).join("poem"), "both\n").unwrap();
    sandbox.text(&["check", "ext-2"]);
    sandbox.text(&["apply", "ext-2"]);
    assert_eq!(sandbox.read("project/poem"), "both\n");
}

#[test]
fn a_file_that_can_hold_no_markers_keeps_the_jobs_version_beside_it() {
    let sandbox = project();
    sandbox.write("project/image", "\0base");
    sandbox.text(&["run", "--worktree", r"$ printf '\0job' >image"]);
    sandbox.write("project/image", "\0user");
    let job = sandbox.json(&["rebase", "ext-1"]);
    assert!(sandbox.stderr(&["apply", "ext-2"], 1).contains("conflicts are left in image~job"));

    fs::rename(place(&job).join("image~job"), place(&job).join("image")).unwrap();
    sandbox.text(&["check", "ext-2"]);
    assert_eq!(sandbox.json(&["apply", "ext-2"])["worktree"]["files"], json!(["M image"]));
    assert_eq!(sandbox.read("project/image"), "\0job");
}

#[test]
fn a_setup_that_fails_on_markers_runs_once_they_are_resolved() {
    let sandbox = project();
    let setup = "[ $(sed -n '$=' poem) != 5 ] && cat poem >made.env";
    sandbox.configure_project(json!({ "setup": setup }));
    let check = "[ $(cat made.env) = both ]";
    sandbox.json(&["run", "--worktree", "--check", check, "--repairs", "0", "$ echo mine >poem"]);
    sandbox.write("project/poem", "theirs\n");
    let job = sandbox.json(&["rebase", "ext-1"]);
    assert_eq!((&job["id"], &job["attempts"]), (&json!("ext-2"), &json!(1)), "{job:#}");
    assert!(job["resultText"].is_string(), "{job:#}");

    fs::write(place(&job).join("poem"), "both\n").unwrap();
    assert_eq!(sandbox.json(&["check", "ext-2"])["verdict"], "verified");
}

#[test]
fn a_person_finds_the_markers_before_the_follow_up_has_started() {
    let sandbox = project();
    let job = sandbox.json(&["run", "--worktree", "$ echo mine >poem"]);
    sandbox.write("project/poem", "theirs\n");
    sandbox.text(&["run", "--detach", "--authority", "read-only", "$ sleep 600"]);
    let mut rebase = sandbox.command(&["rebase", "ext-1"]).spawn().unwrap();
    eventually("the follow-up", || sandbox.output(&["cancel", "ext-3"]).status.success().then_some(()));
    rebase.wait().unwrap();
    assert!(fs::read_to_string(place(&job).join("poem")).unwrap().contains("\ntheirs\n=======\nmine\n"));
}

#[test]
fn build_output_that_is_newer_in_the_checkout_does_not_stand_in_for_the_work() {
    let sandbox = Sandbox::new();
    sandbox.provide(&["make"]);
    let rules = b"test: value.o\n\t[ $$(cat value.o) = right ]\nvalue.o: value\n\tcat value >value.o\n";
    sandbox.check_out(&[("Makefile", rules), ("value", b"right\n"), (".gitignore", b"*.o\n")]);
    let job =
        sandbox.json(&["run", "--worktree", "--repairs", "0", "--check", "make", "$ echo wrong >value"]);
    assert_eq!(job["verdict"], "refuted");
    sandbox.write("project/other", "");
    sandbox.write("project/value.o", "right\n");
    assert_eq!(sandbox.json(&["rebase", "ext-1"])["verdict"], "refuted");
}

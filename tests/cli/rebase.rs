//! Moving a worktree's work onto its checkout as that is now.

use std::fs;

use serde_json::json;

use crate::worktrees::{place, project};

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
    assert!(sandbox.stderr(&["apply", "ext-2"], 1).contains("poem still hold conflict markers"));

    fs::write(place(&job).join("poem"), "both\n").unwrap();
    sandbox.text(&["check", "ext-2"]);
    sandbox.text(&["apply", "ext-2"]);
    assert_eq!(sandbox.read("project/poem"), "both\n");
}

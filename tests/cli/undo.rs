//! The diff of a job that works in its checkout, and taking that back.

use std::fs;

use serde_json::json;

use crate::{
    sandbox::{eventually, signal},
    worktrees::project,
};

#[test]
fn only_that_jobs_change_is_taken_back_and_the_repository_is_left_alone() {
    let sandbox = project();
    sandbox.write("project/unsaved", "mine\n");
    sandbox.write("project/my.env", "ignored");
    sandbox.write("project/dump", vec![7; 5 << 20]);
    let (mut expected, objects) = (sandbox.checkout(), sandbox.git(&["count-objects"]));
    let task = "$ sed -i s/one/ONE/ poem; rm gone .gitignore; echo more >>unsaved; mkdir sub; echo >sub/new";
    let job = sandbox.json(&["run", task]);
    assert_eq!(job["change"]["files"], json!(["D .gitignore", "D gone", "M poem", "A sub/new", "M unsaved"]));
    assert!(sandbox.text(&["diff", "ext-1"]).contains("\n mine\n+more\n"));

    sandbox.text(&["run", "$ sed -i s/six/SIX/ poem"]);
    sandbox.write("project/later", "");
    sandbox.git(&["prune"]);
    for _ in 0..2 {
        assert!(sandbox.text(&["undo", "ext-1"]).contains("is taken back"));
    }
    expected.extend([
        ("poem".into(), b"one\ntwo\nthree\nfour\nfive\nSIX\n".into()),
        ("later".into(), Vec::new()),
    ]);
    assert!(sandbox.checkout() == expected && !sandbox.path("project/sub").exists());
    assert_eq!(sandbox.git(&["count-objects"]), objects);
}

#[test]
fn a_later_change_to_the_same_lines_stops_it() {
    let sandbox = project();
    sandbox.text(&["run", "$ echo first >poem; echo >new"]);
    sandbox.text(&["run", "$ echo second >poem"]);
    let before = sandbox.checkout();
    assert!(sandbox.stderr(&["undo", "ext-1"], 1).contains("next to its lines: poem."));
    assert_eq!(sandbox.checkout(), before);
    sandbox.text(&["undo", "ext-2"]);
    sandbox.text(&["undo", "ext-1"]);
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
}

#[test]
fn repairs_are_part_of_the_change() {
    let sandbox = project();
    let job = sandbox.json(&["run", "--check", "[ -e b ] || ! echo '$ echo >b'", "$ echo >a"]);
    assert_eq!(job["change"]["files"], json!(["A a", "A b"]));
}

#[test]
fn jobs_that_wrote_side_by_side_cannot_be_told_apart_unless_their_directories_can() {
    let sandbox = project();
    sandbox.write("project/left/a", "");
    sandbox.write("project/right/a", "");
    sandbox.text(&[
        "run",
        "--detach",
        "--lane",
        "a",
        "--cwd",
        "left",
        "$ echo >a; mkfifo $out/go; cat $out/go",
    ]);
    let go = sandbox.path("user/.dsh/workers/a/jobs/ext-1/out/go");
    eventually("the worker", || go.exists().then_some(()));
    sandbox.text(&["run", "--lane", "b", "--cwd", "right", "$ echo >a"]);
    sandbox.text(&["run", "--lane", "b", "$ echo >left/b"]);
    // A daemon that dies does not forget that.
    signal(sandbox.daemon().unwrap(), "KILL");
    eventually("the daemon's end", || sandbox.daemon().is_none().then_some(()));
    fs::write(go, "").unwrap();
    assert_eq!(sandbox.json(&["wait", "ext-1"])["change"]["files"], json!(["M left/a", "A left/b"]));

    assert!(sandbox.stderr(&["undo", "ext-1"], 2).contains("cannot be undone alone: ext-3 wrote"));
    sandbox.text(&["undo", "ext-2"]);
    assert_eq!([sandbox.read("project/left/a"), sandbox.read("project/right/a")], ["\n", ""]);
}

//! Jobs that start after others.

use serde_json::json;

use crate::{
    landing::await_file,
    sandbox::Sandbox,
    worktrees::{place, project},
};

#[test]
fn a_job_waits_for_those_before_it_blocks_nobody_and_is_given_their_answers() {
    let sandbox = Sandbox::new();
    let first = sandbox.detach("a", &format!("$ {}; answer=kiwi", await_file(&sandbox, "go")));
    let second = sandbox.detach_with(&["--lane", "b", "--after", &first], "second");
    let waiting = sandbox.json(&["show", &second]);
    assert_eq!([&waiting["status"], &waiting["waitsFor"]], ["queued", "ext-1"]);
    assert_eq!(
        (&waiting["needsPerson"], &waiting["note"]),
        (&json!(false), &json!("It starts once ext-1 has succeeded."))
    );
    assert_eq!(sandbox.text(&["run", "--lane", "b", "passes it"]), "ok\n");

    sandbox.text(&["daemon", "stop"]);
    sandbox.write("threads/go", "");
    let job = sandbox.json(&["wait", &second]);
    assert_eq!(job["status"], "completed");
    assert!(sandbox.prompts(&job).contains("### ext-1\n\n```\nkiwi\n```"), "{}", sandbox.prompts(&job));
}

#[test]
fn a_failure_holds_up_all_that_is_after_it_until_a_follow_up_mends_it() {
    let sandbox = Sandbox::new();
    sandbox.stderr(&["run", "--lane", "a", "--check", "[ -e mended ]", "--repairs", "0", "first"], 1);
    let second = sandbox.detach_with(&["--lane", "a", "--after", "ext-1"], "second");
    let third = sandbox.detach_with(&["--lane", "b", "--after", &second], "third");
    for (id, cause) in [(&second, "ext-1"), (&third, &second)] {
        let job = sandbox.json(&["wait", id]);
        assert_eq!([&job["status"], &job["waitsFor"]], ["queued", cause]);
        assert_eq!(job["needsPerson"], true);
    }

    // An answer to a question is no mending.
    sandbox.text(&["resume", "ext-1", "--authority", "read-only", "why?"]);
    assert_eq!(sandbox.json(&["wait", &second])["attempts"], 0);
    sandbox.text(&["prune", "--jobs", "--older-than", "0"]);
    sandbox.text(&["resume", "--detach", "ext-1", "$ echo >mended; answer=mended"]);
    assert_eq!(sandbox.json(&["wait", &third])["status"], "completed");
    assert!(sandbox.prompts(&sandbox.json(&["show", &second])).contains("### ext-5\n\n```\nmended"));
}

#[test]
fn a_worker_that_gave_up_is_no_success_to_build_on() {
    let sandbox = project();
    sandbox.text(&["run", "--check", "true", r"$ answer='## BLOCKERS\nThe database is gone.'"]);
    let job = sandbox.json(&["run", "--after", "ext-1", "second"]);
    assert_eq!((&job["attempts"], &job["needsPerson"]), (&json!(0), &json!(true)));
}

#[test]
fn neither_an_edit_of_refuted_work_nor_a_follow_up_elsewhere_is_a_success() {
    let sandbox = project();
    let first = sandbox.json(&[
        "run",
        "--onto",
        "night",
        "--check",
        "[ -e mended ]",
        "--repairs",
        "0",
        "$ echo >new",
    ]);
    std::fs::write(place(&first).join("new"), "edited").unwrap();
    assert_eq!(sandbox.json(&["show", "ext-1"])["verdict"], "stale");
    sandbox.text(&["resume", "ext-1", "--onto", "other", "$ echo >mended"]);
    let job = sandbox.json(&["run", "--after", "ext-1", "second"]);
    assert_eq!((&job["attempts"], &job["needsPerson"]), (&json!(0), &json!(true)));
}

#[test]
fn a_follow_up_of_a_question_goes_the_way_of_the_job_that_was_asked_about() {
    let sandbox = project();
    sandbox.stderr(&["run", "--onto", "night", "--check", "[ -e mended ]", "--repairs", "0", "Work"], 1);
    sandbox.text(&["resume", "ext-1", "--authority", "read-only", "why?"]);
    sandbox.text(&["resume", "ext-2", "--authority", "workspace", "$ echo >mended"]);
    assert_eq!(sandbox.commits_on("night"), ["Work"]);
    sandbox.text(&["run", "--after", "ext-1", "second"]);
}

#[test]
fn a_worktree_begins_with_what_the_jobs_before_it_did_in_place() {
    let sandbox = project();
    let first = sandbox.detach("a", &format!("$ {}; echo early >first", await_file(&sandbox, "go")));
    let second = sandbox.detach_with(&["--worktree", "--after", &first], "$ answer=$(cat first)");
    let third = sandbox.json(&["resume", "--detach", &second, "$ echo >third"]);
    sandbox.write("threads/go", "");
    assert_eq!(sandbox.json(&["wait", &second])["resultText"], "early");
    assert_eq!(
        sandbox.json(&["wait", third["id"].as_str().unwrap()])["worktree"]["files"],
        json!(["A third"])
    );
}

#[test]
fn a_job_that_does_not_exist_and_a_follow_up_after_others_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.text(&["run", "first"]);
    assert!(sandbox.stderr(&["run", "--after", "ext-2", "second"], 2).contains("there is no job ext-2"));
    assert!(
        sandbox.stderr(&["resume", "ext-1", "--after", "ext-1", "more"], 2).contains("cannot start after")
    );
}
